"""The user's runs. Each is asked on its own, so a frozen scheduler holds up only its own row."""

from __future__ import annotations

import time
from fnmatch import fnmatchcase
from functools import partial

from rich.text import Text

from workflow.base.errors import WeirError
from workflow.base.states import RunState
from workflow.client.live.overview import ListedRun, RunSummary, list_runs
from workflow.tui import look
from workflow.tui.keys import KeyGroup
from workflow.tui.lookup import Lookup
from workflow.tui.reports import Verdict
from workflow.tui.screens.page import CLEAR_KEY, FILTER_KEY, ListPage, Session, notice
from workflow.tui.screens.tree import TreePage
from workflow.tui.scrolling import Frame
from workflow.tui.text import fit, line

_POLL_SECONDS = 2.0


class RunsPage(ListPage):
    BINDINGS = [
        KeyGroup.RUNS.key("enter,right", "open", "open the run", "open"),
        KeyGroup.RUNS.key("r", "app.resources", "resources", "resources"),
        FILTER_KEY,
        CLEAR_KEY,
    ]
    FILTER_HINT = "part of a workflow ID, or a glob"

    def __init__(self, session: Session, selected_id: str | None = None) -> None:
        super().__init__(session)
        self._selected_id = selected_id
        self._runs: list[ListedRun] = []
        self._listing: Lookup[list[ListedRun]] = Lookup(self, _POLL_SECONDS)
        self._summaries: dict[str, Lookup[RunSummary]] = {}

    def header(self, width: int) -> list[Text]:
        stopped = sum(run.is_stopped for run in self._runs)
        counts = f"  {len(self._runs) - stopped:,} active, {stopped:,} stopped"
        return [line((" Weir", "bold"), (counts if self._runs else "", look.FAINT))]

    def caption(self) -> Text:
        return look.heading("Runs") + self.filter_caption()

    def place(self) -> tuple[int, int]:
        ids = [run.id for run in self._shown()]
        return ids.index(self._selected_id) if self._selected_id in ids else 0, len(ids)

    def select(self, index: int) -> None:
        self._selected_id = self._shown()[index].id

    def filter_entered(self) -> None:
        self.go_to(0)

    async def action_open(self) -> None:
        if shown := self._shown():
            run = shown[self.place()[0]]
            self._selected_id = run.id
            try:
                await self.app.push_screen(TreePage(self.session, run.open()))
            except WeirError as error:
                self.session.reports.tell(f"open {run.id}", Verdict.FAILED, str(error))

    def frame(self, width: int, height: int) -> Frame:
        found = self._listing.get("runs", list_runs)
        self._runs = found or []
        if not (shown := self._shown()):
            if found is None:
                return notice(self._listing.error or "Looking for runs…")
            return notice("No run matches." if found else "No runs yet: try `weir vip SOURCE`.")
        column = min(max(len(run.id) for run in shown) + 3, width // 2)
        # Only the runs in view are asked.
        before, self._summaries = self._summaries, {}

        def line_at(at: int) -> Text:
            run = shown[at]
            lookup = self._summaries[run.id] = before.get(run.id) or Lookup(self, _POLL_SECONDS)
            summary = lookup.get(run.id, partial(run.summary, self.session.silence_seconds))
            unknown = RunSummary(RunState.STOPPED if run.is_stopped else None, lookup.error or "")
            return _line(run, summary or unknown, column)

        index = self.place()[0]
        return self.window.draw(line_at, len(shown), index, (width, height), self._selected_id)

    def _shown(self) -> list[ListedRun]:
        wanted = self.filter.lower()
        glob = wanted if set(wanted) & set("*?[") else f"*{wanted}*"
        return [run for run in self._runs if fnmatchcase(run.id.lower(), glob)]


def _line(run: ListedRun, summary: RunSummary, column: int) -> Text:
    is_stopped, note = summary.state is RunState.STOPPED, summary.note
    if is_stopped and summary.last_event_at:
        ago = look.duration(time.time() - summary.last_event_at)
        note = f"{summary.ending or 'last heard of'} {ago} ago"
    words, style = look.condition(summary.state)
    name = fit(line((f" {run.id}", "" if is_stopped else "bold")), column)
    counts = look.tally(look.STATES, summary.counts)
    kinds = ", ".join(dict.fromkeys(each.kind for each in summary.attention))
    attention = (f"! {kinds}  " * bool(kinds), "yellow")
    return line(name, (f"{words:<16}", style), counts, attention, (note, look.FAINT))
