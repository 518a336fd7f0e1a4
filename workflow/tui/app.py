"""The Textual application: keys, mouse and size in, and one screen of lines out."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from textual import events
from textual.app import App, ComposeResult

from workflow.rundir.paths import RunDir
from workflow.tui.desk import Desk
from workflow.tui.pages.runs import RunsPage
from workflow.tui.pages.tree import TreePage
from workflow.tui.pane import Pane
from workflow.tui.screen import Screen, lay_out
from workflow.tui.worker import Worker

# For clocks, silences and lookups that have become due.
_TICK_SECONDS = 0.5
# News is painted at most this often. A key is painted at once.
_NEWS_SECONDS = 0.05


class WeirApp(App[None], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    CSS = "Screen { overflow: hidden; } Pane { width: 100%; height: 100%; }"

    def __init__(
        self, run: RunDir | None, silence_seconds: float, worker: Worker | None = None
    ) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.desk = Desk(self._post, self.exit, self.action_suspend_process, silence_seconds)
        self.pane = Pane()
        self._run_dir = run
        self._first_worker = worker
        self._laid_out = Screen([])
        self._painted_at = 0.0
        self._next_paint: asyncio.TimerHandle | None = None

    def compose(self) -> ComposeResult:
        yield self.pane

    def on_load(self) -> None:
        desk, run = self.desk, self._run_dir
        desk.push(TreePage(desk, run, self._first_worker) if run else RunsPage(desk))

    def on_mount(self) -> None:
        # After Ctrl-Z and `fg` the terminal is blank, though no line has changed.
        self.app_resume_signal.subscribe(self, lambda _: self.pane.refresh())
        self.set_interval(_TICK_SECONDS, self._paint)
        self._paint()

    def on_unmount(self) -> None:
        self.desk.ask(None)
        self.desk.pop_to(0)

    def on_resize(self) -> None:
        self._paint_soon(0)

    async def on_event(self, event: events.Event) -> None:
        """Input is taken here, in order, before Textual can route it by focus."""
        desk = self.desk
        if isinstance(event, events.Key):
            is_text = event.is_printable and event.key != "space"
            desk.press(event.character if is_text and event.character else event.key)
        elif isinstance(event, events.Paste):
            if desk.prompt:
                desk.prompt.insert(event.text)
        elif isinstance(event, events.MouseScrollDown | events.MouseScrollUp):
            step = 1 if isinstance(event, events.MouseScrollDown) else -1
            self._laid_out.wheel(desk, event.screen_x, event.screen_y, step)
        else:
            await super().on_event(event)
            return
        self._paint_soon(0)

    def on_click(self, event: events.Click) -> None:
        self._laid_out.click(self.desk, event.screen_x, event.screen_y, event.chain == 2)
        self._paint_soon(0)

    def _post(self, change: Callable[[], object]) -> None:
        def apply() -> None:
            change()
            self._paint_soon(_NEWS_SECONDS)

        self.call_later(apply)

    def _paint_soon(self, rest_seconds: float) -> None:
        loop = asyncio.get_running_loop()
        due = self._painted_at + rest_seconds
        if self._next_paint is None or due < self._next_paint.when():
            if self._next_paint:
                self._next_paint.cancel()
            self._next_paint = loop.call_at(due, self.call_later, self._paint)

    def _paint(self) -> None:
        self._next_paint, self._painted_at = None, asyncio.get_running_loop().time()
        if self.desk.pages:
            self._laid_out = lay_out(self.desk, *self.size)
            self.pane.show(self._laid_out.lines)
