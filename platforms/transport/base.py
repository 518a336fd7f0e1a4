"""A byte stream to one command on one host, and the two ways in which it fails.

The difference matters to the caller: after `NeverConnected` nothing has reached the command, so
another host may be tried; after `Broken` anything written may or may not have been acted on.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

READ_BYTES = 65_536
STDERR_TAIL_BYTES = 4_096


class TransportError(Exception):
    def __init__(self, host: str, problem: str, remedy: str) -> None:
        super().__init__(f"{host}: {problem}; {remedy}")
        self.host = host
        self.problem = problem
        self.remedy = remedy


class NeverConnected(TransportError):
    """No stream was opened, so the command has been sent no input."""


class Broken(TransportError):
    """An open stream failed."""


class Stream(ABC):
    """The standard input and output of a running command. Its stderr is drained all the while.

    Read and write from separate tasks: a command whose output is unread stops reading its input.
    What the login shell printed is left out, but a command such as `bash -l` prints its own.
    """

    # `local`, `paramiko` or `openssh`.
    transport: str

    def __init__(self, host: str) -> None:
        self.host = host
        self._stderr = b""

    @abstractmethod
    async def write(self, data: bytes) -> None:
        """Send all of `data`, in order of calls, waiting while the far end is behind.

        Raises Broken.
        """

    @abstractmethod
    async def write_eof(self) -> None:
        """End the command's input."""

    @abstractmethod
    async def read(self) -> bytes:
        """Return some output, or b"" once the command has closed it. Raises Broken."""

    @abstractmethod
    async def wait(self) -> int:
        """Return the command's exit status. Read its output to the end first. Raises Broken."""

    @abstractmethod
    async def close(self) -> None:
        """End the command's input and output, and let go. Never raises or waits for the far end."""

    @property
    def stderr_tail(self) -> str:
        return self._stderr.decode(errors="replace").strip()

    def _keep_stderr(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-STDERR_TAIL_BYTES:]
