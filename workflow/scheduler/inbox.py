"""Where stimuli wait for the main loop, and where the loop sleeps."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable

from platforms.model import Accepted, Freed, Routed, Started
from workflow.pool.model.messages import ClockStepped, Request, Stimulus

log = logging.getLogger(__name__)

# Bounds a step, and with it the time for which a command or a query waits.
BATCH = 1000
# Deadlines are on the wall clock, which may be stepped, and sleeps on one that is not. A long
# sleep is therefore taken in parts. The pool is not disturbed between them.
LONGEST_SLEEP_SECONDS = 5.0
NOTABLE_STEP_SECONDS = 2.0
# How long a job's submission and start wait for other news, so that a short job takes one step.
LINGER_SECONDS = 0.025
# Whoever waits for a route's commit says so, and the cores of a grant that is freed have gone on.
_CAN_LINGER = (Routed, Accepted, Started, Freed)


def _since_boot() -> float:
    """Unlike the monotonic clock, it counts the time for which the machine is suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class Inbox:
    def __init__(
        self, clock: Callable[[], float] = time.time, steady: Callable[[], float] = _since_boot
    ) -> None:
        self._clock = clock
        self._steady = steady
        self._reports: deque[Stimulus] = deque()
        # A queue of their own, so that a flood of reports cannot delay a command.
        self._requests: deque[Request] = deque()
        self._received = 0
        self._taken = 0
        self._committed = 0
        self._barriers: deque[tuple[int, asyncio.Future[None]]] = deque()
        self._sleeper: asyncio.Future[None] | None = None
        self._linger: asyncio.TimerHandle | None = None
        self._is_due = False
        self._closed = False
        self._offset = clock() - steady()

    def put(self, stimulus: Stimulus) -> None:
        self._reports.append(stimulus)
        self._received += 1
        if not isinstance(stimulus, _CAN_LINGER):
            self._hurry()
        elif not (self._linger or self._is_due):
            self._linger = asyncio.get_running_loop().call_later(LINGER_SECONDS, self._hurry)

    def put_request(self, request: Request) -> None:
        self._requests.append(request)
        self._wake()

    async def take(self, until: float | None) -> list[Stimulus]:
        """The next batch. It is empty only if the deadline has come."""
        # Even a loop that always has work lets sockets, signals and children be heard.
        if not await self._sleep(until):
            await asyncio.sleep(0)
        batch = [self._reports.popleft() for _ in range(min(BATCH, len(self._reports)))]
        self._taken += len(batch)
        self._is_due = bool(self._reports)
        if self._linger:
            self._linger.cancel()
            self._linger = None
        # First, so that it moves only the deadlines that were set by the old clock.
        if seconds := self._clock_step():
            log.warning("the clock has stepped by %+.0f s", seconds)
            self._offset += seconds
            batch.insert(0, ClockStepped(seconds))
        batch += [self._requests.popleft() for _ in range(min(BATCH, len(self._requests)))]
        return batch

    def mark_committed(self) -> None:
        """All that was taken has been committed."""
        self._committed = self._taken
        while self._barriers and self._barriers[0][0] <= self._committed:
            _, barrier = self._barriers.popleft()
            if not barrier.done():
                barrier.set_result(None)

    async def committed(self) -> None:
        """Return once all that has been put is committed. Cancelled if it never will be."""
        if self._closed:
            raise asyncio.CancelledError
        if self._committed < self._received:
            barrier: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            self._barriers.append((self._received, barrier))
            self._hurry()
            await barrier

    def close(self) -> None:
        self._closed = True
        while self._barriers:
            self._barriers.pop()[1].cancel()

    def left_over(self) -> list[Stimulus]:
        return list(self._reports)

    async def _sleep(self, until: float | None) -> bool:
        loop = asyncio.get_running_loop()
        slept = False
        while not self._is_due and not self._requests:
            timer = None
            if until is not None:
                if self._clock_step() or (seconds := until - self._clock()) <= 0:
                    break
                timer = loop.call_later(min(seconds, LONGEST_SLEEP_SECONDS), self._wake)
            self._sleeper = loop.create_future()
            try:
                await self._sleeper
            finally:
                self._sleeper = None
                if timer:
                    timer.cancel()
            slept = True
        return slept

    def _hurry(self) -> None:
        self._is_due = bool(self._reports)
        self._wake()

    def _wake(self) -> None:
        if self._sleeper and not self._sleeper.done():
            self._sleeper.set_result(None)

    def _clock_step(self) -> float:
        before, now, after = self._steady(), self._clock(), self._steady()
        seconds = now - after - self._offset
        # Being frozen between the readings is not a step.
        return seconds if abs(seconds) > NOTABLE_STEP_SECONDS + after - before else 0.0
