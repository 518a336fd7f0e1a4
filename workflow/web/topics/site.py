"""What is not about one run: the list of runs, the nodes and the allocations."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from heapq import nlargest
from operator import attrgetter
from typing import Any

from workflow.base.concerns import REMINDERS
from workflow.base.states import FAILED_STATES, Ending, RunState
from workflow.client import Deadlines, Run, WeirError, allocations
from workflow.client.live import nodes
from workflow.client.live.overview import ListedRun, RunSummary, list_runs
from workflow.client.live.worker import describe_error
from workflow.client.threads import in_thread
from workflow.web.calls import Search, Services
from workflow.web.topics.pacing import QUICK_SECONDS, Pace
from workflow.web.watching import Answers, Topic

_MOST_RUNS = 500
_MOST_NODES = 500
_MOST_JOBS = 20
_MOST_ENDED = 10
_ANSWER_SECONDS = 5.0
_LIVE_SECONDS = 2.0
_STOPPED_SECONDS = 30.0
_STOPPED_AT_ONCE = 4
# The most urgent first.
_STANDINGS = ("dead", "stalled", "failed", "late", "attention", "live", "stopped")


class Overview(Topic, frozen=True, kw_only=True):
    search: Search = ""

    async def answers(self, services: Services, may_steer: bool) -> Answers:
        rows: dict[str, Mapping[str, Any]] = {}
        readers: dict[ListedRun, asyncio.Task[None]] = {}
        changed, turns = asyncio.Event(), asyncio.Semaphore(_STOPPED_AT_ONCE)

        async def keep_reading(run: ListedRun) -> None:
            """Each run has its own, so a frozen scheduler holds up no other."""
            while True:
                if run.is_stopped:
                    async with turns:
                        rows[run.id] = await _read(run)
                else:
                    rows[run.id] = await _read(run)
                changed.set()
                await asyncio.sleep(_STOPPED_SECONDS if run.is_stopped else _LIVE_SECONDS)

        listed, listed_at = list[ListedRun](), 0.0
        try:
            while True:
                if time.monotonic() > listed_at + _LIVE_SECONDS:
                    listed = [r for r in await list_runs() if self.search.lower() in r.id.lower()]
                    listed_at = time.monotonic()
                    for gone in readers.keys() - set(listed):
                        readers.pop(gone).cancel()
                    for new in set(listed) - readers.keys():
                        readers[new] = asyncio.create_task(keep_reading(new))
                    unread = {run.id: _row(run, RunSummary(None), Deadlines()) for run in listed}
                    for name in rows.keys() - unread.keys():
                        del rows[name]
                await asyncio.sleep(QUICK_SECONDS)
                changed.clear()
                shown = sorted((unread | rows).values(), key=_by_urgency)
                yield {"total": len(shown), "rows": shown[:_MOST_RUNS]}
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), _LIVE_SECONDS)
        finally:
            for reader in readers.values():
                reader.cancel()


def _by_urgency(row: Mapping[str, Any]) -> tuple[int, float]:
    is_stopped = row["standing"] == "stopped"
    return _STANDINGS.index(row["standing"]), -(row["last_event_at"] or 0) if is_stopped else 0


async def _read(run: ListedRun) -> dict[str, Any]:
    deadlines = Deadlines()
    try:
        summary = await run.summary(_ANSWER_SECONDS)
        if summary.last_event_at and summary.state is not RunState.STOPPED:
            deadlines = await in_thread(lambda: Run(run.folder).deadlines())
    except (WeirError, OSError) as error:
        summary = RunSummary(RunState.DISCONNECTED, describe_error(error))
    return _row(run, summary, deadlines)


def _row(run: ListedRun, summary: RunSummary, deadlines: Deadlines) -> dict[str, Any]:
    missed = {"overdue": deadlines.overdue, "at risk": deadlines.at_risk, "late": deadlines.late}
    return {
        "id": run.id,
        "standing": _standing(run, summary, any(missed.values())),
        **summary._asdict(),
        "missed": {word: len(tasks) for word, tasks in missed.items() if tasks},
        "deadline": deadlines.next,
    }


def _standing(run: ListedRun, summary: RunSummary, is_late: bool) -> str:
    if summary.state is RunState.DISCONNECTED or summary.ending is Ending.ABORTED:
        return "dead"
    if run.is_stopped or summary.state in (RunState.STOPPED, RunState.PRIVATE):
        return "stopped"
    if summary.state is RunState.STALLED:
        return "stalled"
    if summary.counts.keys() & set(FAILED_STATES):
        return "failed"
    if is_late:
        return "late"
    return "attention" if any(each.kind not in REMINDERS for each in summary.attention) else "live"


class Resources(Topic, frozen=True, kw_only=True):
    search: Search = ""

    async def answers(self, services: Services, may_steer: bool) -> Answers:
        pace = Pace(1.0)
        while True:
            pace.begin()
            yield await services.site.call(_resources, self.search)
            await pace.rest()


def _resources(search: str) -> dict[str, Any]:
    """It runs in a worker process, since a site may have 100,000 nodes."""
    cluster = nodes.read_cluster()
    groups = nodes.by_partition(cluster.nodes, search)
    shown = [(name, node) for name, members in groups.items() for node in members]
    lent = {f"{each.platform}/allocation {each.runner_id}" for each in cluster.allocations}
    return {
        "total": len(shown),
        "double_bookings": cluster.double_bookings,
        "elsewhere": dict(cluster.elsewhere),
        "waiting": dict(cluster.waiting),
        "allocations": _allocations(search),
        "partitions": [_partition(*each) for each in groups.items()],
        "rows": [
            vars(node)
            | {"partition": name, "is_lent": name in lent}
            | {"jobs": node.jobs[:_MOST_JOBS], "held": len(node.jobs)}
            for name, node in shown[:_MOST_NODES]
        ],
    }


def _allocations(search: str) -> list[dict[str, Any]]:
    """Those under way, and then the last to end."""
    found = [
        each
        for each in allocations(ended=True)
        if search.lower() in " ".join([each.workflow, each.summary, *each.nodes]).lower()
    ]
    ended = nlargest(_MOST_ENDED, (e for e in found if e.ended_at), key=attrgetter("ended_at"))
    return [
        each.to_json() | {"hosts": nodes.host_list(each.nodes), "nodes": None, "jobs": None}
        for each in [*(each for each in found if not each.ended_at), *ended]
    ]


def _partition(name: str, members: list[nodes.Node]) -> dict[str, Any]:
    amounts = ("cores", "free_cores", "gpus", "free_gpus", "memory", "free_memory")
    return {
        "name": name,
        "platform": members[0].platform,
        "hosts": nodes.host_list(node.node for node in members),
        "is_stopped": nodes.is_stopped(name, members[0]),
        **{amount: sum(getattr(node, amount) for node in members) for amount in amounts},
    }
