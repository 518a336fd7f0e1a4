"""Waiting for function calls, the clock and external events.

Each has a signature, and tasks with the same one share a watch. A task is watched once the
runahead limit has let it through, whether or not its prerequisites are met.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from workflow.base.contexts import Severity, XtriggerContext
from workflow.base.events import EventName, ExceptionType
from workflow.base.states import TaskState
from workflow.cycling.model import Point
from workflow.definition.model import TaskDef
from workflow.pool.admission.signatures import Need, external_signature, needs_of
from workflow.pool.admission.xtrigger_failures import XtriggerFailures
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.journal import FactKind, Journal
from workflow.pool.model.messages import RunContext, XtriggerReturned
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timer, Timers
from workflow.pool.run.broadcasts import Broadcasts
from workflow.pool.run.status import RunStatus

EVENT_ID = ("environment", "CYLC_EXT_TRIGGER_ID")


def event_id_text(event_id: str) -> str:
    """The job's shell evaluates variables, and this one comes from outside."""
    return re.sub(r'[\\"$`]', r"\\\g<0>", event_id)


@dataclass(slots=True)
class Watch:
    need: Need
    waiters: dict[Task, None] = field(default_factory=dict)
    in_flight: bool = False
    # That of its last call.
    error: str = ""


class Xtriggers(StoredFields):
    # Those that no task has taken yet: message and ID.
    external_events: list[list[str]] | None = stored()

    def __init__(
        self,
        journal: Journal,
        context: RunContext,
        graph: Graph,
        history: History,
        timers: Timers,
        status: RunStatus,
        broadcasts: Broadcasts,
        failures: XtriggerFailures,
    ) -> None:
        super().__init__(journal)
        self._context = context
        self._graph = graph
        self._history = history
        self._timers = timers
        self._status = status
        self._broadcasts = broadcasts
        self._failures = failures
        # All three are by signature.
        self.watches: dict[str, Watch] = {}
        self.results: dict[str, Mapping[str, str]] = {
            key: results for key, (_, results) in journal.restored[FactKind.XTRIGGER].items()
        }
        self.tasks_lacking: Counter[str] = Counter()
        timers.on(Timer.XTRIGGER_CALL, self._call)
        timers.on(Timer.CLOCK_TRIGGER, self._satisfy_waiters)

    def needs(self, taskdef: TaskDef, point: Point) -> Iterator[Need]:
        """All that a task waits for at this point, satisfied or not."""
        cycle, cycling = self._history.cycle(point), self._graph.definition.cycling
        return needs_of(taskdef, cycle, self._context, cycling)

    def unmet(self, task: Task) -> list[Need]:
        needs = self.needs(task.taskdef, task.point) if task.unsatisfied else ()
        return [need for need in needs if need.signature in task.unsatisfied]

    def waits_in_sequence(self, task: Task) -> bool:
        """Whether a sequential xtrigger keeps the task's next instance from spawning."""
        return bool(task.unsatisfied) and any(need.sequential for need in self.unmet(task))

    def add(self, task: Task) -> None:
        """List what the task lacks, as its definition has it now."""
        taskdef = task.taskdef
        if taskdef.xtriggers or taskdef.external_triggers or task.unsatisfied:
            signatures = {need.signature: None for need in self.needs(taskdef, task.point)}
            self._set_unsatisfied(task, tuple(s for s in signatures if s not in task.satisfied))

    def remove(self, task: Task) -> None:
        if task.unsatisfied:
            self.unwatch(task)
            self._set_unsatisfied(task, ())

    def watch(self, task: Task) -> None:
        if not task.unsatisfied or task.runahead or task.state is not TaskState.WAITING:
            return
        for need in self.unmet(task):
            signature = need.signature
            if signature not in task.unsatisfied:
                # Another label had the same signature.
                continue
            if signature in self.results:
                self.satisfy(task, signature, self.results[signature])
            elif need.message is None or not self._take_external_event(task, need.message):
                (self.watches.get(signature) or self._begin_watch(need)).waiters[task] = None

    def unwatch(self, task: Task) -> None:
        for signature in task.unsatisfied:
            self._leave(task, signature)

    def satisfy(self, task: Task, signature: str, results: Mapping[str, str] | None = None) -> None:
        self._leave(task, signature)
        for need in self.unmet(task):
            if need.signature == signature:
                context = XtriggerContext(label=need.label, call=signature)
                self._journal.log_task(EventName.XTRIGGER, task, context)
                for key, value in (results or {}).items():
                    path = ("environment", f"{need.label}_{key}")
                    self._broadcasts.put(task.point, task.name, path, value, literal=True)
        task.satisfied |= {signature}
        self._set_unsatisfied(task, tuple(each for each in task.unsatisfied if each != signature))

    def satisfy_all(self, task: Task) -> None:
        for signature in task.unsatisfied:
            self.satisfy(task, signature)

    def returned(self, answer: XtriggerReturned) -> None:
        signature = answer.signature
        watch = self.watches.get(signature)
        if watch is None or not watch.in_flight:
            return
        if answer.error and answer.error != watch.error:
            note = f"{signature}: {answer.error}"
            self._journal.exception(None, ExceptionType.XTRIGGER, Severity.WARNING, note)
        watch.in_flight, watch.error = False, answer.error
        self._failures.returned(watch.need, answer.error, watch.waiters)
        if answer.satisfied:
            results = {str(key): str(value) for key, value in answer.results.items()}
            self.results[signature] = results
            # The first item is unused, and is there for the stored format's sake.
            self._journal.save_fact(FactKind.XTRIGGER, signature, [None, results])
        if not watch.waiters:
            del self.watches[signature]
        elif answer.satisfied:
            self._satisfy_waiters(signature)
        else:
            due = self._journal.now + watch.need.interval_seconds
            self._timers.set(Timer.XTRIGGER_CALL, signature, due)

    def external_event(self, message: str, event_id: str) -> Task | None:
        """Give the event to the oldest task that waits for it, or keep it for the next."""
        self.external_events = [*(self.external_events or ()), [message, event_id]]
        watch = self.watches.get(external_signature(message))
        if watch is None:
            return None
        task = min(watch.waiters, key=lambda waiter: waiter.point)
        self._take_external_event(task, message)
        return task

    def forget_unneeded(self) -> None:
        """As in Cylc, a task that comes after all the others were satisfied asks again."""
        self._failures.forget_all_but(self.tasks_lacking)
        for signature in list(self.results):
            if signature not in self.tasks_lacking:
                del self.results[signature]
                self._journal.save_fact(FactKind.XTRIGGER, signature, None)

    def _begin_watch(self, need: Need) -> Watch:
        if need.call:
            self._timers.set(Timer.XTRIGGER_CALL, need.signature, self._journal.now)
        elif need.due is not None:
            self._timers.set(Timer.CLOCK_TRIGGER, need.signature, need.due)
        return self.watches.setdefault(need.signature, Watch(need))

    def _call(self, signature: str) -> None:
        watch = self.watches[signature]
        if watch.need.call and not self._status.stop_mode:
            watch.in_flight = True
            self._journal.emit(watch.need.call)

    def _satisfy_waiters(self, signature: str) -> None:
        for task in list(self.watches[signature].waiters):
            self.satisfy(task, signature, self.results.get(signature))

    def _take_external_event(self, task: Task, message: str) -> bool:
        events = list(self.external_events or ())
        event = next((event for event in events if event[0] == message), None)
        if event is None:
            return False
        events.remove(event)
        self.external_events = events or None
        self._broadcasts.put(task.point, "root", EVENT_ID, event_id_text(event[1]), literal=True)
        self.satisfy(task, external_signature(message))
        return True

    def _leave(self, task: Task, signature: str) -> None:
        if watch := self.watches.get(signature):
            watch.waiters.pop(task, None)
            if not watch.waiters and not watch.in_flight:
                del self.watches[signature]
                self._timers.cancel(Timer.XTRIGGER_CALL, signature)
                self._timers.cancel(Timer.CLOCK_TRIGGER, signature)

    def _set_unsatisfied(self, task: Task, signatures: tuple[str, ...]) -> None:
        lacking = self.tasks_lacking
        for signature in signatures:
            lacking[signature] += 1
        for signature in task.unsatisfied:
            lacking[signature] -= 1
            if not lacking[signature]:
                del lacking[signature]
        task.unsatisfied = signatures
