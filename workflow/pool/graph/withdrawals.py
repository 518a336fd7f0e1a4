"""Taking back the waiting tasks that are in the pool only because of outputs that are now gone."""

from collections.abc import Collection, Iterable

from workflow.base.states import TaskState
from workflow.cycling.model import Point
from workflow.pool.admission.holds import Holds
from workflow.pool.graph.gates import Gates, is_wide
from workflow.pool.graph.members import Members
from workflow.pool.graph.parents import Parents
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.gate import Gate
from workflow.pool.model.history import History
from workflow.pool.model.journal import Journal
from workflow.pool.model.record import Flows
from workflow.pool.model.task import Task


class Withdrawals(StoredFields):
    # Too many for one step: the flows that lost the outputs, or None for all, and the tasks.
    withdrawing: list[tuple[list[int] | None, list[tuple[Point, str]]]] | None = stored()

    def __init__(
        self,
        journal: Journal,
        history: History,
        holds: Holds,
        gates: Gates,
        parents: Parents,
        members: Members,
    ) -> None:
        super().__init__(journal)
        self._history = history
        self._holds = holds
        self._gates = gates
        self._parents = parents
        self._members = members
        # How many of the first have been looked at. A restart looks again, which does no harm.
        self._swept = 0

    def consider(self, tasks: Collection[Task], flows: Flows | None) -> None:
        """These have each lost an input."""
        if is_wide(tasks):
            keys = [(task.point, task.name) for task in tasks]
            entry = (None if flows is None else sorted(flows), keys)
            self.withdrawing = [*(self.withdrawing or ()), entry]
        else:
            self._withdraw(tasks, flows)

    def sweep(self, most: int) -> int:
        """Look at up to `most` of those that were put off. Returns how many."""
        if not self.withdrawing:
            return 0
        (flows, keys), *later = self.withdrawing
        batch = keys[self._swept : self._swept + most]
        tasks = [task for key in batch if (task := self._history.task(*key))]
        self._withdraw(tasks, None if flows is None else frozenset(flows))
        self._swept += len(batch)
        if self._swept == len(keys):
            self._swept, self.withdrawing = 0, later or None
        return len(batch)

    def _withdraw(self, tasks: Iterable[Task], flows: Flows | None) -> None:
        fed: dict[Gate, bool] = {}
        for task in tasks:
            if self._has_no_cause(task, flows, fed):
                # It may well spawn again, when what was removed runs again.
                if task.held:
                    self._holds.set_future(task.point, task.name, True)
                self._members.withdraw(task)

    def _has_no_cause(self, task: Task, flows: Flows | None, fed: dict[Gate, bool]) -> bool:
        if (
            task.state is not TaskState.WAITING
            or task.manual
            or task.overrides
            or task.outputs
            or task.retry_at
        ):
            return False
        if flows is not None and not task.flows <= flows:
            return False
        for gate in task.gates:
            if gate not in fed:
                fed[gate] = self._gates.has_spawning_input(gate)
            if fed[gate]:
                return False
        return not self._parents.is_parentless(task.taskdef, task.point)
