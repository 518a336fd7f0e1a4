"""The ways to a job's host: for a new job by the site file, and for a sent one by its address."""

from __future__ import annotations

import asyncio
import os
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from platforms.concurrency import Retry
from platforms.doubt import Doubt
from platforms.hosts.background import Process
from platforms.hosts.interface import JobHost
from platforms.model import JobAddress, JobSpec, Platform, PlatformGroup, RunInfo
from platforms.programs import run_program
from platforms.runners.base import Reply, Runner
from platforms.runners.registry import BACKGROUND, BUILT_IN, RunnerError, runner_for

Lookup = Callable[[str], Platform | PlatformGroup | None]
COMMAND = re.compile(r"\$\((.*)\)|`(.*)`", re.DOTALL)
COMMAND_SECONDS = 600.0
COMMANDS_AT_ONCE = 8
# These decide which host a name leads to, and which batch system answers there.
STORED_SETTINGS = (
    "ssh command",
    "ssh transport",
    "use login shell",
    "job runner command template",
    "job name length maximum",
    "job submission executable paths",
    "clean job submission environment",
    "job submission environment pass-through",
)
LOCAL_NAMES = ("localhost", "localhost.localdomain")


class RoutingError(Exception):
    """A job has nowhere to go. The message is for the user."""


@dataclass(frozen=True, slots=True)
class Route:
    platform: Platform
    # None for background jobs.
    runner: Runner | None
    host: JobHost
    # Whether the host and the settings are those of the job's submission. Any other route may
    # lead to another batch system, so it proves nothing by not finding the job.
    as_sent: bool = True


class Router:
    def __init__(
        self,
        lookup: Lookup,
        host: Callable[[Platform, str], JobHost],
        machine: str,
        chance: random.Random | None = None,
        run: RunInfo | None = None,
    ) -> None:
        """`machine` is the scheduler's own. With `run`, its runners and commands are found."""
        self._run = run
        self.machine = machine
        self._lookup = lookup
        self._host = host
        self._chance = chance or random.Random()
        self._found: dict[str, Platform | PlatformGroup] = {}
        self._runners: dict[str, Runner | None] = {}
        self._rebuilt: dict[str, tuple[Platform, Runner | None]] = {}
        self._retries: dict[JobHost | None, Retry] = {}
        self._command_slots = asyncio.Semaphore(COMMANDS_AT_ONCE)

    def forget(self) -> None:
        """The site file may have changed."""
        self._found.clear()
        self._runners.clear()
        self._rebuilt.clear()

    def forget_host(self, host: JobHost) -> None:
        self._retries.pop(host, None)

    def retry(self, host: JobHost | None) -> Retry:
        """All who wait for a host try it again together, and so share one login."""
        if host not in self._retries:
            self._retries[host] = Retry()
        return self._retries[host]

    def routes(self, spec: JobSpec, name: str) -> list[Route]:
        """For a new job, best first."""
        if spec.grant and spec.grant.allocation is not None:
            platform, _ = self._with_runner(self.platform(spec.grant.platform), BACKGROUND)
            return [Route(platform, None, self._host(platform, spec.grant.shares[0].address))]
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
        return sorted(routes, key=lambda route: route.host.failed_lately)

    def route(self, platform_name: str, host_name: str) -> Route:
        platform = self.platform(platform_name)
        return Route(platform, self._runner(platform), self._host(platform, host_name))

    def address(self, route: Route, *, granted: bool) -> JobAddress:
        """What to store for a job that goes by this route."""
        platform, host = route.platform, route.host.name
        needs_settings = route.runner or host != "localhost"
        return JobAddress(
            platform.name,
            host,
            runner=platform.job_runner,
            install_target=platform.install_target,
            sent_from=self.machine,
            hosts=() if granted else tuple(name for name in platform.hosts if name != host),
            settings=stored_settings(platform) if needs_settings else None,
        )

    def completed(self, address: JobAddress, *, granted: bool) -> JobAddress:
        """Fill in from the site file what release 0.1.0 did not store."""
        if address.install_target:
            return address
        try:
            platform = self.platform(address.platform)
        except RoutingError as error:
            raise Doubt(str(error)) from error
        runner = address.runner or platform.job_runner
        route = Route(*self._with_runner(platform, runner), self._host(platform, address.host))
        return self.address(route, granted=granted)._replace(runner_id=address.runner_id)

    def routes_to(self, address: JobAddress, *, granted: bool) -> list[Route]:
        """For a job that has been sent: first as it was sent, then as the site file now has it."""
        then = self._as_stored(address)
        names = [address.host, *address.hosts]
        routes = []
        for name in names:
            host = self._host(then[0], name)
            if name in LOCAL_NAMES and address.sent_from != self.machine:
                # This machine shares the files, and needs no login.
                routes.append(Route(*then, host, as_sent=False))
                host = self._host(then[0], address.sent_from)
            routes.append(Route(*then, host))
        if now := self._current(address):
            names += () if granted else now.hosts
            hosts = dict.fromkeys(self._host(now, name) for name in names)
            tried = [route.host for route in routes] if now is then[0] else []
            same = self._with_runner(now, address.runner)
            routes += [Route(*same, host, as_sent=False) for host in hosts if host not in tried]
        return routes

    def readers(self, address: JobAddress) -> list[JobHost]:
        """Hosts of other platforms that share the job's files, this machine included."""
        if address.install_target == "localhost":
            return [self._host(self._as_stored(address)[0], "localhost")]
        hosts = (
            self._host(other, name)
            for other in self._found.values()
            if isinstance(other, Platform) and other.install_target == address.install_target
            if other.name != address.platform and not other.config.nodes
            for name in other.hosts
        )
        return [host for host in hosts if not host.failed_lately]

    def is_current(self, platform: Platform) -> bool:
        return self.find_platform(platform.name) is platform

    def by(self, route: Route, host_name: str) -> Route:
        return replace(route, host=self._host(route.platform, host_name))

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
        environment = self._run.with_own_commands_first(os.environ) if self._run else os.environ
        async with self._command_slots:
            status, out, err, problem = await run_program(
                ["bash", "-c", found[1] or found[2] or ""],
                environment=environment,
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
                self._runners[platform.name] = self._load_runner(platform)
            except RunnerError as error:
                raise RoutingError(str(error)) from error
        return self._runners[platform.name]

    def _load_runner(self, platform: Platform) -> Runner | None:
        if self._run and platform.job_runner not in (BACKGROUND, *BUILT_IN):
            from platforms.runners.custom.adapter import handler_for

            return handler_for(platform, self._run) or runner_for(platform)
        return runner_for(platform)

    def _current(self, address: JobAddress) -> Platform | None:
        """The job's platform as it now is, if that still leads to the job's files."""
        found = self.find_platform(address.platform)
        return found if found and found.install_target == address.install_target else None

    def find_platform(self, name: str) -> Platform | None:
        try:
            return self.platform(name)
        except RoutingError:
            return None

    def _as_stored(self, address: JobAddress) -> tuple[Platform, Runner | None]:
        """The platform as it was. Settings that are not stored are as they now are."""
        now = self._current(address)
        if now and address.settings in (None, stored_settings(now)):
            return self._with_runner(now, address.runner)
        base = now or self.find_platform("localhost")
        settings = dict(base.settings if base else {})
        if address.settings is not None:
            settings = {name: v for name, v in settings.items() if name not in STORED_SETTINGS}
            settings |= address.settings
        hosts, links = (address.host, *address.hosts), now.symlink_dirs if now else {}
        then = Platform(address.platform, hosts, address.install_target, "", settings, links)
        return self._with_runner(then, address.runner)

    def _with_runner(self, platform: Platform, runner: str) -> tuple[Platform, Runner | None]:
        try:
            if platform.job_runner == runner:
                return platform, None if runner == BACKGROUND else self._runner(platform)
            key = repr([platform.name, platform.install_target, runner, stored_settings(platform)])
            if key not in self._rebuilt:
                then = replace(platform, job_runner=runner)
                self._rebuilt[key] = then, None if runner == BACKGROUND else self._load_runner(then)
            return self._rebuilt[key]
        except (RoutingError, RunnerError) as error:
            raise Doubt(str(error)) from error

    def _routes_of(self, platform: Platform) -> list[Route]:
        method = platform.config.selection_method
        return [self.route(platform.name, name) for name in self._ordered(platform.hosts, method)]

    def _ordered(self, names: Sequence[str], method: str) -> Sequence[str]:
        if method == "random" and len(names) > 1:
            return self._chance.sample(names, len(names))
        return names


def with_process(address: JobAddress, process: Process) -> JobAddress:
    # The job's own word for its machine also holds if an earlier scheduler sent it from another.
    sent_from = process.machine if address.host == "localhost" else address.sent_from
    return address._replace(runner_id=str(process.pid), process=str(process), sent_from=sent_from)


def process_of(address: JobAddress) -> Process | None:
    return Process.parse(f"{address.process}\n")


def stored_settings(platform: Platform) -> dict[str, object]:
    """As they come back from JSON."""
    values = {
        name: platform.settings[name] for name in STORED_SETTINGS if name in platform.settings
    }
    return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}
