"""A batch system as one host sees it. One query serves all its jobs; one command kills many.

A platform's queries keep a least interval. No ID is followed or killed until the batch system has
shown that it is still the job's own.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress

from platforms.closing import close
from platforms.concurrency import Batcher, Tasks
from platforms.doubt import Doubt
from platforms.hosts.interface import JobHost
from platforms.model import JobId, JobSpec
from platforms.routing import Route, stored_settings
from platforms.runners.base import (
    Ended,
    Gone,
    JobState,
    ListedJob,
    Pending,
    Reply,
    Runner,
    Submission,
    Submitted,
    Unknown,
)
from platforms.runners.naming import bears_mark
from platforms.runners.reading import or_unknown
from platforms.wording import utc_text

MOST_KILLS = 500
MOST_ASKERS = 1_000_000
# How old the check of an ID may be when it is killed.
CHECK_SECONDS = 5.0
NOT_ASKED = Unknown("not asked about yet")

QueueStatus = JobState | Unknown
SearchResult = Submitted | Gone | Unknown


@dataclass(frozen=True, slots=True)
class QueuedJob:
    runner_id: str
    spec: JobSpec
    # The runner's `listed_name` at submission. Release 0.1.0 stored none.
    name: str = ""
    # Whether an earlier scheduler submitted it.
    adopted: bool = False


@dataclass(eq=False, slots=True)
class _Member:
    job: QueuedJob
    status: QueueStatus = NOT_ASKED
    # The number and the time of the query that gave the status.
    query: int = 0
    asked_at: float = -math.inf
    # For a runner whose polls show no names: whether a search by name has ever found the job,
    # and whether the last search still stands.
    found: bool = False
    searched: bool = False
    collected: bool = False
    # It was still queued after it had been made void.
    never_ran: bool = False


class _Turns:
    """Lets one platform's queries go one at a time, with a pause after each."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._last_at = -math.inf

    async def ask(self, route: Route, command: Callable[[], str]) -> Reply:
        """The command is built when its turn comes, so that it covers all who asked meanwhile."""
        now = asyncio.get_running_loop().time
        async with self._lock:
            interval = route.platform.config.minimum_query_interval
            if (wait := self._last_at + interval - now()) > 0:
                await asyncio.sleep(wait)
            try:
                return await route.host.execute(route.platform, command())
            finally:
                self._last_at = now()


class BatchQueues:
    def __init__(self, tasks: Tasks, name_of: Callable[[JobId], str]) -> None:
        self._tasks = tasks
        self._name_of = name_of
        self._queues: dict[tuple[JobHost, str, str, str], BatchQueue] = {}
        self._turns: dict[str, _Turns] = {}

    def at(self, route: Route) -> BatchQueue:
        assert route.runner
        platform = route.platform
        # Jobs sent before a change of these settings may be in another batch system.
        key = (route.host, platform.name, platform.job_runner, repr(stored_settings(platform)))
        if key not in self._queues:
            turns = self._turns.setdefault(platform.name, _Turns())
            self._queues[key] = BatchQueue(route, self._tasks, turns, self._name_of)
        return self._queues[key].by(route)


class BatchQueue:
    def __init__(
        self, route: Route, tasks: Tasks, turns: _Turns, name_of: Callable[[JobId], str]
    ) -> None:
        self._route = route
        self._turns = turns
        self._name_of = name_of
        self._members: dict[JobId, _Member] = {}
        self._queries = 0
        self._unknown_since = ""
        self._search_has_worked = False
        self._now = asyncio.get_running_loop().time
        self._poll = Batcher(tasks, self._poll_all, MOST_ASKERS)
        self._kill = Batcher(tasks, self._kill_all, MOST_KILLS)
        self._find = Batcher(tasks, self._find_all, MOST_ASKERS)

    @property
    def _runner(self) -> Runner:
        assert self._route.runner
        return self._route.runner

    def by(self, route: Route) -> BatchQueue:
        """A reload may have changed the platform's other settings."""
        self._route = route
        return self

    def follow(self, job: QueuedJob) -> None:
        member = self._members.get(job.spec.job)
        if member is None or member.job.runner_id != job.runner_id:
            self._members[job.spec.job] = _Member(job)

    def leave(self, job: JobId) -> None:
        self._members.pop(job, None)

    async def state(self, job: JobId, age_seconds: float = 0) -> QueueStatus:
        """An earlier answer will do, if it is younger than `age_seconds`. Else it waits its turn.

        A job whose ID has been given to another is `Gone`.
        """
        member = self._members[job]
        if self._now() - member.asked_at >= age_seconds:
            await self._poll((member, self._queries + 1))
        if isinstance(member.status, Ended | Gone) and not member.collected:
            if command := self._runner.collect_command(self._submission(member.job)):
                await self._route.host.execute(self._route.platform, command)
            member.collected = True
        return member.status

    async def kill(self, job: JobId) -> str:
        """Gives an error, or "" if the kill was taken or there is nothing to kill."""
        return await self._kill(self._members[job])

    def never_ran(self, job: JobId) -> bool:
        """Known only of a job that was killed while it was queued, and had lost its folder."""
        return self._members[job].never_ran

    async def find(self, job: Submission) -> SearchResult:
        return await self._find(job)

    async def count(self, job: Submission) -> int | Unknown | None:
        """All of the user's jobs where this one would go. None if the runner cannot tell."""
        runner = self._runner
        command = or_unknown(lambda: runner.count_command(job))
        if isinstance(command, Unknown) or not command:
            return command or None
        reply = await self._turns.ask(self._route, lambda: command)
        return or_unknown(lambda: runner.read_count(reply))

    async def _poll_all(self, asks: list[tuple[_Member, int]]) -> list[None]:
        """Each ask gives the number of the earliest query that can answer it."""
        if late := [member for member, query in asks if member.query < query]:
            await self._query(late)
        return [None] * len(asks)

    async def _query(self, askers: Sequence[_Member]) -> None:
        runner, asked_at = self._runner, 0.0
        members: list[_Member] = []
        ids: list[str] = []

        def command() -> str:
            nonlocal asked_at
            self._queries, asked_at = self._queries + 1, self._now()
            live = [m for m in self._members.values() if not isinstance(m.status, Ended | Gone)]
            members.extend(dict.fromkeys([*live, *askers]))
            ids.extend(sorted({member.job.runner_id for member in members}))
            return runner.poll_command(ids)

        reply = await self._turns.ask(self._route, command)
        states = or_unknown(lambda: runner.read_poll(ids, reply))
        listings = or_unknown(lambda: runner.read_listings(ids, reply))
        if isinstance(states, Unknown):
            self._unknown_since = self._unknown_since or utc_text(time.time())
            unknown = Unknown(f"status unknown since {self._unknown_since}: {states.reason}")
        else:
            self._unknown_since = ""
            unknown = Unknown("the batch system's reply does not give its state")
        for member in members:
            runner_id = member.job.runner_id
            status = unknown if isinstance(states, Unknown) else states.get(runner_id, unknown)
            if isinstance(status, Unknown):
                # A batch system that has been down may have lost its state.
                member.searched = False
            elif not isinstance(listings, Unknown) and runner_id in listings:
                status = await self._check_listing(member.job, listings[runner_id]) or status
                member.searched = True
            elif not (member.searched or isinstance(status, Ended | Gone)):
                status = await self._check_by_search(member) or status
            member.status, member.query, member.asked_at = status, self._queries, asked_at

    async def _check_listing(self, job: QueuedJob, listing: ListedJob) -> Gone | Unknown | None:
        """None if the listed job is this one."""
        submission = self._submission(job)
        if bears_mark(listing.name, submission.name) or submission.job_dir + "/" in listing.path:
            return None
        # Other jobs may share a name of the user's choice.
        named = listing.name == (job.name or self._runner.listed_name(submission))
        if named and "/log/job/" not in listing.path:
            return None
        evidence = await self._route.host.evidence(job.spec.job)
        if bears_mark(listing.name, self._name_of(evidence.place_in_array(job.spec.job)[0])):
            return None
        if evidence.owners_id and not listing.path:
            return Unknown(
                f'{job.runner_id} is now named "{listing.name}", so it may be another job'
            )
        return Gone()

    async def _check_by_search(self, member: _Member) -> Gone | Unknown | None:
        """For a runner whose polls show no names. The search is part of the poll's turn.

        Some runners never find a job, so only a job that has been found before can be missed.
        An element cannot be: its array's name may stand for an element that has ended.
        """
        job, runner, host = member.job, self._runner, self._route.host
        submission = self._submission(job)
        first, index = (await host.evidence(job.spec.job)).place_in_array(job.spec.job)
        array_name = "" if index is None else self._name_of(first)
        name = array_name or job.name or submission.name
        is_element = array_name or name not in (submission.name, runner.listed_name(submission))
        named = Submission(job.spec, name, submission.job_dir)
        reply = await host.execute(self._route.platform, runner.find_command(named))
        found = or_unknown(lambda: runner.read_find(named, reply))
        if isinstance(found, Gone) and member.found and not is_element:
            return found
        if isinstance(found, Gone) and (member.found or (job.adopted and self._can_find(named))):
            return Unknown(f'no job is named "{name}", so {job.runner_id} may be another job')
        member.found |= isinstance(found, Submitted)
        self._search_has_worked |= member.found
        member.searched = True
        return None

    def _can_find(self, job: Submission) -> bool:
        """Whether the search has found a job, or asks for a name that was given at submission."""
        runner = self._runner
        told = "\n".join([*runner.directives(job), runner.submit_command(job)])
        asks = bears_mark(runner.find_command(job), job.name)
        return self._search_has_worked or (asks and bears_mark(told, job.name))

    async def _kill_all(self, members: list[_Member]) -> list[str]:
        runner = self._runner
        doubtful = [
            each
            for each in members
            if self._now() - each.asked_at > CHECK_SECONDS or isinstance(each.status, Unknown)
        ]
        for member in doubtful:
            member.searched = False
        await asyncio.gather(*(self._poll((each, self._queries + 1)) for each in doubtful))
        await self._void_those_without_folders(members)
        errors = {
            each: f"cannot check that {each.job.runner_id} is this job: {each.status.reason}"
            for each in members
            if isinstance(each.status, Unknown)
        }
        live = [each for each in members if not isinstance(each.status, Ended | Gone | Unknown)]
        if ids := [each.job.runner_id for each in live]:
            reply = await self._route.host.execute(self._route.platform, runner.kill_command(ids))
            read = or_unknown(lambda: runner.read_kill(ids, reply))
            for member, runner_id in zip(live, ids, strict=True):
                errors[member] = (
                    read.reason if isinstance(read, Unknown) else read.get(runner_id, "")
                )
        return [errors.get(each, "") for each in members]

    async def _void_those_without_folders(self, members: list[_Member]) -> None:
        """Once such a job has left the queue, nothing can tell at once whether it ran."""
        host = self._route.host

        async def void(member: _Member) -> bool:
            job = member.job.spec.job
            # The kill must go even if the job's files cannot be read.
            with suppress(Doubt):
                return (await host.evidence(job)).claim is None and not await close(host, job, None)
            return False

        queued = [each for each in members if isinstance(each.status, Pending)]
        voided = list(compress(queued, await asyncio.gather(*map(void, queued))))
        await asyncio.gather(*(self._poll((each, self._queries + 1)) for each in voided))
        for each in voided:
            each.never_ran = isinstance(each.status, Pending)

    async def _find_all(self, jobs: list[Submission]) -> list[SearchResult]:
        """The elements of an array share a name, and so a search."""
        found = {}
        for name, job in {job.name: job for job in jobs}.items():
            found[name] = await self._find_one(job)
        return [found[job.name] for job in jobs]

    async def _find_one(self, job: Submission) -> SearchResult:
        runner = self._runner
        reply = await self._turns.ask(self._route, lambda: runner.find_command(job))
        return or_unknown(lambda: runner.read_find(job, reply))

    def _submission(self, job: QueuedJob) -> Submission:
        job_id = job.spec.job
        folder = f"{self._route.host.run_dir}/log/job/{job_id}"
        return Submission(job.spec, self._name_of(job_id), folder)
