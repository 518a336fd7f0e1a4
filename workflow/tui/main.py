"""Starts the UI in this process's terminal."""

from __future__ import annotations

import asyncio
import gc
import signal
import sys

from workflow.client import AsyncRun
from workflow.tui.app import WeirApp
from workflow.tui.reports import Verdict
from workflow.tui.text import safe

# How long leaving waits for the answers to actions.
_LEAVING_SECONDS = 3.0


def run_app(run: AsyncRun | None, silence_seconds: float) -> int:
    """Take over the terminal until the user leaves, and return the exit status."""
    # After each system call, the UI's thread waits this long for a busy one to give way.
    sys.setswitchinterval(0.001)
    # What has been imported need never be walked again, so that collections stay short.
    gc.freeze()
    return asyncio.run(_run(WeirApp(run, silence_seconds)))


async def _run(app: WeirApp) -> int:
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, app.exit, None, 128 + signal.SIGTERM)
    await app.run_async()
    for report in await app.session.reports.finish(_LEAVING_SECONDS):
        doubt = ["no answer yet; `weir events` shows whether it was done"]
        for detail in doubt if report.verdict is Verdict.PENDING else report.details:
            print(safe(f"{report.action}: {detail}"), file=sys.stderr)
    return app.return_code or 0
