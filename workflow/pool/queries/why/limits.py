"""What holds back a whole run or its later cycles: a stop, a pause, the runahead limit."""

from functools import partial

from workflow.base.ids import TaskId
from workflow.base.states import Ending
from workflow.cycling.model import Point
from workflow.pool.queries.why.folding import folded, with_counts
from workflow.pool.queries.why.model import Finding, Kind, Rank, Subject, Wanted, Wording
from workflow.pool.queries.why.phrases import some
from workflow.pool.queries.why.question import Question

# Of the tasks that hold a limit, how many are followed.


def halt(question: Question, ready: TaskId | None, triggered: bool = False) -> Finding | None:
    """Why the run starts nothing at all, if that is so. `ready` is a task that it keeps back."""
    status = question.pool.status
    if not question.live or status.shutdown or not status.starts_jobs:
        return Finding(Kind.STOPPED, Rank.STOPPED, partial(_stopped, question, ready))
    if status.paused and not triggered:
        return Finding(Kind.PAUSED, Rank.STOPPED, partial(_paused, question, ready))
    return None


def beyond_stop(question: Question, subject: Subject) -> Finding | None:
    stop = question.stop_point
    if stop is None or subject.point <= stop:
        return None
    return Finding(Kind.STOP_POINT, Rank.HELD, partial(_stop_point, question, subject, stop))


def runahead(question: Question, subject: Subject) -> Finding | None:
    pool = question.pool
    limit = pool.runahead.limit
    if limit is None or subject.point <= limit or not pool.history.active:
        return None
    base = pool.history.active_points.ordered[0]
    leads = question.holders(base, pool.history.active[base].tasks.values())
    return Finding(
        Kind.RUNAHEAD, Rank.IN_LINE, partial(_runahead, question, subject, base, limit), leads
    )


def _ready_but(ready: TaskId | None) -> str:
    return f"{ready} is ready, but " if ready else ""


def _paused(question: Question, ready: TaskId | None, wanted: Wanted | None) -> Wording:
    return Wording(f"{_ready_but(ready)}the run is paused", [question.play("resume the run")])


def _stopped(question: Question, ready: TaskId | None, wanted: Wanted | None) -> Wording:
    pool = question.pool
    if question.live and not pool.status.shutdown:
        message = f"the run is stopping: {pool.status.abort_reason or pool.status.stop_reason}"
        advice = question.play("carry on, once it has stopped")
    else:
        match pool.status.last_ending:
            case [Ending.ABORTED, reason]:
                message = f"the run has aborted: {reason}"
            case [_, reason]:
                message = f"the run has stopped: {reason}"
            case _:
                message = (
                    "the run's scheduler has died, is not answering, or cannot be reached from here"
                )
        advice = question.play("carry on")
    return Wording(_ready_but(ready) + message, [advice])


def _stop_point(
    question: Question, subject: Subject, stop: Point, wanted: Wanted | None
) -> Wording:
    pool = question.pool
    message = f"{question.id_of(subject)} is beyond the stop point, {question.label(stop)}"
    label = question.label(subject.point)
    if pool.status.reached_stop_point is not None:
        message += ", at which the run has stopped"
        advice = question.play("carry on beyond it")
    else:
        advice = question.advise(f"move the stop point to {label}", "stop", label)
    return Wording(message, [advice])


def _runahead(
    question: Question, subject: Subject, base: Point, limit: Point, wanted: Wanted | None
) -> Wording:
    pool, task_id = question.pool, question.id_of(subject)
    tasks = pool.history.active[base].tasks.values()
    names = with_counts(folded(pool.graph, ((task.id, f" ({task.state})") for task in tasks)))
    holders = some(names, len(names))
    message = (
        f"{task_id} is beyond the runahead limit, {question.label(limit)}, which moves on when"
        f" cycle {question.label(base)} is done with {holders}"
    )
    return Wording(message, [question.advise(f"run {task_id} now", "trigger", task_id)])
