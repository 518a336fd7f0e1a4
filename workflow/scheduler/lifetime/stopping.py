"""Stops that no client asked for: signals, and faults that the run cannot go on with."""

from __future__ import annotations

import asyncio
import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from workflow.base.commands import Stop
from workflow.base.states import StopMode
from workflow.pool.model.messages import Fault
from workflow.scheduler.broker import Desk
from workflow.scheduler.inbox import Inbox

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stopper:
    """Jobs are always left running, for the next scheduler to adopt."""

    def __init__(self, desk: Desk, inbox: Inbox) -> None:
        self._desk = desk
        self._inbox = inbox
        self._loop = asyncio.get_running_loop()
        self._asked = False
        self._signalled = False
        self.fault = ""

    def stop(self, reason: str) -> None:
        if not self._asked:
            self._asked = True
            self._desk.send(Stop(StopMode.NOW, reason=reason))

    def fail(self, fault: str) -> None:
        """May be called from any thread."""
        if not self.fault:
            self.fault = fault
            self._loop.call_soon_threadsafe(self._inbox.put, Fault(fault))

    @contextmanager
    def on_signals(self, hurry: Callable[[], None]) -> Iterator[None]:
        """The first signal lets event handlers finish, and a second does not."""
        # Under `nohup`, SIGHUP stays ignored.
        ignored = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        caught = [each for each in _SIGNALS if not (ignored and each is signal.SIGHUP)]
        for each in caught:
            self._loop.add_signal_handler(each, self._hear, each, hurry)
        try:
            yield
        finally:
            for each in caught:
                self._loop.remove_signal_handler(each)

    def _hear(self, heard: signal.Signals, hurry: Callable[[], None]) -> None:
        if self._signalled:
            log.warning("%s again: stopping without waiting for event handlers", heard.name)
            self._desk.send(Stop(StopMode.NOW_NOW, reason=f"its scheduler got {heard.name}"))
            hurry()
        else:
            self._signalled = True
            log.warning("%s: stopping, and leaving any jobs running", heard.name)
            self.stop(f"its scheduler got {heard.name}")
