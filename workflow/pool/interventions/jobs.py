"""`poll`, `kill` and `message`. The first two are answered when the hosts have answered."""

from collections.abc import Iterable
from shlex import quote

from platforms.model import JobId, Killed, Polled
from workflow.base.commands import Kill, Poll, SendMessage
from workflow.pool import killing, outputs, progress, readiness
from workflow.pool.answers import Answer
from workflow.pool.job import KILLED, REPORTED, Job
from workflow.pool.matching import Match, match
from workflow.pool.model.codec import job_from
from workflow.pool.model.messages import PollJobs
from workflow.pool.state import State


def poll(state: State, command: Poll, answer: Answer) -> None:
    if command.tasks:
        jobs, idle = _match_jobs(state, command.tasks, answer)
    else:
        jobs, idle = [job for job in state.jobs.values() if job.live], []
    for each in idle:
        if each.exact:
            answer.left(each.id, _why_no_job(each))
    answer.data["polled"] = []
    if not jobs:
        answer.notes.append("there is no live job to poll")
    for job in jobs:
        if job.real:
            answer.awaited[job.id] = (job, job.state)
        else:
            _polled(state, job, job.state, Polled(job.id, job.state), answer)
    if answer.awaited:
        state.journal.effects.append(PollJobs(tuple(answer.awaited), answer.request))


def kill(state: State, command: Kill, answer: Answer) -> None:
    jobs, idle = _match_jobs(state, command.tasks, answer, or_in_doubt=command.abandon)
    for job in jobs if command.abandon else ():
        if job.in_doubt or KILLED in job.marks:
            killing.abandon(state, job)
            what = f"job {job.id.submit:02d} is closed on your word; it may still be running"
            answer.did(job.task_id, what)
            _stop_awaiting(state, job)
    jobs = [job for job in jobs if job.live]
    for each in idle:
        if each.task and each.task.alloc:
            readiness.hold(state, each.task)
            answer.did(each.id, "its request for resources is withdrawn, and it is held")
        elif each.exact or each.task:
            answer.left(each.id, _why_no_job(each))
    answer.awaited = {job.id: (job, job.state) for job in jobs if job.real}
    killing.kill(state, jobs, "it was killed on request", answer.request)
    for job in jobs:
        if not job.real:
            _killed(state, job, "", answer)


def host_answered(state: State, report: Polled | Killed) -> None:
    answer = state.unanswered.get(report.request or "")
    if answer is None or report.job not in answer.awaited:
        return
    job, before = answer.awaited.pop(report.job)
    if isinstance(report, Polled):
        _polled(state, job, before, report, answer)
    else:
        _killed(state, job, report.error, answer)
    if not answer.awaited:
        state.journal.effects.append(state.unanswered.pop(answer.request).reply())


def _stop_awaiting(state: State, job: Job) -> None:
    """Its host may never answer the polls and kills that came before it was abandoned."""
    for answer in list(state.unanswered.values()):
        if answer.awaited.pop(job.id, None):
            answer.left(job.task_id, f"job {job.id.submit:02d} has been abandoned")
            if not answer.awaited:
                state.journal.effects.append(state.unanswered.pop(answer.request).reply())


def give_up_waiting(state: State) -> None:
    """The scheduler is about to stop."""
    for answer in state.unanswered.values():
        for job, _ in answer.awaited.values():
            answer.left(job.task_id, f"the scheduler stopped with its job {job.state}")
        answer.error = "the scheduler stopped before every host had answered"
        state.journal.effects.append(answer.reply())
    state.unanswered.clear()


def send_message(state: State, command: SendMessage, answer: Answer) -> None:
    also = [(job.point, job.id.task) for job in state.jobs.values()]
    for each in match(state, [command.job], answer.unmatched, also):
        record = each.cycle.records.get(each.name)
        submit = each.submit or (record.submit if record else 0)
        job_id = JobId(each.cycle.label, each.name, submit)
        job = state.jobs.get(job_id) or state.journal.jobs.get(job_id)
        if job is None and (row := state.history.archive.job(*each.key, submit)):
            job = job_from(row)
        if job is None:
            answer.left(each.id, f"it has no job {submit:02d}" if submit else "it has had no job")
            continue
        for severity, text in command.messages:
            task = each.task
            if job.live and REPORTED not in job.marks:
                take_message(state, job, severity, text, state.now)
            elif task and task.submit == submit and task.state != "waiting":
                progress.hear(state, job, task, severity, text)
                outputs.leave_if_complete(state, task)
            else:
                progress.hear(state, job, None, severity, text)
        answer.did(each.id, f"the message is logged against job {submit:02d}")


def take_message(state: State, job: Job, severity: str, text: str, time: float) -> None:
    """As in Cylc, a start or an end can be reported in so many words.

    No other text implies a start, since anyone may send one to a job that has yet to be submitted.
    """
    if text == "started":
        progress.start(state, job, time)
    elif text == "succeeded":
        progress.report_end(state, job, "succeeded", text, time)
    elif text.partition("/")[0] == "failed":
        progress.report_end(state, job, "failed", text, time)
    else:
        progress.hear(state, job, job.task, severity, text)


def _match_jobs(
    state: State, patterns: Iterable[str], answer: Answer, or_in_doubt: bool = False
) -> tuple[list[Job], list[Match]]:
    """The live jobs of the tasks that match, even if the task has moved on, and the other tasks."""
    live: dict[tuple[int, str], list[Job]] = {}
    for job in state.jobs.values():
        if job.live or (or_in_doubt and job.in_doubt):
            live.setdefault((job.point, job.id.task), []).append(job)
    jobs: dict[Job, None] = {}
    idle = []
    for each in match(state, patterns, answer.unmatched, also=live):
        own = [job for job in live.get(each.key, ()) if each.submit in (None, job.id.submit)]
        jobs.update(dict.fromkeys(own))
        if not own:
            idle.append(each)
    return list(jobs), idle


def _why_no_job(each: Match) -> str:
    if each.submit is not None:
        return f"its job {each.submit:02d} is not live"
    record = each.cycle.records.get(each.name)
    return f"it has no live job ({record.state if record else 'not in the pool'})"


def _polled(state: State, job: Job, before: str, report: Polled, answer: Answer) -> None:
    found = "unknown" if report.state == "unknown" and job.live else job.state
    context = {"state": found, "note": report.note}
    state.journal.event("poll", job.task_id, job.id.submit, context, answer.request)
    answer.data["polled"].append({"job": str(job.id), **context})
    what = f"job {job.id.submit:02d} is {found}" + (f" ({report.note})" if report.note else "")
    if job.state != before:
        answer.did(job.task_id, what)
    else:
        answer.left(job.task_id, what)


def _killed(state: State, job: Job, error: str, answer: Answer) -> None:
    number = f"job {job.id.submit:02d}"
    if job.live:
        answer.left(job.task_id, f"{number} may still be alive: {error or 'no end was reported'}")
        answer.error = "not every job could be killed"
        answer.notes.append(
            f"if you know that {job.id} has ended: weir kill --abandon"
            f" {quote(f'{state.context.workflow_id}//{job.id}')}"
        )
    elif job.state == "succeeded":
        answer.left(job.task_id, f"{number} succeeded before it could be killed")
    else:
        task = state.history.task(job.point, job.id.task)
        held = ", and the task is held" if task and task.held else ""
        answer.did(job.task_id, f"{number} was killed{held}")
