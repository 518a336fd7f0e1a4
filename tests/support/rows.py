"""Rows for tests of the store, and a way to commit them."""

import asyncio

from workflow.pool.model.rows import Changes, EventRow, JobRow, TaskRow
from workflow.store.writer import Writer


def task(name="a", point=1, **fields):
    row = TaskRow(point, name, str(point), "waiting", 0, "1", "", 1, 0, 0, 0, 0, "")
    return row._replace(**fields)


def job(name="a", point=1, submit=1, **fields):
    row = JobRow._make([None] * len(JobRow._fields))._replace(
        point=point, name=name, submit=submit, cycle=str(point), state="preparing", open=1
    )
    usual = {"mode": "live", "try_number": 1, "flows": "1", "prepared_at": 0.0, "lines_read": 0}
    return row._replace(**usual | {"detail": ""} | fields)


def event(seq, name="spawn", task="1/a", **fields):
    return EventRow(seq, float(seq), name, task, None, None, None)._replace(**fields)


def many(count, first_seq=1):
    seqs = range(first_seq, first_seq + count)
    return Changes([task(f"t{n}") for n in seqs], events=[event(n, task=f"1/t{n}") for n in seqs])


def commit(path, *steps, wal=None):
    async def write():
        writer = await Writer.open(path, wal=wal)
        try:
            for changes in steps:
                await writer.commit(changes)
        finally:
            await writer.close()

    asyncio.run(write())
