"""One allocation, from its submission to its end: its job, its nodes, and who holds them.

Its job is submitted and followed as any batch job is, with reports that come here.
"""

from __future__ import annotations

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count

from platforms.allocations import script
from platforms.allocations.node import NodeHost, Surroundings
from platforms.allocations.record import AllocationRecord, job_of
from platforms.allocations.record import AllocationState as State
from platforms.concurrency import back_off, pause
from platforms.doubt import Doubt, as_doubt
from platforms.hosts.events import HostGone
from platforms.job import CheckAlive, KillRequest, LiveJob, PollRequest
from platforms.model import (
    Accepted,
    Cause,
    Exited,
    KnownJob,
    Lost,
    Message,
    Platform,
    PollAnswer,
    Polled,
    Refused,
    Remark,
    Report,
    Requeued,
    Routed,
    Started,
    Voided,
)
from platforms.resources.bits import mask_of
from platforms.resources.inventory import Hardware, Inventory, InventoryNode, Policy
from platforms.resources.placement.placer import DrainState, Placer
from platforms.resources.placement.requests import RequestQueue, ResourceRequest
from platforms.settings import PlatformSettings

LOG = logging.getLogger(__name__)
LINKS_AT_ONCE = 8
# From a grant to the start of its job.
LAUNCH_SECONDS = 2.0
# For keepers that have been dismissed to go, before Slurm is told to end them.
LEAVING_SECONDS = 15.0
ENDINGS: dict[str, str] = {
    Cause.CANCEL: "was cancelled",
    Cause.TIME_LIMIT: "reached its time limit",
    Cause.PREEMPTED: "was preempted",
    Cause.NODE_FAILURE: "lost a node",
    Cause.OUT_OF_MEMORY: "ran out of memory",
}


class Allocation:
    def __init__(
        self,
        record: AllocationRecord,
        around: Surroundings,
        clock: Callable[[], float],
        changed: Callable[[Allocation], None],
    ) -> None:
        self.record = record
        self.holders: dict[str, ResourceRequest] = {}
        self.idle_since = clock()
        self.has_placed = bool(record.jobs_run)
        self.ended = asyncio.Event()
        # Whether `record.ended_at` is the allocation's own word, and not when its end was noticed.
        self.end_is_timed = False
        # The platform's directives have changed since it was asked for.
        self.has_old_directives = False
        self._around = around
        self._clock = clock
        self._changed = partial(changed, self)
        self._job: LiveJob | None = None
        self._roll = script.Roll(record)
        self._hosts: dict[str, NodeHost] = {}
        self._links: list[asyncio.Task[None]] = []
        self._link_slots = asyncio.Semaphore(LINKS_AT_ONCE)
        self._placer: Placer | None = None
        self._polls: dict[str, asyncio.Future[bool]] = {}
        self._poll_numbers = count()
        self._parting: asyncio.Task[None] | None = None
        record.holders.clear()
        if record.state is State.ENDED:
            self.ended.set()
        else:
            # Its job says both again.
            record.reason = ""
            self._advance(State.STARTING, State.RUNNING)

    @property
    def label(self) -> str:
        return f"allocation {self.record.runner_id or f'#{self.record.number}'}"

    @property
    def state(self) -> State:
        return self.record.state

    @property
    def is_parting(self) -> bool:
        return self._parting is not None

    def start(self, platform: Platform | None, *, adopt: bool) -> None:
        record = self.record
        paths = platform.config.job_submission_executable_paths if platform else ()
        spec, address = script.spec_of(record, paths), record.address
        # Its status file is read from the start, since that is where its nodes are listed.
        known = KnownJob(spec, None, None, None, bool(record.runner_id), None, 0, address)
        self._job = self._around.start_job(spec, known if adopt else None, self._hear)

    def host(self, address: str) -> NodeHost:
        if address not in self._hosts:
            self._hosts[address] = NodeHost(address, self.record, self._around)
        return self._hosts[address]

    # Its cores.

    def placer(self, settings: PlatformSettings, queue: RequestQueue) -> Placer:
        if self._placer is None:
            record = self.record
            nodes = tuple(
                InventoryNode(
                    n.node, n.address, Hardware(mask_of(n.cores), mask_of(n.gpus), n.memory_bytes)
                )
                for n in record.nodes
            )
            hooks = settings.prolog, settings.epilog
            inventory = Inventory(record.platform, nodes, {}, Policy(settings.policy), *hooks)
            drains = {node: DrainState(why) for node, why in record.closed_nodes.items()}
            ends_at = (record.ends_at or math.inf) - LAUNCH_SECONDS
            self._placer = Placer(inventory, drains, (), queue, ends_at)
            for holder in self.holders.values():
                self._placer.supply.hold(holder)
        return self._placer

    def forget_placer(self) -> None:
        self._placer = None

    def hold(self, request: ResourceRequest) -> None:
        """For a grant that its placer has just made, or one from before a restart."""
        self.holders[request.alloc.ticket] = request
        self.has_placed = True

    def free(self, ticket: str) -> None:
        request = self.holders.pop(ticket)
        if self._placer:
            self._placer.supply.release(request)
        self.idle_since = self._clock()

    def drain(self, node: str, reason: str) -> None:
        self.record.drained_nodes.setdefault(node, reason)
        self._set_closed(node, "")

    @property
    def awaits_links(self) -> bool:
        return len(self.record.closed_nodes) > len(self.record.drained_nodes)

    # Its end.

    def let_go(self) -> None:
        """Only once it has no holder. It takes no job from here on."""
        if self._parting is None:
            was_started = bool(self._links)
            if self.state is not State.ENDED:
                self.record.state = State.LEAVING
            self._parting = self._around.tasks.start(self._part(was_started))
            self._changed()

    async def is_running(self) -> bool:
        """By Slurm's answer to a query that begins after this call. It may wait long."""
        if self._job is None or self.state is State.ENDED:
            return False
        request = str(next(self._poll_numbers))
        self._polls[request] = asyncio.get_running_loop().create_future()
        self._job.post(PollRequest(request))
        return await self._polls[request]

    def tell_hosts_gone(self) -> None:
        for host in self._hosts.values():
            self._around.notify(host, HostGone())

    async def unlink(self, unless_in_use: bool = False) -> None:
        for link in self._links:
            link.cancel()
        await asyncio.gather(*(host.unlink(unless_in_use) for host in self._hosts.values()))

    async def _part(self, was_started: bool) -> None:
        """Keepers leave when their last job has ended. Slurm would not wait for that."""
        dismissed = False
        for host in self._hosts.values():
            if host.linked and not (dismissed or self.ended.is_set()):
                with suppress(Doubt):
                    await host.dismiss()
                    dismissed = True
        await self.unlink(unless_in_use=self.record.has_strangers)
        if self.record.has_strangers and (was_started or self.record.started_at):
            while not self.ended.is_set():
                await pause(1, unless=self.ended)
                await self.unlink(unless_in_use=True)
        elif dismissed:
            await pause(LEAVING_SECONDS, unless=self.ended)
        if self._job and not self.ended.is_set():
            self._job.post(KillRequest(None, wants_answer=False))

    # What its job reports.

    def _hear(self, report: Report) -> None:
        record = self.record
        match report:
            case Routed(address=address):
                record.address = address
            case Accepted(address=address):
                record.address = address
                self._advance(State.QUEUED, State.SUBMITTING)
                LOG.info("%s is submitted for %s", self.label, record.platform)
            case Remark() if self._job and self.state is not State.ENDED:
                record.reason = self._job.note
            case Started(time=time):
                record.started_at, self.idle_since = time, self._clock()
                record.ends_at = record.ends_at or time + record.settings.time_limit
                self._advance(State.STARTING, State.SUBMITTING, State.QUEUED)
            case Message(text=text):
                self._read(text)
            case Polled(state=state, note=note, request=request) if request in self._polls:
                if not (answer := self._polls.pop(request or "")).done():
                    answer.set_result(state == PollAnswer.RUNNING and not note)
            case Requeued() if self._job:
                # Its keepers have gone, and a second start would do nothing.
                record.state = State.LEAVING
                self._job.post(KillRequest(None, wants_answer=False))
            case Refused(reason=reason):
                self._end(Cause.SUBMIT, f"was refused: {reason}")
            case Voided():
                self._end(Cause.VOIDED, "was in doubt, and has been made void")
            case Exited(exit_code=0, time=time):
                self._end("", "left with no work", time)
            case Exited(cause=cause, time=time):
                self._end(*self._ending(cause), time)
            case Lost(cause=cause):
                self._end(*self._ending(cause))
        self._changed()

    def _advance(self, state: State, *sources: State) -> None:
        if self.state in sources:
            self.record.state = state

    def _read(self, text: str) -> None:
        record = self.record
        match text.split(" ", 4):
            case ["ends", time] if time.isdecimal():
                record.ends_at = float(time)
            case ["cores", nodes, cores]:
                self._roll.note_cores(nodes, cores)
            case ["node", node, bound_to, gpus, pipes]:
                self._roll.add(node, bound_to, gpus, pipes)
            case ["ready"] if not self._links:
                record.nodes = self._roll.nodes
                record.closed_nodes = {each.node: "not yet reached" for each in record.nodes}
                for each in record.nodes:
                    host = self.host(each.address)
                    host.join(each.node, self._roll.pipes[each.node])
                    if not self._parting:
                        self._links.append(self._around.tasks.start(self._link(each.node, host)))
            case ["leaving"]:
                record.state = State.LEAVING

    def _ending(self, cause: str) -> tuple[str, str]:
        if cause in ENDINGS:
            return cause, ENDINGS[cause]
        return Cause.LOST, f"ended early; see log/job/{job_of(self.record)}/job.err"

    def _end(self, cause: str, reason: str, time: float | None = None) -> None:
        record = self.record
        if self._parting and cause in (Cause.CANCEL, Cause.SUBMIT):
            cause, reason = "", "was no longer needed"
        record.state, record.cause, record.reason = State.ENDED, cause, reason
        record.ended_at, self.end_is_timed = time or self._clock(), time is not None
        LOG.log(logging.WARNING if cause else logging.INFO, "%s %s", self.label, reason)
        self.ended.set()
        for link in self._links:
            link.cancel()
        for answer in self._polls.values():
            if not answer.done():
                answer.set_result(False)
        self.tell_hosts_gone()

    # Its links.

    async def _link(self, node: str, host: NodeHost) -> None:
        """A broken link says nothing about the node's jobs, but Slurm is asked at once."""
        assert self._job
        delays = back_off(0.2, 30.0)
        while True:
            try:
                async with self._link_slots:
                    await host.connect()
            except Exception as error:
                if not isinstance(error, Doubt):
                    self._around.tasks.log(error)
                self._set_closed(node, str(as_doubt(error)))
            else:
                delays = back_off(0.2, 30.0)
                self._advance(State.RUNNING, State.STARTING)
                self._set_closed(node, "")
                while host.linked:
                    host.link_changed.clear()
                    await host.link_changed.wait()
                self._set_closed(node, f"the link to {node} has broken")
            self._job.post(CheckAlive())
            await asyncio.sleep(next(delays))

    def _set_closed(self, node: str, reason: str) -> None:
        if reason := self.record.drained_nodes.get(node, reason):
            self.record.closed_nodes[node] = reason
        else:
            self.record.closed_nodes.pop(node, None)
        self._placer = None
        self._changed()
