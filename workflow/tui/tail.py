"""Follows one log file, here or on a job's host, and hands its lines to the UI's thread."""

from __future__ import annotations

import codecs
import threading
from collections.abc import Callable, Iterator
from functools import partial

from workflow.tui.background import Post, describe, hand_over

# Longer lines are split, so that no file can take much memory or time to draw.
LONGEST_LINE = 1000
_RETRY_SECONDS = 5.0
_BATCH_SECONDS = 0.01


class Tail:
    def __init__(
        self,
        post: Post,
        chunks: Callable[[], Iterator[bytes]],
        take: Callable[[list[str], str], object],
        failed: Callable[[str], object],
    ) -> None:
        """`take` gets new lines, and the start of the next. After `failed`, it all comes again."""
        self._post = post
        self._closed = threading.Event()
        threading.Thread(target=self._follow, args=[chunks, take, failed], daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _follow(
        self,
        chunks: Callable[[], Iterator[bytes]],
        take: Callable[[list[str], str], object],
        failed: Callable[[str], object],
    ) -> None:
        while not self._closed.is_set():
            try:
                self._read(chunks(), take)
                return
            except Exception as error:
                hand_over(self._post, partial(failed, describe(error)), self._closed)
                self._closed.wait(_RETRY_SECONDS)

    def _read(self, chunks: Iterator[bytes], take: Callable[[list[str], str], object]) -> None:
        decode = codecs.getincrementaldecoder("utf-8")("backslashreplace").decode
        rest, is_first = "", True
        for chunk in chunks:
            if chunk or is_first:
                *ended, rest = (rest + decode(chunk)).split("\n")
                lines = [part for line in ended for part in _parts(line.removesuffix("\r"))]
                *full, rest = _parts(rest)
                hand_over(self._post, partial(take, lines + full, rest), self._closed)
            is_first = False
            if self._closed.wait(_BATCH_SECONDS if chunk else 0):
                return


def _parts(line: str) -> list[str]:
    return [line[at : at + LONGEST_LINE] for at in range(0, len(line) or 1, LONGEST_LINE)]
