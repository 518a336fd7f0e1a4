"""Start a run, or reload it after showing the plan, with a Result to show for it."""

from __future__ import annotations

from contextlib import closing

from workflow.base.errors import WeirError
from workflow.client.async_run import AsyncRun
from workflow.client.live.worker import WorkerProcess
from workflow.client.previews import Preview
from workflow.client.results import Result
from workflow.client.threads import in_thread
from workflow.rundir.contact import live_contact
from workflow.rundir.paths import RunDir


async def start(run: AsyncRun, paused: bool = False) -> Result:
    return await in_thread(_start, run._dir, paused, run._user)


async def preview(run: AsyncRun) -> Preview:
    # A fresh process, since the source's Python modules may have been edited too.
    with closing(WorkerProcess()) as worker:
        return await worker.call(_preview, run._dir)


async def reload(run: AsyncRun, agreed: str | None) -> Result:
    """Reinstall and reload, or restart a stopped run, unless the plan's digest has changed."""
    with closing(WorkerProcess()) as worker:
        found = await worker.call(_preview, run._dir)
        if agreed not in (None, found.digest):
            raise WeirError("the plan is out of date, so nothing was changed; ask for a new one")
        await worker.call(_reinstall, run._dir)
    if await in_thread(live_contact, run._dir) is None:
        return await start(run)
    return await run.reload(check_version=found.plan.version)


def _start(run: RunDir, paused: bool, user: str) -> Result:
    from workflow.client.launch import play
    from workflow.protocol.launch import PlayOptions

    playing = play(run, PlayOptions(paused=paused), user)
    outcome = "was already running" if playing.outcome == "running" else f"has {playing.outcome}"
    note = f"{run.id} {outcome} on {playing.host}, as process {playing.pid}"
    return Result(request=playing.request, notes=(note,), data={"warnings": playing.warnings})


def _preview(run: RunDir) -> Preview:
    from workflow.client import planning

    return planning.preview(run)


def _reinstall(run: RunDir) -> None:
    from workflow.rundir.install import reinstall

    if run.source:
        reinstall(run)
