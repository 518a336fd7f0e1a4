"""A second process, for the functions of `errands`.

Reading a big definition in a thread would slow the keys, and a template may print, change the
working directory or never return. None of that can touch the screen from another process.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from workflow.base.errors import WeirError


class Worker:
    """`call` blocks, and threads take turns. The process starts again if it has died."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False

    def call(self, errand: str, *arguments: object) -> Any:
        with self._turn:
            if self._is_closed:
                raise WeirError("cancelled")
            if self._process is None or self._process.poll() is not None:
                self._reap()
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            assert self._process.stdin and self._process.stdout
            try:
                pickle.dump((errand, arguments), self._process.stdin)
                self._process.stdin.flush()
                error, value = pickle.load(self._process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                self._reap()
                raise WeirError("the process that was reading it ended with no answer") from None
        if error is not None:
            raise WeirError(error)
        return value

    def close(self) -> None:
        """Also ends a call that is under way."""
        self._is_closed = True
        if process := self._process:
            process.kill()
        threading.Thread(target=self._reap_in_turn, daemon=True).start()

    def _reap_in_turn(self) -> None:
        with self._turn:
            self._reap()

    def _reap(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


def _serve() -> None:
    import gc

    gc.set_threshold(50_000)
    # The pipes move out of the way of whatever a template reads or prints.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    from workflow.tui import errands
    from workflow.tui.background import describe

    with suppress(EOFError, BrokenPipeError):
        while True:
            errand, arguments = pickle.load(requests)
            try:
                answer = None, getattr(errands, errand)(*arguments)
            except Exception as error:
                pickle.dump((describe(error), None), answers)
            else:
                pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
