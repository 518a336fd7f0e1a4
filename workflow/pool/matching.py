"""Which tasks a pattern such as `2024*/FAMILY:failed` means.

A glob of cycles matches active cycles, a selector matches only tasks in the pool, and a name or a
glob of names matches whatever the graph has at the point, in the pool or not.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from workflow.cycling.model import CyclingError, Point
from workflow.definition.errors import suggestion
from workflow.pool.history import Cycle
from workflow.pool.lifecycle import STATES
from workflow.pool.state import State
from workflow.pool.task import Task

_FLAGS = ("held", "queued", "runahead")
SELECTORS = (*STATES, *_FLAGS)


@dataclass(frozen=True, slots=True)
class Match:
    cycle: Cycle
    name: str
    # Whether it was asked for by its own point and name, and so deserves a word if nothing happens.
    exact: bool = field(compare=False)
    submit: int | None = None

    @property
    def id(self) -> str:
        return f"{self.cycle.label}/{self.name}"

    @property
    def key(self) -> tuple[Point, str]:
        return self.cycle.point, self.name

    @property
    def task(self) -> Task | None:
        return self.cycle.tasks.get(self.name)


class _NoMatch(Exception):
    """Its text is the hint."""


def match(
    state: State,
    patterns: Iterable[str],
    unmatched: list[tuple[str, str]],
    also: Iterable[tuple[Point, str]] = (),
) -> list[Match]:
    """Each task once, oldest cycle first. Tasks in `also` count as if they were in the pool."""
    extra: dict[Point, set[str]] = {}
    for point, name in also:
        extra.setdefault(point, set()).add(name)
    found: dict[Match, Match] = {}
    for pattern in patterns:
        try:
            for each in _match_one(state, pattern, extra):
                if each.exact or each not in found:
                    found[each] = each
        except _NoMatch as error:
            unmatched.append((pattern, str(error)))
    return sorted(found.values(), key=lambda each: each.key)


def parse_point(state: State, text: str) -> Point:
    """Any spelling of a point, or `^` or `$` for the initial or the final one."""
    definition = state.definition
    if text == "^":
        return definition.initial_point
    if text == "$":
        if definition.final_point is None:
            raise CyclingError('"$" stands for the final cycle point, and this run has none')
        return definition.final_point
    return definition.cycling.parse_point(text)


def _match_one(state: State, pattern: str, extra: dict[Point, set[str]]) -> list[Match]:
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

    names = _names(state, name_text)
    exact = not wanted and not _is_glob(cycle_text) and name_text not in state.definition.families
    exact = exact and not _is_glob(name_text)
    cycles = _cycles(state, cycle_text, extra, is_alone=len(parts) == 1)
    found = []
    for cycle in cycles:
        here = {name for name in names if state.in_graph(state.definition.tasks[name], cycle)}
        # Tasks that have left the graph can still be named while they are active.
        others = extra.get(cycle.point, set())
        if _is_glob(name_text) or name_text == "root":
            glob = "*" if name_text == "root" else name_text
            here.update(name for name in (*cycle.tasks, *others) if fnmatchcase(name, glob))
        else:
            here.update(n for n in (name_text, *names) if n in cycle.tasks or n in others)
        if wanted:
            here = {name for name in here if _selected(cycle.tasks.get(name), wanted)}
        found += [Match(cycle, name, exact, submit) for name in here]
    if not found:
        raise _NoMatch(_hint(state, name_text, names, cycles, wanted))
    return found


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


def _names(state: State, text: str) -> set[str]:
    tasks, families = state.definition.tasks, state.definition.families
    if not _is_glob(text):
        return {text} if text in tasks else set(families.get(text, ()))
    names = {name for name in tasks if fnmatchcase(name, text)}
    return names.union(*(members for name, members in families.items() if fnmatchcase(name, text)))


def _cycles(state: State, text: str, extra: dict[Point, set[str]], is_alone: bool) -> list[Cycle]:
    history = state.history
    if _is_glob(text):
        cycles = map(history.cycle, {*history.active, *extra})
        return [cycle for cycle in cycles if fnmatchcase(cycle.label, text)]
    try:
        return [history.cycle(parse_point(state, text))]
    except CyclingError as error:
        if is_alone and _names(state, text):
            example = state.label(min(history.active, default=state.start_point))
            raise _NoMatch(f'name its cycle too, as in "{example}/{text}"') from None
        raise _NoMatch(str(error)) from None


def _selected(task: Task | None, selectors: list[str]) -> bool:
    return task is not None and all(
        getattr(task, each) if each in _FLAGS else task.state == each for each in selectors
    )


def _hint(state: State, text: str, names: set[str], cycles: list[Cycle], wanted: list[str]) -> str:
    definition = state.definition
    if not names:
        nearest = suggestion(text, [*definition.tasks, *definition.families])
        return nearest or f'the graph has no task or family "{text}"'
    if not cycles:
        active = ", ".join(map(state.label, sorted(state.history.active)[:5]))
        return f"the active cycles are {active}" if active else "no cycle is active"
    if wanted:
        return f"no such task in the pool is {' and '.join(wanted)}"
    point = cycles[0].point
    sequences = {sequence for name in names for sequence in definition.tasks[name].sequences}
    near = [
        found
        for sequence in sequences
        for found in (sequence.previous_before(point), sequence.next_after(point))
        if found is not None
    ]
    hint = f"the graph does not have it at {cycles[0].label}"
    if near:
        hint += f"; its nearest point is {state.label(min(near, key=lambda p: abs(p - point)))}"
    return hint
