"""The end of a log, as it grows. It is kept in blocks, of which only the last is sent again."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from contextlib import aclosing, suppress

from workflow.client import WeirError
from workflow.client.browse.logs import PIECE_BYTES, Log, Piece
from workflow.client.threads import chunks_in_thread, in_thread
from workflow.web.calls import Name, Services
from workflow.web.logs import OfLog
from workflow.web.topics.pacing import QUICK_SECONDS
from workflow.web.watching import Answers, Topic

_BLOCK_BYTES = 8192
# A follower that is this far behind jumps to the end.
_MOST_BEHIND_BYTES = 4 * 1024 * 1024
_TAILER_SECONDS = 5.0


class _Blocks:
    def __init__(self, start: int) -> None:
        self.end = start
        self._full: deque[Piece] = deque(maxlen=2 * PIECE_BYTES // _BLOCK_BYTES)
        self._last = b""

    def add(self, chunk: bytes) -> None:
        self._last += chunk
        self.end += len(chunk)
        while len(self._last) > _BLOCK_BYTES:
            length = self._last.rfind(b"\n", 0, _BLOCK_BYTES) + 1 or _BLOCK_BYTES
            self._full.append(Piece.of(self.end - len(self._last), self._last[:length]))
            self._last = self._last[length:]

    def pieces(self) -> list[Piece]:
        return [*self._full, Piece.of(self.end - len(self._last), self._last)]


class LogTail(Topic, frozen=True, kw_only=True):
    id: Name
    task: Name = ""
    file: Name = "job.out"

    async def answers(self, services: Services, may_steer: bool) -> Answers:
        subject = OfLog(id=self.id, task=self.task, file=self.file).subject(may_steer)
        async with services.runs.using(self.id) as run:
            while True:
                log = await run.from_host(Log, subject, self.file)
                async with aclosing(_follow(log)) as answers:
                    async for answer in answers:
                        yield answer


async def _follow(log: Log) -> Answers:
    """Ends when it has lost its place in the file."""
    start, behind, is_owed, sent_at = await in_thread(_start_of_end, log), 0, True, time.monotonic()
    blocks = _Blocks(start)
    async with aclosing(chunks_in_thread(log.follow(start))) as chunks:
        async for chunk in chunks:
            blocks.add(chunk)
            behind = behind + len(chunk) if chunk else 0
            is_owed |= bool(chunk)
            if is_owed and (not chunk or time.monotonic() > sent_at + 2 * QUICK_SECONDS):
                yield {"host": log.host, "rows": blocks.pieces()}
                is_owed, sent_at = False, time.monotonic()
                # A rotated or emptied file is followed from its start, so the counts are wrong.
                if log.host == "localhost" and await in_thread(_is_shorter, log, blocks.end):
                    return
            if behind > _MOST_BEHIND_BYTES:
                yield {"host": log.host, "rows": blocks.pieces()}
                return
    # Only a site's tailer ends, and each start of it is a login.
    await asyncio.sleep(_TAILER_SECONDS)


def _start_of_end(log: Log) -> int:
    # A file that is not there yet is waited for. Any other trouble is met again by the follower.
    with suppress(WeirError):
        return log.piece_before(None).start
    return 0


def _is_shorter(log: Log, size: int) -> bool:
    with suppress(WeirError):
        return log.size() < size
    return False
