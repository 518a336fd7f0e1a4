"""Which tasks of a run's history a pattern names. They need not have spawned yet."""

from __future__ import annotations

from collections.abc import Callable
from fnmatch import filter as fnmatch_filter
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from workflow.base.errors import WeirError
from workflow.base.ids import range_ends
from workflow.client.results import describe_miss
from workflow.rundir.ids import is_glob, parse_pattern
from workflow.rundir.paths import RunDir
from workflow.store.errors import NeverStarted
from workflow.store.pruning import refuse_if_pruned
from workflow.store.reader import Reader

if TYPE_CHECKING:
    from workflow.definition.model import Definition


class Selection(NamedTuple):
    # As in IDs, or a glob.
    cycle: str
    # None for every task.
    names: frozenset[str] | None
    # Digits or a glob; None for every job.
    job: str | None
    # For a range, whether a cycle is in it.
    in_range: Callable[[str], bool] | None = None

    @property
    def exact(self) -> tuple[str, str] | None:
        """The cycle and name, if this is one task."""
        if is_glob(self.cycle) or not self.names or len(self.names) > 1:
            return None
        return self.cycle, min(self.names)

    def has_cycle(self, cycle: str) -> bool:
        return self.in_range(cycle) if self.in_range else fnmatchcase(cycle, self.cycle)

    def has(self, cycle: str, name: str, submit: int | None) -> bool:
        return (
            (self.names is None or name in self.names)
            and self.has_cycle(cycle)
            and (self.job is None or fnmatchcase(f"{submit or 0:02d}", self.job))
        )


def select(run: RunDir, reader: Reader, text: str) -> Selection:
    """Raises WeirError, with the nearest name, if the pattern could never match."""
    pattern = parse_pattern(text)
    if pattern.cycle_selector or pattern.task_selector or pattern.job_selector:
        raise WeirError(f'"{text}" selects by state, which only the task pool has; leave it out')
    cycle, name = pattern.cycle, pattern.task or "*"
    refuse_if_pruned(reader, run.id, cycle)
    in_range = None
    if range_ends(cycle):
        cycle, in_range = "*", _range_test(reader, cycle)
    # Most patterns are spelt as the run spells them, and need no definition.
    if name == "*" and (is_glob(cycle) or reader.has_cycle(cycle)):
        names = None
    elif reader.tasks(cycle, name):
        names = frozenset([name])
    else:
        cycle, names = _consult_definition(run, reader, cycle, name, text)
    selection = Selection(cycle, names, pattern.job, in_range)
    if pattern.job != "NN":
        return selection
    if not selection.exact:
        raise WeirError(f'NN is the latest job of one task, and "{text}" may be several')
    latest = max((job.submit for job in reader.jobs(*selection.exact)), default=1)
    return selection._replace(job=f"{latest:02d}")


def _definition(reader: Reader) -> Definition:
    from workflow.store.restore import stored_definition

    if (applied := reader.definition()) is None:
        raise NeverStarted
    return stored_definition(applied)


def _range_test(reader: Reader, text: str) -> Callable[[str], bool]:
    from workflow.cycling.ranges import named_point, parse_range

    definition = _definition(reader)
    cycling, bounds = definition.cycling, (definition.initial_point, definition.final_point)
    span = parse_range(text, lambda end: named_point(end, cycling, *bounds))
    assert span is not None
    return lru_cache(maxsize=1024)(lambda cycle: span.has(cycling.parse_point(cycle)))


def _consult_definition(
    run: RunDir, reader: Reader, cycle: str, name: str, text: str
) -> tuple[str, frozenset[str] | None]:
    from workflow.definition.errors import suggestion

    definition = _definition(reader)
    point = {"^": definition.initial_point, "$": definition.final_point}.get(cycle)
    if point is None and not is_glob(cycle):
        point = definition.cycling.parse_point(cycle)
    if point is not None:
        cycle = definition.cycling.format_point(point)
    # A reload may have dropped a task that has a history.
    past = reader.task_names(None if point is None else cycle)
    names = _members(definition, name) | {each for each in past if fnmatchcase(each, name)}
    if definition.items:
        names |= _items(definition, name, past if is_glob(name) else past | {name}, names)
    if not names:
        hint = suggestion(name, [*definition.tasks, *definition.families, *past])
        raise WeirError(describe_miss(text, hint or f"`weir list {run.id}` lists the tasks"))
    if point is not None and past.isdisjoint(names):
        tasks = filter(None, map(definition.task_named, names))
        sequences = {each for task in tasks for each in task.sequences}
        if not any(point in sequence for sequence in sequences):
            raise WeirError(describe_miss(text, f"the graph has no such task in cycle {cycle}"))
    return cycle, None if name == "*" else frozenset(names)


def _items(definition: Definition, glob: str, candidates: set[str], written: set[str]) -> set[str]:
    """Those that are items of the `written` templates, or whose name or family fits the glob."""
    tasks = filter(None, map(definition.task_named, candidates))
    return {
        task.name
        for task in tasks
        if task.key is not None
        and (task.written_name in written or fnmatch_filter((task.name, *task.ancestors), glob))
    }


def _members(definition: Definition, glob: str) -> set[str]:
    names = {name for name in definition.tasks if fnmatchcase(name, glob)}
    for family, members in definition.families.items():
        if fnmatchcase(family, glob):
            names.update(members)
    return names
