"""What commands do on job hosts with no scheduler: read and follow logs, and clean.

    async with visit(run, platform, host) as there:
        async for chunk in there.read("log/job/1/a/01/job.out"):
            ...

All of it raises HostError, whose message is for the user.
"""

from __future__ import annotations

import asyncio
import base64
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from shlex import join, quote

from platforms.hosts import install
from platforms.hosts.interface import HostError
from platforms.hosts.link import Link
from platforms.model import Platform, RunInfo
from platforms.shell import script

CHUNK_BYTES = 262_144
FOLLOW_SECONDS = 0.25


class NoSuchFile(HostError):
    pass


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
            size, chunk = await _piece(self._link, file, offset)
            if size is None or size < offset:
                offset = 0
            offset += len(chunk)
            yield chunk
            if not chunk:
                await asyncio.sleep(FOLLOW_SECONDS)

    async def run(self, command: str) -> str:
        """The output of a site's command, such as its `out viewer`."""
        reply = await self._link.run(command)
        if reply.status:
            raise HostError(f"{self.host}: {reply.complaint}")
        return reply.stdout

    async def clean(self, patterns: Sequence[str] = ()) -> list[str]:
        """Delete the run there, or what the globs match in it. Returns what was deleted.

        Call it before cleaning the run here, whose key proves that the two are the same run.
        """
        for pattern in patterns:
            if pattern.startswith("/") or {"..", "."} & set(pattern.split("/")) or not pattern:
                raise HostError(f'"{pattern}" is not a path inside the run directory')
        key = install.read_run_key(self._run.run_dir) or ""
        call = join(["clean_run", self.run_dir, self._run.workflow_id, key, *patterns])
        return (await self.run(f"{script('clean.sh')}\n{call}")).splitlines()

    async def _start(self, file: str, last_lines: int | None) -> int:
        if last_lines is None:
            return 0
        code = f"size=$(stat -Lc %s -- {quote(file)}) && "
        code += f'last=$(head -c "$size" -- {quote(file)} | tail -n {last_lines} | wc -c) && '
        reply = await self._link.run(code + "echo $((size - last))")
        return 0 if reply.status else int(reply.stdout)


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
            (home,) = await link.ask('field "$HOME"')
            yield RemoteRun(link, name, run, install.run_dir_on(platform, run, os.fsdecode(home)))
        finally:
            await link.close()
        return
    raise HostError("; ".join(problems))


async def file_sizes(link: Link, folder: str) -> dict[str, int]:
    """The plain files of a folder."""
    fields = await link.ask(f"list_files {quote(folder)}", aside=True)
    pairs = zip(map(os.fsdecode, fields[::2]), fields[1::2], strict=True)
    return {name: int(size) for name, size in pairs if size.isdigit() and "/" not in name}


async def chunks(link: Link, file: str, offset: int = 0) -> AsyncIterator[bytes]:
    while True:
        size, chunk = await _piece(link, file, offset)
        if size is None:
            raise NoSuchFile(f"{link.host} has no readable file {file}")
        yield chunk
        offset += len(chunk)
        if not chunk or offset >= size:
            return


async def _piece(link: Link, file: str, offset: int) -> tuple[int | None, bytes]:
    fields = await link.ask(f"read_piece {quote(file)} {offset} {CHUNK_BYTES}", aside=True)
    return (int(fields[0]), base64.b64decode(fields[1])) if fields else (None, b"")
