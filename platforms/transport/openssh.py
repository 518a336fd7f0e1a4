"""A stream through the platform's `ssh command` itself. Each stream is one ssh process."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress

from platforms.transport import remedies
from platforms.transport.base import Broken
from platforms.transport.local import EXIT_GRACE_SECONDS, ProcessStream
from platforms.transport.ssh_settings import SshSettings

SSH_FAILED = 255


class OpenSshStream(ProcessStream):
    transport = "openssh"

    async def read(self) -> bytes:
        data = await super().read()
        if not data:
            # Only ssh's exit status tells a lost link from the end of the output.
            with suppress(TimeoutError):
                async with asyncio.timeout(EXIT_GRACE_SECONDS):
                    await self.wait()
        return data

    async def wait(self) -> int:
        status = await super().wait()
        if status == SSH_FAILED:
            raise self._broken("the SSH connection was lost")
        return status

    def _broken(self, problem: str) -> Broken:
        return Broken(self.host, super()._broken(problem).problem, remedies.CHECK_LINK)


def unattended_options(settings: SshSettings) -> list[str]:
    """What an unattended byte stream needs. Options in `ssh command` come first, and so win."""
    return [
        "-T",
        "-oBatchMode=yes",
        "-oRemoteCommand=none",
        f"-oConnectTimeout={settings.connect_seconds}",
        f"-oServerAliveInterval={settings.alive_seconds}",
    ]


def diagnose(command: Sequence[str], host: str, known_as: str, said: str) -> tuple[str, str] | None:
    """The problem and its remedy, if ssh's complaint is a well-known one."""
    if "REVOKED HOST KEY" in said:
        return "its host key is revoked", "tell the host's administrators"
    if "IDENTIFICATION HAS CHANGED" in said:
        file = re.search(r"Offending \S+ key in (.+):\d+", said)
        return "its host key has changed", remedies.changed_key(known_as, file[1] if file else None)
    if "Host key verification failed" in said:
        return "its host key is unknown", remedies.unknown_key(command, host)
    if "Permission denied (" in said:
        return f"the login was refused ({said.splitlines()[-1]})", remedies.refused_login(
            command, host
        )
    return None
