"""Jobs, counts and reasons in words. Nothing here makes text safe for a terminal."""

from __future__ import annotations

from collections.abc import Mapping

from workflow.base.states import REAL_MODES, JobState, RunMode
from workflow.client import Job

STATE_COLORS: dict[str, str] = {
    JobState.SUCCEEDED: "green",
    JobState.FAILED: "red",
    JobState.SUBMIT_FAILED: "red",
    JobState.RUNNING: "cyan",
    JobState.SUBMITTED: "blue",
    JobState.PREPARING: "blue",
}


def span(seconds: float) -> str:
    if seconds < 60:
        return f"{max(seconds, 0):.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}"


def state_word(job: Job) -> str:
    is_skipped = job.mode == RunMode.SKIP and job.state == JobState.SUCCEEDED
    return "skipped" if is_skipped else job.state


def job_details(job: Job) -> str:
    """What follows the job's ID and state, as in ` after 2.0 s: exit code 3`."""
    text = ""
    if job.started_at and job.finished_at and job.mode != RunMode.SKIP:
        text += f" after {span(job.finished_at - job.started_at)}"
    if job.platform not in (None, "localhost") and job.mode in REAL_MODES:
        text += f" on {job.platform}"
    if job.note:
        return f"{text}: {job.note}"
    return f"{text}: exit code {job.exit_code}" if job.exit_code else text


def counted(counts: Mapping[str, int]) -> list[tuple[str, str]]:
    """Such as `3 failed`, each with its colour."""
    return [(f"{counts[s]:,} {s}", color) for s, color in STATE_COLORS.items() if counts.get(s)]
