"""`trigger --downstream`, for which a completed run is started again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from workflow.base.commands import Resume, Trigger
from workflow.client.errors import NotRunning
from workflow.client.launch import play
from workflow.client.rehearsal import rehearse
from workflow.client.results import Result
from workflow.protocol.launch import PlayOptions, PlayOutcome
from workflow.protocol.messages import ClientCommand
from workflow.rundir.paths import RunDir
from workflow.store.reader import Reader


def rerun(run: RunDir, command: Trigger, send: Callable[[ClientCommand], Result]) -> Result:
    try:
        return send(command)
    except NotRunning:
        if not _has_completed(run):
            raise
    # A mistake in the command starts nothing.
    rehearse(run, command)
    # With nothing to do, a run that is not paused may end before it hears the command.
    if play(run, PlayOptions(paused=True)).outcome is PlayOutcome.RUNNING:
        return send(command)
    try:
        result = send(command)
    finally:
        send(Resume())
    return replace(result, notes=(f"{run.id} had completed, and is restarted", *result.notes))


def _has_completed(run: RunDir) -> bool:
    if not run.database.exists():
        return False
    with Reader(run.database) as reader:
        return reader.has_completed(reader.last_seq())
