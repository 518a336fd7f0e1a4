"""The way to the dispatcher, which is loaded only if the run sends jobs."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from platforms.model import (
    Forgotten,
    Grant,
    HookFinished,
    JobAddress,
    JobId,
    JobSpec,
    KnownJob,
    Platform,
    PlatformGroup,
    Remark,
    Report,
    Vacated,
)
from workflow.base.errors import WeirError
from workflow.definition.errors import suggestion
from workflow.pool.model.messages import Drain
from workflow.scheduler.effects.placement import Placement
from workflow.scheduler.effects.resources import Resources
from workflow.scheduler.inbox import Inbox
from workflow.scheduler.run_config import RunConfig

if TYPE_CHECKING:
    from platforms.dispatcher import Dispatcher

log = logging.getLogger(__name__)


class Jobs:
    def __init__(self, config: RunConfig, inbox: Inbox, resources: Resources) -> None:
        self._config = config
        self._inbox = inbox
        self._resources = resources
        self._started: Dispatcher | None = None
        self.placement = Placement(config, resources)
        resources.on_forgotten = self._see_out

    async def start(self) -> None:
        """Not needed in simulation mode, where the pool sends no job."""
        from platforms.dispatcher import Dispatcher

        inbox, bind = self._inbox, self.placement.bind
        dispatcher = Dispatcher(
            self._config.run_info, self._look_up, inbox.put, inbox.committed, bind, inbox.put
        )
        await dispatcher.start()
        self._started = self.placement.dispatcher = dispatcher

    def reconfigure(self) -> None:
        if self._started:
            self._started.reconfigure(self._config.run_info)

    def submit(self, spec: JobSpec) -> None:
        self._dispatcher.submit(spec)

    def adopt(self, jobs: Sequence[KnownJob]) -> None:
        self._dispatcher.adopt(jobs)

    def poll(self, jobs: Sequence[JobId], request: str | None) -> None:
        self._dispatcher.poll(jobs, request)

    def kill(self, jobs: Sequence[JobId], request: str | None) -> None:
        self._dispatcher.kill(jobs, request)

    def withhold(self, jobs: Sequence[JobId], withheld: bool) -> None:
        self._dispatcher.withhold(jobs, withheld)

    def abandon(self, job: JobId) -> None:
        self._dispatcher.abandon(job)

    def wind_up(self, job: JobId, grant: Grant, address: JobAddress | None = None) -> None:
        self._dispatcher.wind_up(job, grant, address)

    async def close(self) -> None:
        dispatcher, self._started = self._started, None
        if dispatcher:
            await dispatcher.close()

    @property
    def _dispatcher(self) -> Dispatcher:
        assert self._started, "a job effect with no dispatcher"
        return self._started

    def _see_out(self, forgotten: Forgotten) -> None:
        job, grant = forgotten.job, forgotten.grant

        def hear(report: Report) -> None:
            match report:
                case Remark(_, _, text) if text:
                    log.warning("[%s] keeps its resources: %s", job, text)
                case HookFinished(_, hook, failed) if failed:
                    reason = f"the {hook} of {self._config.run_info.workflow_id}//{job} failed"
                    log.error("%s on %s", reason, ", ".join(failed))
                    self._resources.drain(Drain(grant.platform, failed, reason))
                case Vacated():
                    self._resources.free(grant.ticket, job)

        if self._started:
            log.info("[%s] is not in the database, and keeps its resources until it ends", job)
            self._started.see_out(job, grant, hear)

    def _look_up(self, name: str) -> Platform | PlatformGroup:
        site = self._config.definition.site
        if found := site.platform(name):
            return found
        hint = suggestion(name, site.platform_names()) or "add it, then `weir reload --global`"
        raise WeirError(f'global.cylc has no platform "{name}"; {hint}')
