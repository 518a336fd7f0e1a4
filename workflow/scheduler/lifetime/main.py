"""A scheduler's life: take the run, put the parts together, run the loop, and let go."""

from __future__ import annotations

import asyncio
import gc
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import NoReturn, TextIO

from platforms.concurrency import Tasks
from platforms.files.filesystems import is_network_filesystem
from platforms.hosts.census import leave_enclosing_job
from platforms.tenure import Tenure
from workflow import __version__
from workflow.base.errors import WeirError
from workflow.base.events import EventName
from workflow.base.states import Ending
from workflow.definition.text.template_log import keeping_log
from workflow.pool.model.messages import DropHistory, Shutdown
from workflow.pool.model.rows import Changes
from workflow.pool.pool import Pool
from workflow.protocol.launch import Playing, PlayOptions, PlayOutcome
from workflow.revival.run_hosts import HERE, is_here, refuse_if_condemned, usable_site
from workflow.revival.starting import GivenUp, NotRevived
from workflow.rundir.claim import NO_LOCKS_ADVICE, AlreadyRunning, Claim, make_folders
from workflow.rundir.cylc.imports import refuse_if_half_imported, rivalry_warnings
from workflow.rundir.last_scheduler import OwnRecord, read_last_scheduler
from workflow.rundir.paths import RunDir
from workflow.rundir.symlinks import refuse_links_into_other_runs
from workflow.scheduler.broker import RequestBroker
from workflow.scheduler.control.calls import Calls
from workflow.scheduler.control.reloading import Reloader
from workflow.scheduler.control.server import ControlServer, choose_address
from workflow.scheduler.control.watch import Watchers
from workflow.scheduler.effects.reference import ReferenceLog
from workflow.scheduler.effects.runner import Effects
from workflow.scheduler.estimator import Estimator
from workflow.scheduler.guard import RunGuard
from workflow.scheduler.inbox import Inbox
from workflow.scheduler.lifetime.condemned import SiteStamp, leave_when_condemned, site_stamp
from workflow.scheduler.lifetime.housekeeper import Housekeeper
from workflow.scheduler.lifetime.startup import Startup, prepare
from workflow.scheduler.lifetime.stopping import Stopper, describe_internal
from workflow.scheduler.lifetime.succession import host_of, needs_own_socket, succeed
from workflow.scheduler.lifetime.upkeep import Upkeep
from workflow.scheduler.log import NOT_ECHOED, SchedulerLog
from workflow.scheduler.log_file import LogFile
from workflow.scheduler.loop import MainLoop
from workflow.scheduler.run_config import RunConfig
from workflow.scheduler.versions import Versions
from workflow.store import backup, files
from workflow.store.errors import StoreError
from workflow.store.reader import Reader
from workflow.store.restore import restoring
from workflow.store.seal import seal
from workflow.store.writer import Writer

log = logging.getLogger(__name__)

# Rows and stimuli die young and in no cycle, so frequent collections find nothing.
_GC_THRESHOLDS = (50_000, 10, 10)


@dataclass(frozen=True, slots=True)
class _Caller:
    options: PlayOptions
    echo: TextIO | None
    on_start: Callable[[Playing], object] | None
    on_commit: Callable[[Pool, Changes], str | None] | None
    own: OwnRecord
    site_stamp: SiteStamp


def serve(
    run: RunDir,
    options: PlayOptions,
    *,
    echo: TextIO | None = None,
    on_start: Callable[[Playing], object] | None = None,
    on_commit: Callable[[Pool, Changes], str | None] | None = None,
) -> Shutdown:
    """Be the run's scheduler, in this process's main thread, until it ends.

    What keeps it from starting is raised, as WeirError or OSError. `echo` gets a copy of the log.
    `on_commit` is called on the loop, and stops the run, as Ctrl-C does, by returning a reason.
    """
    leave_enclosing_job()
    stamp = site_stamp()
    if not options.detached_here:
        _require_here(run, options)
    refuse_if_half_imported(run)
    refuse_links_into_other_runs(run)
    make_folders(run)
    with _take_claim(run, options) as claim:
        own, options, warnings = succeed(claim, options)
        with closing(own):
            if reason := own.record.given_up:
                _give_up(run, own.record.death, reason)
            caller = _Caller(options, echo, on_start, on_commit, own, stamp)
            with _profiled(claim) if options.profile else nullcontext():
                ending = asyncio.run(_open_and_run(claim, caller, [*options.warnings, *warnings]))
            own.note_ending(ending.kind, ending.reason)
            return ending


def _require_here(run: RunDir, options: PlayOptions) -> None:
    if options.host and not is_here(options.host):
        raise WeirError(
            f"in the foreground a scheduler runs where it is started, and not on {options.host}"
            f"\n  log in there, or use `weir play {run.id} --host HOST`"
        )
    refuse_if_condemned(usable_site().scheduler.run_hosts, HERE)


def _take_claim(run: RunDir, options: PlayOptions) -> Claim:
    known = options.predecessor
    address = choose_address(run, unique=needs_own_socket(run, known))
    try:
        claim = Claim(
            run,
            address,
            cached=is_network_filesystem(run.service),
            replacing=known.contact if known else None,
            # A scheduler that keeps this record also checks its claim.
            breaks_lock=bool(known) or run.last_scheduler.exists(),
        )
    except AlreadyRunning as error:
        if options.revival:
            raise NotRevived(str(error).partition("\n")[0]) from None
        raise
    if not claim.has_lock:
        claim.release()
        raise WeirError(f"cannot run in {run.path}: {NO_LOCKS_ADVICE}")
    return claim


def _give_up(run: RunDir, death: str, reason: str) -> NoReturn:
    from workflow.scheduler.lifetime.giving_up import announce_giving_up

    # Whatever has kept the run from starting may prevent this too.
    with suppress(WeirError, OSError):
        asyncio.run(announce_giving_up(run, death, reason))
    raise GivenUp(reason)


async def _open_and_run(claim: Claim, caller: _Caller, warnings: list[str]) -> Shutdown:
    run, contact = claim.run, claim.contact
    options = caller.options
    # Left by schedulers that died.
    for socket in run.service.glob(f"{run.socket.name}*"):
        socket.unlink(missing_ok=True)
    if options.from_backup:
        warnings.append(_go_back_to_backup(run))
    warnings += rivalry_warnings(run)
    is_new = not run.database.exists()
    if is_new and backup.backup_of(run.database).exists():
        raise StoreError(
            f"{run.id} has run before, and {run.database} is missing"
            "\n  `weir play --from-backup` carries on from the latest backup;"
            " to begin again, install a new run"
        )
    scheduler = None
    try:
        async with AsyncExitStack() as stack:
            store = await Writer.open(run.database, check_claim=claim.check)
            stack.push_async_callback(store.close)
            reader = stack.enter_context(Reader(run.database))
            with keeping_log() as logged:
                startup = prepare(run, options, reader, caller.own.record.death)
            gc.freeze()
            gc.set_threshold(*_GC_THRESHOLDS)
            scheduler = _Scheduler(RunGuard(claim, store), startup, reader, caller, stack)
            for level, text in logged:
                log.log(level, "%s", text)
            warnings += (startup.edited or startup.pool.definition).warnings
            outcome = PlayOutcome.RESTARTED if startup.restart else PlayOutcome.STARTED
            return await scheduler.run(Playing(outcome, contact.host, contact.pid, tuple(warnings)))
    finally:
        if claim.holds():
            if is_new and not (scheduler and scheduler.has_committed):
                files.remove(files.real(run.database))
            elif scheduler and scheduler.left_intact:
                seal(run.database)


def _go_back_to_backup(run: RunDir) -> str:
    from platforms.allocations.record import Records
    from platforms.doubt import Doubt

    if backup.backup_of(run.database).exists():
        try:
            Records(run.path).mark_strangers()
        except Doubt as doubt:
            raise WeirError(str(doubt)) from None
    return backup.recover(run.database)


def _aborted_by(error: Exception) -> Shutdown:
    if isinstance(error, WeirError | OSError):
        return Shutdown(Ending.ABORTED, f"{error}\n  nothing unrecorded was sent, and jobs run on")
    log.critical("internal error", exc_info=error)
    return Shutdown(Ending.ABORTED, describe_internal(error))


def _explain_stall(pool: Pool) -> str:
    from workflow.base.why_text import advice_lines, reason_lines

    answer = pool.why(None, time.time())
    return "\n".join((*reason_lines(answer), *advice_lines(answer)))


class _Scheduler:
    """The parts, and their order. `stack` takes them down in reverse, however the run ends."""

    def __init__(
        self,
        guard: RunGuard,
        startup: Startup,
        reader: Reader,
        caller: _Caller,
        stack: AsyncExitStack,
    ) -> None:
        pool, context, restart = startup.pool, startup.context, startup.restart
        options, claim, run = caller.options, guard.claim, guard.claim.run
        own = caller.own
        self._claim = claim
        self.has_committed = False
        self.left_intact = False
        self._startup = startup
        self._reader = reader
        self._caller = caller

        self._inbox = inbox = Inbox()
        broker = RequestBroker(pool, context, inbox)
        self._stopper = stopper = Stopper(broker, inbox, partial(own.note_ending, Ending.STOPPED))
        guard.on_loss = stopper.fail
        tenure = Tenure(guard.holds, own.record.earlier_hosts, host_of)
        self._config = config = RunConfig(
            run, (startup.edited or startup.pool.definition), options.verbosity, tenure
        )
        self._reference = ReferenceLog(run, options.reference_test, stopper.fail)
        self._effects = effects = Effects(config, context, inbox, broker, self._reference, restart)
        versions = Versions(run, startup.run_info, restart)
        self._watchers = Watchers(pool, run.database)
        self._loop = MainLoop(pool, inbox, guard, versions, broker, effects)

        log_file = LogFile(claim, restart)
        log_file.on_failure = stopper.fail
        self._log = SchedulerLog(log_file, options.verbosity, caller.echo)
        self._configure_log()
        stack.enter_context(self._log.capturing())
        stack.enter_context(stopper.on_signals(self._hurry))
        self._log.begin(run.id)
        stack.enter_context(stopper.on_background_errors())
        self._upkeep = Upkeep(guard, stopper.fail, pool.definition)
        effects.before_run_handlers(partial(self._mirror_with_waits, broker))
        stack.push_async_callback(self._upkeep.close)
        estimator = Estimator(pool, config, inbox)
        stack.push_async_callback(estimator.close)
        self._housekeeper = Housekeeper(claim, config, pool, self._upkeep.back_up_now, self._drop)
        stack.push_async_callback(self._housekeeper.close)
        self._watches = Tasks()
        stack.push_async_callback(self._watches.close)
        reloader = Reloader(config, broker)
        calls = Calls(broker, reloader, self._watchers, effects.resources, self._housekeeper.prune)
        self._server = ControlServer(claim, calls.answer)
        stack.push_async_callback(self._server.close)
        stack.callback(broker.close)
        stack.push_async_callback(effects.close)
        stack.callback(inbox.close)
        self._loop.commit_listeners += [
            versions.copy_to_log,
            self._log.record_events,
            self._watchers.publish,
            self._upkeep.note,
            estimator.note,
            self._housekeeper.note,
            self._after_commit,
        ]

    async def run(self, playing: Playing) -> Shutdown:
        try:
            await self._start(playing)
        except (WeirError, OSError) as error:
            log.critical("cannot start: %s", error)
            raise
        try:
            ending = await self._run_to_end()
        except Exception as error:
            ending = _aborted_by(error)
        if ending.kind == Ending.ABORTED:
            log.critical("aborted: %s", ending.reason)
        log.info("DONE")
        self._watchers.end(ending)
        return ending

    async def _run_to_end(self) -> Shutdown:
        try:
            ending = await self._loop.run()
        except Exception as error:
            ending = _aborted_by(error)
            news = list(self._startup.pool.abort_notices(ending.reason))
            if not self._claim.holds():
                # Handlers work in the run directory, which may be another scheduler's by now.
                self._effects.hurry()
                news = [notice for notice in news if notice.mail and not self._has_successor()]
            await self._loop.abandon(ending, news)
            return ending
        await self._housekeeper.close()
        await self._loop.wind_down(ending)
        if self._startup.pool.ended_at_leisure:
            await self._housekeeper.finish(self._drop_after_end)
        self.left_intact = await self._upkeep.finish(ending, self._startup.pool.waits())
        return self._final_ending(ending)

    async def _start(self, playing: Playing) -> None:
        pool, context, edited, start_options, _, restart = self._startup
        log.info(
            "Weir %s %s %s in %s mode, as process %d on %s",
            *(__version__, playing.outcome, context.workflow_id, context.mode),
            *(playing.pid, playing.host),
        )
        for warning in playing.warnings:
            # The caller shows these, and may have done so already.
            log.warning("%s", warning, extra=NOT_ECHOED)
        if self._stopper.fault:
            raise WeirError(self._stopper.fault)
        await self._effects.open()
        with restoring(self._claim.run) if restart else nullcontext():
            step = pool.start(start_options, time.time(), edited)
        if not restart and context.reference_log:
            self._reference.begin_afresh()
        # A run's first jobs may read `log/db`.
        await self._loop.carry_out(step, None if restart else self._upkeep.mirror_now)
        caller = self._caller
        caller.own.note_start()
        can_move = caller.options.detached_here
        self._watches.start(
            leave_when_condemned(self._stopper, caller.site_stamp, can_move=can_move)
        )
        await self._server.open()
        if self._caller.on_start:
            self._caller.on_start(playing)

    async def _mirror_with_waits(self, broker: RequestBroker) -> None:
        waits = None
        # After a failed step the pool cannot be read.
        with suppress(WeirError):
            waits = await broker.between_steps(self._startup.pool.waits)
        await self._upkeep.mirror_now(waits)

    def _hurry(self) -> None:
        self._effects.hurry()
        self._housekeeper.hurry()

    async def _drop(self, drop: DropHistory) -> None:
        self._inbox.put(drop)
        await self._inbox.committed()

    async def _drop_after_end(self, drop: DropHistory) -> None:
        await self._loop.carry_out(self._startup.pool.handle([drop], time.time()))

    def _has_successor(self) -> bool:
        """If so the run goes on, and there is no abort to tell of."""
        with suppress(WeirError, OSError):
            last = read_last_scheduler(self._claim.run)
            return last is not None and last.contact != self._claim.contact
        return False

    def _after_commit(self, changes: Changes) -> None:
        self.has_committed = True
        if changes.definition is not None:
            self._configure_log()
        pool = self._startup.pool
        if pool.stalled and any(event.name == EventName.STALL for event in changes.events):
            log.warning("why it stalled:\n%s", _explain_stall(pool))
        if self._caller.on_commit and (reason := self._caller.on_commit(pool, changes)):
            self._stopper.stop(reason)

    def _configure_log(self) -> None:
        definition = self._config.definition
        self._log.configure(definition.site, bool(definition.scheduler.utc_mode))

    def _final_ending(self, ending: Shutdown) -> Shutdown:
        fault = self._stopper.fault
        if not fault and self._caller.options.reference_test and ending.kind != Ending.ABORTED:
            expected = self._config.definition.scheduler.events.expected_task_failures
            fault = self._reference.differences(self._reader, expected)
        return Shutdown(Ending.ABORTED, fault) if fault else ending


@contextmanager
def _profiled(claim: Claim) -> Iterator[None]:
    import cProfile

    with cProfile.Profile() as profile:
        yield
    if claim.holds():
        profile.dump_stats(claim.run.scheduler_logs / "profile.prof")
