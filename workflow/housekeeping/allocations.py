"""The records and logs of allocations, which go with the history of their time."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from platforms.allocations.record import CYCLE, Records
from platforms.hosts.pruning import JOB_LOGS, Entry, HostFiles
from platforms.model import allocation_of
from workflow.rundir.paths import RunDir


def remove_old_records(run: RunDir, until: float, hosts_in_use: Iterable[str]) -> None:
    needed = {number for number in map(allocation_of, hosts_in_use) if number}
    Records(run.path).remove_ended(until, needed)


async def discard_old_logs(
    run: RunDir, files: HostFiles, logs: Iterable[Entry], check_claim: Callable[[], object]
) -> None:
    """Those from before the oldest record. `logs` is what the host has in `log/job`."""
    if not any(entry.name == CYCLE for entry in logs):
        return
    oldest = min(Records(run.path).all_numbers(), default=0)
    for platform in await files.entries(f"{JOB_LOGS}/{CYCLE}") if oldest > 1 else ():
        folder = f"{JOB_LOGS}/{CYCLE}/{platform.name}"
        numbered = (entry for entry in await files.entries(folder) if entry.name.isdecimal())
        check_claim()
        await files.discard(folder, [entry for entry in numbered if int(entry.name) < oldest])
