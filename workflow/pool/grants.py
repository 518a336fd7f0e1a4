"""The ledger's answers. Any of them may cross a cancel, or come twice."""

from platforms.model import Answer, Blocked, Evicted, Freed, Grant, Granted
from workflow.pool import launching, progress
from workflow.pool.job import EVICTED
from workflow.pool.killing import end_job
from workflow.pool.model.messages import Free
from workflow.pool.readiness import consider
from workflow.pool.state import State


def take_answers(state: State, most: int) -> int:
    """Called once nothing that has already happened could remove a task that is granted."""
    count = min(most, len(state.ledger_answers))
    for _ in range(count):
        _receive(state, state.ledger_answers.popleft())
    return count


def _receive(state: State, answer: Answer) -> None:
    match answer:
        case Granted(grant):
            _granted(state, grant)
        case Blocked():
            _blocked(state, answer)
        case Freed(ticket):
            job = state.granted.get(ticket)
            if job and not job.live:
                del state.granted[ticket]
                state.journal.job_event("free", job)
                progress.close(state, job)
        case Evicted(ticket, reason):
            job = state.granted.get(ticket)
            if job and job.live and EVICTED not in job.marks:
                job.marks[EVICTED] = reason
                state.journal.touch_job(job)
                state.journal.exception(job, "evicted", "warning", reason)
                end_job(state, job)


def _granted(state: State, grant: Grant) -> None:
    task = state.requesting.pop(grant.ticket, None)
    if task is None:
        state.cancelled.pop(grant.ticket, None)
        if grant.ticket not in state.granted:
            state.journal.effects.append(Free(grant.ticket))
        return
    task.alloc = task.blocked = task.last_blocked = None
    state.journal.touch(task)
    # One that could not fit has given its slot up, and may have to wait for another.
    if task.queue is None and (task.forced or not state.queues.of(task).full):
        state.queues.occupy(task)
    if task.queue is None or state.stopping or state.abort_reason:
        state.journal.effects.append(Free(grant.ticket))
        state.queues.leave(task)
    else:
        nodes = {share.node: {"cores": share.cores, "gpus": share.gpus} for share in grant.shares}
        context = {"platform": grant.platform, "nodes": nodes}
        state.journal.event("alloc", task.id, task.submit + 1, context, task.request)
        launching.prepare(state, task, grant)
    consider(state, task)


def _blocked(state: State, answer: Blocked) -> None:
    task = state.requesting.get(answer.ticket)
    if task is None or task.blocked == (answer.kind, answer.text):
        return
    task.blocked = task.last_blocked = (answer.kind, answer.text)
    if answer.kind == "unsatisfiable":
        state.journal.exception(task, "unsatisfiable", "error", answer.text)
        state.queues.leave(task)
    # Stored, so that a stopped run can say why, and so that displays hear of it.
    state.journal.touch(task)
    consider(state, task)
