"""The user's runs, and a line about each. A frozen scheduler holds up only its own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from workflow.base.states import Ending, RunState
from workflow.client.async_run import AsyncRun
from workflow.client.discovery.scan import survey, with_attention
from workflow.client.live import stored
from workflow.client.live.records import RowState
from workflow.client.records import Concern
from workflow.client.threads import in_thread
from workflow.rundir.contact import this_user
from workflow.rundir.locate import all_runs
from workflow.rundir.paths import RunDir
from workflow.store.errors import NeverStarted
from workflow.store.history import task_counts


class RunSummary(NamedTuple):
    # None until its scheduler has been asked.
    state: RunState | None
    # Why it is stalled or disconnected, or has never run.
    note: str = ""
    # Of the tasks in its pool.
    counts: Mapping[RowState, int] = {}
    last_event_at: float | None = None
    ending: Ending | None = None
    attention: tuple[Concern, ...] = ()


class ListedRun(NamedTuple):
    folder: RunDir
    is_stopped: bool

    @property
    def id(self) -> str:
        return self.folder.id

    def open(self) -> AsyncRun:
        """Raises WeirError for a run that Cylc made, or another user's."""
        return AsyncRun(self.folder)

    async def summary(self, timeout: float) -> RunSummary:
        return await in_thread(_summary, self.folder, timeout)


def owner() -> str:
    """Whose runs they are: a name or, as in some containers, only a number."""
    return this_user()


async def list_runs() -> list[ListedRun]:
    """Stopped runs come last. No scheduler is asked."""
    found = await in_thread(lambda: survey(all_runs(), ask=False))
    runs = [ListedRun(each.run, each.state == RunState.STOPPED) for each in found]
    return sorted(runs, key=lambda run: run.is_stopped)


def _summary(run: RunDir, timeout: float) -> RunSummary:
    if run.made_by_cylc:
        return RunSummary(RunState.STOPPED, "made by Cylc")
    [found] = survey([run], timeout=timeout)
    state, note = RunState(found.state), found.cause or ""
    if state is RunState.PRIVATE:
        return RunSummary(state, note)
    try:
        position = stored.position(run)
    except NeverStarted:
        position = None
    if position is None or not position.seq:
        return RunSummary(state, "never started" if state is RunState.STOPPED else note)
    counts = {RowState(name): count for name, count in task_counts(run).items()}
    ending = position.ending[0] if position.ending else None
    attention = with_attention(found).attention
    return RunSummary(state, note, counts, position.last_event_at, ending, attention)
