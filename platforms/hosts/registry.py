"""The hosts of one run: one object, and so one agent, for each way of logging in to each."""

from __future__ import annotations

import asyncio
import zlib

from platforms.hosts.agent_host import AgentHost, Notify
from platforms.hosts.localhost import LocalHost
from platforms.model import Platform, RunInfo
from platforms.settings import PlatformSettings
from platforms.transport.connect import is_local


def _login_settings(config: PlatformSettings) -> tuple[object, ...]:
    return config.ssh_command, config.ssh_transport, config.use_login_shell


class Hosts:
    def __init__(self, run: RunInfo, key: str, notify: Notify) -> None:
        self.local = LocalHost(run, key, notify)
        self._key = key
        self._notify = notify
        self._remote: dict[str, AgentHost] = {}
        self._first_of_target: dict[str, AgentHost] = {}

    def get(self, platform: Platform, name: str) -> AgentHost:
        if name == "localhost" or is_local(name):
            return self.local
        login = repr([name, platform.install_target, *_login_settings(platform.config)])
        if login not in self._remote:
            # The same after a restart, so that the jobs of the last scheduler are heard.
            bell = f"{zlib.crc32(login.encode()):08x}"
            host = AgentHost(name, bell, platform, self.local.run, self._key, self._notify)
            host.install_with(self._first_of_target.setdefault(platform.install_target, host))
            self._remote[login] = host
        return self._remote[login]

    def reload(self, run: RunInfo) -> None:
        """Each host installs the workflow's files again before its next job."""
        for host in (self.local, *self._remote.values()):
            host.reload(run)

    async def close(self) -> None:
        await asyncio.gather(*(host.close() for host in (self.local, *self._remote.values())))
