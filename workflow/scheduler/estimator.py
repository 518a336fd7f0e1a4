"""Keep the estimates of a run's deadlines current. A child makes each, so the loop never waits.

A run with no deadline never starts one.
"""

from __future__ import annotations

import asyncio
import json
import logging
import sys
import time
from typing import TYPE_CHECKING

from platforms.concurrency import Tasks, pause
from platforms.programs import python_module, run_program
from workflow.base.deadlines import Prospect
from workflow.pool.model.messages import Estimated
from workflow.pool.model.rows import Changes
from workflow.scheduler.children.exchange import EstimateAnswer, EstimateOrder

if TYPE_CHECKING:
    from workflow.pool.pool import Pool
    from workflow.scheduler.inbox import Inbox
    from workflow.scheduler.run_config import RunConfig

log = logging.getLogger(__name__)

# Estimates take no more than this share of a core.
CPU_SHARE = 0.1
LEAST_REST_SECONDS = 1.0
LONGEST_REST_SECONDS = 300.0
RETRY_SECONDS = 30.0
LIMIT_SECONDS = 600.0


class Estimator:
    def __init__(self, pool: Pool, config: RunConfig, inbox: Inbox) -> None:
        self._pool = pool
        self._config = config
        self._inbox = inbox
        self._work = Tasks()
        self._outdated = asyncio.Event()
        self._is_started = self._is_wanted = False
        self._complaint = ""

    def note(self, changes: Changes) -> None:
        """After each commit."""
        self._is_wanted = self._pool.wants_estimates and not self._pool.ending
        if self._is_wanted and (changes.tasks or changes.events):
            self._outdated.set()
            if not self._is_started:
                self._is_started = True
                self._work.start(self._keep_estimating())

    async def close(self) -> None:
        await self._work.close()

    async def _keep_estimating(self) -> None:
        while self._is_wanted:
            self._outdated.clear()
            answer = await self._ask_child()
            if "error" in answer:
                if answer["error"] != self._complaint:
                    log.warning("deadlines cannot be estimated: %s", answer["error"])
                self._complaint = answer["error"]
                await asyncio.sleep(RETRY_SECONDS)
                continue
            self._complaint = ""
            self._inbox.put(Estimated(tuple(map(Prospect._make, answer["prospects"]))))
            await asyncio.sleep(max(answer["cpu_seconds"] / CPU_SHARE, LEAST_REST_SECONDS))
            until = answer["holds_until"] or time.time() + LONGEST_REST_SECONDS
            await pause(min(until - time.time(), LONGEST_REST_SECONDS), unless=self._outdated)
        self._is_started = False

    async def _ask_child(self) -> EstimateAnswer:
        run = self._config.run
        outcome = await run_program(
            python_module("workflow.scheduler.children.estimate"),
            environment=self._config.inherited,
            folder=run.path,
            limit_seconds=LIMIT_SECONDS,
            stdin=json.dumps(EstimateOrder(id=run.id, path=str(run.path))).encode(),
            most_out_bytes=sys.maxsize,
        )
        if outcome.problem or not outcome.out:
            said = outcome.err.strip().rpartition("\n")[2]
            return {"error": f"its process {outcome.problem or 'gave no answer'}: {said}"}
        answer: EstimateAnswer = json.loads(outcome.out)
        return answer
