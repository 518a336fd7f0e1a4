"""Follows a job that is a process on a host."""

from __future__ import annotations

import time

from platforms.closing import close
from platforms.doubt import Doubt
from platforms.follow.watch import End, Watch
from platforms.hosts.background import KILL_GRACE_SECONDS, Life
from platforms.model import Cause, Exited, Lost
from platforms.routing import Route


class BackgroundWatch(Watch):
    @property
    def final_end(self) -> Exited | None:
        """A successful job may leave processes on purpose. A failed one's would meet its retry."""
        end = self.reader.exit
        return end if end and (end.exit_code == 0 or self.reader.cleared) else None

    async def _judge(self, route: Route, thorough: bool, slack_seconds: float) -> End | None:
        job, host, reader, process = self.job, route.host, self.reader, self.process
        if not (job.must_end and process):
            await (self.read(host) if thorough else self._read_news(host))
            if self.final_end:
                return self.final_end
            if thorough and job.started and not reader.size:
                # Its folder has been removed. This makes it again, so that its end can be recorded.
                await host.void(job.id)
        if process is None:
            number = self.address.runner_id
            raise Doubt(f"its files have gone, so process {number} cannot be told from another")
        if not (job.must_end or reader.exit):
            if not thorough or await host.probe(job.id, process) is Life.ALIVE:
                return None
            # It may have ended well since the last read.
            await self.read(host, to_the_end=True)
            if self.final_end:
                return self.final_end
        await close(host, job.id, process)
        await self.read(host, to_the_end=True)
        return reader.exit or self._lost()

    def _lost(self) -> Lost:
        job, started_at = self.job, self.reader.started_at
        if job.must_end:
            return Lost(job.id, Cause.CANCEL, "killed")
        limit = job.spec.time_limit_seconds
        if limit and started_at and 0 <= time.time() - started_at - limit < 4 * KILL_GRACE_SECONDS:
            return Lost(job.id, Cause.TIME_LIMIT, f"killed at its time limit of {limit:g} s")
        when = "without recording its end" if job.started else "before its script started"
        return Lost(job.id, Cause.LOST, f"process {self.address.runner_id} has gone {when}")
