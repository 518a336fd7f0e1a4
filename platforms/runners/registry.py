"""Find a platform's job runner: one of Weir's, or one that a site has installed."""

from __future__ import annotations

from importlib import import_module

from platforms.model import Platform
from platforms.runners.base import Runner

ENTRY_POINT_GROUP = "weir.job_runners"
# The host agent starts these jobs itself, so they have no Runner.
BACKGROUND = "background"
BUILT_IN = {
    "flux": "flux:Flux",
    "lsf": "lsf:Lsf",
    "nomad": "nomad:Nomad",
    "pbs": "pbs:Pbs",
    "pbs_multi_cluster": "pbs:PbsMultiCluster",
    "sge": "gridengine:GridEngine",
    "slurm": "slurm:Slurm",
    "slurm_packjob": "slurm:SlurmPackjob",
}
# Cylc's other runners, and what to do instead. A site may still install one under such a name.
LEFT_OUT = {
    "at": 'use "background", whose jobs also outlive the scheduler',
    "loadleveler": "use another batch system",
    "moab": 'use "pbs" or "slurm", whichever Moab runs on',
}


class RunnerError(Exception):
    """A platform's runner cannot be had. The message is for the user."""


def runner_for(platform: Platform) -> Runner | None:
    """None stands for `background`. Raises RunnerError."""
    name = platform.job_runner
    if name == BACKGROUND:
        if platform.config.job_runner_command_template:
            raise RunnerError(
                f'platform "{platform.name}" has a `job runner command template`, which '
                f'"{BACKGROUND}" has no use for; remove it, or set `job runner`'
            )
        return None
    if name in BUILT_IN:
        module, _, attribute = BUILT_IN[name].partition(":")
        built_in: type[Runner] = getattr(import_module(f"platforms.runners.{module}"), attribute)
        return built_in(platform)
    return _installed(platform)


def _installed(platform: Platform) -> Runner:
    from importlib.metadata import entry_points

    name = platform.job_runner
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        known = ", ".join(sorted({BACKGROUND, *BUILT_IN, *installed.names}))
        advice = LEFT_OUT.get(name, f"use one of {known}")
        raise RunnerError(
            f'platform "{platform.name}" has the job runner "{name}", which Weir lacks; {advice}, '
            f"put a handler in the workflow's lib/python/{name}.py, "
            f'or install a package that adds it to the entry point group "{ENTRY_POINT_GROUP}"'
        )
    entry = installed[name]
    try:
        kind = entry.load()
        if isinstance(kind, type) and issubclass(kind, Runner):
            return kind(platform)
    except Exception as error:
        raise RunnerError(f'cannot load job runner "{name}" from {entry.value}: {error}') from error
    raise RunnerError(
        f'job runner "{name}" ({entry.value}) is not a subclass of platforms.runners.base.Runner'
    )
