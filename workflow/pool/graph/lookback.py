"""How far back the graph reaches from a point: to spawn tasks, and to read their outputs."""

from collections import defaultdict
from collections.abc import Iterator

from workflow.cycling.model import Offset, Point, Sequence, points_of
from workflow.cycling.offsets import looking_before
from workflow.definition.model import Definition, Dependency, triggers_of
from workflow.definition.text.item_names import mark_in


class Lookback:
    """It reads every dependency once, so keep it for as long as its definition."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self._parents: dict[tuple[Sequence, Offset], set[str]] = defaultdict(set)
        self._spawning: list[tuple[Dependency, Offset | None, set[str]]] = []
        parameters = definition.items.parameters if definition.items else {}
        for dependency in definition.dependencies:
            by_offset: dict[Offset | None, set[str]] = defaultdict(set)
            for name, _, offset in triggers_of(dependency.condition):
                mark = mark_in(name)
                by_offset[offset].add(mark.template if mark else name)
                # A list counts only with its producer's success.
                if mark and offset and not (parameter := parameters[mark.parameter]).offset:
                    by_offset[offset].add(parameter.producer)
            for offset, names in by_offset.items():
                if offset is not None:
                    self._parents[dependency.sequence, offset] |= names
                if not dependency.implicit:
                    self._spawning.append((dependency, offset, names))
        self._spawning_offsets = {(d.sequence, o) for d, o, _ in self._spawning if o is not None}

    def outputs_read(self, first: Point, before: Point) -> dict[Point, set[str]]:
        """The tasks before `before` whose outputs some task from `first` on waits for.

        A template's name stands for its items too.
        """
        found: dict[Point, set[str]] = defaultdict(set)
        for (sequence, offset), names in self._parents.items():
            for point in _upstream_points(sequence, offset, first, before):
                if point is not None and self.definition.initial_point <= point < before:
                    found[point] |= names
        return dict(found)

    def earliest_spawn(self, base: Point) -> Point:
        """Of all that tasks from `base` on can lead to. Only a future trigger leads before it."""
        children = (self._first_child(*each, base) for each in self._spawning_offsets)
        if all(point is None or point >= base for point in children):
            return base
        earliest: dict[str, Point] = {}
        changed = True
        while changed:
            changed = False
            for dependency, offset, names in self._spawning:
                parent = min(earliest.get(name, base) for name in names)
                point = self._first_child(dependency.sequence, offset, parent)
                for name in dependency.targets:
                    if point is not None and point < earliest.get(name, base):
                        earliest[name], changed = point, True
        return min(earliest.values(), default=base)

    def _first_child(self, sequence: Sequence, offset: Offset | None, first: Point) -> Point | None:
        """The earliest point of the sequence whose parent is at `first` or later."""
        if offset is None:
            return sequence.first_from(first)
        point = sequence.first_from(self.definition.initial_point)
        if offset.absolute is not None:
            return point if offset.absolute >= first else None
        for span in looking_before(offset, first):
            if point is not None and span.first <= point <= span.last:
                point = sequence.next_after(span.last)
        return point


def _upstream_points(
    sequence: Sequence, offset: Offset, first: Point, before: Point
) -> Iterator[Point | None]:
    if offset.absolute is not None:
        yield offset.absolute
    for span in looking_before(offset, before):
        if span.last >= first:
            yield from map(offset.upstream, points_of(sequence, max(span.first, first), span.last))
