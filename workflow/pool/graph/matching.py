"""Which tasks a pattern such as `2024*/FAMILY:failed` means.

A glob of cycles matches active cycles, and a range `A..B` every cycle of the graph in it. A
selector matches only tasks in the pool, and a name or a glob of names matches whatever the graph
has at the point, in the pool or not.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from workflow.base.errors import WeirError
from workflow.base.ids import TaskId
from workflow.base.states import TaskState
from workflow.cycling.model import CyclingError, Point
from workflow.cycling.ranges import CycleRange
from workflow.definition.errors import suggestion
from workflow.pool.graph.item_matching import item_hint, with_items
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.record import Record
from workflow.pool.model.task import Task

_FLAGS = ("held", "queued", "runahead")
SELECTORS = (*map(str, TaskState), *_FLAGS)
# A command is carried out in one step, during which the scheduler does nothing else.
MOST_TASKS_IN_RANGE = 100_000


@dataclass(frozen=True, slots=True)
class Match:
    cycle: Cycle
    name: str
    # Whether it was asked for by its own point and name, and so deserves a word if nothing happens.
    exact: bool = field(compare=False)
    submit: int | None = None

    @property
    def id(self) -> TaskId:
        return TaskId(self.cycle.label, self.name)

    @property
    def key(self) -> tuple[Point, str]:
        return self.cycle.point, self.name

    @property
    def task(self) -> Task | None:
        return self.cycle.tasks.get(self.name)

    @property
    def record(self) -> Record | None:
        return self.cycle.records.get(self.name)


class _NoMatch(Exception):
    """Its text is the hint."""


@dataclass(eq=False)
class Matcher:
    _graph: Graph
    _history: History

    def match(
        self,
        patterns: Iterable[str],
        unmatched: list[tuple[str, str]],
        also: Mapping[Point, Collection[str]] | None = None,
    ) -> list[Match]:
        """Each task once, oldest cycle first. Tasks in `also` count as if they were in the pool."""
        extra = also or {}
        found: dict[Match, Match] = {}
        for pattern in patterns:
            try:
                for each in self._match_one(pattern, extra):
                    if each.exact or each not in found:
                        found[each] = each
            except _NoMatch as error:
                unmatched.append((pattern, str(error)))
        return sorted(found.values(), key=lambda each: each.key)

    def _match_one(self, pattern: str, extra: Mapping[Point, Collection[str]]) -> list[Match]:
        parts = pattern.strip("/").split("/")
        if len(parts) > 3:
            raise _NoMatch("write a task as CYCLE/NAME")
        texts, selectors = zip(*map(_split_selector, parts), strict=True)
        cycle_text, name_text, job_text = (*texts, "", "")[:3]
        name_text = name_text or "root"
        if job_text not in ("", "NN", "*") and not (job_text.isdecimal() and len(job_text) < 10):
            raise _NoMatch(f'"{job_text}" is not a submit number')
        submit = int(job_text) if job_text.isdecimal() else None
        wanted = [selector for selector in selectors if selector]

        names = self._names(name_text)
        exact = (
            not wanted and not _is_glob(cycle_text) and name_text not in self._graph.family_names()
        )
        span = self._range(cycle_text)
        exact = exact and not _is_glob(name_text) and span is None
        if span and self._history.is_pruned(span.first):
            raise _NoMatch(self._history.describe_pruned(span.first))
        if span:
            cycles = self._cycles_in(span, None if wanted else names, extra)
        else:
            cycles = self._cycles(cycle_text, extra, is_alone=len(parts) == 1)
        if cycles and all(self._history.is_pruned(cycle.point) for cycle in cycles):
            raise _NoMatch(self._history.describe_pruned(cycles[0].point))
        cycles = [cycle for cycle in cycles if not self._history.is_pruned(cycle.point)]
        found: list[Match] = []
        for cycle in cycles:
            here = {name for name in names if self._graph.has(self._graph[name], cycle)}
            if self._graph.definition.items:
                here = with_items(self._graph, cycle, name_text, _is_glob(name_text), here)
            # Tasks that have left the graph can still be named while they are active.
            others = extra.get(cycle.point, ())
            if _is_glob(name_text) or name_text == "root":
                glob = "*" if name_text == "root" else name_text
                here.update(name for name in (*cycle.tasks, *others) if fnmatchcase(name, glob))
            else:
                here.update(n for n in (name_text, *names) if n in cycle.tasks or n in others)
            if wanted:
                here = {name for name in here if _selected(cycle.tasks.get(name), wanted)}
            found += [Match(cycle, name, exact and name == name_text, submit) for name in here]
            if span and len(found) > MOST_TASKS_IN_RANGE and cycle is not cycles[0]:
                raise WeirError(
                    f'a range may have {MOST_TASKS_IN_RANGE:,} tasks, and "{pattern}" has more'
                    f"\n  end it before {cycle.label}, and give the rest in another command"
                )
        if not found and span and names and not wanted:
            raise _NoMatch(f"the graph has no such task in {cycle_text}")
        if not found:
            raise _NoMatch(self._hint(name_text, names, cycles, wanted))
        return found

    def _names(self, text: str) -> set[str]:
        graph = self._graph
        if not _is_glob(text):
            return {text} if text in graph else set(graph.members(text))
        names = {name for name in graph.task_names() if fnmatchcase(name, text)}
        return names.union(
            *(graph.members(f) for f in graph.family_names() if fnmatchcase(f, text))
        )

    def _range(self, text: str) -> CycleRange | None:
        try:
            return self._graph.parse_range(text)
        except WeirError as error:
            raise _NoMatch(str(error)) from None

    def _cycles_in(
        self, span: CycleRange, names: Iterable[str] | None, extra: Iterable[Point]
    ) -> list[Cycle]:
        """Those that are active, and those in which the graph has any of the tasks."""
        graph, history = self._graph, self._history
        sequences = {sequence for name in names or () for sequence in graph[name].sequences}
        if names is not None and graph.definition.items:
            # Only a cycle's lists can tell whether it has an item of that name.
            sequences.update(graph.definition.sequences)
        points = {*filter(span.has, (*history.active, *extra)), *graph.points_in(span, sequences)}
        return list(map(history.cycle, sorted(points)))

    def _cycles(
        self, text: str, extra: Mapping[Point, Collection[str]], is_alone: bool
    ) -> list[Cycle]:
        history = self._history
        if _is_glob(text):
            cycles = map(history.cycle, {*history.active, *extra})
            return [cycle for cycle in cycles if fnmatchcase(cycle.label, text)]
        try:
            return [history.cycle(self._graph.parse_point(text))]
        except CyclingError as error:
            if is_alone and self._names(text):
                example = self._graph.label(min(history.active, default=self._graph.first_point))
                raise _NoMatch(f'name its cycle too, as in "{example}/{text}"') from None
            raise _NoMatch(str(error)) from None

    def _hint(self, text: str, names: set[str], cycles: list[Cycle], wanted: list[str]) -> str:
        graph = self._graph
        if not names:
            if graph.definition.items and cycles:
                if wanted and any(
                    with_items(graph, c, text, _is_glob(text), set()) for c in cycles
                ):
                    return f"no such task in the pool is {' and '.join(wanted)}"
                if hint := item_hint(graph, cycles[0], text):
                    return hint
            nearest = suggestion(text, [*graph.task_names(), *graph.family_names()])
            return nearest or f'the graph has no task or family "{text}"'
        if not cycles:
            active = ", ".join(map(self._graph.label, sorted(self._history.active)[:5]))
            return f"the active cycles are {active}" if active else "no cycle is active"
        if wanted:
            return f"no such task in the pool is {' and '.join(wanted)}"
        point = cycles[0].point
        sequences = {sequence for name in names for sequence in graph[name].sequences}
        near = [
            found
            for sequence in sequences
            for found in (sequence.previous_before(point), sequence.next_after(point))
            if found is not None
        ]
        hint = f"the graph does not have it at {cycles[0].label}"
        if near:
            nearest_point = min(near, key=lambda p: abs(p - point))
            hint += f"; its nearest point is {graph.label(nearest_point)}"
        return hint


def _split_selector(part: str) -> tuple[str, str]:
    text, colon, selector = part.rpartition(":")
    # A point may have colons too, as in 2020-01-01T06:30Z.
    if not colon or selector[:1].isdigit():
        return part, ""
    if selector not in SELECTORS:
        hint = suggestion(selector, SELECTORS) or f"the states are {', '.join(SELECTORS)}"
        raise _NoMatch(f'"{selector}" is not a state; {hint}')
    return text, selector


def _is_glob(text: str) -> bool:
    return any(character in text for character in "*?[")


def _selected(task: Task | None, selectors: list[str]) -> bool:
    return task is not None and all(
        getattr(task, each) if each in _FLAGS else task.state == each for each in selectors
    )
