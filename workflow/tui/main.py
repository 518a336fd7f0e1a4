"""Starts the UI in this process's terminal."""

from __future__ import annotations

import gc
import signal
import sys
from contextlib import closing
from functools import partial

from workflow.rundir.paths import RunDir
from workflow.tui.background import in_thread
from workflow.tui.text import safe
from workflow.tui.worker import Worker

_PARTING_SECONDS = 3.0


def run_app(run: RunDir | None, silence_seconds: float) -> int:
    """Take over the terminal until the user leaves, and return the exit status."""
    # After each system call, the UI's thread waits this long for a busy one to give way.
    sys.setswitchinterval(0.001)
    with closing(Worker()) as worker:
        if run:
            # The worker reads the definition, and keeps it, while Textual is imported.
            in_thread(_ignore, partial(worker.call, "read_definition", run), _ignore, _ignore)
        from workflow.tui.app import WeirApp

        app = WeirApp(run, silence_seconds, worker)
        # What has been imported need never be walked again, so that collections stay short.
        gc.freeze()
        signal.signal(
            signal.SIGTERM, lambda number, _: app.call_later(app.exit, None, 128 + number)
        )
        app.run()
    for message in app.desk.settle(_PARTING_SECONDS):
        doubt = ["no answer yet; `weir events` shows whether it was done"]
        for detail in doubt if message.verdict == "pending" else message.details:
            print(safe(f"{message.action}: {detail}"), file=sys.stderr)
    return app.return_code or 0


def _ignore(_: object) -> None:
    return None
