"""One run's dealings with the tally of a platform that has `max submitted jobs`."""

from __future__ import annotations

import asyncio
import os
import time
from collections import Counter
from pathlib import Path

from platforms.submit.limits import tally_file
from platforms.submit.limits.counting import Counting
from platforms.submit.limits.tally import SILENT_SECONDS, Demand


class Share:
    def __init__(self, run_root: Path, workflow_id: str, platform: str) -> None:
        # Whether the run last got less than it asked for.
        self.is_short = False
        self._path = tally_file.tally_path(run_root, platform)
        # A scheduler that was killed may have left jobs on their way, so each has its own entry.
        self._run = f"{workflow_id} {os.getpid()}"
        # Jobs submitted since the tally last heard.
        self._untold = 0
        self._live_in_tally = 0
        self._locked_out_since: float | None = None

    def add(self, jobs: int) -> None:
        self._untold += jobs

    async def take(
        self, limit: int, wanted: Counter[int], sending: int, live: int, counting: Counting
    ) -> int:
        """`wanted` is by priority. A run that is sending keeps its place, and takes nothing.

        Raises BlockingIOError or Doubt.
        """
        demand = Demand(time.time(), tuple(wanted.items()), sending, live)
        sent, count, can_count = self._untold, counting.latest, counting.is_possible
        must_wait = sending or counting.may_be_down

        def exchange() -> tuple[int | None, int]:
            with tally_file.editing(self._path) as tally:
                tally.hear(self._run, demand, sent if can_count else 0, count)
                if must_wait or (can_count and not tally.is_fresh(demand.at)):
                    return None, tally.live
                submitted = tally.submitted() if can_count else tally.live
                return tally.take(self._run, limit - submitted), tally.live

        try:
            taken, live_in_tally = await asyncio.to_thread(exchange)
        except BlockingIOError:
            await self._outwait_frozen_editor()
            raise
        self._locked_out_since = None
        self._untold -= sent
        if live_in_tally < self._live_in_tally:
            counting.hurry()
        self._live_in_tally = live_in_tally
        if taken is not None or not wanted:
            self.is_short = (taken or 0) < wanted.total()
        return taken or 0

    async def _outwait_frozen_editor(self) -> None:
        now = asyncio.get_running_loop().time()
        if self._locked_out_since is None:
            self._locked_out_since = now
        elif now - self._locked_out_since > SILENT_SECONDS:
            self._locked_out_since = None
            await asyncio.to_thread(tally_file.discard, self._path)
