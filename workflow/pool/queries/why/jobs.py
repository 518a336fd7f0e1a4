"""A task that has a job, or has ended."""

from __future__ import annotations

from functools import partial

from workflow.pool.job import KILLED, Job
from workflow.pool.model.codec import job_from
from workflow.pool.outputs import missing_outputs
from workflow.pool.queries.why.model import Advice, Finding, Rank, Spot, Want, Words
from workflow.pool.queries.why.phrases import moment, span
from workflow.pool.queries.why.scene import Scene
from workflow.pool.task import SET, Record, Run, Task, describe_flows

_KINDS = {
    "succeeded": "finished",
    "failed": "failed",
    "submit-failed": "failed",
    "expired": "expired",
}


def leftovers(scene: Scene, spot: Spot) -> list[Finding]:
    return [active(scene, job) for job in scene.state.leftovers.get(spot[:2], ())]


def active(scene: Scene, job: Job) -> Finding:
    # Remarks are not stored by kind, so a stopped run has only their text.
    kind = "unreachable" if "unreachable" in job.remarks else "runner" if job.note else "active"
    if job.in_doubt and kind == "active":
        kind = "runner"
    if kind == "runner" and job.state == "running" and not job.remarks:
        kind = "active"
    rank = Rank.MOVING if kind == "active" else Rank.OUTSIDE
    return Finding(kind, rank if scene.live else Rank.STOPPED, partial(_active, scene, job))


def incomplete(scene: Scene, task: Task) -> Finding:
    return Finding(_KINDS[task.state], Rank.BROKEN, partial(_incomplete, scene, task))


def ended(scene: Scene, record: Record, run: Run) -> Finding:
    """It has left the pool with all that it had to complete."""
    kind = _KINDS.get(run.state, "finished")
    return Finding(kind, Rank.NEVER, partial(_ended, scene, record, run))


def last_job(scene: Scene, record: Record) -> Job | None:
    row = scene.state.history.archive.job(record.point, record.name, record.submit)
    return job_from(row) if row else None


def failure(scene: Scene, job: Job) -> str:
    """As in `failed as job 02 on hpc at ...: exit code 3`."""
    verb = "could not be submitted" if job.state == "submit-failed" else "failed"
    when = f" at {moment(job.finished_at, scene.now)}" if job.finished_at else ""
    details = [job.note] if job.note and job.cause != "ERR" else []
    if job.exit_code and f"code {job.exit_code}" not in (details or [""])[0]:
        details.append(f"exit code {job.exit_code}")
    text = f"{verb} as job {job.id.submit:02d}{_place(job)}{when}"
    return f"{text}: {'; '.join(details)}" if details else text


def stderr_of(job: Job | None) -> str | None:
    return str(job.id) if job and job.real and job.state == "failed" else None


def skip_advice(scene: Scene, task_id: str, want: Want) -> Advice:
    prerequisite = f"--pre={task_id}:{want.output}"
    return scene.steer(f"let {want.waiter} go on without it", "set", want.waiter, prerequisite)


def _place(job: Job) -> str:
    if not job.real or not job.platform:
        return ""
    host = f" ({job.host})" if job.host not in (None, job.platform) else ""
    return f" on {job.platform}{host}"


def _active(scene: Scene, job: Job, want: Want | None) -> Words:
    task = job.task
    since = {"running": job.started_at, "submitted": job.submitted_at}.get(job.state)
    name = f"job {job.id.submit:02d}{_place(job)}"
    if job.runner_id and job.runner != "background":
        name += f", {job.runner} job {job.runner_id}"
    note = f": {job.note}" if job.note else ""
    if not job.live:
        message = f"{job.task_id} has ended as {name}, which keeps its resources until its nodes"
        message += " are known to be clear" + "".join(f": {text}" for text in job.remarks.values())
        return Words(message, _if_in_doubt(scene, job))
    if task is None:
        return _left_over(scene, job, name, note)
    if not scene.live:
        message = f"{task.id} was {job.state} as {name} when the scheduler last heard of it{note}"
        return Words(message, [scene.play("find out what became of it, and carry on")])
    age = span(scene.now - (since or job.prepared_at))
    killed = ", and is being killed" if KILLED in job.marks else ""
    message = f"{task.id} has been {job.state} for {age} as {name}{killed}{note}"
    if "unreachable" in job.remarks:
        advice = scene.steer("ask its host again now", "poll", task.id)
    elif job.real:
        advice = Advice(f"follow {task.id}", scene.command("attach", task.id))
    else:
        return Words(message)
    return Words(message, [advice, *_if_in_doubt(scene, job)])


def _if_in_doubt(scene: Scene, job: Job) -> list[Advice]:
    purpose = f"close job {job.id}, if you know that it has ended"
    return [scene.steer(purpose, "kill", str(job.id), "--abandon")] if job.in_doubt else []


def _left_over(scene: Scene, job: Job, name: str, note: str) -> Words:
    task = scene.state.history.task(job.point, job.id.task)
    waiter = "its next job" if task and task.state == "waiting" else "the end of the run"
    state = f"is still {job.state}" if scene.live else f"was still {job.state}"
    killed = " and is being killed" if KILLED in job.marks else ""
    message = f"{job.task_id} has moved on, but its {name} {state}{killed}; {waiter} waits for it"
    kill = scene.steer(f"end job {job.id}", "kill", str(job.id))
    return Words(message + note, [kill, *_if_in_doubt(scene, job)])


def _outcome(scene: Scene, record: Record, run: Run) -> tuple[str, Job | None]:
    """How a run of a task ended, and the job that ended it so, if one did."""
    job = last_job(scene, record) if run is record and record.submit else None
    if run.state == "expired":
        return f"{record.id} expired", None
    if run is not record and run.ending != SET:
        return f"{record.id} {run.state} in {describe_flows(run.flows)}", None
    if job is None or job.state != run.state:
        return f"{record.id} was set to {run.state}", None
    if job.state != "succeeded":
        return f"{record.id} {failure(scene, job)}", job
    when = f" at {moment(job.finished_at, scene.now)}" if job.finished_at else ""
    return f"{record.id} succeeded as job {job.id.submit:02d}{when}", job


def _incomplete(scene: Scene, task: Task, want: Want | None) -> Words:
    message, job = _outcome(scene, task, task)
    missing = missing_outputs(task)
    if missing != ["succeeded"] or task.state == "expired":
        needed = ", ".join(missing) or task.taskdef.completion.text
        message += f"; it is incomplete without: {needed}"
    if want and want.output not in ("succeeded", *missing):
        missing.append(want.output)
    # With no output named, `set` completes those that are required.
    outputs = [f"--out={','.join(missing)}"] if missing not in ([], ["succeeded"]) else []
    advice = [scene.steer(f"run {task.id} again", "trigger", task.id)]
    if missing:
        advice.append(scene.steer("go on as if it had worked", "set", task.id, *outputs))
    return Words(message, advice, stderr_of(job))


def _ended(scene: Scene, record: Record, run: Run, want: Want | None) -> Words:
    message, job = _outcome(scene, record, run)
    if want is None:
        advice = scene.steer(f"run {record.id} again", "trigger", record.id)
        return Words(message, [advice], stderr_of(job))
    if want.output not in run.outputs:
        message += f"; the branch that needs its output {want.output} was not taken"
    elif run.flow_wait:
        message += "; it was told to wait for its flow, so its outputs do not count yet"
    else:
        message += f"; that was before {want.waiter} was removed, so it no longer counts"
    return Words(message, [skip_advice(scene, record.id, want)], stderr_of(job))
