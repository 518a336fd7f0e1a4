"""What surrounds a job that holds cores: its prolog, its epilog, and the proof that it has gone.

A hook runs apart from the scheduler and leaves its state in files (shell/hook.sh), so every step
here can be taken again after a crash without running anything twice.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from platforms.closing import close
from platforms.concurrency import Tasks, back_off
from platforms.doubt import Doubt, as_doubt
from platforms.files.jobscript import exports, grant_variables
from platforms.files.route_files import RouteFiles
from platforms.follow.watch import End
from platforms.hosts.background import Life, Process
from platforms.hosts.exits import await_exit
from platforms.hosts.interface import Elsewhere, HookState, HostError, JobHost
from platforms.job import KillRequest, LiveJob
from platforms.model import (
    Cause,
    Exited,
    Grant,
    Hook,
    HookFinished,
    HookStarted,
    JobAddress,
    JobId,
    Lost,
    Remark,
    Report,
    RunInfo,
    Vacated,
)
from platforms.routing import LOCAL_NAMES, Router, process_of, with_process

Result = TypeVar("Result")
# For a wrapper that has recorded its end to exit.
EXIT_SECONDS = 2.0
# The report of its end waits this long for that.
MOMENT_SECONDS = 0.02
# For a hook that has its claim to sign it.
UNSIGNED_SECONDS = 60.0
UNFINISHED = (HookState.CLAIMED, HookState.RUNNING)


@dataclass(frozen=True, slots=True)
class _Holder:
    """An accepted job with a grant."""

    job: JobId
    grant: Grant
    address: JobAddress


class Grants:
    def __init__(
        self,
        run: RunInfo,
        router: Router,
        route_files: RouteFiles,
        tasks: Tasks,
        committed: Callable[[], Awaitable[object]],
        emit: Callable[[Report], None],
    ) -> None:
        self._run = run
        self._router = router
        self._route_files = route_files
        self._tasks = tasks
        self._committed = committed
        self._emit = emit
        self._prologs: dict[JobId, asyncio.Task[None]] = {}
        self._failed_prologs: dict[JobId, tuple[str, ...]] = {}
        self._wind_ups: dict[JobId, asyncio.Task[None]] = {}

    def run_prolog(self, job: LiveJob, grant: Grant) -> None:
        if grant.prolog and job.address and _went_with(grant, job.address):
            holder = _Holder(job.id, grant, job.address)
            self._prologs[job.id] = self._tasks.start(self._prolog(job, holder))

    async def explain(self, job: LiveJob, end: End) -> End:
        if nodes := self._failed_prologs.pop(end.job, None):
            return Lost(end.job, Cause.PROLOG, f"the prolog failed on {', '.join(nodes)}")
        if isinstance(end, Exited) and await self._has_gone_from_here(job):
            return replace(end, vacated=True)
        return end

    def wind_up(self, job: JobId, grant: Grant, address: JobAddress | None) -> None:
        if job not in self._wind_ups:
            self._wind_ups[job] = self._tasks.start(self._wind_up(job, grant, address))

    async def see_out(self, job: JobId, grant: Grant) -> None:
        """For a job that only the ledger knows: run its hooks, and return once it has gone."""
        holder = await self._until_known(job, partial(self._find_holder, job, grant))
        if holder is None or (process := process_of(holder.address)) is None:
            return
        is_alive = partial(self._on_node, holder, 0, partial(_is_alive, job, process))
        if grant.prolog and await is_alive():
            failed = await self._run_hook(holder, Hook.PROLOG)
            step = partial(_clear, job, process) if failed else partial(_let_start, job)
            await self._on_node(holder, 0, step)
        delays = back_off(0.1, 2.0)
        while await is_alive():
            await asyncio.sleep(next(delays))
        await self._vacate(holder)

    def abandon(self, job: JobId) -> None:
        """Its nodes may be another job's by the time that they answer."""
        for tasks in (self._prologs, self._wind_ups):
            if task := tasks.pop(job, None):
                task.cancel()

    async def _has_gone_from_here(self, job: LiveJob) -> bool:
        """On this machine, a look costs less than the commit that winding up would wait for."""
        grant, route = job.spec.grant, job.route
        process = job.address and process_of(job.address)
        if not (grant and grant.is_plain_local and route and process):
            return False
        if route.host.name != "localhost":
            return False
        await await_exit(process, MOMENT_SECONDS)
        with suppress(HostError):
            return await route.host.probe(job.id, process) is Life.GONE
        return False

    async def _prolog(self, job: LiveJob, holder: _Holder) -> None:
        async def let_start(host: JobHost) -> None:
            # A job that has ended may have no folder left to mark.
            if job.id not in self._wind_ups:
                await _let_start(job.id, host)

        if not job.prolog_passed and (failed := await self._run_hook(holder, Hook.PROLOG)):
            self._failed_prologs[job.id] = failed
            job.post(KillRequest(None, wants_answer=False))
            return
        # Or, were the hook's files removed, a restart would run it again beside the script.
        await self._committed()
        await self._on_node(holder, 0, let_start)

    async def _wind_up(self, job: JobId, grant: Grant, address: JobAddress | None) -> None:
        # A job that was never accepted has run no hook, so a host that is down holds nothing back.
        if holder := await self._until_known(job, partial(self._holder, job, grant, address)):
            await self._vacate(holder)
        self._prologs.pop(job, None)
        self._failed_prologs.pop(job, None)
        del self._wind_ups[job]
        self._emit(Vacated(job))

    async def _vacate(self, holder: _Holder) -> None:
        job, grant = holder.job, holder.grant
        if process := process_of(holder.address):
            # In an allocation, `srun` may have started some of its processes on the other nodes.
            used = range(1 if grant.allocation is None else len(grant.shares))
            for node in used:
                await self._on_node(holder, node, partial(_clear, job, process))
        if prolog := self._prologs.get(job):
            await prolog
        elif grant.prolog:
            await self._on_all_nodes(holder, Hook.PROLOG, start=False)
        if grant.epilog and not await self._run_hook(holder, Hook.EPILOG):
            # Other schedulers go by this, should this one die before it frees the grant.
            with suppress(OSError):
                Path(self._run.run_dir, f"log/job/{job}/epilog.done").touch()

    async def _find_holder(self, job: JobId, grant: Grant) -> _Holder | None:
        """By its route. A job that has not started is made void, since its cores will be freed."""
        address = self._route_files.read(job)
        if not (isinstance(address, JobAddress) and _went_with(grant, address)):
            return None
        if not address.process:
            host = self._router.routes_to(address, granted=True)[0].host
            if (started := await close(host, job, None)) is None:
                return None
            if started.process is None:
                raise Doubt("it has begun to start, and has not yet said where")
            address = with_process(address, started.process)
        return _Holder(job, grant, address)

    async def _holder(self, job: JobId, grant: Grant, address: JobAddress | None) -> _Holder | None:
        if not (address and address.runner_id):
            # The report of its acceptance may have been overtaken by that of its end.
            record = self._route_files.read(job)
            if not (isinstance(record, JobAddress) and record.runner_id):
                return None
            address = record
        if not _went_with(grant, address):
            return None
        if not address.process:
            # Release 0.1.0 left the process in the job's folder only.
            address = self._router.completed(address, granted=True)
            host = self._router.routes_to(address, granted=True)[0].host
            if not (process := (await host.evidence(job)).process):
                raise Doubt("its files have gone, so what it left running cannot be found")
            address = with_process(address, process)
        return _Holder(job, grant, address)

    async def _run_hook(self, holder: _Holder, hook: Hook) -> tuple[str, ...]:
        """Returns the nodes on which it failed."""
        self._emit(HookStarted(holder.job, hook))
        failed = await self._on_all_nodes(holder, hook, start=True)
        self._emit(HookFinished(holder.job, hook, failed))
        return failed

    async def _on_all_nodes(self, holder: _Holder, hook: Hook, *, start: bool) -> tuple[str, ...]:
        shares = holder.grant.shares
        results = await asyncio.gather(
            *(
                self._on_node(holder, node, partial(self._hook, holder, hook, node, start))
                for node in range(len(shares))
            )
        )
        return tuple(each.node for each, ok in zip(shares, results, strict=True) if not ok)

    async def _hook(
        self, holder: _Holder, hook: Hook, node: int, start: bool, host: JobHost
    ) -> bool:
        job, grant = holder.job, holder.grant
        await host.connect()
        variables = grant_variables(grant, node) | {
            "CYLC_WORKFLOW_ID": self._run.workflow_id,
            "CYLC_WORKFLOW_RUN_DIR": host.run_dir,
            "CYLC_TASK_JOB": str(job),
            "CYLC_TASK_ID": f"{job.cycle}/{job.task}",
        }
        text = grant.prolog if hook is Hook.PROLOG else grant.epilog
        name = f"{hook}.{grant.shares[node].node}"
        script = f"{exports(variables)}\n{text}" if start else ""
        now = asyncio.get_running_loop().time
        delays, signed_at = back_off(0.005, 0.5), now()
        while (state := await host.hook(job, name, script)) in UNFINISHED:
            if state is HookState.RUNNING:
                signed_at = now()
            elif now() - signed_at > UNSIGNED_SECONDS:
                break
            await asyncio.sleep(next(delays))
        return state == 0

    async def _on_node(
        self, holder: _Holder, node: int, step: Callable[[JobHost], Awaitable[Result]]
    ) -> Result:
        return await self._until_known(holder.job, partial(self._try_on_node, holder, node, step))

    async def _try_on_node(
        self, holder: _Holder, node: int, step: Callable[[JobHost], Awaitable[Result]]
    ) -> Result:
        """A node that was granted as `localhost` is the machine that the job was sent from."""
        address = holder.address
        if node:
            address = address._replace(host=holder.grant.shares[node].address)
        routes = self._router.routes_to(address, granted=True)
        moved = address.host in LOCAL_NAMES and address.sent_from != self._router.machine
        if moved:
            here = [route for route in routes if route.host.name == "localhost"]
            routes = [route for route in routes if route not in here]
            if here and await _is_this_boot(holder, here[0].host):
                routes += here
        problems = []
        for route in routes:
            try:
                try:
                    return await step(route.host)
                except Elsewhere as error:
                    return await step(self._router.by(route, error.machine).host)
            except HostError as error:
                problems.append(error)
        raise problems[0]

    async def _until_known(self, job: JobId, step: Callable[[], Awaitable[Result]]) -> Result:
        """A grant is never given up for want of an answer."""
        told: Remark | None = None
        while True:
            try:
                result = await step()
            except Exception as error:
                doubt = as_doubt(error)
                remark = Remark(job, doubt.kind, str(doubt))
                if remark != told:
                    if doubt is not error:
                        self._tasks.log(error)
                    if told and told.kind != remark.kind:
                        self._emit(Remark(job, told.kind, ""))
                    self._emit(told := remark)
                again = asyncio.Event()
                self._router.retry(None).then(again.set)
                await again.wait()
            else:
                if told:
                    self._emit(Remark(job, told.kind, ""))
                    self._router.retry(None).reset()
                return result


def _went_with(grant: Grant, address: JobAddress) -> bool:
    """A run that has gone back to its backup may give a grant to a job that went elsewhere."""
    return address.platform == grant.platform


async def _is_this_boot(holder: _Holder, local: JobHost) -> bool:
    """Whether the job ran on this very machine, which has had a new name since."""
    process = process_of(holder.address)
    if process is None:
        return False
    try:
        await local.probe(holder.job, process)
    except Elsewhere:
        return False
    return True


async def _let_start(job: JobId, host: JobHost) -> None:
    await host.mark(job, "prolog.done")


async def _is_alive(job: JobId, process: Process, host: JobHost) -> bool:
    return await host.probe(job, process) is Life.ALIVE


async def _clear(job: JobId, process: Process, host: JobHost) -> None:
    """End whatever the job has left on its cores."""
    now = asyncio.get_running_loop().time
    began, delays = now(), back_off(0.001, 0.1)
    while (life := await host.probe(job, process)) is Life.ALIVE and now() - began < EXIT_SECONDS:
        await asyncio.sleep(next(delays))
    if life is not Life.GONE:
        await close(host, job, process)
