"""The way to the dispatcher. A job with a grant goes only once the ledger knows whose it is."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from platforms.concurrency import Tasks
from platforms.model import (
    Grant,
    JobAddress,
    JobId,
    JobSpec,
    Killed,
    KnownJob,
    Platform,
    PlatformGroup,
    Polled,
    Refused,
    Voided,
)
from workflow.base.errors import WeirError
from workflow.definition.errors import suggestion
from workflow.scheduler.effects.resources import Resources
from workflow.scheduler.inbox import Inbox
from workflow.scheduler.run_config import Surroundings

if TYPE_CHECKING:
    from platforms.dispatcher import Dispatcher


class _Binding(NamedTuple):
    task: asyncio.Task[None]
    # Set if an earlier scheduler may have sent the job.
    known: KnownJob | None
    # The requests of kills that wait for the dispatcher to have the job.
    kills: list[str | None]


class Jobs:
    def __init__(self, around: Surroundings, inbox: Inbox, resources: Resources) -> None:
        self._around = around
        self._inbox = inbox
        self._resources = resources
        self._started: Dispatcher | None = None
        self._bindings: dict[JobId, _Binding] = {}
        self._work = Tasks()

    async def start(self) -> None:
        """Not needed in simulation mode, where the pool sends no job."""
        from platforms.dispatcher import Dispatcher

        inbox = self._inbox
        dispatcher = Dispatcher(self._around.run_info, self._look_up, inbox.put, inbox.committed)
        await dispatcher.start()
        self._started = dispatcher

    def reconfigure(self) -> None:
        if self._started:
            self._started.reconfigure(self._around.run_info)

    def submit(self, spec: JobSpec) -> None:
        if spec.grant:
            self._bind(spec, spec.grant, None)
        else:
            self._dispatcher.submit(spec)

    def adopt(self, jobs: Sequence[KnownJob]) -> None:
        bound = []
        for known in jobs:
            if known.spec.grant and not known.accepted:
                self._bind(known.spec, known.spec.grant, known)
            else:
                bound.append(known)
        if bound:
            self._dispatcher.adopt(bound)

    def poll(self, jobs: Sequence[JobId], request: str | None) -> None:
        for job in filter(self._bindings.__contains__, jobs):
            self._inbox.put(Polled(job, "preparing", "waiting for the resource ledger", request))
        if sent := [job for job in jobs if job not in self._bindings]:
            self._dispatcher.poll(sent, request)

    def kill(self, jobs: Sequence[JobId], request: str | None) -> None:
        sent = []
        for job in jobs:
            binding = self._bindings.get(job)
            if binding is None:
                sent.append(job)
            elif binding.known:
                binding.kills.append(request)
            else:
                self._bindings.pop(job).task.cancel()
                self._dispatcher.never_sent(job)
                self._inbox.put(Refused(job, "killed before it was submitted"))
                self._inbox.put(Killed(job, request=request))
        if sent:
            self._dispatcher.kill(sent, request)

    def wind_up(self, job: JobId, grant: Grant, address: JobAddress | None = None) -> None:
        self._dispatcher.wind_up(job, grant)

    def abandon(self, job: JobId) -> None:
        self.kill([job], None)

    async def close(self) -> None:
        await self._work.close()
        dispatcher, self._started = self._started, None
        if dispatcher:
            await dispatcher.close()

    @property
    def _dispatcher(self) -> Dispatcher:
        assert self._started, "a job effect with no dispatcher"
        return self._started

    def _look_up(self, name: str) -> Platform | PlatformGroup:
        site = self._around.definition.site
        if found := site.platform(name):
            return found
        hint = suggestion(name, site.platform_names()) or "add it, then `weir reload --global`"
        raise WeirError(f'global.cylc has no platform "{name}"; {hint}')

    def _bind(self, spec: JobSpec, grant: Grant, known: KnownJob | None) -> None:
        task = self._work.start(self._send_once_bound(spec, grant))
        self._bindings[spec.job] = _Binding(task, known, [])

    async def _send_once_bound(self, spec: JobSpec, grant: Grant) -> None:
        still_granted = await self._resources.bind(grant.ticket, spec.job)
        _, known, kills = self._bindings.pop(spec.job)
        if not still_granted:
            # Only a grant that never had a job is revoked, so this one was never sent.
            self._dispatcher.never_sent(spec.job)
            self._inbox.put(Voided(spec.job))
        elif known:
            self._dispatcher.adopt([known])
        else:
            self._dispatcher.submit(spec)
        for request in kills:
            if still_granted:
                self._dispatcher.kill([spec.job], request)
            else:
                self._inbox.put(Killed(spec.job, request=request))
