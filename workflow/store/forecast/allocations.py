"""How long a run's allocations have waited in Slurm's queue."""

from __future__ import annotations

from contextlib import suppress
from statistics import median

from platforms.allocations.record import AllocationRecord, AllocationState, Records
from platforms.doubt import Doubt
from workflow.base.forecasts import AllocationWait
from workflow.rundir.paths import RunDir

MOST_READ = 20


def read_allocation_waits(run: RunDir) -> dict[str, AllocationWait]:
    """For each platform that has had an allocation, and has none running."""
    records = Records(run.path)
    by_platform: dict[str, list[AllocationRecord]] = {}
    for number in sorted({*records.all_numbers()[-MOST_READ:], *records.open_numbers()}):
        with suppress(Doubt):
            record = records.read(number)
            by_platform.setdefault(record.platform, []).append(record)
    waits = {}
    for platform, found in by_platform.items():
        past = [each.started_at - each.asked_at for each in found if each.started_at]
        coming = [each for each in found if each.state is not AllocationState.ENDED]
        if past and not any(each.started_at for each in coming):
            waits[platform] = AllocationWait(median(past), coming[0].asked_at if coming else None)
    return waits
