"""The Textual application: its style, and the keys that lead from one page to another."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from textual import events
from textual.app import App
from textual.scrollbar import ScrollBar

from workflow.client import AsyncRun, Subject
from workflow.tui.keys import KeyGroup
from workflow.tui.reports import Reports, Verdict
from workflow.tui.screens.events import EventsPage
from workflow.tui.screens.graph import GraphPage
from workflow.tui.screens.logs import LogPage
from workflow.tui.screens.page import CHANGE_SECONDS, Page, Session
from workflow.tui.screens.resources import ResourcesPage
from workflow.tui.screens.run_page import RunPage
from workflow.tui.screens.runs import RunsPage
from workflow.tui.screens.tree import TreePage
from workflow.tui.screens.why import WhyPage
from workflow.tui.widgets import WHEEL_ROWS, Prompt, ThinScrollBar

# For clocks, and for lookups that have become due.
_TICK_SECONDS = 0.5
_TEXT_PAGES = {"logs": LogPage, "events": EventsPage, "why": WhyPage}

_CSS = """
Screen { overflow: hidden; }
#header { text-style: not dim; }
#body { height: 1fr; }
#main { height: 1fr; }
#side { height: 46vh; }
#divider { display: none; width: 1; height: 100%; text-style: dim; }
.-wide #body { layout: horizontal; }
.-wide #main { width: 50%; max-width: 90; }
.-wide #main:last-child { width: 100%; max-width: 100%; }
.-wide #side { width: 1fr; height: 1fr; }
.-wide #divider { display: block; }
.-narrow.-short #side { display: none; }
.rule, #asking, #footer { height: 1; }
#footer { dock: bottom; background: ansi_default; }
#asking { display: none; }
#question { width: auto; max-width: 70%; }
#asking Prompt { width: 1fr; height: 1; border: none; padding: 0; background: ansi_default; }
#asking Prompt > .input--cursor {
    background: ansi_default; color: ansi_default; text-style: reverse;
}
LongList, TextPane {
    height: 1fr; overflow: hidden auto; scrollbar-gutter: stable; scrollbar-size: 0 1;
}
TextPane, StreamPage LongList { padding-left: 1; }
Dialog { align: center middle; }
#box {
    height: auto; max-width: 100%; max-height: 100%; margin-top: 1;
    border: round ansi_cyan; border-title-color: ansi_default; background: ansi_default;
}
#box TextPane { height: auto; }
#menu { padding-left: 1; }
#too-small { display: none; dock: top; height: 100%; background: ansi_default; }
.-too-narrow #too-small, .-too-short #too-small { display: block; }
"""


class WeirApp(App[None], inherit_bindings=False):
    CSS = _CSS
    AUTO_FOCUS = None
    # Dims the page under a dialog.
    SUSPENDED_SCREEN_CLASS = "-screen-suspended"
    ALLOW_SELECT = False
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-too-narrow"), (30, "-narrow"), (110, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-too-short"), (10, "-short"), (13, "-tall")]
    BINDINGS = [
        KeyGroup.ANYWHERE.key("ctrl+z", "suspend_process", "suspend"),
        KeyGroup.ANYWHERE.key("q,ctrl+c", "quit", "leave; runs go on", "quit"),
    ]

    def __init__(self, run: AsyncRun | None, silence_seconds: float) -> None:
        super().__init__(ansi_color=True)
        ScrollBar.renderer = ThinScrollBar
        self.theme = "ansi-dark"
        self.animation_level = "none"
        self.scroll_sensitivity_y = WHEEL_ROWS
        self.session = Session(Reports(self._redraw), silence_seconds)
        self._first_run = run

    async def on_mount(self) -> None:
        run, session = self._first_run, self.session
        await self.push_screen(TreePage(session, run) if run else RunsPage(session))
        # After Ctrl-Z and `fg` the terminal is blank, though nothing has changed.
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh())
        self.set_interval(_TICK_SECONDS, self._redraw)

    async def on_event(self, event: events.Event) -> None:
        """Keys that arrive in one burst, as over SSH, must mean the same as keys typed slowly."""
        await super().on_event(event)
        if isinstance(event, events.Key | events.Paste) and self.screen_stack:
            if isinstance(self.focused, Prompt):
                # The prompt takes its text from a queue of its own, which Enter would overtake.
                taken = asyncio.Event()
                self.focused.call_later(taken.set)
                with suppress(TimeoutError):
                    await asyncio.wait_for(taken.wait(), 1.0)
            self._redraw(0)

    async def action_show(self, kind: str, of_run: bool = False) -> None:
        page = self._run_page
        shown = _TEXT_PAGES[kind](self.session, page.view, Subject() if of_run else page.subject)
        await self._open(shown)

    async def action_neighbours(self) -> None:
        page = self._run_page
        if page.subject.task:
            await self._open(GraphPage(self.session, page.view, page.subject.without_job))
        else:
            self.session.reports.tell("neighbours", Verdict.UNCHANGED, "select a task first")

    async def action_resources(self) -> None:
        await self._open(ResourcesPage(self.session))

    async def action_runs(self) -> None:
        run = self._run_page.view.run
        self.pop_screen()
        if not isinstance(self.screen, RunsPage):
            await self.push_screen(RunsPage(self.session, run.id))

    @property
    def _run_page(self) -> RunPage:
        assert isinstance(self.screen, RunPage)
        return self.screen

    async def _open(self, page: Page) -> None:
        # Pages of text take each other's place, so that one Esc leaves them all.
        if type(self.screen) in _TEXT_PAGES.values():
            self.pop_screen()
        await self.push_screen(page)

    def _redraw(self, rest_seconds: float = CHANGE_SECONDS) -> None:
        # The page on top, which may be under a dialog.
        for page in [screen for screen in self.screen_stack if isinstance(screen, Page)][-1:]:
            page.draw_soon(rest_seconds)
