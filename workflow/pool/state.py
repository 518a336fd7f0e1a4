"""Everything that the pool knows. The modules beside this one are functions that change it."""

from __future__ import annotations

import json
from collections import Counter, defaultdict, deque
from typing import TYPE_CHECKING, Any

from platforms.model import Answer as LedgerAnswer
from platforms.model import JobId
from workflow.cycling.model import Point
from workflow.definition.model import Definition, Settings, TaskDef
from workflow.pool import broadcasts, controls
from workflow.pool.gates import Gates
from workflow.pool.history import Cycle, History
from workflow.pool.job import Job
from workflow.pool.journal import Journal
from workflow.pool.model.messages import Ending, Request, RunContext
from workflow.pool.model.rows import Archive, Stored
from workflow.pool.queues import Queues
from workflow.pool.task import Flows, Task
from workflow.pool.timers import Timers

if TYPE_CHECKING:
    from workflow.pool.answers import Answer
    from workflow.pool.walks import Walk
    from workflow.pool.xtriggers import Watch

# Kinds of fact, besides those of controls and broadcasts.
HOLD, NOTICE, XTRIGGER, FLOW = "hold", "notice", "xtrigger", "flow"
_URGENCY = (None, "clean", "now", "now-now")


class State:
    def __init__(
        self, definition: Definition, context: RunContext, archive: Archive, stored: Stored | None
    ) -> None:
        facts: dict[str, dict[str, Any]] = defaultdict(dict)
        for kind, key, value in stored.facts if stored else ():
            facts[kind][key] = json.loads(value or "null")
        self.definition = definition
        self.context = context
        self.journal = Journal(stored.last_seq if stored else 0)
        self.controls = controls.Controls.restore(facts[controls.FACT])
        self.broadcasts = broadcasts.Broadcasts(self.journal, facts[broadcasts.FACT])
        self.history = History(archive, definition.cycling, self.journal)
        self.gates = Gates(self.history, definition.initial_point, self.start_point)
        self.queues = Queues(definition.queues)
        self.timers = Timers()

        # Tasks to hold when they spawn.
        self.future_holds: set[tuple[Point, str]] = {(p, name) for p, name in facts[HOLD].values()}
        # Notices that have not been answered, by ID.
        self.notices: dict[str, dict[str, Any]] = facts[NOTICE]
        # By signature: None, and its results.
        self.xtrigger_results: dict[str, list[Any]] = facts[XTRIGGER]
        # By signature: how many tasks in the pool lack it.
        self.xtrigger_needs: Counter[str] = Counter()
        self.watches: dict[str, Watch] = {}

        # Open jobs, whether or not their tasks still care.
        self.jobs: dict[JobId, Job] = {}
        # Live jobs whose tasks have moved on, by point and name. No job starts beside one.
        self.leftovers: dict[tuple[Point, str], list[Job]] = {}
        # By ticket: who waits for a grant, and who holds one.
        self.requesting: dict[str, Task] = {}
        self.granted: dict[str, Job] = {}
        # Cancelled tickets, any of which the ledger may have granted just before.
        self.cancelled: dict[str, None] = {}
        # Polls and kills that wait for their hosts, by request.
        self.unanswered: dict[str, Answer] = {}

        self.runahead_point: Point | None = None
        # A base point, and the limit that counting cycles from it gave.
        self.counted_limit: tuple[Point, Point] | None = None
        # Tasks that the runahead limit has yet to let through, by point.
        self.limited: dict[Point, dict[Task, None]] = {}
        # Tasks that are active, or need nothing more from other tasks. With none, nothing moves.
        self.hopeful: set[Task] = set()

        # Work that one decision leaves for the next, so that none of it recurses.
        self.walks: deque[Walk] = deque()
        self.suicides: deque[Task] = deque()
        self.passing_on: deque[Task] = deque()
        self.ledger_answers: deque[LedgerAnswer] = deque()
        # Commands that rewrite history, until the walks under way have ended.
        self.deferred: deque[Request] = deque()

        # None, `clean`, `now` or `now-now`, and why.
        self.stopping: str | None = None
        self.stop_reason = ""
        self.abort_reason = ""
        self.stalled = False
        self.ending: Ending | None = None

    @property
    def now(self) -> float:
        return self.journal.now

    @property
    def start_point(self) -> Point:
        start = self.controls.start_point
        return self.definition.initial_point if start is None else start

    @property
    def stop_point(self) -> Point | None:
        if self.controls.stop_point is not None:
            return self.controls.stop_point
        own = self.definition.stop_point
        return None if own == self.controls.passed_stop_point else own

    def change(self, **values: Any) -> None:
        self.controls.change(self.journal, **values)

    def begin_stop(self, mode: str, reason: str, lasting: bool = True) -> None:
        """A later request can make a stop more abrupt, never less."""
        if _URGENCY.index(mode) > _URGENCY.index(self.stopping):
            self.stopping = mode
            self.stop_reason = self.stop_reason or reason
        stored = self.controls.stopping
        if lasting and _URGENCY.index(mode) > _URGENCY.index(stored[0] if stored else None):
            self.change(stopping=[mode, stored[1] if stored else reason])

    def detach(self, job: Job) -> None:
        """The job is live, and its task has moved on."""
        if job.task:
            job.task.job = None
        job.task = None
        self.leftovers.setdefault((job.point, job.id.task), []).append(job)

    def mark_removal(self) -> int:
        """A value for a record's `since`, so that only outputs from now on count towards it."""
        self.change(last_removal=self.journal.seq)
        return self.journal.seq

    def runtime(self, task: Task) -> Settings:
        """The task's settings, with broadcasts applied."""
        return self.broadcasts.runtime(task.taskdef, task.point)

    def label(self, point: Point) -> str:
        return self.definition.cycling.format_point(point)

    def active_flows(self) -> Flows:
        """The flows of all tasks in the pool or, if there are none, the newest flow."""
        distinct = {task.flows for task in self.history.tasks()}
        return frozenset().union(*distinct) or frozenset({self.controls.last_flow})

    def in_graph(self, taskdef: TaskDef, cycle: Cycle) -> bool:
        return any(map(cycle.is_on, taskdef.sequences))

    def is_orphan(self, task: Task) -> bool:
        """Whether a reload has taken the task out of the graph while its job was live."""
        return self.definition.tasks.get(task.name) is not task.taskdef or not self.in_graph(
            task.taskdef, self.history.cycle(task.point)
        )
