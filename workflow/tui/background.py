"""Whatever can wait on a scheduler, a host or a disk runs here, away from the keys.

The threads are daemons, so one that hangs cannot keep the user from leaving.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import Generic, TypeVar

from workflow.base.errors import WeirError

Value = TypeVar("Value")
# Has a function called on the UI's thread, and the screen painted after it.
Post = Callable[[Callable[[], object]], None]

_MOST_AT_ONCE = 4
# A lookup rests this many times as long as it took, so that it never loads a scheduler.
_REST_FACTOR = 10.0
_LONGEST_REST_SECONDS = 15.0
_RETRY_SECONDS = 3.0


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    is_ours = isinstance(error, WeirError) or type(error).__module__.startswith("platforms.")
    return str(error) if is_ours else f"{type(error).__name__}: {error}"


def in_thread(
    post: Post,
    work: Callable[[], Value],
    done: Callable[[Value], object],
    failed: Callable[[str], object],
) -> None:
    def run() -> None:
        try:
            post(partial(done, work()))
        except Exception as error:
            post(partial(failed, describe(error)))

    threading.Thread(target=run, daemon=True).start()


def hand_over(post: Post, change: Callable[[], object], closed: threading.Event) -> None:
    """Post a change and wait until it is made, so that a busy source cannot pile them up."""
    made = threading.Event()

    def make() -> None:
        if not closed.is_set():
            change()
        made.set()

    post(make)
    while not made.wait(0.25) and not closed.is_set():
        continue


class Lookup(Generic[Value]):
    """The latest answer to a question that the screen asks each time it is painted."""

    def __init__(self, post: Post, every: float = 0.0) -> None:
        """`every` is the least time, in seconds, between two answers about one thing."""
        self.error: str | None = None
        self._post = post
        self._every = every
        self._about: Hashable = None
        self._stamp: object = None
        self._value: Value | None = None
        self._due: float | None = None
        self._asking: set[Hashable] = set()
        self._has_expired = False

    def get(self, about: Hashable, fetch: Callable[[], Value], stamp: object = ...) -> Value | None:
        """None until the first answer. It is asked again when `stamp` changes, or without one."""
        if about != self._about:
            self._about, self._value, self.error, self._due = about, None, None, None
        is_stale = stamp is ... or stamp != self._stamp or self.error is not None
        is_due = self._due is None or (is_stale and time.monotonic() >= self._due)
        if (
            (is_due or self._has_expired)
            and about not in self._asking
            and len(self._asking) < _MOST_AT_ONCE
        ):
            self._asking.add(about)
            self._has_expired = False
            settle = partial(self._settle, about, stamp, time.monotonic())
            in_thread(self._post, fetch, partial(settle, None), partial(settle, value=None))
        return self._value

    def expire(self) -> None:
        """Ask again at once, or as soon as the question that is out has been answered."""
        self._has_expired = True

    def _settle(
        self, about: Hashable, stamp: object, began: float, error: str | None, value: Value | None
    ) -> None:
        self._asking.discard(about)
        if about == self._about:
            now = time.monotonic()
            rest = min((now - began) * _REST_FACTOR, _LONGEST_REST_SECONDS) if self._every else 0
            self._due = now + max(self._every, rest, _RETRY_SECONDS if error else 0)
            self._stamp, self._value, self.error = stamp, value, error
