"""A task that has a job, or has ended."""

from functools import partial

from platforms.model import Cause, RemarkKind
from workflow.base.ids import TaskId
from workflow.base.states import JobState, RunMode, TaskState
from workflow.base.time_text import moment, span
from workflow.definition.items.stand_ins import is_list
from workflow.pool.graph.outputs import missing_outputs
from workflow.pool.model.job import Job, Mark
from workflow.pool.model.record import Departure, Record, Run, describe_flows
from workflow.pool.model.task import Task
from workflow.pool.queries.why import items
from workflow.pool.queries.why.model import Advice, Finding, Kind, Rank, Subject, Wanted, Wording
from workflow.pool.queries.why.question import Question

_KINDS = {
    TaskState.SUCCEEDED: Kind.FINISHED,
    TaskState.FAILED: Kind.FAILED,
    TaskState.SUBMIT_FAILED: Kind.FAILED,
    TaskState.EXPIRED: Kind.EXPIRED,
}


def leftovers(question: Question, subject: Subject) -> list[Finding]:
    record = question.record(subject)
    return [active(question, job) for job in question.pool.jobs.leftovers(record)] if record else []


def active(question: Question, job: Job) -> Finding:
    kind, rank = Kind.ACTIVE, Rank.MOVING
    if RemarkKind.UNREACHABLE in job.remarks:
        kind, rank = Kind.UNREACHABLE, Rank.OUTSIDE
    elif RemarkKind.SUBMIT_LIMIT in job.remarks:
        kind, rank = Kind.SUBMIT_LIMIT, Rank.IN_LINE
    # Remarks are not stored by kind, so a stopped run has only their text.
    elif job.remarks or (job.note and job.state is not JobState.RUNNING):
        kind, rank = Kind.RUNNER, Rank.OUTSIDE
    elif not job.live:
        # It has ended, and its nodes have yet to be seen clear.
        kind = Kind.RUNNER
    return Finding(kind, rank if question.live else Rank.STOPPED, partial(_active, question, job))


def incomplete(question: Question, task: Task) -> Finding:
    return Finding(_KINDS[task.state], Rank.BROKEN, partial(_incomplete, question, task))


def ended(question: Question, record: Record, run: Run) -> Finding:
    """It has left the pool with all that it had to complete."""
    kind = _KINDS.get(run.state, Kind.FINISHED)
    return Finding(kind, Rank.NEVER, partial(_ended, question, record, run))


def failure(question: Question, job: Job) -> str:
    """As in `failed as job 02 on hpc at ...: exit code 3`."""
    verb = "could not be submitted" if job.state is JobState.SUBMIT_FAILED else "failed"
    when = f" at {moment(job.finished_at, question.now)}" if job.finished_at else ""
    details = [job.note] if job.note and job.cause != Cause.ERROR else []
    if job.exit_code and f"code {job.exit_code}" not in (details or [""])[0]:
        details.append(f"exit code {job.exit_code}")
    text = f"{verb} as job {job.id.submit:02d}{_place(job)}{when}"
    return f"{text}: {'; '.join(details)}" if details else text


def stderr_of(job: Job | None) -> str | None:
    return str(job.id) if job and job.real and job.state is JobState.FAILED else None


def skip_advice(question: Question, task_id: TaskId, wanted: Wanted) -> Advice:
    if is_list(wanted.output):
        parameter = question.pool.graph.items.parameters[wanted.output[1:-1]]
        return items.give_list(question, task_id, parameter)
    prerequisite = f"--pre={task_id}:{wanted.output}"
    return question.advise(
        f"let {wanted.waiter} go on without it", "set", wanted.waiter, prerequisite
    )


def _place(job: Job) -> str:
    if not job.real or not job.platform:
        return ""
    host = f" ({job.host})" if job.host not in (None, job.platform) else ""
    return f" on {job.platform}{host}"


def _active(question: Question, job: Job, wanted: Wanted | None) -> Wording:
    task = question.pool.jobs.task_of(job)
    since = job.started_at if job.state is JobState.RUNNING else job.submitted_at
    name = f"job {job.id.submit:02d}{_place(job)}"
    if job.runner_id and job.runner != "background":
        name += f", {job.runner} job {job.runner_id}"
    note = f": {job.note}" if job.note else ""
    if not job.live:
        message = f"{job.task_id} has ended as {name}, which keeps its resources until its nodes"
        message += " are known to be clear" + "".join(f": {text}" for text in job.remarks.values())
        return Wording(message, _if_in_doubt(question, job))
    if task is None:
        return _left_over(question, job, name, note)
    if not question.live:
        message = f"{task.id} was {job.state} as {name} when the scheduler last heard of it{note}"
        return Wording(message, [question.play("find out what became of it, and carry on")])
    age = span(question.now - (since or job.prepared_at))
    if RemarkKind.SUBMIT_LIMIT in job.remarks:
        return _without_room(question, task, f"{task.id} has waited {age} to submit {name}{note}")
    killed = ", and is being killed" if Mark.KILLED in job.marks else ""
    message = f"{task.id} has been {job.state} for {age} as {name}{killed}{note}"
    if RemarkKind.UNREACHABLE in job.remarks:
        advice = question.advise("ask its host again now", "poll", task.id)
    elif job.real:
        advice = Advice(f"follow {task.id}", question.command("attach", task.id))
    else:
        return Wording(message)
    return Wording(message, [advice, *_if_in_doubt(question, job)])


def _without_room(question: Question, task: Task, message: str) -> Wording:
    if not (task.job and question.pool.withholding.is_withheld(task.job)):
        return Wording(message, [question.advise("give up on this job", "kill", task.id)])
    if task.held:
        return Wording(
            f"{message}; it is also held", [question.advise("let it go", "release", task.id)]
        )
    state = "paused" if question.pool.status.starts_jobs else "stopping"
    return Wording(f"{message}; the run is also {state}")


def _if_in_doubt(question: Question, job: Job) -> list[Advice]:
    purpose = f"close job {job.id}, if you know that it has ended"
    return [question.advise(purpose, "kill", str(job.id), "--abandon")] if job.in_doubt else []


def _left_over(question: Question, job: Job, name: str, note: str) -> Wording:
    task = question.pool.history.task(job.point, job.id.task)
    waiter = "its next job" if task and task.state is TaskState.WAITING else "the end of the run"
    state = f"is still {job.state}" if question.live else f"was still {job.state}"
    killed = " and is being killed" if Mark.KILLED in job.marks else ""
    message = f"{job.task_id} has moved on, but its {name} {state}{killed}; {waiter} waits for it"
    kill = question.advise(f"end job {job.id}", "kill", str(job.id))
    return Wording(message + note, [kill, *_if_in_doubt(question, job)])


def _outcome(question: Question, record: Record, run: Run) -> tuple[str, Job | None]:
    """How a run of a task ended, and the job that ended it so, if one did."""
    job = question.pool.jobs.latest_of(record) if run is record and record.submit else None
    if run.state is TaskState.EXPIRED:
        return f"{record.id} expired", None
    if "<" in record.name:
        return f"{record.id} had no items to run, since its list is empty", None
    if run is record and record.skipped:
        return f"{record.id} was skipped with `weir set`, and counts as {run.state}", None
    if run is not record and run.departure is not Departure.SET:
        return f"{record.id} {run.state} in {describe_flows(run.flows)}", None
    if job is None or str(job.state) != run.state:
        return f"{record.id} was set to {run.state}", None
    if job.mode is RunMode.SKIP:
        when = moment(job.prepared_at, question.now)
        return f"{record.id} was skipped at {when}, and counts as {job.state}", None
    if job.state is not JobState.SUCCEEDED:
        return f"{record.id} {failure(question, job)}", job
    when = f" at {moment(job.finished_at, question.now)}" if job.finished_at else ""
    return f"{record.id} succeeded as job {job.id.submit:02d}{when}", job


def _incomplete(question: Question, task: Task, wanted: Wanted | None) -> Wording:
    message, job = _outcome(question, task, task)
    missing = missing_outputs(task)
    if missing != ["succeeded"] or task.state is TaskState.EXPIRED:
        needed = ", ".join(missing) or task.taskdef.completion.text
        message += f"; it is incomplete without: {needed}"
    if wanted and wanted.output not in ("succeeded", *missing) and not is_list(wanted.output):
        missing.append(wanted.output)
    # With no output named, `set` completes those that are required.
    outputs = [f"--out={','.join(missing)}"] if missing not in ([], ["succeeded"]) else []
    if "succeeded" in missing:
        lacking = items.missing_lists(question, task)
        outputs += [items.items_option(question, task.id, parameter) for parameter in lacking]
    advice = [question.advise(f"run {task.id} again", "trigger", task.id)]
    if missing:
        advice.append(question.advise("go on as if it had worked", "set", task.id, *outputs))
    return Wording(message, advice, stderr_of(job))


def _ended(question: Question, record: Record, run: Run, wanted: Wanted | None) -> Wording:
    message, job = _outcome(question, record, run)
    if wanted is None:
        advice = question.advise(f"run {record.id} again", "trigger", record.id)
        return Wording(message, [advice], stderr_of(job))
    if is_list(wanted.output) and "succeeded" in run.outputs and not run.flow_wait:
        message += f'; it made no list of "{wanted.output[1:-1]}" then'
    elif wanted.output not in run.outputs and not (is_list(wanted.output) and run.flow_wait):
        message += f"; the branch that needs its output {wanted.output} was not taken"
    elif run.flow_wait:
        message += "; it was told to wait for its flow, so its outputs do not count yet"
    else:
        message += f"; that was before {wanted.waiter} was removed, so it no longer counts"
    return Wording(message, [skip_advice(question, record.id, wanted)], stderr_of(job))
