"""Stops that no client asked for: signals, and faults that the run cannot go on with."""

from __future__ import annotations

import asyncio
import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from platforms.concurrency import FAILED_TASK
from workflow.base.commands import Stop
from workflow.base.states import StopMode
from workflow.pool.model.messages import Fault
from workflow.scheduler.broker import RequestBroker
from workflow.scheduler.inbox import Inbox

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def describe_internal(error: BaseException | None) -> str:
    return f"internal error: {error!r}; the scheduler's log has more"


class Stopper:
    """Jobs are always left running, for the next scheduler to adopt."""

    def __init__(self, broker: RequestBroker, inbox: Inbox, on_stop: Callable[[str], None]) -> None:
        """`on_stop` is given the reason as a stop begins."""
        self._on_stop = on_stop
        self._broker = broker
        self._inbox = inbox
        self._loop = asyncio.get_running_loop()
        self._asked = False
        self._signalled = False
        self.fault = ""

    def stop(self, reason: str) -> None:
        if not self._asked:
            self._asked = True
            self._on_stop(reason)
            self._broker.send(Stop(StopMode.NOW, reason=reason))

    def fail(self, fault: str) -> None:
        """May be called from any thread."""
        if not self.fault:
            self.fault = fault
            self._loop.call_soon_threadsafe(self._inbox.put, Fault(fault))

    @contextmanager
    def on_background_errors(self) -> Iterator[None]:
        """An error that ends a task, a callback or a thread leaves work undone, so it aborts."""
        usual = threading.excepthook
        threading.excepthook = lambda failure: self._abort_for(failure.exc_value)
        self._loop.set_exception_handler(self._on_loop_error)
        try:
            yield
        finally:
            threading.excepthook = usual
            self._loop.set_exception_handler(None)

    def _on_loop_error(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if context["message"] == FAILED_TASK:
            # `Tasks` has logged it.
            self.fail(describe_internal(context["exception"]))
        elif "handle" in context or isinstance(context.get("future"), asyncio.Task):
            self._abort_for(context.get("exception"))
        else:
            # Such as a refused `accept`, which asyncio tries again, or a connection that it ends.
            loop.default_exception_handler(context)

    def _abort_for(self, error: BaseException | None) -> None:
        log.error("internal error", exc_info=error)
        self.fail(describe_internal(error))

    @contextmanager
    def on_signals(self, hurry: Callable[[], None]) -> Iterator[None]:
        """The first signal lets event handlers finish, and a second does not."""
        # Under `nohup`, SIGHUP stays ignored.
        ignored = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        caught = [each for each in _SIGNALS if not (ignored and each is signal.SIGHUP)]
        for each in caught:
            self._loop.add_signal_handler(each, self._on_signal, each, hurry)
        try:
            yield
        finally:
            for each in caught:
                self._loop.remove_signal_handler(each)

    def _on_signal(self, number: signal.Signals, hurry: Callable[[], None]) -> None:
        if self._signalled:
            log.warning("%s again: stopping without waiting for event handlers", number.name)
            self._broker.send(Stop(StopMode.NOW_NOW, reason=f"its scheduler got {number.name}"))
            hurry()
        else:
            self._signalled = True
            log.warning("%s: stopping, and leaving any jobs running", number.name)
            self.stop(f"its scheduler got {number.name}")
