"""`set --pre`: satisfy prerequisites and xtriggers by hand."""

from collections.abc import Iterator
from itertools import islice

from workflow.base.errors import WeirError
from workflow.cycling.model import CyclingError, Point
from workflow.definition.items.stand_ins import is_list
from workflow.definition.model import Dependency, TaskDef, TaskTrigger
from workflow.definition.text.qualifiers import SHORT
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.graph.matching import Match
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.gate import NO_OVERRIDES, OVERRIDE_ALL, Prerequisite, Shape, item_key
from workflow.pool.model.record import NO_FLOWS, Flows, describe_flows
from workflow.pool.model.task import Task
from workflow.pool.parts import Parts

_XTRIGGER = "xtrigger/"


class NamedPrerequisites:
    """What `--pre` names. Looking at a task adds to `used`, and to `known` for hints."""

    def __init__(self, pool: Parts, given: list[str], used: set[str], known: set[str]) -> None:
        self._wanted = {_parse_prerequisite(pool, t): t for t in given if _names_task_output(t)}
        self._labels = [_xtrigger_label(text) for text in given if text.startswith(_XTRIGGER)]
        self.everything = "all" in given
        self._used, self._known = used, known
        self._shapes: dict[tuple[Dependency, Point, str | None], Shape] = {}
        if self.everything:
            used.add("all")

    def inputs_of(self, pool: Parts, taskdef: TaskDef, cycle: Cycle) -> set[Prerequisite]:
        self._known.add("all")
        found = set()
        for dependency in pool.graph.dependencies(taskdef, cycle) if self._wanted else ():
            shape = self._shape(pool, dependency, cycle.point, item_key(dependency, taskdef))
            for offset in shape.offsets:
                point = cycle.point if offset is None else offset.upstream(cycle.point)
                for wanted, text in self._wanted.items():
                    if wanted[0] == point and (*wanted[1:], offset) in shape.leaves:
                        found.add(wanted)
                        self._used.add(text)
            for name, output, offset in islice(_outputs_in(shape), 1):
                point = cycle.point if offset is None else offset.upstream(cycle.point)
                if point is not None:
                    self._known.add(f"{pool.graph.label(point)}/{name}:{output}")
        return found

    def _shape(self, pool: Parts, dependency: Dependency, point: Point, item: str | None) -> Shape:
        if not dependency.items:
            return pool.gates.shape(dependency)
        if (key := (dependency, point, item)) not in self._shapes:
            self._shapes[key] = pool.gates.view(dependency, point, NO_FLOWS, item=item).shape
        return self._shapes[key]

    def signatures_of(self, pool: Parts, taskdef: TaskDef, point: Point) -> list[str]:
        found = []
        for need in pool.xtriggers.needs(taskdef, point) if self._labels else ():
            self._known.add(_XTRIGGER + need.label)
            for label in {need.label, "all"}.intersection(self._labels):
                found.append(need.signature)
                self._used.add(_XTRIGGER + label)
        return found

    def ends_retry_delay(self, task: Task | None) -> bool:
        """To Cylc, the delay is an xtrigger."""
        ends = task is not None and task.retry_at is not None and "all" in self._labels
        if ends:
            self._used.add(_XTRIGGER + "all")
        return ends


def satisfy(
    pool: Parts,
    each: Match,
    flows: Flows,
    wait: bool,
    named: NamedPrerequisites,
    reply: ReplyBuilder,
) -> None:
    task = each.task
    taskdef = task.taskdef if task else pool.graph.at(*each.key)
    inputs = named.inputs_of(pool, taskdef, each.cycle)
    signatures = named.signatures_of(pool, taskdef, each.cycle.point)
    delayed = named.ends_retry_delay(task)
    if not (inputs or signatures or delayed or named.everything):
        reply.unchanged(each.id, "it has none of those prerequisites")
        return
    if task is None and each.record and (run := each.record.run_in(flows)) and run.departure:
        why = f"it has finished in {describe_flows(run.flows)}; trigger runs it again"
        reply.unchanged(each.id, why)
        return
    before = task and (task.overrides, len(task.satisfied))
    overrides = task.overrides if task else NO_OVERRIDES
    overrides = (
        OVERRIDE_ALL if named.everything or overrides is OVERRIDE_ALL else overrides | inputs
    )
    if task is None:
        task = pool.spawner.spawn(each.cycle, taskdef, flows, overrides, wait)
    else:
        pool.members.set_overrides(task, overrides)
    for signature in signatures:
        if signature in task.unsatisfied:
            pool.xtriggers.satisfy(task, signature)
    if delayed:
        pool.retries.end_delay(task)
    if not delayed and before == (task.overrides, len(task.satisfied)):
        reply.unchanged(each.id, "those prerequisites are already satisfied")
    else:
        more = task.closed_gates or task.unsatisfied
        reply.changed(each.id, "satisfied, but it has more" if more else "prerequisites satisfied")


def _outputs_in(shape: Shape) -> Iterator[TaskTrigger]:
    return (leaf for leaf in shape.leaves if not is_list(leaf.output))


def _names_task_output(text: str) -> bool:
    return text != "all" and not text.startswith(_XTRIGGER)


def _xtrigger_label(text: str) -> str:
    return text.removeprefix(_XTRIGGER).removesuffix(":succeeded")


def _parse_prerequisite(pool: Parts, text: str) -> Prerequisite:
    cycle, slash, rest = text.strip("/").partition("/")
    name, _, output = rest.partition(":")
    if not (slash and name):
        raise WeirError(f'"{text}" is not a prerequisite: write CYCLE/TASK[:OUTPUT], or "all"')
    if output and is_list(output):
        raise WeirError(f'"{text}" is a list, not an output: give it with `weir set --items`')
    try:
        return pool.graph.parse_point(cycle), name, SHORT.get(output, output or "succeeded")
    except CyclingError as error:
        raise WeirError(f'in the prerequisite "{text}": {error}') from None
