"""What is read from a run's database: the grid, the graph, the timeline and the events."""

from __future__ import annotations

import asyncio
from contextlib import aclosing
from typing import Annotated, Literal

from msgspec import Meta

from workflow.base.events import EventName
from workflow.base.states import RunState
from workflow.client import Event, LiveView
from workflow.client.browse.grid import read_durations, read_grid
from workflow.client.browse.open_run import OpenRun
from workflow.client.browse.surroundings import surroundings
from workflow.report.live import live_timeline
from workflow.web import limits
from workflow.web.calls import Count, Name, Search, subject_of
from workflow.web.topics.pacing import QUICK_SECONDS, RowCount, RunTopic, progress_of, ticks
from workflow.web.watching import Answers

_DURATION_CYCLES = 100
_KINDS: dict[str, tuple[str, ...]] = {
    "": (),
    "requests": (EventName.REQUEST,),
    "problems": (
        *(EventName.EXCEPTION, EventName.RETRY, EventName.STALL),
        *(EventName.DIED, EventName.UNREACHABLE, EventName.XTRIGGER_FAILED),
    ),
}


class GridWindow(RunTopic, frozen=True, kw_only=True):
    last: Name = ""
    columns: Annotated[int, Meta(ge=1, le=limits.GRID_COLUMNS)]
    search: Search = ""
    start: Count = 0
    count: RowCount

    async def answers_of(self, run: OpenRun, view: LiveView) -> Answers:
        grid = None
        async for is_new in ticks(run, progress_of(view), most=1.0):
            if is_new or not (grid and grid.is_fresh):
                grid = await run.from_database(
                    read_grid, self.last, self.columns, self.search, self.start, self.count
                )
                yield vars(grid)


class Durations(RunTopic, frozen=True, kw_only=True):
    name: Name
    last: Name = ""

    async def answers_of(self, run: OpenRun, view: LiveView) -> Answers:
        async for _ in ticks(run, progress_of(view), 1.0):
            found = await run.from_database(read_durations, self.name, self.last, _DURATION_CYCLES)
            yield {"rows": [{"cycle": cycle, **vars(cell)} for cycle, cell in found]}


class Graph(RunTopic, frozen=True, kw_only=True):
    task: Name
    depth: Annotated[int, Meta(ge=1, le=5)]
    unfolded: frozenset[Name] = frozenset()

    async def answers_of(self, run: OpenRun, view: LiveView) -> Answers:
        task = subject_of(self.task)
        async for _ in ticks(run, progress_of(view)):
            found = await run.in_worker(surroundings, task, self.depth, self.unfolded)
            yield {"edges": found.edges, "limit": found.limit, "rows": found.nodes}


class Timeline(RunTopic, frozen=True, kw_only=True):
    # A cycle, a range or a glob. By default, the latest cycles.
    cycles: Name = ""

    async def answers_of(self, run: OpenRun, view: LiveView) -> Answers:
        await run.until(lambda: view.status.state)
        async for is_new in ticks(run, progress_of(view), 1.0, 2.0):
            is_live = view.status.state not in (RunState.STOPPED, RunState.DISCONNECTED)
            # The bars of running jobs grow.
            if is_new or is_live:
                yield await run.in_worker(live_timeline, self.cycles, is_live)


class Events(RunTopic, frozen=True, kw_only=True):
    subject: Name = ""
    kind: Literal["", "requests", "problems"] = ""
    request: Name = ""
    before: Count | None = None
    count: RowCount

    async def answers_of(self, run: OpenRun, view: LiveView) -> Answers:
        subject, shown = subject_of(self.subject), list[Event]()
        if subject.family:
            await run.until(lambda: view.row(subject), 10.0)
        batches = view.events(
            subject,
            last=self.count,
            before=self.before,
            names=_KINDS[self.kind],
            request=self.request or None,
            # A request is logged once for the run, and again for each task that it acts on.
            of_tasks=self.kind != "requests" or bool(subject.cycle),
        )
        async with aclosing(batches):
            async for events in batches:
                shown = [*reversed(events), *shown][: self.count]
                yield {"rows": shown}
                await asyncio.sleep(2 * QUICK_SECONDS)
