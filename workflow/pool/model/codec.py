"""Tasks and jobs to the rows that are stored, and back."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from platforms.model import Grant, JobAddress, JobId, JobSpec, NodeShare, Resources
from workflow.base.ids import parse_flows
from workflow.base.states import JobState, RunMode, TaskState
from workflow.pool.model.gate import OVERRIDE_ALL
from workflow.pool.model.job import Job
from workflow.pool.model.names import ManyNames, in_order
from workflow.pool.model.record import (
    Departure,
    Flows,
    PastRun,
    PastRuns,
    Record,
    flows_text,
)
from workflow.pool.model.rows import JobRow, TaskRow
from workflow.pool.model.task import LedgerReason, Task

if TYPE_CHECKING:
    from workflow.definition.model import TaskDef

encode = json.JSONEncoder(separators=(",", ":"), default=str).encode

# Kept in a task's `detail`, if they are set.
_TASK_FIELDS = "manual", "forced", "tries", "submit_tries", "retry_at", "late", "request"
_JOB_FIELDS = JobRow._fields[JobRow._fields.index("platform") : JobRow._fields.index("detail")]


@lru_cache(maxsize=4096)
def _outputs_text(outputs: frozenset[str]) -> str:
    return " ".join(sorted(outputs))


@lru_cache(maxsize=4096)
def _outputs_from(text: str) -> frozenset[str]:
    return frozenset(text.split())


@lru_cache(maxsize=1024)
def _flows_from(text: str) -> Flows:
    return frozenset(parse_flows(text))


def task_row(record: Record) -> TaskRow:
    detail: dict[str, object] = {}
    if record.older:
        detail["older"] = record.older
    if record.since:
        detail["since"] = record.since
    if record.flow_wait:
        detail["flow_wait"] = True
    if record.skipped:
        detail["skipped"] = True
    in_pool = held = queued = runahead = False
    if isinstance(record, Task):
        in_pool, held, queued, runahead = True, record.held, record.queued, record.runahead
        for name in _TASK_FIELDS:
            if value := getattr(record, name):
                detail[name] = value
        if record.last_blocked:
            detail["last_blocked"] = record.last_blocked
        if record.overrides:
            detail["overrides"] = record.overrides is OVERRIDE_ALL or sorted(record.overrides)
        if record.satisfied:
            detail["satisfied"] = in_order(record.satisfied)
    elif record.departure is not Departure.COMPLETE:
        detail["ending"] = record.departure or ""
    text = _detail_text(detail) if detail else ""
    if record.earlier:
        rest = f",{text[1:]}" if text else "}"
        text = f'{{"earlier":[{record.earlier.joined(_run_text)}]{rest}'
    outputs = record.outputs
    return TaskRow(
        record.point,
        record.name,
        record.cycle,
        record.state,
        record.submit,
        flows_text(record.flows),
        " ".join(outputs.ordered) if isinstance(outputs, ManyNames) else _outputs_text(outputs),
        int(in_pool),
        int(held),
        int(queued),
        int(runahead),
        record.stamp,
        text,
    )


def _detail_text(detail: dict[str, object]) -> str:
    if len(detail) == 1 and "request" in detail:
        return _only_request(detail["request"])
    return encode(detail)


@lru_cache(maxsize=16)
def _only_request(request: str) -> str:
    """Cached, since one request may make a whole pool ready."""
    return encode({"request": request})


def record_from(row: TaskRow) -> Record:
    record = Record(row.point, row.cycle, row.name, _flows_from(row.flows))
    record.departure = _departure_from(_fill(record, row).get("ending", Departure.COMPLETE))
    return record


def task_from(row: TaskRow, taskdef: TaskDef) -> Task:
    task = Task(row.point, row.cycle, taskdef, _flows_from(row.flows))
    detail = _fill(task, row)
    task.held, task.runahead = bool(row.held), bool(row.runahead)
    if detail:
        for name in _TASK_FIELDS:
            if name in detail:
                setattr(task, name, detail[name])
        if blocked := detail.get("last_blocked"):
            task.last_blocked = LedgerReason(*blocked)
        overrides = detail.get("overrides", ())
        task.overrides = OVERRIDE_ALL if overrides is True else frozenset(map(tuple, overrides))
        task.satisfied = frozenset(detail.get("satisfied", ()))
    return task


def _fill(record: Record, row: TaskRow) -> dict[str, Any]:
    record.state, record.submit, record.stamp = TaskState(row.state), row.submit, row.stamp
    record.outputs = _outputs_from(row.outputs)
    if not row.detail:
        return {}
    detail: dict[str, Any] = json.loads(row.detail)
    record.since, record.older = detail.get("since", 0), detail.get("older")
    record.flow_wait, record.skipped = detail.get("flow_wait", False), detail.get("skipped", False)
    if "earlier" in detail:
        record.earlier = PastRuns(_run_from(*values) for values in detail["earlier"])
    return detail


def _departure_from(text: str) -> Departure | None:
    return Departure(text) if text else None


def _run_text(run: PastRun) -> str:
    values = [run.state, flows_text(run.flows), _outputs_text(run.outputs), run.stamp]
    values += [run.flow_wait, run.departure or ""]
    return encode([*values, run.older] if run.older else values)


def _run_from(
    state: str,
    flows: str,
    outputs: str,
    stamp: int,
    wait: bool,
    ending: str,
    older: dict[str, int] | None = None,
) -> PastRun:
    parsed = TaskState(state), _flows_from(flows), _outputs_from(outputs)
    return PastRun(*parsed, stamp, wait, _departure_from(ending), older)


def job_row(job: Job) -> JobRow:
    detail = ""
    if job.open:
        if job.spec_json is None:
            job.spec_json = _spec_json(job.spec) if job.spec else "null"
        detail = f'{{"spec":{job.spec_json},"marks":{encode(job.marks) if job.marks else "{}"}}}'
    cycle, name, submit = job.id
    return JobRow(
        job.point,
        name,
        submit,
        cycle,
        job.state,
        int(job.open),
        job.mode,
        job.try_number,
        job.flows,
        job.platform,
        job.host,
        job.runner,
        job.runner_id,
        job.exit_code,
        job.cause,
        job.note,
        job.request,
        job.prepared_at,
        job.submitted_at,
        job.started_at,
        job.finished_at,
        job.lines_read,
        job.resources,
        detail,
        job.address.to_json() if job.address and job.open else None,
    )


def job_from(row: JobRow) -> Job:
    job_id = JobId(row.cycle, row.name, row.submit)
    job = Job(job_id, row.point, RunMode(row.mode), row.try_number, row.flows, row.prepared_at)
    job.state, job.open = JobState(row.state), bool(row.open)
    for name in _JOB_FIELDS:
        setattr(job, name, getattr(row, name))
    if row.address:
        job.address = JobAddress.from_json(row.address)
    if row.detail:
        detail = json.loads(row.detail)
        job.marks = detail["marks"]
        job.spec = detail["spec"] and _spec_from(job_id, detail["spec"])
    return job


def fields_of(value: Resources | Grant | NodeShare) -> dict[str, object]:
    """`dataclasses.asdict` would copy every core's number, at each commit of a granted job."""
    return {name: getattr(value, name) for name in value.__slots__}


def _spec_json(spec: JobSpec) -> str:
    values = {name: value for name in JobSpec.__slots__[1:] if (value := getattr(spec, name))}
    if spec.resources:
        values["resources"] = fields_of(spec.resources)
    if spec.grant:
        shares = list(map(fields_of, spec.grant.shares))
        values["grant"] = {**fields_of(spec.grant), "shares": shares}
    return encode(values)


def _spec_from(job_id: JobId, values: dict[str, Any]) -> JobSpec:
    values = _with_tuples(values)
    if resources := values.get("resources"):
        values["resources"] = Resources(**_with_tuples(resources))
    if grant := values.get("grant"):
        shares = tuple(NodeShare(**_with_tuples(share)) for share in grant["shares"])
        values["grant"] = Grant(**{**grant, "shares": shares})
    return JobSpec(job_id, **{"scripts": {}, "variables": {}, **values})


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}
