"""What is remembered of a task at one point, whether or not it is in the pool."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

from workflow.base.ids import TaskId
from workflow.base.states import TaskState
from workflow.cycling.model import Point
from workflow.pool.model.names import Names, with_name
from workflow.pool.model.tracking import Tracker, tracked

Flows = frozenset[int]
NO_FLOWS: Flows = frozenset()
_NO_OUTPUTS: frozenset[str] = frozenset()


class Departure(StrEnum):
    """Why a task is no longer in the pool."""

    COMPLETE = "complete"
    # Completed by `weir set`, without ever entering the pool.
    SET = "set"
    SUICIDE = "suicide"
    REMOVED = "removed"
    # What brought it in was removed, or its flow was stopped.
    WITHDRAWN = "withdrawn"
    # A reload took it out of the graph.
    ORPHANED = "orphaned"
    # Its key has left its list.
    DROPPED = "dropped"
    # It stood in for items, and they have come.
    EXPANDED = "expanded"


class PastRun(NamedTuple):
    """An earlier passage of one or more merged flows through a task. See `Record`."""

    state: TaskState
    flows: Flows
    outputs: frozenset[str]
    stamp: int
    flow_wait: bool
    departure: Departure | None
    older: Mapping[str, int] | None = None


class PastRuns(tuple[PastRun, ...]):
    """Newest first. What is worked out from them is handed on as each new flow adds one."""

    # The stored form of the oldest, and how many of them that has.
    _text = ("", 0)

    @cached_property
    def flows(self) -> Flows:
        return NO_FLOWS.union(*(run.flows for run in self))

    @cached_property
    def all_have_flows(self) -> bool:
        return all(run.flows for run in self)

    def has_any(self, flows: Flows) -> bool:
        return not self.flows.isdisjoint(flows)

    def with_newest(self, run: PastRun) -> PastRuns:
        """For a run that has flows."""
        runs = PastRuns((run, *self))
        runs.flows, runs.all_have_flows = self.flows | run.flows, self.all_have_flows
        runs._text = self._text
        return runs

    def joined(self, encode: Callable[[PastRun], str]) -> str:
        """With commas between. Each run is encoded once."""
        text, count = self._text
        if count < len(self):
            text = ",".join([*map(encode, self[: len(self) - count]), *([text] if count else ())])
            self._text = text, len(self)
        return text


NO_RUNS = PastRuns()


def save_and_wake(record: Record) -> None:
    if tracker := record.tracker:
        tracker.unsaved[record] = tracker.woken[record] = None


def wake(record: Record) -> None:
    if tracker := record.tracker:
        tracker.woken[record] = None


class Record:
    """The history of one task at one point. Its own fields are those of its latest run."""

    __slots__ = (
        *("point", "cycle", "name", "tracker", "outputs", "stamp", "older"),
        *("_state", "_flows", "_flow_wait", "_departure", "_submit", "_earlier", "_since"),
        "_skipped",
    )

    state: TaskState = tracked("_state", save_and_wake)
    flows: Flows = tracked("_flows", save_and_wake)
    # Its outputs count for nothing until one of its flows catches up.
    flow_wait: bool = tracked("_flow_wait", save_and_wake)
    # None while it is in the pool, or has only been given outputs.
    departure: Departure | None = tracked("_departure", save_and_wake)
    submit: int = tracked("_submit", save_and_wake)
    earlier: PastRuns = tracked("_earlier", save_and_wake)
    # After `weir remove`, only outputs from this event on count towards its prerequisites.
    since: int = tracked("_since", save_and_wake)

    # Its outputs come from `weir set --out=skip`. Skip mode shows in the task's job instead.
    skipped: bool = tracked("_skipped", save_and_wake)

    def __init__(self, point: Point, cycle: str, name: str, flows: Flows) -> None:
        self.point = point
        self.cycle = cycle
        self.name = name
        # Set while this is the record that `History` has for the task.
        self.tracker: Tracker[Record] | None = None
        self.outputs: Names = _NO_OUTPUTS
        # The number of the latest event when it last completed an output.
        self.stamp = 0
        # The outputs that a removal has come after, each with its own stamp.
        self.older: Mapping[str, int] | None = None
        self._state = TaskState.WAITING
        self._flows = flows
        self._flow_wait = self._skipped = False
        self._departure: Departure | None = None
        self._submit = self._since = 0
        self._earlier = NO_RUNS

    @property
    def id(self) -> TaskId:
        return TaskId(self.cycle, self.name)

    def runs(self) -> tuple[Run, ...]:
        return (self, *self.earlier)

    def run_in(self, flows: Flows) -> Run | None:
        """The latest run that shares a flow with these."""
        if not self.flows.isdisjoint(flows):
            return self
        if not (self.earlier and self.earlier.has_any(flows)):
            return None
        return next(run for run in self.earlier if not run.flows.isdisjoint(flows))

    def as_past_run(self) -> PastRun:
        run = PastRun(*(getattr(self, name) for name in PastRun._fields))
        return run._replace(outputs=frozenset(self.outputs))

    def copy_run(self, run: Run) -> None:
        """For a new record, before `History` has it."""
        self._state, self._flows, self._flow_wait = run.state, run.flows, run.flow_wait
        self.outputs, self.stamp, self.older = frozenset(run.outputs), run.stamp, run.older
        self._departure = run.departure
        self._skipped = isinstance(run, Record) and run.skipped

    def replace(self, previous: Record, resumed: Run | None) -> None:
        """Take the place of `previous`, with a new run or by going on with one of its runs."""
        self.submit, self.since = previous.submit, previous.since
        earlier = previous.earlier
        if isinstance(resumed, PastRun) or not earlier.all_have_flows:
            earlier = PastRuns(run for run in earlier if run.flows and run is not resumed)
        if previous.flows and previous is not resumed:
            earlier = earlier.with_newest(previous.as_past_run())
        self.earlier = earlier
        if resumed is not None:
            self.copy_run(resumed)

    def resume(self, known: Record | None, flow_wait: bool) -> None:
        """Go on with the run that `known` has had in these flows, or else begin one."""
        self.flow_wait = flow_wait
        if known:
            self.replace(known, known.run_in(self.flows))

    def add_output(self, output: str, stamp: int, last_removal: int) -> None:
        if (self.older and output in self.older) or (self.outputs and self.stamp < last_removal):
            # A new output must not make those from before a removal look new to the removed task.
            stamps = {each: stamp_of(self, each) for each in sorted(self.outputs - {output})}
            self.older = {each: old for each, old in stamps.items() if old < last_removal} or None
        self.outputs = with_name(self.outputs, output)
        self.stamp = stamp
        save_and_wake(self)

    def end_flow_wait(self, run: Run) -> Run:
        """Returns the run as it is now."""
        if isinstance(run, Record):
            self.flow_wait = False
            return self
        caught_up = run._replace(flow_wait=False)
        self.earlier = PastRuns(caught_up if each is run else each for each in self.earlier)
        return caught_up

    def set_skipped(self, skipped: bool) -> None:
        self.skipped = skipped

    def depart(self, departure: Departure) -> None:
        self.departure = departure

    def forget_flows(self, flows: Flows) -> None:
        self.flows -= flows
        if self.earlier.has_any(flows):
            self.earlier = PastRuns(run._replace(flows=run.flows - flows) for run in self.earlier)


Run = Record | PastRun


def stamp_of(run: Run, output: str) -> int:
    return run.older.get(output, run.stamp) if run.older else run.stamp


@lru_cache(maxsize=1024)
def flows_text(flows: Flows) -> str:
    return ",".join(map(str, sorted(flows)))


def describe_flows(flows: Flows) -> str:
    return f"flow{'s' if len(flows) > 1 else ''} {flows_text(flows)}" if flows else "no flow"
