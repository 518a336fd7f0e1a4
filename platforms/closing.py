"""The one path to an outcome that a job did not record itself.

`close` returns only with proof. Whatever falls short of that raises Doubt, and the job stays open.
"""

from __future__ import annotations

import asyncio

from platforms.concurrency import back_off
from platforms.doubt import Doubt
from platforms.hosts.background import KILL_GRACE_SECONDS, Life, Process
from platforms.hosts.interface import Evidence, JobHost
from platforms.model import JobId

# How long the answer to a kill waits for the job to end.
KILL_PATIENCE_SECONDS = 60.0
STILL_ALIVE = "it has been told to end, and has not yet"


async def close(
    host: JobHost, job: JobId, process: Process | None, *, refused: bool = False
) -> Evidence | None:
    """End all of the job's processes, or, with none known, see to it that it never starts.

    If it turns out to have started, returns the evidence of that. The caller must then follow it,
    or have its batch system's word that it has ended.
    `refused` is the host's word that it did not take the job, the only time that it was sent.
    """
    if process:
        await _end_processes(host, job, process)
        return None
    evidence = await host.void(job)
    if evidence.void:
        return None
    if evidence.owner is not None:
        return evidence
    # A folder that cannot be made holds no job file to start.
    if refused and evidence.claim is None:
        return None
    raise Doubt(f"cannot write in its folder on {host.name}, so it may yet start")


async def _end_processes(host: JobHost, job: JobId, process: Process) -> None:
    now = asyncio.get_running_loop().time
    await host.signal(job, process, "TERM")
    began, delays = now(), back_off(0.005, 0.5)
    while await host.probe(job, process) is not Life.GONE:
        if now() - began > KILL_GRACE_SECONDS:
            await host.signal(job, process, "KILL")
        if now() - began > KILL_PATIENCE_SECONDS:
            raise Doubt(STILL_ALIVE)
        await asyncio.sleep(next(delays))
