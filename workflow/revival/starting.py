"""Start a scheduler in the background, on this host or on the one that is chosen for it."""

from __future__ import annotations

import json
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from workflow.base.errors import WeirError
from workflow.protocol.launch import Playing, PlayOptions, PlayOutcome
from workflow.rundir.contact import this_host
from workflow.rundir.locate import is_run
from workflow.rundir.paths import RunDir

if TYPE_CHECKING:
    from workflow.definition.site import Site


class NotRevived(WeirError):
    """Once it was claimed, the run turned out to need no revival. The message is the reason."""


class GivenUp(NotRevived):
    """It was revived too often."""


_ERRORS = {kind.__name__: kind for kind in (NotRevived, GivenUp)}


def start(run: RunDir, options: PlayOptions) -> Playing:
    """Start a scheduler for a run that has none. Raises WeirError with whatever prevents it."""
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
        raise _ERRORS.get(verdict["kind"], WeirError)(verdict["error"])
    return Playing(
        PlayOutcome(verdict["outcome"]), verdict["host"], verdict["pid"], tuple(verdict["warnings"])
    )


def start_on(site: Site, host: str, run: RunDir, options: PlayOptions) -> Playing:
    from workflow.revival.remote import NoAnswer, call_on, wait_for

    call = partial(_start_for_caller, run, replace(options, detached_here=True))
    answer = wait_for(call_on(site.platform("localhost"), host, call, None))
    if isinstance(answer, NoAnswer):
        raise WeirError(f"cannot start {run.id} on {answer}")
    if isinstance(answer, WeirError):
        raise answer
    return answer


def _start_for_caller(run: RunDir, options: PlayOptions) -> Playing | NotRevived:
    if not is_run(run.path):
        raise WeirError(f"{this_host()} does not have {run.path}; run hosts must share their files")
    try:
        return start(run, options)
    except NotRevived as reason:
        return reason
