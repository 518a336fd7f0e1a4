"""The `why` query: of one task, of those that a pattern matches, or of the run."""

from collections import Counter
from itertools import islice

from workflow.base.errors import WeirError
from workflow.base.states import ACTIVE_STATES, Ending, RunState, TaskState
from workflow.base.time_text import moment
from workflow.base.views import WhyAdvice, WhyReason, WhyView
from workflow.pool.graph.matching import Match
from workflow.pool.model.record import Departure, Flows
from workflow.pool.model.timers import Timer
from workflow.pool.parts import Parts
from workflow.pool.queries import attention
from workflow.pool.queries.why import jobs, limits, survey
from workflow.pool.queries.why.chains import ChainWriter
from workflow.pool.queries.why.model import Advice, Kind, Rank, Reason, Subject, Wording
from workflow.pool.queries.why.phrases import tally
from workflow.pool.queries.why.question import Question
from workflow.pool.queries.why.trace import Trace


def why(pool: Parts, pattern: str | None, now: float) -> WhyView:
    question = Question(pool, now)
    if pattern is None:
        return _of_run(question, pool.status.condition if question.live else RunState.STOPPED)
    unmatched: list[tuple[str, str]] = []
    matches = question.pool.matcher.match([pattern], unmatched)
    if unmatched:
        raise WeirError(f'"{pattern}" matches no task\n  {unmatched[0][1]}')
    if matches[0].submit is not None:
        raise WeirError(f'"{pattern}" is a job\n  ask about its task, as in "{matches[0].id}"')
    return (
        _of_task(question, matches[0])
        if len(matches) == 1
        else _of_many(question, pattern, matches)
    )


def _of_task(question: Question, each: Match) -> WhyView:
    subject = _subject(each, None if each.task else question.pool.flows.active())
    trace = Trace(question)
    trace.follow(subject)
    writer = ChainWriter(trace)
    reasons = writer.tell(subject)
    if writer.was_cut:
        # The far end of the chain is somewhere in the pool.
        reasons += _pool_reasons(question, 1)[1]
    state = _state_of(each)
    if state == TaskState.WAITING:
        reasons = _with_halt(question, reasons)
    place = "" if each.task else ", and is not in the pool"
    verb = "is" if state in (TaskState.WAITING, *ACTIVE_STATES) else "has"
    summary = f"{each.id} {verb} {state}{place}"
    if state == "removed":
        summary = f"{each.id} has been removed"
    elif state == TaskState.WAITING and not each.task:
        summary = (
            f"{each.id} {'will not' if trace.rank(subject) == Rank.NEVER else 'has yet to'} run"
        )
    if writer.was_cut:
        summary += "; its chain is too long to follow, so the pool's worst problem comes last"
    elif trace.is_partial:
        summary += "; it depends on too many tasks to look at them all"
    answer = _answer(question, str(each.id), state, summary, reasons)
    answer["attention"] = attention.of_task(question.pool, each, question.now)
    return answer


def _of_many(question: Question, pattern: str, matches: list[Match]) -> WhyView:
    flows = question.pool.flows.active()
    counts = Counter(map(_state_of, matches))
    groups = survey.samples(survey.by_sort(question, (each.task for each in matches if each.task)))
    outside: dict[str, list[Subject]] = {}
    for each in matches:
        if not each.task and (state := _state_of(each)) != TaskState.SUCCEEDED:
            outside.setdefault(state, []).append(_subject(each, flows))
    reasons = survey.explain(question, [*groups, *outside.values()])
    summary = f"{pattern} matches {len(matches):,} tasks: {tally(dict(counts.most_common()))}"
    if not reasons:
        wording = Wording(f"{len(matches):,} of {len(matches):,} succeeded")
        reasons = [Reason(Kind.FINISHED, None, wording, Rank.MOVING, 0)]
    state = next(iter(counts)) if len(counts) == 1 else "mixed"
    return _answer(question, pattern, state, summary, reasons)


def _of_run(question: Question, condition: RunState) -> WhyView:
    counts, reasons = _pool_reasons(question)
    reasons = _leftover_reasons(question, reasons) + reasons
    ending = question.pool.status.last_ending
    if ending and ending[0] == Ending.COMPLETED:
        wording = Wording(f"the run has completed: {ending[1]}")
        reasons = [Reason(Kind.FINISHED, None, wording, Rank.MOVING, 0)]
    elif reasons or condition is not RunState.RUNNING:
        reasons = _with_halt(question, reasons)
    else:
        reasons = [Reason(Kind.FINISHED, None, _nothing_left(question), Rank.MOVING, 0)]
    summary = f"{question.workflow} is {condition if question.live else 'not running'}" + (
        f": {tally(counts)}" if counts else ""
    )
    answer = _answer(question, None, condition, summary, reasons)
    failed = sum(task.state is TaskState.FAILED for task in question.pool.history.tasks())
    if failed > 1:
        again = question.advise(f"run all {failed:,} failed tasks again", "trigger", "*/*:failed")
        answer["advice"].append(WhyAdvice(purpose=again.purpose, command=again.command))
    return answer


def _nothing_left(question: Question) -> Wording:
    if (until := question.pool.timers.when(Timer.RESTART_TIMEOUT)) is not None:
        message = (
            "every task had run before this restart; the run waits for one to be triggered"
            f" until {moment(until, question.now)}, which is its restart timeout"
        )
        return Wording(message, [question.advise("end it now", "stop")])
    if question.pool.notices.handlers_running:
        return Wording("no task is left, and the run ends once its event handlers have")
    return Wording("no task is left, and the run is about to end")


def _pool_reasons(
    question: Question, most: int = survey.MOST_TOLD
) -> tuple[dict[str, int], list[Reason]]:
    sorts = survey.by_sort(question, question.pool.history.tasks())
    counts = {sort: len(tasks) for sort, tasks in sorts.items()}
    # Those tasks only wait for the others.
    if len(sorts) > 1:
        sorts.pop(survey.RUNAHEAD, None)
    return counts, survey.explain(question, survey.samples(sorts), most)


def _leftover_reasons(question: Question, told: list[Reason]) -> list[Reason]:
    """The run waits for open jobs whose tasks have moved on, though no task may."""
    named = {reason.task for reason in told}
    open_jobs = question.pool.jobs
    untold = (job for job in open_jobs if not open_jobs.task_of(job))
    reasons = []
    for job in islice((job for job in untold if job.task_id not in named), survey.MOST_TOLD):
        found = jobs.active(question, job)
        reasons.append(Reason(found.kind, job.task_id, found.wording(None), found.rank, 0))
    return reasons


def _with_halt(question: Question, reasons: list[Reason]) -> list[Reason]:
    """A run that is paused or stopped is part of any answer, and the root if none is worse."""
    halt = limits.halt(question, None)
    if halt is None or any(reason.kind == halt.kind for reason in reasons):
        return reasons
    if reasons and reasons[-1].rank == Rank.NEVER and reasons[0].task and question.live:
        return reasons
    reason = Reason(halt.kind, None, halt.wording(None), halt.rank, 0)
    # On a stopped run, what each task waited for is the news.
    if reasons and (not question.live or reasons[-1].rank >= Rank.OUTSIDE):
        return [reason, *reasons]
    return [*reasons, reason]


def _subject(each: Match, active_flows: Flows | None) -> Subject:
    """The task in its own flows or, if it has none, in those that could still reach it."""
    record = each.record
    has_own = record and (
        record.flows or record.departure in (Departure.COMPLETE, Departure.SET) or each.task
    )
    return Subject(*each.key, record.flows if record and has_own else active_flows or frozenset())


def _state_of(each: Match) -> str:
    record = each.record
    if record is None:
        return TaskState.WAITING
    if each.task or record.departure in (Departure.COMPLETE, Departure.SET):
        return record.state
    return TaskState.WAITING if record.departure in (None, Departure.WITHDRAWN) else "removed"


def _answer(
    question: Question, task: str | None, state: str, summary: str, reasons: list[Reason]
) -> WhyView:
    return {
        "workflow": question.workflow,
        "task": task,
        "state": state,
        "summary": summary,
        "reasons": list(map(_view, reasons)),
        "advice": [
            {"purpose": purpose, "command": command}
            for purpose, command in _advice(question, reasons)
        ],
        "attention": attention.of_run(question.pool, question.now),
    }


def _view(reason: Reason) -> WhyReason:
    view = WhyReason(
        kind=reason.kind,
        task=str(reason.task) if reason.task else None,
        message=reason.wording.message,
        depth=reason.depth,
        job=reason.wording.failed_job,
    )
    if reason.wording.upstream:
        view["upstream"] = reason.wording.upstream
    return view


def _advice(question: Question, reasons: list[Reason]) -> list[Advice]:
    """For the root cause, and for a pause that would keep that from helping."""
    advice = list(next((r.wording.advice for r in reversed(reasons) if r.wording.advice), ()))
    stranded = [r.task for r in reasons if r.in_pool and r.rank == Rank.NEVER]
    if stranded:
        advice.append(question.advise(f"give up on {stranded[-1]}", "remove", stranded[-1]))
    if not question.live and reasons[-1].rank <= Rank.OUTSIDE and reasons[0].kind is Kind.STOPPED:
        return [*reasons[0].wording.advice, *advice]
    paused = next((r.wording.advice for r in reasons if r.kind is Kind.PAUSED), ())
    return advice + [each for each in paused if each not in advice]
