"""Integer cycling: points such as `3`, intervals such as `P2`."""

import re

from workflow.cycling.intervals import CycleInterval, ExactInterval
from workflow.cycling.model import CyclingError, Offset, Point
from workflow.cycling.offsets import AbsoluteOffset, ExactOffset
from workflow.cycling.recurrences import Anchor, Bounds, RecurrenceReader, named_bound, split_chain
from workflow.cycling.series import EvenSeries, Series, Stretch

_POINT = re.compile(r"[+-]?[0-9]{1,18}")
_INTERVAL = re.compile(r"([+-]?)P([0-9]{1,18})")


def _interval(size: int) -> ExactInterval:
    return ExactInterval(size, f"{'-' if size < 0 else ''}P{abs(size)}")


class IntegerCycling(RecurrenceReader):
    mode = "integer"
    time_zone = None
    # Twice this still fits the database.
    horizon = 10**18 - 1
    bare_start_runs_once = True

    def parse_point(self, text: str) -> Point:
        if not _POINT.fullmatch(text.strip()):
            raise CyclingError(
                f'"{text}" is not an integer cycle point; '
                "use a whole number, or change [scheduling]cycling mode"
            )
        return int(text)

    def format_point(self, point: Point) -> str:
        return str(point)

    def check_point(self, point: Point) -> None:
        if abs(point) > self.horizon:
            raise CyclingError(f"the cycle point {point} has too many digits: the limit is 18")

    def parse_interval(self, text: str) -> CycleInterval:
        match = _INTERVAL.fullmatch(text.strip())
        if match is None:
            raise CyclingError(
                f'"{text}" is not an integer interval; write it like P1 or -P2, or for date-time '
                "cycling give a date as the initial cycle point"
            )
        return _interval(int(match[1] + match[2]))

    def resolve_point(self, text: str, base: Point | None, now: float | None = None) -> Point:
        origin, intervals = split_chain("".join(text.split()))
        if origin or not intervals:
            base = self.parse_point(origin)
        elif base is None:
            raise CyclingError(f'"{text}" has no point to count from; give a whole number')
        point = base + self._total(intervals)
        self.check_point(point)
        return point

    def parse_offset(self, text: str, initial: Point, final: Point | None) -> Offset:
        text = "".join(text.split())
        origin, intervals = split_chain(text)
        if intervals and not origin:
            distance = self._total(intervals)
            return ExactOffset(distance, f"{'-' if distance < 0 else '+'}P{abs(distance)}")
        point = self._anchor(text or "^", None, Bounds(initial, final)).point
        return AbsoluteOffset(point, str(point))

    def wall_time(self, point: Point) -> float:
        raise CyclingError("an integer cycle point has no clock time; use date-time cycling")

    def _total(self, intervals: list[str]) -> int:
        return sum(self.parse_interval(each).nominal for each in intervals)

    def _anchor(self, text: str, base: Point | None, workflow: Bounds) -> Anchor:
        origin, intervals = split_chain(text)
        if origin in ("^", "$"):
            return Anchor(named_bound(origin, workflow) + self._total(intervals))
        return Anchor(self.resolve_point(text or "P0", base))

    def _between(self, start: Point, end: Point) -> CycleInterval:
        raise CyclingError("integer recurrences need an interval, as in R3/1/P2")

    def _series(self, start: Point, step: CycleInterval | None) -> Series:
        return EvenSeries(start, step.nominal if step else 1)

    def _names_one_point(self, text: str) -> bool:
        return bool(split_chain(text)[0])

    def _exclusion_context(self, written: Bounds, sequence: Stretch) -> Bounds:
        return Bounds(sequence.first, None if sequence.limit == self.horizon else sequence.limit)
