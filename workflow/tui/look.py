"""How states, counts and times are shown. Colours are the terminal's own, so any theme suits."""

from __future__ import annotations

import time
from collections.abc import Mapping

from workflow.tui.text import Line, Span

KEY = "bold cyan"
FAINT = "dim"

# Each has a sign of its own, for terminals without colour. What needs attention comes first.
STATES: dict[str, Span] = {
    "failed": ("✗", "bold red"),
    "submit-failed": ("⊘", "bold magenta"),
    "running": ("●", "bright_blue"),
    "submitted": ("◑", "cyan"),
    "preparing": ("◔", "cyan"),
    "waiting": ("○", ""),
    "held": ("‖", "yellow"),
    "succeeded": ("✓", "green"),
    "expired": ("◌", FAINT),
    "removed": ("-", FAINT),
}
FAILURES = ("failed", "submit-failed")
CONDITIONS: dict[str, Span] = {
    "running": ("●", "green"),
    "paused": ("‖", "yellow"),
    "stalled": ("!", "red"),
    "stopping": ("◐", "yellow"),
    "stopped": ("■", ""),
    "disconnected": ("?", "magenta"),
    "connecting": ("…", FAINT),
}


def sign(state: str) -> Span:
    return STATES.get(state, ("·", FAINT))


def labelled(state: str) -> Span:
    mark, style = sign(state)
    return f"{mark} {state}", style


def counts(numbers: Mapping[str, int], *, words: bool = False) -> list[Span]:
    return [
        (f"{mark} {numbers[state]:,}{f' {state}' if words else ''}  ", style)
        for state, (mark, style) in STATES.items()
        if numbers.get(state)
    ]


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


def heading(text: str) -> Line:
    return [(text, "bold")]


def remark(text: str) -> Line:
    return [(text, FAINT)]


def fact(label: str, text: str, style: str = "") -> Line:
    return [(f"{label:<10}", FAINT), (text, style)]


def bar(part: int, whole: int, width: int, style: str) -> list[Span]:
    """Never quite empty or full unless it is exactly so."""
    filled = width if part >= whole > 0 else max(part * width // max(whole, 1), min(part, 1))
    return [("━" * filled, style), ("┄" * (width - filled), FAINT)]
