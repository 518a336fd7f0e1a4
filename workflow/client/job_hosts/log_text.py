"""A log of a run or of a job, as text."""

from collections.abc import Iterable

from workflow.base.errors import WeirError
from workflow.base.ids import range_ends
from workflow.client.job_hosts.job_logs import job_file, job_with_logs
from workflow.rundir import logs
from workflow.rundir.ids import is_glob, parse_pattern
from workflow.rundir.paths import RunDir

MOST_BYTES = 64 * 1024 * 1024


def log_text(run: RunDir, task: str | None, name: str | None, last: int | None) -> str:
    """Bytes that are not UTF-8 are shown as escapes."""
    if last is not None and last < 0:
        raise WeirError("`last` is a number of lines, so it cannot be negative")
    if task is None:
        file = logs.LocalFile(logs.workflow_log(run, name))
        return _text(file.read() if last is None else [file.end(last, MOST_BYTES)])
    pattern = parse_pattern(task)
    if not pattern.task or any(pattern[3:]) or is_glob(task) or range_ends(pattern.cycle):
        raise WeirError(f'"{task}" is not one task or job; write it as 1/a or 1/a/02')
    submit = int(pattern.job) if pattern.job and pattern.job != "NN" else None
    job = job_with_logs(run, pattern.cycle, pattern.task, submit)
    found = job_file(run, job, logs.JOB_FILES.get(name or "o", name or ""))
    return _text(found.read() if last is None else [found.end(last, MOST_BYTES)])


def _text(chunks: Iterable[bytes]) -> str:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > MOST_BYTES:
            raise WeirError(f"the log has over {MOST_BYTES:,} bytes; ask for its `last` lines")
    return data.decode(errors="backslashreplace")
