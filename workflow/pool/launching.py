"""From the head of a queue to a job: ask for resources, take a submit number, freeze the spec."""

from functools import lru_cache

from platforms.model import Grant, JobId, JobSpec
from workflow.definition.model import Settings
from workflow.pool import allocs, jobspec, notices, pretending, progress
from workflow.pool.job import TRIGGERED, Job
from workflow.pool.lifecycle import move
from workflow.pool.membership import cancel_timers
from workflow.pool.model.codec import encode
from workflow.pool.model.messages import Submit, TriggeredOff
from workflow.pool.outputs import complete, conclude
from workflow.pool.state import State
from workflow.pool.task import Flows, Prerequisite, Task, flows_text

_SKIPPED = {
    "succeeded": encode({"state": "succeeded", "exit_code": None}),
    "failed": encode({"state": "failed", "exit_code": None}),
}


def release(state: State, most: int) -> int:
    """Launch up to `most` of the tasks that their queues have room for. Returns how many."""
    if state.stopping or state.abort_reason or not state.queues.stirred:
        return 0
    tasks = state.queues.release(most, state.controls.paused)
    for task in tasks:
        launch(state, task)
    return len(tasks)


def launch(state: State, task: Task) -> None:
    """The task has a slot in its queue."""
    runtime = state.runtime(task)
    task.request = state.journal.request or task.request
    if runtime["run mode"] == "skip" and state.context.mode == "live":
        _skip(state, task, runtime)
    elif not allocs.ask(state, task, runtime):
        prepare(state, task, None)


def prepare(state: State, task: Task, grant: Grant | None) -> None:
    runtime, mode = state.runtime(task), state.context.mode
    job = _number_job(state, task, mode)
    move(task, "prepare")
    cancel_timers(state, task)
    if mode == "live":
        job.spec = jobspec.live_spec(state, task, runtime, job.id, grant)
    elif mode == "dummy":
        job.spec = jobspec.dummy_spec(state, task, runtime, job.id)
    elif grant:
        job.spec = JobSpec(job.id, grant.platform, {}, {}, grant=grant)
    job.resources = allocs.describe(job.spec)
    if task.manual:
        job.marks[TRIGGERED] = ""
    task.job, job.task = job, task
    task.manual, task.forced, task.request = False, False, None
    state.jobs[job.id] = job
    if grant:
        state.granted[grant.ticket] = job
    if job.spec and job.real:
        state.journal.effects.append(Submit(job.spec))
    else:
        job.platform = grant.platform if grant else mode
        progress.start(state, job, state.now)
        set_simulated_end(state, job)


def set_simulated_end(state: State, job: Job) -> None:
    length = pretending.run_length(state.runtime(job.task)) if job.task else 0.0
    state.timers.set("simulated end", job, (job.started_at or state.now) + length)


def end_simulated(state: State, job: Job) -> None:
    task = job.task
    for message in task.taskdef.outputs.values() if task else ():
        progress.hear(state, job, task, "INFO", message)
    if task and pretending.fails(state, task, state.runtime(task)):
        progress.finish(state, job, "failed", state.now, 1, "simulated", "it is set to fail here")
    else:
        progress.finish(state, job, "succeeded", state.now, 0)


@lru_cache(maxsize=256)
def _prepare_context(mode: str, try_number: int, flows: Flows) -> str:
    return encode({"mode": mode, "try": try_number, "flows": sorted(flows)})


def _number_job(state: State, task: Task, mode: str) -> Job:
    task.submit += 1
    task.last_blocked = None
    job_id = JobId(task.cycle, task.name, task.submit)
    job = Job(job_id, task.point, mode, task.tries + 1, flows_text(task.flows), state.now)
    job.request = task.request
    journal = state.journal
    journal.touch(task)
    journal.touch_job(job)
    journal.job_event("prepare", job, _prepare_context(mode, job.try_number, task.flows))
    if state.context.reference_log:
        journal.effects.append(TriggeredOff(_triggered_off(state, task)))
    return job


def _triggered_off(state: State, task: Task) -> str:
    """Cylc names a parent once for each output, and again for each `|` or family that has it."""
    conditions: set[frozenset[Prerequisite]] = set()
    for gate in task.gates:
        if not gate.dependency.suicide:
            met = [found for found, satisfied in gate.inputs() if satisfied]
            plain = gate.shape.needs == [len(gate.shape.leaves)] and not gate.dependency.label
            conditions.update([frozenset([each]) for each in met] if plain else [frozenset(met)])
    parents = [f"{state.label(point)}/{name}" for met in conditions for point, name, _ in met]
    return f"{task.id} -triggered off {sorted(parents)} in flow {flows_text(task.flows) or 'none'}"


def _skip(state: State, task: Task, runtime: Settings) -> None:
    """The whole life of a job that does nothing, without the states in between."""
    taskdef, event = task.taskdef, state.journal.event
    custom, outcome = pretending.skip_outputs(taskdef, runtime)
    job = _number_job(state, task, "skip")
    job.state, job.open, job.platform = outcome, False, "skip"
    job.submitted_at = job.started_at = job.finished_at = state.now
    task_id, submit, request = task.id, task.submit, job.request
    event("submit", task_id, submit, None, request)
    complete(state, task, taskdef, "submitted")
    event("start", task_id, submit, None, request)
    complete(state, task, taskdef, "started")
    if not runtime["skip"]["disable task event handlers"]:
        for name in ("submitted", "started", outcome):
            notices.of_task(state, task, name, f"job {name}", job)
    for output in custom:
        progress.hear(state, job, task, "INFO", taskdef.outputs[output])
    event("finish", task_id, submit, _SKIPPED[outcome], request)
    move(task, f"set-{outcome}")
    conclude(state, task)
    event("clean", task_id, submit, None, request)
