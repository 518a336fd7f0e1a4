"""Archive and remove a run's files on one host, this machine included. See shell/agent_prune.sh."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from platforms.hosts import replies
from platforms.hosts.interface import HostError
from platforms.hosts.link import Link
from platforms.model import RunInfo

JOB_LOGS, WORK, STARTED = "log/job", "work", ".service/started"
SHARE_CYCLE = "share/cycle"
ARCHIVE_SUFFIX = ".tar"
# What an attempt that was cut short leaves, before the cycle and a `+`.
_LEFT_OVER = (".draft-", ".pruned-")


class Entry(NamedTuple):
    """A name in one of those folders. It need not be of a real cycle."""

    name: str
    cycle: str
    is_archive: bool


class Taken(NamedTuple):
    files: int = 0
    bytes: int = 0


class HostFiles:
    """All of it raises HostError. Nothing is done unless the host's folder has the run's `key`."""

    def __init__(self, link: Link, run: RunInfo, run_dir: str, key: str, is_own: bool) -> None:
        self.host = link.host
        self._link = link
        self._run = [run_dir, run.workflow_id, key, "own" if is_own else "other", run.root_name]

    async def has_tar(self) -> bool:
        return bool(await self._link.call("has_tar", (), replies.names, aside=True))

    async def entries(self, folder: str) -> list[Entry]:
        names = filter(None, (await self._call("list_folder", folder)).split("\n"))
        return list(map(_list_of_started if folder == STARTED else _entry, names))

    async def prune(
        self, cycle: str, closed: Sequence[str] | None, *, logs: bool, work: bool, dry_run: bool
    ) -> Taken:
        """`closed` are the jobs that may go, as `name/01`, or None for all.

        The work folder stays while the cycle has the folder of any other job.
        """
        steps = [name for name, on in (("logs", logs), ("work", work), ("dry-run", dry_run)) if on]
        jobs = "all" if closed is None else "\n".join(closed)
        output = await self._call("prune_cycle", cycle, " ".join(steps), jobs)
        numbers = [int(word) for word in output.split()]
        return Taken(sum(numbers[::2]), sum(numbers[1::2]))

    async def discard(self, folder: str, entries: Iterable[Entry]) -> None:
        if names := [entry.name for entry in entries]:
            await self._call("discard", folder, *names)

    async def remove_empty(self, folder: str, entries: Iterable[Entry]) -> None:
        if names := [entry.name for entry in entries]:
            await self._call("remove_empty", folder, *names)

    async def _call(self, *words: str) -> str:
        reply = await self._link.call("in_run", [*self._run, *words], replies.captured, aside=True)
        if reply.status:
            raise HostError(f"{self.host}: {reply.complaint}")
        return reply.stdout


def _list_of_started(name: str) -> Entry:
    return Entry(name, name.partition("@")[0], False)


def _entry(name: str) -> Entry:
    if name.startswith(_LEFT_OVER):
        return Entry(name, name.partition("-")[2].rpartition("+")[0], False)
    return Entry(name, name.removesuffix(ARCHIVE_SUFFIX), name.endswith(ARCHIVE_SUFFIX))
