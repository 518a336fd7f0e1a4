"""What one allocation of a platform could ever hold."""

from __future__ import annotations

import math

from platforms.model import Platform, Resources
from platforms.resources.wording import amounts, needs

# An allocation has used this much of its time when its first task starts.
START_SECONDS = 10.0
# `srun` reaches only a plain job of its own cluster, and one failed node must end the allocation.
REFUSED_DIRECTIVES = ("--array", "-a", "--cluster", "--clusters", "-M", "--no-kill", "-k")


def fault_in(platform: Platform) -> str | None:
    """Why the platform's `[[[allocations]]]` cannot be used at all."""
    where = f"platform {platform.name} has [[[allocations]]]"
    if "slurm" not in platform.job_runner:
        return f"{where}, which need `job runner = slurm`"
    if platform.config.nodes:
        return f"{where} and [[[nodes]]]; remove one of them"
    size = platform.config.allocations
    assert size
    if size.time_limit <= 0:
        return f"{where}, whose time limit must be above zero"
    if min(size.idle_timeout, size.task_time_limit or 0) < 0:
        return f"{where}, whose idle timeout and task time limit cannot be negative"
    for key in platform.config.directives:
        if key.partition("=")[0] in REFUSED_DIRECTIVES or key.startswith(("hetjob_", "packjob_")):
            return f"{where}, which cannot have the directive {key}"
    return None


def resources_of(platform: Platform) -> Resources:
    size = platform.config.allocations
    assert size
    return Resources(size.nodes, size.cores, size.gpus, size.memory or 0)


def why_never(
    platform: Platform, asked: Resources, time_limit_seconds: float | None = None
) -> str | None:
    size, has = platform.config.allocations, resources_of(platform)
    assert size
    if fault := fault_in(platform):
        return f"cannot be placed: {fault}"
    if asked.requires or asked.partition:
        return (
            f"cannot be placed: the nodes of {platform.name} are chosen by its directives, "
            "so a task there can set neither `requires` nor `partition`"
        )
    if min(asked.nodes, asked.cores) < 1:
        return f"{needs(asked)}, but the least is 1 node with 1 core"
    never = f"which can never fit: an allocation of {platform.name}"
    if any(
        getattr(asked, name) > getattr(has, name)
        for name in ("nodes", "cores", "gpus", "memory_bytes")
    ):
        unset = ", and sets no memory" if asked.memory_bytes and not has.memory_bytes else ""
        return f"{needs(asked)}, {never} has {amounts(has)}{unset}"
    # Slurm counts in whole minutes.
    lasts = 60 * math.ceil(size.time_limit / 60)
    if time_limit_seconds and time_limit_seconds + START_SECONDS > lasts:
        return (
            f"needs {time_limit_seconds:g} s, {never} lasts {lasts} s, "
            f"of which {START_SECONDS:g} s go to starting it"
        )
    return None
