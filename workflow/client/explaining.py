"""`why`, with what the pool cannot know: the last lines that failed jobs wrote to stderr."""

from __future__ import annotations

from typing import Any

from workflow.base.errors import WeirError
from workflow.base.queries import WhyQuery
from workflow.client.connection import DEFAULT_TIMEOUT_SECONDS
from workflow.client.views import view
from workflow.rundir.paths import RunDir

STDERR_LINES = 8
# Each may cost a connection to its host.
_MOST_JOBS_READ = 3
_LONGEST_LINE = 400


def explain(
    run: RunDir, task: str | None, timeout: float | None = DEFAULT_TIMEOUT_SECONDS
) -> dict[str, Any]:
    """The query's JSON. Where a reason names a job, its stderr follows in the message."""
    answer: dict[str, Any] = view(run, WhyQuery(task), timeout)
    for reason in answer["reasons"]:
        reason["stderr"] = []
    failures = [reason for reason in answer["reasons"] if reason["job"]]
    for reason in failures[-_MOST_JOBS_READ:]:
        try:
            reason["stderr"] = _stderr(run, reason["job"])
        except (WeirError, OSError) as error:
            reason["message"] += f"\n(its stderr cannot be read: {error})"
        else:
            reason["message"] += "".join(f"\n| {line}" for line in reason["stderr"])
    return answer


def _stderr(run: RunDir, job_id: str) -> list[str]:
    from workflow.client.job_hosts.job_logs import find_job, last_stderr_lines

    cycle, name, submit = job_id.split("/")
    job = find_job(run, cycle, name, int(submit))
    lines = last_stderr_lines(run, job, STDERR_LINES) if job else []
    return [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..." for line in lines]
