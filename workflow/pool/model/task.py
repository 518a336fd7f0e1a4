"""A task in the pool: one object from spawn to removal."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from workflow.cycling.model import Point
from workflow.pool.model.gate import NO_OVERRIDES, Gate, Overrides
from workflow.pool.model.job import Job
from workflow.pool.model.names import Names, with_name
from workflow.pool.model.record import Flows, Record, save_and_wake, wake
from workflow.pool.model.tracking import tracked

if TYPE_CHECKING:
    from platforms.model import Alloc
    from workflow.definition.model import TaskDef
    from workflow.pool.model.need import Need

_NO_SIGNATURES: frozenset[str] = frozenset()
_NO_NEEDS: dict[str, tuple[Need, ...]] = {}


class LedgerReason(NamedTuple):
    """Why a request for resources waits."""

    kind: str
    text: str


class Task(Record):
    """A field is assigned only here, or by the class that is named above it."""

    __slots__ = (
        *("_held", "_manual", "_forced", "_request", "job", "_taskdef", "_overrides"),
        *("gates", "_closed_gates", "passed_on", "_runahead", "_satisfied", "_unsatisfied"),
        *("_tries", "_submit_tries", "_retry_at", "_late", "depended", "_queued", "has_slot"),
        *("_alloc", "_blocked", "_last_blocked"),
    )

    held: bool = tracked("_held", save_and_wake)
    # Triggered by hand, and not yet given a job.
    manual: bool = tracked("_manual", save_and_wake)
    # Triggered again while it was queued, so its queue's limit does not apply.
    forced: bool = tracked("_forced", save_and_wake)
    # The request that made it ready, for its next job.
    request: str | None = tracked("_request", save_and_wake)

    # Members.
    taskdef: TaskDef = tracked("_taskdef", wake)
    overrides: Overrides = tracked("_overrides", save_and_wake)
    # Gates.
    closed_gates: int = tracked("_closed_gates", wake)
    # Runahead: whether it is behind the limit.
    runahead: bool = tracked("_runahead", save_and_wake)
    # Xtriggers: the signatures that have come, and those that it still waits for.
    satisfied: Names = tracked("_satisfied", save_and_wake)
    unsatisfied: dict[str, tuple[Need, ...]] = tracked("_unsatisfied", wake)
    # Retries: how many of each kind it has used, and when the next is due.
    tries: int = tracked("_tries", save_and_wake)
    submit_tries: int = tracked("_submit_tries", save_and_wake)
    retry_at: float | None = tracked("_retry_at", save_and_wake)
    # Only in rows of release 0.1.0: its `late` event has been raised.
    late: bool = tracked("_late", save_and_wake)
    # Queues.
    queued: bool = tracked("_queued", save_and_wake)
    # Grants. `last_blocked` outlasts the request, so that a stopped run can say why.
    alloc: Alloc | None = tracked("_alloc", wake)
    blocked: LedgerReason | None = tracked("_blocked", wake)
    last_blocked: LedgerReason | None = tracked("_last_blocked", save_and_wake)

    def __init__(self, point: Point, cycle: str, taskdef: TaskDef, flows: Flows) -> None:
        Record.__init__(self, point, cycle, taskdef.name, flows)
        # OpenJobs.
        self.job: Job | None = None
        # Gates.
        self.gates: tuple[Gate, ...] = ()
        # Spawner: whether it has spawned its next parentless instance.
        self.passed_on = False
        # Readiness: whether its `depend` event has been logged.
        self.depended = False
        # Queues: whether it counts towards its queue's limit.
        self.has_slot = False

        self._taskdef, self._overrides, self._runahead = taskdef, NO_OVERRIDES, True
        self._satisfied: Names = _NO_SIGNATURES
        self._unsatisfied = _NO_NEEDS
        self._held = self._manual = self._forced = False
        self._late = self._queued = False
        self._closed_gates = self._tries = self._submit_tries = 0
        self._request = self._retry_at = self._alloc = self._blocked = self._last_blocked = None

    @property
    def lacks_prerequisites(self) -> bool:
        """A retry goes ahead whatever has happened upstream since the first try.

        A gather's does not, since it would be given a new list whose items have yet to run.
        """
        if not self.closed_gates or not (self.tries or self.submit_tries):
            return bool(self.closed_gates)
        closed = (g.dependency for g in self.gates if not (g.open or g.dependency.suicide))
        return any(each.items and each.items.gathers for each in closed)

    @property
    def can_never_fit(self) -> bool:
        return self.blocked is not None and self.blocked.kind == "unsatisfiable"

    def count_gate_quietly(self, change: int) -> None:
        """The caller wakes it later."""
        self._closed_gates += change

    def add_satisfied(self, signature: str) -> None:
        if signature not in self._satisfied:
            self._satisfied = with_name(self._satisfied, signature)
            save_and_wake(self)

    def hold(self) -> None:
        """A hold takes back a trigger."""
        self.held, self.manual, self.forced = True, False, False

    def release(self) -> None:
        self.held = False

    def trigger(self, request: str | None, past_queue: bool = False) -> None:
        self.manual, self.request = True, request
        self.forced |= past_queue

    def credit(self, request: str | None) -> None:
        """Have its next job name the request, if there is one."""
        if request:
            self.request = request

    def forget_trigger(self) -> None:
        if self.manual or self.request:
            self.manual, self.forced, self.request = False, False, None

    def take_submit_number(self) -> None:
        self.submit += 1
        self.last_blocked = None
        if self._skipped:
            self.skipped = False

    def end_chain(self) -> None:
        """Its next instance is not to spawn from it."""
        self.passed_on = True

    def as_record(self) -> Record:
        record = Record(self.point, self.cycle, self.name, self.flows)
        record.copy_run(self)
        record._submit, record._earlier, record._since = self.submit, self.earlier, self.since
        return record
