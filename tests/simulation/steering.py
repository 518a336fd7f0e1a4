"""The operator: random commands while faults rage, then only what a run needs from a person."""

from tests.simulation import item_graphs, workflows
from tests.simulation.promises import require
from workflow.base import commands
from workflow.base.states import FINAL_STATES
from workflow.pool.model.messages import Reload, StartOptions

# These change when things run, and never which.
GENTLE = ("hold", "release", "pause", "resume", "poll", "kill", "stop", "broadcast", "reload")
GENTLE += ("release", "resume", "external")
ROUGH = ("trigger", "trigger", "trigger", "set", "set", "satisfy", "remove", "edit", "edit")
ROUGH += ("stop_early", "message", "abandon")
BROADCASTS = (
    ("environment", "COLOUR", "red"),
    ("priority", "25"),
    ("platform", "far"),
    ("platform", "lab"),
    ("execution retry delays", "PT1S"),
    ("run mode", "skip"),
)


class Operator:
    def __init__(self, world):
        self._world, self._chance = world, world.chance
        kinds = GENTLE if world.gentle else GENTLE + ROUGH
        self._kinds = [kind for kind in kinds if self._chance.random() < 0.7] or ["poll"]
        self._kinds = world.theme.commands or self._kinds
        self._kinds = [*self._kinds, *["prune"] * world.theme.housekeeping]
        if world.theme.items:
            self._kinds = [*self._kinds, *["list_again"] * (1 + len(self._kinds) // 4)]
        self.has_cut_a_flow_short = False
        self._pace_seconds = self._chance.choice((0.7, 2, 5))

    def meddle(self):
        world, chance = self._world, self._chance
        if not world.faults.raging:
            self._tend()
            return
        for kind in chance.choices(self._kinds, k=chance.choice((1, 1, 1, 2))):
            world.request(getattr(self, f"_{kind}")())
        world.loop.call_later(chance.expovariate(1 / self._pace_seconds), self.meddle)

    def play(self):
        """The flags for a start, and the workflow as it is on disk if that has been edited."""
        world, chance = self._world, self._chance
        if not world.faults.raging:
            return StartOptions(), None
        options = StartOptions(paused=chance.random() < 0.05)
        if world.archive.events and world.faults.strikes("runner is changed"):
            return options, world.define(workflows.with_another_runner(chance, world.workflow))
        if world.gentle:
            return options, None
        if not world.archive.events:
            warm = len(world.workflow.labels) > 1 and chance.random() < 0.1
            self.has_cut_a_flow_short |= warm
            return StartOptions(start_point=world.workflow.labels[1]) if warm else options, None
        # An edit that needs pruned history is refused, and the scheduler would not start.
        if world.theme.housekeeping:
            return options, None
        return options, self._edit().definition if chance.random() < 0.15 else None

    def _tend(self):
        """Nothing here could wake a task that the scheduler has forgotten."""
        world = self._world
        world.loop.call_later(5, self._tend)
        if not world.scheduler.alive:
            return
        pool = world.scheduler.pool
        tasks = list(pool.tasks())
        if pool.parts.status.paused:
            world.request(commands.Resume())
        if any(task.held for task in tasks):
            world.request(commands.Release(everything=True))
        for watch in pool.parts.xtriggers.watches.values():
            for _ in watch.waiters if watch.need.message else ():
                world.request(commands.ExternalTrigger(watch.need.message, "id"))
        if hung := world.promises.hung_and_never_killed():
            world.request(commands.Kill(tuple(map(str, hung))))
        holds_cores = world.ledger.set_aside or world.allocations
        for wrapper in world.promises.hung_and_unknown() if holds_cores else ():
            wrapper.signal("KILL")
        if pool.condition == "stalled":
            self._unstick(tasks)

    def _unstick(self, tasks):
        world = self._world
        world.judge_graph()
        incomplete = tuple(str(task.id) for task in tasks if task.state in FINAL_STATES)
        stuck = tuple(
            str(task.id)
            for task in tasks
            if task.lacks_prerequisites or (task.blocked and task.blocked[0] == "unsatisfiable")
        )
        require(incomplete or stuck, "wake-up", "the run has stalled with no task at fault")
        if incomplete and self._chance.random() < 0.5:
            world.request(commands.Trigger(incomplete[:1]))
        else:
            world.request(commands.Remove(incomplete or stuck))

    def _point(self):
        return self._chance.choice(self._world.workflow.labels)

    def _pattern(self):
        world, chance = self._world, self._chance
        roll, active = chance.random(), list(world.scheduler.pool.tasks())
        if roll < 0.45 and active:
            return str(chance.choice(active).id)
        if roll < 0.55:
            return f"*/*:{chance.choice(('failed', 'running', 'preparing', 'waiting', 'held'))}"
        if roll < 0.63:
            return chance.choice((self._point(), "*", "1/misspelt"))
        if world.theme.items and roll < 0.9:
            return f"{self._point()}/{item_graphs.some_name(chance)}"
        name = chance.choice(list(world.workflow.nodes))
        return f"{self._point()}/{chance.choice((name, *workflows.members(name)))}"

    def _tasks(self):
        return tuple(self._pattern() for _ in range(self._chance.choice((1, 1, 2, 3))))

    def _flows(self):
        return self._chance.choice(((), (), (), (), ("new",), ("none",), ("1",), ("2",), ("all",)))

    def _trigger(self):
        tasks, flows, luck = self._tasks(), self._flows(), self._chance.random()
        return commands.Trigger(tasks, flows, wait=luck < 0.15, downstream=luck > 0.6)

    def _set(self):
        choices = ("required", "x", "succeeded", "failed", "started", "expired", "submit-failed")
        outputs = tuple(self._chance.sample(choices, self._chance.choice((0, 1, 1, 2))))
        return commands.Set(self._tasks(), outputs, (), self._flows(), self._chance.random() < 0.15)

    def _list_again(self):
        """Only where the producer has run: to run it ahead would change the graph's course."""
        world, chance = self._world, self._chance
        rows = (rows.get(item_graphs.PRODUCER) for rows in world.archive.tasks.values())
        cycles = [row.cycle for row in rows if row and row.submit]
        if not cycles:
            return commands.Poll()
        producer = (f"{chance.choice(cycles)}/{item_graphs.PRODUCER}",)
        flows = () if world.gentle_at_first else self._flows()
        if chance.random() < 0.5:
            return commands.Trigger(producer, flows)
        return commands.Set(producer, flows=flows, items=(("", item_graphs.some_list(chance)),))

    def _satisfy(self):
        parent = f"{self._point()}/{self._chance.choice(list(self._world.workflow.nodes))}"
        which = self._chance.choice(("all", "all", "xtrigger/all", parent, f"{parent}:x"))
        return commands.Set(self._tasks(), (), (which,), self._flows())

    def _remove(self):
        return commands.Remove(self._tasks(), self._chance.choice(((), (), ("1",), ("2",))))

    def _hold(self):
        if self._chance.random() < 0.2:
            return commands.Hold(after=self._point())
        return commands.Hold(self._tasks())

    def _release(self):
        everything = self._chance.random() < 0.5
        return commands.Release(() if everything else self._tasks(), everything)

    def _pause(self):
        return commands.Pause()

    def _resume(self):
        return commands.Resume()

    def _poll(self):
        return commands.Poll(self._chance.choice(((), self._tasks())))

    def _kill(self):
        return commands.Kill(self._tasks())

    def _abandon(self):
        return commands.Kill(self._tasks(), abandon=True)

    def _stop(self):
        if self._chance.random() < 0.2:
            return commands.Stop(wall_time=self._world.loop.now + 3)
        return commands.Stop(self._chance.choice(("clean", "kill", "now", "now-now")))

    def _stop_early(self):
        choices = ({"point": self._point()}, {"task": self._pattern()}, {"flow": 1}, {"flow": 2})
        stop = commands.Stop(**self._chance.choice(choices))
        self.has_cut_a_flow_short |= stop.flow is not None
        return stop

    def _broadcast(self):
        chance = self._chance
        if chance.random() < 0.3:
            return commands.ClearBroadcast()
        namespace = chance.choice(("root", *self._world.workflow.nodes))
        if self._world.theme.items and chance.random() < 0.6:
            namespace = chance.choice(("each<p>", "each_k1", item_graphs.PRODUCER))
        point = chance.choice(("*", self._point()))
        return commands.SetBroadcast((chance.choice(BROADCASTS),), (point,), (namespace,))

    def _external(self):
        return commands.ExternalTrigger(f"for {self._chance.choice(workflows.NAMES)}", "id")

    def _message(self):
        text = self._chance.choice((workflows.MESSAGE, "hello"))
        return commands.SendMessage(self._pattern(), (("WARNING", text),))

    def _prune(self):
        return commands.Prune(self._point())

    def _reload(self):
        world, workflow = self._world, self._world.workflow
        if world.faults.strikes("runner is changed"):
            workflow = workflows.with_another_runner(self._chance, workflow)
        return Reload(world.define(workflow))

    def _edit(self):
        world = self._world
        return Reload(world.define(workflows.edited(self._chance, world.workflow)))
