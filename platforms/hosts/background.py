"""The background runner: how its jobs are started, and how one is told from any other process."""

from __future__ import annotations

import os
import pwd
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from shlex import join, quote

from platforms.model import JobSpec, Platform

KILL_GRACE_SECONDS = 5.0
STANDARD_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"


@dataclass(frozen=True, slots=True)
class Process:
    """The leader of a job's process group. An ID alone may be used again."""

    pid: int
    start_ticks: str
    boot: str
    machine: str

    def __str__(self) -> str:
        return f"{self.pid} {self.start_ticks} {self.boot} {self.machine}"

    @classmethod
    def parse(cls, text: str | None) -> Process | None:
        """Read a `receipt` or an `owner` file; None if it is missing or unfinished."""
        words = text.split() if text and text.endswith("\n") else []
        if len(words) != 4 or not words[0].isdecimal() or int(words[0]) < 2:
            return None
        return cls(int(words[0]), *words[1:])


class Life(StrEnum):
    ALIVE = "alive"
    # The wrapper has ended, and other processes of its group have not.
    LEADERLESS = "leaderless"
    GONE = "gone"


def boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return "unknown"


def launch_command(spec: JobSpec) -> list[str]:
    """What runs the job file. With `timeout`, a limit holds while the scheduler is away."""
    shell = ["bash", "-l"]
    if not spec.time_limit_seconds:
        return shell
    limit = f"{spec.time_limit_seconds:f}"
    return ["timeout", "--signal=XCPU", f"--kill-after={KILL_GRACE_SECONDS}", limit, *shell]


def submission_environment(platform: Platform) -> Mapping[str, str]:
    """The environment in which this process starts a job."""
    kept, folders = _environment_settings(platform)
    if kept is None:
        environment = dict(os.environ)
    else:
        environment = {name: os.environ[name] for name in kept if name in os.environ}
    environment["PATH"] = ":".join([*folders, environment.get("PATH", STANDARD_PATH)])
    # A job would start a process to find this out.
    with suppress(KeyError):
        environment.setdefault("USER", pwd.getpwuid(os.getuid()).pw_name)
    return environment


def submission_prelude(platform: Platform) -> str:
    """The same, as bash for the agent."""
    kept, folders = _environment_settings(platform)
    lines = []
    if kept is not None:
        lines.append(join(["keep_only", *kept]))
        if "PATH" not in kept:
            lines.append(f"export PATH={STANDARD_PATH}")
    if folders:
        lines.append(f"export PATH={quote(':'.join(folders))}:$PATH")
    return "".join(f"{line}\n" for line in lines)


def _environment_settings(platform: Platform) -> tuple[list[str] | None, list[str]]:
    settings = platform.settings
    kept = None
    if settings.get("clean job submission environment"):
        kept = ["HOME", *(settings.get("job submission environment pass-through") or ())]
    return kept, list(settings.get("job submission executable paths") or ())
