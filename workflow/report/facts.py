"""All that a report says, gathered from a live or a stopped run."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from workflow.base.queries import WhyQuery
from workflow.base.states import Ending, RunState
from workflow.client.views import view
from workflow.report.critical import PathStep, critical_path
from workflow.report.definitions import Definitions
from workflow.report.failures import Failure, failures
from workflow.report.timings import Timings, read_timings
from workflow.report.totals import Total, totals
from workflow.rundir.paths import RunDir
from workflow.store.reader import Reader


@dataclass(frozen=True, slots=True)
class Report:
    workflow: str
    state: str
    made_at: float
    # The answer of `why` about the whole run.
    why: dict[str, Any]
    timings: Timings
    path: list[PathStep]
    overall: Total
    groups: list[Total]
    failures: list[Failure]

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(job.row.state for job in self.timings.jobs.values()).most_common())

    def to_json(self) -> dict[str, object]:
        return {
            "workflow": self.workflow,
            "state": self.state,
            "start": self.timings.start,
            "end": self.timings.end,
            "jobs": self.counts,
            "total": asdict(self.overall),
            "groups": list(map(asdict, self.groups)),
            "critical_path": [{**step._asdict(), "job": step.job.id} for step in self.path],
            "failures": [
                {
                    "group": each.group,
                    "cause": each.cause,
                    "recovered": each.recovered,
                    "jobs": [job.id for job in each.jobs],
                    "stderr": each.stderr,
                }
                for each in self.failures
            ],
        }


def gather(run: RunDir, timeout: float) -> Report:
    why, now = view(run, WhyQuery(), timeout), time.time()
    is_live = why["state"] not in (RunState.STOPPED, RunState.DISCONNECTED)
    is_done = not is_live and [(r["kind"], r["task"]) for r in why["reasons"]] == [
        ("finished", None)
    ]
    with Reader(run.database) as reader:
        definitions = Definitions(reader)
        timings = read_timings(reader, now if is_live else None)
        jobs = timings.jobs.values()
        overall = Total("all")
        for job in jobs:
            overall.add(job)
        return Report(
            run.id,
            Ending.COMPLETED if is_done else why["state"],
            now,
            why,
            timings,
            critical_path(timings, definitions),
            overall,
            totals((definitions.group_of(job), job) for job in jobs),
            failures(run, timings, definitions),
        )
