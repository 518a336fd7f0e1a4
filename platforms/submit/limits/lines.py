"""The way in to submit limits: a line for each platform."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from platforms.concurrency import Tasks
from platforms.hosts.interface import HostError
from platforms.job import LiveJob
from platforms.model import JobAddress, JobId, JobSpec, RunInfo
from platforms.queues import BatchQueues
from platforms.routing import Route, Router
from platforms.runners.base import Submission, Unknown
from platforms.runners.registry import BACKGROUND
from platforms.submit.limits.line import Context, Line


class Lines:
    def __init__(
        self,
        run: RunInfo,
        router: Router,
        queues: BatchQueues,
        tasks: Tasks,
        name_of: Callable[[JobId], str],
    ) -> None:
        self._router = router
        self._queues = queues
        self._name_of = name_of
        self._lines: dict[str, Line] = {}
        root = Path(run.run_dir).parents[run.workflow_id.count("/")]
        self._context = Context(run.workflow_id, root, tasks, self._limit_of, self._count, set())

    def of(self, platform: str) -> Line:
        if platform not in self._lines:
            self._lines[platform] = Line(platform, self._context)
        return self._lines[platform]

    async def wait_for_room(self, job: LiveJob, route: Route) -> None:
        """Raises KilledWhileWaiting or NeverRoom."""
        if route.runner:
            await self.of(route.platform.name).wait_for_room(job, route)

    def leave(self, job: LiveJob) -> None:
        for line in self._lines.values():
            line.leave(job)

    def follow(self, job: LiveJob, address: JobAddress | None) -> None:
        if address and address.runner != BACKGROUND:
            self.of(address.platform).follow(job)

    def ended(self, job: LiveJob) -> None:
        self._context.withheld.discard(job.id)
        # A job inside an allocation has that one's platform, and makes no room by ending.
        is_batch = job.address and job.address.runner != BACKGROUND
        if job.address and is_batch and (line := self._lines.get(job.address.platform)):
            line.ended(job)

    def withhold(self, jobs: Iterable[JobId], withheld: bool) -> None:
        if withheld:
            self._context.withheld.update(jobs)
        else:
            self._context.withheld.difference_update(jobs)
        self.wake()

    def wake(self) -> None:
        for line in self._lines.values():
            line.wake()

    def _limit_of(self, name: str) -> int | None:
        platform = self._router.find_platform(name)
        return platform.config.max_submitted_jobs if platform else None

    async def _count(self, route: Route, spec: JobSpec) -> int | Unknown | None:
        """Through any of the platform's hosts, so that one that is down holds up no job."""
        others = (self._router.by(route, name) for name in route.platform.hosts)
        routes = {each.host: each for each in (route, *others)}.values()
        *first, last = sorted(routes, key=lambda each: each.host.failed_lately)
        for each in first:
            with suppress(HostError):
                return await self._count_by(each, spec)
        return await self._count_by(last, spec)

    async def _count_by(self, route: Route, spec: JobSpec) -> int | Unknown | None:
        folder = f"{route.host.run_dir}/log/job/{spec.job}"
        return await self._queues.at(route).count(Submission(spec, self._name_of(spec.job), folder))
