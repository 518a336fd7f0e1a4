"""Places 10,000 waiting requests on 1,000 nodes through a real ledger file.

Usage: python benchmarks/placement.py
"""

from __future__ import annotations

import json
import random
import tempfile
import time
from collections import deque
from contextlib import closing
from pathlib import Path

from platforms.model import Alloc, Answer, FreeGrant, Granted, Platform, Resources, RunInfo
from platforms.resources import admin
from platforms.resources.account import Account
from platforms.resources.calls import DeclarePlatforms, JoinLedger, LedgerCall
from platforms.resources.layout import LedgerPaths

SINGLE_FREES = 200
BATCH = 100


def _requests(count: int) -> list[Alloc]:
    """72 shapes, about five times as much as 1,000 nodes hold at once."""
    choose = random.Random(0).choice
    return [
        Alloc(
            str(number),
            f"1/task{number}",
            "lab",
            Resources(choose((1, 1, 1, 2, 4)), choose((8, 16, 32, 48)), choose((0, 1)), 2**34),
            priority=choose((8, 16, 24)),
            cycle_order=number // 1000,
            time_limit_seconds=choose((600, 3600, None)),
        )
        for number in range(count)
    ]


def _granted(answers: list[Answer]) -> list[str]:
    return [answer.grant.ticket for answer in answers if isinstance(answer, Granted)]


def measure(requests: int = 10_000, nodes: int = 1_000) -> dict[str, float]:
    """Queue everything, then free grants, oldest first, until every request has been placed."""
    rack = {"hosts": f"n[1-{nodes}]", "cores": 96, "gpus": 4, "memory": 2**38}
    lab = Platform("lab", ("localhost",), "localhost", "background", {"nodes": {"rack": rack}})
    allocs = _requests(requests)
    with (
        tempfile.TemporaryDirectory() as root,
        closing(Account(LedgerPaths(Path(root)), RunInfo("bench", root, ()))) as account,
    ):
        running: deque[str] = deque()

        def step(*calls: LedgerCall) -> int:
            tickets = _granted(account.step(calls, time.time()))
            running.extend(tickets)
            return len(tickets)

        step(DeclarePlatforms((lab,), time.time()), JoinLedger((), ()))
        start, wall_start = time.process_time(), time.perf_counter()
        placed = step(*allocs)
        filled = time.process_time()
        waiting = requests - placed
        for _ in range(SINGLE_FREES):
            placed += step(FreeGrant(running.popleft()))
        singly_freed = time.process_time()
        while placed < requests:
            batch = [running.popleft() for _ in range(min(BATCH, len(running)))]
            if not batch:
                raise RuntimeError("requests wait on an idle platform")
            placed += step(*map(FreeGrant, batch))
        seconds, wall_seconds = time.process_time() - start, time.perf_counter() - wall_start
        if faults := admin.view(Path(root), [lab]).double_bookings:
            raise RuntimeError(faults[0])
    return {
        "placements_per_cpu_second": round(placed / seconds),
        "placements_per_second": round(placed / wall_seconds),
        "waiting_after_first_pass": waiting,
        "single_free_cpu_milliseconds": round((singly_freed - filled) / SINGLE_FREES * 1000, 2),
    }


if __name__ == "__main__":
    print(json.dumps(measure()))
