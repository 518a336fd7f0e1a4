"""An event loop on virtual time. It never waits: with nothing ready, it jumps to the next timer."""

import asyncio
import heapq
from collections import deque

from platforms.concurrency import FAILED_TASK


class Call:
    __slots__ = ("args", "callback", "process")

    def __init__(self, callback, args, process):
        self.callback, self.args, self.process = callback, args, process

    def cancel(self):
        self.callback = None


class ProcessLoop(asyncio.AbstractEventLoop):
    """One scheduler's share of the world's loop. While it is frozen, its calls are held back."""

    def __init__(self, world_loop, abort):
        """`abort` is called when a background task has failed."""
        self.frozen = False
        self.held_back = []
        self._loop, self._abort = world_loop, abort

    def time(self):
        return self._loop.now

    def get_debug(self):
        return False

    def call_soon(self, callback, *args, context=None):
        return self._loop.call_soon(callback, *args, process=self)

    def call_later(self, delay, callback, *args, context=None):
        return self.call_at(self._loop.now + delay, callback, *args)

    def call_at(self, when, callback, *args, context=None):
        return self._loop.call_at(when, callback, *args, process=self)

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, work, **options):
        task = asyncio.Task(work, loop=self)
        self._loop.tasks[task] = None
        task.add_done_callback(self._loop.tasks.pop)
        return task

    def call_exception_handler(self, context):
        """Other calls are the garbage collector's, at a moment that no seed decides."""
        if context["message"] == FAILED_TASK:
            self._abort()

    def call_now(self, callback, *args):
        if self.frozen:
            self.call_soon(callback, *args)
            return
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(self)
        try:
            callback(*args)
        finally:
            asyncio._set_running_loop(outer)

    def wake(self):
        self.frozen = False
        self._loop.ready.extend(self.held_back)
        self.held_back.clear()

    def cancel_tasks(self):
        self.wake()
        for task in list(self._loop.tasks):
            if task.get_loop() is self:
                task.cancel()


class VirtualLoop:
    """An exception in a callback ends `run_until`. It also stands in for the `time` module."""

    def __init__(self, now):
        self.now = now
        self.tasks = {}
        self.ready = deque()
        self._timers = []
        self._count = 0

    def time(self):
        return self.now

    monotonic = time

    def call_soon(self, callback, *args, process=None):
        self.ready.append(call := Call(callback, args, process))
        return call

    def call_later(self, delay, callback, *args):
        return self.call_at(self.now + delay, callback, *args)

    def call_at(self, when, callback, *args, process=None):
        self._count += 1
        heapq.heappush(self._timers, (when, self._count, call := Call(callback, args, process)))
        return call

    def run_until(self, done, most_calls):
        """False if it ran out of calls, or of anything to do."""
        ready, timers = self.ready, self._timers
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
                if call.process and call.process.frozen:
                    call.process.held_back.append(call)
                elif call.callback:
                    asyncio._set_running_loop(call.process)
                    call.callback(*call.args)
            return False
        finally:
            asyncio._set_running_loop(None)

    def close(self):
        """Unwind every coroutine now, so that none is left for the garbage collector."""
        self._timers.clear()
        while self.tasks:
            for process in dict.fromkeys(task.get_loop() for task in self.tasks):
                process.cancel_tasks()
            try:
                self.run_until(lambda: True, 100_000)
            except Exception:
                # The run's verdict has been given; this is only its aftermath.
                continue
