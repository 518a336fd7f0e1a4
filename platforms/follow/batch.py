"""Follows a job in a batch system."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from typing import TypeVar

from platforms.closing import KILL_PATIENCE_SECONDS, STILL_ALIVE, close
from platforms.concurrency import back_off
from platforms.doubt import Doubt
from platforms.follow.watch import End, Watch
from platforms.job import LiveJob
from platforms.model import Cause, Exited, JobAddress, Lost, RemarkKind, Requeued
from platforms.queues import BatchQueue, BatchQueues, QueuedJob
from platforms.routing import Route
from platforms.runners.base import Ended, Gone, Pending, Requeuing, Running, Unknown

SIGNAL_CAUSES = {"HUP", "INT", "TERM", "USR2", "ALRM", Cause.TIME_LIMIT}
# How long a network file system may hide the last lines that a job wrote on another node.
HIDDEN_SECONDS = 30.0
# How long it may hide a whole file.
HIDDEN_FILE_SECONDS = 150.0
LEFT_THE_QUEUE = "it has left the queue; waiting for its status file to show its end"

Result = TypeVar("Result")


class BatchWatch(Watch):
    def __init__(
        self,
        job: LiveJob,
        address: JobAddress,
        route: Route,
        committed: Callable[[], Awaitable[object]],
        queues: BatchQueues,
    ) -> None:
        super().__init__(job, address, route, committed)
        self._queues = queues
        self._queued = QueuedJob(address.runner_id, job.spec, address.name, job.adopted)
        self._queue: BatchQueue | None = None
        self._join(route)
        self._killed_at: float | None = None
        self._gone_at: float | None = None
        self._has_been_killed = False
        # While its end is near, it is looked at more often.
        self._soon: float | None = None
        self._delays = back_off(0.1, 30.0)

    @property
    def due(self) -> float:
        return min(self._timer.due, self._soon or self._timer.due)

    @property
    def final_end(self) -> Exited | None:
        """Other ends wait until the batch system has ended the job's processes, or requeued it."""
        end = self.reader.exit
        over = end and (end.exit_code == 0 or self.reader.cleared) and not was_signalled(end)
        return end if over else None

    def leave(self) -> None:
        if self._queue:
            self._queue.leave(self.job.id)

    def _join(self, route: Route) -> BatchQueue:
        queue = self._queues.at(route)
        if queue is not self._queue:
            self.leave()
            self._queue = queue
        queue.follow(self._queued)
        return queue

    def _standing_doubt(self) -> str:
        return "" if self._gone_at is None else LEFT_THE_QUEUE

    async def _judge(self, route: Route, thorough: bool, slack_seconds: float) -> End | None:
        job, reader = self.job, self.reader
        if self._soon:
            thorough, slack_seconds, self._soon = True, 0, None
        if job.must_end and self._killed_at is None:
            await self._kill(route)
        await (self.read(route.host) if thorough else self._read_news(route.host))
        if self.final_end or not (thorough or reader.exit):
            return self.final_end
        age_seconds = 0 if reader.exit else slack_seconds
        state = await self._while_reading(route, self._join(route).state(job.id, age_seconds))
        if age_seconds and job.started and isinstance(state, Pending | Requeuing):
            # That answer may be older than the start.
            state = await self._while_reading(route, self._join(route).state(job.id))
        if state is None:
            return self.final_end
        if isinstance(state, Unknown):
            raise Doubt(state.reason)
        if not isinstance(state, Ended | Gone):
            self._still_queued(state)
        elif end := await self._left_the_queue(route, state):
            return end
        if job.must_end or reader.exit or self._gone_at is not None:
            self._soon = self._now() + next(self._delays)
        else:
            self._delays = back_off(0.1, 30.0)
        if self._killed_at is not None and self._now() - self._killed_at > KILL_PATIENCE_SECONDS:
            job.answer_kills(STILL_ALIVE)
            # A batch system can lose a kill that it has taken, so the next look sends another.
            self._killed_at = None
        return None

    async def _kill(self, route: Route) -> None:
        if error := await self._while_reading(route, self._join(route).kill(self.job.id)):
            self.job.answer_kills(f"{error}; it will be tried again")
            return
        if not self._has_been_killed:
            self._delays = back_off(0.1, 30.0)
        self._killed_at, self._has_been_killed = self._now(), True

    async def _while_reading(
        self, route: Route, query: Coroutine[object, None, Result]
    ) -> Result | None:
        """A query may wait long for its turn. None if the job records a final end meanwhile."""
        before = self.reader.exit
        task = self.job.start(query)
        try:
            while not task.done():
                await self.job.wait()
                if not task.done():
                    await self._read_news(route.host)
                if self.final_end and self.reader.exit is not before:
                    return None
            return task.result()
        finally:
            task.cancel()

    def _still_queued(self, state: Pending | Running | Requeuing) -> None:
        job, reader = self.job, self.reader
        self._gone_at = None
        if isinstance(state, Running):
            job.remark(RemarkKind.RUNNER, state.note)
        elif isinstance(state, Pending) and reader.started_at is not None and not reader.exit:
            # Some systems go on saying Pending for a moment after the start.
            job.remark(RemarkKind.RUNNER, "")
        else:
            job.remark(RemarkKind.RUNNER, state.reason)
            # A copy that is requeued after the script's own failure does nothing.
            if reader.started_at is not None and (not reader.exit or was_signalled(reader.exit)):
                reader.forget_attempt()
                self._set_timer()
                self._report_requeue(Requeued(job.id, state.reason))
                self._requeue_told = True

    async def _left_the_queue(self, route: Route, state: Ended | Gone) -> End | None:
        job, reader, host = self.job, self.reader, route.host
        cause, note = (state.cause, state.note) if isinstance(state, Ended) else ("", "")
        await self.read(host, to_the_end=True)
        if route.runner and not (cause or job.must_end):
            cause = route.runner.cause_in_log(await host.last_errors(job.id))
        if reader.exit:
            return self._with_cause(reader.exit, cause)
        if self._gone_at is None:
            self._gone_at, self._delays = self._now(), back_off(0.5, 8.0)
            job.remark(RemarkKind.RUNNER, "")
        gone_seconds = self._now() - self._gone_at
        proven = route.as_sent or isinstance(state, Ended)
        if not proven:
            # A kill that went this way has found nothing to kill.
            self._killed_at = None
            if job.started or gone_seconds < HIDDEN_SECONDS:
                raise _not_found_by(route)
        if not (cause or job.must_end) and gone_seconds < HIDDEN_SECONDS:
            return None
        if started := await close(host, job.id, None):
            if not proven:
                raise _not_found_by(route)
            if started.owners_id not in (None, self._queued.runner_id):
                # The script is another copy's to run.
                self._queued = replace(self._queued, runner_id=started.owners_id or "")
                self._killed_at = self._gone_at = None
                self._soon = self._now()
                return None
            await self.read(host, to_the_end=True)
            if reader.exit:
                return self._with_cause(reader.exit, cause)
        never_ran = self._join(route).never_ran(job.id)
        # A kill need not wait for an exit code, but must know whether the script ran.
        is_known = reader.size or (job.must_end and job.started) or never_ran
        may_be_hidden = not is_known and gone_seconds < HIDDEN_FILE_SECONDS
        # A job whose folder was removed has no `owner`, and makes a new status file for its end.
        if may_be_hidden and (started or (await host.evidence(job.id)).claim is None):
            return None
        if cause or job.must_end:
            return Lost(job.id, cause or Cause.CANCEL, note)
        return Lost(job.id, Cause.LOST, note or "it left the queue without recording its end")

    def _with_cause(self, end: Exited, cause: str) -> Exited:
        """The batch system's reason says more than a signal's name, unless Weir sent the signal."""
        own_kill = cause == Cause.CANCEL and (self.job.must_end or not was_signalled(end))
        return replace(end, cause=cause) if end.exit_code and cause and not own_kill else end


def was_signalled(end: Exited) -> bool:
    """A signal may be a requeue, a time limit or a kill: only the batch system knows which."""
    return end.cause in SIGNAL_CAUSES or end.exit_code > 128


def _not_found_by(route: Route) -> Doubt:
    return Doubt(
        f"the batch system on {route.host.name} does not know it, but it was not submitted this way"
    )
