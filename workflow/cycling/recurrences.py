"""Builds sequences from recurrences. Each kind of cycling supplies its points and intervals."""

import re
from abc import ABC, abstractmethod
from typing import NamedTuple

from workflow.cycling.headings import Form, read_form, split_exclusions
from workflow.cycling.intervals import CycleInterval, ExactInterval
from workflow.cycling.model import CyclingError, Point, Sequence
from workflow.cycling.sequences import Recurrence
from workflow.cycling.series import LONGEST_WALK, EvenSeries, Series, Stretch

_NOTHING = Stretch("R0", EvenSeries(0, 1), 0, -1)
_NO_FINAL = "it counts from the final cycle point; set [scheduling]final cycle point"


class Bounds(NamedTuple):
    start: Point
    end: Point | None


class Anchor(NamedTuple):
    """A point of a recurrence, and the interval that its spelling implies: P1D for `T00`."""

    point: Point
    period: CycleInterval | None = None


class _Uncut(NamedTuple):
    """A recurrence before it is cut to the workflow's bounds. No step means a single point."""

    start: Point
    step: CycleInterval | None
    end: Point | None


def split_chain(text: str) -> tuple[str, list[str]]:
    """`^+P1D-PT6H` as its origin and its signed intervals. The origin may be empty."""
    origin, *intervals = re.split(r"(?=[+-]P)", text)
    return ("", [origin, *intervals]) if origin.startswith("P") else (origin, intervals)


def named_bound(name: str, workflow: Bounds) -> Point:
    """The point that `^` or `$` stands for."""
    if name == "^":
        return workflow.start
    if workflow.end is None:
        raise CyclingError(_NO_FINAL)
    return workflow.end


class RecurrenceReader(ABC):
    """The part of a `Cycling` that is the same for integers and date-times."""

    #: The last point that a task can have, at which every recurrence ends.
    horizon: Point
    #: Whether `R/3`, which has no count and no interval, means `R1/3`.
    bare_start_runs_once = False

    @abstractmethod
    def format_point(self, point: Point) -> str: ...

    @abstractmethod
    def parse_interval(self, text: str) -> CycleInterval: ...

    @abstractmethod
    def _anchor(self, text: str, base: Point | None, workflow: Bounds) -> Anchor:
        """Read the start or end of a recurrence; what is relative is relative to `base`."""

    @abstractmethod
    def _between(self, start: Point, end: Point) -> CycleInterval:
        """The interval of `Rn/start/end`."""

    @abstractmethod
    def _series(self, start: Point, step: CycleInterval | None) -> Series: ...

    @abstractmethod
    def _names_one_point(self, text: str) -> bool:
        """Whether the text is a point that needs no context."""

    def _exclusion_context(self, written: Bounds, sequence: Stretch) -> Bounds:
        """What an exclusion counts from, given the recurrence as written and as cut."""
        return written

    def parse_sequence(self, text: str, initial: Point, final: Point | None) -> Sequence:
        workflow = Bounds(initial, final)
        try:
            recurrence, excluded = split_exclusions(text)
            run = self._run(self._form(recurrence), workflow, workflow)
            base = self._cut(run, workflow)
            written = Bounds(run.start, final if run.end is None else run.end)
            context = self._exclusion_context(written, base)
            exclusions = [
                self._cut(self._excluded_run(each, context, workflow), workflow)
                for each in excluded
            ]
        except CyclingError as error:
            raise CyclingError(f'cannot read the recurrence "{text}": {error}') from None
        exclusions = [each for each in exclusions if each is not _NOTHING]
        return Recurrence(base, () if base is _NOTHING else exclusions)

    def _excluded_run(self, text: str, context: Bounds, workflow: Bounds) -> _Uncut:
        if "/" not in text and not text.startswith(("R", "P")) and self._names_one_point(text):
            point = self._anchor(text, None, workflow).point
            return _Uncut(point, None, point)
        return self._run(self._form(text), context, workflow)

    def _form(self, text: str) -> Form:
        form = read_form(text)
        bare = text.startswith("R/") and form.interval is None and form.end is None
        return form._replace(repeats=1) if bare and self.bare_start_runs_once else form

    def _run(self, form: Form, context: Bounds, workflow: Bounds) -> _Uncut:
        if form.start is not None:
            anchor = self._anchor(form.start, context.start, workflow)
        else:
            anchor = self._end(form.end or "", context, workflow)
        step = anchor.period if form.interval is None else self.parse_interval(form.interval)
        if form.start is not None and form.end is not None:
            second = self._end(form.end, context, workflow).point
            step = None if form.repeats == 1 else self._between(anchor.point, second)
        if form.repeats == 1 or (step is not None and step.nominal == 0):
            return _Uncut(anchor.point, None, anchor.point)
        if step is None:
            raise CyclingError("it has no interval; add one, or start it with R1/ to run once")
        if form.start is not None:
            end = step.after_many(anchor.point, form.repeats - 1) if form.repeats else None
            return _Uncut(anchor.point, step, end)
        if form.repeats:
            return _Uncut(step.after_many(anchor.point, 1 - form.repeats), step, anchor.point)
        return _Uncut(_walk_back(anchor.point, step, context.start), step, anchor.point)

    def _end(self, text: str, context: Bounds, workflow: Bounds) -> Anchor:
        if context.end is None and (not text or not self._names_one_point(text)):
            raise CyclingError(_NO_FINAL)
        return self._anchor(text, context.end, workflow)

    def _cut(self, run: _Uncut, workflow: Bounds) -> Stretch:
        series = self._series(run.start, run.step)
        limit = min(end for end in (run.end, workflow.end, self.horizon) if end is not None)
        skipped = max(0, series.index(workflow.start - 1) + 1)
        first = series.nth(skipped)
        if first > limit or (run.step is None and skipped):
            return _NOTHING
        start = self.format_point(first)
        if limit == self.horizon:
            return Stretch(f"R/{start}/{run.step}", series, first, limit)
        last = series.index(limit) if run.step else 0
        text = f"R1/{start}" if last == skipped else f"R{last - skipped + 1}/{start}/{run.step}"
        return Stretch(text, series, first, series.nth(last))


def _walk_back(end: Point, step: CycleInterval, start: Point) -> Point:
    """Step back from `end` until at or before `start`."""
    if isinstance(step, ExactInterval):
        return min(end, start - (start - end) % step.nominal)
    for _ in range(LONGEST_WALK):
        if end <= start:
            return end
        end = step.before(end)
    raise CyclingError("its end is too far away to count back from; give its start instead")
