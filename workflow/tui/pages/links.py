"""The keys that every page of a run shares: those that lead to other pages, and the actions."""

from __future__ import annotations

from collections.abc import Callable

from workflow.tui.actions import Targets, task_keys
from workflow.tui.board import RUN, Subject
from workflow.tui.keys import Key, Keys
from workflow.tui.pages.page import Page
from workflow.tui.run_actions import run_keys
from workflow.tui.watched import Watched


def shared_keys(
    watched: Watched, selected: Callable[[], Subject], targets: Callable[[], Targets] | None = None
) -> Keys:
    # Late, since these pages have these keys themselves.
    from workflow.tui.pages.events import EventsPage
    from workflow.tui.pages.graph import GraphPage
    from workflow.tui.pages.logs import LogPage
    from workflow.tui.pages.resources import ResourcesPage
    from workflow.tui.pages.why import WhyPage

    desk = watched.desk

    def show(page: Page) -> None:
        # Pages that only show text take each other's place, so one Esc leaves them all.
        if isinstance(desk.page, EventsPage | LogPage | WhyPage):
            desk.pop_to(len(desk.pages) - 1)
        desk.push(page)

    def show_graph() -> None:
        if (subject := selected().whole).kind == "task":
            show(GraphPage(watched, subject))
        else:
            desk.messages.tell("neighbours", "unchanged", "select a task first")

    def just_selected() -> Targets:
        subject = selected().whole
        return Targets([subject], watched.name_of(subject))

    return {
        "On the selection": [
            *task_keys(watched, targets or just_selected),
            Key("l", "logs", lambda: show(LogPage(watched, selected())), "logs"),
            Key("w", "why, in full", lambda: show(WhyPage(watched, selected().whole)), "why", 2),
            Key("e", "events", lambda: show(EventsPage(watched, selected())), "events", 3),
            Key("n", "neighbours in the graph", show_graph, "neighbours", 4),
        ],
        "On the run": [
            *run_keys(watched),
            Key("L", "the scheduler's log", lambda: show(LogPage(watched, RUN))),
            Key("W", "what it waits for", lambda: show(WhyPage(watched, RUN))),
            Key("E", "all events", lambda: show(EventsPage(watched, RUN))),
            Key("r", "resources", lambda: show(ResourcesPage(desk)), "resources", 7),
        ],
    }
