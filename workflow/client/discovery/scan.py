"""What state each run is in. Schedulers are asked all at once, and none is waited for long."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.base.states import RunState
from workflow.client.records import Concern, concerns_from
from workflow.rundir.contact import Contact, read_contact
from workflow.rundir.paths import RunDir

ACTIVE_STATES = (
    RunState.RUNNING,
    RunState.PAUSED,
    RunState.STALLED,
    RunState.STOPPING,
    RunState.DISCONNECTED,
    RunState.PRIVATE,
)
STATES = (*ACTIVE_STATES, RunState.STOPPED)
TIMEOUT_SECONDS = 5.0


class ScannedRun(NamedTuple):
    run: RunDir
    state: RunState
    # Why it is stalled or disconnected.
    cause: str | None = None
    contact: Contact | None = None
    # As its scheduler says. For a run with none that answers, see `with_attention`.
    attention: tuple[Concern, ...] = ()

    def to_json(self) -> dict[str, object]:
        return {
            "name": self.run.id,
            "path": str(self.run.path),
            "state": self.state,
            "cause": self.cause,
            "host": self.contact and self.contact.host,
            "pid": self.contact and self.contact.pid,
            "attention": [concern.to_json() for concern in self.attention],
        }


def survey(
    runs: Sequence[RunDir], *, ask: bool = True, timeout: float = TIMEOUT_SECONDS
) -> list[ScannedRun]:
    """The state of each run. Without `ask`, a scheduler that is alive counts as running."""
    found = [_from_contact(run) for run in runs]
    if not ask:
        return found
    answers: dict[RunDir, ScannedRun] = {}

    def enquire(live: ScannedRun) -> None:
        answers[live.run] = _from_scheduler(live, timeout)

    # Daemon threads: one that hangs on a dead host or disk must not keep this process alive.
    threads = [
        threading.Thread(target=enquire, args=[each], daemon=True)
        for each in found
        if each.state == RunState.RUNNING
    ]
    if threads:
        import workflow.client.connection  # noqa: F401 (so that importing is not on the clock)
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + timeout
    for thread in threads:
        thread.join(max(0.0, deadline - time.monotonic()))
    return [
        answers.get(each.run, _silent(each, timeout)) if each.state == RunState.RUNNING else each
        for each in found
    ]


def scan_all() -> list[ScannedRun]:
    """What `weir scan --states=all` lists."""
    from workflow.rundir.locate import all_runs
    from workflow.rundir.sources import max_depth

    runs = [run for run in all_runs(max_depth=max_depth()) if not run.made_by_cylc]
    return list(map(with_attention, survey(runs)))


def with_attention(found: ScannedRun) -> ScannedRun:
    """The database answers for a scheduler that does not, if it can be read."""
    if found.state not in (RunState.STOPPED, RunState.DISCONNECTED):
        return found
    from workflow.store.attention import stored_attention
    from workflow.store.reader import Reader

    with suppress(WeirError), Reader(found.run.database) as reader:
        return found._replace(attention=concerns_from(stored_attention(reader, found.run.id)))
    return found


def _from_contact(run: RunDir) -> ScannedRun:
    if owner := run.private_to:
        return ScannedRun(run, RunState.PRIVATE, f"it belongs to {owner}")
    try:
        contact = read_contact(run)
    except (WeirError, OSError) as error:
        return ScannedRun(run, RunState.DISCONNECTED, str(error).partition("\n")[0])
    if contact is None:
        return ScannedRun(run, RunState.STOPPED)
    if contact.is_stale:
        cause = f"its scheduler died; `weir play {run.id}` carries on"
        return ScannedRun(run, RunState.DISCONNECTED, cause, contact)
    return ScannedRun(run, RunState.RUNNING, None, contact)


def _from_scheduler(live: ScannedRun, timeout: float) -> ScannedRun:
    from workflow.client.connection import Connection
    from workflow.client.errors import NotRunning, TimedOut

    try:
        with Connection(live.run, timeout) as connection:
            answer = connection.ping()
    except TimedOut:
        return _silent(live, timeout)
    except (WeirError, OSError) as error:
        if (now := _from_contact(live.run)).state != RunState.RUNNING:
            return now
        cause = str(error).partition("\n")[0]
        if isinstance(error, NotRunning):
            cause = "its scheduler is not listening; it may be starting or ending"
        return live._replace(state=RunState.DISCONNECTED, cause=cause)
    state, attention = RunState(answer["condition"]), concerns_from(answer.get("attention", ()))
    return live._replace(state=state, cause=answer.get("cause"), attention=attention)


def _silent(live: ScannedRun, timeout: float) -> ScannedRun:
    return live._replace(state=RunState.DISCONNECTED, cause=f"no answer in {timeout:g} s")


def wanted_states(names: Sequence[str]) -> set[str]:
    """To Cylc a stalled run is running, and one whose scheduler has died is stopped."""
    wanted = set[str](STATES if "all" in names else names)
    if unknown := wanted - set(STATES):
        raise WeirError(f'unknown state "{min(unknown)}"; use all, or any of: {", ".join(STATES)}')
    return wanted | {RunState.STALLED} if RunState.RUNNING in wanted else wanted


def is_wanted(found: ScannedRun, wanted: set[str]) -> bool:
    has_died = found.contact is not None and found.contact.is_stale
    return found.state in wanted or (has_died and RunState.STOPPED in wanted)


def select_by_state(runs: Sequence[RunDir], state: str) -> list[RunDir]:
    """For an ID such as `*:paused`."""
    wanted = wanted_states([state])
    return [found.run for found in survey(runs) if is_wanted(found, wanted)]


def title_and_counts(run: RunDir) -> tuple[str | None, dict[str, int]]:
    """Its `[meta]title`, and how many tasks of its pool are in each state."""
    from workflow.store import history

    return history.title(run), history.task_counts(run)
