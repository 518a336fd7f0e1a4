"""The install targets on which Cylc's run has files: looking at each, and copying there."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Final

from platforms.files.status import StatusReader
from platforms.hosts import install
from platforms.hosts.copying import Copier, CylcFolder, Part, require_room
from platforms.hosts.interface import HostError, Unreachable
from platforms.hosts.link import Link
from platforms.hosts.remote import login
from platforms.model import Exited, JobId, Message, Platform, RunInfo, Started
from platforms.wording import first_few
from workflow.base.errors import WeirError
from workflow.base.states import REAL_MODES, JobState
from workflow.definition.site import Site
from workflow.importing.source import Source
from workflow.pool.imported.state import CylcJob
from workflow.rundir.cylc.runs import cylc_run
from workflow.rundir.paths import LATEST_RUN
from workflow.rundir.root_name import CYLC_RUN

_HERE: Final = "localhost"


@dataclass(slots=True)
class Target:
    name: str
    platforms: list[Platform]
    unfinished_jobs: list[CylcJob] = field(default_factory=list)
    parts: Sequence[Part] = ()


@dataclass(slots=True)
class Survey:
    targets: list[Target] = field(default_factory=list)
    sequels: dict[JobId, list[Started | Message | Exited]] = field(default_factory=dict)
    live_jobs: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


async def survey(source: Source, site: Site, with_data: bool, now: float) -> Survey:
    """What there is to copy, and how the jobs have fared that Cylc did not see end."""
    found = Survey()
    found.targets = _targets(source, site, found)
    await asyncio.gather(*(_look(each, source, with_data, now, found) for each in found.targets))
    if found.live_jobs:
        old = source.run.id
        raise WeirError(
            f"{old} has jobs that may still be live: {first_few(sorted(found.live_jobs), 50)}"
            "\n  import it once they have ended. If they have gone, or to end them:"
            f" `cylc play --pause {old}`, then `cylc stop --kill {old}`"
        )
    return found


async def copy(
    targets: Sequence[Target], source: Source, run: RunInfo, advance: Callable[[int], object]
) -> None:
    """The others go on if one fails."""
    key = install.set_up_own_run_dir(run)
    copies = (_copy(each, source, run, key, advance) for each in targets if each.parts)
    for outcome in await asyncio.gather(*copies, return_exceptions=True):
        if isinstance(outcome, HostError):
            raise WeirError(
                f"cannot copy the run's files: {outcome}"
                "\n  mend that and repeat the command, which carries on where it stopped"
            )
        if outcome:
            raise outcome


def _targets(source: Source, site: Site, found: Survey) -> list[Target]:
    targets = {_HERE: Target(_HERE, [site.platform(_HERE)])}
    jobs: dict[str, list[CylcJob]] = {}
    for job in source.state.jobs:
        if job.mode in REAL_MODES and job.state is not JobState.SUBMIT_FAILED:
            jobs.setdefault(job.platform or _HERE, []).append(job)
    for name, own in jobs.items():
        unfinished = [job for job in own if job.is_unfinished]
        if isinstance(platform := site.platform(name), Platform):
            target = targets.setdefault(
                platform.install_target, Target(platform.install_target, [])
            )
            target.platforms.append(platform)
            target.unfinished_jobs += unfinished
            continue
        found.live_jobs += [_described(job) for job in unfinished if source.state.is_awaited(job)]
        found.warnings.append(
            f'global.cylc no longer has the platform "{name}", so no files are copied there,'
            " and its jobs are listed with no platform"
        )
    return list(targets.values())


@asynccontextmanager
async def _enter(
    target: Target, source: Source
) -> AsyncIterator[tuple[Link, Platform, CylcFolder]]:
    problems = []
    async with AsyncExitStack() as stack:
        for platform in target.platforms:
            try:
                link, _ = await stack.enter_async_context(login(platform))
            except HostError as error:
                problems.append(str(error))
                continue
            path = str(source.run.path)
            if target.name != _HERE:
                path = f"{(await link.identify()).home}/{CYLC_RUN}/{source.run.id}"
            yield link, platform, CylcFolder(link, path)
            return
    raise Unreachable("; ".join(problems))


async def _look(target: Target, source: Source, with_data: bool, now: float, found: Survey) -> None:
    try:
        async with _enter(target, source) as (_, _, folder):
            for job in target.unfinished_jobs:
                await _look_at_job(folder, job, source, now, found)
            target.parts = await folder.parts(with_data)
            if not await folder.locate():
                found.warnings.append(
                    f"{target.name} has no {folder.path}, so nothing is copied there"
                )
    except HostError as error:
        if target.unfinished_jobs:
            jobs = first_few([str(job.id) for job in target.unfinished_jobs], 50)
            raise WeirError(f"cannot tell whether {jobs} may still be live: {error}") from None
        if with_data:
            raise WeirError(
                f"cannot read Cylc's run on {target.name}: {error}"
                "\n  mend that, or leave all of share and work behind with --no-data"
            ) from None
        found.warnings.append(f"the job logs on {target.name} are not copied: {error}")


async def _look_at_job(
    folder: CylcFolder, job: CylcJob, source: Source, now: float, found: Survey
) -> None:
    status = await folder.job_status(job.id)
    if status is None and job.state is JobState.PREPARING:
        return
    # The reader expects the exit after its time, and Cylc writes it before.
    lines = (status or b"").splitlines(keepends=True)
    whole = (line for line in lines if line.endswith(b"\n"))
    ordered = sorted(whole, key=lambda line: line.startswith(b"CYLC_JOB_EXIT="))
    reader = StatusReader(job.id)
    reports, _ = reader.feed(b"".join(ordered), now)
    if reader.exit:
        progress = (each for each in reports if isinstance(each, Started | Message))
        found.sequels[job.id] = [*progress, reader.exit]
    elif source.state.is_awaited(job) or await folder.is_running(job.id, job.runner_id or ""):
        found.live_jobs.append(_described(job))
    else:
        found.warnings.append(
            f"Cylc stopped following {_described(job)}, which recorded no end and is listed as lost"
        )


def _described(job: CylcJob) -> str:
    return f"{job.id} ({' '.join(filter(None, (job.runner, job.runner_id)))} on {job.platform})"


async def _copy(
    target: Target, source: Source, run: RunInfo, key: str, advance: Callable[[int], object]
) -> None:
    async with _enter(target, source) as (link, platform, folder):
        run_dir = install.run_dir_on(platform, run, (await link.identify()).home)
        if target.name != _HERE and await install.set_up_run_dir(link, platform, run, run_dir, key):
            # It sees this machine's folders after all.
            advance(sum(part.bytes for part in target.parts))
            return
        await require_room(link, target.parts, run_dir)
        places = {part.path: f"{run_dir}/{part.name}" for part in target.parts}
        places[folder.path] = places[await folder.locate() or folder.path] = run_dir
        if cylc_run(source.name) == source.run and source.name != source.run.id:
            places[f"{folder.path.rpartition('/')[0]}/{LATEST_RUN}"] = run_dir
        copier = Copier(link, places, advance)
        for part in target.parts:
            await copier.copy(part, run_dir)
