"""A waiting task in the pool: its obstacles or, with none, its queue or the ledger."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import islice

from workflow.pool.queries.why import jobs, limits, prerequisites
from workflow.pool.queries.why.model import Advice, Finding, Rank, Spot, Want, Words
from workflow.pool.queries.why.phrases import moment, some, span
from workflow.pool.queries.why.scene import Scene
from workflow.pool.queues import Queue
from workflow.pool.readiness import obstacles
from workflow.pool.task import Task
from workflow.pool.xtriggers import Watch, needs_of

_LEDGER_RANKS = {
    "resources": Rank.IN_LINE,
    "drained": Rank.HELD,
    "partition-stopped": Rank.HELD,
    "unsatisfiable": Rank.BROKEN,
}
# The ledger ends a reason with the command that undoes it, if there is one.
_LEDGER_COMMAND = "; run: "


def findings(scene: Scene, task: Task) -> list[Finding]:
    spot = Spot(task.point, task.name, task.flows)
    found: list[Finding | None] = []
    for obstacle in obstacles(scene.state, task):
        if obstacle == "job":
            found.extend(jobs.leftovers(scene, spot))
        elif obstacle == "prerequisite":
            found.append(prerequisites.finding(scene, spot, task.gates))
        elif obstacle == "runahead":
            found.append(limits.beyond_stop(scene, spot) or limits.runahead(scene, spot))
        elif obstacle == "xtrigger":
            found.extend(_xtriggers(scene, task))
        elif obstacle == "retry":
            found.append(Finding("retry", Rank.OUTSIDE, partial(_retry, scene, task)))
        else:
            found.append(held(scene, spot))
    return [each for each in found if each] or [_ready(scene, task)]


def held(scene: Scene, spot: Spot) -> Finding:
    return Finding("held", Rank.HELD, partial(_held, scene, spot))


def _ready(scene: Scene, task: Task) -> Finding:
    # A scheduler that stops withdraws its requests, so only their last answers are left.
    blocked = task.blocked if scene.live and not scene.state.stopping else task.last_blocked
    if blocked:
        kind, text = blocked
        rank = _LEDGER_RANKS[kind]
        if rank == Rank.IN_LINE and not scene.live:
            rank = Rank.STOPPED
        return Finding(kind, rank, partial(_blocked, scene, task, kind, text))
    if halted := limits.halt(scene, task.id, task.manual):
        return halted
    if task.alloc:
        asked = Words(f"{task.id} has asked for resources, and the ledger has yet to answer")
        return Finding("resources", Rank.IN_LINE, lambda _: asked)
    if task.queue and task.queue.full:
        holders = islice(task.queue.active, limits.MOST_HOLDERS)
        leads = [Spot(each.point, each.name, each.flows) for each in holders]
        scene.cost += len(leads)
        return Finding("queue", Rank.IN_LINE, partial(_queued, scene, task, task.queue), leads)
    soon = Words(f"{task.id} is ready, and the scheduler is about to release it")
    return Finding(next(iter(obstacles(scene.state, task)), "queue"), Rank.MOVING, lambda _: soon)


def _xtriggers(scene: Scene, task: Task) -> Iterator[Finding]:
    for need in needs_of(scene.state, task):
        scene.cost += 10
        # Nothing is called for a task behind the runahead limit, but a clock is known anyway.
        is_known = need.due > scene.now if need.due is not None else not task.runahead
        if need.signature in task.unsatisfied and is_known:
            watch = scene.state.watches.get(need.signature, need)
            rank = Rank.BROKEN if watch.error else Rank.OUTSIDE
            yield Finding("xtrigger", rank, partial(_xtrigger, scene, task, need.label, watch))


def _xtrigger(scene: Scene, task: Task, label: str, watch: Watch, want: Want | None) -> Words:
    if watch.message is not None:
        event = f"manual-{task.cycle}"
        send = scene.steer("send it", "ext-trigger", None, "--", watch.message, event)
        return Words(f'{task.id} waits for the external trigger "{watch.message}"', [send])
    if watch.due is not None:
        message = f"{task.id} waits for the clock (@{label}), due at {moment(watch.due, scene.now)}"
    else:
        message = f"{task.id} waits for @{label} = {watch.signature}"
        if scene.live:
            message += f", which is called every {span(watch.interval_seconds)}"
        if watch.error:
            message += f"; its last call failed: {watch.error}"
    skip = scene.steer(f"stop waiting for @{label}", "set", task.id, f"--pre=xtrigger/{label}")
    return Words(message, [skip])


def _retry(scene: Scene, task: Task, want: Want | None) -> Words:
    message = f"{task.id} is due to try again at {moment(task.retry_at or 0.0, scene.now)}"
    if job := jobs.last_job(scene, task):
        message += f"; it {jobs.failure(scene, job)}"
    return Words(message, [scene.steer("try again now", "trigger", task.id)], jobs.stderr_of(job))


def _held(scene: Scene, spot: Spot, want: Want | None) -> Words:
    task_id, record = scene.id_of(spot), scene.record(spot)
    in_pool = isinstance(record, Task)
    message = f"{task_id} is held" if in_pool else f"{task_id} will be held when it spawns"
    advice = [scene.steer(f"release {task_id}", "release", task_id)]
    hold_point = scene.state.controls.hold_point
    if hold_point is not None and spot.point > hold_point:
        message += f", being after the hold point, {scene.state.label(hold_point)}"
        everything = scene.steer("release all, and clear the hold point", "release", None, "--all")
        advice = [*advice, everything] if in_pool else [everything]
    elif record and (job := jobs.last_job(scene, record)) and job.cause == "cancel":
        message += f"; its job {job.id.submit:02d} was killed"
    return Words(message, advice)


def _queued(scene: Scene, task: Task, queue: Queue, want: Want | None) -> Words:
    holders = some((each.id for each in queue.active), len(queue.active))
    place = next(n for n, each in enumerate(queue.waiting(), 1) if each is task)
    length = sum(map(len, queue.lanes.values()))
    message = (
        f'{task.id} is number {place:,} of {length:,} in the queue "{queue.name}", whose limit of'
        f" {queue.limit:,} is taken up by {holders}"
    )
    return Words(message, [scene.steer("run it now, over the limit", "trigger", task.id)])


def _blocked(scene: Scene, task: Task, kind: str, text: str, want: Want | None) -> Words:
    reason, _, command = text.rpartition(_LEDGER_COMMAND)
    if kind not in ("drained", "partition-stopped") or not reason:
        reason, command = text, ""
    if kind == "unsatisfiable":
        purpose = "apply a smaller request, once you have edited the source"
        advice = Advice(purpose, scene.command("vr", None, "--yes"))
        return Words(f"{task.id} asks for more than any node can give: {reason}", [advice])
    if scene.live:
        message = f"{task.id} waits for resources: {reason}"
        advice = Advice("see who holds what", "weir resources")
    else:
        message = f"{task.id} was waiting for resources when the run stopped: {reason}"
        advice = scene.play("carry on")
        command = command and f"{command} && {advice.command}"
    return Words(message, [Advice("let jobs be placed there", command) if command else advice])
