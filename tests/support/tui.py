"""Drive the terminal UI with Textual's pilot, and read what it has drawn."""

import re
import time
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from tests.support.waiting import PATIENCE_SECONDS
from workflow.client import AsyncRun
from workflow.pool.model.rows import TaskRow
from workflow.protocol.watch import task_update
from workflow.tui.app import WeirApp

_KEY = re.compile(r"<([a-z+]+)>|(.)")


class Ui:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def strips(self):
        with self.app._context():
            return self.app.screen._compositor.render_strips()

    @property
    def rows(self):
        return [strip.text for strip in self.strips]

    @property
    def text(self):
        return "\n".join(self.rows)

    @property
    def cursor(self):
        """The selected line."""
        for strip in self.strips[1:]:
            if (style := next(iter(strip)).style) and style.reverse:
                return "".join(each.text for each in strip if each.style and each.style.reverse)
        return ""

    async def type(self, keys):
        """As in `/model<enter>K`."""
        await self.pilot.press(*(name or character for name, character in _KEY.findall(keys)))

    def burst(self, *keys):
        """All at once, as over a slow link."""
        for key in keys:
            character = key if len(key) == 1 else None
            self.app.post_message(
                events.Key(_character_to_key(key) if character else key, character)
            )

    def mouse(self, spot, *kinds):
        for kind in kinds:
            self.app.post_message(kind(None, *spot, 0, 0, 1, False, False, False))

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, f"gave up waiting; the screen is:\n{self.text}"
            await self.pilot.pause(0.02)

    async def see(self, *patterns):
        await self.until(lambda: all(re.search(pattern, self.text) for pattern in patterns))

    async def miss(self, pattern):
        await self.until(lambda: not re.search(pattern, self.text))

    async def at(self, pattern):
        await self.until(lambda: re.search(pattern, self.cursor))

    async def select(self, name):
        """Through the filter, which is then cleared."""
        await self.type(f"/{name}<enter><escape>")
        await self.at(rf" {name.rpartition('/')[2]} ")

    def place_of(self, text):
        return next((row.index(text), y) for y, row in enumerate(self.rows) if text in row)


@asynccontextmanager
async def open_ui(workflow="flow", size=(160, 40), silence=PATIENCE_SECONDS):
    app = WeirApp(workflow and AsyncRun(workflow), silence)
    async with app.run_test(size=size) as pilot:
        yield Ui(pilot)


def row(task_id, state="waiting", *, in_pool=None, held=0, submit=0, detail=""):
    cycle, name = task_id.split("/")
    in_pool = int(state != "succeeded") if in_pool is None else in_pool
    stored = TaskRow(
        int(cycle), name, cycle, state, submit, "1", "", in_pool, held, 0, 0, 0, detail
    )
    return task_update(stored)
