"""What a whole process costs, and the floor: login shells with no scheduler at all."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple, TypeVar

PATIENCE_SECONDS = 600
Found = TypeVar("Found")


class Failure(Exception):
    """The work was not done, so there is no figure."""


class Usage(NamedTuple):
    seconds: float
    # With the children that it waited for.
    cpu_seconds: float
    megabytes: float


def measure(command: Sequence[object], environment: Mapping[str, str]) -> Usage:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as said:
        began = time.perf_counter()
        child = subprocess.Popen(
            words, env=environment, stdin=subprocess.DEVNULL, stdout=said, stderr=said
        )
        try:
            _, status, used = os.wait4(child.pid, 0)
        except BaseException:
            child.kill()
            child.wait()
            raise
        seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            said.seek(0)
            ending = said.read()[-1000:].decode(errors="replace")
            raise Failure(f"{' '.join(words)} exited with {child.returncode}:\n{ending}")
    return Usage(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)


def typical(usages: Iterable[Usage]) -> Usage:
    return Usage(*map(median, zip(*usages, strict=True)))


def floor(count: int, at_once: int, environment: Mapping[str, str]) -> float:
    """Seconds for this many bare `bash -l -c true`."""
    bash = shutil.which("bash") or "/bin/bash"
    began = time.perf_counter()
    running: set[int] = set()
    while count or running:
        if count and len(running) < at_once:
            running.add(os.posix_spawn(bash, ["bash", "-l", "-c", "true"], environment))
            count -= 1
        else:
            running.discard(os.wait()[0])
    return time.perf_counter() - began


def cores() -> int:
    return len(os.sched_getaffinity(0))


def until(condition: Callable[[], Found | None], what: str) -> Found:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(0.05)
    return found


def tree_cpu_seconds(root: int, leave_out: Callable[[int], bool]) -> float:
    """CPU time so far of a live process, its live descendants and all that they waited for."""
    children: dict[int, list[int]] = {}
    ticks: dict[int, int] = {}
    for entry in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = entry.read_text().rpartition(") ")[2].split()
        except OSError:
            continue
        pid = int(entry.parent.name)
        children.setdefault(int(fields[1]), []).append(pid)
        ticks[pid] = sum(map(int, fields[11:15]))
    family = [root]
    for pid in family:
        family += [child for child in children.get(pid, ()) if not leave_out(child)]
    return sum(ticks[pid] for pid in family) / os.sysconf("SC_CLK_TCK")
