"""Find a platform's job runner: one of Weir's, or one that a site has installed."""

from __future__ import annotations

from importlib import import_module

from platforms.model import Platform
from platforms.runners.base import Runner

ENTRY_POINT_GROUP = "weir.job_runners"
# The host agent starts these jobs itself, so they have no Runner.
BACKGROUND = "background"
BUILT_IN = {
    "at": "at:At",
    "flux": "flux:Flux",
    "lsf": "lsf:Lsf",
    "nomad": "nomad:Nomad",
    "pbs": "pbs:Pbs",
    "sge": "gridengine:GridEngine",
    "slurm": "slurm:Slurm",
    "slurm_packjob": "slurm:SlurmPackjob",
}


class RunnerError(Exception):
    """A platform's runner cannot be had. The message is for the user."""


def runner_for(platform: Platform) -> Runner | None:
    """None stands for `background`. Raises RunnerError."""
    name = platform.job_runner
    if name == BACKGROUND:
        return None
    if name in BUILT_IN:
        module, _, attribute = BUILT_IN[name].partition(":")
        built_in: type[Runner] = getattr(import_module(f"platforms.runners.{module}"), attribute)
        return built_in(platform)
    return _installed(platform)(platform)


def _installed(platform: Platform) -> type[Runner]:
    from importlib.metadata import entry_points

    name = platform.job_runner
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        known = ", ".join(sorted({BACKGROUND, *BUILT_IN, *installed.names}))
        raise RunnerError(
            f'platform "{platform.name}" has the unknown job runner "{name}"; use one of {known}, '
            f'or install a package that adds it to the entry point group "{ENTRY_POINT_GROUP}"'
        )
    entry = installed[name]
    try:
        runner = entry.load()
    except Exception as error:
        raise RunnerError(f'cannot load job runner "{name}" from {entry.value}: {error}') from error
    if not (isinstance(runner, type) and issubclass(runner, Runner)):
        raise RunnerError(
            f'job runner "{name}" ({entry.value}) is not a subclass of platforms.runners.base.Runner'
        )
    return runner
