"""Completing an output: gates get it at once, and its children are spawned in their turn."""

from workflow.base.states import FINAL_STATES
from workflow.cycling.model import Point
from workflow.definition.model import TaskDef
from workflow.pool.graph.borrowing import Borrowing
from workflow.pool.graph.gates import Gates
from workflow.pool.graph.walks import Walks
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.journal import Journal
from workflow.pool.model.record import Record, Run
from workflow.pool.model.task import Task

# Each final state is also the name of an output.
FINAL_OUTPUTS: frozenset[str] = frozenset(map(str, FINAL_STATES))


class Outputs:
    def __init__(
        self,
        journal: Journal,
        graph: Graph,
        history: History,
        gates: Gates,
        walks: Walks,
        borrowing: Borrowing,
    ) -> None:
        self._journal = journal
        self._graph = graph
        self._history = history
        self._gates = gates
        self._walks = walks
        self._borrowing = borrowing

    def complete(self, record: Record, taskdef: TaskDef, output: str) -> None:
        """A task that runs again completes its outputs again, for the flows that it has by then."""
        record.add_output(output, self._journal.seq, self._history.last_removal)
        if output in taskdef.children:
            self._announce(taskdef, record.point, record, output)

    def announce_all(self, taskdef: TaskDef, point: Point, run: Run) -> None:
        for output in sorted(run.outputs):
            self._announce(taskdef, point, run, output)

    def share(self, task: Task) -> None:
        """The outputs that a task already has now belong to the flows that it has gained, too."""
        for output in sorted(task.outputs):
            self._gates.announce(task.taskdef, task.point, task, output)

    def _announce(self, taskdef: TaskDef, point: Point, run: Run, output: str) -> None:
        if run.flows and not run.flow_wait:
            if self._graph.definition.items:
                self._borrowing.for_follower(taskdef, point, run.flows)
                self._gates.follow_producer(taskdef.name, point)
            self._gates.announce(taskdef, point, run, output)
            self._walks.plan(taskdef, point, output, run.flows)


def is_complete(run: Run, taskdef: TaskDef) -> bool:
    if run.state not in FINAL_OUTPUTS:
        return False
    outputs = run.outputs
    if len(outputs & FINAL_OUTPUTS) > 1:
        # How an earlier job ended says nothing of the latest.
        return taskdef.completion.is_met(outputs - FINAL_OUTPUTS | {run.state})
    return taskdef.completion.is_met(outputs)


def missing_outputs(task: Task) -> list[str]:
    """What an incomplete task was required to complete, and has not."""
    have = task.outputs - FINAL_OUTPUTS | {task.state}
    return sorted(task.taskdef.required_outputs - have)
