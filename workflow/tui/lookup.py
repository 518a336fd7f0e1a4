"""The latest answer to a question that a page asks each time it is drawn."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from typing import Generic, TypeVar

from textual.dom import DOMNode
from textual.worker import Worker

from workflow.client.live.worker import describe_error
from workflow.tui.widgets import Redraw

Value = TypeVar("Value")

RETRY_SECONDS = 3.0
# A repeated question waits this many times as long as it took, so that it never loads a scheduler.
_REST_FACTOR = 10.0
_LONGEST_REST_SECONDS = 15.0


class Lookup(Generic[Value]):
    def __init__(self, page: DOMNode, every: float | None = None) -> None:
        """With `every`, it is asked again after at least that many seconds."""
        self.error: str | None = None
        self._page = page
        self._every = every
        self._about: Hashable = None
        self._stamp: object = None
        self._value: Value | None = None
        self._due: float | None = 0.0
        self._worker: Worker[None] | None = None

    def get(
        self, about: Hashable, fetch: Callable[[], Awaitable[Value]], stamp: object = None
    ) -> Value | None:
        """None until the first answer about this. A new `stamp` asks again, but keeps the old."""
        if about != self._about:
            self.cancel()
            self._about, self._value, self.error = about, None, None
        is_due = self._due is not None and time.monotonic() >= self._due
        if (is_due or stamp != self._stamp) and not self._worker:
            self._stamp = stamp
            self._worker = self._page.run_worker(partial(self._ask, fetch))
        return self._value

    def cancel(self) -> None:
        """Give up the question that is out. The next `get` asks again."""
        if self._worker:
            self._worker.cancel()
        self._worker, self._due = None, 0.0

    async def _ask(self, fetch: Callable[[], Awaitable[Value]]) -> None:
        began = time.monotonic()
        try:
            self._value, self.error, rest = await fetch(), None, self._every
        except Exception as error:
            self._value, self.error, rest = None, describe_error(error), RETRY_SECONDS
        now = time.monotonic()
        slowness = min((now - began) * _REST_FACTOR, _LONGEST_REST_SECONDS)
        self._worker, self._due = None, None if rest is None else now + max(rest, slowness)
        self._page.post_message(Redraw())
