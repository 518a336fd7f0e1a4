"""`set --pre`: satisfy prerequisites and xtriggers by hand."""

from workflow.base.errors import WeirError
from workflow.cycling.model import CyclingError
from workflow.definition.text.qualifiers import SHORT
from workflow.pool import xtriggers
from workflow.pool.answers import Answer
from workflow.pool.matching import Match, parse_point
from workflow.pool.membership import resubscribe
from workflow.pool.readiness import consider
from workflow.pool.spawning import new_task, spawn
from workflow.pool.state import State
from workflow.pool.task import EVERYTHING, Flows, Prerequisite, Task, describe_flows

_XTRIGGER = "xtrigger/"


class NamedPrerequisites:
    """What `--pre` names. Looking at a task adds to `used`, and to `known` for hints."""

    def __init__(self, state: State, given: list[str], used: set[str], known: set[str]) -> None:
        self._wanted = {_parse_prerequisite(state, t): t for t in given if _names_task_output(t)}
        self._labels = [_xtrigger_label(text) for text in given if text.startswith(_XTRIGGER)]
        self.everything = "all" in given
        self._used, self._known = used, known
        if self.everything:
            used.add("all")

    def inputs_of(self, state: State, task: Task) -> set[Prerequisite]:
        self._known.add("all")
        found = set()
        cycle = state.history.cycle(task.point)
        for dependency in task.taskdef.dependencies if self._wanted else ():
            if not cycle.is_on(dependency.sequence):
                continue
            shape = state.gates.shape(dependency)
            for offset in shape.offsets:
                point = task.point if offset is None else offset.upstream(task.point)
                for wanted, text in self._wanted.items():
                    if wanted[0] == point and (*wanted[1:], offset) in shape.leaves:
                        found.add(wanted)
                        self._used.add(text)
            name, output, offset = next(iter(shape.leaves))
            point = task.point if offset is None else offset.upstream(task.point)
            if point is not None:
                self._known.add(f"{state.label(point)}/{name}:{output}")
        return found

    def signatures_of(self, state: State, task: Task) -> list[str]:
        found = []
        for need in xtriggers.needs_of(state, task) if self._labels else ():
            self._known.add(_XTRIGGER + need.label)
            for label in {need.label, "all"}.intersection(self._labels):
                found.append(need.signature)
                self._used.add(_XTRIGGER + label)
        if task.retry_at is not None and "all" in self._labels:
            self._used.add(_XTRIGGER + "all")
        return found

    @property
    def ends_retry_delay(self) -> bool:
        return "all" in self._labels


def satisfy(
    state: State, each: Match, flows: Flows, wait: bool, named: NamedPrerequisites, answer: Answer
) -> None:
    task = each.task or new_task(each.cycle, state.definition.tasks[each.name], flows)
    inputs, signatures = named.inputs_of(state, task), named.signatures_of(state, task)
    delayed = named.ends_retry_delay and task.retry_at is not None
    if not (inputs or signatures or delayed or named.everything):
        answer.left(each.id, "it has none of those prerequisites")
        return
    known = each.cycle.records.get(each.name)
    if each.task is None and known and (run := known.run_in(flows)) and run.ending:
        answer.left(
            each.id, f"it has finished in {describe_flows(run.flows)}; trigger runs it again"
        )
        return
    before = (each.task, task.overrides, task.satisfied)
    if named.everything:
        task.overrides = EVERYTHING
    elif inputs and task.overrides is not EVERYTHING:
        task.overrides |= inputs
    if each.task is None:
        task.flow_wait = wait
        spawn(state, each.cycle, task)
    else:
        resubscribe(state, task)
    for signature in signatures:
        if signature in task.unsatisfied:
            xtriggers.satisfy(state, task, signature)
    if delayed:
        state.timers.cancel("retry", task)
        task.retry_at = None
    consider(state, task)
    if not delayed and before == (each.task, task.overrides, task.satisfied):
        answer.left(each.id, "those prerequisites are already satisfied")
    else:
        more = task.closed_gates or task.unsatisfied
        answer.did(each.id, "satisfied, but it has more" if more else "prerequisites satisfied")


def _names_task_output(text: str) -> bool:
    return text != "all" and not text.startswith(_XTRIGGER)


def _xtrigger_label(text: str) -> str:
    return text.removeprefix(_XTRIGGER).removesuffix(":succeeded")


def _parse_prerequisite(state: State, text: str) -> Prerequisite:
    cycle, slash, rest = text.strip("/").partition("/")
    name, _, output = rest.partition(":")
    if not (slash and name):
        raise WeirError(f'"{text}" is not a prerequisite: write CYCLE/TASK[:OUTPUT], or "all"')
    try:
        return parse_point(state, cycle), name, SHORT.get(output, output or "succeeded")
    except CyclingError as error:
        raise WeirError(f'in the prerequisite "{text}": {error}') from None
