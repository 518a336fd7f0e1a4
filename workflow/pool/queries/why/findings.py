"""What holds up one task, whatever has become of it."""

from workflow.pool.lifecycle import FINAL
from workflow.pool.queries.why import absent, jobs, waiting
from workflow.pool.queries.why.model import Finding, Spot
from workflow.pool.queries.why.scene import Scene


def findings(scene: Scene, spot: Spot) -> list[Finding]:
    """Never empty."""
    cycle = scene.state.history.cycle(spot.point)
    task = cycle.tasks.get(spot.name)
    if task is None:
        return [*jobs.leftovers(scene, spot), *absent.findings(scene, cycle, spot)]
    if task.job:
        return [jobs.active(scene, task.job)]
    if task.state in FINAL:
        return [*jobs.leftovers(scene, spot), jobs.incomplete(scene, task)]
    return waiting.findings(scene, task)
