"""The job hosts on which a run has files."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from workflow.base.errors import WeirError
from workflow.rundir.paths import RunDir
from workflow.store import history

if TYPE_CHECKING:
    from platforms.model import Platform, RunInfo


def run_info(run: RunDir) -> RunInfo:
    """Enough to find the run on a host, though not to start jobs."""
    from platforms.model import RunInfo

    return RunInfo(run.id, str(run.path), (), root_name=run.root_name)


def find_platform(run: RunDir, name: str) -> Platform | None:
    """As the site file has it now, or else as the run last saw it.

    A name that now stands for another install target does not lead to the run's files.
    """
    from platforms.model import Platform
    from workflow.definition.site import load_site, site_from_text

    now = load_site().platform(name)
    then = site_from_text(history.stored_site_text(run)).platform(name)
    if not isinstance(now, Platform):
        return then if isinstance(then, Platform) else None
    if isinstance(then, Platform) and then.install_target != now.install_target:
        return then
    return now


def platform_of(run: RunDir, name: str) -> Platform:
    if (found := find_platform(run, name)) is None:
        raise WeirError(f'{run.id} used the platform "{name}", which global.cylc no longer has')
    return found


def clean_remote(
    run: RunDir, patterns: Sequence[str], timeout: float, tell: Callable[[str], None]
) -> None:
    """Clean every install target at once.

    Raises WeirError if any is left, since only the local run knows where they are.
    """
    try:
        targets = _install_targets(run)
    except WeirError as error:
        raise _unfinished(run, [str(error)]) from None
    if not targets:
        return
    import asyncio

    from platforms.hosts.interface import HostError
    from platforms.hosts.remote import visit

    async def clean(platforms: list[Platform]) -> list[str]:
        """Returns what went wrong, unless one of the platforms could do it."""
        troubles = []
        for platform in platforms:
            try:
                async with asyncio.timeout(timeout), visit(run_info(run), platform) as there:
                    for path in await there.clean(patterns):
                        tell(f"removed {there.host}:{path}")
                return []
            except HostError as error:
                troubles.append(str(error))
            except TimeoutError:
                troubles.append(f"{platform.name}: not finished in {timeout:g} s; see --timeout")
        return troubles

    async def clean_all() -> list[str]:
        results = await asyncio.gather(*map(clean, targets.values()))
        return [trouble for troubles in results for trouble in troubles]

    if troubles := asyncio.run(clean_all()):
        raise _unfinished(run, troubles)


def _install_targets(run: RunDir) -> dict[str, list[Platform]]:
    targets: dict[str, list[Platform]] = {}
    for name in history.platforms_used(run):
        if name != "localhost":
            platform = platform_of(run, name)
            targets.setdefault(platform.install_target, []).append(platform)
    targets.pop("localhost", None)
    return targets


def _unfinished(run: RunDir, troubles: list[str]) -> WeirError:
    lines = [
        f"cannot clean {run.id} on its job hosts, so its files here have been kept",
        *troubles,
        "try again later, or leave the hosts' files with --local-only",
    ]
    return WeirError("\n  ".join(lines))
