"""Nothing starts that a hold, a pause or a queue's limit forbids, unless it was triggered."""

from collections import Counter

from tests.simulation.promises import require
from workflow.base.states import ACTIVE_STATES


def check(world, definition, changes):
    """Before the commit, so that the archive shows how things stood when the step began."""
    events, archive = changes.events, world.archive
    # Within a step that has a command, the order of things is the pool's own affair.
    if any(event.name in ("request", "startup") for event in events):
        return
    fresh = [row for row in changes.jobs if row[:3] not in archive.jobs]
    for job in fresh:
        task = archive.tasks.get(job.point, {}).get(job.name)
        if not ((task and '"manual"' in task.detail) or _goes_again(archive, job)):
            name = f"{job.cycle}/{job.name}"
            require(not (task and task.held), "limits", f"{name} has started while it is held")
            paused = archive.facts.get(("run", "paused")) == "true"
            require(not paused, "limits", f"{name} has started while the run is paused")
    if fresh and world.gentle:
        rows = {row[:2]: row for row in (*archive.stored().tasks, *changes.tasks)}
        active = (row for row in rows.values() if row.in_pool and row.state in ACTIVE_STATES)
        for queue, count in Counter(definition.task_named(r.name).queue for r in active).items():
            limit = definition.queues[queue]
            require(count <= (limit or count), "limits", f"{count} are active in {queue} ({limit})")


def _goes_again(archive, job):
    """A triggered job that is made void or evicted passes the trigger on."""
    previous = archive.job(job.point, job.name, job.submit - 1)
    return previous is not None and '"triggered"' in previous.detail
