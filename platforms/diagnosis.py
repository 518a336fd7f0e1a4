"""Log in to a platform's host as a scheduler would, and say what works and what to fix."""

from __future__ import annotations

import asyncio
import os
import re
import shlex
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from platforms.allocations import script
from platforms.allocations.record import AllocationRecord
from platforms.hosts import replies
from platforms.hosts.background import environment_words
from platforms.hosts.interface import HostError
from platforms.hosts.link import Link, OperationFailed
from platforms.model import Platform
from platforms.resources import allocation_size
from platforms.resources.wording import amounts
from platforms.runners import slurm_directives
from platforms.runners.base import Unknown
from platforms.runners.registry import RunnerError, runner_for

OLDEST_BASH = (4, 2)
TOOLS = (
    *("base64", "cat", "chmod", "dd", "head", "link", "ln", "mkdir", "mkfifo", "mv", "rm"),
    *("sleep", "stat", "sync", "tail", "timeout", "touch", "wc"),
)
# The first in which a step with `--overlap` takes nothing from other steps.
OLDEST_SLURM = (22, 5)
CLOCK_TOLERANCE_SECONDS = 30


class CheckVerdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


class HostCheck(NamedTuple):
    # `login`, `bash`, `tools`, `files`, `clock`, `runner` or `allocations`.
    check: str
    verdict: CheckVerdict
    # What was seen, and unless it is ok, what to do.
    text: str


async def diagnose(
    platform: Platform, host: str, run_root: Path, timeout: float, root_name: str = "weir-run"
) -> list[HostCheck]:
    """Submits no job, and leaves nothing on the host."""
    findings: list[HostCheck] = []
    link = None
    try:
        async with asyncio.timeout(timeout):
            link = await Link.open(platform, host)
            async for finding in _examine(link, platform, run_root, root_name):
                findings.append(finding)
    except HostError as error:
        findings.append(
            HostCheck("login", CheckVerdict.FAILED, str(error).removeprefix(f"{host}: "))
        )
    except TimeoutError:
        advice = "check that the host is up, and that its login profile waits for no input"
        findings.append(
            HostCheck("login", CheckVerdict.FAILED, f"no answer in {timeout:g} s; {advice}")
        )
    finally:
        if link:
            await link.close()
    return findings


async def _examine(
    link: Link, platform: Platform, run_root: Path, root_name: str
) -> AsyncIterator[HostCheck]:
    asked = time.time()
    _, _, machine, (major, minor), now = await link.identify()
    yield HostCheck("login", CheckVerdict.OK, f"reached {machine} (transport: {link.transport})")
    if (major, minor) < OLDEST_BASH:
        yield HostCheck(
            "bash", CheckVerdict.FAILED, f"{major}.{minor}; put 4.2 or later first on its PATH"
        )
        return
    yield HostCheck("bash", CheckVerdict.OK, f"{major}.{minor}")
    yield _clock(now, asked, time.time())
    yield await _tools(link)
    if platform.install_target == "localhost":
        yield await _shared_files(link, platform, run_root)
    else:
        yield await _writable(link, "~/", root_name, "the run root")
    for part, base in platform.symlink_dirs.items():
        yield await _writable(link, base, root_name, f'the symlink dir for "{part}"')
    yield await _runner(link, platform)
    if platform.config.allocations:
        yield await _allocations(link, platform)


def _clock(theirs: int, asked: float, answered: float) -> HostCheck:
    error = max(asked - theirs, theirs - answered)
    if error <= CLOCK_TOLERANCE_SECONDS:
        return HostCheck("clock", CheckVerdict.OK, "agrees with this machine's")
    return HostCheck(
        "clock", CheckVerdict.WARNING, f"{error:.0f} s off, and so will job times be; set it right"
    )


async def _tools(link: Link) -> HostCheck:
    if missing := ", ".join(await link.call("missing_tools", TOOLS, replies.names)):
        return HostCheck(
            "tools", CheckVerdict.FAILED, f"no {missing}; put coreutils on the login shell's PATH"
        )
    return HostCheck("tools", CheckVerdict.OK, "coreutils is on the PATH")


async def _writable(link: Link, base: str, root_name: str, what: str) -> HostCheck:
    try:
        folder = await link.call("try_writing", [base, root_name], replies.text, aside=True)
    except OperationFailed as error:
        return HostCheck("files", CheckVerdict.FAILED, f"cannot write {what}: {error.complaint}")
    return HostCheck("files", CheckVerdict.OK, f"can write {what}, {folder}")


async def _shared_files(link: Link, platform: Platform, run_root: Path) -> HostCheck:
    token = run_root / f".weir-check-{os.urandom(6).hex()}"
    try:
        token.mkdir(parents=True)
        # By writing: a network file system may still remember that the folder was not there.
        await link.call("make_folder", [str(token / "seen")], replies.nothing, aside=True)
    except OperationFailed:
        advice = f"give platform {platform.name} an install target of its own"
        return HostCheck(
            "files", CheckVerdict.FAILED, f"it cannot write this machine's {run_root}; {advice}"
        )
    except OSError as error:
        return HostCheck("files", CheckVerdict.FAILED, f"cannot write {run_root}: {error.strerror}")
    finally:
        for folder in (token / "seen", token):
            with suppress(OSError):
                folder.rmdir()
    return HostCheck("files", CheckVerdict.OK, f"shares {run_root}")


async def _runner(link: Link, platform: Platform) -> HostCheck:
    try:
        runner = runner_for(platform)
    except RunnerError as error:
        return HostCheck("runner", CheckVerdict.FAILED, str(error))
    if runner is None:
        return HostCheck("runner", CheckVerdict.OK, "background")
    # Any answer about any job shows that the batch system can be asked.
    some_job = ["1"]
    reply = await link.run(runner.poll_command(some_job), environment_words(platform))
    answer = runner.read_poll(some_job, reply)
    if not isinstance(answer, Unknown):
        return HostCheck("runner", CheckVerdict.OK, f"{platform.job_runner} answers")
    advice = (
        "check that it is up, and that its commands are on the login shell's PATH "
        'or in "job submission executable paths"'
    )
    return HostCheck(
        "runner", CheckVerdict.FAILED, f"{platform.job_runner}: {answer.reason}; {advice}"
    )


async def _allocations(link: Link, platform: Platform) -> HostCheck:
    """Slurm judges the request without queueing it."""

    def failed(text: str) -> HostCheck:
        return HostCheck("allocations", CheckVerdict.FAILED, text)

    assert platform.config.allocations
    if fault := allocation_size.fault_in(platform):
        return failed(fault)
    environment = environment_words(platform)
    reply = await link.run("srun --version", environment)
    if not (found := re.search(r"(\d+)\.(\d+)", reply.stdout)):
        return failed(f"srun: {reply.complaint}; it must be usable on every login host")
    if (int(found[1]), int(found[2])) < OLDEST_SLURM:
        return failed(f"Slurm {found[0]} is too old; allocations need 22.05 or later")
    spec = script.spec_of(AllocationRecord(0, platform.name, platform.config.allocations, 0), ())
    directives = slurm_directives.lines(slurm_directives.components(platform, spec), "")
    text = shlex.quote("\n".join(["#!/bin/bash", *directives, "true"]))
    reply = await link.run(f"sbatch --test-only <<<{text}", environment)
    size = amounts(allocation_size.resources_of(platform))
    if reply.status:
        advice = "change [[[allocations]]] or the platform's directives"
        return failed(f"Slurm would refuse {size}: {reply.complaint}; {advice}")
    return HostCheck("allocations", CheckVerdict.OK, f"Slurm {found[0]} would take {size}")
