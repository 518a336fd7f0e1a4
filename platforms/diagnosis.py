"""Log in to a platform's host as a scheduler would, and say what works and what to fix."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from platforms.hosts import replies
from platforms.hosts.background import environment_words
from platforms.hosts.interface import HostError
from platforms.hosts.link import Link, OperationFailed
from platforms.model import Platform
from platforms.runners.base import Unknown
from platforms.runners.registry import RunnerError, runner_for

OLDEST_BASH = (4, 2)
TOOLS = (
    *("base64", "cat", "chmod", "dd", "head", "link", "ln", "mkdir", "mkfifo", "mv", "rm"),
    *("sleep", "stat", "sync", "tail", "timeout", "touch", "wc"),
)
CLOCK_TOLERANCE_SECONDS = 30


class Finding(NamedTuple):
    # `login`, `bash`, `tools`, `files`, `clock` or `runner`.
    check: str
    verdict: Literal["ok", "warning", "failed"]
    # What was seen, and unless it is ok, what to do.
    text: str


async def diagnose(platform: Platform, host: str, run_root: Path, timeout: float) -> list[Finding]:
    """Submits no job, and leaves nothing on the host."""
    findings: list[Finding] = []
    link = None
    try:
        async with asyncio.timeout(timeout):
            link = await Link.open(platform, host)
            async for finding in _examine(link, platform, run_root):
                findings.append(finding)
    except HostError as error:
        findings.append(Finding("login", "failed", str(error).removeprefix(f"{host}: ")))
    except TimeoutError:
        advice = "check that the host is up, and that its login profile waits for no input"
        findings.append(Finding("login", "failed", f"no answer in {timeout:g} s; {advice}"))
    finally:
        if link:
            await link.close()
    return findings


async def _examine(link: Link, platform: Platform, run_root: Path) -> AsyncIterator[Finding]:
    asked = time.time()
    _, _, machine, (major, minor), now = await link.identify()
    yield Finding("login", "ok", f"reached {machine} (transport: {link.transport})")
    if (major, minor) < OLDEST_BASH:
        yield Finding("bash", "failed", f"{major}.{minor}; put 4.2 or later first on its PATH")
        return
    yield Finding("bash", "ok", f"{major}.{minor}")
    yield _clock(now, asked, time.time())
    yield await _tools(link)
    if platform.install_target == "localhost":
        yield await _shared_files(link, platform, run_root)
    else:
        yield await _writable(link, "~/", "the run root")
    for part, base in platform.symlink_dirs.items():
        yield await _writable(link, base, f'the symlink dir for "{part}"')
    yield await _runner(link, platform)


def _clock(theirs: int, asked: float, answered: float) -> Finding:
    error = max(asked - theirs, theirs - answered)
    if error <= CLOCK_TOLERANCE_SECONDS:
        return Finding("clock", "ok", "agrees with this machine's")
    return Finding("clock", "warning", f"{error:.0f} s off, and so will job times be; set it right")


async def _tools(link: Link) -> Finding:
    if missing := ", ".join(await link.call("missing_tools", TOOLS, replies.names)):
        return Finding("tools", "failed", f"no {missing}; put coreutils on the login shell's PATH")
    return Finding("tools", "ok", "coreutils is on the PATH")


async def _writable(link: Link, base: str, what: str) -> Finding:
    try:
        folder = await link.call("try_writing", [base], replies.text, aside=True)
    except OperationFailed as error:
        return Finding("files", "failed", f"cannot write {what}: {error.complaint}")
    return Finding("files", "ok", f"can write {what}, {folder}")


async def _shared_files(link: Link, platform: Platform, run_root: Path) -> Finding:
    token = run_root / f".weir-check-{os.urandom(6).hex()}"
    try:
        token.mkdir(parents=True)
        # By writing: a network file system may still remember that the folder was not there.
        await link.call("make_folder", [str(token / "seen")], replies.nothing, aside=True)
    except OperationFailed:
        advice = f"give platform {platform.name} an install target of its own"
        return Finding("files", "failed", f"it cannot write this machine's {run_root}; {advice}")
    except OSError as error:
        return Finding("files", "failed", f"cannot write {run_root}: {error.strerror}")
    finally:
        for folder in (token / "seen", token):
            with suppress(OSError):
                folder.rmdir()
    return Finding("files", "ok", f"shares {run_root}")


async def _runner(link: Link, platform: Platform) -> Finding:
    try:
        runner = runner_for(platform)
    except RunnerError as error:
        return Finding("runner", "failed", str(error))
    if runner is None:
        return Finding("runner", "ok", "background")
    # Any answer about any job shows that the batch system can be asked.
    some_job = ["1"]
    reply = await link.run(runner.poll_command(some_job), environment_words(platform))
    answer = runner.read_poll(some_job, reply)
    if not isinstance(answer, Unknown):
        return Finding("runner", "ok", f"{platform.job_runner} answers")
    advice = (
        "check that it is up, and that its commands are on the login shell's PATH "
        'or in "job submission executable paths"'
    )
    return Finding("runner", "failed", f"{platform.job_runner}: {answer.reason}; {advice}")
