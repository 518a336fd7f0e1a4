"""The background runner: how its jobs are started, and how one is told from any other process."""

from __future__ import annotations

import os
import pwd
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from platforms.model import JobSpec, Platform

KILL_GRACE_SECONDS = 5.0
PROCESS = re.compile(r"([0-9]{1,7}) (0|[1-9][0-9]{0,12}) (\S+) (.+)\n")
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
        found = PROCESS.fullmatch(text or "")
        if not found or int(found[1]) < 2:
            return None
        return cls(int(found[1]), found[2], found[3], found[4])


class Life(StrEnum):
    ALIVE = "alive"
    # The wrapper has ended, and something that it started has not.
    LEADERLESS = "leaderless"
    GONE = "gone"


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


def environment_words(platform: Platform) -> tuple[str, str]:
    """The same, as the agent takes it: the variables kept, and the folders first on PATH."""
    kept, folders = _environment_settings(platform)
    return " ".join(kept or ()), ":".join(folders)


def _environment_settings(platform: Platform) -> tuple[list[str] | None, list[str]]:
    settings = platform.config
    kept = None
    if settings.clean_job_submission_environment:
        kept = ["HOME", *settings.job_submission_environment_pass_through]
    return kept, list(settings.job_submission_executable_paths)
