"""Deadlines, each named by a kind and a subject. Setting one again moves it."""

import heapq
from collections.abc import Hashable
from typing import Any

Key = tuple[str, Any]


class Timers:
    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Key]] = []
        self._entries: dict[Key, tuple[float, int, Key]] = {}
        self._count = 0

    def __bool__(self) -> bool:
        return bool(self._entries)

    def set(self, kind: str, subject: Hashable, when: float) -> None:
        self._count += 1
        key = (kind, subject)
        self._entries[key] = entry = (when, self._count, key)
        heapq.heappush(self._heap, entry)
        # Cancelled entries stay in the heap until they surface, or outnumber the rest.
        if len(self._heap) > 2 * len(self._entries) + 64:
            self._heap = sorted(self._entries.values())

    def cancel(self, kind: str, subject: Hashable = None) -> None:
        self._entries.pop((kind, subject), None)

    def when(self, kind: str, subject: Hashable = None) -> float | None:
        entry = self._entries.get((kind, subject))
        return entry[0] if entry else None

    def pending(self) -> list[tuple[Key, float]]:
        return [(key, when) for when, _, key in sorted(self._entries.values())]

    def earliest(self) -> float | None:
        heap = self._heap
        while heap and self._entries.get(heap[0][2]) is not heap[0]:
            heapq.heappop(heap)
        return heap[0][0] if heap else None

    def pop_due(self, now: float) -> Key | None:
        earliest = self.earliest()
        if earliest is None or earliest > now:
            return None
        key = heapq.heappop(self._heap)[2]
        del self._entries[key]
        return key
