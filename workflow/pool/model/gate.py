"""A gate is one dependency at one point, shared by all tasks that wait for it.

`A:succeed-all => B` is one gate with N inputs and M subscribers. Tasks share a gate when they
would see the same outputs: the same flows, overrides and removal.
"""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from workflow.cycling.model import Offset, Point
from workflow.definition.model import AllOf, Condition, Dependency, TaskDef, TaskTrigger
from workflow.definition.text.item_names import ItemParameter
from workflow.pool.model.record import Flows, Run, stamp_of

# An output of a task: its point, its name and the output's.
Prerequisite = tuple[Point, str, str]
# The prerequisites that were satisfied by hand.
Overrides = frozenset[Prerequisite]
NO_OVERRIDES: Overrides = frozenset()
OVERRIDE_ALL: Overrides = frozenset({(0, "*", "*")})


class ListInput(NamedTuple):
    """A list that a condition was spelt out from."""

    parameter: ItemParameter
    # That of its items.
    point: Point
    # The input that stands for the list's being known, if the condition waits for that.
    leaf: TaskTrigger | None


class Shape:
    """A condition as a tree of counters, so that an input costs its depth and no more."""

    __slots__ = ("condition", "keys", "leaves", "lists", "needs", "offsets", "parents")

    def __init__(self, condition: Condition) -> None:
        self.condition = condition
        self.lists: tuple[ListInput, ...] = ()
        # For a gather: the key of each input that is an item's.
        self.keys: Mapping[TaskTrigger, str] | None = None
        # By node, the root first: how many of its terms must hold, and the node above it.
        self.needs: list[int] = []
        self.parents: list[int] = []
        # The nodes that each trigger is a term of.
        self.leaves: dict[TaskTrigger, tuple[int, ...]] = {}
        self._add(AllOf((condition,)) if isinstance(condition, TaskTrigger) else condition, -1)
        self.offsets = tuple({leaf.offset: None for leaf in self.leaves})

    def _add(self, condition: Condition, parent: int) -> None:
        assert not isinstance(condition, TaskTrigger)
        node = len(self.needs)
        alone = (node,)
        self.needs.append(len(condition.terms) if isinstance(condition, AllOf) else 1)
        self.parents.append(parent)
        for term in condition.terms:
            if isinstance(term, TaskTrigger):
                self.leaves[term] = self.leaves[term] + alone if term in self.leaves else alone
            else:
                self._add(term, node)


class Gate:
    __slots__ = (
        *("dependency", "shape", "point", "flows", "overrides", "since", "key", "points"),
        *("reach", "seen", "missing", "open", "item"),
    )

    def __init__(
        self,
        dependency: Dependency,
        shape: Shape,
        point: Point,
        flows: Flows,
        overrides: Overrides,
        since: int,
        item: str | None = None,
    ) -> None:
        self.dependency = dependency
        self.shape = shape
        self.point = point
        self.flows = flows
        self.overrides = overrides
        self.since = since
        # The key of the items that it is for, if each has a condition of its own.
        self.item = item
        self.key: Hashable = (dependency, flows, overrides, since, item)
        # Where each offset leads; None if nowhere, as before a sequential task's first instance.
        self.points = {o: point if o is None else o.upstream(point) for o in shape.offsets}
        # How far ahead of its own point it listens.
        self.reach = 0
        self.seen: set[TaskTrigger] = set()
        self.missing = shape.needs.copy()
        # The first key of `x<p-1> => x<p>` has nothing to wait for.
        self.open = not shape.leaves

    def reset(self) -> None:
        self.seen, self.missing, self.open = set(), self.shape.needs.copy(), not self.shape.leaves

    def inputs(self) -> Iterator[tuple[Prerequisite, bool]]:
        """Each output that it waits for, and whether it has come."""
        for leaf in self.shape.leaves:
            if (point := self.points[leaf.offset]) is not None:
                yield (point, leaf.task, leaf.output), leaf in self.seen

    def counts(self, run: Run, output: str, offset: Offset | None) -> bool:
        """Whether this run's output counts here. An absolute trigger takes it from any flow."""
        if run.flow_wait or not run.flows:
            return False
        if offset is not None and offset.absolute is not None:
            return True
        if self.since and stamp_of(run, output) < self.since:
            return False
        return not run.flows.isdisjoint(self.flows)

    def receive(self, leaf: TaskTrigger) -> bool:
        """Take one input. True if that opens the gate."""
        if leaf in self.seen:
            return False
        self.seen.add(leaf)
        was_open, missing = self.open, self.missing
        for node in self.shape.leaves[leaf]:
            while node >= 0:
                missing[node] -= 1
                if missing[node]:
                    break
                node = self.shape.parents[node]
        self.open = missing[0] <= 0
        return self.open and not was_open


def item_key(dependency: Dependency, taskdef: TaskDef) -> str | None:
    """The `item` of the gate through which this task waits for the dependency."""
    return taskdef.key if dependency.items and dependency.items.keyed else None
