"""When to answer again: soon after a change, but never so often that reading takes over."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Annotated

from msgspec import Meta

from workflow.client import LiveView
from workflow.client.browse.open_run import OpenRun
from workflow.web import limits
from workflow.web.calls import Name, Services
from workflow.web.watching import Answers, Topic

RowCount = Annotated[int, Meta(ge=1, le=limits.ROWS_PER_WINDOW)]

QUICK_SECONDS = 0.1
# After each answer, rest this many times as long as it took.
_REST = 4
_LONGEST_REST_SECONDS = 60.0


class RunTopic(Topic, frozen=True, kw_only=True):
    id: Name

    async def answers(self, services: Services, may_steer: bool) -> Answers:
        async with (
            services.runs.using(self.id) as run,
            aclosing(self.answers_of(run, await run.view())) as answers,
        ):
            async for answer in answers:
                yield answer

    def answers_of(self, run: OpenRun, view: LiveView) -> Answers:
        raise NotImplementedError


class Pace:
    """One slow answer earns no long rest: it may have waited for a process to start."""

    def __init__(self, least_seconds: float) -> None:
        self._least = least_seconds
        self._took = 0.0
        self.begin()

    def begin(self) -> None:
        self._began = time.monotonic()

    async def rest(self) -> None:
        before, self._took = self._took, time.monotonic() - self._began
        seconds = min(_REST * before, _REST * self._took, _LONGEST_REST_SECONDS)
        await asyncio.sleep(max(seconds, self._least))


async def ticks(
    run: OpenRun,
    stamp: Callable[[], object],
    least: float = QUICK_SECONDS,
    most: float | None = None,
) -> AsyncGenerator[bool, None]:
    """At once, and then when the stamp has changed or `most` seconds have passed.

    Each tick says whether the stamp is new.
    """
    seen, pace = object(), Pace(least)
    while True:
        is_new, seen = stamp() != seen, stamp()
        pace.begin()
        yield is_new
        await pace.rest()
        await run.until(lambda: stamp() != seen, most)  # noqa: B023


def progress_of(view: LiveView) -> Callable[[], object]:
    return lambda: (view.status.seq, view.status.state)
