"""Waiting for function calls, the clock and external events.

Each has a signature, and tasks with the same one share a watch. A task is watched once the
runahead limit has let it through, whether or not its prerequisites are met.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from heapq import heappop, heappush

from workflow.base.contexts import Severity, XtriggerContext
from workflow.base.events import EventName, ExceptionType
from workflow.base.states import TaskState
from workflow.cycling.model import Point
from workflow.definition.model import TaskDef
from workflow.pool.admission.kept_events import KeptEvents
from workflow.pool.admission.signatures import external_signature, needs_of
from workflow.pool.admission.xtrigger_failures import XtriggerFailures
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.journal import FactKind, Journal
from workflow.pool.model.messages import RunContext, XtriggerReturned
from workflow.pool.model.need import Need
from workflow.pool.model.record import wake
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
    # For an external trigger, a heap of those that are or were waiters: point, arrival and task.
    by_age: list[tuple[Point, int, Task]] = field(default_factory=list)


class Xtriggers:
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
        self._journal = journal
        self.kept_events = KeptEvents(journal)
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
        # The needs of the latest task to lack each, which the next may share.
        self._latest_needs: dict[str, tuple[Need, ...]] = {}
        # Those that may have a result or a failure that no task needs.
        self._maybe_unneeded = dict.fromkeys(
            (*self.results, *journal.restored[FactKind.XTRIGGER_FAILURE])
        )
        self._arrivals = 0
        timers.on(Timer.XTRIGGER_CALL, self._call)
        timers.on(Timer.CLOCK_TRIGGER, self._satisfy_waiters)

    def needs(self, taskdef: TaskDef, point: Point) -> Iterator[Need]:
        """All that a task waits for at this point, satisfied or not."""
        return needs_of(taskdef, self._history.cycle(point), self._context, self._graph)

    def unmet(self, task: Task) -> list[Need]:
        return [need for needs in task.unsatisfied.values() for need in needs]

    def waits_in_sequence(self, task: Task) -> bool:
        """Whether a sequential xtrigger keeps the task's next instance from spawning."""
        lacking = task.unsatisfied
        return bool(lacking) and any(need.sequential for each in lacking.values() for need in each)

    def add(self, task: Task) -> None:
        """List what the task lacks, as its definition has it now."""
        taskdef = task.taskdef
        if taskdef.xtriggers or taskdef.external_triggers or task.unsatisfied:
            found: dict[str, list[Need]] = {}
            for need in self.needs(taskdef, task.point):
                if need.signature not in task.satisfied:
                    found.setdefault(need.signature, []).append(need)
            self._set_unsatisfied(task, {key: self._shared(*each) for key, each in found.items()})

    def remove(self, task: Task) -> None:
        if task.unsatisfied:
            self.unwatch(task)
            self._set_unsatisfied(task, {})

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
                watch = self.watches.get(signature) or self._begin_watch(need)
                if need.message is not None and task not in watch.waiters:
                    self._arrivals += 1
                    heappush(watch.by_age, (task.point, self._arrivals, task))
                watch.waiters[task] = None

    def unwatch(self, task: Task) -> None:
        for signature in task.unsatisfied:
            self._leave(task, signature)

    def satisfy(self, task: Task, signature: str, results: Mapping[str, str] | None = None) -> None:
        self._leave(task, signature)
        for need in task.unsatisfied.get(signature, ()):
            context = XtriggerContext(label=need.label, call=signature)
            self._journal.log_task(EventName.XTRIGGER, task, context)
            for key, value in (results or {}).items():
                path = ("environment", f"{need.label}_{key}")
                self._broadcasts.put(task.point, task.name, path, value, literal=True)
        task.add_satisfied(signature)
        if task.unsatisfied.pop(signature, None):
            self._count_out(signature)
            wake(task)

    def satisfy_all(self, task: Task) -> None:
        for signature in list(task.unsatisfied):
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
        self._maybe_unneeded[signature] = None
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
        self.kept_events.keep(message, event_id)
        watch = self.watches.get(external_signature(message))
        if watch is None:
            return None
        while (task := heappop(watch.by_age)[2]) not in watch.waiters:
            continue
        self._take_external_event(task, message)
        return task

    def forget_unneeded(self) -> None:
        """As in Cylc, a task that comes after all the others were satisfied asks again."""
        if not self._maybe_unneeded:
            return
        signatures, self._maybe_unneeded = self._maybe_unneeded, {}
        for signature in signatures:
            if signature not in self.tasks_lacking:
                self._failures.forget(signature)
                if self.results.pop(signature, None) is not None:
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
        if (event_id := self.kept_events.take(message)) is None:
            return False
        self._broadcasts.put(task.point, "root", EVENT_ID, event_id_text(event_id), literal=True)
        self.satisfy(task, external_signature(message))
        return True

    def _leave(self, task: Task, signature: str) -> None:
        if watch := self.watches.get(signature):
            watch.waiters.pop(task, None)
            if not watch.waiters and not watch.in_flight:
                del self.watches[signature]
                self._timers.cancel(Timer.XTRIGGER_CALL, signature)
                self._timers.cancel(Timer.CLOCK_TRIGGER, signature)

    def _shared(self, *needs: Need) -> tuple[Need, ...]:
        signature = needs[0].signature
        if self._latest_needs.get(signature) != needs:
            self._latest_needs[signature] = needs
        return self._latest_needs[signature]

    def _set_unsatisfied(self, task: Task, needs: dict[str, tuple[Need, ...]]) -> None:
        for signature in needs:
            self.tasks_lacking[signature] += 1
        for signature in task.unsatisfied:
            self._count_out(signature)
        task.unsatisfied = needs

    def _count_out(self, signature: str) -> None:
        self.tasks_lacking[signature] -= 1
        if not self.tasks_lacking[signature]:
            del self.tasks_lacking[signature], self._latest_needs[signature]
            self._maybe_unneeded[signature] = None
