"""The files of a job's folder on the scheduler's machine. Each step is a system call or two."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from platforms.files.status import READ_BYTES
from platforms.model import Accepted, Lost, Refused, Report, Requeued, Uncertain, Voided
from platforms.wording import utc_text

# In a run directory, once the run has asked for an allocation.
OPEN_ALLOCATIONS = ".service/allocations"


def keep_copy(job_dir: str, text: str) -> None:
    """Of a job file that goes to a host with files of its own. The job does not depend on it."""
    with suppress(OSError):
        make_folder(job_dir)
        write(f"{job_dir}/job", text, os.O_TRUNC, 0o777)
        link_latest(job_dir)


def record_activity(run_dir: str, report: Report) -> None:
    """`job-activity.log` holds what the job could not write down itself."""
    match report:
        case Accepted() if report.runner != "background":
            text = f"submitted to {report.runner} on {report.host} as {report.runner_id}"
        case Refused():
            text = f"not submitted: {report.reason}"
        case Uncertain():
            text = f"submission in doubt: {report.reason}"
        case Voided():
            text = "made void; it will never start"
        case Requeued():
            text = f"requeued: {report.note}"
        case Lost():
            text = f"ended ({report.cause}): {report.note}"
        case _:
            return
    folder = f"{run_dir}/log/job/{report.job}"
    line = f"{utc_text(time.time())} {text}\n"
    with suppress(OSError):
        if not os.path.isdir(folder) and os.path.isdir(run_dir):
            make_folder(folder)
            link_latest(folder)
        write(f"{folder}/job-activity.log", line, os.O_APPEND, 0o666)


def link_latest(job_dir: str) -> None:
    """Point the task's `NN` at this job."""
    task_dir, _, number = job_dir.rpartition("/")
    try:
        os.symlink(number, f"{task_dir}/NN")
    except FileExistsError:
        with suppress(FileNotFoundError):
            os.unlink(f"{task_dir}/.NN")
        os.symlink(number, f"{task_dir}/.NN")
        os.replace(f"{task_dir}/.NN", f"{task_dir}/NN")


def make_folder(path: str) -> None:
    try:
        os.mkdir(path)
    except FileExistsError:
        return
    except FileNotFoundError:
        make_folder(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path)


def remove_empty_folders(paths: list[str]) -> None:
    for path in paths:
        with suppress(OSError):
            os.rmdir(path)


def sync(paths: list[str]) -> None:
    """Have the files on disk. After the first, a journalling file system has little left to do."""
    for path in paths:
        # Some file systems cannot, and a job is not refused for that.
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def refresh(path: str) -> None:
    """Drop what this machine has cached of a path, its absence included.

    NFS does on opening its folder, and FUSE on an attempt to create it.
    """
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        refresh(folder)
    for each in (folder, path):
        with suppress(OSError):
            os.close(os.open(each, os.O_RDONLY | os.O_NONBLOCK))
    # A link to a folder is never allowed, so nothing is made.
    with suppress(OSError):
        os.link(f"{folder}/", path)


def fresh_size(path: str) -> int:
    """Zero if it cannot be read. NFS answers `stat` from its cache, and not `open`."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fstat(file.fileno()).st_size
    except OSError:
        return 0


def read(path: str, offset: int = 0) -> bytes:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return os.pread(descriptor, READ_BYTES, offset)
    finally:
        os.close(descriptor)


def write(path: str, text: str, flags: int, mode: int) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | flags, mode)
    try:
        data = text.encode(errors="surrogateescape")
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)
