"""The run that a question is about, and the commands that act on it."""

import shlex
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from workflow.base.ids import TaskId
from workflow.cycling.model import Point
from workflow.pool.model.gate import Gate
from workflow.pool.model.record import Record
from workflow.pool.model.task import Task
from workflow.pool.parts import Parts
from workflow.pool.queries.why.model import Advice, Subject

# A restarted run that gives up sooner than this could be gone before the next command.
_SAFE_TIMEOUT_SECONDS = 60.0
MOST_HOLDERS = 200


class Question:
    """`live` is False for a pool that was read from a database."""

    def __init__(self, pool: Parts, now: float) -> None:
        self.pool = pool
        self.now = now
        self.live = pool.status.started
        self.label = pool.graph.label
        self.workflow = pool.context.workflow_id
        # The gates of tasks outside the pool, shared as those in the pool are.
        self.views: dict[object, Gate] = {}
        # Inputs and rows that have been read, for the trace's budget.
        self.cost = 0
        self._holders: dict[object, list[Subject]] = {}

    @cached_property
    def stop_point(self) -> Point | None:
        """The one in force or, since reaching it clears it, the one that ended the run."""
        reached = self.pool.status.reached_stop_point
        return self.pool.status.last_point if reached is None else reached

    def holders(self, limit: object, tasks: Iterable[Task]) -> list[Subject]:
        """The first of those that take up a limit. All who wait for it are given the same list."""
        if limit not in self._holders:
            first = islice(tasks, MOST_HOLDERS)
            self._holders[limit] = [Subject(each.point, each.name, each.flows) for each in first]
        self.cost += len(self._holders[limit])
        return self._holders[limit]

    def id_of(self, subject: Subject) -> TaskId:
        return TaskId(self.label(subject.point), subject.name)

    def record(self, subject: Subject) -> Record | None:
        return self.pool.history.record(subject.point, subject.name)

    def command(self, verb: str, task: TaskId | str | None = None, *rest: str) -> str:
        target = f"{self.workflow}//{task}" if task else self.workflow
        return shlex.join(("weir", verb, target, *rest))

    def advise(
        self, purpose: str, verb: str, task: TaskId | str | None = None, *rest: str
    ) -> Advice:
        """A command that needs a scheduler, with what it takes to have one."""
        command = self.command(verb, task, *rest)
        if self.live and not self.pool.status.shutdown:
            return Advice(purpose, command)
        play = self.command("play")
        if self.pool.status.paused or self._gives_up_soon:
            return Advice(purpose, f"{play} --pause && {command} && {play}")
        return Advice(purpose, f"{play} && {command}")

    def play(self, purpose: str) -> Advice:
        if self.pool.status.paused and not self.live:
            purpose += " (it restarts paused, as it was; a second `play` resumes it)"
        return Advice(purpose, self.command("play"))

    @property
    def _gives_up_soon(self) -> bool:
        events = self.pool.graph.definition.scheduler.events
        timeouts = (events.stall_timeout, events.restart_timeout)
        return any(each is not None and each < _SAFE_TIMEOUT_SECONDS for each in timeouts)
