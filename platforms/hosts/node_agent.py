"""The agent on a node of an allocation, reached by an `srun` step from a login host."""

from __future__ import annotations

import asyncio
import shlex
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from platforms.hosts import install, replies
from platforms.hosts.agent_host import AgentHost, Notify
from platforms.hosts.background import Life, Process, environment_words, launch_command
from platforms.hosts.interface import HostError, Obstacle, Unreachable
from platforms.hosts.link import Link
from platforms.model import JobId, JobSpec, Platform, RunInfo
from platforms.runners.environment import LEAVE_ENCLOSING_JOB, PLAIN_SRUN
from platforms.shell import compact_script

# Above any that Linux gives out. With it, only a job's own variables mark its processes.
NO_PROCESS_ID = 1 << 22


class NodeAgent(AgentHost):
    def __init__(
        self,
        name: str,
        platform: Platform,
        run: RunInfo,
        notify: Notify,
        logins: Callable[[], Sequence[tuple[Platform, str]]],
        step: tuple[str, str, str],
    ) -> None:
        """`step` is Slurm's ID for the allocation, the node, and the folder of its keeper."""
        super().__init__(name, f"{zlib.crc32(name.encode()):08x}", platform, run, "", notify)
        self._logins = logins
        self._step = step
        # Whether a login host has the files is that host's concern.
        self.shares_files = False

    @property
    def ready(self) -> bool:
        return self._link is not None and not self._link.failure

    async def start(self, specs: Sequence[JobSpec]) -> Sequence[Process | Obstacle]:
        """Start jobs that a login host has claimed."""
        words = []
        for spec in specs:
            assert spec.grant
            cores = ",".join(map(str, spec.grant.shares[0].cores))
            words += [str(spec.job), cores, " ".join(launch_command(spec))]
        link = await self.link()
        outcomes = await link.call("start", words, partial(replies.launched, len(specs)))
        link.acknowledge()
        return outcomes

    async def ping(self) -> None:
        await (await self.link()).call("ping", (), replies.nothing)

    async def dismiss(self) -> None:
        await (await self.link()).call("dismiss", (), replies.nothing)

    async def probe(self, job: JobId, process: Process) -> Life:
        link = await self.link()
        if process.boot != self.boot:
            return await super().probe(job, self._as_seen_here(process))
        words = [str(job), str(process.pid), process.start_ticks]
        return await link.call("probe_here", words, replies.life)

    async def signal(self, job: JobId, process: Process, name: str) -> None:
        await self.link()
        await super().signal(job, self._as_seen_here(process), name)

    def _as_seen_here(self, process: Process) -> Process:
        """A job that began on another node may have started processes here with `srun`."""
        if process.boot == self.boot:
            return process
        return replace(process, pid=NO_PROCESS_ID, start_ticks="0", boot=self.boot)

    async def _open_link(self) -> Link:
        problems = []
        for platform, host in self._logins():
            try:
                onward = partial(self._srun, platform)
                return await Link.open(platform, host, self._on_bell, self._on_link_lost, onward)
            except HostError as error:
                problems.append(str(error))
        raise Unreachable(f"no link to {self._step[1]}: {'; '.join(dict.fromkeys(problems))}")

    def _srun(self, platform: Platform, agent: str) -> str:
        runner_id, node, pipes = self._step
        # A cluster in the ID came from SLURM_CLUSTERS, which srun reads too.
        number = runner_id.partition(";")[0]
        _, folders = environment_words(platform)
        srun = [
            *("srun", f"--jobid={number}", f"--nodelist={node}", "--job-name=weir-link"),
            *("--nodes=1", "--ntasks=1", "--cpus-per-task=1", "--mem=0", "--gres=none"),
            *("--overlap", "--unbuffered", "--quiet", "--mpi=none"),
            *("--chdir=/", "--export=ALL"),
            *("bash", "-p", "-c", compact_script("attach.sh"), "weir-link", pipes, agent),
        ]
        path = f"PATH={shlex.quote(folders)}:$PATH" if folders else ""
        return f"{LEAVE_ENCLOSING_JOB}\n{PLAIN_SRUN}\n{path}\nexec {shlex.join(srun)}"

    async def _set_up(self, link: Link) -> None:
        identity = await link.identify()
        self.boot, self.machine = identity.boot, identity.machine
        self.run_dir = install.run_dir_on(self.platform, self.run, identity.home)
        await link.call("use_run", [self.run_dir], replies.nothing)
        await link.call("listen", [self.bell], replies.nothing)

    def _on_bell(self, name: str, enclosed: bytes | None = None) -> None:
        # Slurm's stream holds a line back until the last is acknowledged, which TCP delays by
        # 40 ms unless something goes the other way. After a job's end a request soon does, and
        # an empty line would hold that back in its turn.
        if self._link and enclosed:
            self._link.is_acknowledged |= b"CYLC_JOB_EXIT=" in enclosed
            asyncio.get_running_loop().call_soon(self._link.acknowledge)
        super()._on_bell(name, enclosed)
