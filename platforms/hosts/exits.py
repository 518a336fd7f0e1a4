"""Waits for a process of this machine to exit, without polling."""

from __future__ import annotations

import asyncio
import os
from functools import cache

from platforms import proc
from platforms.hosts.background import Process

_own_boot = cache(proc.boot_id)


async def await_exit(process: Process, most_seconds: float) -> None:
    """It proves nothing: it returns at once if the process cannot be watched."""
    if process.boot != _own_boot():
        return
    try:
        descriptor = os.pidfd_open(process.pid)
    except (OSError, AttributeError):
        # It has gone, or Linux is older than 5.3, or Python was built for one that is.
        return
    loop, exited = asyncio.get_running_loop(), asyncio.Event()
    timer = loop.call_later(most_seconds, exited.set)
    try:
        loop.add_reader(descriptor, exited.set)
        await exited.wait()
    finally:
        timer.cancel()
        loop.remove_reader(descriptor)
        os.close(descriptor)
