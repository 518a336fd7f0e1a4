"""The parts of a `TaskDef` that apply at a point, for tasks that are under many recurrences.

Each method narrows a long tuple, in its order. With few recurrences it gives all of it back, so
the caller still tests each sequence.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

from workflow.cycling.model import Offset, Point, PointRange, Sequence
from workflow.cycling.offsets import ExactOffset
from workflow.cycling.timetable import FEW, Timetable, timetable_of
from workflow.definition.model import Definition, Dependency, TaskDef, XtriggerDef

Link = tuple[Dependency, Offset | None]
_Entry = TypeVar("_Entry")
_SEQUENCE, _FIRST = attrgetter("sequence"), itemgetter(0)


@dataclass(frozen=True, slots=True)
class _Shifted:
    """The points that an exact offset leads to from a sequence."""

    sequence: Sequence
    distance: int

    def __contains__(self, point: Point) -> bool:
        return point - self.distance in self.sequence

    def next_after(self, point: Point) -> Point | None:
        found = self.sequence.next_after(point - self.distance)
        return None if found is None else found + self.distance

    def previous_before(self, point: Point) -> Point | None:
        found = self.sequence.previous_before(point - self.distance)
        return None if found is None else found + self.distance


class _Children:
    """The dependencies that wait for one output of a task."""

    def __init__(self, links: tuple[Link, ...]) -> None:
        self._links = links
        self._absolute: dict[Point, list[int]] = defaultdict(list)
        exact: list[tuple[_Shifted, int]] = []
        uneven: dict[Offset, list[tuple[Sequence, int]]] = defaultdict(list)
        for place, (dependency, offset) in enumerate(links):
            if offset is None or isinstance(offset, ExactOffset):
                distance = offset.distance if offset else 0
                exact.append((_Shifted(dependency.sequence, distance), place))
            elif offset.absolute is None:
                uneven[offset].append((dependency.sequence, place))
            else:
                self._absolute[offset.absolute].append(place)
        self._exact = Timetable(exact)
        self._uneven = {offset: Timetable(each) for offset, each in uneven.items()}

    def led_to_from(self, point: Point) -> list[Link]:
        places = {*self._absolute.get(point, ()), *self._exact.at(point)}
        for offset, table in self._uneven.items():
            for span in offset.sources(PointRange(point, point)):
                for child in table.points(*span):
                    places.update(table.at(child))
        return [self._links[place] for place in sorted(places)]


class Timetables:
    """Of one definition. Tasks share their tuples, so each table is kept by its tuple's id."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        # Holding the tuple keeps its id from being used again.
        self._made: dict[int, tuple[object, Any]] = {}

    @cached_property
    def cycles(self) -> Timetable[None]:
        """Every point of the graph."""
        return timetable_of(self._definition.sequences)

    def of_task(self, taskdef: TaskDef) -> Timetable[Sequence] | None:
        """None if it has few sequences."""
        return self._table(taskdef.sequences, lambda each: each)

    def sequences(self, taskdef: TaskDef, point: Point) -> Iterable[Sequence]:
        table = self.of_task(taskdef)
        return table.at(point) if table else taskdef.sequences

    def dependencies(self, taskdef: TaskDef, point: Point) -> Iterable[Dependency]:
        table = self._table(taskdef.dependencies, _SEQUENCE)
        return table.at(point) if table else taskdef.dependencies

    def xtriggers(self, taskdef: TaskDef, point: Point) -> Iterable[tuple[Sequence, XtriggerDef]]:
        table = self._table(taskdef.xtriggers, _FIRST)
        return table.at(point) if table else taskdef.xtriggers

    def children(self, links: tuple[Link, ...], point: Point) -> Iterable[Link]:
        """Those that an output at this point leads to."""
        if len(links) <= FEW:
            return links
        if id(links) not in self._made:
            is_many = len({(id(each.sequence), offset) for each, offset in links}) > FEW
            self._made[id(links)] = links, _Children(links) if is_many else None
        found: _Children | None = self._made[id(links)][1]
        return found.led_to_from(point) if found else links

    def _table(
        self, entries: tuple[_Entry, ...], sequence_of: Callable[[_Entry], Sequence]
    ) -> Timetable[_Entry] | None:
        if len(entries) <= FEW:
            return None
        if id(entries) not in self._made:
            sequences = list(map(sequence_of, entries))
            is_many = len(set(map(id, sequences))) > FEW
            made = Timetable(zip(sequences, entries, strict=True)) if is_many else None
            self._made[id(entries)] = entries, made
        table: Timetable[_Entry] | None = self._made[id(entries)][1]
        return table
