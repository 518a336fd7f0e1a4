"""Read all that an import needs of a stopped Cylc run's `.service/db`."""

import json
import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import msgspec

from platforms.model import JobId
from workflow.base.errors import WeirError
from workflow.base.ids import TaskId
from workflow.base.states import JobState, RunMode
from workflow.definition.text.names import task_name_fault
from workflow.pool.imported.state import (
    CylcBroadcast,
    CylcJob,
    CylcParameters,
    CylcPassage,
    CylcPoolTask,
    CylcRetries,
    CylcState,
)
from workflow.pool.model.record import Flows
from workflow.store.cylc import tables
from workflow.store.cylc.tables import select
from workflow.store.errors import Damaged
from workflow.store.reading import ReadOnlyDatabase

# Each has a committed sample, which the tests import.
KNOWN_RELEASES = ("8.5", "8.6", "8.7")

_EXECUTION_RETRY = '["try_timers", "execution-retry"]'
_SUBMISSION_RETRY = '["try_timers", "submission-retry"]'
_POLL = '"poll_timer"'
_CUSTOM_EVENTS = "WHERE event NOT IN ('submitted', 'started', 'succeeded', 'failed', 'retry')"
_CYCLE = re.compile(r"[\w+-][\w+:.-]*")
_FLOWS = list[Annotated[int, msgspec.Meta(ge=1, le=2**31)]]


def read_cylc_state(path: Path) -> CylcState:
    try:
        with closing(ReadOnlyDatabase(path, is_run_database=False)) as database:
            return database.read(lambda connection: _read(connection, path))
    except Damaged as error:
        problem = error.problem
    except (ValueError, OverflowError, RecursionError, msgspec.MsgspecError) as error:
        problem = error
    raise WeirError(
        f"{path} is damaged, or is not a database of Cylc's: {problem}"
        "\n  nothing was changed; Cylc keeps a copy of it in the run's log/db"
    )


def _read(connection: sqlite3.Connection, path: Path) -> CylcState:
    connection.execute("PRAGMA trusted_schema = OFF")
    parameters = _parameters(connection, path)
    # Cylc's own writes are not checked, and a damaged table can simply lack rows.
    if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise ValueError(verdict.splitlines()[-1])
    passages, pool = _passages(connection), _pool(connection)
    jobs = [_job(row, parameters.mode) for row in select(connection, "task_jobs", tables.Job)]
    if unknown := {*pool, *(job.task for job in jobs)} - passages.keys():
        raise ValueError(f"{min(unknown)} has no row in task_states")
    retries: dict[str, dict[TaskId, CylcRetries]] = defaultdict(dict)
    for timer in select(connection, "task_action_timers", tables.Timer):
        retries[timer.ctx_key][_task(timer)] = CylcRetries(timer.num or 0, timer.timeout)
    others = retries.keys() - {_EXECUTION_RETRY, _SUBMISSION_RETRY, _POLL}
    variables = select(connection, "workflow_template_vars", tables.Value)
    flows = select(connection, "workflow_flows", tables.Flow)
    return CylcState(
        parameters=parameters,
        template_variables={name: text or "" for name, text in variables},
        flows={number: description or "" for number, description in flows},
        passages=passages,
        pool=pool,
        jobs=sorted(jobs, key=lambda job: job.prepared_at),
        output_times=_output_times(connection),
        execution_retries=retries[_EXECUTION_RETRY],
        submission_retries=retries[_SUBMISSION_RETRY],
        unfinished_actions=sorted({task for key in others for task in retries[key]}),
        held=list(map(_task, select(connection, "tasks_to_hold", tables.Task))),
        late=frozenset(map(_task, select(connection, "task_late_flags", tables.Task))),
        broadcasts=list(map(_broadcast, select(connection, "broadcast_states", tables.Broadcast))),
        xtrigger_results={
            signature: msgspec.convert(json.loads(results), dict[str, object])
            for signature, results in select(connection, "xtriggers", tables.Xtrigger)
        },
    )


def _parameters(connection: sqlite3.Connection, path: Path) -> CylcParameters:
    # Cylc 7 has another name for the table.
    is_7 = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'suite_params'").fetchone()
    is_8 = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'workflow_params'")
    table = "suite_params" if is_7 and not is_8.fetchone() else "workflow_params"
    values = dict(select(connection, table, tables.Value))
    if not (version := values.get("cylc_version")):
        raise ValueError("it names no version of Cylc")
    if ".".join(version.split(".")[:2]) not in KNOWN_RELEASES:
        raise WeirError(
            f"{path} was written by Cylc {version[:40]}, and Weir imports only from Cylc"
            f" {KNOWN_RELEASES[0]} to {KNOWN_RELEASES[-1]}"
            f"\n  to upgrade an older run, use Cylc {KNOWN_RELEASES[-1]}:"
            " `cylc play --pause --upgrade`, then `cylc stop`"
        )
    mode = RunMode(values.get("run_mode") or RunMode.LIVE)
    if mode is RunMode.SKIP:
        raise ValueError("skip is no mode for a whole run")
    return CylcParameters(
        version=version,
        mode=mode,
        time_zone=values.get("cycle_point_tz"),
        initial_point=values.get("icp"),
        final_point=values.get("fcp"),
        start_point=values.get("startcp"),
        stop_point=values.get("stopcp"),
        hold_point=values.get("holdcp"),
        stop_task=values.get("stop_task"),
        stop_time=msgspec.convert(
            values.get("stop_clock_time"), tables.Seconds | None, strict=False
        ),
        paused=values.get("is_paused") == "1",
    )


def _passages(connection: sqlite3.Connection) -> dict[TaskId, list[CylcPassage]]:
    outputs = {
        (row.cycle, row.name, _flows(row.flow_nums)): _output_names(row.outputs or "{}")
        for row in select(connection, "task_outputs", tables.Outputs)
    }
    found: dict[TaskId, list[CylcPassage]] = defaultdict(list)
    for row in select(connection, "task_states", tables.State):
        flows = _flows(row.flow_nums)
        passage = CylcPassage(
            flows=flows,
            state=row.status,
            submit=row.submit_num or 0,
            flow_wait=bool(row.flow_wait),
            manual=bool(row.is_manual_submit),
            outputs=outputs.get((row.cycle, row.name, flows), frozenset()),
            spawned_at=_time(row.time_created) or 0.0,
        )
        found[_task(row)].append(passage)
    for passages in found.values():
        passages.sort(key=lambda each: (each.submit, each.spawned_at))
    return dict(found)


def _pool(connection: sqlite3.Connection) -> dict[TaskId, CylcPoolTask]:
    prerequisites: dict[TaskId, dict[tuple[TaskId, str], bool]] = defaultdict(dict)
    xtriggers: dict[TaskId, set[str]] = defaultdict(set)
    for each in select(connection, "task_prerequisites", tables.Prerequisite):
        satisfied = each.satisfied != "0"
        if each.prereq_cycle != "xtrigger":
            parent = TaskId(each.prereq_cycle, each.prereq_name)
            prerequisites[_task(each)][parent, each.prereq_output] = satisfied
        elif satisfied:
            xtriggers[_task(each)].add(each.prereq_name)
    pool = {}
    for row in select(connection, "task_pool", tables.PoolTask):
        if (task := _task(row)) in pool:
            raise ValueError(f"{task} is in task_pool twice")
        labels, flows = frozenset(xtriggers[task]), _flows(row.flow_nums)
        pool[task] = CylcPoolTask(flows, row.status, row.is_held, prerequisites[task], labels)
    return pool


def _job(row: tables.Job, mode: RunMode) -> CylcJob:
    if row.submit_status:
        state = JobState.SUBMIT_FAILED
    elif row.run_status is not None:
        state = JobState.FAILED if row.run_status else JobState.SUCCEEDED
    elif row.time_run:
        state = JobState.RUNNING
    else:
        state = JobState.PREPARING if row.submit_status is None else JobState.SUBMITTED
    submitted, started, finished = map(
        _time, (row.time_submit_exit, row.time_run, row.time_run_exit)
    )
    prepared = _time(row.time_submit) or submitted or started or finished or 0.0
    if state is JobState.SUBMIT_FAILED:
        submitted, finished = None, submitted
    is_skipped = row.platform_name == row.job_runner_name == RunMode.SKIP
    return CylcJob(
        id=JobId(*_task(row), row.submit_num),
        flows=_flows(row.flow_nums or "[]"),
        mode=RunMode.SKIP if is_skipped else mode,
        try_number=row.try_num or 1,
        state=state,
        prepared_at=prepared,
        submitted_at=submitted,
        started_at=started,
        finished_at=finished,
        signal=row.run_signal,
        platform="localhost" if mode is RunMode.DUMMY else row.platform_name,
        runner=row.job_runner_name,
        runner_id=row.job_id,
    )


def _output_times(connection: sqlite3.Connection) -> dict[JobId, dict[str, float]]:
    """An event is named after its output. Those of other kinds match none."""
    times: dict[JobId, dict[str, float]] = defaultdict(dict)
    for row in select(connection, "task_events", tables.Event, _CUSTOM_EVENTS):
        times[JobId(row.cycle, row.name, row.submit_num or 0)][row.event] = _time(row.time) or 0.0
    return dict(times)


def _broadcast(row: tables.Broadcast) -> CylcBroadcast:
    """The key is written as in `[environment]NAME`."""
    sections = re.match(r"(?:\[[^\]]*\])*", row.key)
    assert sections
    path = (*re.findall(r"\[([^\]]*)\]", sections[0]), row.key[sections.end() :])
    return CylcBroadcast(row.point, row.namespace, path, row.value or "")


def _task(row: tuple[object, ...]) -> TaskId:
    """Of a row that begins with a cycle and a name. Both become parts of paths."""
    cycle, name = map(str, row[:2])
    if not _CYCLE.fullmatch(cycle) or task_name_fault(name):
        raise ValueError(f"{f'{cycle}/{name}'[:80]!r} is not the ID of a task")
    return TaskId(cycle, name)


@lru_cache(maxsize=1024)
def _flows(text: str) -> Flows:
    return frozenset(msgspec.json.decode(text, type=_FLOWS))


@lru_cache(maxsize=4096)
def _output_names(text: str) -> frozenset[str]:
    """A run that began before Cylc 8.3 also has lists, which hold messages."""
    return frozenset(msgspec.json.decode(text, type=dict[str, str] | list[str]))


def _time(text: str | None) -> float | None:
    return datetime.fromisoformat(text).timestamp() if text else None
