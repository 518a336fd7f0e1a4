"""Call xtriggers, each in a new process, so that one that hangs or crashes harms nothing."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import Callable

from platforms.concurrency import Tasks
from platforms.programs import python_module, run_program
from workflow.pool.model.messages import CallXtrigger, XtriggerReturned
from workflow.scheduler.children.exchange import XtriggerAnswer, XtriggerOrder
from workflow.scheduler.run_config import RunConfig

log = logging.getLogger(__name__)

MOST_RESULT_BYTES = 1024 * 1024


class Xtriggers:
    def __init__(self, config: RunConfig, emit: Callable[[XtriggerReturned], None]) -> None:
        self._config = config
        self._emit = emit
        self._calls = Tasks()
        self.reconfigure()

    def reconfigure(self) -> None:
        self._slots = asyncio.Semaphore(self._config.most_at_once)

    def call(self, call: CallXtrigger) -> None:
        self._calls.start(self._call(call))

    async def close(self) -> None:
        await self._calls.close()

    async def _call(self, call: CallXtrigger) -> None:
        try:
            async with self._slots:
                answer = await self._ask_child(call)
        except Exception as error:
            # A call that is never answered is never made again.
            answer = {"error": str(error) or repr(error)}
        satisfied, results = answer.get("satisfied", False), answer.get("results", {})
        self._emit(XtriggerReturned(call.signature, satisfied, results, answer.get("error", "")))

    async def _ask_child(self, call: CallXtrigger) -> XtriggerAnswer:
        config = self._config
        config.tenure.require()
        order = XtriggerOrder(
            function=call.function,
            args=call.args,
            kwargs=dict(call.kwargs),
            folder=str(config.run.path),
        )
        outcome = await run_program(
            python_module("workflow.scheduler.children.call_xtrigger"),
            environment=config.environment(),
            folder=config.run.path,
            limit_seconds=config.limit_seconds,
            stdin=json.dumps(order).encode(),
            most_out_bytes=MOST_RESULT_BYTES,
        )
        if said := outcome.err.strip():
            log.debug("xtrigger %s printed: %s", call.signature, said)
        if outcome.problem or not outcome.out:
            return {"error": f"it {outcome.problem or 'exited without an answer'}"}
        try:
            answer: XtriggerAnswer = json.loads(outcome.out)
        except ValueError:
            return {"error": f"its results are longer than {MOST_RESULT_BYTES:,} bytes"}
        return answer
