"""Runs here the `cylc` commands of jobs on other machines; shell/cylc.sh is the far end.

A command is taken by making a folder, which only one of the scheduler and the job's own time-out
can do. So it runs at most once, and a job that is told that nothing was done can believe it.
"""

from __future__ import annotations

import asyncio
import os
import re
from contextlib import suppress
from itertools import pairwise

from platforms.concurrency import Tasks, back_off
from platforms.hosts.interface import HostError, JobHost
from platforms.model import RunInfo
from platforms.programs import run_program

NAME = re.compile(r"\w[\w.-]*\Z")
INPUT_BYTES = 1_048_576
OUTPUT_BYTES = 8 * 1_048_576
CLOSING_SECONDS = 5.0
# Commands that steer or query a run. The rest would act on this machine's files.
RELAYED = frozenset(
    {"bcast", "broadcast", "cycle-point", "cyclepoint", "cycletime", "datetime", "dump", "events"}
    | {"ext-trigger", "external-trigger", "get-cylc-version", "get-workflow-version", "hold"}
    | {"jobs", "kill", "message", "pause", "ping", "poll", "release", "reload", "remove", "set"}
    | {"show", "shutdown", "status", "stop", "task-message", "trigger", "unhold", "version"}
    | {"wait", "why", "workflow-state", "play", "help"}
)
# These take no workflow, or only read another.
ANY_WORKFLOW = frozenset(
    {"cycle-point", "cyclepoint", "cycletime", "datetime", "workflow-state", "version", "help"}
)
# What follows the workflow is free text.
ONE_WORKFLOW = frozenset({"message", "task-message", "ext-trigger", "external-trigger"})
BROADCASTS = ("broadcast", "bcast")
BROADCAST_OPTIONS = ("-p", "--point", "-n", "--namespace", "-s", "--set", "-C", "--cancel")
ANOTHER_RUN = re.compile(r"[*?[]|//|^[~/]")

Answer = tuple[int, bytes, bytes]


class Relay:
    def __init__(self, run: RunInfo) -> None:
        self._run = run
        self._tasks = Tasks()
        self._serving: set[str] = set()
        self._closing = False

    def serve(self, host: JobHost, name: str) -> None:
        if NAME.match(name) and name not in self._serving and not self._closing:
            self._serving.add(name)
            self._tasks.start(self._serve(host, name))

    async def close(self) -> None:
        """A job's `cylc stop` may be the very reason for closing, and it awaits its answer."""
        self._closing = True
        await self._tasks.close(patience_seconds=CLOSING_SECONDS)

    async def _serve(self, host: JobHost, name: str) -> None:
        try:
            command = await host.take_command(name)
            if command is None:
                return
            if command.words is None:
                # By a scheduler that died, or over a link that broke before it brought the words.
                answer = _refusal("the scheduler was cut off; the command may or may not have run")
            else:
                answer = await self._answer(command.words, command.variables, command.input)
            await self._deliver(host, name, answer)
        except HostError:
            # The job rings again.
            return
        finally:
            self._serving.discard(name)

    async def _answer(self, command: bytes, variables: bytes, given: bytes) -> Answer:
        words = os.fsdecode(command).split("\0")[:-1]
        if len(given) > INPUT_BYTES:
            return _refusal(f"from this host, a command's input is limited to {INPUT_BYTES} bytes")
        try:
            words = confined(words, self._run)
        except ValueError as error:
            return _refusal(str(error))
        self._run.tenure.require()
        pairs = (each.partition("=") for each in os.fsdecode(variables).split("\0"))
        environment = {
            **os.environ,
            **{name: value for name, _, value in pairs if _is_passed_on(name)},
            "CYLC_WORKFLOW_ID": self._run.workflow_id,
            "CYLC_WORKFLOW_RUN_DIR": self._run.run_dir,
            "WEIR_CALLED_AS": "cylc",
        }
        status, out, err, problem = await run_program(
            [*self._run.weir_command, *words],
            environment=environment,
            limit_seconds=None,
            stdin=given,
            most_out_bytes=OUTPUT_BYTES + 1,
        )
        if status is None:
            return _refusal(f"on the scheduler's host, the command {problem}")
        if len(output := out.encode()) > OUTPUT_BYTES:
            return _refusal(f"the command ran, but its output is over {OUTPUT_BYTES} bytes")
        return status if status >= 0 else 128 - status, output, err.encode()

    async def _deliver(self, host: JobHost, name: str, answer: Answer) -> None:
        delays = back_off(0.5, 30.0)
        while True:
            with suppress(HostError):
                return await host.answer_command(name, *answer)
            await asyncio.sleep(next(delays))


def confined(words: list[str], run: RunInfo) -> list[str]:
    """The command, sure to act on this run and no other. Raises ValueError."""
    if not words or words[0] in ("--help", "-h", "--version") or words[1:] in (["--help"], ["-h"]):
        return words
    if words[0] not in RELAYED:
        raise ValueError(f'"cylc {words[0]}" works only on the scheduler\'s host')
    if words[0] in ANY_WORKFLOW:
        return words
    own = run.workflow_id
    name = re.sub(r"/run\d+\Z", "", own)
    root = run.run_dir.removesuffix(own)
    refusal = ValueError(f"from this host, a job can reach only its own run, {own}")
    result, named = list(words), False
    for index, (before, word) in enumerate(pairwise(words), 1):
        workflow, slashes, rest = word.partition("//")
        if words[0] in BROADCASTS and before in BROADCAST_OPTIONS:
            continue
        if not workflow or word.startswith("-"):
            continue
        if workflow.rstrip("/") in (own, name, f"{name}/runN"):
            # The bare name would mean the latest run, which may be another.
            result[index], named = own + slashes + rest, True
            if words[0] in ONE_WORKFLOW:
                break
        elif ANOTHER_RUN.search(word) or os.path.isdir(root + workflow.partition(":")[0]):
            raise refusal
    if not named:
        raise refusal
    return result


def _is_passed_on(name: str) -> bool:
    """What commands read of a job's environment. Its paths mean nothing on this machine."""
    wanted = name.startswith(("CYLC_TASK_", "ISODATETIME")) or name in ("CYLC_CYCLING_MODE", "TZ")
    return wanted and not name.endswith(("_DIR", "_PATH", "_ROOT"))


def _refusal(problem: str) -> Answer:
    return 1, b"", f"error: {problem}\n".encode(errors="replace")
