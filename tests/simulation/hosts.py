"""`platforms.hosts.interface.JobHost` over a link that is slow, gets cut, and is partitioned."""

import asyncio
from functools import partial
from types import SimpleNamespace

from platforms.allocations.record import CYCLE
from platforms.hosts.background import Life, Process
from platforms.hosts.events import LinkChanged, ProcessExited
from platforms.hosts.interface import Claimed, Elsewhere, Failed, HookState, HostError, Unreachable
from platforms.hosts.reading import NoSuchFile
from platforms.hosts.replies import SEPARATOR
from tests.simulation.batch import BatchSystem, read_submit_command
from tests.simulation.disks import DISKS, Disk, Mount
from tests.simulation.machines import Wrapper
from tests.simulation.promises import require


def _life(wrapper):
    return Life.ALIVE if wrapper.alive else Life.LEADERLESS if wrapper.busy else Life.GONE


class Hosts:
    """Stands in for `platforms.hosts.registry.Hosts`, for one scheduler."""

    def __init__(self, world, notify):
        scheduler = world.scheduler
        self._new_host = partial(Host, world, scheduler, partial(scheduler.call, notify))
        self.by_name = {name: self._new_host(name) for name in DISKS}
        self.local = self.by_name[world.machine]
        world.hosts = self.by_name

    def get(self, platform, name):
        if name not in ("localhost", *self.by_name):
            self.by_name[name] = self._new_host(name)
        return self.local if name == "localhost" else self.by_name[name]

    def reload(self, run):
        for host in self.by_name.values():
            host.installed = False

    async def close(self):
        pass


class Host:
    run_dir = "/run"
    # No machine of the world loses its power.
    power_cuts = SimpleNamespace(suspect=lambda jobs: None)

    def __init__(self, world, scheduler, notify, machine):
        self._scheduler = scheduler
        self._remote = machine != world.machine
        self.name = self.bell = machine if self._remote else "localhost"
        self.machine = machine
        self.notify = notify
        self.connected = self.installed = self.failed_lately = False
        self._world = world
        self._mount = world.mounts.get(machine) or Mount(world, Disk())
        self._batch = world.batches.get(DISKS.get(machine)) or BatchSystem(world)
        self._unanswered = {}

    @property
    def ready(self):
        return self.connected and self.installed

    def listen(self):
        self.connected = True

    def cut(self):
        if self.connected and self._remote:
            self.connected = False
            for answer in self._unanswered:
                if not answer.done():
                    answer.set_exception(Unreachable(f"{self.name}: the link was cut"))
            self.notify(self, LinkChanged())

    async def connect(self):
        if not self.connected:
            await asyncio.sleep(self._world.latency())
            self.failed_lately = self.machine not in DISKS or self._world.is_partitioned(
                self.machine
            )
            if self.failed_lately:
                raise Unreachable(f"{self.name}: no route")
            if not self.connected:
                self.connected = True
                self.notify(self, LinkChanged())

    async def prepare(self):
        await self.connect()
        self.installed = True

    async def launch(self, platform, jobs):
        self._check_tenure()
        specs = [spec for spec, _ in jobs]
        for spec in specs:
            self._world.promises.host_is_sent(spec.job, platform, self.name)
        return await self._ask(self._launch, specs)

    async def stage(self, jobs):
        return await self._ask(lambda: [self._place(spec) for spec, _ in jobs])

    async def claim(self, jobs):
        def claim(spec):
            obstacle, folder = self._place(spec), self._folder(spec.job)
            return obstacle or (None if self._claim(folder, "") else Claimed())

        self._check_tenure()
        for spec, _ in jobs:
            self._world.promises.host_is_sent(spec.job, SimpleNamespace(name="packed"), self.name)
        return await self._ask(lambda: [claim(spec) for spec, _ in jobs])

    async def submit(self, platform, command, jobs):
        self._check_tenure()
        for job in jobs:
            if job.cycle == CYCLE:
                stored = job.submit in self._world.records.by_number
                require(stored, "commit, then act", f"{job} was sent with no record")
            else:
                self._world.promises.host_is_sent(job, platform, self.name)
        return await self._ask(self._submit, command, list(map(self._folder, jobs)))

    async def unclaim(self, jobs):
        def remove():
            for folder in map(self._folder, jobs):
                folder.claim = folder.receipt = None

        await self._ask(remove)

    async def execute(self, platform, command):
        return await self._ask(self._batch.execute, command)

    async def evidence(self, job):
        return await self._ask(self._mount.evidence, self._folder(job))

    async def void(self, job):
        def make_void(folder):
            self._mount.create(folder, "directory", True)
            self._mount.create(folder, "owner", "void")
            return self._mount.evidence(folder)

        return await self._ask(make_void, self._folder(job))

    async def seal(self, job):
        await self._ask(self._mount.write, self._folder(job), "seal", True)

    async def read_status(self, job, offset):
        return await self._ask(lambda: self._mount.status(self._folder(job))[offset:])

    async def log_sizes(self, job):
        return await self._ask(lambda: {"job": 1} if self._folder(job).staged else {})

    async def read_log(self, job, name):
        def read(folder):
            data = self._mount.look(folder, "items")
            is_hidden = data and folder.items_hidden_until > self._world.loop.now
            return data.splitlines(keepends=True)[0] if is_hidden else data

        if (data := await self._ask(read, self._folder(job))) is None:
            raise NoSuchFile(name)
        yield data

    async def last_errors(self, job):
        return await self._ask(str)

    async def survey(self, jobs):
        def has_changed(job, size, process):
            ended = process and (
                process.machine != self.machine or not self._wrapper(process).alive
            )
            return ended or len(self._mount.status(self._folder(job))) != size

        return await self._ask(lambda: [each.job for each in jobs if has_changed(*each)])

    async def probe(self, job, process):
        wrapper = await self._own(process)
        return await self._ask(_life, wrapper)

    async def signal(self, job, process, name):
        await self._ask((await self._own(process)).signal, name)

    async def hook(self, job, name, script):
        return await self._ask(self._hook, self._folder(job), name, bool(script))

    async def remove_work_dirs(self, tasks):
        """The world has none."""

    async def mark(self, job, name):
        def touch(folder):
            folder.prolog_done = bool(folder.directory)
            return folder.prolog_done

        if not await self._ask(touch, self._folder(job)):
            raise HostError(f"{self.name}: cannot touch {name}: No such file or directory")

    async def _ask(self, work, *args):
        """Weir may raise before the request has gone, or in reading its reply."""
        self._world.faults.perhaps_raise()
        result = await self._exchange(work, args)
        self._world.faults.perhaps_raise()
        return result

    async def _exchange(self, work, args):
        await self.connect()
        if self._scheduler.database.perhaps_freeze("frozen in a call to a host"):
            await asyncio.sleep(0)
        self._check_tenure()
        world, loop = self._world, self._world.loop
        if not self._remote:
            result = work(*args)
            await asyncio.sleep(0)
            return result
        answer = self._scheduler.loop.create_future()
        if not world.faults.strikes("cut before"):
            loop.call_later(world.latency(), self._arrive, answer, work, args)
        else:
            loop.call_soon(self.cut)
            if world.faults.strikes("request outlives its link"):
                loop.call_later(world.chance.uniform(0, 8), work, *args)
        self._unanswered[answer] = None
        try:
            return await answer
        finally:
            del self._unanswered[answer]

    def _check_tenure(self):
        """As a link does before it sends."""
        self._scheduler.tenure.require()
        self._scheduler.database.require_the_claim("sends to a host")

    def _arrive(self, answer, work, args):
        result, world = work(*args), self._world
        if world.faults.strikes("cut after"):
            self.cut()
        seconds = world.chance.uniform(1, 6) if world.faults.strikes("slow reply") else 0.002
        world.loop.call_later(seconds, lambda: answer.done() or answer.set_result(result))

    def _folder(self, job):
        return self._mount.disk[job]

    def _wrapper(self, process):
        return self._world.processes[process.pid - 2]

    async def _own(self, process):
        await self.connect()
        if process.machine != self.machine:
            raise Elsewhere(process.machine)
        return self._wrapper(process)

    def _place(self, spec):
        mount, folder = self._mount, self._folder(spec.job)
        if mount.look(folder, "claim") is not None or mount.look(folder, "owner") is not None:
            return Claimed()
        if self._world.faults.strikes("full disk"):
            return Failed("No space left on device", passing=True)
        mount.create(folder, "directory", True)
        mount.create(folder, "status", b"")
        folder.spec, folder.bell, folder.staged = spec, self.bell, True
        return None

    def _claim(self, folder, text):
        return not self._mount.look(folder, "seal") and self._mount.create(folder, "claim", text)

    def _dies_now(self):
        """Whether whatever carries out the batch ends here, half way through."""
        world = self._world
        if not world.faults.strikes(
            "cut during a batch" if self._remote else "crash during a launch"
        ):
            return False
        self.cut() if self._remote else self._scheduler.crash()
        return True

    def _launch(self, specs):
        world, outcomes = self._world, []
        for spec in specs:
            folder = self._folder(spec.job)
            obstacle = self._place(spec)
            if obstacle or not self._claim(folder, ""):
                outcomes.append(obstacle or Claimed())
                continue
            if self._dies_now():
                break
            process = Process(len(world.processes) + 2, "1", f"boot-{self.machine}", self.machine)
            on_end = None if self._remote else self._reap
            wrapper = Wrapper(world, folder, str(process), on_end=on_end, mount=self._mount)
            world.processes.append(wrapper)
            if self._dies_now():
                break
            self._mount.write(folder, "receipt", f"{process}\n")
            outcomes.append(process)
        return outcomes

    def _reap(self, wrapper):
        """Only the scheduler that started a process hears of its end."""
        world = self._world
        if world.hosts[self.machine] is self and not world.faults.strikes("lost bell"):
            self.notify(self, ProcessExited(wrapper.folder.job))

    def _submit(self, command, folders):
        for index, folder in enumerate(folders):
            claim = f"{folders[0].job} {index}\n" if len(folders) > 1 else ""
            if not self._claim(folder, claim):
                for claimed in folders[:index]:
                    claimed.claim = None
                return Claimed()
        if self._dies_now():
            return None
        name, jobs = read_submit_command(command)
        reply = self._batch.submit(name, list(map(self._folder, jobs)))
        if not self._dies_now():
            for folder in folders:
                words = [reply.stderr, str(reply.status), reply.stdout, ""]
                self._mount.write(folder, "receipt", SEPARATOR.join(words))
        return reply

    def _hook(self, folder, name, start):
        world = self._world
        if start and name not in folder.hooks:
            folder.directory, folder.hooks[name] = True, HookState.RUNNING
            status = 1 if world.faults.strikes("hook fails") else 0
            world.loop.call_later(world.chance.random() / 5, folder.hooks.update, {name: status})
        return folder.hooks.get(name, HookState.GONE)
