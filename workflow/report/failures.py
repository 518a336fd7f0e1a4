"""Failed jobs, grouped by what went wrong, with the stderr of one job of each group."""

from __future__ import annotations

from dataclasses import dataclass, field

from workflow.base.errors import WeirError
from workflow.base.states import REAL_MODES, JobState
from workflow.client.job_hosts.job_logs import last_stderr_lines, local_file
from workflow.report.definitions import Definitions
from workflow.report.timings import Timing, Timings
from workflow.rundir.paths import RunDir

# Each may cost a connection to its host.
MOST_READ = 30
_STDERR_LINES = 12


@dataclass(slots=True)
class Failure:
    group: str
    cause: str
    # Whether a later job of each task succeeded.
    recovered: bool
    jobs: list[Timing] = field(default_factory=list)
    # Of the last of the jobs.
    stderr: list[str] = field(default_factory=list)
    unreadable: str = ""


def failed_jobs(timings: Timings) -> list[tuple[Timing, bool]]:
    """Each with whether a later job of its task succeeded."""
    jobs = timings.jobs.values()
    succeeded = {job.task: job.row.submit for job in jobs if job.row.state == JobState.SUCCEEDED}
    return [(job, succeeded.get(job.task, 0) > job.row.submit) for job in jobs if job.has_failed]


def failures(
    run: RunDir, failed: list[tuple[Timing, bool]], definitions: Definitions
) -> list[Failure]:
    """Those that stand come first, then the earliest."""
    found: dict[tuple[str, str, bool], Failure] = {}
    for job, recovered in sorted(failed, key=lambda each: each[0].prepared_seq):
        key = (definitions.group_of(job), _cause(job), recovered)
        found.setdefault(key, Failure(*key)).jobs.append(job)
    ordered = sorted(found.values(), key=lambda each: each.recovered)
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
        row = failure.jobs[-1].row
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
