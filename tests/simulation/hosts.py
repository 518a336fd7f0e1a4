"""`platforms.hosts.interface.JobHost` over a link that is slow, gets cut, and is partitioned."""

import asyncio

from platforms.hosts.background import Life, Process
from platforms.hosts.events import LinkChanged
from platforms.hosts.interface import Claimed, Elsewhere, Failed, HookState, Unreachable
from platforms.hosts.replies import SEPARATOR
from tests.simulation.batch import read_submit_command
from tests.simulation.machines import Folder, Wrapper

REMOTE = ("far1", "far2", "login1", "login2", "node1")


def _life(wrapper):
    return Life.ALIVE if wrapper.alive else Life.LEADERLESS if wrapper.busy else Life.GONE


class Hosts:
    """Stands in for `platforms.hosts.registry.Hosts`, for one scheduler."""

    def __init__(self, world, notify):
        self.by_name = {name: Host(world, name, notify) for name in ("localhost", *REMOTE)}
        self.local = self.by_name["localhost"]
        world.hosts = self.by_name

    def get(self, platform, name):
        return self.by_name[name]

    def reload(self, run):
        for host in self.by_name.values():
            host.installed = False

    async def close(self):
        pass


class RouteFiles:
    """Stands in for `platforms.submit.route_files.RouteFiles`."""

    def __init__(self, world):
        self._files = world.files["localhost"]

    def has_folder(self, job):
        return job in self._files

    def read(self, job):
        return self._files[job].route if job in self._files else None

    def write(self, job, record, first=False):
        self._files.setdefault(job, Folder(job)).route = record


class Host:
    run_dir = "/run"

    def __init__(self, world, name, notify):
        self.name = self.bell = self.machine = name
        self.notify = notify
        self.connected = self.installed = self.shunned = False
        self._world = world
        self._remote = name != "localhost"
        # Hosts whose names differ by a digit share their files.
        self._files = world.files[name.rstrip("12")]
        self._unanswered = {}

    @property
    def ready(self):
        return self.connected and self.installed

    def listen(self):
        self.connected = True

    def cut(self):
        if self.connected:
            self.connected = False
            for answer in self._unanswered:
                if not answer.done():
                    answer.set_exception(Unreachable(f"{self.name}: the link was cut"))
            self.notify(self, LinkChanged())

    async def connect(self):
        if not self.connected:
            await asyncio.sleep(self._world.latency())
            self.shunned = self._world.is_partitioned(self.name)
            if self.shunned:
                raise Unreachable(f"{self.name}: no route")
            if not self.connected:
                self.connected = True
                self.notify(self, LinkChanged())

    async def prepare(self):
        await self.connect()
        self.installed = True

    async def launch(self, platform, jobs):
        specs = [spec for spec, _ in jobs]
        for spec in specs:
            self._world.promises.host_is_sent(spec.job, platform, self.name)
        return await self._ask(self._launch, specs)

    async def stage(self, jobs):
        return await self._ask(lambda: [self._place(spec) for spec, _ in jobs])

    async def submit(self, platform, command, jobs):
        for job in jobs:
            self._world.promises.host_is_sent(job, platform, self.name)
        return await self._ask(self._submit, command, list(map(self._folder, jobs)))

    async def unclaim(self, jobs):
        def remove():
            for folder in map(self._folder, jobs):
                folder.claim = folder.receipt = None

        await self._ask(remove)

    async def execute(self, platform, command):
        return await self._ask(self._world.batch.execute, command)

    async def evidence(self, job):
        return await self._ask(self._folder(job).evidence)

    async def void(self, job):
        def make_void(folder):
            folder.owner = folder.owner or "void"
            return folder.evidence()

        return await self._ask(make_void, self._folder(job))

    async def read_status(self, job, offset):
        return await self._ask(lambda: self._folder(job).visible[offset:])

    async def last_errors(self, job):
        return await self._ask(str)

    async def survey(self, jobs):
        def has_changed(job, size, process):
            ended = process and (process.machine != self.name or not self._wrapper(process).alive)
            return ended or len(self._folder(job).visible) != size

        return await self._ask(lambda: [each.job for each in jobs if has_changed(*each)])

    async def probe(self, job, process):
        wrapper = await self._own(process)
        return await self._ask(_life, wrapper)

    async def signal(self, job, process, name):
        await self._ask((await self._own(process)).signal, name)

    async def hook(self, job, name, script):
        return await self._ask(self._hook, self._folder(job), name, bool(script))

    async def mark(self, job, name):
        await self._ask(setattr, self._folder(job), "prolog_done", True)

    async def _ask(self, work, *args):
        await self.connect()
        world, loop = self._world, self._world.loop
        if not self._remote:
            result = work(*args)
            await asyncio.sleep(0)
            return result
        answer = loop.create_future()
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

    def _arrive(self, answer, work, args):
        result, world = work(*args), self._world
        if world.faults.strikes("cut after"):
            self.cut()
        seconds = world.chance.uniform(1, 6) if world.faults.strikes("slow reply") else 0.002
        world.loop.call_later(seconds, lambda: answer.done() or answer.set_result(result))

    def _folder(self, job):
        return self._files.get(job) or self._files.setdefault(job, Folder(job))

    def _wrapper(self, process):
        return self._world.processes[process.pid - 2]

    async def _own(self, process):
        await self.connect()
        if process.machine != self.name:
            raise Elsewhere(process.machine)
        return self._wrapper(process)

    def _place(self, spec):
        if self._world.faults.strikes("full disk"):
            return Failed("No space left on device", passing=True)
        folder = self._folder(spec.job)
        folder.spec, folder.bell = spec, self.name
        return None

    def _dies_now(self):
        """Whether whatever carries out the batch ends here, half way through."""
        world = self._world
        if not world.faults.strikes(
            "cut during a batch" if self._remote else "crash during a launch"
        ):
            return False
        self.cut() if self._remote else world.crash()
        return True

    def _launch(self, specs):
        world, outcomes = self._world, []
        for spec in specs:
            folder = self._folder(spec.job)
            if obstacle := self._place(spec) or (folder.claim is not None and Claimed()):
                outcomes.append(obstacle)
                continue
            folder.claim = ""
            if self._dies_now():
                break
            process = Process(len(world.processes) + 2, "1", f"boot-{self.name}", self.name)
            on_end = None if self._remote else world.reap
            world.processes.append(Wrapper(world, folder, str(process), on_end=on_end))
            if self._dies_now():
                break
            folder.receipt = f"{process}\n"
            outcomes.append(process)
        return outcomes

    def _submit(self, command, folders):
        if any(folder.claim is not None for folder in folders):
            return Claimed()
        for index, folder in enumerate(folders):
            folder.claim = f"{folders[0].job} {index}\n" if len(folders) > 1 else ""
        if self._dies_now():
            return None
        name, jobs = read_submit_command(command)
        reply = self._world.batch.submit(name, list(map(self._folder, jobs)))
        if not self._dies_now():
            for folder in folders:
                folder.receipt = SEPARATOR.join([reply.stderr, str(reply.status), reply.stdout, ""])
        return reply

    def _hook(self, folder, name, start):
        world = self._world
        if start and name not in folder.hooks:
            folder.hooks[name] = HookState.RUNNING
            status = 1 if world.faults.strikes("hook fails") else 0
            world.loop.call_later(world.chance.random() / 5, folder.hooks.update, {name: status})
        return folder.hooks.get(name, HookState.GONE)
