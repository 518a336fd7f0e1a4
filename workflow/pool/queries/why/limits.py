"""What holds back a whole run or its later cycles: a stop, a pause, the runahead limit."""

from __future__ import annotations

from functools import partial
from itertools import islice

from workflow.cycling.model import Point
from workflow.pool.queries.why.model import Finding, Rank, Spot, Want, Words
from workflow.pool.queries.why.phrases import some
from workflow.pool.queries.why.scene import Scene

# Of the tasks that hold a limit, how many are followed.
MOST_HOLDERS = 200


def halt(scene: Scene, subject: str | None, triggered: bool = False) -> Finding | None:
    """Why the run starts nothing at all, if that is so. `subject` is a task that is ready."""
    state = scene.state
    if not scene.live or state.stopping or state.ending or state.abort_reason:
        return Finding("stopped", Rank.STOPPED, partial(_stopped, scene, subject))
    if state.controls.paused and not triggered:
        return Finding("paused", Rank.STOPPED, partial(_paused, scene, subject))
    return None


def beyond_stop(scene: Scene, spot: Spot) -> Finding | None:
    stop = scene.stop_point
    if stop is None or spot.point <= stop:
        return None
    return Finding("stop-point", Rank.HELD, partial(_stop_point, scene, spot, stop))


def runahead(scene: Scene, spot: Spot) -> Finding | None:
    state = scene.state
    limit = state.runahead_point
    if limit is None or spot.point <= limit or not state.history.active:
        return None
    base = min(state.history.active)
    oldest = islice(state.history.active[base].tasks.values(), MOST_HOLDERS)
    leads = [Spot(base, task.name, task.flows) for task in oldest]
    scene.cost += len(leads)
    return Finding("runahead", Rank.IN_LINE, partial(_runahead, scene, spot, base, limit), leads)


def _ready_but(subject: str | None) -> str:
    return f"{subject} is ready, but " if subject else ""


def _paused(scene: Scene, subject: str | None, want: Want | None) -> Words:
    return Words(f"{_ready_but(subject)}the run is paused", [scene.play("resume the run")])


def _stopped(scene: Scene, subject: str | None, want: Want | None) -> Words:
    state = scene.state
    if scene.live and not state.ending:
        message = f"the run is stopping: {state.abort_reason or state.stop_reason}"
        advice = scene.play("carry on, once it has stopped")
    else:
        match state.controls.last_ending:
            case ["aborted", reason]:
                message = f"the run has aborted: {reason}"
            case [_, reason]:
                message = f"the run has stopped: {reason}"
            case _:
                message = "the run's scheduler has died, or cannot be reached from here"
        advice = scene.play("carry on")
    return Words(_ready_but(subject) + message, [advice])


def _stop_point(scene: Scene, spot: Spot, stop: Point, want: Want | None) -> Words:
    state = scene.state
    message = f"{scene.id_of(spot)} is beyond the stop point, {state.label(stop)}"
    label = state.label(spot.point)
    if state.controls.reached_stop_point is not None:
        message += ", at which the run has stopped"
        advice = scene.play("carry on beyond it")
    else:
        advice = scene.steer(f"move the stop point to {label}", "stop", label)
    return Words(message, [advice])


def _runahead(scene: Scene, spot: Spot, base: Point, limit: Point, want: Want | None) -> Words:
    state, task_id = scene.state, scene.id_of(spot)
    tasks = state.history.active[base].tasks.values()
    holders = some((f"{task.id} ({task.state})" for task in tasks), len(tasks))
    message = (
        f"{task_id} is beyond the runahead limit, {state.label(limit)}, which moves on when"
        f" cycle {state.label(base)} is done with {holders}"
    )
    return Words(message, [scene.steer(f"run {task_id} now", "trigger", task_id)])
