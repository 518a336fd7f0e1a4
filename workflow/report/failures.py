"""Failed jobs, grouped by what went wrong, with the stderr of one job of each group."""

from __future__ import annotations

from dataclasses import dataclass, field
from operator import attrgetter

from workflow.base.errors import WeirError
from workflow.base.states import REAL_MODES, JobState
from workflow.client.job_hosts.job_logs import last_stderr_lines, local_file
from workflow.report.definitions import Definitions
from workflow.report.spool import Spool, SpoolFile
from workflow.report.timings import Timing, Timings
from workflow.rundir.paths import RunDir

# Each may cost a connection to its host.
MOST_READ = 30
_STDERR_LINES = 12
_ORDER = attrgetter("prepared_seq")


@dataclass(slots=True)
class Failure:
    group: str
    cause: str
    # Whether a later job of each task succeeded.
    recovered: bool
    # The first and the last to have been prepared, and the IDs of all.
    first: Timing
    last: Timing
    jobs: Spool[str]
    # Of the last.
    stderr: list[str] = field(default_factory=list)
    unreadable: str = ""


class Failures:
    def __init__(self, definitions: Definitions, file: SpoolFile) -> None:
        self._definitions = definitions
        self._file = file
        self._found: dict[tuple[str, str, bool], Failure] = {}

    def add(self, timings: Timings) -> None:
        jobs = timings.jobs.values()
        succeeded = {j.task: j.row.submit for j in jobs if j.row.state == JobState.SUCCEEDED}
        for job in (job for job in jobs if job.has_failed):
            recovered = succeeded.get(job.task, 0) > job.row.submit
            key = (self._definitions.group_of(job), _cause(job), recovered)
            if key not in self._found:
                self._found[key] = Failure(*key, job, job, Spool(self._file))
            failure = self._found[key]
            failure.first = min(failure.first, job, key=_ORDER)
            failure.last = max(failure.last, job, key=_ORDER)
            failure.jobs.append(job.id)

    def explained(self, run: RunDir) -> list[Failure]:
        """Those that stand come first, then the earliest."""
        ordered = sorted(self._found.values(), key=lambda f: (f.recovered, f.first.prepared_seq))
        _read_stderr(run, ordered[:MOST_READ])
        return ordered


def _cause(job: Timing) -> str:
    row = job.row
    note = row.note or f"it ended as {row.state}"
    if row.state == JobState.SUBMIT_FAILED:
        return f"it could not be submitted: {note}"
    has_code = not row.exit_code or f"code {row.exit_code}" in note
    return note if has_code else f"{note} (exit code {row.exit_code})"


def _read_stderr(run: RunDir, chosen: list[Failure]) -> None:
    # A host that is down is waited for once.
    errors: dict[str | None, str] = {}
    for failure in chosen:
        row = failure.last.row
        if row.state != JobState.FAILED or row.mode not in REAL_MODES:
            continue
        try:
            if row.host in errors and not local_file(run, row, "job.err").exists():
                failure.unreadable = errors[row.host]
                continue
            failure.stderr = last_stderr_lines(run, row, _STDERR_LINES)
        except (WeirError, OSError) as error:
            failure.unreadable = str(error)
            errors[row.host] = f"that of another job on {row.host} could not be: {error}"
