"""A short proof that a job which this process started has left nothing running.

Whatever outlives the job's shell is an orphan, or descends from one, and Linux gives an orphan to
one of our ancestors. shell/agent_node.sh does the same in an allocation.
"""

from __future__ import annotations

import math
import os
import time
from collections.abc import Container
from contextlib import suppress

from platforms import proc

# No process ID is used twice in this time.
FRESH_SECONDS = 1.0
# One read gives up to a page, so a listing this long may have been cut short.
LONGEST_LISTING_BYTES = 4_000


class Orphans:
    def __init__(self) -> None:
        # Open lists of the children of this process and of its ancestors, nearest first.
        self._lists: list[int] | None = None
        self._starts: dict[int, float] = {}
        self._cleared_at = -math.inf

    def are_all_older(self, start_ticks: str, own_children: Container[int]) -> bool:
        """Ask once the job's shell has ended. False proves nothing."""
        if time.monotonic() - self._cleared_at > FRESH_SECONDS:
            self._cleared_at, self._starts = time.monotonic(), {}
        with suppress(OSError):
            pids = self._read_lists()
            if pids is not None:
                pids = {pid for pid in pids if pid not in own_children}
                self._starts |= {pid: _start_of(pid) for pid in pids - self._starts.keys()}
                return max(map(self._starts.__getitem__, pids), default=0) < int(start_ticks)
        return False

    def close(self) -> None:
        lists, self._lists = self._lists or [], []
        for descriptor in lists:
            os.close(descriptor)

    def _read_lists(self) -> set[int] | None:
        if self._lists is None:
            self._open_lists()
        words = []
        # In this order, since the children of one that ends go to those after it.
        for descriptor in self._lists or ():
            text, again = (os.pread(descriptor, LONGEST_LISTING_BYTES, 0) for _ in range(2))
            # A listing may skip a child if another ends meanwhile.
            if text != again or len(text) == LONGEST_LISTING_BYTES:
                return None
            words += text.split()
        return set(map(int, words)) if self._lists else None

    def _open_lists(self) -> None:
        """All or none: a site may hide other users' processes."""
        self._lists, pid = [], os.getpid()
        with suppress(OSError):
            while found := proc.stat(pid):
                self._lists.append(proc.open_children(pid))
                if pid == 1:
                    return
                # A parent outside the container shows as 0.
                pid = found.parent or 1
        self.close()


def _start_of(pid: int) -> float:
    """One that has gone may have forked first, so it counts as new."""
    found = proc.stat(pid)
    return int(found.start_ticks) if found else math.inf
