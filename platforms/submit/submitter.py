"""Gets a job submitted at most once: looks for its past, chooses its route, records it and sends.

Once a job may have reached a host, it is bound to that host's files and goes to no other platform.
`recovery` then finds out what became of it.
"""

from __future__ import annotations

import errno
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress

from platforms.concurrency import Tasks
from platforms.doubt import Doubt
from platforms.files.route_files import Record, RouteFiles
from platforms.hosts.interface import HostError, JobHost
from platforms.job import KILLED_EARLY, KilledWhileWaiting, LiveJob
from platforms.model import Accepted, Grant, JobAddress, JobId, Refused, Routed, Uncertain, Voided
from platforms.queues import BatchQueues
from platforms.routing import COMMAND, Route, Router, RoutingError
from platforms.runners.registry import BACKGROUND
from platforms.submit.recovery import Outcome, Recovery
from platforms.submit.sender import NotSent, Senders
from platforms.submit.syntax import SyntaxCheck
from platforms.tenure import Tenure

# A void job is sent again and uses no retry, so a lasting fault must not go round for ever.
MOST_VOIDS_IN_A_ROW = 5
# A job whose route cannot be written for another reason waits until it can.
NO_SUCH_FOLDER = (errno.ENOTDIR, errno.ENAMETOOLONG, errno.EACCES)

# Tells the ledger whose a grant is. False if the grant has been revoked.
Bind = Callable[[str, JobId], Awaitable[bool]]


class Submitter:
    def __init__(
        self,
        router: Router,
        local: JobHost,
        route_files: RouteFiles,
        senders: Senders,
        queues: BatchQueues,
        tasks: Tasks,
        committed: Callable[[], Awaitable[object]],
        bind: Bind,
        tenure: Tenure,
    ) -> None:
        self._tenure = tenure
        self._router = router
        self._local = local
        self._route_files = route_files
        self._senders = senders
        self._queues = queues
        self._committed = committed
        self._bind = bind
        self._voids = Counter[tuple[str, str]]()
        self._syntax = SyntaxCheck(tasks)

    async def submit(self, job: LiveJob) -> Outcome:
        """Find the outcome and report it. After an exception it may be called again."""
        try:
            outcome = await self._decide(job)
        finally:
            self._senders.lines.leave(job)
        if not isinstance(outcome, Voided):
            self._voids.pop(job.id[:2], None)
        job.withdraw_remarks()
        if not isinstance(outcome, Accepted):
            job.emit(outcome)
        elif not job.accepted or outcome.address != job.address:
            job.accepted, job.address = True, outcome.address
            job.emit(outcome)
        return outcome

    async def _decide(self, job: LiveJob) -> Outcome:
        stored = job.address
        if stored and stored.runner_id and stored.install_target:
            return Accepted.at(job.id, stored)
        has_folder = self._route_files.has_folder(job.id)
        may_be_here = job.adopted and job.spec.platform == "localhost"
        past = await self._look_for_past(job) if has_folder or may_be_here else None
        if isinstance(past, Refused | Voided):
            return past
        if not (address := past or stored) and job.accepted:
            address = self._default_address()
        if address is None and job.adopted and (grant := _in_allocation(job)):
            # It did not wait for its route to be stored, and its grant says where it would go.
            address = JobAddress(grant.platform, grant.shares[0].address, BACKGROUND)
        if address is None:
            outcome = await self._send_new(job)
        else:
            # A route is written before it is stored, so this folder has been removed since.
            folder_lost = bool(stored and stored.install_target and not has_folder)
            outcome = await self._recover(job, address, folder_lost)
        self._record_outcome(job, outcome)
        return outcome

    async def _look_for_past(self, job: LiveJob) -> Record | None:
        """A job that took the default route has left no `route` file, only its own."""
        if (record := self._route_files.read(job.id)) or job.address:
            return record
        evidence = await self._local.evidence(job.id)
        begun = evidence.claim is not None or evidence.owner is not None
        # Release 0.1.0 wrote no route for a batch job either. Its claim stops a second sending.
        batch = not evidence.process and (evidence.receipt or evidence.owners_id)
        return self._default_address() if begun and not batch else None

    def _default_address(self) -> JobAddress:
        machine = self._router.machine
        return JobAddress("localhost", "localhost", BACKGROUND, "", "localhost", machine)

    async def _recover(self, job: LiveJob, address: JobAddress, folder_lost: bool) -> Outcome:
        grant = job.spec.grant
        bound = job.accepted or not grant or await self._bind_grant(job, grant)
        if address.runner_id and address.install_target:
            return Accepted.at(job.id, address)
        address = self._router.completed(address, granted=bool(grant))
        if not (job.accepted or address == job.address or _is_default_route(job, address)):
            await self._commit_route(job, address)
        recovery = Recovery(job, address, self._router, self._senders, self._queues)
        outcome = await recovery.settle(may_send=bound, folder_lost=folder_lost)
        return self._count_void(job, outcome, "the scheduler stopped during the submission")

    async def _send_new(self, job: LiveJob) -> Outcome:
        name, grant, problems = job.spec.platform, job.spec.grant, []
        try:
            if job.must_end:
                raise KilledWhileWaiting
            if grant and not await job.unless_killed(self._bind_grant(job, grant)):
                return Voided(job.id)
            if job.has_task and (fault := await self._syntax.fault(job.spec)):
                return Refused(job.id, fault)
            if COMMAND.search(name) and not grant:
                name = await job.unless_killed(self._router.evaluate(name))
            for route in self._router.routes(job.spec, name):
                name = route.platform.name
                try:
                    return await self._send_by(job, route)
                except NotSent as problem:
                    self._senders.lines.leave(job)
                    problems.append(str(problem))
        except RoutingError as error:
            return Refused(job.id, str(error))
        except KilledWhileWaiting:
            return Refused(job.id, KILLED_EARLY)
        if grant and grant.allocation is not None:
            # Its node has gone out of reach, and gets no more jobs until it is back.
            return self._count_void(job, Voided(job.id), "; ".join(problems))
        return Refused(job.id, "; ".join(problems), name)

    async def _bind_grant(self, job: LiveJob, grant: Grant) -> bool:
        """A job with a grant goes only once the ledger knows whose the grant is."""
        job.waiting_for = "waiting for the resource ledger"
        try:
            return await self._bind(grant.ticket, job.id)
        finally:
            job.waiting_for = ""

    async def _send_by(self, job: LiveJob, route: Route) -> Outcome:
        if not route.host.ready:
            try:
                await job.unless_killed(route.host.prepare())
            except HostError as error:
                raise NotSent(str(error)) from error
        # A job that waits has no route yet, so a restart has nothing to find out about it.
        if refusal := await self._senders.wait_for_room(job, route):
            return refusal
        address = self._router.address(route, granted=bool(job.spec.grant))
        await self._record_route(job, route, address)
        sent = await self._senders.send(job, route, address)
        if isinstance(sent, Accepted):
            return sent
        recovery = Recovery(job, address, self._router, self._senders, self._queues)
        if isinstance(sent, Uncertain):
            job.emit(sent)
            return self._count_void(job, await recovery.settle(), sent.reason)
        return await recovery.settle(refusal=sent)

    async def _record_route(self, job: LiveJob, route: Route, address: JobAddress) -> None:
        """A restart looks on the default route, so most jobs need no file and no commit."""
        by_default = job.address is None and _is_default_route(job, address)
        if by_default and not job.spec.grant:
            return
        self._tenure.require()
        try:
            self._route_files.write(job.id, address, first=not self._route_files.has_folder(job.id))
        except OSError as error:
            problem = f"cannot write its route: {error.strerror}: {error.filename}"
            raise (NotSent if error.errno in NO_SUCH_FOLDER else Doubt)(problem) from error
        if not by_default:
            await self._commit_route(job, address)

    async def _commit_route(self, job: LiveJob, address: JobAddress) -> None:
        job.address = address
        job.emit(Routed(job.id, address.platform, address.host, address))
        if job.has_task and not _in_allocation(job):
            await self._committed()

    def _record_outcome(self, job: LiveJob, outcome: Outcome) -> None:
        """Only a backup needs this, so a job does not wait for it."""
        record = outcome.address if isinstance(outcome, Accepted) else outcome
        if isinstance(record, JobAddress) and _is_default_route(job, record) and not job.spec.grant:
            return
        if record:
            self._tenure.require()
            with suppress(OSError):
                self._route_files.write(job.id, record)

    def _count_void(self, job: LiveJob, outcome: Outcome, reason: str) -> Outcome:
        if isinstance(outcome, Voided):
            self._voids[job.id[:2]] += 1
            if self._voids[job.id[:2]] >= MOST_VOIDS_IN_A_ROW:
                reason = f"{MOST_VOIDS_IN_A_ROW} submissions in a row came to nothing: {reason}"
                return Refused(job.id, reason, job.address.platform if job.address else None)
        return outcome


def _in_allocation(job: LiveJob) -> Grant | None:
    grant = job.spec.grant
    return grant if grant and grant.allocation is not None else None


def _is_default_route(job: LiveJob, address: JobAddress) -> bool:
    here = job.spec.platform == address.platform == address.host == "localhost"
    return here and address.runner == BACKGROUND
