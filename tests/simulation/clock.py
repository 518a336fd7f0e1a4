"""An event loop on virtual time. It never waits: with nothing ready, it jumps to the next timer."""

import asyncio
import heapq
from collections import deque

from platforms.concurrency import FAILED_TASK


class Call:
    __slots__ = ("args", "callback")

    def __init__(self, callback, args):
        self.callback, self.args = callback, args

    def cancel(self):
        self.callback = None


class VirtualLoop(asyncio.AbstractEventLoop):
    """An exception in a callback ends `run_until`. It also stands in for the `time` module."""

    def __init__(self, now, abort):
        """`abort` is called when a background task has failed."""
        self._abort = abort
        self.now = now
        self.tasks = {}
        self._ready = deque()
        self._timers = []
        self._count = 0

    def time(self):
        return self.now

    monotonic = time

    def get_debug(self):
        return False

    def call_soon(self, callback, *args, context=None):
        self._ready.append(call := Call(callback, args))
        return call

    def call_later(self, delay, callback, *args, context=None):
        return self.call_at(self.now + delay, callback, *args)

    def call_at(self, when, callback, *args, context=None):
        self._count += 1
        heapq.heappush(self._timers, (when, self._count, call := Call(callback, args)))
        return call

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, work, **options):
        task = asyncio.Task(work, loop=self)
        self.tasks[task] = None
        task.add_done_callback(self.tasks.pop)
        return task

    def call_exception_handler(self, context):
        """Other calls are the garbage collector's, at a moment that no seed decides."""
        if context["message"] == FAILED_TASK:
            self._abort()

    def cancel_tasks(self):
        for task in list(self.tasks):
            task.cancel()

    def run_until(self, done, most_calls):
        """False if it ran out of calls, or of anything to do."""
        ready, timers = self._ready, self._timers
        asyncio._set_running_loop(self)
        try:
            for _ in range(most_calls):
                if ready:
                    call = ready.popleft()
                elif done():
                    return True
                elif timers:
                    when, _, call = heapq.heappop(timers)
                    if call.callback and when > self.now:
                        self.now = when
                else:
                    break
                if call.callback:
                    call.callback(*call.args)
            return False
        finally:
            asyncio._set_running_loop(None)

    def close(self):
        """Unwind every coroutine now, so that none is left for the garbage collector."""
        self._timers.clear()
        while self.tasks:
            self.cancel_tasks()
            try:
                self.run_until(lambda: True, 100_000)
            except Exception:
                # The run's verdict has been given; this is only its aftermath.
                continue
