"""What became of each action. The latest is shown above the keys, and `m` lists them all."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import Enum

from workflow.client import CommandFailed, Result
from workflow.client.live.worker import describe_error
from workflow.client.results import describe_miss
from workflow.tui import look
from workflow.tui.text import Line, labelled, line, paragraphs

_MOST_KEPT = 200
_MOST_DETAILS = 200
# A failure stays until the next action or Esc.
_SHOWN_SECONDS = 15.0


class Verdict(Enum):
    PENDING = "…", "cyan"
    DONE = "✓", "green"
    UNCHANGED = "=", "yellow"
    FAILED = "✗", "bold red"


@dataclass(eq=False)
class Report:
    action: str
    verdict: Verdict = Verdict.PENDING
    details: list[str] = field(default_factory=lambda: ["waiting for the answer"])
    request: str | None = None
    moment: float = field(default_factory=time.time)


class Reports:
    def __init__(self, on_change: Callable[[], object]) -> None:
        self.kept: deque[Report] = deque(maxlen=_MOST_KEPT)
        self._on_change = on_change
        self._latest: Report | None = None
        self._under_way: dict[asyncio.Task[None], Report] = {}

    def perform(self, action: str, command: Callable[[], Awaitable[Result]]) -> None:
        self._latest = report = Report(action)
        self.kept.append(report)
        # Not one of Textual's workers, which are cancelled when the user leaves.
        task = asyncio.create_task(self._await(report, command))
        self._under_way[task] = report
        task.add_done_callback(self._under_way.pop)

    def tell(self, action: str, verdict: Verdict, detail: str) -> None:
        self.kept.append(report := Report(action))
        self._end(report, verdict, [detail])

    async def finish(self, seconds: float) -> list[Report]:
        """Give the actions that are under way a moment to end, and return them."""
        reports = list(self._under_way.values())
        if reports:
            await asyncio.wait(self._under_way, timeout=seconds)
        return reports

    def dismiss(self) -> None:
        self._latest = None

    def latest(self) -> list[Line]:
        report = self._latest
        if report is None:
            return []
        is_old = time.time() > report.moment + _SHOWN_SECONDS
        if is_old and report.verdict in (Verdict.DONE, Verdict.UNCHANGED):
            return []
        first, *rest = report.details
        first = first.removeprefix(f"{report.action.rpartition(' ')[2]}: ")
        mark, style = report.verdict.value
        head = labelled((f" {mark} ", style), (f"{report.action}  ", f"bold {style}"), first)
        return [head, *(labelled("   ", each) for each in rest)]

    def history(self) -> list[Line]:
        lines: list[Line] = []
        for report in reversed(self.kept):
            mark, style = report.verdict.value
            request = f"  request {report.request}" if report.request else ""
            when = f"  {look.clock(report.moment)}{request}"
            lines.append(line((f"{mark} ", style), (report.action, "bold"), (when, look.FAINT)))
            lines += paragraphs("\n".join(report.details), indent="  ")
        return lines or [look.remark("Nothing has been done yet.")]

    async def _await(self, report: Report, command: Callable[[], Awaitable[Result]]) -> None:
        try:
            result = await command()
        except CommandFailed as failure:
            result = failure.result
        except Exception as error:
            result = Result(request=None, error=describe_error(error))
        problems = [result.error] if result.error else []
        problems += [describe_miss(*miss) for miss in result.unmatched.items()]
        did = result.notes or [f"{task}: changed" for task in result.changed]
        left = [f"{task}: unchanged: {why}" for task, why in result.unchanged.items()]
        warnings = [f"warning: {text}" for text in result.data.get("warnings", ())]
        tally = []
        if len(result.changed) + len(left) > 1:
            tally = [f"{len(result.changed):,} changed, {len(left):,} unchanged"]
        verdict = Verdict.FAILED if problems else Verdict.DONE if did else Verdict.UNCHANGED
        report.request = result.request
        details = [*problems, *tally, *did, *left, *warnings]
        self._end(report, verdict, details or ["there was nothing to do"])

    def _end(self, report: Report, verdict: Verdict, details: list[str]) -> None:
        lines = [each.rstrip() for text in details for each in text.split("\n")]
        if len(lines) > _MOST_DETAILS:
            lines[_MOST_DETAILS:] = [f"and {len(lines) - _MOST_DETAILS:,} more"]
        report.verdict, report.details, report.moment = verdict, lines, time.time()
        self._latest = report
        self._on_change()
