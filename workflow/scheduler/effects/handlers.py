"""Run the handlers of an event, each in bash, with a time limit and its retries."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from platforms.concurrency import Tasks, pause
from platforms.programs import Outcome, run_program
from workflow.base.errors import WeirError
from workflow.base.states import Ending
from workflow.pool.model.messages import Notice, NoticeHandled, Shutdown
from workflow.scheduler.effects.details import Explainer, all_fields, uses_details
from workflow.scheduler.effects.quoting import CommandLine, fill_in_command, templates_in
from workflow.scheduler.log import as_text
from workflow.scheduler.run_config import RunConfig

log = logging.getLogger(__name__)

# A handler without templates gets these arguments, as in Cylc.
_TASK_ARGUMENTS = " %(event)s %(workflow)s %(id)s %(message)s"
_RUN_ARGUMENTS = " %(event)s %(workflow)s %(message)s"


class Handlers:
    """A notice that is cut short is not answered, so a restart gives it again."""

    def __init__(
        self, config: RunConfig, explainer: Explainer, emit: Callable[[NoticeHandled], None]
    ) -> None:
        self._config = config
        self._explainer = explainer
        self._emit = emit
        self._task_handlers = Tasks()
        self._run_handlers = Tasks()
        self._ending = asyncio.Event()
        # Awaited before the handlers of each of the run's own events.
        self.prepare: Callable[[], Awaitable[None]] | None = None
        self.reconfigure()

    def reconfigure(self) -> None:
        # Separate limits, so that a thousand task handlers cannot delay a stall handler.
        self._task_slots = asyncio.Semaphore(self._config.most_at_once)
        self._run_slots = asyncio.Semaphore(self._config.most_at_once)

    def handle(self, notice: Notice) -> None:
        (self._task_handlers if notice.task else self._run_handlers).start(self._handle(notice))

    async def finish(self, ending: Shutdown) -> None:
        """Only `stop --now --now` and an abort leave task handlers; an abort lets them end."""
        self._ending.set()
        await (
            self._task_handlers.wait()
            if ending.kind == Ending.ABORTED
            else self._task_handlers.close()
        )
        await self._run_handlers.wait()

    def cancel(self) -> None:
        self._task_handlers.cancel()
        self._run_handlers.cancel()

    async def close(self) -> None:
        await self._task_handlers.close()
        await self._run_handlers.close()

    async def _handle(self, notice: Notice) -> None:
        if self.prepare and notice.handlers and not notice.task:
            await self.prepare()
        details = None
        if any(uses_details(notice, handler) for handler in notice.handlers):
            async with self._task_slots if notice.task else self._run_slots:
                details = await self._explainer.details(notice)
        notice = replace(notice, fields=all_fields(notice, details))
        errors = await asyncio.gather(
            *(self._run_handler(notice, number) for number in range(len(notice.handlers)))
        )
        self._emit(NoticeHandled(notice.id, tuple(filter(None, errors))))

    async def _run_handler(self, notice: Notice, number: int) -> str:
        try:
            return await self._run_with_retries(notice, number)
        except Exception as error:
            # The run cannot end while a notice is unanswered.
            log.exception("internal error")
            return f"{notice.handlers[number][:500]}: {error!r}"

    async def _run_with_retries(self, notice: Notice, number: int) -> str:
        handler = notice.handlers[number]
        if not templates_in(handler):
            handler += _TASK_ARGUMENTS if notice.task else _RUN_ARGUMENTS
        try:
            line = fill_in_command(handler, notice.fields)
        except WeirError as error:
            return f"{handler}: {error}"
        # As in Cylc, the first delay comes before the first try.
        for delay in notice.retry_delays or (0.0,):
            if delay:
                await self._wait(delay)
            async with self._task_slots if notice.task else self._run_slots:
                outcome = await self._run(line)
            self._record(notice, number, line, outcome)
            if not outcome.problem:
                return ""
        said = outcome.err.strip().rpartition("\n")[2][:500]
        return f"{line.shown[:500]} {outcome.problem}" + (f": {said}" if said else "")

    async def _wait(self, seconds: float) -> None:
        await pause(seconds, unless=self._ending)
        if self._ending.is_set():
            raise asyncio.CancelledError

    async def _run(self, line: CommandLine) -> Outcome:
        config = self._config
        config.tenure.require()
        try:
            environment = config.handler_environment() | line.variables
        except OSError as error:
            return Outcome(None, "", "", f"could not start: {error}")
        return await run_program(
            ["bash", "-c", line.script],
            environment=environment,
            folder=config.run.path,
            limit_seconds=config.limit_seconds,
        )

    def _record(self, notice: Notice, number: int, line: CommandLine, outcome: Outcome) -> None:
        """In Cylc's layout: in the job's activity log, and in the scheduler's where it matters."""
        submit = notice.fields.get("submit_num")
        if notice.task:
            label = f"(('event-handler-{number:02d}', '{notice.event}'), {submit})"
        else:
            label = f"('workflow-event-handler-{number:02d}', '{notice.event}')"
        status = outcome.problem if outcome.status is None else str(outcome.status)
        parts = {"cmd": line.shown, "ret_code": status, "out": outcome.out, "err": outcome.err}
        lines = [f"[{label} {name}] {text.rstrip()}" for name, text in parts.items() if text]
        kept = False
        if notice.task and submit:
            cycle, name = notice.task.split("/")
            path = self._config.run.job_log_dir(cycle, name, submit) / "job-activity.log"
            with suppress(OSError), path.open("a", encoding="utf-8", errors="replace") as file:
                file.write("".join(f"{as_text(text)}\n" for text in lines))
                kept = True
        level = logging.WARNING if outcome.problem else logging.DEBUG if kept else logging.INFO
        log.log(level, "%s%s", f"[{notice.task}] " if notice.task else "", "\n".join(lines))
