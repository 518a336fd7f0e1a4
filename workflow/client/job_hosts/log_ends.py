"""The end of some jobs' stderr, and where each file is. As a program, it prints them as JSON.

The scheduler runs it for an alert, so that a slow disk or a dead host never holds up its loop.
Its arguments are the run's ID and folder, and then job IDs.
"""

import json
import sys
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.base.why_text import LogEnd
from workflow.client.job_hosts.job_logs import find_job, job_file, last_stderr_lines
from workflow.pool.model.rows import JobRow
from workflow.rundir.paths import RunDir

STDERR_LINES = 8
_LONGEST_LINE = 400


def stderr_lines(run: RunDir, job: JobRow) -> list[str]:
    lines = last_stderr_lines(run, job, STDERR_LINES)
    return [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..." for line in lines]


def log_ends(run: RunDir, job_ids: list[str]) -> dict[str, LogEnd]:
    found = {}
    # A host that fails is waited for once.
    errors: dict[str | None, str] = {}
    for job_id in job_ids:
        cycle, name, submit = job_id.split("/")
        here = run.job_log_dir(cycle, name, int(submit)) / "job.err"
        found[job_id] = end = LogEnd(path=str(here), lines=[], error="")
        host = None
        try:
            if (job := find_job(run, cycle, name, int(submit))) is None:
                continue
            file = job_file(run, job, "job.err")
            host = None if file.host == "localhost" else file.host
            if host in errors:
                raise WeirError(errors[host])
            end["path"] = f"{host}:{file.location()}" if host else file.location()
            end["lines"] = stderr_lines(run, job)
        except (WeirError, OSError) as error:
            end["error"] = str(error)
            if host and end["path"] == str(here):
                errors[host] = str(error)
    return found


if __name__ == "__main__":
    json.dump(log_ends(RunDir(sys.argv[1], Path(sys.argv[2])), sys.argv[3:]), sys.stdout)
