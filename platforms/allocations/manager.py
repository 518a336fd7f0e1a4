"""The way in to a run's allocations. It answers requests as the ledger's client does.

An allocation serves one run, so its grants need no file that other runs share: they are in the
run's own database, with their jobs.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count

from platforms.allocations.allocation import Allocation
from platforms.allocations.displacement import was_displaced
from platforms.allocations.fleet import Fleet
from platforms.allocations.node import NodeHost, Surroundings
from platforms.allocations.record import AllocationRecord, AllocationState, Records
from platforms.doubt import Doubt
from platforms.follow.watch import End
from platforms.job import LiveJob
from platforms.model import (
    Alloc,
    Answer,
    Exited,
    Freed,
    Granted,
    JobId,
    JobSpec,
    Lost,
    Platform,
    Resources,
    Started,
    allocation_of,
)
from platforms.resources.placement.requests import ResourceRequest
from platforms.routing import RoutingError

LOG = logging.getLogger(__name__)
TICK_SECONDS = 1.0
# After its first, a record is written at most this often. A restart needs only the first.
SAVE_SECONDS = 0.5
# How long a scheduler that stops waits for its idle allocations to end.
RELEASE_SECONDS = 30.0
# A task that brings its allocation down each time must not go round for ever.
MOST_FREE_RETRIES = 5


class Allocations:
    def __init__(self, around: Surroundings, answer: Callable[[Answer], None]) -> None:
        self._around = around
        self._answer = answer
        self._records = Records(around.run.run_dir)
        self._fleets: dict[str, Fleet] = {}
        self._known: dict[int, Allocation] = {}
        # By ticket, whether they wait or have been granted.
        self._requests: dict[str, ResourceRequest] = {}
        self._arrivals = count()
        self._last_number = 0
        self._displacements = Counter[tuple[str, str]]()
        self._unsaved: dict[Allocation, None] = {}
        self._to_settle, self._to_save = asyncio.Event(), asyncio.Event()
        self._wake = self._to_settle.set
        self._stopping = False
        for work in (self._keep_settled, self._keep_saved, self._tick):
            around.tasks.start(work())

    def adopt(self, holders: Iterable[tuple[JobSpec, float]]) -> None:
        """Carry on with an earlier scheduler's. Each holder comes with the time of its grant."""
        for number in self._records.open_numbers():
            try:
                allocation = self._find(number)
            except Doubt as doubt:
                LOG.error("%s", doubt)
                continue
            if allocation.state is not AllocationState.ENDED:
                allocation.start(self._platform(allocation.record.platform), adopt=True)
        for spec, granted_at in holders:
            assert spec.grant and spec.grant.allocation
            ticket, resources = spec.grant.ticket, spec.resources or Resources()
            alloc = Alloc(ticket, "", spec.platform, resources, 0, 0, spec.time_limit_seconds)
            request = self._add(alloc)
            request.grant, request.granted_at, request.job = spec.grant, granted_at, str(spec.job)
            with suppress(Doubt):
                self._find(spec.grant.allocation).hold(request)
        self._wake()

    def has(self, ticket: str) -> bool:
        return ticket in self._requests

    def ask(self, alloc: Alloc) -> None:
        """Answered by Granted, or by Blocked and later by Granted."""
        self._fleet(alloc.platform).add(self._add(alloc))
        self._wake()

    def cancel(self, ticket: str) -> None:
        """A grant that crosses this must still be freed."""
        request = self._requests[ticket]
        if request.grant is None:
            self._fleets[request.alloc.platform].withdraw(self._requests.pop(ticket))
            self._wake()

    def free(self, ticket: str) -> None:
        self.cancel(ticket)
        if (request := self._requests.pop(ticket, None)) and request.grant:
            allocation = self._known.get(request.grant.allocation or 0)
            if allocation and ticket in allocation.holders:
                allocation.free(ticket)
                self._changed(allocation)
        self._answer(Freed(ticket))

    def bind(self, ticket: str, job: JobId) -> None:
        self._requests[ticket].job = str(job)

    def drain(self, ticket: str, nodes: Iterable[str], reason: str) -> None:
        """Of the allocation that this grant is in, for as long as that lasts."""
        grant = self._requests[ticket].grant
        if allocation := self._known.get((grant and grant.allocation) or 0):
            for node in nodes:
                allocation.drain(node, reason)

    def host(self, address: str) -> NodeHost:
        """Raises Doubt if the allocation's record cannot be read."""
        return self._find(allocation_of(address) or 0).host(address)

    def reconfigure(self) -> None:
        for name, fleet in self._fleets.items():
            fleet.reconfigure(self._platform(name))
        self._wake()

    def note_start(self, host: str, start: Started) -> None:
        if allocation := self._known.get(allocation_of(host) or 0):
            allocation.record.running_since[str(start.job)] = start.time
            self._save_soon(allocation)

    async def explain(self, job: LiveJob, end: End) -> End:
        """A job that ended with its allocation gets the allocation's cause."""
        number = allocation_of(job.address.host) if job.address else None
        if not (allocation := self._known.get(number or 0)):
            return end
        displaced, record = await was_displaced(job, end, allocation), allocation.record
        self._count(allocation, job, end)
        if not displaced:
            self._displacements.pop(job.id[:2], None)
            return end
        self._displacements[job.id[:2]] += 1
        is_free = self._displacements[job.id[:2]] <= MOST_FREE_RETRIES
        spent = "" if is_free else f"; a task has {MOST_FREE_RETRIES} free retries in a row"
        return Lost(job.id, record.cause, f"its {allocation.label} {record.reason}{spent}", is_free)

    async def release(self) -> None:
        """The scheduler is stopping. Allocations with jobs stay, and leave once they are idle."""
        self._stopping = True
        for ticket, request in list(self._requests.items()):
            # With no job, its grant has not been heard of and never will be.
            if not request.job:
                self.free(ticket)
        idle = [each for each in self._known.values() if not each.holders]
        for allocation in idle:
            allocation.let_go()
        with suppress(TimeoutError):
            async with asyncio.timeout(RELEASE_SECONDS):
                for allocation in idle:
                    if not allocation.record.has_strangers:
                        await allocation.ended.wait()
        for allocation in self._known.values():
            if not allocation.ended.is_set():
                LOG.warning("%s is left, and ends by itself once it is idle", allocation.label)

    async def close(self) -> None:
        await self._save()
        await asyncio.gather(*(each.unlink() for each in self._known.values()))

    def _add(self, alloc: Alloc) -> ResourceRequest:
        request = ResourceRequest(next(self._arrivals), self._around.run.workflow_id, alloc)
        self._requests[alloc.ticket] = request
        return request

    def _platform(self, name: str) -> Platform | None:
        try:
            return self._around.router.platform(name)
        except RoutingError:
            return None

    def _fleet(self, name: str) -> Fleet:
        if name not in self._fleets:
            self._fleets[name] = Fleet(name, self._platform(name))
        return self._fleets[name]

    def _find(self, number: int) -> Allocation:
        return self._known.get(number) or self._take(self._records.read(number))

    def _take(self, record: AllocationRecord) -> Allocation:
        allocation = Allocation(record, self._around, time.time, self._changed)
        self._known[record.number] = allocation
        self._fleet(record.platform).allocations.append(allocation)
        return allocation

    def _changed(self, allocation: Allocation) -> None:
        self._save_soon(allocation)
        self._wake()

    async def _keep_settled(self) -> None:
        """Requests that come together are placed together, in order of priority."""
        while await self._to_settle.wait() and not self._stopping:
            self._to_settle.clear()
            self._settle(time.time())

    async def _keep_saved(self) -> None:
        while await self._to_save.wait():
            await asyncio.sleep(SAVE_SECONDS)
            self._to_save.clear()
            await self._save()

    def _settle(self, now: float) -> None:
        for fleet in self._fleets.values():
            for request in fleet.place(now):
                assert request.grant and request.grant.allocation
                self._save_soon(self._known[request.grant.allocation])
                self._answer(Granted(request.grant))
            for allocation in fleet.unwanted(now):
                allocation.let_go()
            for allocation in [a for a in fleet.allocations if a.is_parting and a.ended.is_set()]:
                fleet.remove(allocation, now)
                self._save_soon(allocation)
            if fleet.wants_another(now) and self._around.run.tenure.holds():
                self._ask_for_one(fleet, now)
            for reason in fleet.new_reasons(now):
                self._answer(reason)

    async def _tick(self) -> None:
        """Time alone makes an allocation idle, or too short for a request."""
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if not all(each.is_at_rest for each in self._fleets.values()):
                self._wake()

    def _ask_for_one(self, fleet: Fleet, now: float) -> None:
        assert fleet.platform and fleet.platform.config.allocations
        size = fleet.platform.config.allocations
        try:
            number = (self._last_number or max(self._records.all_numbers(), default=0)) + 1
            self._last_number = number
            record = AllocationRecord(number, fleet.name, size, now, fleet.priority)
            self._records.write(record)
        except OSError as error:
            fleet.note_failure(f"cannot write {error.filename}: {error.strerror}", now)
        else:
            self._take(record).start(fleet.platform, adopt=False)

    def _save_soon(self, allocation: Allocation) -> None:
        self._unsaved[allocation] = None
        self._to_save.set()

    async def _save(self) -> None:
        for allocation in list(self._unsaved):
            if not self._around.run.tenure.holds():
                return
            record = allocation.record
            record.holders = {
                each.job or str(each.alloc.job): list(each.grant.shares)
                for each in allocation.holders.values()
                if each.grant
            }
            self._unsaved.pop(allocation, None)
            try:
                await self._records.write_aside(record)
            except BaseException as error:
                # It is tried again, at the latest as the scheduler stops.
                self._save_soon(allocation)
                if not isinstance(error, OSError):
                    raise
            is_over = allocation not in self._fleets[record.platform].allocations
            if is_over and allocation not in self._unsaved:
                self._known.pop(record.number, None)
                allocation.tell_hosts_gone()

    def _count(self, allocation: Allocation, job: LiveJob, end: End) -> None:
        record = allocation.record
        record.running_since.pop(str(job.id), None)
        if job.started_at is not None and job.spec.grant:
            ended_at = end.time if isinstance(end, Exited) else record.ended_at or time.time()
            cores = sum(len(share.cores) for share in job.spec.grant.shares)
            record.jobs_run += 1
            record.core_seconds += cores * max(ended_at - job.started_at, 0)
            self._save_soon(allocation)
