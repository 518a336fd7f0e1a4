"""Follows one accepted job to its end, and carries out polls and kills on the way.

The status file is the truth. A job is called lost only when it is known to be gone and the file,
read after that, records no end. No answer from a host or a batch system means nothing is known.
"""

from __future__ import annotations

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import replace

from platforms.concurrency import back_off
from platforms.files.status import StatusReader
from platforms.hosts.background import KILL_GRACE_SECONDS, Life, Process
from platforms.hosts.interface import HostError, JobHost
from platforms.job import Job
from platforms.model import Exited, Lost, Polled, Requeued, Started
from platforms.polling import PollTimer
from platforms.queues import BatchQueue, QueuedJob
from platforms.routing import Route
from platforms.runners.base import Ended, Gone, Pending, Requeuing, Running, Unknown

SIGNAL_CAUSES = {"HUP", "INT", "TERM", "USR2", "timelimit"}
# How long a network file system may hide what a job wrote on another node.
HIDDEN_SECONDS = 30.0
# How long the answer to a kill waits for the job to end.
KILL_PATIENCE_SECONDS = 60.0
STILL_ALIVE = "it has been told to end, and has not yet"

End = Exited | Lost


class Watch(ABC):
    def __init__(
        self, job: Job, route: Route, lines_read: int, committed: Callable[[], Awaitable[object]]
    ) -> None:
        self.job = job
        self.route = route
        self.reader = StatusReader(job.id, lines_read)
        self.process: Process | None = None
        self._committed = committed
        self._now = asyncio.get_running_loop().time
        self._timer = PollTimer(job.spec, route.platform, batch=route.runner is not None)
        self._timer.queued(self._now())
        self._timing_execution = False
        self._requeue_told = False
        # What a poll would be told.
        self._known = True

    @property
    def due(self) -> float:
        return self._timer.due

    async def look(self, route: Route) -> End | None:
        """Do what is called for now. Raises HostError, and may then be called again."""
        job = self.job
        asked, slack = len(job.polls), self._timer.slack_seconds
        due = self._now() >= self._timer.due
        urgent = job.suspect or job.doomed or asked > 0
        regular = self._timer.advance(self._now())
        job.suspect = False
        if urgent or due:
            job.enclosed = None
        if end := await self._judge(route, urgent or due, 0 if urgent else slack):
            return end
        job.remark("unreachable", "")
        state = "unknown" if not self._known else "running" if job.started else "submitted"
        job.answer_polls(state, job.note, asked)
        if regular:
            job.emit(Polled(job.id, state, job.note))
        return None

    @abstractmethod
    async def _judge(self, route: Route, thorough: bool, slack_seconds: float) -> End | None: ...

    async def _read(self, host: JobHost, *, to_the_end: bool = False) -> None:
        job, reader = self.job, self.reader
        more = True
        while more:
            enclosed, job.enclosed, job.rung = job.enclosed, None, False
            # What came with a bell may be older than the last read, or than the job's death.
            if enclosed and len(enclosed) >= reader.size and not to_the_end:
                data = enclosed[reader.offset :]
            else:
                data = await host.read_status(job.id, reader.offset)
            reports, more = reader.feed(data, time.time())
            for report in reports:
                if isinstance(report, Started):
                    job.remark("runner", "")
                    self._requeue_told = False
                if not (isinstance(report, Requeued) and self._requeue_told):
                    job.emit(report)
            if more:
                # A flood of messages waits in its file, not in the scheduler's memory.
                await self._committed()
                await asyncio.sleep(0)
                if job.doomed and not to_the_end:
                    break
        if reader.refusal and not job.doomed:
            # Like a host that is down: the job is not judged, and can still be killed.
            raise HostError(reader.refusal)
        job.started = reader.started_at is not None
        if job.started != self._timing_execution:
            self._timing_execution = job.started
            if reader.started_at is None:
                self._timer.queued(self._now())
            else:
                self._timer.running(self._now(), time.time() - reader.started_at)


class BackgroundWatch(Watch):
    process: Process

    def __init__(
        self,
        job: Job,
        route: Route,
        lines_read: int,
        committed: Callable[[], Awaitable[object]],
        process: Process,
    ) -> None:
        super().__init__(job, route, lines_read, committed)
        self.process = process

    async def _judge(self, route: Route, thorough: bool, slack_seconds: float) -> End | None:
        job, host, reader = self.job, route.host, self.reader
        if job.rung or thorough:
            await self._read(host)
        if reader.exit and reader.exit.cause not in SIGNAL_CAUSES and not job.doomed:
            return reader.exit
        if not (thorough or reader.exit):
            return None
        if not (job.doomed or reader.exit) and await host.probe(self.process) is Life.ALIVE:
            return None
        if not job.doomed:
            # A job that has just ended well may leave processes behind on purpose.
            await self._read(host, to_the_end=True)
            if reader.exit and reader.exit.cause not in SIGNAL_CAUSES:
                return reader.exit
        # Otherwise the script could run on beside its own retry.
        await end_group(host, self.process, lambda: job.answer_kills(STILL_ALIVE))
        await self._read(host, to_the_end=True)
        return reader.exit or self._lost()

    def _lost(self) -> Lost:
        job, started_at = self.job, self.reader.started_at
        if job.doomed:
            return Lost(job.id, "cancel", "killed")
        limit = job.spec.time_limit_seconds
        if limit and started_at and 0 <= time.time() - started_at - limit < 4 * KILL_GRACE_SECONDS:
            return Lost(job.id, "timelimit", f"killed at its time limit of {limit:g} s")
        when = "without recording its end" if started_at else "before its script started"
        return Lost(job.id, "lost", f"process {self.process.pid} has gone {when}")


class BatchWatch(Watch):
    def __init__(
        self,
        job: Job,
        route: Route,
        lines_read: int,
        committed: Callable[[], Awaitable[object]],
        runner_id: str,
        queue_at: Callable[[Route], BatchQueue],
    ) -> None:
        super().__init__(job, route, lines_read, committed)
        self.runner_id = runner_id
        self._queue_at = queue_at
        self._killed_at: float | None = None
        self._gone_at: float | None = None
        # While its end is near, it is looked at more often.
        self._soon: float | None = None
        self._delays = back_off(0.1, 30.0)

    @property
    def due(self) -> float:
        return min(self._timer.due, self._soon or self._timer.due)

    async def _judge(self, route: Route, thorough: bool, slack_seconds: float) -> End | None:
        job, reader, queue = self.job, self.reader, self._queue_at(route)
        queue.follow(QueuedJob(self.runner_id, job.spec))
        if self._soon:
            thorough, slack_seconds, self._soon = True, 0, None
        if job.doomed and self._killed_at is None:
            if error := await queue.kill(job.id):
                job.answer_kills(f"{error}; it will be tried again")
            else:
                self._killed_at, self._delays = self._now(), back_off(0.1, 30.0)
        if job.rung or thorough:
            await self._read(route.host)
        if reader.exit and not _was_signalled(reader.exit):
            return reader.exit
        if not (thorough or reader.exit):
            return None
        # A signal may be a requeue, a time limit or a kill: only the batch system knows which.
        state = await queue.state(job.id, 0 if reader.exit else slack_seconds)
        if slack_seconds and job.started and isinstance(state, Pending | Requeuing):
            # That answer may be older than the start.
            state = await queue.state(job.id)
        self._known = not isinstance(state, Unknown)
        if isinstance(state, Ended | Gone):
            if end := await self._ended(route, state):
                return end
        else:
            self._gone_at = None
            self._go_on(state)
        if job.doomed or reader.exit or self._gone_at is not None or not self._known:
            self._soon = self._now() + next(self._delays)
        else:
            self._delays = back_off(0.1, 30.0)
        if self._killed_at is not None and self._now() - self._killed_at > KILL_PATIENCE_SECONDS:
            job.answer_kills(STILL_ALIVE)
        return None

    def _go_on(self, state: Pending | Running | Requeuing | Unknown) -> None:
        job, reader = self.job, self.reader
        job.remark("runner", state.note if isinstance(state, Running) else state.reason)
        if isinstance(state, Requeuing | Pending) and reader.started_at is not None:
            # Some systems go on saying Pending for a moment after the start.
            if isinstance(state, Pending) and not reader.exit:
                job.remark("runner", "")
                return
            reader.forget_attempt()
            job.started = self._timing_execution = False
            self._timer.queued(self._now())
            self._requeue_told = True
            job.emit(Requeued(job.id, state.reason))

    async def _ended(self, route: Route, state: Ended | Gone) -> End | None:
        job, reader, host = self.job, self.reader, route.host
        cause, note = (state.cause, state.note) if isinstance(state, Ended) else ("", "")
        await self._read(host, to_the_end=True)
        if route.runner and not (cause or job.doomed):
            cause = route.runner.cause_in_log(await host.last_errors(job.id))
        if reader.exit:
            named = reader.exit.exit_code and cause not in ("", "cancel")
            return replace(reader.exit, cause=cause) if named else reader.exit
        owner = (await host.evidence(job.id)).owners_id
        if owner and owner != self.runner_id and self._gone_at is None:
            # The script is another copy's to run.
            self.runner_id, self._killed_at = owner, None
        elif job.doomed or cause:
            return Lost(job.id, cause or "cancel", note)
        if self._gone_at is None:
            self._gone_at, self._delays = self._now(), back_off(0.5, 8.0)
        if self._now() - self._gone_at >= HIDDEN_SECONDS:
            return Lost(job.id, "lost", note or "it left the queue without recording its end")
        self._known = False
        job.remark("runner", "it has left the queue; waiting for its status file to show its end")
        return None


async def end_group(host: JobHost, process: Process, overdue: Callable[[], None]) -> None:
    """TERM, then KILL, until no process of the group is left."""
    now = asyncio.get_running_loop().time
    await host.signal(process, "TERM")
    began, delays = now(), back_off(0.005, 0.5)
    while await host.probe(process) is not Life.GONE:
        if now() - began > KILL_GRACE_SECONDS:
            await host.signal(process, "KILL")
        if now() - began > KILL_PATIENCE_SECONDS:
            overdue()
        await asyncio.sleep(next(delays))


def _was_signalled(end: Exited) -> bool:
    return end.cause in SIGNAL_CAUSES or end.exit_code > 128
