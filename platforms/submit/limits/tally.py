"""Shares `max submitted jobs` among the runs of one machine. Times are seconds since the epoch."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from msgspec import Meta

# A run that says nothing for this long has died or is frozen, and loses its place.
SILENT_SECONDS = 30.0
# An older count may miss jobs from other login nodes.
FRESH_SECONDS = 5.0

Jobs = Annotated[int, Meta(ge=0)]


class Count(NamedTuple):
    """All of the user's jobs, by the batch system's word."""

    jobs: Jobs = 0
    asked_at: float = 0
    answered_at: float = 0


class Demand(NamedTuple):
    """One run's jobs on the platform."""

    at: float
    # Pairs of a priority and how many jobs wait with it.
    waiting: tuple[tuple[int, Jobs], ...] = ()
    # Those that have been given room, and have had no answer yet.
    sending: Jobs = 0
    live: Jobs = 0


@dataclass
class Tally:
    count: Count = field(default_factory=Count)
    # When jobs were submitted that the count may have missed, and how many.
    sent: list[tuple[float, Jobs]] = field(default_factory=list)
    runs: dict[str, Demand] = field(default_factory=dict)

    def hear(self, run: str, demand: Demand, sent: int, count: Count | None) -> None:
        """`sent` is how many it has submitted since it last said."""
        now = demand.at
        self.runs[run] = demand
        for name, other in list(self.runs.items()):
            if abs(now - other.at) > SILENT_SECONDS:
                sent += self.runs.pop(name).sending
        if not (demand.waiting or demand.sending or demand.live):
            del self.runs[run]
        # What lies in the future is from before the clock was set back.
        if count and not count.asked_at < self.count.asked_at <= now:
            self.count = count
        self.sent = [
            (min(at, now), jobs)
            for at, jobs in [*self.sent, (now, sent)]
            if jobs and at >= self.count.asked_at
        ]

    def is_fresh(self, now: float) -> bool:
        return abs(now - self.count.answered_at) <= FRESH_SECONDS

    @property
    def live(self) -> int:
        return sum(each.live for each in self.runs.values())

    def submitted(self) -> int:
        """Never too low, unless jobs have come from elsewhere since the count."""
        return self.count.jobs + sum(jobs for _, jobs in self.sent)

    def take(self, run: str, room: int) -> int:
        """The run's share of the room, which then counts as being sent.

        Higher priority goes first. Among equals, the run with the fewest jobs does.
        """
        room -= sum(each.sending for each in self.runs.values())
        waiting = {name: Counter(dict(each.waiting)) for name, each in self.runs.items()}
        held = {name: each.live + each.sending for name, each in self.runs.items()}
        taken = 0
        while room > 0 and waiting.get(run):
            first = max(
                (name for name in waiting if waiting[name]),
                key=lambda name: (max(waiting[name]), -held[name], name),
            )
            waiting[first] -= Counter([max(waiting[first])])
            held[first] += 1
            taken += first == run
            room -= 1
        if taken:
            own = self.runs[run]
            left = tuple(waiting[run].items())
            self.runs[run] = own._replace(waiting=left, sending=own.sending + taken)
        return taken
