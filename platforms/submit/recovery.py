"""Settles a submission that may have reached its host, by the job's files there.

The job is adopted, sent again under its number, or closed. docs/jobs.md has the table of cases.
"""

from __future__ import annotations

import asyncio
from contextlib import suppress

from platforms.closing import close
from platforms.doubt import Doubt
from platforms.hosts.interface import Evidence, HostError, JobHost
from platforms.hosts.replies import read_reply
from platforms.job import KILLED_EARLY, KilledWhileWaiting, LiveJob
from platforms.model import Accepted, JobAddress, Refused, Uncertain, Voided
from platforms.queues import BatchQueues
from platforms.routing import Route, Router, with_process
from platforms.runners.base import ArrayRunner, Submitted, Unknown
from platforms.runners.registry import BACKGROUND
from platforms.submit.sender import Senders, read_submit

# The agent of a broken link finishes its batch, so a bare claim may be about to get its receipt.
CLAIM_SECONDS = 1.0

Outcome = Accepted | Refused | Voided


class Recovery:
    def __init__(
        self,
        job: LiveJob,
        address: JobAddress,
        router: Router,
        senders: Senders,
        queues: BatchQueues,
    ) -> None:
        self._job = job
        self._address = address
        self._router = router
        self._senders = senders
        self._queues = queues
        self._refusal: Refused | None = None
        self._first_attempt_refused = False
        self._may_send = True
        self._folder_lost = False

    async def settle(
        self, *, may_send: bool = True, folder_lost: bool = False, refusal: Refused | None = None
    ) -> Outcome:
        """Try until some host can tell. A `refusal` stands once the job has been made void."""
        job, router = self._job, self._router
        self._may_send, self._folder_lost, self._refusal = may_send, folder_lost, refusal
        self._first_attempt_refused = refusal is not None
        job.route = None
        while True:
            routes = router.routes_to(self._address, granted=bool(job.spec.grant))
            try:
                outcome = await self._ask_hosts(routes)
            except Doubt as doubt:
                job.report_doubt(doubt)
                router.retry(routes[0].host).then(job.wake)
                await job.wait()
            else:
                router.retry(routes[0].host).reset()
                return outcome

    async def _ask_hosts(self, routes: list[Route]) -> Outcome:
        problems = []
        for route in routes:
            try:
                return await self._sealed(route.host, await self._examine(route))
            except HostError as error:
                problems.append(error)
        for host in self._router.readers(self._address):
            with suppress(HostError):
                if accepted := self._acceptance(routes[0], await host.evidence(self._job.id)):
                    return await self._sealed(host, accepted)
        raise problems[0]

    async def _sealed(self, host: JobHost, outcome: Outcome) -> Outcome:
        """A request that got no answer may yet arrive, and by then the folder may have gone."""
        address = self._address
        needed_no_request = address.host == "localhost" and address.runner == BACKGROUND
        if not (needed_no_request or self._first_attempt_refused):
            await host.seal(self._job.id)
        return outcome

    async def _examine(self, route: Route) -> Outcome:
        job, host = self._job, route.host
        evidence = await host.evidence(job.id)
        if accepted := self._acceptance(route, evidence):
            return accepted
        untouched = evidence.claim is None and evidence.owner is None
        if untouched and not self._has_the_files(host):
            raise HostError(f"{host.name} does not show the job's folder")
        if job.accepted:
            return await self._without_its_files(route, evidence)
        self._refusal = self._refusal or self._refusal_in(route, evidence)
        if evidence.void or self._refusal:
            pass
        elif untouched and not self._folder_lost:
            # A folder that has been removed has no claim either, so the batch system is asked.
            if route.runner and "job" not in await host.log_sizes(job.id):
                accepted = await self._find(route, evidence)
            accepted = accepted or await self._send_again(route)
        elif route.runner:
            accepted = await self._find(route, evidence)
        elif untouched and self._address.install_target == "localhost":
            raise Doubt("its folder was removed while it was being submitted, so it may be running")
        if accepted:
            return accepted
        bare_claim = evidence.claim is not None and evidence.owner is None
        if bare_claim and not (self._refusal or job.must_end):
            await asyncio.sleep(CLAIM_SECONDS)
            if accepted := self._acceptance(route, await host.evidence(job.id)):
                return accepted
        return await self._close(route)

    async def _close(self, route: Route) -> Outcome:
        job = self._job
        if started := await close(route.host, job.id, None, refused=self._first_attempt_refused):
            if accepted := self._acceptance(route, started):
                return accepted
            if route.runner and (accepted := await self._find(route, started)):
                return accepted
            raise Doubt("it has begun to start, and has not yet said where")
        if job.must_end and not self._refusal:
            return Refused(job.id, KILLED_EARLY, self._address.platform)
        return self._refusal or Voided(job.id)

    async def _without_its_files(self, route: Route, evidence: Evidence) -> Outcome:
        """It has been accepted, so it is followed with whatever is known, and never made void."""
        address = self._address
        if route.runner and not address.runner_id:
            if accepted := await self._find(route, evidence):
                return accepted
        elif address.runner_id:
            return Accepted.at(self._job.id, address)
        raise Doubt("its files have gone from its host, so it cannot be told whether it runs")

    async def _send_again(self, route: Route) -> Accepted | None:
        """The first request may yet arrive, but only one of the two can make the claim."""
        job = self._job
        if job.must_end or not (self._may_send and self._is_unchanged(route)):
            return None
        await route.host.prepare()
        try:
            outcome = await self._senders.send(job, route, self._by(route.host))
        except KilledWhileWaiting:
            return None
        if isinstance(outcome, Uncertain):
            raise Doubt(outcome.reason)
        if isinstance(outcome, Refused):
            self._refusal = outcome
            return None
        return outcome

    def _is_unchanged(self, route: Route) -> bool:
        """Whether the site file would still send a job this way."""
        address, grant = self._address, self._job.spec.grant
        if grant:
            # After going back to a backup, it may have been granted another node.
            granted = self._router.by(route, grant.shares[0].address).host.name
            if (address.platform, address.host, route.host.name) != (
                grant.platform,
                granted,
                granted,
            ):
                return False
        return route.as_sent and self._router.is_current(route.platform)

    def _has_the_files(self, host: JobHost) -> bool:
        address = self._address
        return address.install_target == "localhost" or host.name in (address.host, *address.hosts)

    def _by(self, host: JobHost) -> JobAddress:
        address = self._address
        if host.name == address.host:
            return address
        others = tuple(name for name in (address.host, *address.hosts) if name != host.name)
        return address._replace(host=host.name, hosts=others)

    def _acceptance(self, route: Route, evidence: Evidence) -> Accepted | None:
        """What the job's files prove by themselves."""
        job = self._job
        if evidence.void:
            return None
        if route.runner is None:
            process = evidence.process
            return Accepted.at(job.id, with_process(self._address, process)) if process else None
        if evidence.owners_id:
            return self._accepted_as(route, evidence, evidence.owners_id)
        reply = read_reply(evidence.receipt or "")
        if reply and isinstance(read := read_submit(route.runner, job.id, reply), Submitted):
            return self._accepted_as(route, evidence, self._own_id(route, evidence, read))
        return None

    def _refusal_in(self, route: Route, evidence: Evidence) -> Refused | None:
        """An array's refusal is no element's own."""
        reply = read_reply(evidence.receipt or "")
        if route.runner and reply and evidence.place_in_array(self._job.id)[1] is None:
            read = read_submit(route.runner, self._job.id, reply)
            if isinstance(read, Refused):
                return Refused(read.job, read.reason, self._address.platform)
        return None

    async def _find(self, route: Route, evidence: Evidence) -> Accepted | None:
        job = self._job
        first, _ = evidence.place_in_array(job.id)
        match await self._queues.at(route).find(self._senders.submission(route, job.spec, first)):
            case Submitted() as found:
                return self._accepted_as(route, evidence, self._own_id(route, evidence, found))
            # A job that is to be killed anyway need not be found, since it is made void.
            case Unknown(reason) if not job.must_end:
                raise Doubt(f"cannot tell whether it was submitted: {reason}")
        return None

    def _own_id(self, route: Route, evidence: Evidence, submitted: Submitted) -> str:
        _, index = evidence.place_in_array(self._job.id)
        if index is not None and isinstance(route.runner, ArrayRunner):
            return route.runner.element_id(submitted.runner_id, index)
        return submitted.runner_id

    def _accepted_as(self, route: Route, evidence: Evidence, runner_id: str) -> Accepted:
        job = self._job
        first, _ = evidence.place_in_array(job.id)
        name = self._senders.listed_name(route, job.spec, first)
        return Accepted.at(job.id, self._address._replace(runner_id=runner_id, name=name))
