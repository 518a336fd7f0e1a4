"""A second process, for the functions that read a definition or a site file.

Reading a big definition in a thread would slow the event loop, and a template may print, change
the working directory or never return. `multiprocessing` will not do: it forks a process that has
threads, or else runs the caller's main script again.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast

from workflow.base.errors import WeirError
from workflow.client.threads import Args, ThreadLimit, Value


def describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    is_ours = isinstance(error, WeirError) or type(error).__module__.startswith("platforms.")
    return str(error) if is_ours else f"{type(error).__name__}: {error}"


class WorkerProcess:
    """Calls take turns. The process starts at the first, and again if it has died."""

    def __init__(self) -> None:
        self._turns = ThreadLimit(1)
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        # Keeps `close` from missing a process that is just starting.
        self._starting = threading.Lock()

    async def call(
        self, function: Callable[Args, Value], *args: Args.args, **kwargs: Args.kwargs
    ) -> Value:
        """Whatever the function raises comes back as a WeirError."""
        return await self._turns.run(self._exchange, partial(function, *args, **kwargs))

    def call_blocking(
        self, function: Callable[Args, Value], *args: Args.args, **kwargs: Args.kwargs
    ) -> Value:
        """For a caller with one thread and no event loop."""
        return self._exchange(partial(function, *args, **kwargs))

    def close(self) -> None:
        """Also ends a call that is under way."""
        with self._starting:
            self._is_closed = True
            self._discard()

    def _exchange(self, call: Callable[[], Value]) -> Value:
        with self._starting:
            if self._is_closed:
                raise WeirError("cancelled")
            if self._process is None or self._process.poll() is not None:
                self._discard()
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            process = self._process
        assert process.stdin and process.stdout
        try:
            pickle.dump(call, process.stdin)
            process.stdin.flush()
            error, value = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self._discard()
            raise WeirError("the process that was reading it ended with no answer") from None
        if error is not None:
            raise WeirError(error)
        return cast(Value, value)

    def _discard(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            threading.Thread(target=_reap, args=[process], daemon=True).start()


def _reap(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.wait()


def _serve() -> None:
    import gc

    gc.set_threshold(50_000)
    # Move the pipes out of the way of whatever a template reads or prints.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError):
        while True:
            call = pickle.load(requests)
            try:
                pickle.dump((None, call()), answers)
            except Exception as error:
                pickle.dump((describe_error(error), None), answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
