"""Deciding, as each time comes, whether a task is late, at risk or overdue.

Each series of the schedule has one timer, which moves along its points. So the cost follows the
number of tasks with an offset, whether or not they have spawned, and not the length of the run.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from platforms.wording import utc_text
from workflow.base.contexts import Severity
from workflow.base.deadlines import DeadlineEvent, Prospect, blocked_text
from workflow.base.events import ExceptionType
from workflow.base.states import TaskState
from workflow.cycling.model import Point
from workflow.pool.deadlines.reach import Reach
from workflow.pool.deadlines.schedule import TIMED_EVENTS, Schedule, Series
from workflow.pool.deadlines.verdicts import BACKLOG_SECONDS, Verdicts
from workflow.pool.graph.runahead import Runahead
from workflow.pool.graph.walks import Walks
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.job import Job
from workflow.pool.model.journal import Journal
from workflow.pool.model.messages import Estimated
from workflow.pool.model.record import Departure, Record
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timer, Timers

# With this many alerts standing, the rest of a backlog waits until some are cleared.
MOST_STANDING = 50_000
MOST_PROSPECTS = 1000
# How long a restart waits to hear whether a job met a deadline that passed meanwhile.
ADOPTION_SECONDS = 10.0
# How soon after a change an alert is cleared if its task, not yet spawned, can no longer run.
REVIEW_SECONDS = 5.0


@dataclass(eq=False)
class _Cursor:
    series: Series
    rest: Iterator[tuple[Point, str]]
    next: tuple[Point, str] = (0, "")
    # If `next` has fallen due, those of its tasks that are yet to be judged, the last first.
    tasks: list[str] = field(default_factory=list)


class Deadlines(StoredFields):
    # `Prospect`s, for readers of the database.
    prospects: list[Prospect] | None = stored()

    def __init__(
        self,
        journal: Journal,
        graph: Graph,
        history: History,
        timers: Timers,
        runahead: Runahead,
        walks: Walks,
        schedule: Schedule,
        reach: Reach,
        verdicts: Verdicts,
    ) -> None:
        super().__init__(journal)
        self._graph = graph
        self._history = history
        self._timers = timers
        self._runahead = runahead
        self._walks = walks
        self._schedule = schedule
        self._reach = reach
        self._verdicts = verdicts
        self._cursors: list[_Cursor] = []
        self._deferred: list[_Cursor] = []
        self._has_deferred = self._has_fallen_due = False
        self._started_at = 0.0
        # Jobs from before this start whose deadlines have passed, and of which nothing is known.
        self._unheard: dict[tuple[Point, str], Job] = {}
        timers.on(Timer.DEADLINE, self._fall_due)
        timers.on(Timer.DEADLINE_RECHECK, self._give_up_hearing)
        timers.on(Timer.DEADLINE_REVIEW, lambda _: self._clear_dead(self._runahead.limit))

    @property
    def wants_estimates(self) -> bool:
        return DeadlineEvent.OVERDUE in self._schedule.events

    def start(self) -> None:
        self._started_at = self._journal.now

    def follow_schedule(self) -> None:
        """Before timers fire. New cursors start at the first point; verdicts prevent repeats."""
        if (change := self._schedule.follow()) is None:
            return
        self._reach.forget_if_changed()
        if change.is_whole:
            for cursor in self._cursors:
                self._timers.cancel(Timer.DEADLINE, cursor)
            self._cursors, self._deferred = [], []
            self._clear_dead(None)
        for event, point, name in change.cleared:
            for each in self._verdicts.points if point is None else (point,):
                if self._schedule.due(event, each, name) is None:
                    self._verdicts.clear(event, each, name)
        if self._schedule.series and not self._walks:
            self._forget_past()
        for series, names in change.series.items():
            self._cursors.append(cursor := _Cursor(series, self._tasks_of(series, names)))
            self._advance(cursor)
        self._drop_prospects(unreachable_too=change.is_whole)

    def review(self) -> None:
        """At the end of each step."""
        verdicts, changed = self._verdicts, self._journal.records.unsaved
        if not (self._schedule.series or verdicts.all):
            return
        self._reach.forget_if_changed()
        if self._has_fallen_due:
            self._has_fallen_due = False
            self._drop_prospects(unreachable_too=True)
        if changed:
            timed = [record for record in changed if self._schedule.has(record.name)]
            for record in timed:
                self._follow_task(record)
            if timed:
                self._drop_prospects()
            if not self._walks:
                self._forget_past()
            if verdicts.standing_count and self._timers.when(Timer.DEADLINE_REVIEW) is None:
                self._timers.set(Timer.DEADLINE_REVIEW, None, self._journal.now + REVIEW_SECONDS)
        while self._deferred and verdicts.standing_count < MOST_STANDING:
            self._set_timer(self._deferred.pop())
        next_timer = self._timers.earliest()
        any_due = next_timer is not None and next_timer <= self._journal.now
        if not (any_due and any(map(self._is_behind, self._cursors))):
            verdicts.send_mail()
        verdicts.call_handlers()
        self._reach.forget_if_changed()

    def estimated(self, news: Estimated) -> None:
        """The pool has moved on since the estimate began, so each task is looked at again."""
        current = list(filter(self._is_current, news.prospects)) if self._history.active else []
        for each in current:
            key = (DeadlineEvent.AT_RISK, each.point, each.name)
            is_news = each.due > self._journal.now and not self._verdicts.is_decided(*key)
            if each.is_at_risk and is_news and self._reach.can_run(each.point, each.name):
                self._verdicts.raise_event(*key, each.due, _at_risk_message(each))
                # Whether it is still at risk is for the prospects to say.
                self._verdicts.clear(*key)
        self._reach.forget_if_changed()
        current.sort(key=lambda each: (not each.is_at_risk, each.due))
        self.prospects = current[:MOST_PROSPECTS] or None

    def _tasks_of(self, series: Series, names: list[str]) -> Iterator[tuple[Point, str]]:
        for point in self._schedule.points(series, self._verdicts.first_point):
            for name in names:
                yield point, name

    def _advance(self, cursor: _Cursor) -> None:
        if found := next(cursor.rest, None):
            cursor.next = found
            self._set_timer(cursor)

    def _set_timer(self, cursor: _Cursor) -> None:
        self._timers.set(Timer.DEADLINE, cursor, self._due(cursor))

    def _due(self, cursor: _Cursor) -> float:
        return self._schedule.wall_time(cursor.next[0]) + cursor.series.offset_seconds

    def _is_behind(self, cursor: _Cursor) -> bool:
        when = self._timers.when(Timer.DEADLINE, cursor)
        return when is not None and when <= self._journal.now

    def _fall_due(self, cursor: _Cursor) -> None:
        event, (point, name) = cursor.series.event, cursor.next
        is_backlog = self._journal.now - self._due(cursor) >= BACKLOG_SECONDS
        if is_backlog and self._verdicts.standing_count >= MOST_STANDING:
            self._defer(cursor)
            return
        self._has_fallen_due = True
        if not cursor.tasks:
            cursor.tasks = [*self._graph.names_at(point, name)][::-1]
        if cursor.tasks:
            self._judge(event, point, cursor.tasks.pop())
        if cursor.tasks:
            self._set_timer(cursor)
        else:
            self._advance(cursor)

    def _defer(self, cursor: _Cursor) -> None:
        self._deferred.append(cursor)
        if not self._has_deferred:
            self._has_deferred = True
            note = (
                f"{MOST_STANDING:,} tasks are late or overdue, which is the limit;"
                " the rest of the backlog is reported as those finish"
            )
            kind = ExceptionType(cursor.series.event)
            self._journal.exception(None, kind, Severity.WARNING, note)

    def _judge(self, event: DeadlineEvent, point: Point, name: str) -> None:
        """A task that cannot run gets no verdict, and is judged again should it spawn."""
        if self._verdicts.is_decided(event, point, name):
            return
        due = self._schedule.due(event, point, name)
        if due is None or due > self._journal.now:
            return
        record = self._history.record(point, name)
        if record and _has_met(event, record):
            self._verdicts.record_met(event, point, name, due)
        elif self._reach.can_run(point, name) and not self._waits_to_hear(record, due):
            what = "late (late-time" if event is DeadlineEvent.LATE else "overdue (deadline"
            self._verdicts.raise_event(event, point, name, due, f"{what}={utc_text(due)})")

    def _waits_to_hear(self, record: Record | None, due: float) -> bool:
        """Whether its job may have finished in time while there was no scheduler."""
        until = self._started_at + ADOPTION_SECONDS
        job = record.job if isinstance(record, Task) else None
        if not job or not job.prepared_at < due < self._started_at or self._journal.now >= until:
            return False
        self._unheard[job.point, job.id.task] = job
        self._timers.set(Timer.DEADLINE_RECHECK, (job.point, job.id.task), until)
        return True

    def _give_up_hearing(self, key: tuple[Point, str]) -> None:
        del self._unheard[key]
        self._has_fallen_due = True
        self._judge(DeadlineEvent.OVERDUE, *key)

    def _follow_task(self, record: Record) -> None:
        point, name = key = record.point, record.name
        if (job := self._unheard.get(key)) and job.finished_at is not None:
            del self._unheard[key]
            self._timers.cancel(Timer.DEADLINE_RECHECK, key)
            event, due = DeadlineEvent.OVERDUE, self._schedule.due(DeadlineEvent.OVERDUE, *key)
            if due and job.finished_at > due and not self._verdicts.is_decided(event, *key):
                message = f"overdue (deadline={utc_text(due)})"
                self._verdicts.raise_event(event, point, name, due, message)
        for event in TIMED_EVENTS:
            if isinstance(record, Task):
                self._judge(event, point, name)
            if _has_met(event, record):
                self._verdicts.clear(event, point, name)

    def _forget_past(self) -> None:
        if (oldest := self._reach.oldest_point()) is None:
            self._clear_dead(None)
            self.prospects = None
        elif oldest > self._verdicts.first_point:
            self._verdicts.forget_before(oldest)
            self._drop_prospects()

    def _clear_dead(self, last: Point | None) -> None:
        if not self._verdicts.standing_count:
            return
        for event, point, _, name, *_ in list(self._verdicts.standing(last)):
            has_offset = self._schedule.due(event, point, name) is not None
            if not (has_offset and self._reach.can_run(point, name)):
                self._verdicts.clear(event, point, name)

    def _drop_prospects(self, unreachable_too: bool = False) -> None:
        if self.prospects:
            kept = list(filter(self._is_current, map(Prospect._make, self.prospects)))
            if unreachable_too:
                kept = [each for each in kept if self._reach.can_run(each.point, each.name)]
            self.prospects = kept or None

    def _is_current(self, prospect: Prospect) -> bool:
        event, point, name = DeadlineEvent.OVERDUE, prospect.point, prospect.name
        if self._schedule.due(event, point, name) != prospect.due:
            return False
        if self._verdicts.is_decided(event, point, name):
            return False
        record = self._history.record(point, name)
        return not (record and _has_met(event, record))


def has_finished(record: Record) -> bool:
    """In any flow. A task that has failed and is incomplete has not."""
    return any(
        run.state in (TaskState.SUCCEEDED, TaskState.EXPIRED)
        or run.departure in (Departure.COMPLETE, Departure.SET)
        for run in record.runs()
    )


def _has_met(event: DeadlineEvent, record: Record) -> bool:
    if event is DeadlineEvent.LATE and (
        record.state is not TaskState.WAITING or (isinstance(record, Task) and record.late)
    ):
        return True
    return has_finished(record)


def _at_risk_message(prospect: Prospect) -> str:
    which = "earliest" if prospect.expected is None else "expected"
    finish = utc_text(prospect.earliest or 0.0)
    blocked = blocked_text(f"{prospect.cycle}/{prospect.name}", prospect.blocked_by)
    facts = (f"deadline={utc_text(prospect.due)}", f"{which}={finish}", blocked)
    return f"at risk ({', '.join(filter(None, facts))})"
