"""Add to an answer of `why` which run each `workflow_state` reads, and whether it has stopped."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from typing import Any

from workflow.base.errors import WeirError
from workflow.rundir.contact import read_contact
from workflow.rundir.cylc.runs import cylc_contact
from workflow.rundir.ids import parse_id
from workflow.rundir.locate import checked_id
from workflow.rundir.paths import MARKER, RunDir, run_root
from workflow.rundir.upstream import find_upstream, roots_searched

_PHRASES = {
    "running": "which is running",
    "stopped": "which has stopped",
    "died": "whose scheduler has died",
    "unknown": "which may or may not be running, for all that this user can see",
}


def with_upstreams(view: Mapping[str, Any]) -> dict[str, Any]:
    answer = dict(view)
    for reason in answer["reasons"]:
        if upstream := reason.get("upstream"):
            upstream |= {"run": None, "engine": None, "state": None}
            try:
                reason["message"] += f"; {_look_up(upstream, answer['advice'])}"
            except (WeirError, OSError) as error:
                reason["message"] += f"; the run that it reads cannot be found: {error}"
    return answer


def _look_up(upstream: dict[str, Any], advice: list[dict[str, str]]) -> str:
    name, folder = checked_id(parse_id(upstream["workflow"])), upstream["run_root"]
    if (run := find_upstream(name, folder)) is None:
        return f'there is no run "{name}" in {" or ".join(map(str, roots_searched(folder)))}'
    engine = "Weir" if os.path.exists(run.path / MARKER) else "Cylc"
    state = _state_of(run, engine)
    upstream |= {"run": run.id, "engine": engine.lower(), "state": state}
    if engine == "Weir" and state in ("stopped", "died") and run.root == run_root():
        play = {"purpose": f"carry on with {run.id}", "command": f"weir play {shlex.quote(run.id)}"}
        advice += [] if play in advice else [play]
    return f"it reads {engine}'s run {run.id} in {run.root}, {_PHRASES[state]}"


def _state_of(run: RunDir, engine: str) -> str:
    if run.private_to:
        return "unknown"
    contact = read_contact(run) if engine == "Weir" else cylc_contact(run)
    return "stopped" if contact is None else "died" if contact.is_stale else "running"
