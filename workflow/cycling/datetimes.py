"""Date-time cycling in one calendar, time zone and point format."""

import re
import time
from functools import lru_cache, partial
from math import gcd

from workflow.cycling.calendars import Calendar
from workflow.cycling.durations import DAY, Duration, format_duration, parse_duration
from workflow.cycling.formats import PointFormat, RoundDown
from workflow.cycling.intervals import CalendarInterval, CycleInterval, ExactInterval
from workflow.cycling.model import CyclingError, Offset, Point
from workflow.cycling.moments import Moment, NextMatch, Truncated
from workflow.cycling.offsets import AbsoluteOffset, ExactOffset, OffsetTerm, UnevenOffset
from workflow.cycling.reading import read_moment
from workflow.cycling.recurrences import Anchor, Bounds, RecurrenceReader, named_bound, split_chain
from workflow.cycling.series import EvenSeries, MonthlySeries, Series, WalkedSeries
from workflow.cycling.zones import parse_zone

# A scheduler names the same few points in every event and row.
_format_point = lru_cache(maxsize=4096)(PointFormat.format)


class DateTimeCycling(RecurrenceReader):
    """Points hold only the units that the format prints, so one ID is always one point."""

    def __init__(
        self, mode: str, time_zone: str, point_format: str | None, year_digits: int
    ) -> None:
        if ":" in time_zone:
            raise CyclingError(f'write the time zone "{time_zone}" without ":"; it is in task IDs')
        self.mode = mode
        self.time_zone = time_zone
        self._calendar = Calendar(mode)
        self._zone = parse_zone(time_zone)
        self._year_digits = year_digits
        default = f"{'+X' if year_digits else ''}CCYYMMDDThhmm{time_zone}"
        self._format = PointFormat(point_format or default, self._calendar, self._zone, year_digits)
        self.horizon = self._year_start(self._format.last_year + 1) - 1
        if point_format:
            self._check_format(point_format)

    def parse_point(self, text: str) -> Point:
        printed = self._format.read(text)
        moment = self._read(text.strip()) if printed is None else Moment(printed, 0)
        if isinstance(moment, Truncated):
            raise CyclingError(f'"{text}" is not a whole date-time; start it with the year')
        return self._printable(moment.point(self._zone))

    def format_point(self, point: Point) -> str:
        return _format_point(self._format, point)

    def check_point(self, point: Point) -> None:
        self._format.check(point)

    def parse_interval(self, text: str) -> CycleInterval:
        return self._interval(parse_duration(text))

    def resolve_point(self, text: str, base: Point | None, now: float | None = None) -> Point:
        origin, intervals = split_chain("".join(text.split()))
        if origin == "now" or (intervals and not origin and base is None):
            point = self._clock(now)
        elif call := re.fullmatch(r"(next|previous)\((.*)\)", origin):
            point = self._near_clock(call[2].split(";"), 1 if call[1] == "next" else -1, now)
        elif not origin and not intervals:
            raise CyclingError("the cycle point is empty; give a date-time like 20200131T0600Z")
        else:
            point = self._origin(origin, base).point
        return self._printable(self._add(point, intervals))

    def parse_offset(self, text: str, initial: Point, final: Point | None) -> Offset:
        text = "".join(text.split()) or "^"
        origin, intervals = split_chain(text)
        if text[0] in "^$":
            base = named_bound(text[0], Bounds(initial, final))
            point = self.resolve_point(text[1:] or "P0D", base)
        elif origin and self._names_one_point(origin):
            point = self.resolve_point(text, None)
        else:
            return self._relative_offset(origin, [self.parse_interval(each) for each in intervals])
        return AbsoluteOffset(point, self.format_point(point))

    def wall_time(self, point: Point) -> float:
        if self.mode != "gregorian":
            raise CyclingError(f"a {self.mode} point has no clock time; use the Gregorian calendar")
        return float(point)

    def _check_format(self, text: str) -> None:
        problem = f'"{text}" cannot be a cycle point format'
        if re.search(r"[:/\s]|%X", text):
            raise CyclingError(f'{problem}; task IDs cannot hold ":", "/" or spaces')
        if ("+X" in text) != bool(self._year_digits):
            raise CyclingError(f'{problem}; use "+X" and expanded year digits together')
        sample = self._format.floor(self._year_start(2001) + 40 * DAY + 3723)
        printed = self._format.format(sample)
        try:
            if "%" in text:
                readable = self._format.read(printed) == sample
            else:
                moment = read_moment(printed, self._calendar, self._year_digits)
                readable = isinstance(moment, Moment) and moment.point(self._zone) == sample
        except CyclingError:
            readable = False
        if not readable:
            raise CyclingError(
                f'{problem}: "{printed}" cannot be read back; use one like CCYYMMDDThh or %Y%m%d'
            )

    def _year_start(self, year: int) -> Point:
        return self._calendar.days(year, 1, 1) * DAY - self._format.zone

    def _printable(self, point: Point) -> Point:
        point = self._format.floor(point)
        self.check_point(point)
        return point

    def _read(self, text: str) -> Moment | Truncated:
        # The workflow's own format comes first: `%Y%m` prints what ISO 8601 reads as YYMMDD.
        # Only with `%s` is a bare year or date more likely to be meant as ISO 8601.
        point = self._format.read(text)
        if point is not None and not (self._format.is_epoch and len(text) in (4, 8)):
            return Moment(point, 0)
        # Cylc lets the leading hyphens of `---DD`, `--MMDD`, `-DDD` and `-W-D` be left out.
        if re.match(r"[0-9]{2}T", text):
            text = f"---{text}"
        elif re.match(r"[0-9]{4}T", text):
            text = f"--{text}"
        elif re.match(r"[0-9]{3}T|W(?:-|[0-9]{2,3}T)", text):
            text = f"-{text}"
        if text.startswith("-") and text.endswith("T"):
            text += "00"
        return read_moment(text, self._calendar, self._year_digits)

    def _interval(self, duration: Duration) -> CycleInterval:
        years, months, seconds = duration.years, duration.months, round(duration.seconds)
        if duration.seconds and not seconds:
            raise CyclingError("cycling intervals cannot be shorter than a second")
        if years or months:
            return CalendarInterval(years, months, seconds, self._zone, self._calendar)
        return ExactInterval(seconds, format_duration(Duration(seconds=seconds)))

    def _add(self, point: Point, intervals: list[str]) -> Point:
        for each in intervals:
            point = self.parse_interval(each).after(point)
        return point

    def _origin(self, text: str, base: Point | None) -> Anchor:
        moment = self._read(text) if text else None
        if isinstance(moment, Moment):
            return Anchor(moment.point(self._zone))
        if base is None:
            raise CyclingError(f'"{text}" has no point to count from; give a whole date-time')
        if moment is None:
            return Anchor(base)
        point = moment.nearest(base, self._calendar, self._zone)
        return Anchor(point, self._interval(moment.period))

    def _clock(self, now: float | None) -> Point:
        """The wall clock, which is Gregorian, as the same date in the workflow's calendar."""
        days, seconds = divmod(int(time.time() if now is None else now) + self._zone, DAY)
        year, month, day = Calendar("gregorian").date(days)
        day = min(day, self._calendar.month_days(year, month))
        return self._calendar.days(year, month, day) * DAY + seconds - self._zone

    def _near_clock(self, choices: list[str], direction: int, now: float | None) -> Point:
        clock = self._clock(now) // 60 * 60
        found = []
        for choice in choices:
            moment = self._read(choice)
            if not isinstance(moment, Truncated):
                raise CyclingError(f'next() and previous() take times like T06, not "{choice}"')
            found.append(moment.nearest(clock, self._calendar, self._zone, direction))
        return min(found) if direction > 0 else max(found)

    def _relative_offset(self, origin: str, steps: list[CycleInterval]) -> Offset:
        resolution = self._format.resolution
        if not origin and all(isinstance(step, ExactInterval) for step in steps):
            total = self._interval(Duration(seconds=sum(step.nominal for step in steps)))
            if resolution and total.nominal % resolution == 0:
                return ExactOffset(total.nominal, _signed(total))
        moves: list[OffsetTerm] = [*steps, RoundDown(self._format)]
        if origin and isinstance(moment := self._read(origin), Truncated):
            moves.insert(0, NextMatch(moment, self._calendar, self._zone))
            # A date that never comes, such as 30 February, raises here and not during the run.
            moves[0].after(0)
        return UnevenOffset(origin + "".join(map(_signed, steps)), tuple(moves))

    def _anchor(self, text: str, base: Point | None, workflow: Bounds) -> Anchor:
        if call := re.fullmatch(r"min\(([^()]+)\)((?:[+-]P.*)?)", text):
            choices = (self._anchor(each, base, workflow) for each in call[1].split(","))
            anchor = min(choices, key=lambda choice: choice.point)
            intervals = split_chain(call[2])[1]
        else:
            origin, intervals = split_chain(text)
            named = origin in ("^", "$")
            anchor = Anchor(named_bound(origin, workflow)) if named else self._origin(origin, base)
        return Anchor(self._add(anchor.point, intervals), anchor.period)

    def _between(self, start: Point, end: Point) -> CycleInterval:
        if end < start:
            raise CyclingError("its second point is before its first; swap them")
        return self._interval(Duration(seconds=end - start))

    def _series(self, start: Point, step: CycleInterval | None) -> Series:
        start = self._format.floor(start)
        if step is None:
            return EvenSeries(start, 1)
        if self._floored_after(step, start) <= start:
            raise CyclingError(
                f'points {step} apart look the same in the format "{self._format.text}"; '
                "set a finer [scheduler]cycle point format"
            )
        if isinstance(step, ExactInterval):
            if resolution := self._format.resolution:
                return EvenSeries(start, step.nominal - step.nominal % resolution)
        elif not step.seconds and self._floored_after(step, start) == step.after(start):
            return MonthlySeries(start, step)
        grid = gcd(DAY, self._format.resolution)
        return WalkedSeries(start, partial(self._floored_after, step), grid)

    def _floored_after(self, step: CycleInterval, point: Point) -> Point:
        return self._format.floor(step.after(point))

    def _names_one_point(self, text: str) -> bool:
        origin = split_chain(text)[0]
        if not origin or origin.startswith("min("):
            return False
        return origin in ("^", "$") or isinstance(self._read(origin), Moment)


def _signed(step: CycleInterval) -> str:
    return str(step) if step.nominal < 0 else f"+{step}"
