"""`why`, with what the pool cannot know: the end of failed jobs' stderr, and other runs' states."""

from __future__ import annotations

from typing import Any

from workflow.base.errors import WeirError
from workflow.base.queries import WhyQuery
from workflow.base.why_text import MOST_JOBS_READ, LogEnd, stderr_text
from workflow.client.connection import DEFAULT_TIMEOUT_SECONDS
from workflow.client.upstreams import with_upstreams
from workflow.client.views import view
from workflow.rundir.paths import RunDir


def explain(
    run: RunDir, task: str | None, timeout: float | None = DEFAULT_TIMEOUT_SECONDS
) -> dict[str, Any]:
    """The query's JSON. Where a reason names a job, its stderr follows in the message."""
    answer: dict[str, Any] = view(run, WhyQuery(task), timeout)
    for reason in answer["reasons"]:
        reason["stderr"] = []
    failures = [reason for reason in answer["reasons"] if reason["job"]]
    for reason in failures[-MOST_JOBS_READ:]:
        end = LogEnd(path="", lines=[], error="")
        try:
            reason["stderr"] = end["lines"] = _stderr(run, reason["job"])
        except (WeirError, OSError) as error:
            end["error"] = str(error)
        reason["message"] += stderr_text(end)
    return with_upstreams(answer)


def _stderr(run: RunDir, job_id: str) -> list[str]:
    from workflow.client.job_hosts.job_logs import find_job
    from workflow.client.job_hosts.log_ends import stderr_lines

    cycle, name, submit = job_id.split("/")
    job = find_job(run, cycle, name, int(submit))
    return stderr_lines(run, job) if job else []
