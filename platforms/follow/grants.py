"""What surrounds a job that holds cores: its prolog, its epilog, and the proof that it has gone.

A hook runs apart from the scheduler and leaves its state in files (shell/hook.sh), so every step
here can be taken again after a crash without running anything twice.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from shlex import join
from typing import TypeVar

from platforms.concurrency import Tasks, back_off
from platforms.files.jobscript import exports, grant_variables
from platforms.follow.watch import End, end_group
from platforms.hosts.agent_host import Host
from platforms.hosts.background import Life
from platforms.hosts.interface import HostError
from platforms.hosts.registry import Hosts
from platforms.job import Job
from platforms.model import (
    Grant,
    HookFinished,
    HookStarted,
    JobId,
    Lost,
    Remark,
    Report,
    RunInfo,
    Vacated,
)
from platforms.routing import Router, RoutingError

Result = TypeVar("Result")
# For a wrapper that has recorded its end to exit, or a hook that has its claim to sign it.
MOMENT_SECONDS = 2.0
UNSIGNED_SECONDS = 60.0


class Grants:
    def __init__(
        self,
        run: RunInfo,
        router: Router,
        hosts: Hosts,
        tasks: Tasks,
        emit: Callable[[Report], None],
    ) -> None:
        self._run = run
        self._router = router
        self._hosts = hosts
        self._tasks = tasks
        self._emit = emit
        self._prologs: dict[JobId, asyncio.Task[None]] = {}
        self._failed_prologs: dict[JobId, tuple[str, ...]] = {}
        self._unused: set[JobId] = set()
        self._winding: set[JobId] = set()

    def never_ran(self, job: JobId) -> None:
        """Then there is nothing to wind up, and a host that is down holds no grant back."""
        self._unused.add(job)

    def run_prolog(self, job: Job, grant: Grant) -> None:
        if grant.prolog:
            self._prologs[job.id] = self._tasks.start(self._prolog(job, grant))

    def explain(self, end: End) -> End:
        if nodes := self._failed_prologs.pop(end.job, None):
            return Lost(end.job, "prolog", f"the prolog failed on {', '.join(nodes)}")
        return end

    def wind_up(self, job: JobId, grant: Grant) -> None:
        if job not in self._winding:
            self._winding.add(job)
            self._tasks.start(self._wind_up(job, grant))

    async def _prolog(self, job: Job, grant: Grant) -> None:
        if failed := await self._hook(job.id, grant, "prolog"):
            self._failed_prologs[job.id] = failed
            job.doomed = True
            job.wake()
        else:
            await self._insist(job.id, grant, 0, partial(_let_start, job.id))

    async def _wind_up(self, job: JobId, grant: Grant) -> None:
        if job in self._unused:
            self._unused.remove(job)
        else:
            await self._insist(job, grant, 0, partial(_clear, job))
            if prolog := self._prologs.pop(job, None):
                await prolog
            elif grant.prolog:
                await self._on_all_nodes(job, grant, "prolog", start=False)
            if grant.epilog and not await self._hook(job, grant, "epilog"):
                # Other schedulers go by this, should this one die before it frees the grant.
                with suppress(OSError):
                    Path(self._run.run_dir, f"log/job/{job}/epilog.done").touch()
        self._failed_prologs.pop(job, None)
        self._winding.remove(job)
        self._emit(Vacated(job))

    async def _hook(self, job: JobId, grant: Grant, hook: str) -> tuple[str, ...]:
        """Returns the nodes on which it failed."""
        self._emit(HookStarted(job, hook))
        failed = await self._on_all_nodes(job, grant, hook, start=True)
        self._emit(HookFinished(job, hook, failed))
        return failed

    async def _on_all_nodes(
        self, job: JobId, grant: Grant, hook: str, *, start: bool
    ) -> tuple[str, ...]:
        results = await asyncio.gather(
            *(
                self._insist(
                    job, grant, node, partial(self._on_node, job, grant, hook, node, start)
                )
                for node in range(len(grant.shares))
            )
        )
        return tuple(each.node for each, ok in zip(grant.shares, results, strict=True) if not ok)

    async def _on_node(
        self, job: JobId, grant: Grant, hook: str, node: int, start: bool, host: Host
    ) -> bool:
        await host.link()
        variables = grant_variables(grant, node) | {
            "CYLC_WORKFLOW_ID": self._run.workflow_id,
            "CYLC_WORKFLOW_RUN_DIR": host.run_dir,
            "CYLC_TASK_JOB": str(job),
            "CYLC_TASK_ID": f"{job.cycle}/{job.task}",
        }
        text = grant.prolog if hook == "prolog" else grant.epilog
        file = f"{job}/{hook}.{grant.shares[node].node}"
        code = join(["hook", file, f"{exports(variables)}\n{text}" if start else ""])
        now = asyncio.get_running_loop().time
        delays, signed_at = back_off(0.005, 0.5), now()
        while (state := (await host.ask(code))[0]) in ("running", "leaderless", "claimed"):
            if state != "claimed":
                signed_at = now()
            elif now() - signed_at > UNSIGNED_SECONDS:
                break
            await asyncio.sleep(next(delays))
        return state == "0"

    async def _insist(
        self, job: JobId, grant: Grant, node: int, step: Callable[[Host], Awaitable[Result]]
    ) -> Result:
        """A grant is never given up for want of an answer."""
        problem = ""
        while True:
            host = None
            try:
                platform = self._router.platform(grant.platform)
                host = self._hosts.get(platform, grant.shares[node].address)
                result = await step(host)
            except (HostError, RoutingError) as error:
                if problem != str(error):
                    problem = str(error)
                    self._emit(Remark(job, "unreachable", problem))
                again = asyncio.Event()
                self._router.retry(host).then(again.set)
                await again.wait()
            else:
                if problem:
                    self._emit(Remark(job, "unreachable", ""))
                return result


async def _let_start(job: JobId, host: Host) -> None:
    (trouble,) = await host.ask(join(["mark", f"{job}/prolog.done"]))
    if trouble:
        raise HostError(f"{host.name}: {trouble}")


async def _clear(job: JobId, host: Host) -> None:
    """End whatever the job has left on its cores."""
    process = (await host.evidence(job)).process
    if process is None:
        return
    now = asyncio.get_running_loop().time
    began, delays = now(), back_off(0.001, 0.1)
    while (life := await host.probe(process)) is Life.ALIVE and now() - began < MOMENT_SECONDS:
        await asyncio.sleep(next(delays))
    if life is not Life.GONE:
        await end_group(host, process, lambda: None)
