"""One scheduler's use of the ledger: a batch of calls in, answers out, after the commit."""

from __future__ import annotations

import errno
from collections.abc import Sequence
from functools import cache

from platforms.model import (
    Alloc,
    Answer,
    Blocked,
    BlockKind,
    CancelRequest,
    Evicted,
    Forgotten,
    Freed,
    FreeGrant,
    Granted,
    JobId,
    RunInfo,
)
from platforms.resources import detect, freed, handover
from platforms.resources.bell import Bell
from platforms.resources.calls import (
    BindJob,
    DeclarePlatforms,
    DrainNodes,
    JoinLedger,
    LeaveLedger,
    LedgerCall,
)
from platforms.resources.errors import MOVE_THE_LEDGER, LedgerError
from platforms.resources.inventory import Inventory, is_placed, read_inventory
from platforms.resources.layout import LedgerPaths
from platforms.resources.ledger import Ledger
from platforms.resources.placement.explanation import explain
from platforms.resources.placement.placer import DrainState
from platforms.resources.placement.requests import RequestShape, ResourceRequest

# A scheduler that has died wakes nobody, so one that waits checks this often for grants to reclaim.
RECHECK_SECONDS = 2.0
# At least this often a step is not quick, and so syncs those before it.
QUICK_SECONDS = 1.0
MOST_QUICK_CALLS = 100
# Begins the ticket of a grant that its run has forgotten.
FORGOTTEN = "forgotten-"


class Account:
    def __init__(self, layout: LedgerPaths | None, run: RunInfo) -> None:
        self._info = run
        self._run = run.workflow_id
        self.ledger = Ledger(layout, self._run)
        try:
            self.bell = Bell(layout.folder, self._run) if layout else None
        except OSError as error:
            self.ledger.close()
            unsupported = error.errno in (errno.EPERM, errno.ENOSYS, errno.EOPNOTSUPP)
            cure = f"; its file system has no sockets, so {MOVE_THE_LEDGER}" * unsupported
            raise LedgerError(
                f"cannot create the resource ledger's socket: {error}{cure}"
            ) from error
        # Unanswered by a grant, with the last reason given.
        self.waiting: dict[str, Blocked | None] = {}
        self.revoked: set[str] = set()
        self._held: set[str] = set()
        # Grants that crossed a cancel. The scheduler frees each when it hears of it, if it does.
        self._unwanted: set[str] = set()
        self._evicted: set[str] = set()
        # The tickets of grants that a backup has forgotten, by job, and those not yet reported.
        self._forgotten: dict[str, str] = {}
        self._unreported: list[str] = []
        # Such grants that a request has taken over, until the scheduler binds them again.
        self._inherited: set[str] = set()
        # Grants from before this scheduler, which a machine that the run has left may list too.
        self._adopted: set[str] = set()
        self._declared: set[str] = set()
        # Requests that the ledger cannot take yet, by platform, and why.
        self._unqueued: dict[str, dict[str, Alloc]] = {}
        self._refusals: dict[str, str] = {}
        self._faults: dict[str, str] = {}
        # For a run that has moved: what a platform waits for before it can follow.
        self._delays: dict[str, str] = {}
        # Tickets granted on a platform that another machine was taking by then.
        self._withheld: set[str] = set()
        self._explained_epoch = -1
        self._stepped_at = 0.0
        self._reclaimed_at = self._synced_at = float("-inf")
        # All that the run has had requests on.
        self._used_platforms: set[str] = set()

    def close(self) -> None:
        if self.bell:
            self.bell.close()
        self.ledger.close()

    def can_be_quick(self, calls: Sequence[LedgerCall], now: float) -> bool:
        """Whether a step needs no sync, and no file but the ledger, which is on a local disk."""
        ledger = self.ledger
        platforms = self._used_platforms.union(c.platform for c in calls if isinstance(c, Alloc))
        return (
            ledger.allows_quick
            and abs(now - self._synced_at) < QUICK_SECONDS
            and len(calls) <= MOST_QUICK_CALLS
            and not (ledger.has_absent_runs and self._may_reclaim(now))
            and not any(ledger.book.placer(name).inventory.is_shared for name in platforms)
            and all(map(self._may_be_undone, calls))
        )

    def step(self, calls: Sequence[LedgerCall], now: float, *, quick: bool = False) -> list[Answer]:
        """One transaction. If it fails, the same calls can be made again."""
        if self._info.tenure.earlier_hosts and not quick:
            self._info.tenure.require()
            self._bring_platforms(calls, now)
        with self.ledger.transaction(now, quick=quick):
            # The wait for the ledger's lock may have been long.
            self._info.tenure.require()
            self._ask_again_for_withheld()
            for call in calls:
                self._apply(call)
            refusals = self._admit()
            reclaiming = not quick and self._may_reclaim(now)
            if reclaiming:
                self.ledger.place(now)
                reclaiming = self.ledger.book.anyone_waits()
            if reclaiming:
                self.ledger.reclaim()
        if reclaiming:
            self._reclaimed_at = now
        if not quick:
            self._synced_at = now
        return self._answer(calls, refusals, now)

    def explain(self, ticket: str, now: float) -> Blocked | None:
        request = self.ledger.book.find(self._run, ticket)
        if request is None:
            return self.waiting.get(ticket)
        return None if request.grant else Blocked(ticket, *self._reason(request, now))

    def forget_reasons(self) -> None:
        """The next step tells each waiting request its reason again."""
        self.waiting = dict.fromkeys(self.waiting)
        self._explained_epoch = -1

    def seconds_to_next_step(self, now: float) -> float | None:
        """When to step again if no call is made and the bell stays silent."""
        deadlines = {state.deadline for state in self.ledger.book.drains.values()}
        waits = [max(d - now, 0) for d in deadlines if d is not None and d > self._stepped_at]
        if self.waiting and self.bell:
            waits.append(RECHECK_SECONDS)
        return min(waits, default=None)

    def _may_reclaim(self, now: float) -> bool:
        return abs(now - self._reclaimed_at) >= 1

    def _may_be_undone(self, call: LedgerCall) -> bool:
        """By a power cut, which also ends this machine's jobs and every scheduler's requests."""
        if not isinstance(call, BindJob | FreeGrant):
            return isinstance(call, Alloc | CancelRequest)
        request = self.ledger.book.find(self._run, call.ticket)
        return bool(request and request.grant and request.grant.is_plain_local)

    def _bring_platforms(self, calls: Sequence[LedgerCall], now: float) -> None:
        needed = {platform for platform, allocs in self._unqueued.items() if allocs}
        needed.update(call.platform for call in calls if isinstance(call, Alloc))
        declared = {
            platform.name
            for call in calls
            if isinstance(call, DeclarePlatforms)
            for platform in call.platforms
        }
        self._delays = {
            name: handover.follow(self.ledger, self._info, name, is_needed=name in needed, now=now)
            for name in sorted(needed | declared)
        }

    def _ask_again_for_withheld(self) -> None:
        for ticket in sorted(self._withheld):
            if request := self.ledger.book.find(self._run, ticket):
                self.ledger.remove(request)
                self._apply(request.alloc)

    def _apply(self, call: LedgerCall) -> None:
        ledger = self.ledger
        match call:
            case Alloc():
                self._used_platforms.add(call.platform)
                # `_admit` queues it, once its platform is known to be this machine's.
                if not (ledger.book.find(self._run, call.ticket) or self._inherit(call)):
                    self._unqueued.setdefault(call.platform, {})[call.ticket] = call
            case CancelRequest(ticket) | FreeGrant(ticket):
                for allocs in self._unqueued.values():
                    allocs.pop(ticket, None)
                request = ledger.book.find(self._run, ticket)
                if isinstance(call, FreeGrant) and ticket not in self._inherited:
                    self._tell_earlier_hosts(call, request)
                if request and ticket in self._inherited and isinstance(call, FreeGrant):
                    self._set_aside(request)
                elif request and (request.grant is None or isinstance(call, FreeGrant)):
                    ledger.remove(request)
                    self._unwanted.discard(ticket)
                elif request:
                    self._unwanted.add(ticket)
            case BindJob(ticket, job):
                if (request := ledger.book.find(self._run, ticket)) and request.grant:
                    ledger.bind(request, str(job))
                    self._inherited.discard(ticket)
                else:
                    self.revoked.add(ticket)
            case JoinLedger():
                self._join(call)
            case DeclarePlatforms():
                self._declare(call)
            case DrainNodes(_, nodes, reason):
                drains = dict(ledger.book.drains)
                for node in nodes:
                    old = drains.get(node, DrainState(""))
                    drains[node] = DrainState(old.reason or reason, old.deadline)
                ledger.set_drains(drains)
            case LeaveLedger():
                self._unqueued.clear()
                ledger.leave(self._run)
                # The scheduler has no job for the others, so it would never free them.
                kept = self._held - self._unwanted
                for request in ledger.book.of_run(self._run):
                    if request.alloc.ticket not in kept and not request.job:
                        ledger.remove(request)
                ledger.tidy()

    def _join(self, hello: JoinLedger) -> None:
        ledger = self.ledger
        ledger.join(self._info)
        ledger.drop_freed()
        self._adopted.update(hello.granted)
        wanted = {alloc.ticket: alloc for alloc in hello.waiting}
        self._held = granted = set(hello.granted)
        for request in ledger.book.of_run(self._run):
            ticket = request.alloc.ticket
            self._used_platforms.add(request.alloc.platform)
            if request.grant and ticket in granted:
                continue
            if request.job:
                self._set_aside(request)
            elif request.alloc != wanted.get(ticket):
                ledger.remove(request)
            elif request.grant:
                ledger.unseen_grants.append(request)
        self.revoked = ledger.keep_revoked(self._run, granted)
        for alloc in hello.waiting:
            self._apply(alloc)

    def _tell_earlier_hosts(self, call: FreeGrant, request: ResourceRequest | None) -> None:
        layout, book = self.ledger.layout, self.ledger.book
        if not (layout and call.job and call.ticket in self._adopted):
            return
        is_only_here = request and not book.placer(request.alloc.platform).inventory.is_shared
        if not is_only_here:
            for machine in self._info.tenure.earlier_hosts:
                freed.leave_note(layout.of_machine(machine), self._run, call.job)

    def _set_aside(self, request: ResourceRequest) -> None:
        """Its job may be running. The run will use the ticket again, so the grant gets another."""
        assert request.job
        ticket = self._forgotten[request.job] = f"{FORGOTTEN}{request.id}"
        self.ledger.rename(request, ticket)
        self._unreported.append(ticket)
        self._adopted.add(ticket)

    def _inherit(self, alloc: Alloc) -> bool:
        """A job that is asked for again gets the grant that it has, or it might wait for itself."""
        old = self.ledger.book.find(self._run, self._forgotten.get(str(alloc.job), ""))
        if not old or (old.alloc.platform, old.alloc.resources) != (
            alloc.platform,
            alloc.resources,
        ):
            return False
        self.ledger.unseen_grants.append(self.ledger.rename(old, alloc.ticket))
        self._inherited.add(alloc.ticket)
        self._adopted.add(alloc.ticket)
        return True

    def _declare(self, call: DeclarePlatforms) -> None:
        placed = {platform.name: platform for platform in call.platforms if is_placed(platform)}
        self._faults = {}
        for name, platform in placed.items():
            try:
                inventory = read_inventory(platform)
            except LedgerError as error:
                self._faults[name] = str(error)
            else:
                # A workflow started by a job must not shrink the machine for all the others.
                partial = detect.is_confined() and not platform.config.nodes
                self.ledger.declare(inventory, 0.0 if partial else call.time)
        self._declared.update(placed)
        for name in self._declared - set(placed):
            self.ledger.declare(Inventory(name), call.time)
        self.ledger.refresh()

    def _admit(self) -> dict[str, str]:
        refusals = {}
        for platform, allocs in self._unqueued.items():
            if not allocs:
                continue
            if refusal := self._faults.get(platform) or self.ledger.claim(platform):
                refusals[platform] = self._delays.get(platform) or refusal
            else:
                for alloc in allocs.values():
                    self.ledger.add(self._run, alloc)
        return refusals

    def _answer(
        self, calls: Sequence[LedgerCall], refusals: dict[str, str], now: float
    ) -> list[Answer]:
        answers: list[Answer] = []
        asked: list[str] = []
        for call in calls:
            match call:
                case Alloc(ticket=ticket) if ticket not in self._held:
                    self.waiting[ticket] = None
                    asked.append(ticket)
                case JoinLedger(_, waiting):
                    self.waiting = {alloc.ticket: None for alloc in waiting}
                    asked += self.waiting
                    reason = "its resources were given up while the scheduler was not running"
                    answers += [Evicted(ticket, reason) for ticket in sorted(self.revoked)]
                case CancelRequest(ticket):
                    self.waiting.pop(ticket, None)
                case FreeGrant(ticket):
                    self.waiting.pop(ticket, None)
                    self._held.discard(ticket)
                    self._evicted.discard(ticket)
                    self._inherited.discard(ticket)
                    answers.append(Freed(ticket))
                case LeaveLedger():
                    self.waiting.clear()
        answers += self._new_forgotten() + self._new_grants()
        if self.ledger.epoch != self._explained_epoch or refusals != self._refusals:
            asked = list(self.waiting)
        self._explained_epoch = self.ledger.epoch
        self._refusals = refusals
        self._unqueued = {platform: self._unqueued[platform] for platform in refusals}
        self._stepped_at = now
        return answers + self._new_reasons(asked, now) + self._evictions(now)

    def _new_forgotten(self) -> list[Answer]:
        tickets, self._unreported = dict.fromkeys(self._unreported), []
        found = (self.ledger.book.find(self._run, ticket) for ticket in tickets)
        return [Forgotten(JobId.parse(r.job), r.grant) for r in found if r and r.job and r.grant]

    def _new_grants(self) -> list[Answer]:
        answers: list[Answer] = []
        self._withheld = set()
        # After the commit: a machine that marks the platform later finds these in its copy.
        is_taken = cache(self.ledger.is_taken)
        for request in self.ledger.unseen_grants:
            ticket = request.alloc.ticket
            if ticket in self._held or ticket.startswith(FORGOTTEN):
                continue
            current = self.ledger.book.find(self._run, ticket)
            if not current or current.id != request.id:
                continue
            if is_taken(request.alloc.platform):
                self._withheld.add(ticket)
            elif request.grant:
                self._held.add(ticket)
                self.waiting.pop(ticket, None)
                answers.append(Granted(request.grant))
        self.ledger.unseen_grants.clear()
        return answers

    def _new_reasons(self, tickets: list[str], now: float) -> list[Answer]:
        answers: list[Answer] = []
        reasons: dict[tuple[str, RequestShape], tuple[BlockKind, str]] = {}
        for ticket in tickets:
            if ticket not in self.waiting or ticket in self._withheld:
                continue
            if request := self.ledger.book.find(self._run, ticket):
                key = request.alloc.platform, request.shape
                if key not in reasons:
                    reasons[key] = self._reason(request, now)
                blocked = Blocked(ticket, *reasons[key])
            else:
                platform = next(name for name, of in self._unqueued.items() if ticket in of)
                kind = (
                    BlockKind.RESOURCES if self._delays.get(platform) else BlockKind.UNSATISFIABLE
                )
                blocked = Blocked(ticket, kind, self._refusals[platform])
            last = self.waiting[ticket]
            # Who holds what changes all the time; `explain` has the latest.
            if last != blocked and not (last and last.kind == blocked.kind == BlockKind.RESOURCES):
                self.waiting[ticket] = blocked
                answers.append(blocked)
        return answers

    def _reason(self, request: ResourceRequest, now: float) -> tuple[BlockKind, str]:
        return explain(self.ledger.book.placer(request.alloc.platform), request, now)

    def _evictions(self, now: float) -> list[Answer]:
        book = self.ledger.book
        overdue = {
            node: state
            for node, state in book.drains.items()
            if state.deadline is not None and state.deadline <= now
        }
        answers: list[Answer] = []
        for ticket in sorted(self._held - self._evicted) if overdue else ():
            request = book.find(self._run, ticket)
            shares = request.grant.shares if request and request.grant else ()
            if node := next((share.node for share in shares if share.node in overdue), None):
                self._evicted.add(ticket)
                why = f": {overdue[node].reason}" if overdue[node].reason else ""
                answers.append(Evicted(ticket, f"the deadline for draining {node} has passed{why}"))
        return answers
