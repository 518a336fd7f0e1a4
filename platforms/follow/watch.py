"""What following a background job and a batch job have in common: its status file and its polls.

The status file is the truth. A job is called lost only after `closing` has given its proof, and
the file, read after that, records no end.
"""

from __future__ import annotations

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable

from platforms.doubt import Doubt
from platforms.files.status import StatusReader
from platforms.follow.polling import PollTimer
from platforms.hosts.interface import JobHost
from platforms.job import CheckAlive, LiveJob, PollRequest, ReadStatus
from platforms.model import (
    Exited,
    JobAddress,
    Lost,
    PollAnswer,
    Polled,
    RemarkKind,
    Requeued,
    Started,
)
from platforms.routing import Route, process_of

End = Exited | Lost


class Watch(ABC):
    def __init__(
        self,
        job: LiveJob,
        address: JobAddress,
        route: Route,
        committed: Callable[[], Awaitable[object]],
    ) -> None:
        self.job = job
        self.address = address
        self.route = route
        self.reader = StatusReader(job.id, job.lines_read)
        self.process = process_of(address)
        # Set after a doubt or a restart. The next look then takes nothing for granted.
        self.in_doubt = False
        self._committed = committed
        self._now = asyncio.get_running_loop().time
        self._timer = PollTimer(job.spec, route.platform, batch=route.runner is not None)
        self._timer.queued(self._now())
        self._timing_execution = False
        self._requeue_told = False

    @property
    def due(self) -> float:
        return self._timer.due

    @property
    @abstractmethod
    def final_end(self) -> Exited | None:
        """The job's own end, if its record needs no word from its machine or its batch system."""

    @abstractmethod
    async def _judge(self, route: Route, thorough: bool, slack_seconds: float) -> End | None:
        """`thorough` asks for proof of life. An answer as old as `slack_seconds` will do."""

    async def look(self, route: Route) -> End | None:
        """Do what is called for now. Raises Doubt, and may then be called again."""
        job = self.job
        asked, slack = job.count(PollRequest), self._timer.slack_seconds
        due = self._now() >= self._timer.due
        urgent = bool(job.take(CheckAlive)) or self.in_doubt or job.must_end or asked > 0
        regular = self._timer.advance(self._now())
        self.in_doubt = True
        end = await self._judge(route, urgent or due, 0 if urgent else slack)
        self.in_doubt = False
        if end is None:
            job.remark(RemarkKind.UNREACHABLE, "")
            job.remark(RemarkKind.DOUBT, doubt := self._standing_doubt())
            known = PollAnswer.RUNNING if job.started else PollAnswer.SUBMITTED
            state = PollAnswer.UNKNOWN if doubt else known
            if asked:
                job.answer_polls(state, job.note, asked)
            if regular:
                job.emit(Polled(job.id, state, job.note))
        return end

    def _standing_doubt(self) -> str:
        """A doubt that only time can clear, so that no other host need be asked."""
        return ""

    async def read(self, host: JobHost, *, to_the_end: bool = False) -> None:
        """Report the new lines of the status file."""
        self.job.take(ReadStatus)
        await self._read(host, None, to_the_end)

    async def _read_news(self, host: JobHost) -> None:
        """The same, if a bell has rung."""
        if bells := self.job.take(ReadStatus):
            await self._read(host, bells[-1].enclosed, False)

    async def _read(self, host: JobHost, enclosed: bytes | None, to_the_end: bool) -> None:
        job, reader = self.job, self.reader
        more = True
        while more:
            # What came with a bell may be older than the last read.
            if enclosed and len(enclosed) >= reader.size:
                data, enclosed = enclosed[reader.offset :], None
            else:
                data, enclosed = await host.read_status(job.id, reader.offset), None
            reports, more = reader.feed(data, time.time())
            for report in reports:
                if isinstance(report, Requeued):
                    self._report_requeue(report)
                    continue
                if isinstance(report, Started):
                    job.remark(RemarkKind.RUNNER, "")
                    job.started, self._requeue_told = True, False
                job.lines_read = report.line
                job.emit(report)
            if more:
                # A flood of messages waits in its file, not in the scheduler's memory.
                await self._committed()
                await asyncio.sleep(0)
                if job.must_end and not to_the_end:
                    break
        if reader.refusal and not job.must_end:
            raise Doubt(reader.refusal)
        job.started |= reader.started_at is not None
        job.started_at = reader.started_at
        self._set_timer()

    def _report_requeue(self, report: Requeued) -> None:
        """Both the batch system and the status file tell of a requeue. The first is reported."""
        self.job.started = False
        if not self._requeue_told:
            self.job.emit(report)

    def _set_timer(self) -> None:
        started_at = self.reader.started_at
        if self._timing_execution != (started_at is not None):
            self._timing_execution = started_at is not None
            if started_at is None:
                self._timer.queued(self._now())
            else:
                self._timer.running(self._now(), time.time() - started_at)
