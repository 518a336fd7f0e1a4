"""The messages of the `watch` stream. Fields that have their default are left out on the wire."""

import json
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import cast

import msgspec

from workflow.base.concerns import ConcernView
from workflow.base.ids import parse_flows
from workflow.base.states import Ending, JobState, RunMode, RunState, TaskState
from workflow.pool.model.rows import JobRow, TaskRow
from workflow.protocol.wire import Call, Method, ProtocolError

# Release 0.1.0 sends no name, and expects rows by position.
WATCH = Call(Method.WATCH, "updates", {})

# The endings that the pool stores for a task that completed, or was given its outputs.
_FINISHED = (None, "", "set")
# The rows that a scheduler of release 0.1.0 sends.
_OLD_TASK = "point name cycle state submit flows outputs in_pool held queued runahead stamp detail"
_OLD_JOB = (
    "point name submit cycle state open mode try_number flows platform host runner runner_id"
    " exit_code cause note request prepared_at submitted_at started_at finished_at"
)


class TaskUpdate(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    point: int
    cycle: str
    name: str
    state: TaskState
    submit: int = 0
    flows: tuple[int, ...] = ()
    in_pool: bool = True
    held: bool = False
    queued: bool = False
    runahead: bool = False
    # It left the pool without finishing, or its result has been undone.
    removed: bool = False
    # By `weir set`.
    skipped: bool = False


class JobUpdate(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    point: int
    name: str
    submit: int
    state: JobState
    host: str | None = None
    exit_code: int | None = None
    cause: str | None = None
    started_at: float | None = None
    finished_at: float | None = None
    skipped: bool = False


class Update(msgspec.Struct, frozen=True):
    """The latest form of each task and job that changed. With none, it is a heartbeat."""

    # These are the whole pool and its open jobs, and replace all that came before. The first
    # update is a snapshot, and a reader that falls far behind gets another.
    snapshot: bool
    condition: RunState
    # Of the definition.
    version: int
    # Of the latest event.
    seq: int
    tasks: Sequence[TaskUpdate]
    jobs: Sequence[JobUpdate]
    # In the last update: how the scheduler ended, and why.
    ending: tuple[Ending, str] | None = None
    # All that needs attention, if that may have changed.
    attention: Sequence[ConcernView] | None = None


def task_update(row: TaskRow) -> TaskUpdate:
    detail = json.loads(row.detail) if row.detail and not row.in_pool else {}
    return TaskUpdate(
        point=row.point,
        cycle=row.cycle,
        name=row.name,
        state=TaskState(row.state),
        submit=row.submit,
        flows=parse_flows(row.flows),
        in_pool=bool(row.in_pool),
        held=bool(row.held),
        queued=bool(row.queued),
        runahead=bool(row.runahead),
        removed=detail.get("ending") not in _FINISHED,
        skipped="skipped" in detail,
    )


def job_update(row: JobRow) -> JobUpdate:
    return JobUpdate(
        point=row.point,
        name=row.name,
        submit=row.submit,
        state=JobState(row.state),
        host=row.host,
        exit_code=row.exit_code,
        cause=row.cause,
        started_at=row.started_at,
        finished_at=row.finished_at,
        skipped=row.mode == RunMode.SKIP,
    )


def encode_update(update: Update) -> object:
    return msgspec.to_builtins(update)


def decode_update(answer: Mapping[str, list[object]]) -> Update:
    """Also reads what a scheduler of release 0.1.0 sends."""
    tasks, jobs = answer["tasks"], answer["jobs"]
    if tasks and isinstance(tasks[0], list):
        tasks = [task_update(cast(TaskRow, _named(_OLD_TASK, row))) for row in tasks]
    if jobs and isinstance(jobs[0], list):
        jobs = [job_update(cast(JobRow, _named(_OLD_JOB, row))) for row in jobs]
    try:
        return msgspec.convert({**answer, "tasks": tasks, "jobs": jobs}, Update)
    except msgspec.ValidationError as error:
        raise ProtocolError(f"this release cannot read the scheduler's update: {error}") from None


def _named(columns: str, row: object) -> SimpleNamespace:
    return SimpleNamespace(**dict(zip(columns.split(), cast(list[object], row), strict=False)))
