"""Whether the run goes on, has stalled or is over."""

from collections.abc import Iterator

from platforms.wording import first_few
from workflow.pool import notices
from workflow.pool.interventions.jobs import give_up_waiting
from workflow.pool.lifecycle import FINAL
from workflow.pool.model.messages import Ending, Free
from workflow.pool.readiness import ask_again
from workflow.pool.spawning import looks_beyond
from workflow.pool.state import State
from workflow.pool.task import Task


def review(state: State, busy: bool) -> None:
    """Called at the end of each step. `busy` means that it has left work for the next."""
    if state.abort_reason:
        _end(state, "aborted", state.abort_reason)
    elif state.stopping:
        ask_again(state, list(state.requesting.values()))
        if _may_stop(state):
            _end(state, "stopped", state.stop_reason)
    elif busy or state.hopeful or state.controls.paused:
        _unstall(state)
    elif not state.stalled or state.journal.tasks or state.journal.effects:
        _review_idle(state)


def stuck_tasks(state: State) -> Iterator[Task]:
    """With nothing hopeful left, the tasks that keep the run from being over."""
    stop = state.stop_point
    for task in state.history.tasks():
        if task.state in FINAL or stop is None:
            yield task
        elif task.point <= stop:
            cycle = state.history.cycle(task.point)
            if not looks_beyond(state, cycle, task.taskdef, stop):
                yield task


def describe_stall(state: State) -> str:
    names = ("incomplete", "waiting for prerequisites", "too big for any node")
    causes: dict[str, list[str]] = {name: [] for name in names}
    incomplete, unmet, unsatisfiable = causes.values()
    for task in stuck_tasks(state):
        if task.state in FINAL:
            incomplete.append(f"{task.id} ({task.state})")
        elif task.blocked:
            unsatisfiable.append(task.id)
        elif task.closed_gates:
            unmet.append(task.id)
    return "; ".join(f"{cause}: {first_few(ids)}" for cause, ids in causes.items() if ids)


def time_out(state: State, kind: str) -> None:
    """`kind` is `workflow timeout`, `stall timeout` or `inactivity timeout`."""
    settings = state.definition.settings["scheduler"]["events"]
    note = f"the {kind} of {settings[kind] or 0:g} s has passed"
    if kind == "stall timeout":
        note += f"; {describe_stall(state)}"
    state.journal.exception(None, "timeout", "warning", note)
    notices.of_run(state, kind, note)
    if settings[f"abort on {kind}"]:
        state.abort_reason = note


def set_timeout(state: State, kind: str) -> None:
    seconds = state.definition.settings["scheduler"]["events"][kind]
    if seconds is None:
        state.timers.cancel(kind)
    else:
        state.timers.set(kind, None, state.now + seconds)


def _may_stop(state: State) -> bool:
    if state.deferred:
        return False
    if state.stopping == "now-now":
        return True
    if notices.handlers_running(state) or state.unanswered:
        return False
    return state.stopping == "now" or not state.jobs


def _review_idle(state: State) -> None:
    if any(True for _ in stuck_tasks(state)):
        _stall(state)
        return
    _unstall(state)
    if state.jobs or state.unanswered or notices.handlers_running(state):
        return
    if state.timers.when("restart timeout") is not None:
        return
    if not state.history.active or state.stop_point is None:
        _end(state, "completed", "every task has run")
    else:
        reached = state.stop_point
        reason = f"the stop point {state.label(reached)} has been reached"
        # A restart then goes on beyond it.
        if state.controls.stop_point is None:
            state.change(passed_stop_point=state.stop_point)
        state.change(reached_stop_point=reached, stop_point=None)
        _end(state, "stopped", reason)


def _stall(state: State) -> None:
    if not state.stalled:
        state.stalled = True
        state.journal.event("stall", context={"reason": describe_stall(state)})
        notices.of_run(state, "stall", "workflow stalled")
        set_timeout(state, "stall timeout")


def _unstall(state: State) -> None:
    if state.stalled:
        state.stalled = False
        state.timers.cancel("stall timeout")


def _end(state: State, kind: str, reason: str) -> None:
    state.ending = Ending(kind, reason)
    state.change(last_ending=[kind, reason], stopping=None)
    give_up_waiting(state)
    # A grant that is still on its way would find nobody here to free it.
    ask_again(state, list(state.requesting.values()))
    state.journal.effects += map(Free, state.cancelled)
    if kind == "aborted":
        notices.of_run(state, "abort", reason)
    else:
        # As in Cylc, a pause outlasts a crash but not an orderly stop.
        state.change(paused=False)
        # Handlers get Cylc's words for these.
        asked = "REQUEST(" + (state.stopping or "").upper() + ")"
        notices.of_run(state, "shutdown", asked if state.stopping else "AUTOMATIC")
    state.journal.event("shutdown", context={"kind": kind, "reason": reason})
