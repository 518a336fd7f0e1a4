"""Finds every process of a job on this machine. shell/census.sh does the same for the agent.

A job's shell puts a tag in its soft limit on file locks. Linux enforces no such limit, and passes
it on through `fork`, `setsid` and `env -i`. A scheduler takes a tag of its own, so what it starts
belongs to no job. A process with no tag, as in a job of release 0.1.0, goes by the job folder in
its command line or environment, or else by its parent.
"""

from __future__ import annotations

import math
import os
import resource
import signal
import time
from collections import defaultdict
from contextlib import suppress

from platforms import proc
from platforms.hosts.background import Life, Process

RLIMIT_LOCKS = 10
# Above any real limit.
TAG_BASE = 1 << 62
# Reading all of /proc is slow, so for this long only new processes are read.
FRESH_SECONDS = 1.0
MOST_ROUNDS = 20
SCHEDULER = "scheduler"

# A tag, a job's folder, SCHEDULER, or empty for a process that shows none of them.
Label = int | str


def tag(pid: int, start_ticks: str) -> int:
    """Of the job or scheduler that this process leads."""
    return TAG_BASE | int(start_ticks) << 22 | pid


def leave_enclosing_job() -> None:
    """For a scheduler: if a job has started it, the end of that job is not its own."""
    os.environ.pop("CYLC_TASK_LOG_DIR", None)
    own = tag(os.getpid(), proc.start_ticks(os.getpid()))
    # A site that sets a hard limit leaves no room for tags.
    with suppress(ValueError):
        resource.setrlimit(RLIMIT_LOCKS, (own, resource.RLIM_INFINITY))


class Census:
    """For processes of this boot. Its methods raise OSError if /proc cannot be read."""

    def __init__(self) -> None:
        self._begun_at = -math.inf
        self._labels: dict[int, Label] = {}
        self._starts: dict[int, str] = {}
        self._groups: dict[int, int] = {}
        self._by_label: dict[Label, set[int]] = defaultdict(set)
        self._by_leader: dict[int, set[int]] = defaultdict(set)
        # A member stays one when the parent or leader that proved it has ended.
        self._known: dict[Process, dict[int, str]] = {}

    def probe(self, folder: str, leader: Process) -> Life:
        if is_alive(leader.pid, leader.start_ticks):
            return Life.ALIVE
        return Life.GONE if self._members(folder, leader) is None else Life.LEADERLESS

    def signal(self, folder: str, leader: Process, number: signal.Signals) -> None:
        members = self._members(folder, leader)
        if members is None:
            return
        # A group goes at once, so that none of it can fork out of reach.
        groups, others = self._own_groups(folder, leader), []
        for pid, start_ticks in members.items():
            if (found := proc.stat(pid)) and found.start_ticks == start_ticks:
                if found.group == leader.pid:
                    groups.add(leader.pid)
                elif found.group not in groups:
                    others.append(pid)
        # The wrapper first, so that it records the signal and not its script's failure.
        in_order = sorted(groups, key=lambda group: group != leader.pid)
        for target in [*(-group for group in in_order), *others]:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(target, number)
                os.kill(target, signal.SIGCONT)

    def _own_groups(self, folder: str, leader: Process) -> set[int]:
        """Those in which a process with the job's tag was just seen, and no stranger lives."""
        candidates = self._candidates(folder, leader)
        tagged = self._by_label.get(tag(leader.pid, leader.start_ticks), set())
        return {
            group
            for group in {self._groups[pid] for pid in tagged if pid in candidates}
            if group > 1
            and not any(
                self._groups[pid] == group and is_alive(pid, self._starts[pid])
                for pid in self._by_leader[group] - candidates.keys()
            )
        }

    def _members(self, folder: str, leader: Process) -> dict[int, str] | None:
        """The start of each live member, by ID. None is proof that there is none."""
        if time.monotonic() - self._begun_at > FRESH_SECONDS:
            for table in (
                self._labels,
                self._starts,
                self._groups,
                self._by_label,
                self._by_leader,
            ):
                table.clear()
            self._read_new()
            self._begun_at = time.monotonic()
        checked: dict[int, str] = {}
        for _ in range(MOST_ROUNDS):
            complete = self._read_new()
            found = self._candidates(folder, leader)
            if live := {pid: start for pid, start in found.items() if is_alive(pid, start)}:
                self._known[leader] = live
                return live
            # One that has ended since the listing may have forked first.
            if complete and found == checked:
                self._known.pop(leader, None)
                return None
            checked = found
        return {}

    def _candidates(self, folder: str, leader: Process) -> dict[int, str]:
        own = tag(leader.pid, leader.start_ticks)
        found = dict(self._known.get(leader, {}))
        for pid in self._by_label.get(folder, set()) | self._by_label.get(own, set()):
            # It may have become a scheduler since it was read.
            limit, start = proc.lock_limit(pid), self._starts[pid]
            if (limit == own or limit < TAG_BASE) and int(start) >= int(leader.start_ticks):
                found[pid] = start
        # The leader's ID may have passed to a stranger, so its group counts only with a witness.
        group = self._by_leader.get(leader.pid, set())
        if proc.start_ticks(leader.pid) == leader.start_ticks:
            found[leader.pid] = leader.start_ticks
        if any(found.get(pid) == self._starts[pid] for pid in group):
            found |= {pid: self._starts[pid] for pid in group}
        return found

    def _read_new(self) -> bool:
        """Returns False if a process ended before it could be read."""
        outcomes = [self._read(pid) for pid in proc.all_pids() - self._labels.keys()]
        return all(outcomes)

    def _read(self, pid: int) -> bool:
        if pid in self._labels:
            return True
        self._labels[pid] = ""
        user = proc.user(pid)
        if user is not None and os.geteuid() not in (0, user):
            return True
        label = _own_label(pid)
        inherited = "" if label else proc.variable(pid, "CYLC_TASK_LOG_DIR")
        if (found := proc.stat(pid)) is None:
            return False
        if not label and found.parent:
            self._read(found.parent)
            parents = self._labels[found.parent]
            # What a scheduler starts has the variables of the job that started the scheduler.
            label = parents if parents == SCHEDULER else inherited or parents
        label = label or inherited
        self._labels[pid], self._starts[pid] = label, found.start_ticks
        self._groups[pid] = found.group
        self._by_label[label].add(pid)
        self._by_leader[found.group].add(pid)
        self._by_leader[found.session].add(pid)
        return found.alive


def is_alive(pid: int, start_ticks: str) -> bool:
    found = proc.stat(pid)
    return found is not None and found.alive and found.start_ticks == start_ticks


def _own_label(pid: int) -> Label:
    if (limit := proc.lock_limit(pid)) >= TAG_BASE:
        return limit
    match proc.arguments(pid):
        case [_, "-P", "-m", module, *_] if module.startswith("workflow.scheduler."):
            return SCHEDULER
        case [*_, "bash", "-l", file] | ["bash", file, "chosen"] if file.endswith("/job"):
            return file.removesuffix("/job")
    return ""
