"""Completing outputs, and what follows when a task reaches a final state."""

from workflow.definition.model import TaskDef
from workflow.pool import notices
from workflow.pool.lifecycle import FINAL, move
from workflow.pool.membership import dismiss, is_doomed, stop_waiting
from workflow.pool.readiness import consider
from workflow.pool.state import State
from workflow.pool.task import COMPLETE, ORPHANED, SUICIDE, Record, Run, Task, with_output
from workflow.pool.walks import announce

_FINAL_OUTPUTS = frozenset(FINAL)


def complete(state: State, record: Record, taskdef: TaskDef, output: str) -> None:
    """A task that runs again completes its outputs again, for the flows that it has by then."""
    if record.older or (record.outputs and record.stamp < state.controls.last_removal):
        _date_older_outputs(state, record, output)
    record.outputs = with_output(record.outputs, output)
    record.stamp = state.journal.seq
    state.journal.touch(record)
    if output in taskdef.children:
        announce(state, taskdef, record.point, record, output)


def _date_older_outputs(state: State, run: Run, fresh: str) -> None:
    """A new output must not make those from before a removal look new to the removed task."""
    dates = {output: run.stamp_of(output) for output in sorted(run.outputs - {fresh})}
    run.older = {
        o: stamp for o, stamp in dates.items() if stamp < state.controls.last_removal
    } or None


def is_complete(run: Run, taskdef: TaskDef) -> bool:
    if run.state not in FINAL:
        return False
    outputs = run.outputs
    if len(outputs & _FINAL_OUTPUTS) > 1:
        # How an earlier job ended says nothing of the latest.
        outputs = outputs - _FINAL_OUTPUTS | {run.state}
    return taskdef.completion.is_met(outputs)


def missing_outputs(task: Task) -> list[str]:
    """What an incomplete task was required to complete, and has not."""
    have = task.outputs - _FINAL_OUTPUTS | {task.state}
    return sorted(task.taskdef.required_outputs - have)


def conclude(state: State, task: Task) -> None:
    """The task has just moved to a final state, whose name is also that of its output."""
    stop_waiting(state, task)
    complete(state, task, task.taskdef, task.state)
    if task.state == "succeeded":
        if state.controls.stop_task is not None and state.controls.stop_task == task.id:
            state.change(stop_task=None)
            state.begin_stop("clean", f"the stop task {task.id} has succeeded")
    elif task.state == "failed" and state.context.abort_on_failure:
        expected = state.definition.settings["scheduler"]["events"]["expected task failures"]
        if task.id not in expected:
            state.abort_reason = f"{task.id} has failed, and the run was told to abort if any does"
    if not leave_if_complete(state, task):
        report_incomplete(state, task)


def report_incomplete(state: State, task: Task) -> None:
    missing = ", ".join(missing_outputs(task)) or task.taskdef.completion.text
    note = f"it ended as {task.state}, without: {missing}"
    state.journal.exception(task, "incomplete", "warning", note)


def leave_if_complete(state: State, task: Task) -> bool:
    if is_complete(task, task.taskdef):
        dismiss(state, task, COMPLETE)
    elif task.state in FINAL and state.is_orphan(task):
        dismiss(state, task, ORPHANED)
    else:
        consider(state, task)
        return False
    return True


def expire(state: State, task: Task) -> None:
    if task.state == "waiting" and not task.manual:
        move(task, "expire")
        _expired(state, task)


def commit_suicide(state: State, task: Task) -> None:
    if task.ending or not is_doomed(task):
        return
    if not any(state.definition.settings["scheduler"]["experimental"].values()):
        dismiss(state, task, SUICIDE)
    elif task.state != "expired":
        move(task, "set-expired")
        _expired(state, task)


def _expired(state: State, task: Task) -> None:
    state.journal.task_event("expire", task)
    notices.of_task(state, task, "expired", "Task expired: will not submit job")
    conclude(state, task)
