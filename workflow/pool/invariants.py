"""What must hold between any two steps. It reads the whole pool, so only tests call it."""

from collections import Counter

from workflow.base.states import ACTIVE_STATES, FINAL_STATES, TaskState
from workflow.pool.admission.queues import TRIGGERED
from workflow.pool.graph.outputs import is_complete
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timer
from workflow.pool.parts import Parts
from workflow.pool.pool import Pool


class Broken(AssertionError):
    """The pool contradicts itself."""


def check(whole: Pool) -> None:
    pool = whole.parts
    tasks = list(pool.history.tasks())
    for task in tasks:
        _check_task(pool, task)
        _check_job(pool, task)
        _check_queue(pool, task)
    _check_indexes(pool, set(tasks))
    _check_gates(pool)
    _require(not (pool.journal.records.woken or pool.gates.doomed), "the pool", "has followed up")
    if whole.next_deadline != 0.0 and not pool.status.shutdown:
        _check_nothing_is_left_to_do(pool)


def _require(condition: object, subject: object, claim: str) -> None:
    if not condition:
        raise Broken(f"{getattr(subject, 'id', subject)}: {claim}")


def _check_task(pool: Parts, task: Task) -> None:
    _require(pool.history.record(task.point, task.name) is task, task, "is one object")
    _require(not pool.history.is_pruned(task.point), task, "is not in a pruned cycle")
    _require(not task.departure, task, "has not ended")
    is_current = pool.graph.is_current(task.taskdef) or not pool.graph.get(task.name, task.point)
    _require(is_current, task, "has the current TaskDef")
    if task.taskdef.template and task.taskdef.stands_in:
        items = pool.graph.lists.nearest(task.taskdef.template.parameter, task.point, task.flows)
        _require(not task.submit, task, "has no job, being a stand-in")
        _require(items or not task.queued, task, "waits for its list")
    _require(
        task.job or not pool.graph.is_orphan(task), task, "is an orphan only while it has a job"
    )
    _require(not is_complete(task, task.taskdef), task, "leaves once it is complete")
    _require(
        task.state not in FINAL_STATES or task.state in task.outputs, task, "has its final output"
    )
    closed = sum(not gate.open and not gate.dependency.suicide for gate in task.gates)
    _require(closed == task.closed_gates, task, "counts its closed gates")
    _require(
        all(task in pool.gates.subscribers[gate] for gate in task.gates),
        task,
        "subscribes to its gates",
    )
    _require(all(gate.flows == task.flows for gate in task.gates), task, "has gates in its flows")
    limited = task in pool.runahead.waiting.get(task.point, ())
    _require(limited == task.runahead, task, "is listed if it is behind the runahead limit")
    _require(
        pool.timers.when(Timer.RETRY, task) == task.retry_at, task, "has a timer for its retry"
    )
    if task.state is TaskState.WAITING and not task.runahead:
        for signature in task.unsatisfied:
            watch = pool.xtriggers.watches.get(signature)
            _require(watch and task in watch.waiters, task, f"is watched for {signature}")


def _check_job(pool: Parts, task: Task) -> None:
    job = task.job
    _require((job is not None) == (task.state in ACTIVE_STATES), task, "has a job if it is active")
    if job:
        _require(
            pool.jobs.task_of(job) is task and pool.jobs.get(job.id) is job,
            task,
            "is tied to its job",
        )
        _require(job.id.submit == task.submit, task, "has the submit number of its job")
        _require(str(job.state) == task.state, task, "is in the state of its job")
        _require(task in pool.readiness.runnable, task, "is runnable while it is active")
        _require(not pool.jobs.leftovers(task), task, "has one live job")


def _check_queue(pool: Parts, task: Task) -> None:
    queue = pool.queues.of(task)
    if task.state is TaskState.WAITING and task not in pool.gates.unwoken:
        placed = task.queued or task.alloc is not None
        _require(
            placed != bool(pool.readiness.obstacles(task)),
            task,
            "is queued if nothing stands in its way",
        )
    _require(task.has_slot or not task.job, task, "has a slot if it is active")
    _require(task.has_slot == (task in queue.active), task, "has its slot in its own queue")
    if task.queued:
        waits = any(task in lane for lane in queue.lanes.values())
        _require(waits and task.state is TaskState.WAITING, task, "waits in its queue")
    if task.has_slot:
        _require(task.job or task.alloc, task, "has a use for its slot")


def _check_indexes(pool: Parts, tasks: set[Task]) -> None:
    listed = {*pool.readiness.runnable, *pool.grants.requesting.values()}
    for queue in pool.queues.by_name.values():
        listed.update(queue.active, queue.waiting())
    listed.update(
        *pool.runahead.waiting.values(),
        *(watch.waiters for watch in pool.xtriggers.watches.values()),
    )
    for task in listed - tasks:
        _require(False, task, "is forgotten once it has left the pool")
    for job in pool.jobs:
        _require(job.open and (job.live or job.grant), job, "is open only with something to do")
        record = pool.history.record(job.point, job.id.task)
        left_over = record is not None and job in pool.jobs.leftovers(record)
        _require(
            left_over == (job.live and not pool.jobs.task_of(job)), job, "is listed if left over"
        )
        _require(record and record.submit >= job.id.submit, job, "has a number that was given")
    flows = Counter(task.flows for task in tasks)
    _require(dict(flows) == dict(pool.history.flows_in_pool), "the pool", "counts its flows")
    points = pool.history.active_points.ordered
    _require(points == sorted(pool.history.active), "the pool", "has its points in order")
    reaches = {reach for cycle in pool.history.active.values() for reach in cycle.looking_ahead}
    _require(pool.gates.reaches.ordered == sorted(reaches), "the pool", "knows how far it looks")
    needs = Counter(signature for task in tasks for signature in task.unsatisfied)
    _require(needs == pool.xtriggers.tasks_lacking, "the pool", "counts who lacks each xtrigger")
    for signature, watch in pool.xtriggers.watches.items():
        if watch.need.message is None and not pool.status.stop_mode:
            kind = Timer.XTRIGGER_CALL if watch.need.call else Timer.CLOCK_TRIGGER
            due = watch.in_flight or pool.timers.when(kind, signature) is not None
            _require(due, signature, "will be looked at again")


def _check_gates(pool: Parts) -> None:
    for cycle in list(pool.history.active.values()):
        for gate in cycle.gates.values():
            fresh = pool.gates.view(
                gate.dependency, gate.point, gate.flows, gate.overrides, gate.since, gate.item
            )
            subject = f"{cycle.label}/{gate.dependency.targets[0]}"
            same = fresh.shape.condition == gate.shape.condition
            _require(fresh.shape is gate.shape or same, subject, "has a gate that fits its list")
            _require(fresh.seen == gate.seen, subject, "has a gate that agrees with history")


def _check_nothing_is_left_to_do(pool: Parts) -> None:
    _require(not pool.is_spreading, "the pool", "has settled")
    limit = pool.runahead.limit
    for point in pool.runahead.waiting:
        _require(
            limit is not None and point > limit, pool.graph.label(point), "is beyond the limit"
        )
    for queue in pool.queues.by_name.values():
        ready = TRIGGERED in queue.lanes if pool.status.paused else queue.lanes
        _require(
            not ready or queue.full or pool.status.stop_mode, queue.name, "releases what it can"
        )
