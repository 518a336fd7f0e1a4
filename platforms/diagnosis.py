"""Log in to a platform's host as a scheduler would, and say what works and what to fix."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from shlex import quote
from typing import Literal, NamedTuple

from platforms.hosts.background import submission_prelude
from platforms.hosts.interface import HostError
from platforms.hosts.link import Link
from platforms.model import Platform
from platforms.runners.base import Unknown
from platforms.runners.registry import RunnerError, runner_for

OLDEST_BASH = (4, 2)
TOOLS = ("base64", "cat", "chmod", "ln", "mkdir", "mkfifo", "mv", "rm", "sleep", "tail", "timeout")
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
    facts = await link.ask(
        "printf -v now '%(%s)T' -1\n"
        'field "$HOSTNAME" "$HOME" "${BASH_VERSINFO[0]}" "${BASH_VERSINFO[1]}" "$now"'
    )
    machine, home, major, minor, now = map(os.fsdecode, facts)
    yield Finding("login", "ok", f"reached {machine} (transport: {link.transport})")
    if (int(major), int(minor)) < OLDEST_BASH:
        yield Finding("bash", "failed", f"{major}.{minor}; put 4.2 or later first on its PATH")
        return
    yield Finding("bash", "ok", f"{major}.{minor}")
    yield _clock(int(now), asked, time.time())
    yield await _tools(link)
    if platform.install_target == "localhost":
        yield await _shared_files(link, platform, run_root)
    else:
        yield await _writable(link, quote(f"{home}/weir-run"), "the run root")
    for part, base in platform.symlink_dirs.items():
        folder = base.replace("~", "$HOME", 1) if base.startswith("~/") else base
        yield await _writable(link, f'"{folder}"/weir-run', f'the symlink dir for "{part}"')
    yield await _runner(link, platform)


def _clock(theirs: int, asked: float, answered: float) -> Finding:
    error = max(asked - theirs, theirs - answered)
    if error <= CLOCK_TOLERANCE_SECONDS:
        return Finding("clock", "ok", "agrees with this machine's")
    return Finding("clock", "warning", f"{error:.0f} s off, and so will job times be; set it right")


async def _tools(link: Link) -> Finding:
    code = f'for tool in {" ".join(TOOLS)}; do type -P "$tool" >/dev/null || field "$tool"; done'
    if missing := ", ".join(map(os.fsdecode, await link.ask(code))):
        return Finding("tools", "failed", f"no {missing}; put coreutils on the login shell's PATH")
    return Finding("tools", "ok", "coreutils is on the PATH")


async def _writable(link: Link, shell_word: str, what: str) -> Finding:
    """Tries the nearest folder that exists, which is where a run would first write."""
    reply = await link.run(
        f"set -eu; wanted={shell_word}; folder=$wanted\n"
        "while [[ $folder == */* && ! -e $folder ]]; do folder=${folder%/*}; done\n"
        'mkdir "$folder/.weir-check-$$"; rmdir "$folder/.weir-check-$$"; printf %s "$wanted"'
    )
    if reply.status:
        return Finding("files", "failed", f"cannot write {what}: {reply.complaint}")
    return Finding("files", "ok", f"can write {what}, {reply.stdout.rstrip()}")


async def _shared_files(link: Link, platform: Platform, run_root: Path) -> Finding:
    token = run_root / f".weir-check-{os.urandom(6).hex()}"
    try:
        token.mkdir(parents=True)
        # By writing: a network file system may still remember that the folder was not there.
        reply = await link.run(f"mkdir {quote(str(token / 'seen'))}")
    except OSError as error:
        return Finding("files", "failed", f"cannot write {run_root}: {error.strerror}")
    finally:
        for folder in (token / "seen", token):
            with suppress(OSError):
                folder.rmdir()
    if reply.status:
        advice = f"give platform {platform.name} an install target of its own"
        return Finding("files", "failed", f"it cannot write this machine's {run_root}; {advice}")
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
    reply = await link.run(submission_prelude(platform) + runner.poll_command(some_job))
    answer = runner.read_poll(some_job, reply)
    if not isinstance(answer, Unknown):
        return Finding("runner", "ok", f"{platform.job_runner} answers")
    advice = (
        "check that it is up, and that its commands are on the login shell's PATH "
        'or in "job submission executable paths"'
    )
    return Finding("runner", "failed", f"{platform.job_runner}: {answer.reason}; {advice}")
