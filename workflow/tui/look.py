"""How states, counts and times are shown. Colours are the terminal's own, so any theme suits."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import TypeVar

from rich.text import Text

from workflow.base.concerns import REMINDERS
from workflow.base.states import FAILED_STATES, RunMode, RunState
from workflow.client import Concern, Job, JobSummary, Row, RowState
from workflow.tui.text import Line, labelled, line

State = TypeVar("State")
# A sign, and its style.
Sign = tuple[str, str]

KEY = "bold cyan"
FAINT = "dim"

# Each has a sign of its own, for terminals without colour. What needs attention comes first.
STATES: dict[RowState, Sign] = {
    RowState.FAILED: ("✗", "bold red"),
    RowState.SUBMIT_FAILED: ("⊘", "bold magenta"),
    RowState.RUNNING: ("●", "bright_blue"),
    RowState.SUBMITTED: ("◑", "cyan"),
    RowState.PREPARING: ("◔", "cyan"),
    RowState.WAITING: ("○", ""),
    RowState.HELD: ("‖", "yellow"),
    RowState.SUCCEEDED: ("✓", "green"),
    RowState.EXPIRED: ("◌", FAINT),
    RowState.REMOVED: ("-", FAINT),
}
CONDITIONS: dict[RunState | None, Sign] = {
    RunState.RUNNING: ("●", "green"),
    RunState.PAUSED: ("‖", "yellow"),
    RunState.STALLED: ("!", "red"),
    RunState.STOPPING: ("◐", "yellow"),
    RunState.STOPPED: ("■", ""),
    RunState.DISCONNECTED: ("?", "magenta"),
    RunState.PRIVATE: ("·", FAINT),
    None: ("…", FAINT),
}
# In place of `succeeded`, for a task that ran no job.
SKIPPED: Sign = ("»", "yellow")
# The shell traps that report an ordinary exit, of which the exit code says all.
PLAIN_EXITS = ("ERR", "EXIT")


def sign(state: str | None) -> Sign:
    return STATES[RowState(state)] if state else ("·", FAINT)


def signed(state: str) -> tuple[str, str]:
    mark, style = sign(state)
    return f"{mark} {state}", style


def shown_state(row: Row) -> tuple[str, Sign]:
    """The word and the sign of a task."""
    state = row.state or RowState.WAITING
    is_skipped = row.skipped and state is RowState.SUCCEEDED
    return ("skipped", SKIPPED) if is_skipped else (state, STATES[state])


def concern(found: Concern) -> tuple[str, str]:
    return f"! {found.message}", "yellow" if found.kind in REMINDERS else "bold red"


def condition(state: RunState | None) -> tuple[str, str]:
    mark, style = CONDITIONS[state]
    return f"{mark} {state or 'connecting'}", style


def tally(signs: Mapping[State, Sign], numbers: Mapping[State, int], words: bool = False) -> Text:
    return line(
        *(
            (f"{mark} {numbers[state]:,}{f' {state}' if words else ''}  ", style)
            for state, (mark, style) in signs.items()
            if numbers.get(state)
        )
    )


def flags(row: Row) -> Text:
    return line(
        (" held" * row.held, STATES[RowState.HELD][1]),
        " queued" * row.queued,
        (" runahead" * row.runahead, FAINT),
    )


def outcome(job: JobSummary | Job) -> Text:
    """As in `exit 3  12s  host`."""
    if job.skipped if isinstance(job, JobSummary) else job.mode == RunMode.SKIP:
        return remark("skip mode")
    how = []
    if job.state in FAILED_STATES:
        how = [] if job.exit_code is None else [f"exit {job.exit_code}"]
        how += [job.cause] if job.cause and job.cause not in PLAIN_EXITS else []
    took = job.started_at and f"{duration((job.finished_at or time.time()) - job.started_at)}  "
    host = job.host if job.host != "localhost" else None
    return line((f"{', '.join(how)}  " * bool(how), "red"), (f"{took or ''}{host or ''}", FAINT))


def job_line(submit: int, job: JobSummary | Job | None) -> Text:
    return line(f"job {submit:02d}  ", *((signed(job.state), "  ", outcome(job)) if job else ()))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(int(max(seconds, 0)), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 24:
        return f"{hours // 24}d {hours % 24:02d}h"
    if hours:
        return f"{hours}h {minutes:02d}m"
    return f"{minutes}m {seconds:02d}s" if minutes else f"{seconds}s"


def clock(moment: float) -> str:
    """Local time, with the date unless it is today's."""
    then = time.localtime(moment)
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%F %H:%M:%S", then)


def heading(text: str) -> Text:
    return line((text, "bold"))


def remark(text: str) -> Text:
    return line((text, FAINT))


def fact(label: str, text: str, style: str = "") -> Line:
    return labelled((f"{label:<10}", FAINT), (text, style))


def bar(part: int, whole: int, width: int, style: str) -> Text:
    """Never quite empty or full unless it is exactly so."""
    filled = width if part >= whole > 0 else max(part * width // max(whole, 1), min(part, 1))
    return line(("━" * filled, style), ("┄" * (width - filled), FAINT))
