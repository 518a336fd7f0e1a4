"""Reads the state of jobs from Nomad's lists. Fields have the names of Nomad's API."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

import msgspec

from platforms.model import Cause
from platforms.runners.base import Ended, Gone, JobState, Pending, Reply, Running, Unknown
from platforms.runners.commands import TIMED_OUT


class NomadJob(msgspec.Struct):
    ID: str
    Status: str
    Stop: bool


class _TaskEvent(msgspec.Struct):
    Type: str
    DisplayMessage: str = ""
    Details: dict[str, str] | None = None


class _TaskHistory(msgspec.Struct):
    Events: list[_TaskEvent] | None = None


class _NomadAllocation(msgspec.Struct):
    JobID: str
    CreateIndex: int
    ClientStatus: str
    DesiredStatus: str
    TaskStates: dict[str, _TaskHistory] | None = None


class _PlacementFailure(msgspec.Struct):
    DimensionExhausted: dict[str, int] | None = None
    ConstraintFiltered: dict[str, int] | None = None


class _Evaluation(msgspec.Struct):
    JobID: str
    CreateIndex: int
    FailedTGAllocs: dict[str, _PlacementFailure] | None = None


_Listed = TypeVar("_Listed")
_OfJob = TypeVar("_OfJob", _NomadAllocation, _Evaluation)


def read_rows(reply: Reply, kind: type[_Listed]) -> list[_Listed] | Unknown:
    if reply.status != 0:
        return Unknown(reply.complaint)
    try:
        return [msgspec.convert(row, kind) for row in msgspec.json.decode(reply.stdout, type=list)]
    except msgspec.DecodeError as error:
        return Unknown(f"cannot read Nomad's reply ({error}): {reply.complaint[:200]}")


def states(
    runner_ids: Sequence[str], job_list: Reply, allocation_list: Reply, evaluation_list: Reply
) -> dict[str, JobState] | Unknown:
    if isinstance(jobs := read_rows(job_list, NomadJob), Unknown):
        return jobs
    if isinstance(allocations := _by_job(allocation_list, _NomadAllocation), Unknown):
        return allocations
    if isinstance(evaluations := _by_job(evaluation_list, _Evaluation), Unknown):
        return evaluations
    by_id = {job.ID: job for job in jobs}
    return {
        each: _state(by_id.get(each), allocations[each], evaluations[each]) for each in runner_ids
    }


def _by_job(reply: Reply, kind: type[_OfJob]) -> defaultdict[str, list[_OfJob]] | Unknown:
    """Each job's rows, oldest first."""
    if isinstance(rows := read_rows(reply, kind), Unknown):
        return rows
    by_job = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.CreateIndex):
        by_job[row.JobID].append(row)
    return by_job


def _state(
    job: NomadJob | None, allocations: list[_NomadAllocation], evaluations: list[_Evaluation]
) -> JobState:
    # A stopped job is `dead` at once, while its processes may still run.
    statuses = {allocation.ClientStatus for allocation in allocations}
    if statuses & {"running", "unknown"}:
        return Running("its node does not answer" if "unknown" in statuses else "")
    if "pending" in statuses:
        return Pending("starting")
    if job is None:
        return Gone()
    if job.Status != "dead":
        return Running("finishing") if allocations else Pending(_shortage(evaluations))
    if job.Stop:
        return Ended(Cause.CANCEL)
    return _end(allocations[-1]) if allocations else Ended()


def _end(allocation: _NomadAllocation) -> Ended:
    if allocation.ClientStatus == "lost":
        return Ended(Cause.NODE_FAILURE)
    if allocation.DesiredStatus == "evict":
        return Ended(Cause.PREEMPTED)
    for event in (allocation.TaskStates or {}).get("job", _TaskHistory()).Events or ():
        details = event.Details or {}
        if details.get("oom_killed") == "true":
            return Ended(Cause.OUT_OF_MEMORY)
        if details.get("exit_code") == str(TIMED_OUT):
            return Ended(Cause.TIME_LIMIT)
        if "Fail" in event.Type:
            return Ended("", event.DisplayMessage)
    return Ended()


def _shortage(evaluations: list[_Evaluation]) -> str:
    for evaluation in reversed(evaluations):
        for failure in (evaluation.FailedTGAllocs or {}).values():
            exhausted = (failure.DimensionExhausted or {}).items()
            filtered = (failure.ConstraintFiltered or {}).items()
            reasons = [f"{what} exhausted on {count} node(s)" for what, count in exhausted]
            reasons += [f"{count} node(s) unsuitable: {what.strip()}" for what, count in filtered]
            return "; ".join(reasons) or "no node is available"
    return ""
