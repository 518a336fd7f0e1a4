"""Moving a job forward, and its task with it. A step that was never reported is implied first."""

from platforms.model import Cause, Platform
from workflow.pool import notices, xtriggers
from workflow.pool.job import EVICTED, KILLED, REPORTED, TRIGGERED, VACATED, Job
from workflow.pool.lifecycle import move
from workflow.pool.membership import set_timers
from workflow.pool.model.messages import Free, WindUp
from workflow.pool.outputs import complete, conclude
from workflow.pool.readiness import consider, hold
from workflow.pool.state import State
from workflow.pool.task import Task

_TIMERS = ("submission timeout", "execution timeout", "simulated end")
_MOVES = {"succeeded": "succeed", "failed": "fail", "submit-failed": "submit-fail"}
_HANDLED_SEVERITIES = ("WARNING", "CRITICAL", "CUSTOM")


def submit(state: State, job: Job) -> None:
    if job.state != "preparing":
        return
    job.state = "submitted"
    job.submitted_at = state.now
    job.remarks, job.note = {}, None
    state.journal.touch_job(job)
    where = {"platform": job.platform, "host": job.host, "runner_id": job.runner_id}
    state.journal.job_event("submit", job, where)
    if task := job.task:
        move(task, "submit")
        complete(state, task, task.taskdef, "submitted")
        notices.of_task(state, task, "submitted", "job submitted", job)
        set_timeout(state, job)


def start(state: State, job: Job, time: float) -> None:
    submit(state, job)
    if job.state != "submitted":
        return
    job.state = "running"
    job.started_at = time
    job.submitted_at = min(time, job.submitted_at or time)
    job.remarks, job.note = {}, None
    state.journal.touch_job(job)
    state.journal.job_event("start", job)
    if task := job.task:
        move(task, "start")
        task.submit_tries = 0
        complete(state, task, task.taskdef, "started")
        notices.of_task(state, task, "started", "job started", job)
        set_timeout(state, job)


def requeue(state: State, job: Job, note: str) -> None:
    state.journal.exception(job, "requeue", "warning", note or "the batch system requeued the job")
    if job.state == "running":
        job.state = "submitted"
        state.journal.touch_job(job)
        if task := job.task:
            move(task, "requeue")
            state.journal.touch(task)
            set_timeout(state, job)


def hear(state: State, job: Job, task: Task | None, severity: str, text: str) -> None:
    """A message from the job, which completes a custom output of `task` if it is one's."""
    outputs = task.taskdef.outputs.items() if task else ()
    output = next((name for name, message in outputs if message == text), None)
    if task and output:
        state.journal.job_event("output", job, {"output": output, "message": text})
        is_news = output not in task.outputs
        complete(state, task, task.taskdef, output)
        if is_news:
            notices.of_task(state, task, output, text, job)
    else:
        state.journal.job_event("message", job, {"severity": severity, "message": text})
    if task and severity in _HANDLED_SEVERITIES:
        notices.of_task(state, task, severity.lower(), text, job)


def report_end(state: State, job: Job, outcome: str, text: str, time: float) -> None:
    """The task takes the job at its word. The job itself is live until it has really ended."""
    start(state, job, time)
    state.journal.job_event("message", job, {"severity": "INFO", "message": text})
    job.marks.setdefault(REPORTED, text)
    state.journal.touch_job(job)
    if not job.real:
        finish(state, job, outcome, time)
    elif task := job.task:
        _cancel_timers(state, job)
        state.detach(job)
        _after_job(state, task, job, outcome)


def finish(
    state: State,
    job: Job,
    outcome: str,
    time: float,
    exit_code: int | None = None,
    cause: str | None = None,
    note: str | None = None,
) -> None:
    """`outcome` is `succeeded`, `failed` or `submit-failed`."""
    if outcome != "submit-failed":
        start(state, job, time)
    if cause is None and (said := job.marks.get(REPORTED, "succeeded")) != "succeeded":
        outcome, cause, note = "failed", "message", f'it reported "{said}"'
    if outcome != "succeeded" and KILLED in job.marks and cause != Cause.ABANDONED:
        cause, note = "cancel", "it was killed"
    elif outcome != "succeeded" and EVICTED in job.marks and cause != Cause.ABANDONED:
        cause, note = "evicted", job.marks[EVICTED]
    job.state, job.finished_at = outcome, time
    job.exit_code, job.cause, job.note = exit_code, cause, note
    job.remarks.clear()
    state.journal.touch_job(job)
    _cancel_timers(state, job)
    context = {"state": outcome, "exit_code": exit_code}
    state.journal.job_event("finish", job, context | {"cause": cause} if cause else context)
    if task := job.task:
        task.job = job.task = None
        _after_job(state, task, job, outcome)
    else:
        _after_leftover(state, job)
    wind_up(state, job)


def wind_up(state: State, job: Job) -> None:
    """Take the next step towards `clean`. A grant is freed only once its nodes are vacated."""
    grant = job.grant
    if grant is None:
        close(state, job)
    elif job.real and VACATED not in job.marks:
        state.journal.effects.append(WindUp(job.id, grant, job.whereabouts))
    else:
        state.journal.effects.append(Free(grant.ticket))


def close(state: State, job: Job) -> None:
    job.open = False
    del state.jobs[job.id]
    state.journal.touch_job(job)
    state.journal.job_event("clean", job)


def set_timeout(state: State, job: Job) -> None:
    if state.timers:
        state.timers.cancel("submission timeout", job)
        state.timers.cancel("execution timeout", job)
    running = job.state == "running"
    kind = "execution timeout" if running else "submission timeout"
    since = job.started_at if running else job.submitted_at
    seconds = state.runtime(job.task)["events"][kind] if job.task else None
    if seconds and since is not None and kind not in job.marks:
        state.timers.set(kind, job, since + seconds)


def time_out(state: State, job: Job, kind: str) -> None:
    if task := job.task:
        job.marks[kind] = ""
        state.journal.touch_job(job)
        note = f"{kind} after {state.runtime(task)['events'][kind] or 0:g} s"
        state.journal.exception(job, "timeout", "warning", note)
        notices.of_task(state, task, kind, note, job)


def _cancel_timers(state: State, job: Job) -> None:
    if state.timers:
        for kind in _TIMERS:
            state.timers.cancel(kind, job)


def _after_leftover(state: State, job: Job) -> None:
    key = job.point, job.id.task
    state.leftovers[key].remove(job)
    if not state.leftovers[key]:
        del state.leftovers[key]
        if task := state.history.task(*key):
            consider(state, task)


def _after_job(state: State, task: Task, job: Job, outcome: str) -> None:
    retried = outcome != "succeeded" and not state.is_orphan(task) and _retry(state, task, job)
    killed_while = job.marks.get(KILLED) if outcome != "succeeded" else None
    if killed_while == "preparing" or (killed_while and retried):
        hold(state, task)
    if retried:
        set_timers(state, task)
        # A reload may have given it an xtrigger while its job was live.
        xtriggers.watch(state, task)
        consider(state, task)
        return
    move(task, _MOVES[outcome])
    event = "submission failed" if outcome == "submit-failed" else outcome
    notices.of_task(state, task, event, f"job {event}", job)
    conclude(state, task)


def _retry(state: State, task: Task, job: Job) -> bool:
    """Put the task back to waiting, if it may try again."""
    delay = 0.0
    if job.cause in ("voided", "evicted"):
        # Neither was the task's fault, so it goes again at once and uses no retry.
        task.manual, task.request = TRIGGERED in job.marks, job.request
    else:
        never_ran = job.state == "submit-failed"
        kind, used = ("submission", task.submit_tries) if never_ran else ("execution", task.tries)
        delays = state.runtime(task)[f"{kind} retry delays"] or ()
        if never_ran and not delays:
            delays = _platform_retry_delays(state, job)
        if used >= len(delays):
            return False
        delay = delays[used]
        task.retry_at = state.now + delay
        task.submit_tries += never_ran
        task.tries += not never_ran
        event, what = (
            ("submission retry", "submission failed") if never_ran else ("retry", "failed")
        )
        notices.of_task(state, task, event, f"job {what}, retrying in {delay:g} s", job)
    move(task, "retry")
    state.queues.leave(task)
    state.journal.touch(task)
    state.journal.job_event("retry", job, {"delay": delay, "at": state.now + delay})
    return True


def _platform_retry_delays(state: State, job: Job) -> tuple[float, ...]:
    found = state.definition.site.platform(job.platform or (job.spec.platform if job.spec else ""))
    return tuple(found.settings["submission retry delays"]) if isinstance(found, Platform) else ()
