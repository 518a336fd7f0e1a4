"""Following a change through to its end: spawning, timers, the runahead limit and the queues.

Each kind of work waits for those before it, so a task is never launched while something that has
already happened could still remove it, expire it or merge a flow into it.
"""

from dataclasses import dataclass, field

from workflow.pool.admission.readiness import Readiness
from workflow.pool.admission.xtriggers import Xtriggers
from workflow.pool.graph.drops import Drops
from workflow.pool.graph.fan_out import FanOut
from workflow.pool.graph.gates import Gates
from workflow.pool.graph.lifecycle import TaskLifecycle
from workflow.pool.graph.runahead import Runahead
from workflow.pool.graph.spawning import Spawner
from workflow.pool.graph.withdrawals import Withdrawals
from workflow.pool.jobs.launch import Launcher
from workflow.pool.jobs.ledger import LedgerAnswers
from workflow.pool.model.journal import Journal
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timers

# A step visits about this many tasks and then lets commands in, however much is left to do.
BUDGET = 2000


@dataclass(eq=False)
class Settler:
    _journal: Journal
    _timers: Timers
    _xtriggers: Xtriggers
    _readiness: Readiness
    _gates: Gates
    _runahead: Runahead
    _tasks: TaskLifecycle
    _spawner: Spawner
    _fan_out: FanOut
    _drops: Drops
    _withdrawals: Withdrawals
    _launcher: Launcher
    _ledger: LedgerAnswers
    _reviewed: list[Task] = field(default_factory=list)

    def settle(self, launch: bool = True) -> bool:
        """Returns True if the budget ran out first."""
        left = BUDGET
        # Nothing in the loop moves them.
        self._runahead.follow_bounds()
        while True:
            self._follow_changes()
            if left <= 0:
                return True
            done = (
                self._spread(left)
                or self._timers.fire(self._journal.now, left)
                or self._runahead.release(left)
            )
            if not done:
                self._xtriggers.forget_unneeded()
                done = launch and (self._ledger.act(left) or self._launcher.release(left))
            if not done:
                return False
            left -= done

    def finish_walks(self) -> None:
        """Before a restart applies an edit, which a half-done walk would contradict."""
        self._runahead.follow_bounds()
        self._follow_changes()
        while self._spread(BUDGET):
            self._follow_changes()

    def review(self) -> None:
        """Put each task that has changed where it now belongs."""
        self._runahead.follow_bounds()
        if self._journal.records.woken:
            self._reviewed += self._readiness.review_woken()

    def _spread(self, most: int) -> int:
        """What is taken away goes first, since a walk would take it for still there."""
        return (
            self._drops.sweep(most)
            or self._withdrawals.sweep(most)
            or self._gates.wake_tasks(most)
            or self._spawner.walk(most)
        )

    def _follow_changes(self) -> None:
        """None of this is stored, so it is never left for another step."""
        doomed, woken = self._gates.doomed, self._journal.records.woken
        while woken or self._reviewed or doomed or self._fan_out.wants_review:
            if woken:
                self._reviewed += self._readiness.review_woken()
            while doomed:
                self._tasks.commit_suicide(doomed.popleft())
            reviewed, self._reviewed = self._reviewed, []
            for task in reviewed:
                self._spawner.pass_on(task)
            self._fan_out.review(reviewed)
