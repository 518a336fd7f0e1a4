"""One life of a scheduler: the real main loop, inbox, pool and dispatcher, until it is gone."""

import asyncio
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

from platforms import model
from platforms.model import CancelRequest, FreeGrant
from platforms.tenure import Tenure
from tests.simulation import allocations
from tests.simulation.clock import ProcessLoop
from tests.simulation.storage import Database
from workflow.pool.model import messages
from workflow.pool.pool import Pool
from workflow.rundir.claim import ClaimLost
from workflow.scheduler.effects.jobs import Jobs
from workflow.scheduler.guard import RunGuard
from workflow.scheduler.inbox import Inbox
from workflow.scheduler.loop import MainLoop
from workflow.store.errors import DatabaseLost

# These say where things stand and carry no number, so an old one would be a lie and not an echo.
NEVER_REPEATED = (model.Routed, model.Remark, model.Requeued)


class Scheduler:
    """It carries out its own effects, and can die between any two. It can also be frozen."""

    def __init__(self, world, options, edited):
        self.world = world
        self.alive = True
        archive = world.archive
        stored = archive.stored() if archive.events else None
        self.pool = Pool(world.definition, world.context, archive, stored)
        self.inbox = Inbox(world.loop.time, world.loop.time)
        self.database = Database(world, self)
        self._guard = RunGuard(self.database.claim, self.database)
        self._guard.on_loss = lambda why: self.inbox.put(messages.Fault(why))
        self.tenure = Tenure(self._guard.holds)
        run = model.RunInfo("flow", "/run", ("weir",), tenure=self.tenure)
        self._around = SimpleNamespace(run_info=run, definition=edited or world.definition)
        post = SimpleNamespace(put=self.deliver, committed=self.inbox.committed)
        ledger = world.ledger
        resources = SimpleNamespace(
            hello=lambda granted: ledger.hello(granted, self.deliver),
            allocate=ledger.allocate,
            cancel=ledger.cancel,
            bind=partial(ledger.bind, self),
            drain=ledger.drain,
            free=self._free,
        )
        self._jobs = Jobs(self._around, post, resources)
        ledger.on_forgotten = resources.on_forgotten
        self.loop = ProcessLoop(world.loop, self.crash)
        self._main = self.loop.create_task(self._live(options, edited))
        self._main.add_done_callback(lambda task: task.cancelled() or task.result())

    def die(self):
        self.alive = False
        self.loop.cancel_tasks()

    def crash(self):
        """One that was taken over has a successor already."""
        self.die() if self.database.is_taken_over else self.world.crash(self)

    def call(self, function, *args):
        """From the world into the scheduler's own code, which may start tasks."""
        if self.alive:
            self.loop.call_now(function, *args)

    def deliver(self, report):
        world = self.world
        if not self.alive:
            return
        world.trace("report", report)
        if isinstance(report, model.Accepted) and world.faults.strikes("late report"):
            world.loop.call_later(world.chance.uniform(0, 5), self.call, self.inbox.put, report)
            return
        self.call(self.inbox.put, report)
        if not isinstance(report, NEVER_REPEATED) and world.faults.strikes("repeated report"):
            seconds = world.chance.choice((0, 1, 10))
            world.loop.call_later(seconds, self.call, self.inbox.put, report)

    async def _live(self, options, edited):
        world = self.world
        versions = SimpleNamespace(to_store=lambda _: None, applied=lambda _: self.pool.definition)
        desk = SimpleNamespace(committing=nullcontext)
        loop = MainLoop(self.pool, self.inbox, self._guard, versions, desk, self)
        loop.commit_listeners.append(self._check_step)
        self.loop.create_task(self._guard.watch(lambda _: self.crash()))
        await self._jobs.start()
        try:
            await loop.carry_out(self.pool.start(options, world.loop.now, edited))
            ending = await loop.run()
            was_calm = not world.faults.raging
            await self._jobs.placement.release()
            if was_calm and ending.kind == "completed":
                allocations.check_none_is_left(world)
            world.ended(ending)
        except (ClaimLost, DatabaseLost):
            self.crash()

    def _check_step(self, changes):
        """A step with nothing to store never reaches the database."""
        if not changes and self.alive:
            self.world.commit(self.pool, changes)

    def reconfigure(self, definition):
        self._around.definition = definition
        self._jobs.reconfigure()

    def start(self, effects):
        for effect in effects:
            self.world.trace("effect", effect)
            self.database.require_the_run("acts")
            self.world.promises.effect_starts(effect)
            self._start(effect)
            self.perhaps_crash("crash between effects")

    def _start(self, effect):
        world, jobs, ledger = self.world, self._jobs, self._jobs.placement
        match effect:
            case messages.Submit(spec):
                jobs.submit(spec)
            case messages.Adopt(known):
                jobs.adopt(known)
            case messages.PollJobs(which, request):
                jobs.poll(which, request)
            case messages.KillJobs(which, request):
                jobs.kill(which, request)
            case messages.Withhold(which, withheld):
                jobs.withhold(which, withheld)
            case messages.WindUp(job, grant, address):
                jobs.wind_up(job, grant, address)
            case messages.Abandon(job):
                jobs.abandon(job)
            case messages.Hello():
                ledger.hello(effect)
            case messages.Allocate(alloc):
                ledger.allocate(alloc)
            case CancelRequest(ticket):
                ledger.cancel(ticket)
            case FreeGrant(ticket, holder):
                ledger.free(ticket, holder)
            case messages.CallXtrigger(signature):
                error = "it raised" if world.faults.strikes("xtrigger raises") else ""
                satisfied = not (error or world.faults.strikes("xtrigger not yet"))
                self._answer(messages.XtriggerReturned(signature, satisfied, {"key": 1}, error))
            case messages.Notice(notice_id):
                self._answer(messages.NoticeHandled(notice_id))
            case messages.Reply(data={"finished_before": before, "also_finished": also}):
                world.housekeeper.prune_by_request(before, also)
            case messages.Drain():
                ledger.drain(effect)
            case _:
                assert isinstance(effect, messages.Reply), effect

    def _free(self, ticket, job):
        if self.tenure.holds():
            self.world.ledger.free(ticket)

    def _answer(self, stimulus):
        self.world.loop.call_later(self.world.chance.random(), self.inbox.put, stimulus)

    def perhaps_crash(self, when):
        if self.world.faults.strikes(when):
            self.crash()
            raise asyncio.CancelledError
