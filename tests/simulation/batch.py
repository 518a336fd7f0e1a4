"""A batch system that misbehaves as real ones do, and the runner that speaks to it."""

from functools import partial

from platforms.allocations.record import CYCLE
from platforms.model import JobId
from platforms.runners import base
from platforms.runners.base import Reply
from tests.simulation.machines import Wrapper
from tests.simulation.promises import require

REFUSED, TIMED_OUT = Reply(1, "", "refused"), Reply(2, "", "timed out")
OVER_LIMIT = Reply(3, "", "too many jobs")
PURGE_SECONDS = 8
# How long a controller that has lost its state takes to come back.
DOWN_SECONDS = 20
STATES = {
    "pending": base.Pending("Priority"),
    "requeued": base.Requeuing("BeginTime"),
    "running": base.Running(),
    "done": base.Ended(),
    "cancelled": base.Ended("cancel", "CANCELLED"),
    "timed-out": base.Ended("timelimit", "TIMEOUT"),
    "preempted": base.Ended("preempted", "PREEMPTED"),
    "node-failed": base.Ended("node-failure", "NODE_FAIL"),
    "completing": base.Running("completing"),
}


class Entry:
    def __init__(self, runner_id, name, folder):
        self.id, self.name, self.folder = runner_id, name, folder
        self.path = f"/run/log/job/{folder.job}/job.out" if folder else "/dev/null"
        self.state = "pending"
        self.restarts = 0
        self.wrapper = None
        # The state that it takes once its process has ended.
        self.then = "done"


class BatchSystem:
    def __init__(self, world):
        self._world = world
        self._entries = {}
        self._count = 0
        self._down_until = 0

    def lose_state(self):
        """Its jobs die, and their IDs are given out again, first of all to another user."""
        world = self._world
        entries, self._entries, self._count = self._entries, {}, 0
        self._down_until = world.loop.now + DOWN_SECONDS
        for entry in entries.values():
            entry.state = entry.then = "gone"
            if entry.wrapper:
                entry.wrapper.signal("KILL")
        for _ in range(world.chance.randint(0, 4)):
            self._count += 1
            self._entries[str(self._count)] = Entry(str(self._count), "other", None)

    def submit(self, name, folders):
        world = self._world
        if world.loop.now < self._down_until:
            return TIMED_OUT
        if world.faults.strikes("refused submission"):
            return REFUSED
        if world.faults.strikes("submit limit"):
            return OVER_LIMIT
        if world.faults.strikes("timed out, not accepted"):
            return TIMED_OUT
        if world.faults.strikes("timed out, then accepted"):
            world.loop.call_later(world.chance.uniform(0, 5), self._accept, name, folders)
            return TIMED_OUT
        number = self._accept(name, folders)
        return TIMED_OUT if world.faults.strikes("accepted, then timed out") else Reply(0, number)

    def execute(self, command):
        verb, *words = command.split()
        world = self._world
        fault = "failed kill" if verb == "kill" else "failed poll"
        if world.loop.now < self._down_until or world.faults.strikes(fault):
            return TIMED_OUT
        world.trace("batch", command)
        entries = self._entries
        if verb == "poll":
            listed = filter(None, map(entries.get, words))
            return Reply(0, "\n".join(f"{e.id} {e.state} {e.name} {e.path}" for e in listed))
        if verb == "find":
            return Reply(0, next((e.id for e in entries.values() if e.name == words[0]), ""))
        if verb == "count":
            live = ("pending", "requeued", "running")
            return Reply(
                0, "\n".join(e.id for e in entries.values() if e.folder and e.state in live)
            )
        if verb == "kill":
            for entry in filter(None, map(entries.get, words)):
                require(entry.folder, "own jobs only", f"{entry.id} is killed, and is another's")
                self._interrupt(entry, "cancelled")
            return Reply(0)
        return Reply(0, "4")

    def _accept(self, name, folders):
        if self._world.loop.now < self._down_until:
            return None
        self._count += 1
        for index, folder in enumerate(folders):
            runner_id = f"{self._count}_{index}" if len(folders) > 1 else str(self._count)
            self._entries[runner_id] = entry = Entry(runner_id, name, folder)
            self._queue(entry)
        return str(self._count)

    def _queue(self, entry):
        self._world.loop.call_later(self._world.chance.choice((0, 0.5, 4)), self._run, entry)

    def _run(self, entry):
        if entry.state not in ("pending", "requeued"):
            return
        world = self._world
        entry.state, entry.then = "running", "done"
        if entry.folder.job.cycle == CYCLE:
            ended, interrupt = lambda _: self._ended(entry), partial(self._interrupt, entry)
            entry.wrapper = world.start_keepers(entry.folder, entry.id, ended, interrupt)
            return
        entry.wrapper = Wrapper(
            world, entry.folder, entry.id, entry.restarts, lambda _: self._ended(entry)
        )
        if world.faults.strikes("requeue"):
            world.loop.call_later(world.chance.uniform(0, 3), self._interrupt, entry, "requeued")

    def _interrupt(self, entry, then):
        if entry.state == "running" and entry.then != "cancelled":
            entry.then = then
            if entry.folder.job.cycle == CYCLE:
                entry.state = "completing"
            self._world.loop.call_later(2, entry.wrapper.signal, "KILL")
            entry.wrapper.signal("TERM")
        elif entry.state in ("pending", "requeued") and then == "cancelled":
            entry.then = then
            self._ended(entry)

    def _ended(self, entry):
        entry.state = entry.then
        if entry.state == "requeued":
            entry.restarts += 1
            self._queue(entry)
        elif entry.state != "gone":
            self._world.loop.call_later(PURGE_SECONDS, self._entries.pop, entry.id)


class Runner(base.ArrayRunner):
    def __init__(self, platform, faults):
        super().__init__(platform)
        self._perhaps_raise = faults.perhaps_raise

    def directives(self, job):
        return []

    def own_id(self, job):
        return "$ID"

    def submit_command(self, job):
        return self.array_submit_command([job])

    def array_submit_command(self, jobs):
        self._perhaps_raise()
        return " ".join([jobs[0].name, *(str(job.spec.job) for job in jobs)])

    def read_submit(self, reply):
        self._perhaps_raise()
        if reply.status == 0:
            return base.Submitted(reply.stdout.strip())
        if reply.status == OVER_LIMIT.status:
            return base.OverLimit(reply.stderr, shared=True)
        return (base.Rejected if reply.status == REFUSED.status else base.Unsure)(reply.stderr)

    def poll_command(self, runner_ids):
        self._perhaps_raise()
        return " ".join(["poll", *runner_ids])

    def read_poll(self, runner_ids, reply):
        self._perhaps_raise()
        if reply.status:
            return base.Unknown(reply.stderr)
        listed = {runner_id: STATES[state] for runner_id, state, *_ in _rows(reply)}
        return {runner_id: listed.get(runner_id, base.Gone()) for runner_id in runner_ids}

    def read_listings(self, runner_ids, reply):
        return {runner_id: base.ListedJob(name, path) for runner_id, _, name, path in _rows(reply)}

    def kill_command(self, runner_ids):
        self._perhaps_raise()
        return " ".join(["kill", *runner_ids])

    def read_kill(self, runner_ids, reply):
        return dict.fromkeys(runner_ids, reply.stderr) if reply.status else {}

    def find_command(self, job):
        self._perhaps_raise()
        return f"find {job.name}"

    def read_find(self, job, reply):
        if reply.status:
            return base.Unknown(reply.stderr)
        return base.Submitted(reply.stdout) if reply.stdout else base.Gone()

    def count_command(self, job):
        self._perhaps_raise()
        return "count"

    def array_key(self, job):
        return "alike"

    def array_limit_command(self):
        return "limit"

    def read_array_limit(self, reply):
        return base.Unknown(reply.stderr) if reply.status else int(reply.stdout)

    def element_id(self, array_id, index):
        return f"{array_id.partition('_')[0]}_{index}"


def _rows(reply):
    return map(str.split, reply.stdout.splitlines())


def read_submit_command(command):
    """The name of the job or array, and its jobs."""
    name, *jobs = command.split()
    return name, list(map(JobId.parse, jobs))
