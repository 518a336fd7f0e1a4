"""The scheduler's own children, and how many more there is room for."""

from __future__ import annotations

import os
import resource
import sys
from contextlib import suppress
from functools import cache
from typing import Generic, TypeVar

from platforms import proc

Label = TypeVar("Label")
# The wrapper, its subshell and a short pipeline.
PROCESSES_PER_JOB = 4
PROCESSES_SPARED = 16
# Under a limit above this, the user's other processes are not worth counting.
AMPLE_PROCESSES = 20_000


class Children(Generic[Label]):
    """Processes that we started. Reaping them leaves asyncio's own children alone."""

    def __init__(self) -> None:
        self._labels: dict[int, Label] = {}

    def __len__(self) -> int:
        return len(self._labels)

    def __contains__(self, pid: object) -> bool:
        return pid in self._labels

    def add(self, pid: int, label: Label) -> None:
        self._labels[pid] = label

    def reap(self) -> list[Label]:
        ended = []
        while self._labels:
            try:
                first = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
                if first is None:
                    break
                ours = first.si_pid in self._labels
            except ChildProcessError:
                ours = False
            # Another's child hides the rest from view, so then ask after each of ours.
            for pid in [first.si_pid] if ours and first else list(self._labels):
                with suppress(ChildProcessError):
                    if os.waitpid(pid, os.WNOHANG)[0] == 0:
                        continue
                ended.append(self._labels.pop(pid))
            if not ours:
                break
        return ended


def keep_descriptors_from_children() -> None:
    """A job that held a pipe of whoever started the scheduler would keep them waiting."""
    for descriptor in proc.own_descriptors():
        if descriptor > 2:
            with suppress(OSError):
                os.set_inheritable(descriptor, False)


def pin(pid: int, cores: tuple[int, ...]) -> None:
    """Keep a new job to its cores, if this machine has them. The job checks that for itself."""
    if cores and max(cores) < _cores_online():
        with suppress(OSError):
            os.sched_setaffinity(pid, cores)


@cache
def _cores_online() -> int:
    return os.cpu_count() or 0


def room_for_jobs() -> int:
    """How many jobs fit the limits on processes. More would start, then fail for want of one."""
    room = sys.maxsize
    limit, _ = resource.getrlimit(resource.RLIMIT_NPROC)
    if limit != resource.RLIM_INFINITY and os.getuid() != 0:
        room = limit - (_own_threads() if limit < AMPLE_PROCESSES else 0)
    with suppress(OSError, ValueError):
        room = min(room, proc.spare_threads())
    for group in proc.control_groups():
        with suppress(OSError, ValueError):
            most, used = (int((group / f"pids.{name}").read_text()) for name in ("max", "current"))
            room = min(room, most - used)
    return max(1, (room - PROCESSES_SPARED) // PROCESSES_PER_JOB)


def _own_threads() -> int:
    own = (pid for pid in proc.all_pids() if proc.user(pid) == os.getuid())
    return sum(found.threads for found in map(proc.stat, own) if found)
