"""Whether a job that has failed in an allocation did so by itself, or because that ended.

Only its cause is at stake: its processes have gone by now. Slurm is asked only if something
points at the allocation, so that queries do not grow with the number of failures.
"""

from __future__ import annotations

from platforms.allocations.allocation import Allocation
from platforms.allocations.node import NodeHost
from platforms.concurrency import back_off, pause
from platforms.follow.batch import was_signalled
from platforms.follow.watch import End
from platforms.job import LiveJob
from platforms.model import Cause, Exited, Lost, PollAnswer, RemarkKind

# A job that recorded its end this long before its allocation did was not ended by it.
APART_SECONDS = 10.0


async def was_displaced(job: LiveJob, end: End, allocation: Allocation) -> bool:
    assert job.address
    succeeded = isinstance(end, Exited) and end.exit_code == 0
    killed = job.must_end and end.cause != Cause.PROLOG
    if succeeded or killed or end.cause == Cause.TIME_LIMIT:
        return False
    host, record = allocation.host(job.address.host), allocation.record
    struck = isinstance(end, Lost) or was_signalled(end)
    # The `srun` of a job on several nodes may fail before any signal reaches the job.
    spread = bool(job.spec.grant and job.spec.grant.shares[1:])
    if not allocation.ended.is_set() and (struck or spread or not await host.answers()):
        await _await_slurm(job, allocation, host if struck else None)
    if not record.cause:
        return False
    if isinstance(end, Exited) and allocation.end_is_timed:
        return end.time + APART_SECONDS >= (record.ended_at or 0)
    return struck or spread


async def _await_slurm(job: LiveJob, allocation: Allocation, host: NodeHost | None) -> None:
    """Until the allocation has ended, or is known to have outlived the job.

    A preempted job is signalled while Slurm still calls it running, so `host` must answer too.
    """

    async def ask() -> None:
        delays = back_off(0.2, 30.0)
        while not allocation.ended.is_set():
            if await allocation.is_running() and (host is None or await host.answers()):
                return
            await pause(next(delays), unless=allocation.ended)

    job.withdraw_remarks()
    job.remark(RemarkKind.RUNNER, f"it has ended; asking Slurm whether {allocation.label} has")
    asking = job.start(ask())
    try:
        while not (asking.done() or job.must_end):
            job.answer_polls(PollAnswer.UNKNOWN, job.note)
            await job.wait()
    finally:
        asking.cancel()
