"""What commands do on job hosts with no scheduler: read and follow logs, clean and prune.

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
from platforms.hosts.archives import Member, archived_names, find_member
from platforms.hosts.interface import HostError
from platforms.hosts.link import Link
from platforms.hosts.pruning import HostFiles
from platforms.hosts.reading import NoSuchFile, file_sizes, read_piece
from platforms.model import Platform, RunInfo, allocation_of
from platforms.runners.base import Reply

FOLLOW_SECONDS = 0.25
# Reading from here finds a file and its size, and fetches nothing.
_PAST_ANY_END = 1 << 62


class RemoteRun:
    """A run's directory on one host. Paths are relative to it."""

    def __init__(self, link: Link, host: str, run: RunInfo, run_dir: str) -> None:
        self.host = host
        self.run_dir = run_dir
        self._link = link
        self._run = run
        self._archived: dict[str, Member] = {}

    async def names(self, folder: str) -> list[str]:
        names = set(await file_sizes(self._link, f"{self.run_dir}/{folder}"))
        return sorted(names | await archived_names(self._link, self.run_dir, folder))

    async def size(self, path: str) -> int:
        return (await self._existing_piece(path, _PAST_ANY_END))[0]

    async def lies_within(self, path: str, folders: Sequence[str]) -> bool:
        """Whether it is in one of the folders, once links are followed."""
        words = [f"{self.run_dir}/{each}" for each in (path, *folders)]
        return bool(await self._link.call("lies_within", words, replies.number, aside=True))

    async def end(self, path: str, lines: int, most_bytes: int) -> bytes:
        """The last lines, or as much of their end as fits. Nothing before that is read."""
        start = await self._start(path, lines, most_bytes)
        return b"".join([chunk async for chunk in self.read(path, start=start)])[-most_bytes:]

    async def read(
        self, path: str, last_lines: int | None = None, start: int = 0
    ) -> AsyncIterator[bytes]:
        """A job's file that is not in its folder is read from its cycle's archive."""
        offset = start if last_lines is None else await self._start(path, last_lines)
        while True:
            size, chunk = await self._existing_piece(path, offset)
            yield chunk
            offset += len(chunk)
            if not chunk or offset >= size:
                return

    async def follow(
        self, path: str, last_lines: int | None = None, start: int = 0
    ) -> AsyncIterator[bytes]:
        """For ever, waiting for the file if need be. Yields b"" each time that it has caught up."""
        offset = start if last_lines is None else await self._start(path, last_lines)
        while True:
            size, chunk = await self._piece(path, offset)
            if size is None or size < offset:
                offset = 0
            offset += len(chunk)
            yield chunk
            if not chunk:
                await asyncio.sleep(FOLLOW_SECONDS)

    def files(self, *, is_own: bool) -> HostFiles:
        """For housekeeping. `is_own` says that this is the scheduler's own run directory."""
        key = install.read_run_key(self._run.run_dir) or ""
        return HostFiles(self._link, self._run, self.run_dir, key, is_own)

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

    async def _start(self, path: str, last_lines: int, most_bytes: int = _PAST_ANY_END) -> int:
        size = (await self._piece(path, _PAST_ANY_END))[0] or 0
        file, first = f"{self.run_dir}/{path}", 0
        if member := self._archived.get(path):
            file, first = member.archive, member.start
        if not size:
            return 0
        skipped = max(size - most_bytes, 0)
        words = [file, str(first + skipped), str(size - skipped), str(last_lines)]
        found = await self._link.call("find_last_lines", words, replies.number, aside=True)
        return skipped + found

    async def _existing_piece(self, path: str, offset: int) -> tuple[int, bytes]:
        size, chunk = await self._piece(path, offset)
        if size is None:
            raise NoSuchFile(f"{self.host} has no readable file {self.run_dir}/{path}")
        return size, chunk

    async def _piece(self, path: str, offset: int) -> tuple[int | None, bytes]:
        """The file may be archived between two pieces."""
        member = self._archived.get(path)
        if member is None:
            size, chunk = await read_piece(self._link, f"{self.run_dir}/{path}", offset)
            if size is not None or not (
                member := await find_member(self._link, self.run_dir, path)
            ):
                return size, chunk
            self._archived[path] = member
        if offset >= member.size:
            return member.size, b""
        size, chunk = await read_piece(self._link, member.archive, member.start + offset)
        return None if size is None else member.size, chunk[: member.size - offset]


@asynccontextmanager
async def visit(
    run: RunInfo, platform: Platform, host: str | None = None
) -> AsyncIterator[RemoteRun]:
    async with login(platform, host) as (link, name):
        home = (await link.identify()).home
        yield RemoteRun(link, name, run, install.run_dir_on(platform, run, home))


@asynccontextmanager
async def login(platform: Platform, host: str | None = None) -> AsyncIterator[tuple[Link, str]]:
    """Log in to the platform's first host that answers, trying `host` before the others."""
    problems = []
    if host and allocation_of(host) is not None:
        host = None
    for name in dict.fromkeys([host or platform.hosts[0], *platform.hosts]):
        try:
            link = await Link.open(platform, name)
        except HostError as error:
            problems.append(str(error))
            continue
        try:
            yield link, name
        finally:
            await link.close()
        return
    raise HostError("; ".join(problems))
