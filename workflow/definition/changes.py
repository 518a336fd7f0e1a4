"""What differs between two definitions of one workflow, as `reload` and `plan` report it.

Tasks share their parts, so each part is compared once, however many tasks have it.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from workflow.definition.model import (
    Condition,
    Definition,
    Dependency,
    TaskDef,
    TaskTrigger,
    XtriggerDef,
)
from workflow.definition.settings.runtime import TaskSettings
from workflow.definition.settings.schema import SettingValues, format_path

_Part = TypeVar("_Part")
# These reach the comparison through the tasks that they shape.
_PER_TASK = ("graph", "special tasks", "xtriggers")


class DefinitionChanges(NamedTuple):
    """Sorted task names. A task is not changed by what happens downstream of it."""

    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    # Run-wide settings, as in `[scheduling]runahead limit`.
    settings: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed or self.settings)


def compare(old: Definition, new: Definition) -> DefinitionChanges:
    before, after = old.tasks, new.tasks
    comparer = _TaskComparer()
    changed = [
        name
        for name, task in after.items()
        if name in before and not comparer.alike(before[name], task)
    ]
    return DefinitionChanges(
        tuple(sorted(after.keys() - before.keys())),
        tuple(sorted(before.keys() - after.keys())),
        tuple(sorted(changed)),
        tuple(sorted(_differences(_run_wide(old), _run_wide(new), ()))),
    )


class _TaskComparer:
    """Remembers its work by the identity of parts, which both definitions keep alive."""

    def __init__(self) -> None:
        self._known: dict[tuple[object, int, int], bool] = {}
        self._numbers: dict[Hashable, int] = {}
        self._numbered: dict[Dependency, int] = {}

    def alike(self, old: TaskDef, new: TaskDef) -> bool:
        return (
            self._same(_settings_key, old.settings, new.settings)
            and self._same(self._waits_key, old.dependencies, new.dependencies)
            and self._same(_sequences_key, old.sequences, new.sequences)
            and self._same(_xtriggers_key, old.xtriggers, new.xtriggers)
            and old.ancestors == new.ancestors
            and old.parameters == new.parameters
            and old.completion == new.completion
            and old.queue == new.queue
            and old.external_triggers == new.external_triggers
            and old.expire_offset == new.expire_offset
            and old.sequential == new.sequential
            and (old.template is None or old.naming == new.naming)
        )

    def _same(self, key: Callable[[_Part], object], old: _Part, new: _Part) -> bool:
        pair = (key, id(old), id(new))
        same = self._known.get(pair)
        if same is None:
            same = self._known[pair] = key(old) == key(new)
        return same

    def _waits_key(self, dependencies: tuple[Dependency, ...]) -> set[int]:
        return set(map(self._number, dependencies))

    def _number(self, dependency: Dependency) -> int:
        """Equal for dependencies that ask the same, so a family's condition is walked once."""
        if dependency not in self._numbered:
            condition = _condition_key(dependency.condition)
            key = (str(dependency.sequence), dependency.suicide, condition)
            self._numbered[dependency] = self._numbers.setdefault(key, len(self._numbers))
        return self._numbered[dependency]


def _condition_key(condition: Condition) -> Hashable:
    if isinstance(condition, TaskTrigger):
        return condition.task, condition.output, str(condition.offset or "")
    return condition.symbol, condition.over, frozenset(map(_condition_key, condition.terms))


def _settings_key(settings: TaskSettings) -> object:
    # Jobs export these in the order in which they are written.
    return settings, list(settings.environment), list(settings.directives)


def _sequences_key(sequences: tuple[object, ...]) -> set[str]:
    return set(map(str, sequences))


def _xtriggers_key(xtriggers: tuple[tuple[object, XtriggerDef], ...]) -> object:
    return {(str(sequence), xtrigger.label): xtrigger for sequence, xtrigger in xtriggers}


def _run_wide(definition: Definition) -> SettingValues:
    scheduling = {k: v for k, v in definition.settings["scheduling"].items() if k not in _PER_TASK}
    scheduling["queues"] = {name: {"limit": limit} for name, limit in definition.queues.items()}
    # As resolved, since the command line and `now` decide them too.
    scheduling["initial cycle point"] = definition.initial_point
    scheduling["final cycle point"] = definition.final_point
    parameters = {
        name: {
            "from": (each.producer, each.offset is None),
            "limit": each.limit,
            "template": (each.prefix, each.suffix),
        }
        for name, each in (definition.items.parameters.items() if definition.items else ())
    }
    return {**definition.settings, "scheduling": scheduling, "task parameters": parameters}


def _differences(old: SettingValues, new: SettingValues, path: tuple[str, ...]) -> Iterator[str]:
    for name in old.keys() | new.keys():
        before, after = old.get(name), new.get(name)
        if isinstance(before, Mapping) or isinstance(after, Mapping):
            yield from _differences(before or {}, after or {}, (*path, name))
        elif before != after:
            yield format_path((*path, name))
