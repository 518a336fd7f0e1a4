"""Processes of this machine, as /proc shows them."""

from __future__ import annotations

import math
import os
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from platforms.hosts.background import Life, Process

Label = TypeVar("Label")
# Places in /proc/<pid>/stat, counted from after the name.
STATE, GROUP, THREADS, START_TICKS = 0, 2, 17, 19
# The wrapper, its subshell and a short pipeline.
PROCESSES_PER_JOB = 4
PROCESSES_SPARED = 16
# Under a limit above this, the user's other processes are not worth counting.
AMPLE_PROCESSES = 20_000
CENSUS_SECONDS = 0.1


class Children(Generic[Label]):
    """Processes that we started. Reaping them leaves asyncio's own children alone."""

    def __init__(self) -> None:
        self._labels: dict[int, Label] = {}

    def __len__(self) -> int:
        return len(self._labels)

    def __contains__(self, pid: int) -> bool:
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
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor > 2:
            with suppress(OSError):
                os.set_inheritable(descriptor, False)


def start_ticks(pid: int) -> str:
    fields = _stat(pid)
    return fields[START_TICKS] if fields else "0"


class Groups:
    """Process groups. Finding their members reads all of /proc, so one census serves many."""

    def __init__(self) -> None:
        self._has_life: dict[str, bool] = {}
        self._counted_at = -math.inf

    def probe(self, process: Process) -> Life:
        """For a process of this boot. A zombie counts as gone."""
        if fields := _stat(process.pid):
            if fields[START_TICKS] != process.start_ticks:
                return Life.GONE
            if fields[STATE] != "Z":
                return Life.ALIVE
        try:
            os.killpg(process.pid, 0)
        except (ProcessLookupError, PermissionError):
            return Life.GONE
        group = str(process.pid)
        if group not in self._has_life or time.monotonic() - self._counted_at > CENSUS_SECONDS:
            self._count()
        return Life.LEADERLESS if self._has_life.get(group) else Life.GONE

    def _count(self) -> None:
        has_life: dict[str, bool] = {}
        for pid in _all_pids():
            if fields := _stat(pid):
                has_life[fields[GROUP]] = has_life.get(fields[GROUP]) or fields[STATE] != "Z"
        self._has_life, self._counted_at = has_life, time.monotonic()


def room_for_jobs() -> int:
    """How many jobs fit the limits on processes. More would start, then fail for want of one."""
    room = sys.maxsize
    limit, _ = resource.getrlimit(resource.RLIMIT_NPROC)
    if limit != resource.RLIM_INFINITY and os.getuid() != 0:
        room = limit - (_own_threads() if limit < AMPLE_PROCESSES else 0)
    with suppress(OSError, ValueError):
        in_use = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
        for name in ("pid_max", "threads-max"):
            room = min(room, int(Path("/proc/sys/kernel", name).read_text()) - in_use)
    for group in _control_groups():
        with suppress(OSError, ValueError):
            most, used = (int((group / f"pids.{name}").read_text()) for name in ("max", "current"))
            room = min(room, most - used)
    return max(1, (room - PROCESSES_SPARED) // PROCESSES_PER_JOB)


def _control_groups() -> Iterator[Path]:
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in ("", "pids"):
                for group in (Path(path), *Path(path).parents):
                    yield Path(f"/sys/fs/cgroup/{controller}{group}")


def _own_threads() -> int:
    count = 0
    for pid in _all_pids():
        with suppress(OSError):
            if os.stat(f"/proc/{pid}").st_uid == os.getuid() and (fields := _stat(pid)):
                count += int(fields[THREADS])
    return count


def _all_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdecimal()]


def _stat(pid: int) -> list[str]:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            return file.read(1024).rpartition(b") ")[2].decode().split()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return []
