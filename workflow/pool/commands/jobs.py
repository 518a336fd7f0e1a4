"""`poll`, `kill` and `message`. The first two are answered when the hosts have answered."""

from collections.abc import Iterable
from shlex import quote

from platforms.model import JobId, Killed, Polled
from workflow.base.commands import Kill, Poll, SendMessage
from workflow.base.contexts import PollContext
from workflow.base.events import EventName
from workflow.base.states import JobState, TaskState
from workflow.base.views import PolledJob
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.graph.matching import Match
from workflow.pool.model.job import Job, Mark
from workflow.pool.model.messages import PollJobs
from workflow.pool.parts import Parts


def poll(pool: Parts, command: Poll, reply: ReplyBuilder) -> None:
    if command.tasks:
        jobs, idle = _match_jobs(pool, command.tasks, reply)
    else:
        jobs, idle = pool.jobs.live(), []
    for each in idle:
        if each.exact:
            reply.unchanged(each.id, _why_no_job(each))
    reply.data["polled"] = []
    if not jobs:
        reply.notes.append("there is no live job to poll")
    for job in jobs:
        if job.real:
            reply.awaited[job.id] = (job, job.state)
        else:
            _polled(pool, job, job.state, Polled(job.id, job.state), reply)
    if reply.awaited:
        pool.journal.emit(PollJobs(tuple(reply.awaited), reply.request))


def kill(pool: Parts, command: Kill, reply: ReplyBuilder) -> None:
    jobs, idle = _match_jobs(pool, command.tasks, reply, or_in_doubt=command.abandon)
    for job in jobs if command.abandon else ():
        if job.in_doubt or Mark.KILLED in job.marks:
            pool.killer.abandon(job)
            what = f"job {job.id.submit:02d} is closed on your word; it may still be running"
            reply.changed(job.task_id, what)
    jobs = [job for job in jobs if job.live]
    for each in idle:
        if each.task and each.task.alloc:
            pool.holds.hold(each.task)
            reply.changed(each.id, "its request for resources is withdrawn, and it is held")
        elif each.exact or each.task:
            reply.unchanged(each.id, _why_no_job(each))
    reply.awaited = {job.id: (job, job.state) for job in jobs if job.real}
    pool.killer.kill(jobs, "it was killed on request", reply.request)
    for job in jobs:
        if not job.real:
            _killed(pool, job, "", reply)


def describe_answer(
    pool: Parts, report: Polled | Killed, job: Job, before: JobState, reply: ReplyBuilder
) -> None:
    if isinstance(report, Polled):
        _polled(pool, job, before, report, reply)
    else:
        _killed(pool, job, report.error, reply)


def send_message(pool: Parts, command: SendMessage, reply: ReplyBuilder) -> None:
    for each in pool.matcher.match([command.job], reply.unmatched, also=pool.jobs.by_task):
        record = each.record
        submit = each.submit or (record.submit if record else 0)
        job = pool.jobs.find(each.cycle.point, JobId(*each.id, submit))
        if job is None:
            reply.unchanged(
                each.id, f"it has no job {submit:02d}" if submit else "it has had no job"
            )
            continue
        for severity, text in command.messages:
            task = each.task
            if job.live and Mark.REPORTED not in job.marks:
                pool.messages.receive(job, severity, text, pool.journal.now)
            elif task and task.submit == submit and task.state is not TaskState.WAITING:
                pool.messages.record(job, task, severity, text)
                pool.task_lifecycle.leave_if_complete(task)
            else:
                pool.messages.record(job, None, severity, text)
        reply.changed(each.id, f"the message is logged against job {submit:02d}")


def _match_jobs(
    pool: Parts, patterns: Iterable[str], reply: ReplyBuilder, or_in_doubt: bool = False
) -> tuple[list[Job], list[Match]]:
    """The live jobs of the tasks that match, even if the task has moved on, and the other tasks."""
    jobs: dict[Job, None] = {}
    idle = []
    for each in pool.matcher.match(patterns, reply.unmatched, also=pool.jobs.by_task):
        own = [
            job
            for job in pool.jobs.by_task.get(each.cycle.point, {}).get(each.name, ())
            if (job.live or (or_in_doubt and job.in_doubt)) and each.submit in (None, job.id.submit)
        ]
        jobs.update(dict.fromkeys(own))
        if not own:
            idle.append(each)
    return list(jobs), idle


def _why_no_job(each: Match) -> str:
    if each.submit is not None:
        return f"its job {each.submit:02d} is not live"
    record = each.record
    return f"it has no live job ({record.state if record else 'not in the pool'})"


def _polled(pool: Parts, job: Job, before: JobState, report: Polled, reply: ReplyBuilder) -> None:
    found = "unknown" if report.state == "unknown" and job.live else job.state
    context = PollContext(state=found, note=report.note)
    pool.journal.log(EventName.POLL, context, job.task_id, job.id.submit, reply.request)
    reply.data["polled"].append(PolledJob(job=str(job.id), **context))
    what = f"job {job.id.submit:02d} is {found}" + (f" ({report.note})" if report.note else "")
    if job.state != before:
        reply.changed(job.task_id, what)
    else:
        reply.unchanged(job.task_id, what)


def _killed(pool: Parts, job: Job, error: str, reply: ReplyBuilder) -> None:
    number = f"job {job.id.submit:02d}"
    if job.live:
        reply.unchanged(
            job.task_id, f"{number} may still be alive: {error or 'no end was reported'}"
        )
        reply.error = "not every job could be killed"
        reply.notes.append(
            f"if you know that {job.id} has ended: weir kill --abandon"
            f" {quote(f'{pool.context.workflow_id}//{job.id}')}"
        )
    elif job.state is JobState.SUCCEEDED:
        reply.unchanged(job.task_id, f"{number} succeeded before it could be killed")
    else:
        task = pool.history.task(job.point, job.id.task)
        held = ", and the task is held" if task and task.held else ""
        reply.changed(job.task_id, f"{number} was killed{held}")
