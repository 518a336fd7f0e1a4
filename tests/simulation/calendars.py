"""Cycle points, recurrences and offsets, worked out with the standard library and none of Weir.

A recurrence is a test of one point, and an offset leads only from a task to its parent. Nothing
here is inverted or searched, which is where an engine goes wrong.
"""

from calendar import monthrange
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

# The start of virtual time, 2030-01-01T00:00Z, so that clock triggers come due during a run.
EPOCH = 1_893_456_000.0
# The offsets to the task's own point and to the initial one.
SAME, INITIAL = "", "^"
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)


@dataclass(frozen=True)
class Calendar:
    """Recurrences and offsets are keyed by their text in a graph."""

    # Every point that a recurrence could have, from the initial one on.
    grid: tuple
    finals: tuple
    # The first is the usual one.
    recurrences: dict[str, Callable]
    past: dict[str, Callable]
    future: dict[str, Callable]
    # Offsets that lead several points to one parent, which are drawn more often.
    uneven: tuple[str, ...] = ()
    # A recurrence that has all points but a few, far apart.
    gap: str = ""

    @property
    def initial(self):
        return self.grid[0]

    @property
    def dated(self):
        return isinstance(self.initial, datetime)

    @cached_property
    def points(self):
        """By recurrence."""
        tests = {**self.recurrences, "R1": lambda point: point == self.initial}
        return {text: frozenset(filter(test, self.grid)) for text, test in tests.items()}

    def label(self, point):
        return f"{point:%Y%m%dT%H%M}Z" if self.dated else str(point)

    def parent_point(self, point, offset):
        if offset in (SAME, INITIAL):
            return point if offset == SAME else self.initial
        return (self.past.get(offset) or self.future[offset])(point)


def _plus(step):
    return lambda point: point + step


def _months(count, then=timedelta()):
    """As in Cylc, a month at a time. A day that a month lacks becomes its last."""

    def shift(point):
        for _ in range(abs(count)):
            year, month = divmod(point.year * 12 + point.month - 1 + (1 if count > 0 else -1), 12)
            day = min(point.day, monthrange(year, month + 1)[1])
            point = point.replace(year, month + 1, day)
        return point + then

    return shift


def _next_hour(hour):
    return lambda point: point + (hour - point.hour) % 24 * HOUR


def _grid(first, step, count):
    return tuple(first + index * step for index in range(count))


def _always(point):
    return True


def _even(first, step, unit):
    grid = _grid(first, step, 4)
    one, two = unit.format(1), unit.format(2)
    recurrences = {one: _always, two: lambda point: point in grid[::2]}
    past = {f"-{one}": _plus(-step), f"-{two}": _plus(-2 * step)}
    return Calendar(grid, grid, recurrences, past, {f"+{one}": _plus(step)})


def _days(spans, past, future):
    """A few runs of days, far apart. Each is a recurrence, and so are all of them together."""
    runs = {f"R{count}/{first:%Y%m%dT%H}/P1D": _grid(first, DAY, count) for first, count in spans}
    grid = sum(runs.values(), ())
    recurrences = {", ".join(runs): _always} | {
        text: run.__contains__ for text, run in runs.items()
    }
    return Calendar(grid, grid[-3:], recurrences, past, future, tuple(past)[:1])


def _truncated():
    grid = _grid(datetime(2030, 1, 1), 6 * HOUR, 6)
    recurrences = {
        "PT6H": _always,
        "PT12H": lambda point: point.hour in (0, 12),
        "T00": lambda point: point.hour == 0,
        "T06, T18": lambda point: point.hour in (6, 18),
    }
    past = {"-PT6H": _plus(-6 * HOUR), "-PT12H": _plus(-12 * HOUR)}
    future = {f"T{hour:02}": _next_hour(hour) for hour in (0, 6, 12)}
    return Calendar(grid, grid[2:], recurrences, past, future, tuple(future))


def _gap(length):
    """A task can have parents at every point between two that are `length` apart."""
    grid = _grid(1, 1, length + 2)
    gap = f"P1 ! P{length}"
    recurrences = {
        f"P{length}": lambda point: point % length == 1,
        gap: lambda point: point % length != 1,
        "P1": _always,
    }
    past = {"-P1": _plus(-1), f"-P{length}": _plus(-length)}
    return Calendar(grid, grid[-2:], recurrences, past, {"+P1": _plus(1)}, gap=gap)


INTEGERS = _even(1, 1, "P{}")
MINUTES = _even(datetime(2030, 1, 1), MINUTE, "PT{}M")
MONTHS = _days(
    [(datetime(2030, 1, 30), 2), (datetime(2030, 2, 28), 1), (datetime(2030, 3, 28), 3)],
    {"-P1M": _months(-1), "-P2M": _months(-2), "-P1M-P1D": _months(-1, -DAY)},
    {"+P1M": _months(1)},
)
YEARS = _days(
    [(datetime(2031, 2, 28), 1), (datetime(2032, 2, 28), 2), (datetime(2033, 2, 28), 2)],
    {"-P1Y": _months(-12), "-P1Y+P1D": _months(-12, DAY)},
    {"+P1Y": _months(12)},
)
TRUNCATED = _truncated()
GAP, LONG_GAP = _gap(35), _gap(140)
