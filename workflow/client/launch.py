"""Start, restart or resume a run in the background: what `weir play` does, as a function."""

from __future__ import annotations

import json
import pickle
import subprocess
import sys
import time

from workflow.base.commands import Resume
from workflow.base.errors import WeirError
from workflow.base.states import RunState
from workflow.client.connection import DEFAULT_TIMEOUT_SECONDS, Connection, open_socket
from workflow.client.errors import Disconnected, NotRunning
from workflow.protocol.launch import Playing, PlayOptions, PlayOutcome
from workflow.rundir.claim import AlreadyRunning
from workflow.rundir.contact import live_contact
from workflow.rundir.paths import RunDir


def play(run: RunDir, options: PlayOptions | None = None) -> Playing:
    """Return once the scheduler has made its first commit and takes commands.

    Whatever keeps it from starting is raised here, as a WeirError.
    """
    options = options or PlayOptions()
    return resume(run, options) or start(run, options)


def resume(run: RunDir, options: PlayOptions) -> Playing | None:
    """Resume the run if it is live and paused. None if it has no scheduler."""
    while contact := live_contact(run):
        if options.from_backup:
            raise AlreadyRunning(run, contact)
        try:
            with Connection(run, options.timeout_seconds or DEFAULT_TIMEOUT_SECONDS) as connection:
                condition = connection.ping()["condition"]
                if condition == RunState.PAUSED and not options.paused:
                    request = connection.command(Resume())["request"]
                    return Playing(PlayOutcome.RESUMED, contact.host, contact.pid, request=request)
        except (NotRunning, Disconnected):
            if not contact.is_local:
                raise AlreadyRunning(run, contact) from None
            # It holds the run but is not listening: about to be, or about to exit.
            if _gone_soon(run):
                continue
            raise AlreadyRunning(run, contact) from None
        if condition == RunState.STOPPING:
            raise WeirError(f"{run.id} is stopping; play it again once it has stopped")
        return Playing(PlayOutcome.RUNNING, contact.host, contact.pid)
    return None


def _gone_soon(run: RunDir, patience_seconds: float = 10.0) -> bool:
    deadline = time.monotonic() + patience_seconds
    while live_contact(run) and not _is_listening(run) and time.monotonic() < deadline:
        time.sleep(0.05)
    return live_contact(run) is None


def _is_listening(run: RunDir) -> bool:
    try:
        open_socket(run, timeout=1.0).close()
    except NotRunning:
        return False
    except Disconnected:
        pass
    return True


def start(run: RunDir, options: PlayOptions) -> Playing:
    """Start a scheduler for a run that has none."""
    # A fresh process, not a fork: the caller may have threads, and a heap worth leaving behind.
    daemon = subprocess.run(
        [sys.executable, "-P", "-m", "workflow.scheduler.lifetime.daemon", run.id],
        input=pickle.dumps((run, options)),
        capture_output=True,
        start_new_session=True,
    )
    try:
        verdict = json.loads(daemon.stdout)
    except ValueError:
        said = daemon.stderr.decode(errors="replace").strip()
        problem = f"the scheduler of {run.id} ended as it started; see {run.scheduler_logs}"
        raise WeirError(f"{problem}\n{said}".strip()) from None
    if "error" in verdict:
        raise WeirError(verdict["error"])
    return Playing(
        PlayOutcome(verdict["outcome"]), verdict["host"], verdict["pid"], tuple(verdict["warnings"])
    )
