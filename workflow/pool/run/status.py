"""Whether the run is paused, stalled, stopping or over, and where it is to stop."""

from workflow.base.contexts import ShutdownContext, StallContext, StartupContext
from workflow.base.events import EventName
from workflow.base.ids import TaskId
from workflow.base.states import Ending, Interruption, RunMode, RunState, StopMode
from workflow.cycling.model import Point
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.graph import Graph
from workflow.pool.model.journal import Journal
from workflow.pool.model.messages import Shutdown
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timer, Timers

_URGENCY = (None, *StopMode)


class RunStatus(StoredFields):
    paused: bool = stored(False)
    # Set by a command or a flag, in place of the definition's own.
    stop_point: Point | None = stored()
    # The definition's stop point, once it has been reached and no longer counts.
    passed_stop_point: Point | None = stored()
    stop_task: str | None = stored()
    stop_time: float | None = stored()
    # The mode and reason of a stop that a restart must finish.
    stopping: list[str] | None = stored()
    # Until the next start: the kind and reason of the shutdown, and the stop point if that was it.
    last_ending: list[str] | None = stored()
    reached_stop_point: Point | None = stored()
    # Until the next start: the shutdown ended a pause.
    was_paused: bool = stored(False)

    def __init__(self, journal: Journal, graph: Graph, timers: Timers) -> None:
        super().__init__(journal)
        self._graph = graph
        self._timers = timers
        # A pool that is never started only answers queries about a stopped run.
        self.started = False
        self.stop_mode: StopMode | None = None
        self.stop_reason = ""
        self.abort_reason = ""
        self.stalled = False
        self.shutdown: Shutdown | None = None
        timers.on(Timer.STOP_TIME, self._stop_time_has_come)

    @property
    def condition(self) -> RunState:
        if self.stop_mode or self.shutdown:
            return RunState.STOPPING
        if self.paused:
            return RunState.PAUSED
        return RunState.STALLED if self.stalled else RunState.RUNNING

    @property
    def starts_jobs(self) -> bool:
        return not (self.stop_mode or self.abort_reason)

    @property
    def last_point(self) -> Point | None:
        """The stop point in force."""
        if self.stop_point is not None:
            return self.stop_point
        own = self._graph.definition.stop_point
        return None if own == self.passed_stop_point else own

    def start(self, restart: bool, mode: RunMode) -> None:
        self.started = True
        self.last_ending = self.reached_stop_point = None
        self.was_paused = False
        context = StartupContext(restart=restart, mode=mode, version=self._graph.version)
        self._journal.log(EventName.STARTUP, context)
        if self.stopping:
            self.stop(StopMode(self.stopping[0]), self.stopping[1])
        if self.stop_time is not None:
            self.stop_at(self.stop_time)

    def assume_started(self) -> None:
        """For an estimate, which goes on as if no stop had been asked for."""
        self.started = True
        self.last_ending = self.reached_stop_point = None

    def pause(self) -> None:
        self.paused = True

    def resume(self) -> None:
        self.paused = False

    def stop(self, mode: StopMode, reason: str, outlasts_crash: bool = True) -> None:
        """A later request can make a stop more abrupt, never less."""
        self.stop_mode = max(mode, self.stop_mode, key=_URGENCY.index)
        self.stop_reason = self.stop_reason or reason
        if outlasts_crash:
            earlier, first_reason = self.stopping or (mode, reason)
            self.stopping = [max(mode, StopMode(earlier), key=_URGENCY.index), first_reason]

    def stop_after_point(self, point: Point | None) -> None:
        """None goes back to the definition's own."""
        self.stop_point = point
        if point is None:
            self.passed_stop_point = None

    def stop_after_task(self, task: TaskId) -> None:
        self.stop_task = str(task)

    def stop_at(self, time: float) -> None:
        self.stop_time = time
        self._timers.set(Timer.STOP_TIME, None, time)

    def task_succeeded(self, task: Task) -> None:
        if self.stop_task is not None and self.stop_task == str(task.id):
            self.stop_task = None
            self.stop(StopMode.CLEAN, f"the stop task {task.id} has succeeded")

    def pass_stop_point(self) -> None:
        """A restart then goes on beyond it."""
        reached = self.last_point
        if self.stop_point is None:
            self.passed_stop_point = reached
        self.reached_stop_point, self.stop_point = reached, None

    def abort(self, reason: str) -> None:
        self.abort_reason = reason

    def stall(self, reason: str) -> None:
        self.stalled = True
        self._journal.log(EventName.STALL, StallContext(reason=reason))

    def unstall(self) -> None:
        self.stalled = False
        self._timers.cancel(Timer.STALL_TIMEOUT)

    def shut_down(self, kind: Ending, reason: str) -> None:
        if kind is Ending.STOPPED and self.stopping and reason in tuple(Interruption):
            # It was also told to stop, so it must not be revived.
            reason = self.stopping[1]
        self.shutdown = Shutdown(kind, reason)
        self.last_ending, self.stopping = [kind, reason], None
        if kind is not Ending.ABORTED:
            # As in Cylc, a pause outlasts a crash but not an orderly stop.
            self.was_paused, self.paused = self.paused, False
        self._journal.log(EventName.SHUTDOWN, ShutdownContext(kind=kind, reason=reason))

    def _stop_time_has_come(self, _: None) -> None:
        self.stop_time = None
        self.stop(StopMode.CLEAN, "its stop time has come")
