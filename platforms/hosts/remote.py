"""What commands do on job hosts with no scheduler: read and follow logs, and clean.

    async with visit(run, platform, host) as there:
        async for chunk in there.read("log/job/1/a/01/job.out"):
            ...

All of it raises HostError, whose message is for the user.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from platforms.hosts import install, replies
from platforms.hosts.interface import HostError
from platforms.hosts.link import Link
from platforms.hosts.reading import chunks, file_sizes, read_piece
from platforms.model import Platform, RunInfo
from platforms.runners.base import Reply

FOLLOW_SECONDS = 0.25


class RemoteRun:
    """A run's directory on one host. Paths are relative to it."""

    def __init__(self, link: Link, host: str, run: RunInfo, run_dir: str) -> None:
        self.host = host
        self.run_dir = run_dir
        self._link = link
        self._run = run

    async def names(self, folder: str) -> list[str]:
        return sorted(await file_sizes(self._link, f"{self.run_dir}/{folder}"))

    async def read(self, path: str, last_lines: int | None = None) -> AsyncIterator[bytes]:
        file = f"{self.run_dir}/{path}"
        async for chunk in chunks(self._link, file, await self._start(file, last_lines)):
            yield chunk

    async def follow(self, path: str, last_lines: int | None = None) -> AsyncIterator[bytes]:
        """For ever, waiting for the file if need be. Yields b"" each time that it has caught up."""
        file = f"{self.run_dir}/{path}"
        offset = await self._start(file, last_lines)
        while True:
            size, chunk = await read_piece(self._link, file, offset)
            if size is None or size < offset:
                offset = 0
            offset += len(chunk)
            yield chunk
            if not chunk:
                await asyncio.sleep(FOLLOW_SECONDS)

    async def run(self, command: str) -> str:
        """The output of a site's command, such as its `out viewer`."""
        return self._output(await self._link.run(command))

    async def clean(self, patterns: Sequence[str] = ()) -> list[str]:
        """Delete the run there, or what the globs match in it. Returns what was deleted.

        Call it before cleaning the run here, whose key proves that the two are the same run.
        """
        for pattern in patterns:
            if pattern.startswith("/") or {"..", "."} & set(pattern.split("/")) or not pattern:
                raise HostError(f'"{pattern}" is not a path inside the run directory')
        key = install.read_run_key(self._run.run_dir) or ""
        words = [self.run_dir, self._run.workflow_id, key, *patterns]
        reply = await self._link.call("clean", words, replies.captured, aside=True)
        return self._output(reply).splitlines()

    def _output(self, reply: Reply) -> str:
        if reply.status:
            raise HostError(f"{self.host}: {reply.complaint}")
        return reply.stdout

    async def _start(self, file: str, last_lines: int | None) -> int:
        if last_lines is None:
            return 0
        words = [file, str(last_lines)]
        return await self._link.call("find_last_lines", words, replies.number, aside=True)


@asynccontextmanager
async def visit(
    run: RunInfo, platform: Platform, host: str | None = None
) -> AsyncIterator[RemoteRun]:
    """Log in to the platform's first host that answers, trying `host` before the others."""
    problems = []
    for name in dict.fromkeys([host or platform.hosts[0], *platform.hosts]):
        try:
            link = await Link.open(platform, name)
        except HostError as error:
            problems.append(str(error))
            continue
        try:
            home = (await link.identify()).home
            yield RemoteRun(link, name, run, install.run_dir_on(platform, run, home))
        finally:
            await link.close()
        return
    raise HostError("; ".join(problems))
