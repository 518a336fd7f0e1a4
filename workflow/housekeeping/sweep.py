"""Carry out a plan on the run's install targets.

Nothing is remembered of a sweep. Each asks the host what it still has, so one that was cut short,
or that missed a host, is made good by the next.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from platforms.hosts.interface import HostError, Unreachable
from platforms.hosts.pruning import JOB_LOGS, SHARE_CYCLE, STARTED, WORK, Entry, HostFiles
from platforms.hosts.remote import visit
from platforms.model import Platform, RunInfo
from workflow.base.views import PruneView
from workflow.cycling.model import Point
from workflow.housekeeping import allocations
from workflow.housekeeping.plan import Chore, Plan
from workflow.rundir.paths import RunDir
from workflow.store import pruning
from workflow.store.reader import Reader

HERE = "localhost"
_THIS_MACHINE = Platform(HERE, (HERE,), HERE, "background", {})


@dataclass
class Outcome:
    cycles: dict[Point, str] = field(default_factory=dict)
    files: int = 0
    bytes: int = 0
    # What is left, and why.
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def view(self) -> PruneView:
        return PruneView(
            cycles=len(self.cycles),
            files=self.files,
            bytes=self.bytes,
            points=[cycle for _, cycle in sorted(self.cycles.items())],
            problems=self.problems,
            notes=self.notes,
        )


def platforms_used(database: Path) -> list[str]:
    with Reader(database) as reader:
        return pruning.platforms_used(reader)


def install_targets(
    names: Iterable[str], look_up: Callable[[str], object], outcome: Outcome
) -> dict[str, list[Platform]]:
    """The platforms by which to reach each, this machine's first."""
    targets = {HERE: [_THIS_MACHINE]}
    for name in names:
        platform = look_up(name)
        if not isinstance(platform, Platform):
            outcome.problems.append(f'global.cylc no longer has the platform "{name}"')
        elif platform.install_target != HERE:
            targets.setdefault(platform.install_target, []).append(platform)
    return targets


@dataclass
class Sweep:
    run: RunDir
    plan: Plan
    # The checked backup. Only a dry run may read the run's own database.
    evidence: Path
    # Asked just before each removal, since a broadcast may name a folder at any time.
    shared_work: Callable[[], Container[str]]
    # Raises once the run is another's.
    check_claim: Callable[[], object] = bool
    is_active: Callable[[Point], bool] = lambda _: False
    dry_run: bool = False
    outcome: Outcome = field(default_factory=Outcome)

    async def everywhere(self, look_up: Callable[[str], object]) -> Outcome:
        names = await asyncio.to_thread(platforms_used, self.evidence)
        targets = install_targets(names, look_up, self.outcome)
        await asyncio.gather(*map(self.target, targets.values()))
        return self.outcome

    async def target(self, platforms: list[Platform]) -> Outcome:
        """Through the first of its platforms that can be reached."""
        run, troubles = self.run, []
        info = RunInfo(run.id, str(run.path), (), root_name=run.root_name)
        for platform in platforms:
            try:
                async with visit(info, platform) as there:
                    await self._host(there.files(is_own=platform.install_target == HERE))
                return self.outcome
            except HostError as error:
                troubles.append(str(error))
        for trouble in troubles:
            self._note_problem(trouble)
        return self.outcome

    async def _host(self, files: HostFiles) -> None:
        due = self.plan.due
        has_logs_due = due.job_logs is not None or due.history is not None
        logs: list[Entry] = []
        work: list[Entry] = []
        with self._despite_trouble():
            logs += await files.entries(JOB_LOGS) if has_logs_due else []
        with self._despite_trouble():
            work += await files.entries(WORK) if due.work is not None else []
        started = await files.entries(STARTED) if due.history is not None else []
        chores = self.plan.chores(logs, work)
        can_archive = not any(chore.logs for chore in chores.by_cycle) or await files.has_tar()
        if not can_archive:
            self.outcome.notes.append(
                f"{files.host} has no GNU tar, so its job logs are not archived"
            )
        shared = self.shared_work()
        old = {
            WORK: [entry for entry in chores.old_work if entry.cycle not in shared],
            JOB_LOGS: chores.old_logs,
            STARTED: self.plan.past_history(started),
        }
        for folder, entries in old.items():
            self.check_claim()
            with self._despite_trouble():
                await files.discard(folder, entries)
        if due.history is not None:
            await self._remove_unused_shares(files)
            with self._despite_trouble():
                await allocations.discard_old_logs(self.run, files, logs, self.check_claim)
        for chore in chores.by_cycle:
            if can_archive or chore.work:
                with self._despite_trouble():
                    await self._cycle(files, chore._replace(logs=chore.logs and can_archive))

    async def _remove_unused_shares(self, files: HostFiles) -> None:
        """Every job makes its cycle's folder in `share/cycle`, and most leave it empty."""
        # `share` may be a link of the user's own, which is no fault.
        with suppress(HostError):
            old = self.plan.past_history(await files.entries(SHARE_CYCLE))
            self.check_claim()
            await files.remove_empty(SHARE_CYCLE, old)

    @contextmanager
    def _despite_trouble(self) -> Iterator[None]:
        """One folder that cannot be entered or removed must not keep the rest."""
        try:
            yield
        except Unreachable:
            raise
        except HostError as error:
            self._note_problem(str(error))

    def _note_problem(self, problem: str) -> None:
        if problem not in self.outcome.problems:
            self.outcome.problems.append(problem)

    async def _cycle(self, files: HostFiles, chore: Chore) -> None:
        is_pruned, closed = await asyncio.to_thread(self._closed_jobs, chore.point)
        if (closed is None and not is_pruned) or self.is_active(chore.point):
            return
        work = chore.work and chore.cycle not in self.shared_work()
        if not (work or chore.logs):
            return
        self.check_claim()
        taken = await files.prune(
            chore.cycle, closed, logs=chore.logs, work=work, dry_run=self.dry_run
        )
        if taken.files:
            self.outcome.cycles[chore.point] = chore.cycle
            self.outcome.files += taken.files
            self.outcome.bytes += taken.bytes

    def _closed_jobs(self, point: Point) -> tuple[bool, list[str] | None]:
        """Whether the cycle is past the pruned-to point, and otherwise its jobs."""
        with Reader(self.evidence) as reader:
            pruned_to = pruning.due(reader).history
            if pruned_to is not None and point < pruned_to:
                return True, None
            return False, pruning.closed_jobs(reader, point)
