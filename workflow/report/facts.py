"""All that a report says, gathered from a live or a stopped run."""

from __future__ import annotations

import math
import time
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from operator import attrgetter
from typing import Any

from workflow.base.queries import WhyQuery
from workflow.base.states import Ending, RunMode, RunState
from workflow.client.allocating import Allocation, allocations_of
from workflow.client.selection import select
from workflow.client.views import view
from workflow.report.critical import PathStep, critical_path
from workflow.report.definitions import Definitions
from workflow.report.failures import Failure, Failures
from workflow.report.spool import Spool, SpoolFile
from workflow.report.stretches import Stretches
from workflow.report.timings import Timing
from workflow.report.totals import Total, totals
from workflow.rundir.paths import RunDir
from workflow.store.reader import Reader

# The timeline and the charts of load have this many of the latest jobs.
MOST_DRAWN = 30_000


@dataclass(frozen=True, slots=True)
class Report:
    workflow: str
    # A cycle, a range or a glob, as typed. None for the whole run.
    cycles: str | None
    state: str
    made_at: float
    # The answer of `why` about the whole run.
    why: dict[str, Any]
    start: float
    end: float
    # Of jobs: by state, and those that ran in skip mode.
    counts: dict[str, int]
    skipped: int
    # The latest jobs, in the order in which they were prepared.
    drawn: list[Timing]
    # The last step first.
    path: Spool[PathStep]
    overall: Total
    groups: list[Total]
    failures: list[Failure]
    allocations: list[Allocation]

    def to_json(self) -> dict[str, object]:
        """The lists that grow with the run are iterators."""
        return {
            "workflow": self.workflow,
            "state": self.state,
            "start": self.start,
            "end": self.end,
            "cycles": self.cycles,
            "jobs": self.counts,
            "skipped": self.skipped,
            "total": asdict(self.overall),
            "groups": list(map(asdict, self.groups)),
            "critical_path": (step._asdict() for step in reversed(self.path)),
            "failures": (
                {
                    "group": each.group,
                    "cause": each.cause,
                    "recovered": each.recovered,
                    "jobs": iter(each.jobs),
                    "stderr": each.stderr,
                }
                for each in self.failures
            ),
            "allocations": [each.to_json() for each in self.allocations],
        }


def gather(run: RunDir, timeout: float, cycles: str | None = None, *, draw: bool = True) -> Report:
    why, now = view(run, WhyQuery(), timeout), time.time()
    is_live = why["state"] not in (RunState.STOPPED, RunState.DISCONNECTED)
    is_done = not is_live and [(r["kind"], r["task"]) for r in why["reasons"]] == [
        ("finished", None)
    ]
    state = Ending.COMPLETED if is_done else why["state"]
    with Reader(run.database) as reader:
        definitions = Definitions(reader)
        has_cycle = select(run, reader, cycles).has_cycle if cycles else bool
        stretches = Stretches(reader, has_cycle, now if is_live else None)
        file = SpoolFile()
        failures, seen = Failures(definitions, file), Survey(MOST_DRAWN if draw else 0)
        jobs = seen.each_job(stretches, failures)
        groups = totals((definitions.group_of(job), job) for job in jobs)
        start = seen.first_ready if cycles and seen.last else stretches.started_at
        path: Spool[PathStep] = Spool(file)
        for step in critical_path(stretches, definitions, start, seen.last) if seen.last else ():
            path.append(step)
        return Report(
            run.id,
            cycles,
            state,
            now,
            why,
            start,
            # A scheduler that sat stalled, or was restarted for a look, adds nothing.
            seen.last.ended if seen.last else start,
            dict(seen.counts.most_common()),
            seen.skipped,
            sorted(seen.latest, key=lambda job: job.prepared_seq),
            path,
            seen.overall,
            groups,
            failures.explained(run),
            allocations_of(run, ended=True),
        )


class Survey:
    """What one pass over the jobs leaves behind."""

    def __init__(self, most_drawn: int) -> None:
        self.overall = Total("all")
        self.counts: Counter[str] = Counter()
        self.skipped = 0
        self.latest: deque[Timing] = deque(maxlen=most_drawn)
        self.first_ready = math.inf
        # The job that ended last.
        self.last: Timing | None = None

    def each_job(self, stretches: Stretches, failures: Failures | None = None) -> Iterator[Timing]:
        for timings in stretches:
            if failures:
                failures.add(timings)
            for job in timings.jobs.values():
                self.overall.add(job)
                self.counts[job.row.state] += 1
                self.skipped += job.row.mode == RunMode.SKIP
                self.latest.append(job)
                self.first_ready = min(self.first_ready, job.ready)
                self.last = max(self.last or job, job, key=attrgetter("ended", "prepared_seq"))
                yield job
