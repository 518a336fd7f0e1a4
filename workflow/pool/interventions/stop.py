"""`stop`, in all its modes."""

from platforms.wording import utc_text
from workflow.base.commands import Stop
from workflow.base.errors import WeirError
from workflow.pool import killing, readiness, runahead
from workflow.pool.answers import Answer
from workflow.pool.matching import match, parse_point
from workflow.pool.membership import dismiss, refill_gates, resubscribe
from workflow.pool.state import State
from workflow.pool.task import EVERYTHING, NOTHING, WITHDRAWN

_NOTES = {
    "clean": "the run will stop once its live jobs have ended",
    "kill": "the run will stop once its live jobs have been killed",
    "now": "the run is stopping; its jobs go on",
    "now-now": "the run is stopping; its jobs go on",
}


def stop(state: State, command: Stop, answer: Answer) -> None:
    if command.mode not in _NOTES:
        raise WeirError(f'"{command.mode}" is not a way to stop: use {", ".join(_NOTES)}')
    if command.flow is not None:
        _stop_flow(state, command.flow, answer)
    elif command.point is not None:
        point = parse_point(state, command.point)
        state.change(stop_point=point)
        runahead.tighten(state)
        answer.notes.append(f"the run will stop after {state.label(point)}")
    elif command.task is not None:
        matches = match(state, [command.task], answer.unmatched)
        if len(matches) > 1:
            raise WeirError(
                f'"{command.task}" matches {len(matches)} tasks; name one to stop after'
            )
        for each in matches:
            state.change(stop_task=each.id)
            answer.notes.append(f"the run will stop once {each.id} has succeeded")
    elif command.wall_time is not None:
        state.change(stop_time=command.wall_time)
        state.timers.set("stop time", None, command.wall_time)
        answer.notes.append(f"the run will stop at {utc_text(command.wall_time)}")
    else:
        mode = "clean" if command.mode == "kill" else command.mode
        # A signal is meant for this scheduler only, and nobody is told that it was heard.
        state.begin_stop(mode, command.reason or "it was asked to stop", not command.reason)
        if command.mode == "kill":
            live = [job for job in state.jobs.values() if job.live]
            killing.kill(state, live, "the run was stopped with --kill")
            for job in live:
                answer.did(job.task_id, f"job {job.id.submit:02d} is being killed")
        answer.notes.append(_NOTES[command.mode])


def _stop_flow(state: State, number: int, answer: Answer) -> None:
    tasks = [task for task in state.history.tasks() if number in task.flows]
    if not tasks:
        answer.unmatched.append((f"flow {number}", "no active task is in it"))
    for task in tasks:
        if task.flows == {number} and not task.job:
            dismiss(state, task, WITHDRAWN, pass_on=False).flows = NOTHING
            answer.did(task.id, "removed, since it was in no other flow")
            continue
        # What the stopped flow has already brought it stays satisfied.
        if not task.closed_gates:
            task.overrides = EVERYTHING
        elif task.overrides is not EVERYTHING:
            task.overrides |= {found for gate in task.gates for found, met in gate.inputs() if met}
        task.flows -= {number}
        resubscribe(state, task)
        readiness.consider(state, task)
        answer.did(task.id, f"no longer in flow {number}")
    refill_gates(state)
