"""Allocations: their keepers, the agents that those start, and their records."""

import asyncio
from copy import deepcopy
from functools import partial

from platforms.allocations.record import AllocationState
from platforms.doubt import Doubt
from platforms.hosts.background import Life, Process
from platforms.hosts.events import LinkChanged
from platforms.hosts.interface import Unreachable
from tests.simulation.disks import Mount
from tests.simulation.hosts import Host
from tests.simulation.machines import Wrapper
from tests.simulation.promises import require

# As in the site file.
NODES, LIMIT, IDLE_SECONDS = ("n1", "n2"), 2, 5
LOSSES = {
    "allocation is cancelled": "cancelled",
    "allocation is preempted": "preempted",
    "node fails": "node-failed",
}


class Keepers(Wrapper):
    """An allocation's own job, by the rules of platforms/shell/allocation.sh and keeper.sh."""

    def __init__(self, world, folder, identity, on_end, interrupt):
        self.jobs, self.agents = [], []
        self.signalled = self._leaving = False
        self._interrupt = interrupt
        super().__init__(world, folder, identity, 0, on_end)
        self._deaf = False

    def dismiss(self):
        if self.alive and not self._leaving:
            self._leaving = True
            self._tell("leaving")

    def perhaps_be_lost(self, within_seconds):
        world = self.world
        for fault, state in LOSSES.items():
            if world.faults.strikes(fault):
                self._later(world.chance.uniform(0, within_seconds), self._interrupt, state)

    def signal(self, name):
        """Slurm reports the end only once all of its processes have gone."""
        self.signalled = True
        for agent in self.agents:
            agent.cut()
        for job in self.jobs:
            job.signal(name)
        if name == "KILL" or not self.started:
            super().signal(name)
        elif self.alive and not self._has_jobs():
            self._exit(143, name)

    def _has_jobs(self):
        return any(job.busy for job in self.jobs)

    def _start(self):
        world = self.world
        require(len(self.folder.owners) == 1, "at most once", f"{self.folder.job} started again")
        world.allocations.append(self)
        live = sum(each.alive for each in world.allocations)
        require(live <= LIMIT, "limits", f"{live} allocations are running")
        self.started, self._idle_since = True, world.loop.now + 30
        seconds = self.folder.spec.time_limit_seconds
        self._later(seconds, self._interrupt, "timed-out")
        self.perhaps_be_lost(within_seconds=8)
        self._record(f"WEIR_JOB_CLOCK={world.loop.now}", "CYLC_JOB_INIT_TIME=")
        nodes = (f"node {node} - - /pipes" for node in NODES)
        self._tell(f"ends {int(world.loop.now + seconds)}", *nodes, "ready")
        self._keep()

    def _keep(self):
        now = self.world.loop.now
        if any(job.alive for job in self.jobs) or any(each.in_use for each in self.agents):
            self._idle_since = now
        elif now - self._idle_since >= IDLE_SECONDS or self._leaving:
            self.dismiss()
            if not self.signalled:
                for job in self.jobs:
                    job.signal("KILL")
                self._exit(0, "SUCCEEDED")
        self._later(0.5, self._keep)

    def _tell(self, *texts):
        self._record(*(f"CYLC_MESSAGE=|INFO|{text}" for text in texts), ring=True)


class NodeAgent(Host):
    """Stands in for `platforms.hosts.node_agent.NodeAgent`."""

    def __init__(self, world, name, platform, run, notify, logins, step):
        scheduler = world.scheduler
        super().__init__(world, scheduler, partial(scheduler.call, notify), step[1])
        self.name = self.bell = name
        self.installed = True
        self._mount = Mount(world, world.disks["hpc"])
        self._logins = logins
        self._number = int(name.partition("#")[2])
        world.hosts[name] = self

    @property
    def in_use(self):
        return self.connected and self._scheduler.alive

    async def connect(self):
        if self.connected:
            return
        world = self._world
        await asyncio.sleep(world.latency())
        found = (each for each in world.allocations if each.folder.job.submit == self._number)
        self._keepers = keepers = next(found)
        if all(world.is_partitioned(host) for _, host in self._logins()):
            raise Unreachable(f"no link to {self.machine}: no route")
        if not keepers.alive or keepers.signalled or world.faults.strikes("link is refused"):
            raise Unreachable(f"no link to {self.machine}: srun failed")
        if not self.connected:
            self.connected = True
            keepers.agents.append(self)
            self.notify(self, LinkChanged())

    async def close(self):
        self.cut()

    async def ping(self):
        await self._ask(lambda: None)

    async def dismiss(self):
        await self._ask(lambda: self._keepers.dismiss())

    async def start(self, specs):
        self._check_tenure()
        return await self._ask(self._start, specs)

    async def probe(self, job, process):
        return await super().probe(job, process) if process.machine == self.machine else Life.GONE

    def _start(self, specs):
        world, keepers, started = self._world, self._keepers, []
        for spec in specs:
            if not keepers.alive or keepers.signalled or self._dies_now():
                break
            folder = self._folder(spec.job)
            folder.bell = self.bell
            process = Process(len(world.processes) + 2, "1", f"boot-{self.machine}", self.machine)
            wrapper = Wrapper(world, folder, str(process), mount=self._mount)
            world.processes.append(wrapper)
            keepers.jobs.append(wrapper)
            keepers.perhaps_be_lost(within_seconds=1)
            self._mount.write(folder, "receipt", f"{process}\n")
            started.append(process)
        return started


class Records:
    """Stands in for `platforms.allocations.record.Records`. It outlives each scheduler."""

    def __init__(self):
        self.by_number = {}

    def open_numbers(self):
        return [n for n, each in self.by_number.items() if each.state is not AllocationState.ENDED]

    def all_numbers(self):
        return list(self.by_number)

    def read(self, number):
        if number not in self.by_number:
            raise Doubt(f"the record of allocation {number} has gone")
        return deepcopy(self.by_number[number])

    def write(self, record):
        self.by_number[record.number] = deepcopy(record)

    async def write_aside(self, record):
        self.write(record)

    def mark_strangers(self):
        for number in self.open_numbers():
            self.by_number[number].has_strangers = True


def check_none_is_left(world):
    """After a run that has completed with no fault to hinder it."""
    for each in world.allocations:
        record = world.records.by_number[each.folder.job.submit]
        # Slurm may still be clearing one, and jobs that a backup has forgotten may keep one.
        is_left = each.alive and not (each.signalled or record.has_strangers)
        require(not is_left, "nothing forgotten", f"{each.folder.job} is left running")
