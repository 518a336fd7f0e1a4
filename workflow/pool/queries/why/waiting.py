"""A waiting task in the pool: its obstacles or, with none, its queue or the ledger."""

from collections.abc import Iterator
from functools import partial

from platforms.model import Cause
from workflow.base.time_text import moment, span
from workflow.pool.admission.queues import Queue
from workflow.pool.admission.readiness import Obstacle
from workflow.pool.model.need import Need
from workflow.pool.model.task import Task
from workflow.pool.queries.why import jobs, limits, prerequisites
from workflow.pool.queries.why.folding import folded, with_counts
from workflow.pool.queries.why.model import Advice, Finding, Kind, Rank, Subject, Wanted, Wording
from workflow.pool.queries.why.phrases import some
from workflow.pool.queries.why.question import Question
from workflow.pool.queries.why.upstream import upstream_of

_LEDGER_RANKS = {
    Kind.RESOURCES: Rank.IN_LINE,
    Kind.ALLOCATION: Rank.IN_LINE,
    Kind.DRAINED: Rank.HELD,
    Kind.PARTITION_STOPPED: Rank.HELD,
    Kind.UNSATISFIABLE: Rank.BROKEN,
}
# The ledger ends a reason with the command that undoes it, if there is one.
_LEDGER_COMMAND = "; run: "


def findings(question: Question, task: Task) -> list[Finding]:
    subject = Subject(task.point, task.name, task.flows)
    found: list[Finding | None] = []
    for obstacle in question.pool.readiness.obstacles(task):
        if obstacle is Obstacle.EARLIER_JOB:
            found.extend(jobs.leftovers(question, subject))
        elif obstacle is Obstacle.PREREQUISITE:
            found.append(prerequisites.finding(question, subject, task.gates))
        elif obstacle is Obstacle.RUNAHEAD:
            found.append(
                limits.beyond_stop(question, subject) or limits.runahead(question, subject)
            )
        elif obstacle is Obstacle.XTRIGGER:
            found.extend(_xtriggers(question, task))
        elif obstacle is Obstacle.RETRY:
            found.append(Finding(Kind.RETRY, Rank.OUTSIDE, partial(_retry, question, task)))
        else:
            found.append(held(question, subject))
    return [each for each in found if each] or [_ready(question, task)]


def held(question: Question, subject: Subject) -> Finding:
    return Finding(Kind.HELD, Rank.HELD, partial(_held, question, subject))


def _ready(question: Question, task: Task) -> Finding:
    # A scheduler that stops withdraws its requests, so only their last answers are left.
    blocked = (
        task.blocked if question.live and not question.pool.status.stop_mode else task.last_blocked
    )
    if blocked:
        kind, text = Kind(blocked.kind), blocked.text
        rank = _LEDGER_RANKS[kind]
        if rank == Rank.IN_LINE and not question.live:
            rank = Rank.STOPPED
        return Finding(kind, rank, partial(_blocked, question, task, kind, text))
    if halted := limits.halt(question, task.id, task.manual):
        return halted
    if task.alloc:
        asked = Wording(f"{task.id} has asked for resources, and the ledger has yet to answer")
        return Finding(Kind.RESOURCES, Rank.IN_LINE, lambda _: asked)
    queue = question.pool.queues.of(task)
    if task.queued and queue.full:
        leads = question.holders(queue, queue.active)
        return Finding(Kind.QUEUE, Rank.IN_LINE, partial(_queued, question, task, queue), leads)
    soon = Wording(f"{task.id} is ready, and the scheduler is about to release it")
    obstacles = question.pool.readiness.obstacles(task)
    return Finding(
        Kind[obstacles[0].name] if obstacles else Kind.QUEUE, Rank.MOVING, lambda _: soon
    )


def _xtriggers(question: Question, task: Task) -> Iterator[Finding]:
    for need in question.pool.xtriggers.unmet(task):
        question.cost += 10
        # Nothing is called for a task behind the runahead limit, but a clock is known anyway.
        is_known = need.due > question.now if need.due is not None else not task.runahead
        if is_known:
            watch = question.pool.xtriggers.watches.get(need.signature)
            error = watch.error if watch else ""
            rank = Rank.BROKEN if error else Rank.OUTSIDE
            yield Finding(Kind.XTRIGGER, rank, partial(_xtrigger, question, task, need, error))


def _xtrigger(
    question: Question, task: Task, need: Need, error: str, wanted: Wanted | None
) -> Wording:
    if need.message is not None:
        event = f"manual-{task.cycle}"
        send = question.advise("send it", "ext-trigger", None, "--", need.message, event)
        return Wording(f'{task.id} waits for the external trigger "{need.message}"', [send])
    if need.due is not None:
        due = moment(need.due, question.now)
        message = f"{task.id} waits for the clock (@{need.label}), due at {due}"
    else:
        message = f"{task.id} waits for @{need.label} = {need.signature}"
        if question.live:
            message += f", which is called every {span(need.interval_seconds)}"
        if error:
            message += f"; its last call failed: {error}"
    skip = question.advise(
        f"stop waiting for @{need.label}", "set", task.id, f"--pre=xtrigger/{need.label}"
    )
    return Wording(message, [skip], upstream=upstream_of(need.call))


def _retry(question: Question, task: Task, wanted: Wanted | None) -> Wording:
    message = f"{task.id} is due to try again at {moment(task.retry_at or 0.0, question.now)}"
    if job := question.pool.jobs.latest_of(task):
        message += f"; it {jobs.failure(question, job)}"
    return Wording(
        message, [question.advise("try again now", "trigger", task.id)], jobs.stderr_of(job)
    )


def _held(question: Question, subject: Subject, wanted: Wanted | None) -> Wording:
    task_id, record = question.id_of(subject), question.record(subject)
    in_pool = isinstance(record, Task)
    message = f"{task_id} is held" if in_pool else f"{task_id} will be held when it spawns"
    advice = [question.advise(f"release {task_id}", "release", task_id)]
    hold_point = question.pool.holds.hold_point
    if hold_point is not None and subject.point > hold_point:
        message += f", being after the hold point, {question.label(hold_point)}"
        everything = question.advise(
            "release all, and clear the hold point", "release", None, "--all"
        )
        advice = [*advice, everything] if in_pool else [everything]
    elif record and (job := question.pool.jobs.latest_of(record)) and job.cause == Cause.CANCEL:
        message += f"; its job {job.id.submit:02d} was killed"
    return Wording(message, advice)


def _queued(question: Question, task: Task, queue: Queue, wanted: Wanted | None) -> Wording:
    names = with_counts(folded(question.pool.graph, ((each.id, "") for each in queue.active)))
    holders = some(names, len(names))
    place = next(n for n, each in enumerate(queue.waiting(), 1) if each is task)
    length = sum(map(len, queue.lanes.values()))
    message = (
        f'{task.id} is number {place:,} of {length:,} in the queue "{queue.name}", whose limit of'
        f" {queue.limit:,} is taken up by {holders}"
    )
    return Wording(message, [question.advise("run it now, over the limit", "trigger", task.id)])


def _blocked(
    question: Question, task: Task, kind: Kind, text: str, wanted: Wanted | None
) -> Wording:
    reason, _, command = text.rpartition(_LEDGER_COMMAND)
    if kind not in (Kind.DRAINED, Kind.PARTITION_STOPPED) or not reason:
        reason, command = text, ""
    if kind is Kind.UNSATISFIABLE:
        purpose = "apply a smaller request, once you have edited the source"
        advice = Advice(purpose, question.command("vr", None, "--yes"))
        return Wording(f"{task.id} asks for more than any node can give: {reason}", [advice])
    if question.live and kind is Kind.ALLOCATION:
        message = f"{task.id} waits for an allocation: {reason}"
        advice = Advice("see the allocations", "weir allocations")
    elif question.live:
        message = f"{task.id} waits for resources: {reason}"
        advice = Advice("see who holds what", "weir resources")
    else:
        message = f"{task.id} was waiting for resources when the run stopped: {reason}"
        advice = question.play("carry on")
        command = command and f"{command} && {advice.command}"
    return Wording(message, [Advice("let jobs be placed there", command) if command else advice])
