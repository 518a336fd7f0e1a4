"""Tasks in the pool, and what is remembered of those that are not."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from workflow.cycling.model import Point

if TYPE_CHECKING:
    from platforms.model import Alloc
    from workflow.definition.model import TaskDef
    from workflow.pool.gates import Gate
    from workflow.pool.job import Job
    from workflow.pool.queues import Queue

Flows = frozenset[int]
# An output of a task: its point, its name and the output's.
Prerequisite = tuple[Point, str, str]

NOTHING: frozenset[Any] = frozenset()
# As a task's overrides: whatever it waits for counts as done.
EVERYTHING: frozenset[Prerequisite] = frozenset({(0, "*", "*")})

# How a run of a task ended. One that is in the pool, or has only been given outputs, has none.
COMPLETE = "complete"
# Completed by `weir set`, without ever entering the pool.
SET = "set"
SUICIDE = "suicide"
REMOVED = "removed"
# Taken out because what brought it in was removed, or its flow was stopped.
WITHDRAWN = "withdrawn"
ORPHANED = "orphaned"


class Run:
    """One passage of one or more merged flows through a task."""

    __slots__ = ("ending", "flow_wait", "flows", "older", "outputs", "stamp", "state")

    def __init__(self, flows: Flows) -> None:
        self.state = "waiting"
        self.flows = flows
        self.outputs: frozenset[str] = NOTHING
        # The number of the latest event when it last completed an output.
        self.stamp = 0
        # Those of its outputs that a removal has come after, each with its own such number.
        self.older: dict[str, int] | None = None
        # Its outputs count for nothing until one of its flows catches up.
        self.flow_wait = False
        self.ending = ""

    def take_run(self, other: Run) -> None:
        self.state, self.flows, self.outputs = other.state, other.flows, other.outputs
        self.stamp, self.flow_wait, self.ending = other.stamp, other.flow_wait, other.ending
        self.older = other.older

    def stamp_of(self, output: str) -> int:
        return self.older.get(output, self.stamp) if self.older else self.stamp


class Record(Run):
    """The history of one task at one point. It is its own latest run."""

    __slots__ = ("cycle", "earlier", "name", "point", "since", "submit")

    def __init__(self, point: Point, cycle: str, name: str, flows: Flows) -> None:
        Run.__init__(self, flows)
        self.point = point
        self.cycle = cycle
        self.name = name
        self.submit = 0
        # Newest first.
        self.earlier: tuple[Run, ...] = ()
        # After `weir remove`, only outputs that come after this event count towards it.
        self.since = 0

    @property
    def id(self) -> str:
        return f"{self.cycle}/{self.name}"

    def runs(self) -> tuple[Run, ...]:
        return (self, *self.earlier)

    def run_in(self, flows: Flows) -> Run | None:
        """The latest run that shares a flow with these."""
        if not self.flows.isdisjoint(flows):
            return self
        return next((run for run in self.earlier if not run.flows.isdisjoint(flows)), None)

    def follow(self, previous: Record, resumed: Run | None = None) -> None:
        """Take the place of `previous`, with a new run or by going on with one of its runs."""
        self.submit, self.since = previous.submit, previous.since
        kept = []
        for run in previous.runs():
            if run is resumed:
                self.state, self.outputs, self.stamp = run.state, run.outputs, run.stamp
                self.older = run.older
                self.flows, self.flow_wait = self.flows | run.flows, run.flow_wait
            elif run.flows:
                kept.append(copy := Run(run.flows))
                copy.take_run(run)
        self.earlier = tuple(kept)


class Task(Record):
    """A task in the pool: one object from spawn to removal."""

    __slots__ = (
        "alloc",
        "blocked",
        "closed_gates",
        "depended",
        "forced",
        "gates",
        "held",
        "job",
        "last_blocked",
        "late",
        "manual",
        "overrides",
        "passed_on",
        "queue",
        "queued",
        "request",
        "retry_at",
        "runahead",
        "satisfied",
        "submit_tries",
        "taskdef",
        "tries",
        "unsatisfied",
    )

    def __init__(self, point: Point, cycle: str, taskdef: TaskDef, flows: Flows) -> None:
        Record.__init__(self, point, cycle, taskdef.name, flows)
        self.taskdef = taskdef
        self.held = False
        self.queued = False
        self.runahead = True
        # Triggered by hand, and not yet given a job.
        self.manual = False
        # Triggered again while it was queued, so its queue's limit does not apply.
        self.forced = False
        # Prerequisites that were satisfied by hand.
        self.overrides: frozenset[Prerequisite] = NOTHING
        # The signatures of its xtriggers and external triggers that have come.
        self.satisfied: frozenset[str] = NOTHING
        # Retries used so far.
        self.tries = 0
        self.submit_tries = 0
        self.retry_at: float | None = None
        self.late = False
        # The request that made it ready, for its next job.
        self.request: str | None = None
        # The ledger's latest reason to wait, which outlasts the request for a stopped run's sake.
        self.last_blocked: tuple[str, str] | None = None

        # The rest is not stored: a restart works it out.
        self.gates: tuple[Gate, ...] = ()
        self.closed_gates = 0
        # The signatures that it still waits for.
        self.unsatisfied: tuple[str, ...] = ()
        self.depended = False
        # Whether it has spawned its next parentless instance.
        self.passed_on = False
        # The queue in which it waits, if `queued`, or else has a slot.
        self.queue: Queue | None = None
        # Its request for resources, and the kind and text of the ledger's reason to wait.
        self.alloc: Alloc | None = None
        self.blocked: tuple[str, str] | None = None
        self.job: Job | None = None

    @property
    def lacks_prerequisites(self) -> bool:
        """A retry goes ahead whatever has happened upstream since the first try."""
        return bool(self.closed_gates) and not (self.tries or self.submit_tries)

    def as_record(self) -> Record:
        record = Record(self.point, self.cycle, self.name, self.flows)
        record.take_run(self)
        record.submit, record.earlier, record.since = self.submit, self.earlier, self.since
        return record


@lru_cache(maxsize=4096)
def with_output(outputs: frozenset[str], output: str) -> frozenset[str]:
    """Cached, so that a million tasks share a handful of sets."""
    return outputs | {output}


@lru_cache(maxsize=1024)
def flows_text(flows: Flows) -> str:
    return ",".join(map(str, sorted(flows)))


def describe_flows(flows: Flows) -> str:
    return f"flow{'s' if len(flows) > 1 else ''} {flows_text(flows)}" if flows else "no flow"
