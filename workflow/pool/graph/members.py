"""Entering and leaving the pool: what a task is connected to, and disconnected from."""

from dataclasses import dataclass
from functools import lru_cache

from workflow.base.contexts import FlowsContext, RemoveContext
from workflow.base.events import EventName
from workflow.base.states import TaskState
from workflow.definition.model import Definition
from workflow.pool.admission.expiry import Expiry
from workflow.pool.admission.holds import Holds
from workflow.pool.admission.retries import Retries
from workflow.pool.admission.xtriggers import Xtriggers
from workflow.pool.graph.gates import Gates
from workflow.pool.graph.runahead import Runahead
from workflow.pool.model.codec import encode
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.gate import Overrides
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.journal import Journal
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.model.record import NO_FLOWS, Departure, Flows, Record
from workflow.pool.model.task import Task


@dataclass(eq=False)
class Members:
    _journal: Journal
    _graph: Graph
    _history: History
    _jobs: OpenJobs
    _holds: Holds
    _retries: Retries
    _expiry: Expiry
    _xtriggers: Xtriggers
    _gates: Gates
    _runahead: Runahead

    def admit(self, cycle: Cycle, task: Task) -> None:
        """Every task enters behind the runahead limit."""
        self._history.put(cycle, task)
        self._journal.log_task(EventName.SPAWN, task, _flows_context(task.flows))
        self._holds.apply(task)
        self.connect(cycle, task)

    def connect(self, cycle: Cycle, task: Task) -> None:
        """To its gates, xtriggers and timers, as its definition has them now."""
        self._gates.subscribe(cycle, task)
        self._xtriggers.add(task)
        self._runahead.add(task)
        if task.state is TaskState.WAITING:
            self.start_waiting(task)

    def start_waiting(self, task: Task) -> None:
        self._xtriggers.watch(task)
        self._retries.set_timer(task)
        self._expiry.set(task)

    def stop_waiting(self, task: Task) -> None:
        # Each task comes here three times, and few have any of these.
        if task.unsatisfied:
            self._xtriggers.unwatch(task)
        if task.retry_at is not None:
            self._retries.end_delay(task)
        if task.taskdef.expire_offset is not None:
            self._expiry.cancel(task)
        task.forget_trigger()

    def dismiss(self, task: Task, departure: Departure, spawn_next: bool = True) -> Record:
        """Its job, if it has one, goes on."""
        cycle = self._history.cycle(task.point)
        self._jobs.detach(task)
        self.stop_waiting(task)
        self._xtriggers.remove(task)
        self._runahead.remove(task)
        self._gates.unsubscribe(cycle, task)
        task.depart(departure)
        if not spawn_next:
            task.end_chain()
        record = task.as_record()
        self._history.put(cycle, record)
        if departure is not Departure.COMPLETE and departure is not Departure.EXPANDED:
            self._journal.log_task(EventName.REMOVE, record, RemoveContext(why=departure))
        return record

    def withdraw(self, task: Task, departure: Departure = Departure.WITHDRAWN) -> None:
        """Dismiss it as if no flow had ever reached it."""
        self.dismiss(task, departure, spawn_next=False).flows = NO_FLOWS

    def merge_flows(self, task: Task, flows: Flows) -> None:
        self.set_flows(task, task.flows | flows)
        self._journal.log_task(EventName.MERGE, task, _flows_context(task.flows))

    def set_flows(self, task: Task, flows: Flows) -> None:
        before, task.flows = task.flows, flows
        self._follow_flows(task, before)

    def forget_flows(self, record: Record, flows: Flows) -> None:
        """Take its earlier runs out of them too."""
        before = record.flows
        record.forget_flows(flows)
        self._follow_flows(record, before)

    def set_overrides(self, task: Task, overrides: Overrides) -> None:
        task.overrides = overrides
        self._resubscribe(task)

    def ignore_past_outputs(self, record: Record, ignore: bool = True) -> None:
        """Say whether outputs that have already come are to count for nothing towards it."""
        record.since = self._history.mark_removal() if ignore else 0
        self._resubscribe(record)

    def reload(self, definition: Definition) -> None:
        """Every task keeps its identity, and is connected again as at a restart."""
        tasks, graph = list(self._history.tasks()), self._graph
        graph.reload(definition)
        self._gates.reset()
        for task in tasks:
            self._xtriggers.unwatch(task)
            self._expiry.cancel(task)
            current = graph.get(task.name, task.point)
            task.taskdef = current or graph.orphan_taskdef(task.name, task.taskdef)
        for task in tasks:
            self.connect(self._history.cycle(task.point), task)

    def _follow_flows(self, record: Record, before: Flows) -> None:
        if isinstance(record, Task) and record.tracker:
            self._history.count_flows(before, -1)
            self._history.count_flows(record.flows, 1)
            self._resubscribe(record)

    def _resubscribe(self, record: Record) -> None:
        # A task that is yet to be admitted subscribes then.
        if isinstance(record, Task) and record.tracker:
            cycle = self._history.cycle(record.point)
            self._gates.unsubscribe(cycle, record)
            self._gates.subscribe(cycle, record)


@lru_cache(maxsize=1024)
def _flows_context(flows: Flows) -> str:
    return encode(FlowsContext(flows=sorted(flows)))
