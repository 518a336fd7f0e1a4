"""The task pool: stimuli in, changes and effects out. It has no I/O, clock or randomness.

The caller commits each step's changes before it starts that step's effects or takes another step.
"""

from collections.abc import Iterable, Iterator

from platforms.model import Answer, Killed, Polled, Routed
from workflow.base.commands import Command
from workflow.base.concerns import ConcernView
from workflow.base.queries import PoolQuery
from workflow.base.states import Ending, RunState, StopMode
from workflow.base.views import View, WhyView
from workflow.definition.model import Definition
from workflow.pool import start
from workflow.pool.commands.reload import reload
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.commands.requests import Requests
from workflow.pool.jobs.work_folders import shared_work_folders
from workflow.pool.model.job import Job
from workflow.pool.model.journal import Journal
from workflow.pool.model.messages import (
    ClockStepped,
    DropHistory,
    Estimated,
    Fault,
    Notice,
    NoticeHandled,
    Reload,
    Reply,
    Request,
    RunContext,
    Shutdown,
    StartOptions,
    Step,
    Stimulus,
    XtriggerReturned,
)
from workflow.pool.model.rows import Archive, Due, Stored
from workflow.pool.model.task import Task
from workflow.pool.parts import Parts
from workflow.pool.queries import attention
from workflow.pool.queries.views import query
from workflow.pool.queries.waits import Waits, waits
from workflow.pool.queries.why.query import why


class Pool:
    """With `stored`, `definition` is the one that was stored with it."""

    def __init__(
        self,
        definition: Definition,
        context: RunContext,
        archive: Archive,
        stored: Stored | None = None,
    ) -> None:
        journal = Journal(stored.last_seq, stored.facts) if stored else Journal(0, ())
        self.context = context
        # Outside this package, only tests look in here.
        self.parts = Parts(journal, definition, context, archive)
        self._requests = Requests(self.parts)
        self._restarted = journal.seq > 0
        self._busy = False
        if stored:
            start.restore(self.parts, stored)

    @property
    def definition(self) -> Definition:
        return self.parts.graph.definition

    @property
    def version(self) -> int:
        return self.parts.graph.version

    @property
    def condition(self) -> RunState:
        return self.parts.status.condition

    @property
    def ending(self) -> Shutdown | None:
        return self.parts.status.shutdown

    @property
    def ended_at_leisure(self) -> bool:
        """Whether it has ended, and neither by an abort nor by `stop --now` or a signal."""
        hurried = self.parts.status.stop_mode in (StopMode.NOW, StopMode.NOW_NOW)
        return self.ending is not None and self.ending.kind != Ending.ABORTED and not hurried

    @property
    def stalled(self) -> bool:
        """It stays so while a stalled run stops."""
        return self.parts.status.stalled

    @property
    def stall_cause(self) -> str:
        return self.parts.supervisor.describe_stall()

    @property
    def wants_estimates(self) -> bool:
        """Whether any task has a `deadline offset`."""
        return self.parts.deadlines.wants_estimates

    @property
    def next_deadline(self) -> float | None:
        """When to call `handle` even if nothing has happened. In the past while work is left."""
        if self.ending:
            return None
        return 0.0 if self._busy else self.parts.timers.earliest()

    @property
    def due(self) -> Due:
        return self.parts.housekeeping.due

    def is_active(self, point: int) -> bool:
        return point in self.parts.history.active

    def shared_work_folders(self) -> set[str]:
        """Those in `work` that housekeeping must leave."""
        return shared_work_folders(self.parts.graph, self.parts.broadcasts, self.parts.jobs)

    def rehearse(self, command: Command, now: float) -> Reply:
        """What a command would do. This spoils the pool, which must never have been started."""
        self.parts.journal.now = now
        return self._requests.rehearse(command)

    def finished_before(self, point: str) -> tuple[int, list[int]]:
        """What `prune` would answer."""
        return self.parts.housekeeping.finished_before(self.parts.graph.parse_point(point))

    def tasks(self) -> Iterator[Task]:
        """Oldest cycle first."""
        return self.parts.history.tasks()

    def jobs(self) -> Iterator[Job]:
        """Those that are open."""
        return iter(self.parts.jobs)

    def query(self, question: PoolQuery, now: float) -> View:
        return query(self.parts, question, now)

    def why(self, task: str | None, now: float) -> WhyView:
        return why(self.parts, task, now)

    def attention(self, now: float) -> list[ConcernView]:
        return attention.of_run(self.parts, now)

    def waits(self) -> Waits:
        return waits(self.parts)

    def abort_notices(self, reason: str) -> Iterator[Notice]:
        """For a scheduler that cannot commit. They are not recorded."""
        return self.parts.notices.unrecorded("abort", reason)

    def death_notices(self, cause: str) -> Iterator[Notice]:
        """For a run that is given up, and so not started."""
        return self.parts.notices.unrecorded("died", cause)

    def start(self, options: StartOptions, now: float, edited: Definition | None = None) -> Step:
        """At a restart, `edited` is applied as a reload. Raises WeirError for what cannot be."""
        parts = self.parts
        parts.journal.now = now
        parts.deadlines.start()
        start.announce_start(parts, self._restarted, options)
        if self._restarted:
            start.resume(parts)
            if edited is not None:
                parts.settler.finish_walks()
                reload(parts, Reload(edited), ReplyBuilder(""))
            start.apply_options(parts, options)
        else:
            start.cold_start(parts, options)
        finished = not (parts.history.active or parts.jobs or parts.is_spreading)
        parts.supervisor.start(nothing_to_do=self._restarted and finished)
        return self._finish_step()

    def handle(self, stimuli: Iterable[Stimulus], now: float) -> Step:
        parts = self.parts
        parts.journal.now = now
        for cycle in parts.history.evict():
            parts.gates.forget(cycle)
        if self.ending:
            for stimulus in stimuli:
                self._receive_after_end(stimulus)
            parts.housekeeping.review()
            parts.housekeeping.carry_out_drop()
            return parts.journal.take()
        for stimulus in stimuli:
            self._receive(stimulus)
        return self._finish_step()

    def _receive(self, stimulus: Stimulus) -> None:
        parts = self.parts
        match stimulus:
            case Request():
                self._requests.receive(stimulus)
                parts.withholding.reconsider()
            case Polled() | Killed():
                self._requests.host_answered(stimulus)
                parts.reachability.follow(stimulus)
            case XtriggerReturned():
                parts.xtriggers.returned(stimulus)
            case NoticeHandled():
                parts.notices.handled(stimulus)
            case ClockStepped(seconds):
                parts.timers.shift(seconds)
                parts.retries.follow_timers()
            case Estimated():
                parts.deadlines.estimated(stimulus)
            case DropHistory():
                parts.housekeeping.receive(stimulus)
            case Fault(reason):
                parts.status.abort(reason)
            case _ if isinstance(stimulus, Answer):
                parts.ledger.receive(stimulus)
            case _:
                parts.reports.receive(stimulus)
                parts.withholding.follow(stimulus)
                parts.reachability.follow(stimulus)

    def _receive_after_end(self, stimulus: Stimulus) -> None:
        """The next scheduler reads what jobs say, but cannot work out where one was sent."""
        if isinstance(stimulus, Routed | NoticeHandled | DropHistory):
            self._receive(stimulus)
        elif isinstance(stimulus, Request):
            self.parts.journal.emit(Reply(stimulus.id, error="the scheduler has stopped"))

    def _finish_step(self) -> Step:
        parts, requests = self.parts, self._requests
        requests.carry_out_deferred()
        parts.deadlines.follow_schedule()
        self._busy = requests.any_deferred or parts.settler.settle()
        parts.walks.save()
        parts.deadlines.review()
        parts.concerns.follow_overdue(parts.verdicts.overdue)
        parts.withholding.review()
        # A command that came before a stop is carried out before it.
        if not requests.any_deferred:
            owes_alerts = parts.verdicts.owes_handlers and not parts.status.stop_mode
            parts.supervisor.review(self._busy, requests.any_awaiting_hosts or owes_alerts)
        if self.ending:
            requests.give_up_on_hosts()
        # A stop sends tasks that waited for resources back to their queues.
        parts.readiness.review_woken()
        parts.housekeeping.review()
        parts.housekeeping.carry_out_drop()
        return parts.journal.take()
