"""One copy of the pool, run forward in virtual time with each task taking its usual time.

Things happen one at a time, so whatever has just happened when a task is launched is what it
waited for last. Those causes, followed back, are the chain that decides a time.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from platforms.model import CancelRequest, FreeGrant, Grant
from workflow.base.forecasts import Habits, Wait
from workflow.base.states import FINAL_STATES, JobState, TaskState
from workflow.cycling.model import Point
from workflow.definition.model import Definition
from workflow.pool import start
from workflow.pool.deadlines.watch import has_finished
from workflow.pool.forecast.conduct import Conduct, Conducts
from workflow.pool.forecast.guesses import Guesses
from workflow.pool.forecast.parts import SilentJournal, VirtualParts
from workflow.pool.graph.lifecycle import TaskMove
from workflow.pool.model.job import Job, JobEnd
from workflow.pool.model.messages import Allocate, RunContext
from workflow.pool.model.need import Need
from workflow.pool.model.record import Departure, Record
from workflow.pool.model.rows import Archive, Stored
from workflow.pool.model.task import Task

if TYPE_CHECKING:
    from workflow.pool.forecast.capacity import Capacity

Key = tuple[Point, str]
_EARLY_OUTPUTS = ("submitted", "started")
_JOB_STATES = {TaskState.SUCCEEDED: JobState.SUCCEEDED, TaskState.FAILED: JobState.FAILED}


class Basis(NamedTuple):
    """A run as it was at one commit, and its history."""

    definition: Definition
    context: RunContext
    archive: Archive
    stored: Stored
    habits: Habits


@dataclass(slots=True)
class Passage:
    """A task's way through the estimate."""

    key: Key
    start: float
    # The task that let it go, or else what did.
    cause: Passage | Wait
    has_grant: bool = False
    finish: float | None = None


class ForwardRun:
    """In the best case, whatever blocks a task clears at once, and no history means no time."""

    def __init__(self, basis: Basis, now: float, most_tasks: int, best_case: bool = False) -> None:
        definition, context, archive, stored, habits = basis
        journal = SilentJournal(stored.last_seq, stored.facts)
        journal.now = self.began_at = now
        self.pool = pool = VirtualParts(journal, definition, context, archive)
        start.restore(pool, stored)
        pool.launcher.on_launch = self._launched
        self.conducts = Conducts(pool.graph, context.mode, habits)
        self.guesses = Guesses(pool.graph, context.mode, habits)
        # In the order in which they finish. A template does with the last of its items.
        self.finished: dict[Key, Passage] = {}
        self.without_history: set[Key] = set()
        self.is_cut_short = False
        # Whether a job or an xtrigger is awaited now, which may take longer than usual.
        self.can_slip = False
        self._arrivals = habits.arrivals
        self._allocation_waits = {} if best_case else dict(habits.allocation_waits)
        self._best_case = best_case
        self._tasks_left = most_tasks
        self._agenda: list[tuple[float, int, Passage | Wait, Callable[[], object]]] = []
        self._numbers = count()
        self._cause: Passage | Wait = Wait.NOTHING
        self._awaited: set[tuple[Task, str]] = set()
        self._wanted: set[Key] = set()
        self._unfinished_items: dict[Key, set[str]] = {}
        self._has_begun = self._has_grants = False

    def run(self, wanted: Iterable[Key] | None = None) -> None:
        """Until these have finished or been left behind; by default, until nothing moves."""
        if not self._has_begun:
            self._begin()
        pool, revision = self.pool, -1
        self._wanted = set(wanted or ()).difference(self.finished)
        last = max((point for point, _ in self._wanted), default=None)
        while wanted is None or self._wanted:
            is_busy = self._settle()
            if self._tasks_left < 0:
                self.is_cut_short = True
                return
            if is_busy:
                continue
            if last is not None and revision != pool.history.revision:
                revision = pool.history.revision
                pool.reach.forget()
                if (oldest := pool.reach.oldest_point()) is None or oldest > last:
                    return
            if (wanted is not None and not self._wanted) or not self._move_on():
                return

    @cached_property
    def _capacity(self) -> Capacity:
        # Most runs ask for no resources, and need not load this.
        from workflow.pool.forecast.capacity import Capacity

        self._has_grants = True
        return Capacity(self.pool.graph.definition.site, self.pool.context.capacity)

    def _begin(self) -> None:
        """As a restart would, but a stop that is under way or set for a time is passed over."""
        pool, self._has_begun = self.pool, True
        pool.status.assume_started()
        pool.walks.resume()
        for job in pool.jobs.live():
            if task := pool.jobs.task_of(job):
                self.can_slip = True
                if job.grant:
                    self._capacity.hold(job, job.grant)
                self._launched(task, job, job.grant)
            else:
                pool.job_lifecycle.succeed(job, JobEnd(self.began_at))
        if self._best_case:
            self._clear_blocks()
        for task in list(pool.history.tasks()):
            self._await_outside(task, is_asked=True)

    def _clear_blocks(self) -> None:
        pool = self.pool
        pool.status.resume()
        pool.holds.hold_after(None)
        pool.holds.future.clear()
        pool.holds.future_by_point.clear()
        for task in list(pool.history.tasks()):
            pool.holds.release(task)
            if task.state in FINAL_STATES and task.state is not TaskState.EXPIRED:
                pool.task_lifecycle.move(TaskMove.RERUN, task)

    def _settle(self) -> bool:
        """True if there is more to do at this moment."""
        pool, journal = self.pool, self.pool.journal
        is_busy = pool.settler.settle()
        changed = list(journal.records.unsaved)
        journal.records.unsaved.clear()
        journal.unsaved_jobs.clear()
        journal.unsaved_lists.clear()
        for record in changed:
            if not isinstance(record, Task):
                self._left(record)
            elif record.unsatisfied:
                self._await_outside(record, is_asked=False)
        for effect in journal.effects:
            if isinstance(effect, Allocate):
                self._await_allocation(effect.alloc.platform)
                self._capacity.ask(effect.alloc)
            elif isinstance(effect, CancelRequest | FreeGrant):
                self._capacity.release(effect.ticket)
        journal.effects.clear()
        for answer in self._capacity.answers(journal.now) if self._has_grants else ():
            pool.ledger.receive(answer)
            is_busy = True
        return is_busy

    def _await_allocation(self, platform: str) -> None:
        """Only the first is waited for. The platform then has all of its allocations."""
        if wait := self._allocation_waits.pop(platform, None):
            self.can_slip |= wait.asked_at is not None
            when = (wait.asked_at or self.pool.journal.now) + wait.usual_seconds
            self._capacity.close(platform)
            self._plan(when, Wait.RESOURCES, partial(self._capacity.open, platform))

    def _move_on(self) -> bool:
        """To the next thing that happens. False if nothing will."""
        journal, agenda = self.pool.journal, self._agenda
        timer = self.pool.timers.earliest()
        if agenda and agenda[0][0] <= (math.inf if timer is None else timer):
            when, _, self._cause, happen = heapq.heappop(agenda)
            journal.now = max(when, journal.now)
            happen()
        elif timer is not None:
            journal.now, self._cause = max(timer, journal.now), Wait.CLOCK
        else:
            return False
        return True

    def _plan(self, when: float, cause: Passage | Wait, happen: Callable[[], object]) -> None:
        heapq.heappush(self._agenda, (when, next(self._numbers), cause, happen))

    def _launched(self, task: Task, job: Job, grant: Grant | None) -> None:
        taskdef, now, key = task.taskdef, self.pool.journal.now, (task.point, task.name)
        self._tasks_left -= 1
        conduct = self.conducts.of(taskdef)
        if conduct is None and not self._best_case:
            self.without_history.add(key)
            return
        usual = (conduct := conduct or self.conducts.instant(taskdef)).usual
        if job.state is JobState.RUNNING and job.started_at is not None:
            begin, end = job.started_at, usual.end_of(job.started_at, now)
        else:
            begin = max(job.prepared_at + usual.wait, now)
            end = begin + usual.duration
        cause = Wait.RETRY if self._cause is Wait.CLOCK and task.tries else self._cause
        passage = Passage(key, begin, cause, grant is not None)
        for output in taskdef.children:
            if output in _EARLY_OUTPUTS:
                when = begin if output == "started" else now
            elif output in conduct.outputs:
                when = min(begin + usual.outputs.get(output, math.inf), end)
            else:
                continue
            self._plan(when, passage, partial(self._complete, task, output))
        self._plan(end, passage, partial(self._end, task, job, grant, conduct, passage))

    def _complete(self, task: Task, output: str) -> None:
        if task.job and output not in task.outputs:
            self.pool.outputs.complete(task, task.taskdef, output)

    def _end(
        self, task: Task, job: Job, grant: Grant | None, conduct: Conduct, passage: Passage
    ) -> None:
        pool = self.pool
        if grant:
            self._capacity.release(grant.ticket)
        job.skip_to(_JOB_STATES[conduct.ending])
        pool.jobs.close(job)
        if task.job is not job:
            pool.jobs.leftover_ended(job)
            return
        for output in conduct.outputs:
            self._complete(task, output)
        for output in _EARLY_OUTPUTS:
            if output in task.taskdef.completion.names:
                self._complete(task, output)
        due = pool.graph.lists_due(task.name, task.point)
        if due and conduct.ending is TaskState.SUCCEEDED:
            pool.fan_out.commit(task, {each: self.guesses.list_of(task, each) for each in due})
        pool.task_lifecycle.set_state(task, conduct.ending)
        self._finish(passage)

    def _left(self, record: Record) -> None:
        """A task in skip mode leaves with no job to end."""
        key = (record.point, record.name)
        has_run = record.departure is Departure.COMPLETE and record.state is not TaskState.EXPIRED
        if has_run and key not in self.finished:
            self._tasks_left -= 1
            self._finish(Passage(key, self.pool.journal.now, self._cause))

    def _finish(self, passage: Passage) -> None:
        passage.finish = self.pool.journal.now
        self.finished[passage.key] = passage
        self._wanted.discard(passage.key)
        if self.pool.graph.definition.items:
            self._finish_template(passage)

    def _finish_template(self, passage: Passage) -> None:
        pool, (point, name) = self.pool, passage.key
        if (key := (point, pool.graph.written_name(name))) == passage.key:
            return
        if key not in self._unfinished_items:
            names = pool.graph.names_at(*key)
            records = ((each, pool.history.record(point, each)) for each in names)
            self._unfinished_items[key] = {n for n, r in records if not (r and has_finished(r))}
        self._unfinished_items[key].discard(name)
        if not self._unfinished_items[key]:
            self.finished[key] = passage
            self._wanted.discard(key)

    def _await_outside(self, task: Task, is_asked: bool) -> None:
        """`is_asked` means that the real scheduler is waiting for these now."""
        if not task.unsatisfied or task.runahead or task.state is not TaskState.WAITING:
            return
        for need in self.pool.xtriggers.unmet(task):
            if need.due is None and (task, need.signature) not in self._awaited:
                self._awaited.add((task, need.signature))
                self.can_slip |= is_asked
                if (when := self._arrival(task, need, is_asked)) is not None:
                    cause = Wait.XTRIGGER if when > self.pool.journal.now else self._cause
                    self._plan(when, cause, partial(self._satisfy, task, need.signature))

    def _arrival(self, task: Task, need: Need, is_asked: bool) -> float | None:
        """None if history does not say."""
        now, key = self.pool.journal.now, (task.name, need.label if need.call else "")
        if (offset := self._arrivals.get(key)) is not None:
            usual = self.pool.schedule.wall_time(task.point) + offset
            if usual > now:
                return usual
        return now if self._best_case or (key in self._arrivals and not is_asked) else None

    def _satisfy(self, task: Task, signature: str) -> None:
        if signature in task.unsatisfied:
            self.pool.xtriggers.satisfy(task, signature)
