"""The rows of the tables that an import reads. Fields are named as the columns are.

All of it was learnt by running Cylc. A value of another type refuses the database.
"""

import sqlite3
from typing import Annotated, NamedTuple, TypeVar

import msgspec

from workflow.base.states import TaskState

Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e12)]


class Value(NamedTuple):
    key: str
    value: str | None


class Flow(NamedTuple):
    flow_num: Count
    description: str | None


class State(NamedTuple):
    cycle: str
    name: str
    flow_nums: str
    status: TaskState
    submit_num: Count | None
    flow_wait: bool | None
    is_manual_submit: bool | None
    time_created: str


class Outputs(NamedTuple):
    cycle: str
    name: str
    flow_nums: str
    outputs: str | None


class PoolTask(NamedTuple):
    cycle: str
    name: str
    flow_nums: str
    status: TaskState
    is_held: bool


class Prerequisite(NamedTuple):
    cycle: str
    name: str
    prereq_cycle: str
    prereq_name: str
    prereq_output: str
    # `0`, or how it was satisfied.
    satisfied: str


class Job(NamedTuple):
    cycle: str
    name: str
    submit_num: Count
    flow_nums: str | None
    try_num: Count | None
    time_submit: str | None
    time_submit_exit: str | None
    submit_status: int | None
    time_run: str | None
    time_run_exit: str | None
    run_signal: str | None
    run_status: int | None
    platform_name: str | None
    job_runner_name: str | None
    job_id: str | None


class Event(NamedTuple):
    cycle: str
    name: str
    submit_num: Count | None
    event: str
    time: str


class Timer(NamedTuple):
    cycle: str
    name: str
    ctx_key: str
    num: Count | None
    timeout: Seconds | None


class Task(NamedTuple):
    cycle: str
    name: str


class Broadcast(NamedTuple):
    point: str
    namespace: str
    key: str
    value: str | None


class Xtrigger(NamedTuple):
    signature: str
    results: str


Row = TypeVar("Row", bound=NamedTuple)


def select(
    connection: sqlite3.Connection, table: str, row: type[Row], where: str = ""
) -> list[Row]:
    """In the order in which they were written. Raises ValueError if they are not as expected."""
    # A view or a virtual table would run the database's own code.
    found = connection.execute(
        "SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage AND name = ?", (table,)
    )
    if not found.fetchone():
        raise ValueError(f"it has no table {table}")
    rows = connection.execute(
        f"SELECT {', '.join(row._fields)} FROM {table} {where} ORDER BY rowid"
    )
    try:
        return msgspec.convert(rows.fetchall(), list[row], strict=False)  # type: ignore[valid-type]
    except msgspec.ValidationError as error:
        raise ValueError(f"in {table}: {error}") from None
