"""What a task's next job is taken to do: how long it takes, what it completes and how it ends."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property
from statistics import median
from typing import NamedTuple

from workflow.base.forecasts import Habits, Usual
from workflow.base.states import RunMode, TaskState
from workflow.definition.model import TaskDef
from workflow.pool.jobs.simulation import run_length
from workflow.pool.model.graph import Graph

_STARTED = frozenset({"submitted", "started"})
_FAILED = _STARTED | {"failed"}


class Conduct(NamedTuple):
    usual: Usual
    ending: TaskState
    # Its custom outputs, in order. Those with no time in `usual` come at its end.
    outputs: tuple[str, ...]


class Conducts:
    def __init__(self, graph: Graph, mode: RunMode, habits: Habits) -> None:
        self._graph = graph
        self._mode = mode
        self._habits = habits
        self._known: dict[str, Conduct | None] = {}

    def of(self, taskdef: TaskDef) -> Conduct | None:
        """None if there is no history to go by."""
        if taskdef.name not in self._known:
            self._known[taskdef.name] = self._work_out(taskdef)
        return self._known[taskdef.name]

    def _work_out(self, taskdef: TaskDef) -> Conduct | None:
        usual, ending = self._habits.successes.get(taskdef.name), TaskState.SUCCEEDED
        failure = self._habits.failures.get(taskdef.name)
        usually_fails = failure and failure.jobs > (usual.jobs if usual else 0)
        if usually_fails and taskdef.completion.is_met(_FAILED):
            usual, ending = failure, TaskState.FAILED
        if self._mode is RunMode.SIMULATION or (self._mode is RunMode.DUMMY and not usual):
            length = run_length(taskdef.settings)
            return Conduct(Usual(0.0, length), ending, tuple(taskdef.outputs))
        if usual is None and (taskdef.parameters or taskdef.template):
            usual = self._of_siblings.get(_kind(taskdef))
        return usual and Conduct(usual, ending, _outputs(taskdef, usual, ending))

    def instant(self, taskdef: TaskDef) -> Conduct:
        """For a task with no history, where it is to take no time."""
        usual = Usual(0.0, 0.0)
        ending = TaskState.FAILED if "failed" in taskdef.required_outputs else TaskState.SUCCEEDED
        return Conduct(usual, ending, _outputs(taskdef, usual, ending))

    @cached_property
    def _of_siblings(self) -> dict[Hashable, Usual]:
        known = defaultdict(list)
        for name, usual in self._habits.successes.items():
            if (taskdef := self._graph.named(name)) and taskdef.parameters:
                known[_kind(taskdef)].append(usual)
        return {kind: _typical(usuals) for kind, usuals in known.items()}


def _kind(taskdef: TaskDef) -> Hashable:
    """Equal for tasks that differ only in the values of their parameters."""
    if taskdef.template:
        return taskdef.template.name
    return tuple(taskdef.parameters), taskdef.settings.script, taskdef.first_parents


def _typical(usuals: list[Usual]) -> Usual:
    durations = sorted(each.duration for each in usuals)
    # About ten of them, evenly spread.
    spread = durations[:: max(len(durations) // 10, 1)]
    return Usual(median(each.wait for each in usuals), median(durations), spread, usuals[0].outputs)


def _outputs(taskdef: TaskDef, usual: Usual, ending: TaskState) -> tuple[str, ...]:
    if not taskdef.outputs:
        return ()
    chosen = [o for o in taskdef.outputs if o in usual.outputs or o in taskdef.required_outputs]
    for output in taskdef.outputs:
        if output not in chosen and not taskdef.completion.is_met(_STARTED | {ending, *chosen}):
            chosen.append(output)
    return tuple(chosen)
