"""A task that is not in the pool: it has finished, was removed, or has not been spawned."""

from __future__ import annotations

from functools import partial

from workflow.definition.model import TaskDef
from workflow.pool.history import Cycle
from workflow.pool.queries.why import jobs, limits, prerequisites, waiting
from workflow.pool.queries.why.model import Finding, Rank, Spot, Want, Words
from workflow.pool.queries.why.phrases import some
from workflow.pool.queries.why.scene import Scene
from workflow.pool.spawning import is_parentless
from workflow.pool.task import COMPLETE, ORPHANED, REMOVED, SET, SUICIDE, Record, Task
from workflow.pool.xtriggers import waits_in_sequence


def findings(scene: Scene, cycle: Cycle, spot: Spot) -> list[Finding]:
    state = scene.state
    record = cycle.records.get(spot.name)
    run = record and (record.run_in(spot.flows) if spot.flows else record)
    if record and run and run.ending in (COMPLETE, SET):
        return [jobs.ended(scene, record, run)]
    taskdef = state.definition.tasks.get(spot.name)
    if taskdef is None or not state.in_graph(taskdef, cycle):
        return [Finding("prerequisite", Rank.NEVER, partial(_off_graph, scene, spot))]
    if run and run.ending == SUICIDE:
        return [Finding("removed", Rank.NEVER, partial(_suicide, scene, spot, taskdef))]
    if record and not record.flows and record.ending in (REMOVED, ORPHANED):
        return [Finding("removed", Rank.BROKEN, partial(_removed, scene, record))]
    if spot.point < state.start_point and 1 in spot.flows:
        return [Finding("stop-point", Rank.NEVER, partial(_before_start, scene, spot))]
    return _unspawned(scene, cycle, spot, taskdef, record.since if record else 0)


def _unspawned(
    scene: Scene, cycle: Cycle, spot: Spot, taskdef: TaskDef, since: int
) -> list[Finding]:
    state = scene.state
    if stop := limits.beyond_stop(scene, spot):
        return [stop]
    gates = prerequisites.gates_outside_pool(scene, cycle, taskdef, spot.flows, since)
    found = [prerequisites.finding(scene, spot, gates) or _unreached(scene, spot, taskdef)]
    hold_point = state.controls.hold_point
    if spot[:2] in state.future_holds or (hold_point is not None and spot.point > hold_point):
        found.append(waiting.held(scene, spot))
    return found


def _unreached(scene: Scene, spot: Spot, taskdef: TaskDef) -> Finding:
    """It needs nothing of other tasks, so what it lacks is something to spawn it."""
    state = scene.state
    earlier = _latest_instance(scene, spot) if is_parentless(state, taskdef, spot.point) else None
    if earlier is None and not state.walks:
        return Finding("removed", Rank.BROKEN, partial(_no_flow, scene, spot))
    if earlier and not earlier.runahead and waits_in_sequence(state, earlier):
        lead = Spot(earlier.point, earlier.name, earlier.flows)
        message = (
            f"{scene.id_of(spot)} has not spawned: its xtrigger is sequential,"
            f" so {earlier.id} comes first"
        )
        return Finding("xtrigger", Rank.OUTSIDE, lambda _: Words(message), [lead])
    soon = Words(f"{scene.id_of(spot)} is about to spawn")
    return (
        limits.runahead(scene, spot)
        or limits.halt(scene, scene.id_of(spot))
        or Finding("prerequisite", Rank.MOVING, lambda _: soon)
    )


def _latest_instance(scene: Scene, spot: Spot) -> Task | None:
    """The one in the pool that would pass its flow on to this one."""
    active = scene.state.history.active
    scene.cost += len(active)
    tasks = (cycle.tasks.get(spot.name) for point, cycle in active.items() if point < spot.point)
    carriers = (task for task in tasks if task and not task.passed_on and task.flows & spot.flows)
    return max(carriers, key=lambda task: task.point, default=None)


def _run_it(scene: Scene, task_id: str, message: str, want: Want | None) -> Words:
    advice = [scene.steer(f"run {task_id}", "trigger", task_id)]
    return Words(message, [*advice, jobs.skip_advice(scene, task_id, want)] if want else advice)


def _off_graph(scene: Scene, spot: Spot, want: Want | None) -> Words:
    task_id, final = scene.id_of(spot), scene.state.definition.final_point
    if final is not None and spot.point > final:
        message = f"{task_id} is after the final cycle point, {scene.state.label(final)}"
    else:
        message = f"the graph does not have {task_id}"
    advice = [jobs.skip_advice(scene, task_id, want)] if want else []
    return Words(f"{message}, so it will never run", advice)


def _suicide(scene: Scene, spot: Spot, taskdef: TaskDef, want: Want | None) -> Words:
    state, task_id = scene.state, scene.id_of(spot)
    causes = [
        f"{state.label(point)}/{name}:{output}"
        for dependency in taskdef.dependencies
        if dependency.suicide and spot.point in dependency.sequence
        for (point, name, output), met in state.gates.view(
            dependency, spot.point, spot.flows
        ).inputs()
        if met
    ]
    message = f"{task_id} was removed by a suicide trigger"
    if causes:
        message += f", set off by {some(causes, len(causes))}"
    # Triggering it would only set that off again.
    return Words(message, [jobs.skip_advice(scene, task_id, want)] if want else [])


def _removed(scene: Scene, record: Record, want: Want | None) -> Words:
    how = "by a reload" if record.ending == ORPHANED else "with `weir remove`"
    return _run_it(scene, record.id, f"{record.id} was removed {how}", want)


def _before_start(scene: Scene, spot: Spot, want: Want | None) -> Words:
    task_id, start = scene.id_of(spot), scene.state.label(scene.state.start_point)
    return _run_it(scene, task_id, f"{task_id} is before the start point, {start}", want)


def _no_flow(scene: Scene, spot: Spot, want: Want | None) -> Words:
    task_id = scene.id_of(spot)
    message = (
        f"no flow will reach {task_id}: the run began elsewhere in the graph,"
        " or what led to it was removed or stopped"
    )
    return _run_it(scene, task_id, message, want)
