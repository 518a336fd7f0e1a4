"""What has been decided about each task's deadlines, and telling people of it.

A verdict is kept until the run has left its cycle behind, so their number follows the pool and
its backlog. What is owed to handlers or to mail is stored with it, and outlasts a restart.
"""

import heapq
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator

from workflow.base.contexts import Severity
from workflow.base.deadlines import DeadlineEvent, Verdict
from workflow.base.events import ExceptionType
from workflow.base.ids import TaskId
from workflow.cycling.model import Point
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.journal import FactKind, Journal
from workflow.pool.model.record import NO_FLOWS
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timer, Timers
from workflow.pool.run.notices import Channel, Notices
from workflow.pool.run.status import RunStatus

# An alert that is raised this long after its time is part of a backlog.
BACKLOG_SECONDS = 60.0
HANDLERS_PER_SECOND = 10
# A backlog's handlers wait while those of this many notices have yet to end.
MOST_UNANSWERED = 100
# The last of these counts the rest.
MOST_MAILED = 200

Key = tuple[DeadlineEvent, Point, str]


class Verdicts(StoredFields):
    # Before this point nothing is decided any more, and no verdict is needed.
    judged_before: Point | None = stored()

    def __init__(
        self,
        journal: Journal,
        graph: Graph,
        history: History,
        timers: Timers,
        status: RunStatus,
        notices: Notices,
    ) -> None:
        super().__init__(journal)
        self._graph = graph
        self._history = history
        self._timers = timers
        self._status = status
        self._notices = notices
        self.all: dict[Key, Verdict] = {}
        self.standing_count = 0
        # The IDs of the tasks whose `overdue` stands, the longest so first.
        self.overdue: OrderedDict[str, None] = OrderedDict()
        self._by_point: dict[Point, list[Key]] = {}
        # A heap of the keys of `_by_point`.
        self._points: list[Point] = []
        self._unmailed: list[Key] = []
        # Those that owe handlers. The fresh go first.
        self._fresh: deque[Key] = deque()
        self._backlog: deque[Key] = deque()
        self._given_this_second = 0
        rows = journal.restored[FactKind.DEADLINE].values()
        verdicts = (Verdict(DeadlineEvent(event), *rest) for event, *rest in rows)
        for verdict in sorted(verdicts, key=lambda each: each.due):
            self._add(verdict, self._backlog)
        timers.on(Timer.HANDLER_PACE, self._begin_second)

    @property
    def first_point(self) -> Point:
        first = self._graph.first_point
        return first if self.judged_before is None else max(first, self.judged_before)

    @property
    def points(self) -> Iterable[Point]:
        """Those at which an alert may stand."""
        return self._by_point.keys()

    @property
    def owes_handlers(self) -> bool:
        return bool(self._fresh or self._backlog)

    def is_decided(self, event: DeadlineEvent, point: Point, name: str) -> bool:
        return (event, point, name) in self.all or point < self.first_point

    def standing(self, last: Point | None) -> Iterator[Verdict]:
        """Oldest first, up to that point."""
        for point in sorted(each for each in self._by_point if last is None or each <= last):
            verdicts = (self.all[key] for key in self._by_point[point])
            yield from (verdict for verdict in verdicts if verdict.standing)

    def record_met(self, event: DeadlineEvent, point: Point, name: str, due: float) -> None:
        self._save(self._add(Verdict(event, point, self._graph.label(point), name, due)))

    def raise_event(
        self, event: DeadlineEvent, point: Point, name: str, due: float, message: str
    ) -> None:
        journal, cycle = self._journal, self._graph.label(point)
        verdict = Verdict(event, point, cycle, name, due, True, message)
        task = self._task_of(verdict)
        channels = self._notices.channels(task, event) if task else Channel(0)
        verdict = verdict._replace(
            owes_mail=Channel.MAIL in channels, owes_handlers=Channel.HANDLERS in channels
        )
        is_fresh = journal.now - due < BACKLOG_SECONDS
        self._save(self._add(verdict, self._fresh if is_fresh else self._backlog))
        journal.exception(TaskId(cycle, name), ExceptionType(event), Severity.WARNING, message)

    def clear(self, event: DeadlineEvent, point: Point, name: str) -> None:
        """The task has got there, or never will."""
        verdict = self.all.get((event, point, name))
        if verdict and verdict.standing:
            self.standing_count -= 1
            if event is DeadlineEvent.OVERDUE:
                self.overdue.pop(f"{verdict.cycle}/{name}", None)
            self._save(verdict._replace(standing=False))

    def forget_before(self, point: Point) -> None:
        self.judged_before = max(point, self.first_point)
        while self._points and self._points[0] < point:
            for key in self._by_point.pop(heapq.heappop(self._points)):
                self.clear(*key)
                if verdict := self.all.get(key):
                    self._save(verdict)

    def send_mail(self) -> None:
        """All in one step, which makes it one mail to each address."""
        if not self._unmailed:
            return
        by_address: dict[object, list[tuple[Task, Verdict]]] = {}
        for key in self._unmailed:
            verdict = self.all[key]
            self._save(verdict._replace(owes_mail=False))
            if task := self._task_of(verdict):
                by_address.setdefault(self._notices.address(task), []).append((task, verdict))
        self._unmailed = []
        for alerts in by_address.values():
            for number, (task, verdict) in enumerate(alerts[:MOST_MAILED], 1):
                message, more = verdict.message, len(alerts) - number
                if number == MOST_MAILED and more:
                    message += f"; {more:,} more alerts follow, up to {alerts[-1][0].id}"
                self._notices.of_task(task, verdict.event, message, task.job, only=Channel.MAIL)

    def call_handlers(self) -> None:
        """As many as this second allows. A run that is stopping leaves its backlog for later."""
        if not self.owes_handlers:
            return
        busy = sum(bool(notice.handlers) for notice in self._notices.unanswered.values())
        has_room = busy < MOST_UNANSWERED
        while self._given_this_second < HANDLERS_PER_SECOND:
            if self._fresh:
                verdict = self.all[self._fresh.popleft()]
            elif self._backlog and has_room and not self._status.stop_mode:
                verdict = self.all[self._backlog.popleft()]
            else:
                break
            self._given_this_second += 1
            self._save(verdict._replace(owes_handlers=False))
            if task := self._task_of(verdict):
                event, message = verdict.event, verdict.message
                self._notices.of_task(task, event, message, task.job, only=Channel.HANDLERS)
        if self._given_this_second and self._timers.when(Timer.HANDLER_PACE) is None:
            self._timers.set(Timer.HANDLER_PACE, None, self._journal.now + 1)

    def _begin_second(self, _: None) -> None:
        self._given_this_second = 0

    def _add(self, verdict: Verdict, line: deque[Key] | None = None) -> Verdict:
        key = (verdict.event, verdict.point, verdict.name)
        self.all[key] = verdict
        self.standing_count += verdict.standing
        if verdict.standing and verdict.event is DeadlineEvent.OVERDUE:
            self.overdue[f"{verdict.cycle}/{verdict.name}"] = None
        if verdict.point >= self.first_point:
            if verdict.point not in self._by_point:
                heapq.heappush(self._points, verdict.point)
            self._by_point.setdefault(verdict.point, []).append(key)
        if verdict.owes_mail:
            self._unmailed.append(key)
        if verdict.owes_handlers and line is not None:
            line.append(key)
        return verdict

    def _save(self, verdict: Verdict) -> None:
        key = (verdict.event, verdict.point, verdict.name)
        is_needed = verdict.point in self._by_point or verdict.owes_mail or verdict.owes_handlers
        if is_needed:
            self.all[key] = verdict
        else:
            del self.all[key]
        text = "/".join(map(str, key))
        self._journal.save_fact(FactKind.DEADLINE, text, verdict if is_needed else None)

    def _task_of(self, verdict: Verdict) -> Task | None:
        """If it is not in the pool, a stand-in that notices can describe."""
        point, name = verdict.point, verdict.name
        taskdef = self._graph.get(name, point)
        task = self._history.task(point, name)
        return task or (Task(point, verdict.cycle, taskdef, NO_FLOWS) if taskdef else None)
