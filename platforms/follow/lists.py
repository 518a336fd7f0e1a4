"""Fetches the lists that a successful job has made. Its end is reported only with them."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import replace

from platforms.doubt import Doubt
from platforms.files.lists import MOST_BYTES, made_file
from platforms.hosts.interface import JobHost
from platforms.hosts.reading import NoSuchFile
from platforms.job import LiveJob
from platforms.model import Exited, ListFile, RemarkKind

# Longer than a network file system keeps an old answer.
PATIENCE_SECONDS = 90.0
_PAUSE_SECONDS = 1.0


async def with_lists(
    job: LiveJob, end: Exited, sizes: Mapping[str, float | None], hosts: Iterable[JobHost]
) -> Exited:
    """`sizes` are those that the job recorded. Raises Doubt if none of the hosts answers."""
    made = [parameter for parameter in job.spec.makes_lists if parameter in sizes]
    doubts = []
    for host in dict.fromkeys(hosts):
        try:
            files = [await _fetch(job, host, parameter, sizes[parameter]) for parameter in made]
        except Doubt as doubt:
            doubts.append(doubt)
        else:
            return replace(end, lists=tuple(files))
    raise doubts[0]


async def _fetch(job: LiveJob, host: JobHost, parameter: str, size: float | None) -> ListFile:
    if size is None:
        return ListFile(parameter, problem="the job could not read its own file")
    if size > MOST_BYTES:
        problem = f"it has {size:,.0f} bytes, and the limit is {MOST_BYTES:,}"
        return ListFile(parameter, problem=problem)
    now = asyncio.get_running_loop().time
    deadline = now() + PATIENCE_SECONDS
    while (data := await _read(job, host, parameter, size)) is None or len(data) < size:
        if now() > deadline or job.must_end:
            problem = "the file was removed or cut short after the job had ended"
            return ListFile(parameter, problem=problem)
        job.remark(RemarkKind.DOUBT, f'it has ended, and its list of "{parameter}" has yet to show')
        await job.wait(now() + _PAUSE_SECONDS)
    if len(data) > size:
        problem = "the file grew after the job had ended; have the script wait for what writes it"
        return ListFile(parameter, problem=problem)
    return ListFile(parameter, data)


async def _read(job: LiveJob, host: JobHost, parameter: str, size: float) -> bytes | None:
    data = bytearray()
    try:
        async for chunk in host.read_log(job.id, made_file(parameter)):
            data += chunk
            if len(data) > size:
                break
    except NoSuchFile:
        return None
    return bytes(data)
