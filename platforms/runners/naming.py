"""The name by which a batch system lists a job."""

from __future__ import annotations

import hashlib
import re

from platforms.model import JobId

READABLE_LENGTH = 100
DIGEST_LENGTH = 10


def job_name(workflow_id: str, job: JobId, run_key: str) -> str:
    """`task.cycle.NN.workflow.hash`, in characters that every batch system allows.

    `run_key` tells this run from others of the same ID, and stays the same over restarts.
    """
    digest = hashlib.sha256(f"{run_key}\0{workflow_id}\0{job}".encode()).hexdigest()[:DIGEST_LENGTH]
    readable = re.sub(
        r"[^A-Za-z0-9_.-]", "-", f"{job.task}.{job.cycle}.{job.submit:02d}.{workflow_id}"
    )
    if not readable[0].isalpha():
        readable = f"j{readable}"
    return f"{readable[:READABLE_LENGTH]}.{digest}"


def bears_mark(listed: str, name: str) -> bool:
    """Whether a listed name has the part that makes `name` unique. Sites cut and add to names."""
    return name[-DIGEST_LENGTH:] in listed


def shortened(name: str, length: int) -> str:
    """Cut from the middle, since it is the end that makes a name unique."""
    if len(name) <= length:
        return name
    kept = min(DIGEST_LENGTH, length - 1)
    return name[: length - kept] + name[len(name) - kept :]
