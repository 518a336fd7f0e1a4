"""Call one of Weir's own functions on another login node, over the SSH transport.

Login nodes share the user's files and have Weir at the same path, so a call travels as a pickle.
The far end speaks first, so that a login profile which reads its input finds none of the call.
"""

from __future__ import annotations

import asyncio
import os
import pickle
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

from platforms.hosts.link import bash_command
from platforms.model import Platform
from platforms.programs import python_module
from platforms.transport.base import Stream, TransportError
from platforms.transport.connect import open_stream
from workflow.base.errors import WeirError
from workflow.revival.far_end import ANSWER, READY
from workflow.rundir.paths import run_root

Result = TypeVar("Result")

_FORWARDED = ("CYLC_CONF_PATH", "CYLC_SITE_CONF_PATH", "CYLC_PYTHONPATH")


class NoAnswer(WeirError):
    """The call may or may not have been made."""


async def call_on(
    login: Platform, host: str, call: Callable[[], Result], seconds: float | None
) -> Result | WeirError:
    """Returns what the call returns or raises. `login` is the site's `localhost` platform."""
    names = (*_FORWARDED, *login.config.ssh_forward_environment_variables)
    variables = {name: os.environ[name] for name in names if name in os.environ}
    variables["WEIR_RUN_ROOT"] = str(run_root())
    program = python_module("workflow.revival.far_end")
    command = bash_command(login, host, 'exec "$@"', "weir", *program)
    try:
        async with asyncio.timeout(seconds):
            stream = await open_stream(login, host, command)
            try:
                answer = await _exchange(stream, pickle.dumps((variables, call)))
            finally:
                await stream.close()
    except TimeoutError:
        return NoAnswer(f"{host}: no answer in {seconds:g} s")
    except (TransportError, NoAnswer) as error:
        return NoAnswer(str(error))
    return cast("Result | WeirError", answer)


def wait_for(work: Coroutine[Any, Any, Result]) -> Result:
    """In a thread of its own, since the caller's may have an event loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


async def _exchange(stream: Stream, request: bytes) -> object:
    output, asked = b"", False
    while not (answer := output.partition(ANSWER)[2]).endswith(b"\n"):
        if not (data := await stream.read()):
            await stream.wait()
            said = stream.stderr_tail.rpartition("\n")[2]
            raise NoAnswer(
                f"{stream.host}: Weir did not answer there ({said});"
                " it must be the same release, at the same path as here"
            )
        output += data
        if not asked and READY in output:
            asked = True
            await stream.write(request)
    return pickle.loads(bytes.fromhex(answer.partition(b"\n")[0].decode()))
