"""A run as it is now: its heading, its tree, and all about the selection."""

from __future__ import annotations

import asyncio
import time
from contextlib import aclosing, suppress
from typing import Literal

from workflow.client import Explanation, LiveView, Run, Subject, Tree, WeirError
from workflow.client.browse.glimpse import first_rows
from workflow.client.browse.logs import Log
from workflow.client.browse.open_run import OpenRun
from workflow.web.calls import Count, Name, Search, subject_of
from workflow.web.topics.pacing import QUICK_SECONDS, Pace, RowCount, RunTopic, ticks
from workflow.web.watching import Answers

_DEADLINES_SECONDS = 2.0
_MOST_JOBS = 50
_MOST_REASONS = 200
_STDERR_LINES = 12
_LONGEST_LINE = 400
# The least time between two questions that are asked again, by any of a run's viewers.
_WHY_SECONDS = 0.25
_TIMES_SECONDS = 1.0
# A reason may count down to a time, so it is asked for again even in a run that stands still.
_STILL_SECONDS = 10.0


class Heading(RunTopic, frozen=True, kw_only=True):
    async def answers_of(self, run: OpenRun, view: LiveView) -> Answers:
        deadline, read_at = None, 0.0
        async for _ in ticks(run, lambda: (view.status, view.row()), 2 * QUICK_SECONDS, 2.0):
            if view.status.is_loaded and time.monotonic() > read_at + _DEADLINES_SECONDS:
                # The status says what is wrong with a database that cannot be read.
                with suppress(WeirError):
                    deadline = (await run.from_database(lambda at: Run(at).deadlines())).next
                read_at = time.monotonic()
            yield {
                "id": run.id,
                "status": view.status,
                "root": view.row(),
                "failed": view.failed,
                "deadline": deadline,
            }


class TreeWindow(RunTopic, frozen=True, kw_only=True):
    """The page keeps its folds, filter and selection, so they outlast the socket and the server."""

    start: Count = 0
    count: RowCount
    filter: Search = ""
    selected: Name = ""
    # Applied first, to every group.
    fold: Literal["", "none", "families", "cycles"] = ""
    folds: tuple[tuple[Name, bool], ...] = ()
    # Select this, starting from `selected`.
    seek: Literal["", "failure", "match", "parent"] = ""

    async def answers_of(self, run: OpenRun, view: LiveView) -> Answers:
        if not (view.status.is_loaded or self.filter or self.start or self.seek):
            rows = await run.from_database(first_rows, self.count)
            if rows and not view.status.is_loaded:
                yield {"total": len(rows), "start": 0, "index": 0, "is_partial": True, "rows": rows}
        await run.until(lambda: view.status.is_loaded)
        tree, selected = view.tree(), subject_of(self.selected)
        tree.filter = self.filter
        for _ in range(2 if self.fold == "cycles" else int(bool(self.fold))):
            tree.set_all_open(self.fold == "none")
        tree.point_at(selected)
        # Families come after the first rows, and a fold can be made only once its group is there.
        unmade = _make_folds(view, tree, {subject_of(key): to for key, to in self.folds})
        if self.seek == "failure":
            tree.select_next_failure()
        elif self.seek == "match":
            tree.select_first_match()
        elif self.seek == "parent":
            tree.select_parent()
        async with aclosing(view.changes()) as changes:
            pace = Pace(QUICK_SECONDS)
            async for _ in changes:
                pace.begin()
                unmade = _make_folds(view, tree, unmade)
                start = max(min(self.start, len(tree) - self.count), 0)
                yield {
                    "total": len(tree),
                    "start": start,
                    "index": tree.index,
                    "selected": tree.selected,
                    "problem": tree.filter_problem,
                    "rows": tree.rows(start, self.count),
                }
                await pace.rest()


def _make_folds(view: LiveView, tree: Tree, folds: dict[Subject, bool]) -> dict[Subject, bool]:
    """Returns those that could not be made."""
    for subject, is_open in folds.items():
        tree.set_open(subject, is_open)
    return {subject: is_open for subject, is_open in folds.items() if not view.row(subject)}


class _OfSubject(RunTopic, frozen=True, kw_only=True):
    subject: Name = ""

    def stamp(self, view: LiveView) -> object:
        """What an answer about the subject mostly hangs on."""
        subject, status = subject_of(self.subject), view.status
        row = view.row(subject.without_job) if subject.task else None
        return row, status.state, status.version, status.is_connected


class TaskJobs(_OfSubject, frozen=True, kw_only=True):
    async def answers_of(self, run: OpenRun, view: LiveView) -> Answers:
        subject = subject_of(self.subject).without_job
        async for _ in ticks(run, lambda: view.row(subject)):
            jobs = await view.jobs(subject) if subject.task else []
            yield {"row": view.row(subject), "count": len(jobs), "rows": jobs[-_MOST_JOBS:][::-1]}


class Why(_OfSubject, frozen=True, kw_only=True):
    async def answers_of(self, run: OpenRun, view: LiveView) -> Answers:
        subject = subject_of(self.subject).without_job
        await run.until(lambda: view.status.state)
        asked_at, seq, took = None, 0, 0.0
        async for is_new in ticks(run, lambda: self.stamp(view), 2 * QUICK_SECONDS, 1.0):
            if asked_at is not None:
                is_recent = time.monotonic() < asked_at + _STILL_SECONDS
                if is_recent and not is_new and view.status.seq == seq:
                    continue
                await run.take_turn("why", min(max(_WHY_SECONDS, 20 * took), 2))
            seq, asked_at = view.status.seq, time.monotonic()
            found, took = (await _why(run, view, subject)).to_json(), time.monotonic() - asked_at
            # The root cause is the last.
            yield found | {"reasons": found["reasons"][-_MOST_REASONS:]}


async def _why(run: OpenRun, view: LiveView, subject: Subject) -> Explanation:
    """A question that is stuck at a frozen scheduler goes to the database once that shows."""
    if view.status.is_connected:
        asking = asyncio.create_task(view.why(subject))
        silence = asyncio.create_task(run.until(lambda: not view.status.is_connected))
        try:
            await asyncio.wait([asking, silence], return_when=asyncio.FIRST_COMPLETED)
            if asking.done():
                return asking.result()
        finally:
            silence.cancel()
            asking.cancel()
    return await view.why(subject)


class Times(_OfSubject, frozen=True, kw_only=True):
    async def answers_of(self, run: OpenRun, view: LiveView) -> Answers:
        subject, took = subject_of(self.subject).without_job, None
        # The first screen comes first.
        await run.until(lambda: view.status.is_loaded)
        async for _ in ticks(run, lambda: self.stamp(view), 1.0, 10.0):
            if took is not None:
                await run.take_turn("times", min(max(_TIMES_SECONDS, 10 * took), 30))
            began = time.monotonic()
            facts = await view.time_facts(subject)
            took = time.monotonic() - began
            yield {"facts": facts}


class Stderr(_OfSubject, frozen=True, kw_only=True):
    """Of a job that has ended, so it is read once."""

    async def answers_of(self, run: OpenRun, view: LiveView) -> Answers:
        job = subject_of(self.subject)
        if job.task:
            end = await run.from_host(lambda folder: Log(folder, job, "job.err").piece_before(None))
            lines = end.text.rstrip().splitlines()[-_STDERR_LINES:]
            yield {"lines": [line[:_LONGEST_LINE] for line in lines]}
        await asyncio.Event().wait()
