"""From the platform that a task names to the hosts that may take its job, best first."""

from __future__ import annotations

import asyncio
import os
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from platforms.concurrency import Retry
from platforms.hosts.interface import JobHost
from platforms.model import JobSpec, Platform, PlatformGroup
from platforms.programs import run_program
from platforms.runners.base import Reply, Runner
from platforms.runners.registry import RunnerError, runner_for

Lookup = Callable[[str], Platform | PlatformGroup | None]
COMMAND = re.compile(r"\$\((.*)\)|`(.*)`", re.DOTALL)
COMMAND_SECONDS = 600.0
COMMANDS_AT_ONCE = 8


class RoutingError(Exception):
    """A job has nowhere to go. The message is for the user."""


@dataclass(frozen=True, slots=True)
class Route:
    platform: Platform
    # None for background jobs.
    runner: Runner | None
    host: JobHost


class Router:
    def __init__(
        self,
        lookup: Lookup,
        host: Callable[[Platform, str], JobHost],
        chance: random.Random | None = None,
    ) -> None:
        self._lookup = lookup
        self._host = host
        self._chance = chance or random.Random()
        self._found: dict[str, Platform | PlatformGroup] = {}
        self._runners: dict[str, Runner | None] = {}
        self._retries: dict[JobHost | None, Retry] = {}
        self._command_slots = asyncio.Semaphore(COMMANDS_AT_ONCE)

    def forget(self) -> None:
        """The site file may have changed."""
        self._found.clear()
        self._runners.clear()

    def retry(self, host: JobHost | None) -> Retry:
        """All who wait for a host try it again together, and so share one login."""
        if host not in self._retries:
            self._retries[host] = Retry()
        return self._retries[host]

    def routes(self, spec: JobSpec, name: str) -> list[Route]:
        if spec.grant:
            return [self.route(spec.grant.platform, spec.grant.shares[0].address)]
        found = self._find(name)
        if isinstance(found, Platform):
            routes = self._routes_of(found)
        else:
            members = self._ordered(found.platforms, found.selection_method)
            routes = [route for each in members for route in self._routes_of(self.platform(each))]
        if not routes:
            raise RoutingError(f'platform group "{name}" has no platforms')
        return sorted(routes, key=lambda route: route.host.shunned)

    def route(self, platform_name: str, host_name: str | None) -> Route:
        platform = self.platform(platform_name)
        host = self._host(platform, host_name or platform.hosts[0])
        return Route(platform, self._runner(platform), host)

    def with_siblings(self, spec: JobSpec, route: Route) -> list[Route]:
        """The route, and then those by other hosts that share its files."""
        names = () if spec.grant else route.platform.hosts
        return [route, *(self.by(route, name) for name in names if name != route.host.name)]

    def by(self, route: Route, host_name: str) -> Route:
        return Route(route.platform, route.runner, self._host(route.platform, host_name))

    def platform(self, name: str) -> Platform:
        found = self._find(name)
        if isinstance(found, PlatformGroup):
            raise RoutingError(f'"{name}" is a platform group, where a platform is needed')
        return found

    async def evaluate(self, name: str) -> str:
        """Put its output in the place of a `$(command)`."""
        found = COMMAND.search(name)
        if not found:
            return name
        async with self._command_slots:
            status, out, err, problem = await run_program(
                ["bash", "-c", found[1] or found[2] or ""],
                environment=os.environ,
                limit_seconds=COMMAND_SECONDS,
            )
        if status is None:
            raise RoutingError(f"platform = {name} {problem}")
        if status:
            raise RoutingError(f"platform = {name} failed: {Reply(status, out, err).complaint}")
        return name[: found.start()] + out.strip() + name[found.end() :] or "localhost"

    def _find(self, name: str) -> Platform | PlatformGroup:
        if name not in self._found:
            try:
                found = self._lookup(name)
            except Exception as error:
                raise RoutingError(str(error)) from error
            if found is None:
                raise RoutingError(f'no platform in global.cylc matches "{name}"')
            self._found[name] = found
        return self._found[name]

    def _runner(self, platform: Platform) -> Runner | None:
        if platform.name not in self._runners:
            try:
                self._runners[platform.name] = runner_for(platform)
            except RunnerError as error:
                raise RoutingError(str(error)) from error
        return self._runners[platform.name]

    def _routes_of(self, platform: Platform) -> list[Route]:
        method = (platform.settings.get("selection") or {}).get("method", "random")
        return [self.route(platform.name, name) for name in self._ordered(platform.hosts, method)]

    def _ordered(self, names: Sequence[str], method: str) -> Sequence[str]:
        if method == "random" and len(names) > 1:
            return self._chance.sample(names, len(names))
        return names
