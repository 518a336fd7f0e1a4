"""Progress as lines, for a file or a pipe."""

from __future__ import annotations

import time
from contextlib import suppress

from workflow.base.concerns import ConcernKind
from workflow.base.states import RunState
from workflow.cli import output
from workflow.cli.progress.outlook import outlook_text
from workflow.cli.progress.wording import job_details, state_word
from workflow.client import Estimate
from workflow.client.live.progress import Snapshot

# The reason for a wait is worth a line in a log only once the wait is long.
PATIENCE_SECONDS = 10.0


class PlainLines:
    active_jobs = 0
    patience_seconds = PATIENCE_SECONDS
    estimate_seconds = PATIENCE_SECONDS

    def __init__(self) -> None:
        self._waits: list[str] = []
        self._concerns: list[str] = []
        self._condition = RunState.RUNNING
        self._told: object = None

    def show(self, snapshot: Snapshot, waits: list[str], outlook: Estimate | None) -> None:
        now = time.time()
        lines = [(now, f"({snapshot.missed:,} lines left out)")] if snapshot.missed else []
        lines += [
            (when, f"{job.id} {state_word(job)}{job_details(job)}") for when, job in snapshot.news
        ]
        # Each skipped task has had a line of its own.
        concerns = [each.message for each in snapshot.attention if each.kind != ConcernKind.SKIPPED]
        lines += [(now, f"attention: {each}") for each in concerns if each not in self._concerns]
        self._concerns = concerns
        if snapshot.condition not in (self._condition, RunState.STOPPING):
            lines.append((now, f"the run is {snapshot.condition}"))
        if waits != self._waits and not snapshot.stall:
            lines += [(now, f"waiting: {line}") for line in waits]
        if outlook and (news := _news_of(outlook)) != self._told:
            self._told = news
            lines += [(now, text)] if (text := outlook_text(outlook)) else []
        self._waits, self._condition = waits, snapshot.condition
        clocks = {second: _clock(second) for second in {int(when) for when, _ in lines}}
        text = "".join(f"{clocks[int(when)]} {output.safe_line(line)}\n" for when, line in lines)
        # The run matters more than its commentary: a closed pipe or a full disk must not end it.
        with suppress(OSError):
            print(text, end="", flush=True)

    def close(self) -> None:
        """Lines need no tidying."""


def _news_of(outlook: Estimate) -> object:
    """An estimate gets a line only when this has changed."""
    at_risk = [each.task for each in outlook.deadlines if each.at_risk]
    return outlook.task, outlook.tasks_left, outlook.expected is None, at_risk


def _clock(second: int) -> str:
    return time.strftime("%H:%M:%S", time.localtime(second))
