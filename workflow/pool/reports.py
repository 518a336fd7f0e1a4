"""What hosts say about jobs. A report names a job by ID, and only ever moves it forward."""

from platforms.model import (
    Accepted,
    Exited,
    HookFinished,
    HookStarted,
    JobId,
    Killed,
    Lost,
    Message,
    Polled,
    Refused,
    Remark,
    Report,
    Requeued,
    Routed,
    Started,
    Uncertain,
    Vacated,
    Voided,
)
from workflow.cycling.model import CyclingError
from workflow.pool import progress
from workflow.pool.interventions import jobs as job_commands
from workflow.pool.job import EVICTED, KILLED, VACATED, Job
from workflow.pool.model.codec import job_from
from workflow.pool.model.messages import Drain
from workflow.pool.state import State

_NOTES = {
    "timelimit": "it ran past its time limit",
    "out-of-memory": "it ran out of memory",
    "lost": "it ended without a word",
    "cancel": "it was cancelled from outside Weir",
    "prolog": "its prolog failed",
}


def receive(state: State, report: Report) -> None:
    if isinstance(report, Polled | Killed):
        job_commands.host_answered(state, report)
        return
    job = state.jobs.get(report.job)
    if job is not None and job.live:
        _about_live_job(state, job, report)
    elif job := job or find_closed(state, report.job):
        _about_ended_job(state, job, report)


def find_closed(state: State, job_id: JobId) -> Job | None:
    if job := state.journal.jobs.get(job_id):
        return job
    try:
        point = state.definition.cycling.parse_point(job_id.cycle)
    except CyclingError:
        return None
    row = state.history.archive.job(point, job_id.task, job_id.submit)
    return job_from(row) if row else None


def _about_live_job(state: State, job: Job, report: Report) -> None:
    match report:
        case Started(_, line, time):
            if _is_news(state, job, line):
                if job.grant and job.grant.prolog:
                    # The script waits for its prolog, whose report a crash may have lost.
                    progress.submit(state, job)
                    _hook(state, job, HookFinished(job.id, "prolog"))
                progress.start(state, job, time)
        case Exited(_, line, time, exit_code, cause):
            job.lines_read = max(job.lines_read, line)
            _exited(state, job, time, exit_code, cause)
        case Accepted():
            _note_receipt(state, job, report)
            progress.submit(state, job)
        case Message(_, line, time, severity, text):
            if _is_news(state, job, line):
                progress.start(state, job, time)
                job_commands.take_message(state, job, severity, text, time)
        case Routed(_, platform, host):
            job.platform, job.host = platform, host
            job.address = report.address or job.address
            state.journal.touch_job(job)
        case Refused(_, reason, platform):
            job.platform = platform or job.platform
            if KILLED not in job.marks:
                state.journal.exception(job, "submit", "error", reason)
            _never_ran(state, job, "submit", reason)
        case Voided():
            note = "its submission was in doubt, and has been made void"
            state.journal.exception(job, "submit", "warning", note)
            _never_ran(state, job, "voided", note)
        case Uncertain(_, reason) if job.state == "preparing":
            _remark(state, job, "runner", f"its submission is in doubt: {reason}")
        case Remark(_, kind, text):
            _remark(state, job, kind, text)
        case Lost(_, cause, note):
            note = note or _NOTES.get(cause, cause)
            _explain_end(state, job, cause, note)
            outcome = "failed" if job.started_at is not None else "submit-failed"
            progress.finish(state, job, outcome, state.now, None, cause, note)
        case Requeued(_, note):
            progress.requeue(state, job, note)
        case HookStarted() | HookFinished():
            progress.submit(state, job)
            _hook(state, job, report)


def _about_ended_job(state: State, job: Job, report: Report) -> None:
    match report:
        case Accepted() if job.runner_id is None or job.open:
            _note_receipt(state, job, report)
        case HookStarted() | HookFinished() if job.open:
            _hook(state, job, report)
        case Remark(_, kind, text) if job.open:
            _remark(state, job, kind, text)
        case Vacated() if job.open and VACATED not in job.marks:
            job.marks[VACATED] = ""
            state.journal.touch_job(job)
            progress.wind_up(state, job)
        case Message(_, line, _, severity, text) if _is_news(state, job, line):
            progress.hear(state, job, None, severity, text)
        case Exited(_, line, _, exit_code, _) if _is_news(state, job, line):
            note = f"after it was recorded as {job.state}, it reported exit code {exit_code}"
            state.journal.exception(job, "late-report", "info", note)


def _is_news(state: State, job: Job, line: int) -> bool:
    if line <= job.lines_read:
        return False
    job.lines_read = line
    state.journal.touch_job(job)
    return True


def _note_receipt(state: State, job: Job, receipt: Accepted) -> None:
    job.platform, job.host = receipt.platform, receipt.host
    job.runner, job.runner_id = receipt.runner, receipt.runner_id
    job.address = receipt.address or job.address
    state.journal.touch_job(job)


def _never_ran(state: State, job: Job, cause: str, note: str) -> None:
    """Nothing more will be heard of the job, so this ends it whatever state it has."""
    outcome = "failed" if job.state == "running" else "submit-failed"
    progress.finish(state, job, outcome, state.now, None, cause, note)


def _exited(state: State, job: Job, time: float, exit_code: int, cause: str) -> None:
    if exit_code == 0:
        progress.finish(state, job, "succeeded", time, 0)
        return
    progress.start(state, job, time)
    if note := _NOTES.get(cause):
        _explain_end(state, job, cause, note)
    note = note or f"it exited with code {exit_code}" + (f" ({cause})" if cause != "ERR" else "")
    progress.finish(state, job, "failed", time, exit_code, cause or "ERR", note)


def _explain_end(state: State, job: Job, cause: str, note: str) -> None:
    if KILLED not in job.marks and EVICTED not in job.marks:
        state.journal.exception(job, cause if cause in _NOTES else "lost", "error", note)


def _remark(state: State, job: Job, kind: str, text: str) -> None:
    if job.remarks.get(kind, "") == text:
        return
    if text:
        job.remarks[kind] = text
    else:
        del job.remarks[kind]
    if job.live:
        job.note = "; ".join(job.remarks.values()) or None
    state.journal.touch_job(job)
    state.journal.job_event("remark", job, {"kind": kind, "note": text})


def _hook(state: State, job: Job, report: HookStarted | HookFinished) -> None:
    finished = isinstance(report, HookFinished)
    failed = report.failed_nodes if isinstance(report, HookFinished) else ()
    for name in (f"{report.hook}-start", f"{report.hook}-finish")[: 1 + finished]:
        if name not in job.marks:
            job.marks[name] = ""
            state.journal.touch_job(job)
            context = {"failed": failed} if failed and name.endswith("finish") else None
            state.journal.job_event(name, job, context)
    if failed and job.grant:
        reason = f"the {report.hook} of {state.context.workflow_id}//{job.id} failed"
        state.journal.effects.append(Drain(job.grant.platform, failed, reason))
