"""The immutable result of reading a workflow.

Everything here is N + M for `A:succeed-all => B`: one `Dependency` has N triggers and M targets,
and the tasks on both sides point at that one object.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from workflow.cycling.model import Cycling, Interval, Offset, Point, Sequence

if TYPE_CHECKING:
    from workflow.definition.site import Site

# Nested and keyed by the names that users write, with every default filled in. Durations are
# float seconds, lists are tuples (`3*PT1M` expanded), and what is unset is None or empty.
Settings = Mapping[str, Any]

STANDARD_OUTPUTS = ("expired", "submitted", "submit-failed", "started", "succeeded", "failed")


class Trigger(NamedTuple):
    """One output of one task. `output` is a standard output or a custom output's name."""

    task: str
    output: str
    offset: Offset | None = None


class AllOf(NamedTuple):
    terms: tuple[Condition, ...]
    symbol: str = "&"


class AnyOf(NamedTuple):
    terms: tuple[Condition, ...]
    symbol: str = "|"


Condition = Trigger | AllOf | AnyOf


def triggers_of(condition: Condition) -> Iterator[Trigger]:
    if isinstance(condition, Trigger):
        yield condition
    else:
        for term in condition.terms:
            yield from triggers_of(term)


@dataclass(frozen=True, slots=True, eq=False)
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


@dataclass(frozen=True, slots=True)
class XtriggerDef:
    """`label = function(args):interval`. Templates such as `%(point)s` are still in the text."""

    label: str
    function: str
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    interval_seconds: float = 10.0
    sequential: bool = False
    # Set for `wall_clock` and for clock-triggered special tasks, which are timers and no calls.
    clock_offset: Interval | None = None


class Completion:
    """When a task's outputs are complete: its `completion` setting, or what the graph implies."""

    def __init__(self, text: str) -> None:
        # The text has been checked to hold only output names, `and`, `or` and brackets.
        self.text = text

    def is_met(self, outputs: frozenset[str]) -> bool:
        raise NotImplementedError


@dataclass(frozen=True, slots=True, eq=False)
class TaskDef:
    """One task of the graph. Equal parts are shared between TaskDefs, to keep big ones small."""

    name: str
    # Inherited `[runtime]` settings, with the site's `[task events]` beneath them.
    runtime: Settings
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


@dataclass(frozen=True, slots=True, eq=False)
class Definition:
    # After includes and Jinja2.
    text: str
    # `meta`, `scheduler` (with the site's events and mail beneath it) and `scheduling`.
    settings: Settings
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
    template_variables: Mapping[str, Any]
    # The `[env]` of rose-suite.conf, which the scheduler and its handlers run with.
    environment: Mapping[str, str]
    warnings: tuple[str, ...] = ()
