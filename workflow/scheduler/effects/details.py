"""What an alert says beyond its event: `%(why)s` and `%(log)s`.

Both are worked out once the event is committed, and only for an alert that uses them.
"""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from platforms.programs import python_module, run_program
from workflow.base.errors import WeirError
from workflow.base.queries import WhyQuery
from workflow.base.views import WhyView
from workflow.base.why_text import MOST_JOBS_READ, LogEnd, advice_lines, reason_lines, stderr_text
from workflow.pool.model.messages import Notice
from workflow.scheduler.broker import RequestBroker
from workflow.scheduler.effects.quoting import templates_in
from workflow.scheduler.run_config import RunConfig

log = logging.getLogger(__name__)

# An alert is sent without the stderr that takes longer than this to read.
READ_SECONDS = 45.0


class Details(NamedTuple):
    why: str
    # A path, or `host:path`.
    log: str


def uses_details(notice: Notice, template: str) -> bool:
    return any(name in Details._fields for name in templates_in(template) - notice.fields.keys())


def all_fields(notice: Notice, details: Details | None) -> dict[str, object]:
    """A `[meta]` item of the same name wins, since handlers could already ask for those."""
    added = details._asdict() if details else {}
    return {"cause": cause_of(notice), **added, **notice.fields}


def cause_of(notice: Notice) -> str:
    """A notice that release 0.1.0 stored has only its message."""
    return notice.cause or str(notice.fields.get("message", ""))


class Explainer:
    def __init__(self, config: RunConfig, broker: RequestBroker) -> None:
        self._config = config
        self._broker = broker

    async def details(self, notice: Notice) -> Details:
        """It never fails: an alert that says little is better than none."""
        try:
            return await self._details(notice)
        except Exception:
            log.exception("internal error")
            return Details(cause_of(notice), self._scheduler_log)

    async def _details(self, notice: Notice) -> Details:
        answer = await self._ask_why(notice.about or notice.task)
        reasons = answer["reasons"] if answer else []
        failed = [reason["job"] for reason in reasons if reason["job"]][-MOST_JOBS_READ:]
        own = [notice.job] if notice.job and notice.job not in failed else []
        ends = await self._read_logs([*failed, *own])
        lines = [f"{job}: {notice.cause}{stderr_text(ends[job])}" for job in own]
        lines += _explanation(answer, ends) if answer else [] if own else [cause_of(notice)]
        # The root cause is last.
        job = notice.job or (failed[-1] if failed else None)
        return Details("\n".join(lines), ends[job]["path"] if job else self._scheduler_log)

    @property
    def _scheduler_log(self) -> str:
        return str(self._config.run.scheduler_log)

    async def _ask_why(self, task: str | None) -> WhyView | None:
        """None if the task has left the graph, or the scheduler has lost its database."""
        try:
            answer: WhyView = await self._broker.query(WhyQuery(task))
        except WeirError:
            return None
        return answer

    async def _read_logs(self, jobs: list[str]) -> Mapping[str, LogEnd]:
        if not jobs:
            return {}
        run = self._config.run
        outcome = await run_program(
            [*python_module("workflow.client.job_hosts.log_ends"), run.id, str(run.path), *jobs],
            environment=os.environ,
            limit_seconds=READ_SECONDS,
            most_out_bytes=1 << 20,
        )
        if not outcome.problem:
            ends: dict[str, LogEnd] = json.loads(outcome.out)
            return ends
        error = f"the reader {outcome.problem}"
        return {
            job: LogEnd(path=str(run.job_logs / job / "job.err"), lines=[], error=error)
            for job in jobs
        }


def _explanation(answer: WhyView, ends: Mapping[str, LogEnd]) -> Iterator[str]:
    """As `weir why` prints it."""
    for reason in answer["reasons"]:
        if end := ends.get(reason["job"] or ""):
            reason["message"] += stderr_text(end)
    yield answer["summary"]
    yield from (f"  {line}" for line in reason_lines(answer))
    yield from advice_lines(answer)
