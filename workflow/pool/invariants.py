"""What must hold between any two steps. It reads the whole pool, so only tests call it."""

from collections import Counter

from workflow.pool.lifecycle import ACTIVE, FINAL
from workflow.pool.outputs import is_complete
from workflow.pool.pool import Pool
from workflow.pool.queues import TRIGGERED
from workflow.pool.readiness import obstacles
from workflow.pool.state import State
from workflow.pool.task import Task


class Broken(AssertionError):
    """The pool contradicts itself."""


def check(pool: Pool) -> None:
    state = pool.state
    tasks = list(state.history.tasks())
    for task in tasks:
        _check_task(state, task)
        _check_job(state, task)
        _check_queue(state, task)
    _check_indexes(state, set(tasks))
    _check_gates(state)
    if pool.next_deadline != 0.0 and not state.ending:
        _check_nothing_is_left_to_do(state)


def _require(condition: object, subject: object, claim: str) -> None:
    if not condition:
        raise Broken(f"{getattr(subject, 'id', subject)}: {claim}")


def _check_task(state: State, task: Task) -> None:
    _require(state.history.record(task.point, task.name) is task, task, "is one object")
    _require(not task.ending, task, "has not ended")
    current = state.definition.tasks.get(task.name, task.taskdef)
    _require(task.taskdef is current, task, "has the current TaskDef")
    _require(task.job or not state.is_orphan(task), task, "is an orphan only while it has a job")
    _require(not is_complete(task, task.taskdef), task, "leaves once it is complete")
    _require(task.state not in FINAL or task.state in task.outputs, task, "has its final output")
    closed = sum(not gate.open and not gate.dependency.suicide for gate in task.gates)
    _require(closed == task.closed_gates, task, "counts its closed gates")
    _require(all(task in gate.subscribers for gate in task.gates), task, "subscribes to its gates")
    _require(all(gate.flows == task.flows for gate in task.gates), task, "has gates in its flows")
    limited = task in state.limited.get(task.point, ())
    _require(limited == task.runahead, task, "is listed if it is behind the runahead limit")
    _require(state.timers.when("retry", task) == task.retry_at, task, "has a timer for its retry")
    if task.state == "waiting" and not task.runahead:
        for signature in task.unsatisfied:
            watch = state.watches.get(signature)
            _require(watch and task in watch.waiters, task, f"is watched for {signature}")


def _check_job(state: State, task: Task) -> None:
    job = task.job
    _require((job is not None) == (task.state in ACTIVE), task, "has a job if it is active")
    if job:
        _require(job.task is task and state.jobs.get(job.id) is job, task, "is tied to its job")
        _require(job.id.submit == task.submit, task, "has the submit number of its job")
        _require(job.state == task.state, task, "is in the state of its job")
        _require(task in state.hopeful, task, "is hopeful while it is active")
        _require((task.point, task.name) not in state.leftovers, task, "has one live job")


def _check_queue(state: State, task: Task) -> None:
    queue = task.queue
    if task.state == "waiting":
        placed = task.queued or task.alloc is not None
        _require(
            placed != bool(obstacles(state, task)), task, "is queued if nothing stands in its way"
        )
    if queue is None:
        _require(not task.queued and not task.job, task, "has a queue if it is queued or active")
        return
    _require(queue is state.queues.of(task), task, "is in its own queue")
    if task.queued:
        waits = any(task in lane for lane in queue.lanes.values())
        _require(waits and task.state == "waiting", task, "waits in its queue")
    else:
        _require(task in queue.active and (task.job or task.alloc), task, "has a use for its slot")


def _check_indexes(state: State, tasks: set[Task]) -> None:
    listed = {*state.hopeful, *state.requesting.values()}
    for queue in state.queues.by_name.values():
        listed.update(queue.active, queue.waiting())
    listed.update(*state.limited.values(), *(watch.waiters for watch in state.watches.values()))
    for task in listed - tasks:
        _require(False, task, "is forgotten once it has left the pool")
    for job in state.jobs.values():
        _require(job.open and (job.live or job.grant), job, "is open only with something to do")
        _require(job.task is None or job.task.job is job, job, "is tied to its task")
        listed_as_leftover = job in state.leftovers.get((job.point, job.id.task), ())
        _require(listed_as_leftover == (job.live and not job.task), job, "is listed if left over")
        record = state.history.record(job.point, job.id.task)
        _require(record and record.submit >= job.id.submit, job, "has a number that was given")
    needs = Counter(signature for task in tasks for signature in task.unsatisfied)
    _require(needs == state.xtrigger_needs, "the pool", "counts who lacks each xtrigger")
    for signature, watch in state.watches.items():
        if watch.message is None and not state.stopping:
            due = watch.in_flight or state.timers.when("xtrigger", signature) is not None
            _require(due, signature, "will be looked at again")


def _check_gates(state: State) -> None:
    for cycle in list(state.history.active.values()):
        for gate in cycle.gates.values():
            fresh = state.gates.view(
                gate.dependency, gate.point, gate.flows, gate.overrides, gate.since
            )
            subject = f"{cycle.label}/{gate.dependency.targets[0]}"
            _require(fresh.seen == gate.seen, subject, "has a gate that agrees with history")


def _check_nothing_is_left_to_do(state: State) -> None:
    _require(not (state.walks or state.suicides or state.passing_on), "the pool", "has settled")
    limit = state.runahead_point
    for point in state.limited:
        _require(limit is not None and point > limit, state.label(point), "is beyond the limit")
    for queue in state.queues.by_name.values():
        ready = TRIGGERED in queue.lanes if state.controls.paused else queue.lanes
        _require(not ready or queue.full or state.stopping, queue.name, "releases what it can")
