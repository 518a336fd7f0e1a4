"""The report's timeline and critical path as data, for a page that follows the run."""

from __future__ import annotations

import time
from collections.abc import Callable
from heapq import nlargest
from typing import Any

from workflow.client.selection import select
from workflow.report.critical import critical_path
from workflow.report.definitions import Definitions
from workflow.report.facts import Survey
from workflow.report.stretches import Stretches
from workflow.report.timeline import timeline_data
from workflow.report.widgets import PHASES
from workflow.rundir.paths import RunDir
from workflow.store import cycle_history
from workflow.store.reader import Reader

LATEST_CYCLES = 8
MOST_DRAWN = 5_000
_MOST_STEPS = 50


def live_timeline(run: RunDir, cycles: str, is_live: bool) -> dict[str, Any]:
    """`cycles` is a cycle, a range or a glob; by default, the latest that have had jobs."""
    with Reader(run.database) as reader:
        has_cycle: Callable[[str], bool]
        if cycles:
            has_cycle = select(run, reader, cycles).has_cycle
        else:
            latest = cycle_history.latest_with_jobs(reader, LATEST_CYCLES)
            has_cycle, cycles = latest.__contains__, "..".join(latest[:1] + latest[1:][-1:])
        stretches = Stretches(reader, has_cycle, time.time() if is_live else None)
        seen = Survey(MOST_DRAWN)
        count = sum(1 for _ in seen.each_job(stretches))
        last = seen.last
        back = critical_path(stretches, Definitions(reader), seen.first_ready, last) if last else ()
        path = [*back][::-1]
    drawn = sorted(seen.latest, key=lambda job: job.prepared_seq)
    start = min((job.ready for job in drawn), default=0.0)
    phases = [{phase: getattr(step, phase) for phase in PHASES} for step in path]
    longest = nlargest(_MOST_STEPS, range(len(path)), key=lambda at: sum(phases[at].values()))
    return {
        "timeline": timeline_data(drawn, path, start, last.ended if last else start),
        "cycles": cycles,
        "jobs": count,
        "steps": len(path),
        "labels": PHASES,
        "shares": {phase: sum(each[phase] for each in phases) for phase in PHASES},
        "rows": [
            {"number": at + 1, **path[at]._asdict(), "phases": phases[at]} for at in sorted(longest)
        ],
    }
