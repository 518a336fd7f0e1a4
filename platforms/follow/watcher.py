"""Keeps all accepted jobs under watch, by whichever of their platform's hosts answers.

Cost follows changes: a job sleeps until its bell rings. A slow sweep of each host finds lost bells
and silent deaths, and wakes only the jobs concerned.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from platforms.concurrency import Tasks
from platforms.follow.watch import BackgroundWatch, BatchWatch, End, Watch
from platforms.hosts.interface import Elsewhere, HostError, JobHost, Sighting
from platforms.job import Job
from platforms.model import JobId
from platforms.queues import BatchQueues, QueuedJob
from platforms.routing import Router
from platforms.submit.submitter import Placed

SWEEP_SECONDS = 2.0
# More jobs are swept less often, so that the share of a core stays the same.
SWEEP_SECONDS_PER_JOB = 0.04


class Watcher:
    def __init__(
        self,
        router: Router,
        tasks: Tasks,
        queues: BatchQueues,
        committed: Callable[[], Awaitable[object]],
    ) -> None:
        self._router = router
        self._tasks = tasks
        self._committed = committed
        self._watches: dict[JobHost, dict[JobId, Watch]] = {}
        self._queue_at = queues.at

    async def follow(self, job: Job, placed: Placed, lines_read: int = 0) -> End:
        """Report the job's progress, and return its end."""
        watch: Watch
        route = placed.route
        if placed.process:
            watch = BackgroundWatch(job, route, lines_read, self._committed, placed.process)
        else:
            watch = BatchWatch(
                job, route, lines_read, self._committed, placed.runner_id, self._queue_at
            )
        self._enter(watch, placed)
        try:
            while True:
                try:
                    end = await self._look(watch, placed)
                except HostError as error:
                    job.report_unreachable(str(error))
                    job.suspect = True
                    self._router.retry(watch.route.host).then(job.wake)
                    await job.sleep()
                    continue
                if end:
                    return end
                await job.sleep(watch.due)
        finally:
            self._leave(watch, placed)

    async def _look(self, watch: Watch, placed: Placed) -> End | None:
        try:
            end = await watch.look(watch.route)
        except HostError as error:
            return await self._look_elsewhere(watch, placed, error)
        self._router.retry(watch.route.host).reset()
        return end

    async def _look_elsewhere(self, watch: Watch, placed: Placed, error: HostError) -> End | None:
        """Any host of the platform can read a status file, or ask the batch system."""
        _, *routes = self._router.with_siblings(watch.job.spec, watch.route)
        if isinstance(error, Elsewhere):
            routes.append(self._router.by(watch.route, error.machine))
        for route in routes:
            watch.job.suspect = True
            try:
                end = await watch.look(route)
            except HostError:
                continue
            self._leave(watch, placed)
            watch.route = route
            self._enter(watch, placed)
            return end
        raise error

    def _enter(self, watch: Watch, placed: Placed) -> None:
        host = watch.job.host = watch.route.host
        if host not in self._watches:
            self._watches[host] = {}
            self._tasks.start(self._sweep(host))
        self._watches[host][watch.job.id] = watch
        if watch.route.runner:
            self._queue_at(watch.route).follow(QueuedJob(placed.runner_id, watch.job.spec))

    def _leave(self, watch: Watch, placed: Placed) -> None:
        del self._watches[watch.route.host][watch.job.id]
        if watch.route.runner:
            self._queue_at(watch.route).leave(watch.job.id)

    async def _sweep(self, host: JobHost) -> None:
        watches = self._watches[host]
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            await asyncio.sleep(len(watches) * SWEEP_SECONDS_PER_JOB)
            if not watches:
                del self._watches[host]
                return
            # A suspect is being looked at already, with back-off if its host is down.
            sightings = [
                Sighting(job, watch.reader.size, watch.process)
                for job, watch in watches.items()
                if not watch.job.suspect
            ]
            try:
                changed = await host.survey(sightings) if sightings else []
            except HostError:
                changed = [sighting.job for sighting in sightings]
            for job in changed:
                if watch := watches.get(job):
                    watch.job.suspect |= watch.process is not None
                    watch.job.ring()
