"""A batch system as one host sees it. One query serves all its jobs; one command kills many."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Mapping

from platforms.concurrency import Batcher, Tasks
from platforms.routing import Route
from platforms.runners.base import JobState, Runner, Unknown
from platforms.runners.reading import or_unknown
from platforms.wording import utc_text

MOST_KILLS = 500
MOST_ASKERS = 1_000_000


class BatchQueue:
    def __init__(self, route: Route, runner: Runner, tasks: Tasks) -> None:
        self.members: set[str] = set()
        self.use(route, runner)
        self._states: Mapping[str, JobState | Unknown] = {}
        self._asked_at = -math.inf
        self._unknown_since = ""
        self._query = Batcher(tasks, self._query_all, MOST_ASKERS)
        # Gives an error, or "" if the kill was taken.
        self.kill = Batcher(tasks, self._kill_all, MOST_KILLS)

    def use(self, route: Route, runner: Runner) -> None:
        """A reload may have changed how the platform's commands are run."""
        self._route, self._runner = route, runner

    async def state(self, runner_id: str, age_seconds: float = 0) -> JobState | Unknown:
        """An earlier answer will do, if it is younger than `age_seconds`."""
        age = asyncio.get_running_loop().time() - self._asked_at
        if age < age_seconds and runner_id in self._states:
            return self._states[runner_id]
        return await self._query(runner_id)

    async def _query_all(self, wanted: list[str]) -> list[JobState | Unknown]:
        asked_at = asyncio.get_running_loop().time()
        ids = sorted(self.members.union(wanted))
        reply = await self._route.host.execute(self._route.platform, self._runner.poll_command(ids))
        states = or_unknown(lambda: self._runner.read_poll(ids, reply))
        if isinstance(states, Unknown):
            now = utc_text(time.time())
            self._unknown_since = self._unknown_since or now
            unknown = Unknown(f"status unknown since {self._unknown_since}: {states.reason}")
            self._states = dict.fromkeys(ids, unknown)
        else:
            self._states, self._unknown_since = states, ""
        self._asked_at = asked_at
        return [self._states[each] for each in wanted]

    async def _kill_all(self, ids: list[str]) -> list[str]:
        reply = await self._route.host.execute(self._route.platform, self._runner.kill_command(ids))
        errors = or_unknown(lambda: self._runner.read_kill(ids, reply))
        if isinstance(errors, Unknown):
            return [errors.reason] * len(ids)
        return [errors.get(each, "") for each in ids]
