"""What became of each action. The latest is shown above the keys, and `m` lists them all."""

from __future__ import annotations

import time
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from workflow.client.results import Result, describe_miss
from workflow.tui import look
from workflow.tui.text import Line, paragraphs

Verdict = Literal["pending", "done", "unchanged", "failed"]

_SIGNS = {
    "pending": ("…", "cyan"),
    "done": ("✓", "green"),
    "unchanged": ("=", "yellow"),
    "failed": ("✗", "bold red"),
}
_MOST_KEPT = 200
_MOST_DETAILS = 200
# A failure stays until the next action or Esc.
_SHOWN_SECONDS = 15.0


@dataclass(eq=False)
class Message:
    action: str
    verdict: Verdict
    details: list[str]
    request: str | None = None
    moment: float = field(default_factory=time.time)


class Messages:
    def __init__(self) -> None:
        self.kept: deque[Message] = deque(maxlen=_MOST_KEPT)
        self._latest: Message | None = None

    def begin(self, action: str) -> Message:
        self._latest = Message(action, "pending", ["waiting for the answer"])
        self.kept.append(self._latest)
        return self._latest

    def end(self, message: Message, verdict: Verdict, *details: str) -> None:
        lines = [line.rstrip() for text in details for line in text.split("\n")]
        if len(lines) > _MOST_DETAILS:
            lines[_MOST_DETAILS:] = [f"and {len(lines) - _MOST_DETAILS:,} more"]
        message.verdict, message.details, message.moment = verdict, lines, time.time()
        self._latest = message

    def end_with(self, message: Message, result: Result) -> None:
        problems = [describe_miss(*miss) for miss in result.unmatched.items()]
        problems[:0] = [result.error] if result.error else []
        did = result.notes or [f"{task}: changed" for task in result.changed]
        left = [f"{task}: unchanged: {why}" for task, why in result.unchanged.items()]
        warnings = [f"warning: {text}" for text in result.data.get("warnings", ())]
        tally = []
        if len(result.changed) + len(left) > 1:
            tally = [f"{len(result.changed):,} changed, {len(left):,} unchanged"]
        verdict: Verdict = "failed" if problems else "done" if did else "unchanged"
        message.request = result.request
        details = [*problems, *tally, *did, *left, *warnings]
        self.end(message, verdict, *details or ["there was nothing to do"])

    def tell(self, action: str, verdict: Verdict, *details: str) -> None:
        self.end(self.begin(action), verdict, *details)

    def dismiss(self) -> None:
        self._latest = None

    def latest(self) -> list[Line]:
        message = self._latest
        if message is None:
            return []
        is_old = time.time() > message.moment + _SHOWN_SECONDS
        if is_old and message.verdict in ("done", "unchanged"):
            return []
        first, *rest = message.details
        first = first.removeprefix(f"{message.action.rpartition(' ')[2]}: ")
        mark, style = _SIGNS[message.verdict]
        head = [(f" {mark} ", style), (f"{message.action}  ", f"bold {style}"), (first, "")]
        return [head, *paragraphs("\n".join(rest), indent="   ")] if rest else [head]

    def history(self) -> list[Line]:
        lines: list[Line] = []
        for message in reversed(self.kept):
            mark, style = _SIGNS[message.verdict]
            request = f"  request {message.request}" if message.request else ""
            when = f"  {look.clock(message.moment)}{request}"
            lines.append([(f"{mark} ", style), (message.action, "bold"), (when, look.FAINT)])
            lines += paragraphs("\n".join(message.details), indent="  ")
        return lines or [look.remark("Nothing has been done yet.")]
