"""How many cycles and tasks a run has, counting those that have not begun."""

from bisect import bisect_left
from collections import Counter
from heapq import merge
from itertools import groupby, islice

from workflow.base.forecasts import MOST_TASKS, Extent
from workflow.cycling.model import Point, Sequence, points_of
from workflow.pool.parts import Parts


def extent(pool: Parts) -> Extent | None:
    """None if the run has no end, or more cycles than an estimate has tasks."""
    graph, history = pool.graph, pool.history
    ends = [
        end for end in (pool.status.last_point, graph.definition.final_point) if end is not None
    ]
    last = min(ends, default=None)
    sequences = graph.definition.sequences
    if last is None and any(_is_endless(each, graph.first_point) for each in sequences):
        return None
    every = _points(sequences, graph.first_point, last)
    if len(every) > MOST_TASKS:
        return None
    done = bisect_left(every, min(history.active)) if history.active else len(every)
    if done == len(every):
        return Extent(done, done, 0)
    tasks = sum(n * len(_points(own, every[done], last)) for own, n in _by_sequences(pool).items())
    for point in history.points_from(every[done]):
        if last is None or point <= last:
            records = history.cycle(point).records.values()
            tasks -= sum(record.departure is not None for record in records)
            tasks += _items_at(pool, point) if graph.definition.items else 0
    return Extent(done, len(every), max(tasks, 0))


def is_beyond(pool: Parts, point: Point, most_tasks: int) -> bool:
    """Whether more tasks than that are in cycles that have yet to begin, and must end first."""
    base, limit = pool.history.active_points.least, pool.runahead.limit
    stop = pool.status.last_point
    if base is None or limit is None:
        return False
    last = (point if stop is None else min(point, stop)) - (limit - base) - 1
    for sequences, names in _by_sequences(pool).items() if last > limit else ():
        most_tasks -= names * len(_points(sequences, limit + 1, last, most_tasks // names))
        if most_tasks < 0:
            return True
    return False


def _by_sequences(pool: Parts) -> Counter[tuple[Sequence, ...]]:
    """How many tasks of the definition have each."""
    return Counter(pool.graph[name].sequences for name in pool.graph.task_names())


def _items_at(pool: Parts, point: Point) -> int:
    """How many more tasks its lists make than the one that each template counts for."""
    graph, cycle, more = pool.graph, pool.history.cycle(point), 0
    for name, templates in graph.items.tasks.items():
        lists = graph.lists.of_any_flow(graph.items.parameters[name], point)
        keys = max((len(each.values) for each in lists), default=0)
        for template in templates if keys else ():
            if graph.has(graph[template.name], cycle):
                # A stand-in that has left is taken off with the other records.
                stand_in = cycle.records.get(template.name)
                more += keys - (stand_in is None or stand_in.departure is None)
    return more


def _is_endless(sequence: Sequence, first: Point) -> bool:
    # Far longer than any recurrence that gives its number of repeats, and quick to try.
    return next(islice(points_of(sequence, first), 10_000, None), None) is not None


def _points(
    sequences: tuple[Sequence, ...], first: Point, last: Point | None, most: int = MOST_TASKS
) -> list[Point]:
    """Up to one more than `most`."""
    every = groupby(merge(*(points_of(sequence, first, last) for sequence in sequences)))
    return [point for point, _ in islice(every, most + 1)]
