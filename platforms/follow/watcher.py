"""Keeps all accepted jobs under watch, by whichever route answers.

Cost follows changes: a job sleeps until its bell rings. A slow sweep of each host finds lost bells
and silent deaths, and wakes only the jobs concerned.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from platforms.concurrency import Tasks
from platforms.doubt import Doubt
from platforms.follow.background import BackgroundWatch
from platforms.follow.batch import BatchWatch
from platforms.follow.lists import with_lists
from platforms.follow.watch import End, Watch
from platforms.hosts.interface import Elsewhere, HostError, JobHost, LastSeen
from platforms.job import CheckAlive, LiveJob, ReadStatus
from platforms.model import Exited, JobAddress, JobId
from platforms.queues import BatchQueues
from platforms.routing import Route, Router

SWEEP_SECONDS = 2.0
# More jobs are swept less often, so that the share of a core stays the same.
SWEEP_SECONDS_PER_JOB = 0.04


class Watcher:
    def __init__(
        self,
        router: Router,
        queues: BatchQueues,
        tasks: Tasks,
        committed: Callable[[], Awaitable[object]],
    ) -> None:
        self._router = router
        self._queues = queues
        self._tasks = tasks
        self._committed = committed
        self._watches: dict[JobHost, dict[JobId, Watch]] = {}

    async def follow(self, job: LiveJob) -> End:
        """Report the job's progress and return its end. After an error, call it again."""
        watch: Watch
        address = job.address
        assert address
        just_sent = job.route is not None
        job.route = job.route or self._routes(job, address)[0]
        if job.route.runner:
            watch = BatchWatch(job, address, job.route, self._committed, self._queues)
        else:
            watch = BackgroundWatch(job, address, job.route, self._committed)
        watch.in_doubt = not just_sent
        self._enter(watch, job.route)
        try:
            while True:
                try:
                    if end := await self._look(watch):
                        return await self._with_lists(watch, end) if job.spec.makes_lists else end
                except Doubt as doubt:
                    job.report_doubt(doubt)
                    self._router.retry(watch.route.host).then(job.wake)
                    await job.wait()
                else:
                    await job.wait(watch.due)
        finally:
            del self._watches[watch.route.host][job.id]
            if isinstance(watch, BatchWatch):
                watch.leave()

    async def _with_lists(self, watch: Watch, end: End) -> End:
        if not isinstance(end, Exited) or end.exit_code:
            return end
        # After a doubt here, the next look must find the end again.
        watch.in_doubt = True
        others = [route.host for route in self._routes(watch.job, watch.address)]
        hosts = [watch.route.host, *others, *self._router.readers(watch.address)]
        return await with_lists(watch.job, end, watch.reader.list_sizes, hosts)

    def _routes(self, job: LiveJob, address: JobAddress) -> list[Route]:
        return self._router.routes_to(address, granted=bool(job.spec.grant))

    async def _look(self, watch: Watch) -> End | None:
        job, posted = watch.job, watch.job.posted
        try:
            end = await watch.look(watch.route)
        except Doubt as doubt:
            return await self._look_by_other_routes(watch, doubt)
        finally:
            # A wait inside the look may have taken the wake-up of a message that is still queued.
            if job.posted != posted:
                job.wake()
        self._router.retry(watch.route.host).reset()
        return end

    async def _look_by_other_routes(self, watch: Watch, first: Doubt) -> End | None:
        """Only ending a process, or proving it gone, needs its own machine."""
        routes = self._routes(watch.job, watch.address)
        readers = self._router.readers(watch.address)
        if isinstance(first, Elsewhere):
            routes.append(self._router.by(routes[0], first.machine))
            readers.append(watch.route.host)
        tried, doubts = [watch.route], [first]
        for route in routes:
            if any(route.host is each.host and route.platform is each.platform for each in tried):
                continue
            tried.append(route)
            try:
                end = await watch.look(route)
            except Doubt as doubt:
                doubts.append(doubt)
                continue
            del self._watches[watch.route.host][watch.job.id]
            self._enter(watch, route)
            return end
        for host in dict.fromkeys(readers):
            with suppress(Doubt):
                await watch.read(host, to_the_end=True)
                if watch.final_end:
                    return watch.final_end
                break
        if isinstance(first, Elsewhere) and not isinstance(doubts[-1], Elsewhere):
            raise HostError(f"{first}; {doubts[-1]}")
        raise first

    def _enter(self, watch: Watch, route: Route) -> None:
        watch.route = watch.job.route = route
        if route.host not in self._watches:
            self._watches[route.host] = {}
            self._tasks.start(self._sweep(route.host))
        self._watches[route.host][watch.job.id] = watch

    async def _sweep(self, host: JobHost) -> None:
        watches = self._watches[host]
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            await asyncio.sleep(len(watches) * SWEEP_SECONDS_PER_JOB)
            if not watches:
                del self._watches[host]
                return
            # A job in doubt is tried again with back-off, so only news in its file wakes it.
            seen = [
                LastSeen(job, watch.reader.size, None if watch.in_doubt else watch.process)
                for job, watch in watches.items()
                if host.ready or not watch.in_doubt
            ]
            try:
                changed = await host.survey(seen) if seen else []
            except Exception as error:
                # Each job then looks for itself, and reports whatever doubt that meets.
                if not isinstance(error, Doubt):
                    self._tasks.log(error)
                changed = [job for job, watch in watches.items() if not watch.in_doubt]
            for job in changed:
                if watch := watches.get(job):
                    watch.job.post(CheckAlive() if watch.process else ReadStatus())
