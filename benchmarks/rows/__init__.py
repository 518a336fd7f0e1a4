"""The rows of the table. Each is a function from a Bench to its figures."""

from collections.abc import Callable, Iterable

from benchmarks.bench import Bench, Figure
from benchmarks.rows import allocations, commands, jobs, live, operations, parts, scheduler

ROWS: dict[str, Callable[[Bench], Iterable[Figure]]] = {
    "chain": jobs.chain,
    "fan": jobs.fan,
    "granted-fan": jobs.granted_fan,
    "ssh-chain": jobs.ssh_chain,
    "ssh-fan": jobs.ssh_fan,
    "allocation-chain": allocations.chain,
    "allocation-fan": allocations.fan,
    "ensemble": scheduler.ensemble,
    "mesh": scheduler.mesh,
    "huge-mesh": scheduler.huge_mesh,
    "validate": commands.validate,
    "command": commands.command,
    "reload": live.reload,
    "ensemble-growth": scheduler.ensemble_growth,
    "jobs-growth": jobs.growth,
    "idle": live.idle,
    "release": live.release,
    "housekeeping": operations.housekeeping,
    "estimate": operations.estimate,
    "accuracy": operations.accuracy,
    "items": live.items,
    "placement": parts.placement,
    "tui": parts.tui,
    "web": parts.web,
}
ONLY_BY_NAME = ("huge-mesh",)
