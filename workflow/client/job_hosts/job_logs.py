"""Find a job's log files, on this machine or on the job's host, archived or not."""

from __future__ import annotations

from shlex import quote
from typing import TYPE_CHECKING

from workflow.base.errors import WeirError
from workflow.base.states import REAL_MODES, JobState
from workflow.client.job_hosts.log_links import LOG_FOLDERS, leads_out
from workflow.client.job_hosts.remote import platform_of
from workflow.pool.model.rows import JobRow
from workflow.rundir.archives import JobLog
from workflow.rundir.logs import JOB_FILES, LocalFile, checked_name
from workflow.rundir.paths import RunDir
from workflow.store import history, pruning
from workflow.store.reader import Reader

if TYPE_CHECKING:
    from platforms.model import Platform
    from workflow.client.job_hosts.remote_file import RemoteFile

_LAST_BYTES = 16_384
_STREAMS = {"job.out": "out", "job.err": "err"}


def _site_command(platform: Platform, job: JobRow, name: str, kind: str) -> str | None:
    """The site's `viewer` or `tailer`, where the batch system holds a running job's output."""
    if job.state != JobState.RUNNING or not job.runner_id or name not in _STREAMS:
        return None
    template: str | None = getattr(platform.config, f"{_STREAMS[name]}_{kind}")
    return template.replace("%(job_id)s", quote(job.runner_id)) if template else None


def local_file(run: RunDir, job: JobRow, name: str) -> JobLog:
    return JobLog(run, run.job_log_dir(job.cycle, job.name, job.submit) / checked_name(name))


def job_file(
    run: RunDir, job: JobRow, name: str, *, force_remote: bool = False
) -> LocalFile | RemoteFile:
    """The copy here if the job has ended and there is one; otherwise the one on its host."""
    local = local_file(run, job, name)
    # The scheduler writes the activity log, on its own machine.
    if name == JOB_FILES["a"] or job.platform is None or job.mode not in REAL_MODES:
        return local
    if job.finished_at and not force_remote and local.exists():
        return local
    platform = platform_of(run, job.platform)
    viewer, tailer = (_site_command(platform, job, name, kind) for kind in ("viewer", "tailer"))
    if platform.install_target == "localhost" and not viewer and not tailer:
        return local
    from workflow.client.job_hosts.remote_file import RemoteFile

    path = str(local.path.relative_to(run.path))
    return RemoteFile(run, platform, job.host or platform.hosts[0], path, viewer, tailer)


def only_in_logs(run: RunDir, file: LocalFile | RemoteFile) -> LocalFile | RemoteFile:
    """Refuses a link that leads out of the run's logs: now or, on a job host, at each visit."""
    if not isinstance(file, LocalFile):
        return file.only_in_logs()
    real = file.path.resolve()
    if not any(real.is_relative_to((run.path / folder).resolve()) for folder in LOG_FOLDERS):
        raise leads_out(file.path, run.id)
    return file


def last_stderr_lines(run: RunDir, job: JobRow, count: int) -> list[str]:
    """They go into mail, reports and viewers' pages. Raises WeirError if they cannot be had."""
    file = only_in_logs(run, job_file(run, job, "job.err"))
    return file.end(count, _LAST_BYTES).decode(errors="replace").rstrip().splitlines()


def require_logs(job: JobRow) -> None:
    if job.mode not in REAL_MODES:
        raise WeirError(f"{job.cycle}/{job.name} ran in {job.mode} mode, which writes no job logs")


def job_with_logs(run: RunDir, cycle: str, task: str, submit: int | None) -> JobRow:
    """As `find_job`, but it raises if there is no such job, or the job has no logs."""
    if (job := find_job(run, cycle, task, submit)) is None:
        raise no_job(run, cycle, task)
    require_logs(job)
    return job


def find_job(run: RunDir, cycle: str, task: str, submit: int | None) -> JobRow | None:
    """A task's job, by default its latest. None if the database has no job of that task."""
    jobs = history.jobs_of(run, cycle, task) or history.jobs_of(
        run, history.cycle_as_written(run, cycle), task
    )
    if not jobs:
        return None
    for job in reversed(jobs):
        if submit in (None, job.submit):
            return job
    raise WeirError(f"{cycle}/{task} has no job {submit:02d}; its latest is {jobs[-1].submit:02d}")


def no_job(run: RunDir, cycle: str, task: str) -> WeirError:
    from difflib import get_close_matches

    cycle = history.cycle_as_written(run, cycle)
    if not run.made_by_cylc and run.database.exists():
        with Reader(run.database) as reader:
            pruning.refuse_if_pruned(reader, run.id, cycle)
    known = history.task_ids_near(run, cycle, task)
    nearest = get_close_matches(f"{cycle}/{task}", known, n=1)
    if not nearest:
        hint = f"`weir jobs {run.id}` lists the jobs"
    elif nearest[0] == f"{cycle}/{task}":
        hint = f"see `weir why {run.id}//{nearest[0]}`"
    else:
        hint = f'did you mean "{nearest[0]}"?'
    return WeirError(f"{cycle}/{task} has had no job in {run.id}\n  {hint}")
