"""One run, for a program that may block. What only queries need is imported when they ask."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from workflow.base.errors import WeirError
from workflow.base.queries import BroadcastsQuery, StatusQuery
from workflow.client.connection import DEFAULT_TIMEOUT_SECONDS
from workflow.client.results import NeverHappened, Result
from workflow.client.steering import Steering
from workflow.protocol.messages import ClientCommand
from workflow.rundir.contact import live_contact

if TYPE_CHECKING:
    from workflow.client.allocating import Allocation
    from workflow.client.forecast.records import Deadlines, Estimate, TaskTimes
    from workflow.client.imports import Import
    from workflow.client.records import Event, Explanation, Job, Plan, Pruning, Status

LOOK_SECONDS = 0.05
PING_SECONDS = 0.25
_PING_PATIENCE_SECONDS = 5.0


class Run(Steering[Result]):
    """An installed run, by its workflow ID. It keeps no connection, so threads may share it.

    Commands need a live scheduler. Queries also work on a stopped run.
    """

    @classmethod
    def install(
        cls, source: str | os.PathLike[str], *, name: str | None = None, run_name: str | None = None
    ) -> Self:
        """Copy a source into a new run: `name/run1`, `name/run2`, ... or `name/run_name`."""
        from workflow.rundir.install import install
        from workflow.rundir.sources import default_name, find_source

        given = source if isinstance(source, str) else os.path.abspath(source)
        folder = find_source(given)
        return cls(install(folder, name or default_name(given, folder), run_name=run_name))

    @staticmethod
    def import_cylc(
        cylc_id: str,
        *,
        name: str | None = None,
        data: bool = True,
        dry_run: bool = False,
        progress: Callable[[int, int], object] | None = None,
    ) -> Import:
        """Make a run that carries on from a stopped Cylc run. `Run(result.workflow)` is that run.

        `progress` is given the bytes that have been copied, and their total.
        """
        from workflow.client.imports import import_cylc

        return import_cylc(cylc_id, name, data, dry_run, progress)

    @staticmethod
    def validate(
        source: str | os.PathLike[str], *, variables: Mapping[str, Any] | None = None
    ) -> list[str]:
        """Check a source, or an installed run by its ID. Returns warnings, and raises an error."""
        from workflow.client.planning import validate
        from workflow.definition.options import LoadOptions
        from workflow.rundir.locate import definition_path

        given = source if isinstance(source, str) else os.path.abspath(source)
        return validate(definition_path(given), LoadOptions(variables or {}))

    def clean(self, *parts: str, local_only: bool = False, force: bool = False) -> list[str]:
        """Delete the stopped run here and on its job hosts, or only what these globs match in it.

        Returns what was removed, and any warning, for people.
        """
        from workflow.client.cleaning import clean_run
        from workflow.rundir.clean import parse_patterns

        notes: list[str] = []
        clean_run(
            self._dir,
            parse_patterns(parts),
            here=True,
            on_hosts=not local_only,
            force=force,
            timeout=self._timeout or DEFAULT_TIMEOUT_SECONDS,
            tell=notes.append,
            warn=notes.append,
        )
        return notes

    def play(
        self,
        *,
        variables: Mapping[str, Any] | None = None,
        mode: str | None = None,
        paused: bool = False,
        initial_point: str | None = None,
        final_point: str | None = None,
        start_point: str | None = None,
        stop_point: str | None = None,
        host: str | None = None,
        take_over: bool = False,
    ) -> None:
        """Start, restart or resume the run in the background, and return once it takes commands."""
        from workflow.client.launch import play
        from workflow.definition.options import LoadOptions
        from workflow.protocol.launch import PlayOptions

        load = LoadOptions(variables or {}, initial_point=initial_point, final_point=final_point)
        options = PlayOptions(load, mode, start_point, stop_point=stop_point, paused=paused)
        play(self._dir, replace(options, host=host, take_over=take_over), self._user)

    def revive(self) -> bool:
        """Restart the run if `weir revive` would, and say whether it did. Raises if that fails."""
        from workflow.revival.reviving import Verdict, revive

        (outcome,) = revive([self._dir])
        if outcome.verdict is Verdict.FAILED:
            raise WeirError(f"{self.id}: {outcome.reason}")
        return outcome.verdict is Verdict.REVIVED

    def reinstall(self) -> None:
        """Copy the source's edits into the run directory, ready for `reload` or `play`."""
        from workflow.rundir.install import reinstall

        reinstall(self._dir)

    def plan(self) -> Plan:
        """What `reinstall` and `reload` would change. Raises if the source is not valid."""
        from workflow.client.planning import preview

        return preview(self._dir).plan

    def prune(self, before: str | int, *, dry_run: bool = False) -> Pruning:
        """Archive job logs, and remove work folders, of finished cycles. The run may be stopped."""
        from workflow.client.job_hosts.pruning import prune

        return prune(self._dir, str(before), dry_run, self._send)

    def status(self) -> Status:
        """The run's state, and the tasks in its pool."""
        from workflow.client.records import status_from
        from workflow.client.views import view

        return status_from(view(self._dir, StatusQuery(), timeout=self._timeout))

    def why(self, task: str | None = None) -> Explanation:
        """Why a task is not running, or did not run. With no task, what the run waits for."""
        from workflow.client.explaining import explain
        from workflow.client.records import explanation_from

        return explanation_from(explain(self._dir, task, self._timeout))

    def eta(self, task: str | None = None) -> Estimate:
        """When a task or the run should finish, and the chain that decides that."""
        from workflow.client.forecast.estimates import estimate

        return estimate(self._dir, task)

    def times(self) -> dict[str, TaskTimes]:
        """For each task in the pool: its usual duration, wait, expected finish and lateness."""
        from workflow.client.forecast.times import pool_times

        return pool_times(self._dir)

    def deadlines(self) -> Deadlines:
        """The tasks that are overdue, at risk or late, and the next deadline. It is quick."""
        from workflow.client.forecast.deadlines import read_deadlines

        return read_deadlines(self._dir)

    def allocations(self, *, ended: bool = False) -> list[Allocation]:
        """Its Slurm allocations. Those that have ended are left out unless asked for."""
        from workflow.client.allocating import allocations_of

        return allocations_of(self._dir, ended=ended)

    def broadcasts(self) -> dict[str, dict[str, Any]]:
        """The broadcasts in force: nested settings, by cycle point and namespace."""
        from workflow.client.views import view

        return dict(view(self._dir, BroadcastsQuery(), timeout=self._timeout))

    def jobs(self, task: str | None = None) -> list[Job]:
        """Every job so far, or those of a task, family, cycle or glob."""
        from workflow.client.history import read_jobs

        return list(read_jobs(self._dir, task))

    def log(
        self, task: str | None = None, file: str | None = None, *, last: int | None = None
    ) -> str:
        """A job's `job.out` or other file, wherever it ran, or with no task the scheduler's log.

        `file` is as for `weir cat-log -f`. With `last`, only that many lines from its end.
        """
        from workflow.client.job_hosts.log_text import log_text

        return log_text(self._dir, task, file, last)

    def events(
        self,
        task: str | None = None,
        *,
        since: int = 0,
        request: str | None = None,
        follow: bool = False,
    ) -> Iterator[Event]:
        """The events whose `seq` is above `since`, in order.

        With `follow`, they go on as they come, through any stop, crash and restart, until the run
        completes.
        """
        from workflow.client.history import EventCursor

        cursor = EventCursor(self._dir, task, since, request, follow=follow)
        while True:
            yield from cursor.read_and_warn()
            if cursor.is_done:
                return
            if cursor.is_caught_up:
                time.sleep(LOOK_SECONDS)

    def wait(
        self, task: str | None, event: str, *, since: int = 0, timeout: float | None = None
    ) -> Event:
        """The first such event after `since`, at once if it is already in the log."""
        from workflow.client.history import EventWait

        waiting = EventWait(self._dir, task, event, since, timeout)
        while (found := waiting.look()) is None:
            time.sleep(LOOK_SECONDS)
        return found

    def wait_stopped(self, *, timeout: float | None = None) -> None:
        """Return once the run has no scheduler."""
        start = time.monotonic()
        while not self._has_stopped(start, timeout):
            time.sleep(LOOK_SECONDS)

    def wait_finished(self, *, timeout: float | None = None) -> str:
        """Return once the run has ended or stalled, with which it was.

        That is `completed`, `stalled`, `stopped`, `aborted`, or `disconnected` if it has died.
        """
        start = time.monotonic()
        while (outcome := self._outcome(start, timeout)) is None:
            time.sleep(PING_SECONDS)
        return outcome

    def _outcome(self, start: float, timeout: float | None) -> str | None:
        from workflow.client.history import outcome_of

        outcome = outcome_of(self._dir, _PING_PATIENCE_SECONDS)
        if outcome is None and timeout is not None and time.monotonic() >= start + timeout:
            raise NeverHappened(f"{self.id} has neither ended nor stalled after {timeout:g} s")
        return outcome and str(outcome)

    def _has_stopped(self, start: float, timeout: float | None) -> bool:
        if live_contact(self._dir) is None:
            return True
        if timeout is not None and time.monotonic() >= start + timeout:
            raise NeverHappened(f"{self.id} has not stopped after {timeout:g} s")
        return False

    def _send(self, command: ClientCommand) -> Result:
        return self._send_and_wait(command)

    def _work(self, blocking: Callable[[], Result]) -> Result:
        return blocking()
