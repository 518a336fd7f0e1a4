"""Start the effects of a committed step, in order. None of them is waited for."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, assert_never

from platforms.model import CancelRequest, FreeGrant
from workflow.base.states import RunMode
from workflow.definition.model import Definition
from workflow.pool.model import messages
from workflow.pool.model.messages import Effect, Notice, RunContext, Shutdown
from workflow.scheduler.broker import RequestBroker
from workflow.scheduler.effects.details import Explainer
from workflow.scheduler.effects.handlers import Handlers
from workflow.scheduler.effects.jobs import Jobs
from workflow.scheduler.effects.reference import ReferenceLog
from workflow.scheduler.effects.resources import Resources
from workflow.scheduler.effects.xtriggers import Xtriggers
from workflow.scheduler.inbox import Inbox
from workflow.scheduler.run_config import RunConfig

if TYPE_CHECKING:
    from workflow.scheduler.effects.mail import Mailer


class Effects:
    def __init__(
        self,
        config: RunConfig,
        context: RunContext,
        inbox: Inbox,
        broker: RequestBroker,
        reference: ReferenceLog,
        restart: bool,
    ) -> None:
        self._config = config
        self._context = context
        self._inbox = inbox
        self._broker = broker
        self._reference = reference
        self.resources = Resources(config, inbox, context.mode == RunMode.SIMULATION, restart)
        self._jobs = Jobs(config, inbox, self.resources)
        self._placement = self._jobs.placement
        self._xtriggers = Xtriggers(config, inbox.put)
        self._explainer = Explainer(config, broker)
        self._handlers = Handlers(config, self._explainer, inbox.put)
        self._mailer: Mailer | None = None

    def before_run_handlers(self, prepare: Callable[[], Awaitable[None]]) -> None:
        self._handlers.prepare = prepare

    async def open(self) -> None:
        if self._context.mode != RunMode.SIMULATION:
            await self._jobs.start()

    def start(self, effects: Iterable[Effect]) -> None:
        for effect in effects:
            match effect:
                case messages.Submit(spec):
                    self._jobs.submit(spec)
                case messages.TriggeredOff(line):
                    self._reference.add(line)
                case messages.Reply():
                    self._broker.deliver(effect)
                case messages.Adopt(known):
                    self._jobs.adopt(known)
                case messages.PollJobs(jobs, request):
                    self._jobs.poll(jobs, request)
                case messages.KillJobs(jobs, request):
                    self._jobs.kill(jobs, request)
                case messages.Withhold(jobs, withheld):
                    self._jobs.withhold(jobs, withheld)
                case messages.WindUp(job, grant, address):
                    self._jobs.wind_up(job, grant, address)
                case messages.Abandon(job):
                    self._jobs.abandon(job)
                case messages.Hello():
                    self._placement.hello(effect)
                case messages.Allocate(alloc):
                    self._placement.allocate(alloc)
                case CancelRequest(ticket):
                    self._placement.cancel(ticket)
                case FreeGrant(ticket, holder):
                    self._placement.free(ticket, holder)
                case messages.Drain():
                    self._placement.drain(effect)
                case messages.CallXtrigger():
                    self._xtriggers.call(effect)
                case messages.Notice():
                    self._start_notice(effect)
                case _:
                    assert_never(effect)
        self._reference.flush()

    def reconfigure(self, definition: Definition) -> None:
        if definition is self._config.definition:
            return
        most_at_once = self._config.most_at_once
        self._config.reconfigure(definition)
        self._jobs.reconfigure()
        self.resources.reconfigure()
        if most_at_once != self._config.most_at_once:
            self._xtriggers.reconfigure()
            self._handlers.reconfigure()

    async def release_allocations(self) -> None:
        await self._placement.release()

    async def finish(self, ending: Shutdown) -> None:
        await self._close_workers()
        if self._mailer:
            await self._mailer.finish(ending)
        await self._handlers.finish(ending)

    def hurry(self) -> None:
        """Cut `finish` short."""
        self._handlers.cancel()
        if self._mailer:
            self._mailer.cancel()

    async def close(self) -> None:
        self.hurry()
        await self._close_workers()
        await self._handlers.close()
        if self._mailer:
            await self._mailer.close()

    async def _close_workers(self) -> None:
        await self._xtriggers.close()
        await self._jobs.close()
        await self.resources.close()

    def _start_notice(self, notice: Notice) -> None:
        if notice.mail is None:
            self._handlers.handle(notice)
            return
        if self._mailer is None:
            from workflow.scheduler.effects.mail import Mailer

            self._mailer = Mailer(self._config, self._context, self._explainer, self._inbox.put)
        self._mailer.handle(notice)
