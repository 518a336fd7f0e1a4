"""What `weir run` says when the run has ended."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from workflow.base.errors import WeirError
from workflow.base.states import REAL_MODES, Ending, JobState
from workflow.cli import output
from workflow.cli.progress.wording import counted, job_details, span
from workflow.client import Job, Run
from workflow.client.live import progress

_FAILURES_SHOWN = 5
_STDERR_LINES = 10


def summary_lines(run: Run, outcome: str, seconds: float, stall: Sequence[str]) -> Iterator[str]:
    """`outcome` is `completed`, `stalled`, `stopped` or `aborted`."""
    failures = progress.failures(run)
    for job in failures[:_FAILURES_SHOWN]:
        yield from _failure(run, job)
    if len(failures) > _FAILURES_SHOWN:
        yield f"\nand {len(failures) - _FAILURES_SHOWN:,} more: see `weir jobs {run.id}`"
    if stall:
        yield "\nWhy it stalled:"
        yield from (f"  {output.safe_line(line)}" for line in stall)
    if attention := progress.attention(run):
        yield "\nNeeds attention:"
        yield from (f"  {output.safe_line(each.message)}" for each in attention)
    verdict = output.paint(outcome, "green" if outcome == Ending.COMPLETED else "red", bold=True)
    jobs = ", ".join(output.paint(*count) for count in counted(progress.job_counts(run)))
    yield f"\n{output.safe_line(run.id)} {verdict} after {span(seconds)}; jobs: {jobs or 'none'}"
    yield f"Its files are in {output.safe_line(run.path)}"


def _failure(run: Run, job: Job) -> Iterator[str]:
    heading = output.paint(output.safe_line(f"{job.id} {job.state}"), "red", bold=True)
    yield f"\n{heading}{output.safe_line(job_details(job))}"
    if job.mode not in REAL_MODES or job.state != JobState.FAILED:
        return
    try:
        lines = progress.last_stderr(run, job, _STDERR_LINES)
    except (WeirError, OSError) as error:
        yield f"  (its stderr cannot be read: {output.safe_line(error)})"
        return
    yield from (f"  | {output.safe_line(line)}" for line in lines)
    if lines:
        yield output.safe_line(f"  all of it: weir cat-log {run.id}//{job.id} -f e")
