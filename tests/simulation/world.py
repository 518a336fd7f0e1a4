"""One seed: a workflow runs under faults and commands; then these stop, and it must finish."""

import asyncio
import random
from collections import Counter
from contextlib import ExitStack
from functools import cache, partial
from types import SimpleNamespace
from unittest.mock import patch

from platforms.hosts.events import StatusChanged
from platforms.routing import Router
from tests.simulation import allocations, graph, hosts, limits, reasons, themes, twin, workflows
from tests.simulation.batch import BatchSystem, Runner
from tests.simulation.calendars import EPOCH
from tests.simulation.clock import VirtualLoop
from tests.simulation.deadlines import Deadlines
from tests.simulation.disks import DISKS, HEADS, Disk, Mount, RouteFiles
from tests.simulation.faults import Faults, Injected
from tests.simulation.housekeeping import Housekeeper
from tests.simulation.items import Items
from tests.simulation.ledger import Ledger
from tests.simulation.promises import Promises, require
from tests.simulation.scheduler import Scheduler
from tests.simulation.steering import Operator
from tests.simulation.storage import copy_of
from tests.support.pool import Memory
from workflow.definition.build import definition_from_text
from workflow.definition.options import LoadOptions
from workflow.definition.site import site_from_text
from workflow.pool import invariants
from workflow.pool.model.messages import Reload, Request, RunContext

# Virtual time in which to finish once faults stop, and a bound on a loop that takes no time.
PATIENCE_SECONDS = 1500
# For a long workflow, whose cycles may each run a few ten-second jobs in turn.
SECONDS_A_POINT = 40
MOST_CALLS = 1_000_000


@cache
def _site(batched):
    return site_from_text(workflows.site_text(batched))


class World:
    def __init__(self, seed, show=None, theme=None):
        """`show` is given a line for all that happens. With no `theme`, the seed chooses one."""
        self.chance = chance = random.Random(seed)
        self.loop = VirtualLoop(EPOCH)
        self.theme = themes.THEMES[theme or themes.choose(chance)]
        self.faults = Faults(chance, self.theme.faults)
        self.promises = Promises()
        self.archive = Memory()
        self.deadlines = Deadlines(self)
        self.disks = {name: Disk() for name in DISKS.values()}
        self.mounts = {machine: Mount(self, self.disks[disk]) for machine, disk in DISKS.items()}
        self.batches = {name: BatchSystem(self) for name in self.disks}
        self.processes, self.hosts, self.ledger = [], {}, Ledger(self)
        self.allocations, self.records = [], allocations.Records()
        self.start_keepers = partial(allocations.Keepers, self)
        self.machine = HEADS[0]
        self.scheduler = self._backup = None
        self.commands = Counter()
        # Whether the operator leaves alone which tasks run, so that the graph can be judged.
        self.gentle = self.gentle_at_first = chance.random() < self.theme.gentle
        mode = "simulation" if chance.random() < 0.06 else "live"
        self.context = RunContext("flow", "flow", "/run", "uuid", "me", "here", mode)
        self._show = show
        self._partitioned_until = {}
        self._finished = False
        # Each definition with its model, by text. The stored pair changes only at a commit.
        self._models = {}
        # The model that each request asks to reload.
        self._reloads = {}
        self.workflow = workflows.invent(chance, self.theme)
        self.definition = self.define(self.workflow)
        self._applied = [graph.Version(self.workflow)]
        self._operator = Operator(self)
        self.housekeeper = Housekeeper(self)
        # A small budget makes steps end half way through their work, as in a large workflow.
        self._budget = chance.choice((1, 3, 4000, 4000))
        # And with few idle cycles in memory, history is read back as in a long run.
        self._cycles_kept = chance.choice((0, 16))
        self.items = Items(self, self._budget)

    @property
    def can_go_back(self):
        """That needs a backup, and the jobs' folders intact."""
        return self._backup is not None and not self.faults.struck["folder is lost"]

    def run(self):
        loop = self.loop
        storm_seconds = self.chance.choice((10, 25, 50))
        loop.call_soon(self.play)
        loop.call_later(0.1, self._operator.meddle)
        loop.call_later(1, self._upset)
        if self.theme.housekeeping:
            loop.call_later(1, self.housekeeper.keep_house)
        loop.call_later(storm_seconds, self._calm)
        points = max(map(len, self.workflow.calendar.points.values()))
        deadline = loop.now + storm_seconds + max(PATIENCE_SECONDS, points * SECONDS_A_POINT)
        self.trace("definition", self.definition.text)
        with self._wired():
            try:
                loop.run_until(lambda: self._finished or loop.now > deadline, MOST_CALLS)
                require(self._finished, "finishes", f"the run is left with {self._left()}")
            finally:
                self.scheduler.die()
                loop.close()
        self.promises.run_is_over()
        # A run does not wait for a job that it has forgotten, whose grant then outlasts it.
        left = self.ledger.grants.keys() - self.ledger.set_aside
        require(not left, "nothing forgotten", f"the grants {left} are not freed")
        return self

    def define(self, workflow):
        definition = definition_from_text(workflow.text(), LoadOptions(), _site(workflow.batched))
        self._models[definition.text, definition.site.text] = workflow
        return definition

    def _model_of(self, definition):
        return self._models[definition.text, definition.site.text]

    def trace(self, kind, what):
        if self._show:
            self._show(f"{self.loop.now - EPOCH:9.3f} {kind:8} {what}")

    def latency(self):
        return self.chance.choice((0.001, 0.01, 0.2))

    def is_partitioned(self, name):
        return self._partitioned_until.get(name, 0) > self.loop.now

    def request(self, command):
        if self.scheduler.alive:
            self.commands[type(command).__name__] += 1
            request = Request(f"r{self.commands.total()}", command, "me")
            if isinstance(command, Reload):
                self._reloads[request.id] = self._model_of(command.definition)
            self.promises.request_is_sent(request)
            self.items.request_is_sent(command)
            self.scheduler.inbox.put_request(request)

    def ring(self, folder):
        host = self.hosts.get(self.machine if folder.bell == "localhost" else folder.bell)
        if host and host.connected:
            host.notify(host, StatusChanged(folder.job))

    def commit(self, pool, changes):
        for event in changes.events if self._show else ():
            self.trace("event", " ".join(str(value) for value in event[2:] if value))
        self.promises.step_is_committed(pool, changes)
        limits.check(self, pool.definition, changes)
        self.deadlines.check(pool, changes)
        if pool.definition is not self.definition:
            require(changes.definition_version, "restart", "a new definition is not stored")
            self.definition = pool.definition
            self.workflow = self._model_of(self.definition)
            # One step may carry out several reloads.
            for request in (event.request for event in changes.events if event.name == "reload"):
                workflow = self._reloads.get(request, self.workflow)
                self._applied.append(
                    graph.Version.applied(workflow, self.archive, changes, request)
                )
            self.trace("definition", self.definition.text)
        self.archive.commit(changes)
        self.housekeeper.check(changes)
        if any(event.name == "startup" for event in changes.events):
            self._back_up()
        self.items.step_is_committed(changes)
        invariants.check(pool)
        # What the costly checks find stays wrong for some steps, so a sample of steps will do.
        asked = changes.tasks and any(event.name == "request" for event in changes.events)
        if changes and self.chance.random() < (0.4 if asked else 0.04):
            twin.check(pool, self.archive)
            reasons.check(self, pool)
            # One seed in four, and all that have deadlines.
            if pool.wants_estimates or self._budget == 3:
                self.deadlines.estimate(pool)

    def crash(self, scheduler):
        if scheduler.alive:
            self.trace("fault", "the scheduler is gone")
            scheduler.die()
            self.loop.call_later(self.chance.choice((0.01, 1, 6)), self.play)

    def ended(self, ending):
        self.promises.scheduler_stops(ending)
        self.ledger.leave()
        if ending.kind == "completed":
            self.judge_graph()
            if not (self._operator.has_cut_a_flow_short or self.housekeeper.has_cut_a_flow_short):
                graph.check_spawning(self._applied, self.archive)
            self.faults.raging, self._finished = False, True
            self.scheduler.die()
        else:
            self.crash(self.scheduler)

    def judge_graph(self):
        """Once: whatever is done about a stall changes which tasks run."""
        if self.gentle:
            self.gentle, pool = False, self.scheduler.pool
            limit = None if pool.ending else pool.parts.graph.label(pool.parts.runahead.limit)
            graph.check(self.workflow, self.archive, self.promises.rows, limit)
            if self.workflow.items:
                self.items.check_all_ran(limit)

    def _back_up(self):
        if not self.scheduler.database.lost:
            stored = self.definition, self.workflow, list(self._applied)
            self._backup = copy_of(self.archive), self.promises.log.copy(), stored

    def checked_backup(self):
        """None unless the scheduler could take one now."""
        database = self.scheduler.database
        if not self.scheduler.alive or database.lost or database.claim.lost:
            return None
        self._back_up()
        return self._backup[0]

    def _go_back(self):
        self.trace("fault", "the run goes back to its backup")
        archive, log, (self.definition, self.workflow, applied) = self._backup
        self.archive, self._applied = copy_of(archive), list(applied)
        self.records.mark_strangers()
        self.promises.run_goes_back(log.copy())

    def play(self):
        if self.scheduler and self.scheduler.database.lost:
            self._go_back()
        if self.faults.strikes("restart on another node"):
            self.machine = HEADS[self.machine == HEADS[0]]
            self.trace("fault", f"the scheduler starts on {self.machine}")
        self.scheduler = Scheduler(self, *self._operator.play())
        self.promises.scheduler_starts(self.scheduler.pool)

    def _upset(self):
        if self.faults.strikes("crash at any moment"):
            self.crash(self.scheduler)
        if self.faults.strikes("batch system loses its state"):
            name = self.chance.choice(("hpc", "home"))
            self.trace("fault", f"the batch system of {name} has lost its state")
            self.batches[name].lose_state()
        self.scheduler.database.perhaps_freeze("frozen at any moment")
        self.scheduler.database.perhaps_lose("claim is lost", "database is lost")
        if self.chance.random() < 0.05 and self.scheduler.alive:
            self._back_up()
        needed = self.scheduler.database.lost or self.promises.forgotten
        if not needed and self.faults.strikes("folder is lost"):
            self._lose_folders()
        if self.faults.strikes("partition"):
            until = self.loop.now + self.chance.uniform(1, 20)
            for name in self.chance.sample(list(DISKS), self.chance.randint(1, 7)):
                self.trace("fault", f"{name} is cut off")
                self._partitioned_until[name] = until
                self.hosts[name].cut()
        if self.faults.raging:
            self.loop.call_later(self.chance.uniform(0, 2), self._upset)

    def _lose_folders(self):
        """Of jobs known to be accepted. Before that, nothing else would show that one was sent."""
        name, rows = self.chance.choice(list(self.disks)), self.promises.rows
        for job, folder in self.disks[name].items():
            accepted = job in rows and rows[job].runner_id
            if accepted and folder.directory and "running" not in folder.hooks.values():
                self.trace("fault", f"{job} loses its folder on {name}")
                folder.lose()

    def _calm(self):
        self.trace("fault", "no more from here on")
        self.faults.raging = False
        self._partitioned_until.clear()

    def _left(self):
        pool = self.scheduler.pool
        tasks = {str(task.id): task.state for task in pool.tasks()}
        return f"tasks {tasks} and jobs {[str(job.id) for job in pool.jobs()]}"

    def _wired(self):
        """All that the real code would take from this machine."""

        def runner_for(platform):
            return None if platform.job_runner == "background" else Runner(platform, self.faults)

        def route_files(_):
            return RouteFiles(self.mounts[self.machine], self.faults, self.scheduler.database)

        def raise_outside_task(_, error):
            if isinstance(error, Injected):
                self.trace("fault", "an error is logged")
                return
            failed = asyncio.get_running_loop().create_future()
            failed.set_exception(error)
            self.loop.call_soon(failed.result)

        stand_ins = {
            "platforms.allocations.allocation.LOG.disabled": True,
            "platforms.allocations.manager.LOG.disabled": True,
            "platforms.allocations.manager.Records": lambda _: self.records,
            "platforms.allocations.manager.time": self.loop,
            "platforms.allocations.node.NodeAgent": partial(allocations.NodeAgent, self),
            "platforms.dispatcher.Dispatcher.has_allocations_on_record": lambda _: bool(
                self.records.by_number
            ),
            "platforms.concurrency.Tasks.log": raise_outside_task,
            "platforms.dispatcher.Hosts": lambda run, key, notify: hosts.Hosts(self, notify),
            "platforms.dispatcher.Router": partial(Router, chance=self.chance),
            "platforms.dispatcher.record_activity": lambda *_: None,
            "platforms.follow.grants.Path": lambda *_: SimpleNamespace(touch=lambda: None),
            "platforms.hosts.install.set_up_own_run_dir": lambda _: "key",
            "platforms.runners.reading.LOG": SimpleNamespace(
                debug=lambda _, exc_info: raise_outside_task(_, exc_info)
            ),
            "platforms.routing.runner_for": runner_for,
            "platforms.follow.watch.time": self.loop,
            "platforms.follow.background.time": self.loop,
            "platforms.dispatcher.RouteFiles": route_files,
            "platforms.queues.time": self.loop,
            "workflow.pool.model.history.IDLE_CYCLES_KEPT": self._cycles_kept,
            "workflow.pool.settle.BUDGET": self._budget,
            "workflow.pool.graph.gates.WIDE": self._budget // 3,
            "workflow.scheduler.effects.jobs.log.disabled": True,
            "workflow.scheduler.inbox.time": self.loop,
            "workflow.scheduler.loop.time": self.loop,
        }
        stack = ExitStack()
        for name, stand_in in stand_ins.items():
            stack.enter_context(patch(name, stand_in))
        return stack
