"""Run a program away from the loop, with a time limit and bounded output."""

from __future__ import annotations

import asyncio
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MOST_OUTPUT_BYTES = 65_536
# A program's own children may keep its pipes open for ever.
LAST_OUTPUT_SECONDS = 0.5


class Outcome(NamedTuple):
    # None if it did not start or ran out of time.
    status: int | None
    out: str
    err: str
    # Empty if it exited with status 0.
    problem: str


class _Capture(asyncio.SubprocessProtocol):
    def __init__(self, most_bytes: Mapping[int, int]) -> None:
        self._most_bytes = most_bytes
        self.streams = {1: bytearray(), 2: bytearray()}
        self.exited = asyncio.Event()
        self.finished = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        kept = self.streams[fd]
        kept += data[: self._most_bytes[fd] - len(kept)]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.finished.set()


def python_module(name: str) -> list[str]:
    """With -P, so that no file in the working folder passes for a module."""
    return [sys.executable, "-P", "-m", name]


async def run_program(
    command: Sequence[str],
    *,
    environment: Mapping[str, str],
    folder: Path | None = None,
    limit_seconds: float | None,
    stdin: bytes = b"",
    most_out_bytes: int = MOST_OUTPUT_BYTES,
) -> Outcome:
    """At the limit, or if this is cancelled, its whole process group is killed."""
    capture = _Capture({1: most_out_bytes, 2: MOST_OUTPUT_BYTES})
    try:
        process, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: capture, *command, env=environment, cwd=folder, start_new_session=True
        )
    except (OSError, ValueError) as error:
        return Outcome(None, "", "", f"could not start: {error}")
    try:
        pipe = process.get_pipe_transport(0)
        assert isinstance(pipe, asyncio.WriteTransport)
        pipe.write(stdin)
        pipe.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(capture.exited.wait(), limit_seconds)
            await asyncio.wait_for(capture.finished.wait(), LAST_OUTPUT_SECONDS)
        status = process.get_returncode()
    finally:
        try:
            if not capture.exited.is_set():
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.get_pid(), signal.SIGKILL)
                with suppress(TimeoutError):
                    await asyncio.wait_for(capture.exited.wait(), LAST_OUTPUT_SECONDS)
        finally:
            process.close()
    out, err = (capture.streams[fd].decode(errors="backslashreplace") for fd in (1, 2))
    return Outcome(status, out, err, _problem(status, limit_seconds))


def _problem(status: int | None, limit_seconds: float | None) -> str:
    if status is None:
        return f"was killed at its time limit of {limit_seconds:g} s"
    if status < 0:
        return f"was ended by signal {-status}"
    return f"exited with status {status}" if status else ""
