"""Progress as a panel that is redrawn in place, for a terminal. Failures scroll above it."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from workflow.base.states import FINAL_STATES, JobState, RunState
from workflow.cli import output
from workflow.cli.progress.outlook import outlook_text
from workflow.cli.progress.wording import STATE_COLORS, counted, job_details, span, state_word
from workflow.client import Estimate, Job
from workflow.client.live.progress import Snapshot

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_CONDITION_STYLES = {RunState.RUNNING: "cyan", RunState.STALLED: "bold red"}
_RECENT_JOBS = 4
_FAILURES_PER_FRAME = 20
_WAIT_LINES = 12


class LivePanel:
    active_jobs = 8
    patience_seconds = 0.5
    estimate_seconds = 1.0

    def __init__(self, workflow_id: str) -> None:
        self._workflow_id = workflow_id
        self._started = time.monotonic()
        self._frames = 0
        self._recent: deque[Job] = deque(maxlen=_RECENT_JOBS)
        self._live = Live(
            console=Console(no_color=not output.use_color(), highlight=False),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()
        # Ctrl-Z or SIGKILL would leave it hidden.
        self._live.console.show_cursor()

    def show(self, snapshot: Snapshot, waits: list[str], outlook: Estimate | None) -> None:
        ended = [job for _, job in snapshot.news if job.state in FINAL_STATES]
        self._recent.extend(job for job in ended if job.state == JobState.SUCCEEDED)
        failures = [job for job in ended if job.state != JobState.SUCCEEDED]
        lines = [self._heading(snapshot)]
        if text := outlook_text(outlook):
            lines.append(Text(f"  {output.safe_line(text)}", "red" * text.endswith(" late")))
        usual = outlook.usual_by_name if outlook else {}
        lines += [_job_line(job, usual) for job in (*self._recent, *snapshot.active)]
        active = sum(n for state, n in snapshot.counts.items() if state not in FINAL_STATES)
        if more := active - len(snapshot.active):
            lines.append(Text(f"  and {more:,} more", "dim"))
        lines += [
            Text(f"  ! {output.safe_line(each.message)}", "yellow", no_wrap=True)
            for each in snapshot.attention
        ]
        lines += [Text(f"  {output.safe_line(line)}", "yellow") for line in waits[-_WAIT_LINES:]]
        if snapshot.condition is RunState.STALLED:
            lines.append(Text("  Steer it from another terminal, or stop it with Ctrl-C.", "dim"))
        # The terminal may have hung up.
        with suppress(OSError):
            if failures:
                self._live.console.print(Group(*map(_job_line, failures[:_FAILURES_PER_FRAME])))
            self._live.update(Group(*lines), refresh=True)

    def close(self) -> None:
        with suppress(OSError):
            self._live.stop()

    def _heading(self, snapshot: Snapshot) -> Text:
        self._frames += 1
        is_moving = snapshot.condition in (RunState.RUNNING, RunState.STOPPING)
        heading = Text.assemble(
            f"{_SPINNER[self._frames % len(_SPINNER)] if is_moving else '‖'} ",
            (output.safe_line(self._workflow_id), "bold"),
            (f" {snapshot.condition}", _CONDITION_STYLES.get(snapshot.condition, "yellow")),
            (f" {span(time.monotonic() - self._started)}", "dim"),
        )
        for words, color in counted(snapshot.counts):
            heading.append(f"  {words}", color)
        return heading


def _job_line(job: Job, usual: Mapping[str, float] | None = None) -> Text:
    details = job_details(job)
    if job.state == JobState.RUNNING and job.started_at:
        seconds = (usual or {}).get(job.id.split("/")[1])
        usually = "" if seconds is None else f" (usually {span(seconds)})"
        details = f" for {span(time.time() - job.started_at)}{usually}{details}"
    elif job.state not in FINAL_STATES:
        details = f" for {span(time.time() - job.prepared_at)}{details}"
    return Text.assemble(
        (f"  {state_word(job):13} ", STATE_COLORS[job.state]),
        output.safe_line(job.id),
        (output.safe_line(details), "dim"),
        no_wrap=True,
        overflow="ellipsis",
    )
