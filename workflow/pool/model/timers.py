"""Timers, each named by a kind and a subject. Setting one again moves it."""

import heapq
from collections.abc import Callable, Hashable
from enum import StrEnum
from typing import Any


class Timer(StrEnum):
    """Those that end in "timeout" are named as their settings are."""

    # Of a task.
    RETRY = "retry"
    EXPIRE = "expire"
    # Of a signature.
    XTRIGGER_CALL = "xtrigger call"
    CLOCK_TRIGGER = "clock trigger"
    # Of a job.
    SIMULATED_END = "simulated end"
    SUBMISSION_TIMEOUT = "submission timeout"
    EXECUTION_TIMEOUT = "execution timeout"
    # Of a series of deadlines, and of a task whose job has not been heard from.
    DEADLINE = "deadline"
    DEADLINE_RECHECK = "deadline recheck"
    # Of the run.
    DEADLINE_REVIEW = "deadline review"
    HANDLER_PACE = "handler pace"
    WORKFLOW_TIMEOUT = "workflow timeout"
    STALL_TIMEOUT = "stall timeout"
    INACTIVITY_TIMEOUT = "inactivity timeout"
    RESTART_TIMEOUT = "restart timeout"
    STOP_TIME = "stop time"


Key = tuple[Timer, Hashable]
_TIMES_OF_DAY = (Timer.EXPIRE, Timer.DEADLINE, Timer.CLOCK_TRIGGER, Timer.STOP_TIME)


class Timers:
    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Key]] = []
        self._entries: dict[Key, tuple[float, int, Key]] = {}
        self._count = 0
        self._handlers: dict[Timer, Callable[[Any], object]] = {}

    def __bool__(self) -> bool:
        return bool(self._entries)

    def on(self, kind: Timer, handler: Callable[[Any], object]) -> None:
        """The handler is given the subject of each timer of this kind that comes due."""
        self._handlers[kind] = handler

    def set(self, kind: Timer, subject: Hashable, when: float) -> None:
        self._count += 1
        key = (kind, subject)
        self._entries[key] = entry = (when, self._count, key)
        heapq.heappush(self._heap, entry)
        # Cancelled entries stay in the heap until they surface, or outnumber the rest.
        if len(self._heap) > 2 * len(self._entries) + 64:
            self._heap = sorted(self._entries.values())

    def cancel(self, kind: Timer, subject: Hashable = None) -> None:
        self._entries.pop((kind, subject), None)

    def when(self, kind: Timer, subject: Hashable = None) -> float | None:
        entry = self._entries.get((kind, subject))
        return entry[0] if entry else None

    def all_of(self, kind: Timer) -> list[tuple[Any, float]]:
        return [(key[1], when) for when, _, key in self._entries.values() if key[0] is kind]

    def shift(self, seconds: float) -> None:
        """When the wall clock is stepped, a span keeps its length and a time of day stays put."""
        for when, _, (kind, subject) in sorted(self._entries.values()):
            if kind not in _TIMES_OF_DAY:
                self.set(kind, subject, when + seconds)

    def earliest(self) -> float | None:
        heap = self._heap
        while heap and self._entries.get(heap[0][2]) is not heap[0]:
            heapq.heappop(heap)
        return heap[0][0] if heap else None

    def fire(self, now: float, most: int) -> int:
        """Call the handlers of up to `most` timers that are due. Returns how many."""
        fired = 0
        while fired < most and (earliest := self.earliest()) is not None and earliest <= now:
            kind, subject = key = heapq.heappop(self._heap)[2]
            del self._entries[key]
            self._handlers[kind](subject)
            fired += 1
        return fired
