"""Asking the ledger for resources. A task does so in `waiting`, holding a slot in its queue."""

from dataclasses import asdict, replace

from platforms.model import Alloc, JobSpec, Platform, PlatformGroup, Resources
from workflow.definition.model import Settings
from workflow.definition.runtime.resources import resources_of
from workflow.pool.jobspec import platform_of
from workflow.pool.model.codec import encode
from workflow.pool.model.messages import Allocate
from workflow.pool.readiness import ask_again
from workflow.pool.state import State
from workflow.pool.task import Task


def ask(state: State, task: Task, runtime: Settings) -> bool:
    """False if the task needs no grant."""
    alloc = _wanted(state, task, runtime)
    if alloc is None:
        return False
    state.change(last_ticket=state.controls.last_ticket + 1)
    task.alloc = replace(alloc, ticket=str(state.controls.last_ticket))
    state.requesting[task.alloc.ticket] = task
    state.journal.touch(task)
    state.journal.effects.append(Allocate(task.alloc))
    return True


def revise(state: State) -> None:
    """After a reload or a broadcast, ask again for tasks that now want something else."""
    changed = [
        task
        for task in state.requesting.values()
        if task.alloc
        and _wanted(state, task, state.runtime(task)) != replace(task.alloc, ticket="")
    ]
    ask_again(state, changed)


def describe(spec: JobSpec | None) -> str | None:
    """What was asked for and granted, for the job's row."""
    if spec is None or not (spec.resources or spec.grant):
        return None
    described = asdict(spec.resources or Resources())
    if spec.grant:
        described["granted"] = [asdict(share) for share in spec.grant.shares]
    return encode(described)


def _wanted(state: State, task: Task, runtime: Settings) -> Alloc | None:
    mode = state.context.mode
    if mode == "dummy" or (mode == "live" and runtime["run mode"] == "skip"):
        return None
    resources = resources_of(runtime)
    platform = _placed_platform(state, platform_of(state, runtime), resources)
    if platform is None:
        return None
    limit = runtime["execution time limit"] or None
    priority = runtime["priority"]
    return Alloc("", task.id, platform, resources or Resources(), priority, task.point, limit)


def _placed_platform(state: State, name: str, resources: Resources | None) -> str | None:
    """Of a group, the first platform that Weir places and that is large enough."""
    site = state.definition.site
    found = site.platform(name)
    members = map(site.platform, found.platforms) if isinstance(found, PlatformGroup) else [found]
    asking = [m for m in members if isinstance(m, Platform) and (resources or m.settings["nodes"])]
    if not asking:
        return None
    from platforms.resources.inventory import is_placed, why_never

    placed = list(filter(is_placed, asking))
    if len(placed) > 1:
        placed.sort(key=lambda member: why_never(member, resources or Resources()) is not None)
    return placed[0].name if placed else None
