"""The immutable result of reading a workflow.

Everything here is N + M for `A:succeed-all => B`: one `Dependency` has N triggers and M targets,
and the tasks on both sides point at that one object.

Nothing here is ever changed. The classes that exist once per task are not `frozen` only because
a frozen dataclass takes five times as long to make.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from workflow.cycling.model import Cycling, Interval, Offset, Point, Sequence
from workflow.definition.housekeeping import Retention
from workflow.definition.options import LoadOptions
from workflow.definition.parameters import NameOrigins
from workflow.definition.settings.runtime import TaskSettings
from workflow.definition.settings.scheduler import SchedulerSettings
from workflow.definition.settings.schema import SettingValues
from workflow.definition.settings.typed import overridden
from workflow.definition.site import Site
from workflow.definition.text.completion import (
    holds,
    indispensable,
    names_in,
    parse_completion,
    variable_for,
)
from workflow.definition.text.graph_syntax import Expression
from workflow.definition.text.item_names import ItemParameter, Template, TemplateIndex

XtriggerArgument = str | int | float | bool | None

STANDARD_OUTPUTS = ("expired", "submitted", "submit-failed", "started", "succeeded", "failed")


class TaskTrigger(NamedTuple):
    """One output of one task. `output` is a standard output or a custom output's name."""

    task: str
    output: str
    offset: Offset | None = None


class AllOf(NamedTuple):
    terms: tuple[Condition, ...]
    symbol: str = "&"
    # A run-time parameter, if the one term is to be repeated for each key of its list.
    over: str = ""


class AnyOf(NamedTuple):
    terms: tuple[Condition, ...]
    symbol: str = "|"
    over: str = ""


Condition = TaskTrigger | AllOf | AnyOf


def triggers_of(condition: Condition) -> Iterator[TaskTrigger]:
    if isinstance(condition, TaskTrigger):
        yield condition
    else:
        for term in condition.terms:
            if isinstance(term, TaskTrigger):
                yield term
            else:
                yield from triggers_of(term)


def describe(condition: Condition) -> str:
    """A condition in the graph's own notation."""
    if isinstance(condition, TaskTrigger):
        offset = "" if condition.offset is None else f"[{condition.offset}]"
        return f"{condition.task}{offset}:{condition.output}"
    if condition.over:
        return describe(condition.terms[0])
    return f" {condition.symbol} ".join(
        describe(term) if isinstance(term, TaskTrigger) else f"({describe(term)})"
        for term in condition.terms
    )


class ItemUse(NamedTuple):
    """What a dependency has to do with lists."""

    # Whether any of its targets is a template.
    fans_out: bool
    # Whether each item has a condition of its own, as in `x<p> => y<p>`.
    keyed: bool
    # The lists that it waits for all or any items of: the parameter, and the items' offset.
    gathers: tuple[tuple[str, Offset | None], ...]
    # Whether it is a stand-in's wait for its own list, which no graph line states.
    awaits_list: bool = False


@dataclass(slots=True, eq=False)
class Dependency:
    """Every task that waits for one condition on one sequence. Compared by identity.

    Families and `:finish` are already expanded in the condition.
    """

    condition: Condition
    sequence: Sequence
    targets: tuple[str, ...]
    suicide: bool = False
    # The wait of a sequential task for its previous instance, which no graph line states.
    implicit: bool = False
    # The condition as written, with families unexpanded, if it names any.
    label: str = ""
    # None unless it names a template.
    items: ItemUse | None = None


@dataclass(frozen=True, slots=True)
class XtriggerDef:
    """`label = function(args):interval`. Templates such as `%(point)s` are still in the text."""

    label: str
    function: str
    args: tuple[XtriggerArgument, ...] = ()
    kwargs: Mapping[str, XtriggerArgument] = field(default_factory=dict)
    interval_seconds: float = 10.0
    sequential: bool = False
    # Set for `wall_clock` and for clock-triggered special tasks, which are timers and no calls.
    clock_offset: Interval | None = None


@lru_cache(maxsize=1024)
def _is_met(expression: Expression, outputs: frozenset[str]) -> bool:
    """Cached: every task asks as it ends, and about the same few sets."""
    return holds(expression, set(map(variable_for, outputs)))


class Completion:
    """When a task's outputs are complete: its `completion` setting, or what the graph implies."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._expression = parse_completion(text)
        # As the expression spells them: `submit_failed`, not `submit-failed`.
        self.names = names_in(self._expression)

    def is_met(self, outputs: Iterable[str]) -> bool:
        return _is_met(self._expression, frozenset(outputs))

    def needed_of(self, outputs: frozenset[str]) -> frozenset[str]:
        """Of the names that it has, those without any one of which these outputs do not meet it."""
        found = indispensable(self._expression, set(map(variable_for, outputs)))
        return self.names if found is None else frozenset(found)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Completion) and self._expression == other._expression

    def __hash__(self) -> int:
        return hash(self._expression)

    def __repr__(self) -> str:
        return f"Completion({self.text!r})"


@dataclass(slots=True, eq=False)
class Namespace:
    """What a name under `[runtime]` resolves to. Names that resolve alike share one."""

    # As inherited; `root` has none.
    parents: tuple[str, ...]
    ancestors: tuple[str, ...]
    first_parents: tuple[str, ...]
    # Only what is written for it or inherited by it.
    sparse: SettingValues
    settings: TaskSettings


@dataclass(slots=True, eq=False)
class TaskDef:
    """One task of the graph. Equal parts are shared between TaskDefs, to keep big ones small."""

    name: str
    # Inherited `[runtime]` settings, with the site's `[task events]` beneath them.
    settings: TaskSettings
    # Families in resolution order, nearest first, ending in `root`; without the task's own name.
    ancestors: tuple[str, ...]
    # The line of first parents, which displays use; ends in `root`.
    first_parents: tuple[str, ...]
    parameters: Mapping[str, int | str]
    sequences: tuple[Sequence, ...]
    dependencies: tuple[Dependency, ...]
    # By output: who waits for it, and through which offset.
    children: Mapping[str, tuple[tuple[Dependency, Offset | None], ...]]
    # Custom outputs: name to message.
    outputs: Mapping[str, str]
    # The outputs that skip mode completes unless it is told others; includes `succeeded`/`failed`.
    required_outputs: frozenset[str]
    completion: Completion
    queue: str = "default"
    xtriggers: tuple[tuple[Sequence, XtriggerDef], ...] = ()
    external_triggers: tuple[str, ...] = ()
    expire_offset: Interval | None = None
    sequential: bool = False
    # Set for a template, and for each of its items, which also has a key.
    template: Template | None = None
    key: str | None = None
    # What an item or a stand-in was made from.
    written: TaskDef | None = None

    @property
    def written_name(self) -> str:
        """The name that the definition has it under."""
        return self.template.name if self.template else self.name

    @property
    def naming(self) -> tuple[str, str] | None:
        """What stands before and after a key in the names of its items."""
        return (self.template.before, self.template.after) if self.template else None

    @property
    def stands_in(self) -> bool:
        """Whether, in a pool, it takes the place of a template's items while there are none."""
        return self.template is not None and self.key is None

    def namespaces(self) -> tuple[str, ...]:
        """Its families from `root` down, then itself. An item's templates go before its names."""
        names = (*reversed(self.ancestors), self.name)
        if self.written is None:
            return names
        pairs = zip(self.written.namespaces(), names, strict=True)
        return tuple({name: None for pair in pairs for name in pair})

    def item(self, key: str) -> TaskDef:
        """One of this template's."""
        assert self.template
        name, parameter = self.template.name_of(key), self.template.parameter
        item = replace(self, name=name, key=key, written=self)
        item.parameters = {**self.parameters, parameter.name: key}
        if any("<" in family for family in self.ancestors):
            item.ancestors = tuple([parameter.fill(each, key) for each in self.ancestors])
            item.first_parents = tuple([parameter.fill(each, key) for each in self.first_parents])
        if self.name in (url := self.settings.meta["URL"]):
            meta = {"URL": url.replace(self.name, name)}
            item.settings = overridden(self.settings, {"meta": meta})
        return item


@dataclass(frozen=True, slots=True, eq=False)
class Items:
    """The parameters whose values come from tasks, and the tasks that have them."""

    parameters: Mapping[str, ItemParameter]
    # By task: the parameters that its job makes a list for.
    made_by: Mapping[str, tuple[ItemParameter, ...]]
    # By parameter: its templates that are tasks of the graph, and those that are families.
    tasks: Mapping[str, tuple[Template, ...]]
    families: Mapping[str, tuple[Template, ...]]
    task_index: TemplateIndex
    family_index: TemplateIndex
    # By task: the parameters whose producer always comes before it in its own cycle.
    follows: Mapping[str, tuple[ItemParameter, ...]]


@dataclass(frozen=True, slots=True, eq=False)
class Definition:
    # After includes and Jinja2.
    text: str
    # `meta`, `scheduler` (with the site's events and mail beneath it) and `scheduling`, as
    # `config` prints them and a reload compares them.
    settings: SettingValues
    meta: Mapping[str, str]
    scheduler: SchedulerSettings
    site: Site
    cycling: Cycling
    initial_point: Point
    final_point: Point | None
    # From the definition's `stop after cycle point` and `hold after cycle point`.
    stop_point: Point | None
    hold_point: Point | None
    # A number of further cycles, or a span.
    runahead_limit: int | Interval
    sequences: tuple[Sequence, ...]
    tasks: Mapping[str, TaskDef]
    dependencies: tuple[Dependency, ...]
    # Family (`root` too) to all of the graph's tasks beneath it.
    families: Mapping[str, tuple[str, ...]]
    # Queue to limit; 0 is no limit.
    queues: Mapping[str, int]
    template_variables: Mapping[str, object]
    # The `[env]` of rose-suite.conf, which the scheduler and its handlers run with.
    environment: Mapping[str, str]
    # What it was read with.
    options: LoadOptions
    warnings: tuple[str, ...] = ()
    retention: Retention = field(default_factory=Retention)
    name_origins: NameOrigins = field(default_factory=NameOrigins)
    # Every task and family, with those that the graph does not use.
    namespaces: Mapping[str, Namespace] = field(default_factory=dict)
    # The xtriggers that some task waits for, by label.
    xtriggers: Mapping[str, XtriggerDef] = field(default_factory=dict)
    # None for a workflow with no run-time parameter.
    items: Items | None = None

    def task_named(self, name: str) -> TaskDef | None:
        """A task of the graph or, going by its name alone, an item."""
        if name in self.tasks or self.items is None:
            return self.tasks.get(name)
        for template, key in self.items.task_index.readings(name):
            return self.tasks[template.name].item(key)
        return None
