"""What commands are shown of a run's allocations. It is read from their records alone."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from platforms.allocations.record import AllocationRecord, AllocationState, Records, job_of
from platforms.doubt import Doubt
from platforms.files.jobfiles import OPEN_ALLOCATIONS
from platforms.model import Cause, NodeShare
from platforms.resources.views import NodeRow, NodeState


class Unreadable(NamedTuple):
    # Zero for the whole folder.
    number: int
    reason: str


def has_records(run_dir: Path) -> bool:
    return os.path.isdir(run_dir / OPEN_ALLOCATIONS)


def read_records(
    run_dir: Path, now: float, *, ended: bool, live: bool
) -> Iterator[AllocationRecord | Unreadable]:
    """`live` says that a scheduler keeps them up to date."""
    records = Records(run_dir)
    try:
        numbers = records.all_numbers() if ended else records.open_numbers()
    except OSError as error:
        yield Unreadable(0, f"cannot list {error.filename}: {error.strerror}")
        return
    for number in numbers:
        try:
            record = records.read(number)
        except Doubt as doubt:
            yield Unreadable(number, str(doubt))
            continue
        if not live and record.state is not AllocationState.ENDED:
            _catch_up(record, run_dir, now)
        if ended or record.state is not AllocationState.ENDED:
            yield record


def share_used(record: AllocationRecord, now: float) -> float | None:
    """Of the core time that it has had, how much went to jobs' scripts."""
    cores = sum(len(node.cores) for node in record.nodes)
    seconds = (record.ended_at or now) - (record.started_at or now)
    if not cores or seconds <= 0:
        return None
    running = sum(
        len(share.cores) * max((record.ended_at or now) - record.running_since[job], 0)
        for job, shares in record.holders.items()
        if job in record.running_since
        for share in shares
    )
    return min((record.core_seconds + running) / (cores * seconds), 1.0)


def node_rows(workflow_id: str, record: AllocationRecord, *, live: bool) -> list[NodeRow]:
    """Its nodes as the ledger's are shown. The allocation stands in the place of a partition."""
    rows: list[NodeRow] = []
    holdings = _holdings(workflow_id, record)
    for node in record.nodes:
        held, closed = holdings[node.node], record.closed_nodes.get(node.node)
        if record.state is AllocationState.LEAVING or record.has_strangers:
            closed = f"allocation {record.runner_id} is leaving"
        state = NodeState.DRAINED if closed else NodeState.ALLOCATED if held else NodeState.FREE
        rows.append(
            {
                "platform": record.platform,
                "node": node.node,
                "state": state,
                "partitions": [f"allocation {record.runner_id}"],
                "cores": len(node.cores),
                "free_cores": len(set(node.cores).difference(*(s.cores for s in held.values()))),
                "gpus": len(node.gpus),
                "free_gpus": len(set(node.gpus).difference(*(s.gpus for s in held.values()))),
                "memory": node.memory_bytes,
                "free_memory": node.memory_bytes - sum(s.memory_bytes for s in held.values()),
                "jobs": list(held),
                "orphans": [] if live else list(held),
                "reason": closed,
                "deadline": None,
                "platform_stopped": False,
                "stopped_partitions": [],
            }
        )
    return rows


def double_bookings(workflow_id: str, record: AllocationRecord) -> list[str]:
    return [
        f"{node} of allocation {record.runner_id}: {first} and {second} share a core or GPU"
        for node, held in _holdings(workflow_id, record).items()
        for (first, one), (second, other) in combinations(held.items(), 2)
        if {*one.cores} & {*other.cores} or {*one.gpus} & {*other.gpus}
    ]


def _holdings(workflow_id: str, record: AllocationRecord) -> dict[str, dict[str, NodeShare]]:
    holdings: dict[str, dict[str, NodeShare]] = {node.node: {} for node in record.nodes}
    for job, shares in record.holders.items():
        for share in shares:
            holdings.setdefault(share.node, {})[f"{workflow_id}//{job}"] = share
    return holdings


def _catch_up(record: AllocationRecord, run_dir: Path, now: float) -> None:
    """With no scheduler, its end shows in its status file if that is here, and by the clock."""
    status = run_dir / f"log/job/{job_of(record)}/job.status"
    with suppress(OSError):
        if b"\nCYLC_JOB_EXIT=" in status.read_bytes():
            record.ended_at = status.stat().st_mtime
    if record.ended_at is None and record.ends_at and record.ends_at < now:
        record.ended_at, record.cause = record.ends_at, Cause.TIME_LIMIT
    if record.ended_at is not None:
        record.state, record.reason = AllocationState.ENDED, "ended while no scheduler ran"
        record.holders = {}
