"""Whether the run goes on, has stalled or is over, and the timeouts of the whole run."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from platforms.wording import first_few
from workflow.base.contexts import Severity
from workflow.base.events import ExceptionType
from workflow.base.states import FINAL_STATES, Ending, StopMode
from workflow.definition.model import Definition
from workflow.pool.admission.grants import Grants
from workflow.pool.admission.readiness import Readiness
from workflow.pool.graph.parents import Parents
from workflow.pool.jobs.withholding import Withholding
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.journal import Journal
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timer, Timers
from workflow.pool.run.notices import Notices
from workflow.pool.run.status import RunStatus

_TIMEOUTS = (Timer.WORKFLOW_TIMEOUT, Timer.INACTIVITY_TIMEOUT, Timer.STALL_TIMEOUT)


@dataclass(eq=False)
class Supervisor:
    _journal: Journal
    _graph: Graph
    _history: History
    _timers: Timers
    _jobs: OpenJobs
    _status: RunStatus
    _notices: Notices
    _grants: Grants
    _readiness: Readiness
    _parents: Parents
    _withholding: Withholding

    def __post_init__(self) -> None:
        for kind in _TIMEOUTS:
            self._timers.on(kind, partial(self._time_out, kind))
        # Its being gone is what lets a finished run end.
        self._timers.on(Timer.RESTART_TIMEOUT, lambda _: None)

    def start(self, nothing_to_do: bool) -> None:
        if nothing_to_do:
            self._set_timeout(Timer.RESTART_TIMEOUT)
        self._set_timeout(Timer.WORKFLOW_TIMEOUT)
        self._set_timeout(Timer.INACTIVITY_TIMEOUT)

    def follow_reload(self, old: Definition) -> None:
        """A timeout that has been edited begins again."""
        events = self._graph.definition.scheduler.events
        for kind in _TIMEOUTS:
            applies = self._status.stalled or kind is not Timer.STALL_TIMEOUT
            if applies and events.timeout(kind) != old.scheduler.events.timeout(kind):
                self._set_timeout(kind)

    def review(self, busy: bool, owes_replies: bool) -> None:
        """At the end of each step. `busy` means that it has left work for the next."""
        status, journal = self._status, self._journal
        if journal.records.unsaved:
            self._timers.cancel(Timer.RESTART_TIMEOUT)
            self._set_timeout(Timer.INACTIVITY_TIMEOUT)
        if status.abort_reason:
            self._end(Ending.ABORTED, status.abort_reason)
        elif status.stop_mode:
            self._grants.cancel_all()
            if self._may_stop(owes_replies):
                self._end(Ending.STOPPED, status.stop_reason)
        elif busy or self._readiness.runnable or status.paused:
            status.unstall()
        elif not status.stalled or journal.records.unsaved or journal.effects:
            self._review_idle(owes_replies)

    def describe_stall(self) -> str:
        names = ("incomplete", "waiting for prerequisites", "too big for any node")
        causes: dict[str, list[str]] = {name: [] for name in names}
        incomplete, unmet, unsatisfiable = causes.values()
        for task in self.stuck_tasks():
            if task.state in FINAL_STATES:
                incomplete.append(f"{task.id} ({task.state})")
            elif task.blocked:
                unsatisfiable.append(str(task.id))
            elif task.closed_gates:
                unmet.append(str(task.id))
        return "; ".join(f"{cause}: {first_few(ids)}" for cause, ids in causes.items() if ids)

    def stuck_tasks(self) -> Iterator[Task]:
        """With nothing runnable left, the tasks that keep the run from being over."""
        stop = self._status.last_point
        for task in self._history.tasks():
            if task.state in FINAL_STATES or stop is None:
                yield task
            elif task.point <= stop:
                cycle = self._history.cycle(task.point)
                if not self._parents.any_after(stop, task.taskdef, cycle):
                    yield task

    def _may_stop(self, owes_replies: bool) -> bool:
        mode = self._status.stop_mode
        if mode is StopMode.NOW_NOW:
            return True
        if self._notices.handlers_running or owes_replies:
            return False
        return mode is StopMode.NOW or len(self._jobs) == self._withholding.count

    def _review_idle(self, owes_replies: bool) -> None:
        status = self._status
        if any(True for _ in self.stuck_tasks()):
            if not status.stalled:
                status.stall(cause := self.describe_stall())
                self._notices.of_run("stall", "workflow stalled", cause)
                self._set_timeout(Timer.STALL_TIMEOUT)
            return
        status.unstall()
        if self._jobs or owes_replies or self._notices.handlers_running:
            return
        if self._timers.when(Timer.RESTART_TIMEOUT) is not None:
            return
        if not self._history.active or (reached := status.last_point) is None:
            self._end(Ending.COMPLETED, "every task has run")
        else:
            status.pass_stop_point()
            self._end(
                Ending.STOPPED, f"the stop point {self._graph.label(reached)} has been reached"
            )

    def _end(self, kind: Ending, reason: str) -> None:
        self._grants.cancel_all()
        if kind is Ending.ABORTED:
            self._notices.of_run("abort", reason)
        else:
            # Handlers get Cylc's words for these.
            mode = self._status.stop_mode
            message = f"REQUEST({mode.upper()})" if mode else "AUTOMATIC"
            self._notices.of_run("shutdown", message, reason)
        self._status.shut_down(kind, reason)

    def _set_timeout(self, kind: Timer) -> None:
        seconds = self._graph.definition.scheduler.events.timeout(kind)
        if seconds is None:
            self._timers.cancel(kind)
        else:
            self._timers.set(kind, None, self._journal.now + seconds)

    def _time_out(self, kind: Timer, _: None) -> None:
        events = self._graph.definition.scheduler.events
        note = f"the {kind} of {events.timeout(kind) or 0:g} s has passed"
        if kind is Timer.STALL_TIMEOUT:
            note += f"; {self.describe_stall()}"
        self._journal.exception(None, ExceptionType.TIMEOUT, Severity.WARNING, note)
        self._notices.of_run(str(kind), note)
        if events.aborts_on(kind):
            self._status.abort(note)
