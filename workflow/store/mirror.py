"""`log/db`: a copy of the run in the tables of Cylc's public database, for scripts to read.

It follows the event log, and records how far it has got, so it catches up after any fault and is
made anew if it is lost. Its history is copied by SQL, which runs without Python's lock. Each
page is first staged in memory: the run's database is never held while a reader of the copy is
waited for.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from workflow import CYLC_VERSION
from workflow.definition.model import Definition
from workflow.store import files, pruning
from workflow.store.current import tables as current
from workflow.store.errors import Damaged, StoreError, explain
from workflow.store.reading import PATIENCE_SECONDS, read_only_uri
from workflow.store.schema import OF_TEMPLATES

EVENTS_PER_PAGE = 40_000
READER_PATIENCE_SECONDS = 2.0

_TABLES = {
    "task_states": """name TEXT, cycle TEXT, flow_nums TEXT, time_created TEXT, time_updated TEXT,
        submit_num INTEGER, status TEXT, flow_wait INTEGER, is_manual_submit INTEGER,
        PRIMARY KEY (name, cycle, flow_nums)""",
    "task_jobs": """cycle TEXT, name TEXT, submit_num INTEGER, flow_nums TEXT,
        is_manual_submit INTEGER, try_num INTEGER, time_submit TEXT, time_submit_exit TEXT,
        submit_status INTEGER, time_run TEXT, time_run_exit TEXT, run_signal TEXT,
        run_status INTEGER, platform_name TEXT, job_runner_name TEXT, job_id TEXT,
        PRIMARY KEY (cycle, name, submit_num)""",
    "task_events": "name TEXT, cycle TEXT, time TEXT, submit_num INTEGER, event TEXT, message TEXT",
    "task_outputs": """cycle TEXT, name TEXT, flow_nums TEXT, outputs TEXT,
        PRIMARY KEY (cycle, name, flow_nums)""",
    "workflow_params": "key TEXT, value TEXT, PRIMARY KEY (key)",
    "weir_progress": "id INTEGER PRIMARY KEY, seq INTEGER, timestamp REAL",
    **current.TABLES,
}


def _time(column: str) -> str:
    return f"strftime('%Y-%m-%dT%H:%M:%SZ', {column}, 'unixepoch')"


def _flag(key: str) -> str:
    return f"coalesce(json_extract(nullif(detail, ''), '$.{key}'), 0)"


_PAGE = "FROM run.events WHERE seq > :first AND seq <= :last AND task NOT NULL"
_CYCLE, _NAME = "substr(task, 1, instr(task, '/') - 1)", "substr(task, instr(task, '/') + 1)"
_FLOWS = "'[' || replace(flows, ',', ', ') || ']'"
# To Cylc, a job that will be retried has not failed. Its retry is logged soon after its finish.
_RETRY = """SELECT 1 FROM run.events AS later WHERE later.seq BETWEEN events.seq AND events.seq + 16
    AND later.name = 'retry' AND later.task = events.task AND later.submit = events.submit"""

_STAGE = (
    f"""CREATE TEMP TABLE touched AS
    SELECT point, task_name AS name, earliest, latest, first_job, last_job FROM (
        SELECT {_CYCLE} AS cycle, {_NAME} AS task_name, min(timestamp) AS earliest,
            max(timestamp) AS latest, min(submit) AS first_job, max(submit) AS last_job
        {_PAGE} GROUP BY task
    ) CROSS JOIN run.cycles USING (cycle)""",
    # A row can also stand for a task that is only held in advance.
    f"""CREATE TEMP TABLE new_tasks AS
    SELECT name, cycle, {_FLOWS} AS flow_nums, {_time("earliest")} AS created,
        {_time("latest")} AS updated, submit, state,
        {_flag("flow_wait")} AS flow_wait,
        {_flag("manual")} AS manual,
        (SELECT json_group_object(value, coalesce(message, (
                SELECT message FROM run.messages AS own WHERE {OF_TEMPLATES} AND own.output = value
                AND tasks.name GLOB substr(own.name, 2) ORDER BY length(own.name) DESC
            ), value))
            FROM json_each('[' || replace(json_quote(outputs), ' ', '","') || ']')
            LEFT JOIN run.messages ON messages.name = tasks.name AND output = value
            WHERE value != '') AS outputs
    FROM touched CROSS JOIN run.tasks USING (point, name)
    WHERE in_pool OR submit OR tasks.outputs != ''""",
    f"""CREATE TEMP TABLE new_jobs AS
    SELECT cycle, name, submit, {_FLOWS}, request NOT NULL, try_number, {_time("prepared_at")},
        {_time("submitted_at")},
        CASE state WHEN 'preparing' THEN NULL WHEN 'submit-failed' THEN 1 ELSE 0 END,
        {_time("started_at")}, CASE WHEN state != 'submit-failed' THEN {_time("finished_at")} END,
        CASE state WHEN 'failed' THEN cause END,
        CASE state WHEN 'succeeded' THEN 0 WHEN 'failed' THEN 1 END, platform, runner, runner_id
    FROM touched CROSS JOIN run.jobs USING (point, name)
    WHERE submit BETWEEN first_job AND last_job""",
    f"""CREATE TEMP TABLE new_events AS
    SELECT {_NAME}, {_CYCLE}, {_time("timestamp")}, coalesce(submit, 0),
        CASE name
            WHEN 'submit' THEN 'submitted'
            WHEN 'start' THEN 'started'
            WHEN 'finish' THEN
                replace(json_extract(context, '$.state'), 'submit-failed', 'submission failed')
            WHEN 'output' THEN json_extract(context, '$.output')
            WHEN 'message' THEN 'message ' || lower(json_extract(context, '$.severity'))
            ELSE name
        END,
        CASE WHEN name IN ('output', 'message')
            THEN coalesce(json_extract(context, '$.message'), '') ELSE '' END
    {_PAGE} AND name IN ('submit', 'start', 'finish', 'output', 'message', 'retry')
        AND NOT (name = 'finish' AND json_extract(context, '$.state') != 'succeeded'
            AND EXISTS ({_RETRY}))""",
    """CREATE TEMP TABLE new_params AS
    SELECT CASE key WHEN 'uuid' THEN 'uuid_str' WHEN 'mode' THEN 'run_mode' ELSE key END, value
    FROM run.run""",
    "CREATE TEMP TABLE new_progress AS SELECT 1, seq, timestamp FROM run.events WHERE seq = :last",
)

_PUBLISH = f"""
    BEGIN;
    INSERT INTO task_states
        SELECT name, cycle, flow_nums, created, updated, submit, state, flow_wait, manual
        FROM new_tasks WHERE true
        ON CONFLICT (name, cycle, flow_nums) DO UPDATE
        SET time_updated = excluded.time_updated, submit_num = excluded.submit_num,
            status = excluded.status, flow_wait = excluded.flow_wait,
            is_manual_submit = excluded.is_manual_submit;
    REPLACE INTO task_outputs SELECT cycle, name, flow_nums, outputs FROM new_tasks;
    REPLACE INTO task_jobs SELECT * FROM new_jobs;
    INSERT INTO task_events SELECT * FROM new_events;
    REPLACE INTO workflow_params SELECT * FROM new_params;
    REPLACE INTO workflow_params VALUES ('cylc_version', '{CYLC_VERSION}');
    REPLACE INTO weir_progress SELECT * FROM new_progress;
    COMMIT;
    DROP TABLE touched; DROP TABLE new_tasks; DROP TABLE new_jobs; DROP TABLE new_events;
    DROP TABLE new_params; DROP TABLE new_progress;
"""

_FACT = "SELECT value FROM run.facts WHERE kind = 'run' AND key = '{}'"
_DROPPED = "weir_dropped_before"
_STAGE_PRUNING = f"""CREATE TEMP TABLE new_params AS SELECT * FROM (
    SELECT '{pruning.PARAMETER}' AS key, ({_FACT.format("pruned_to")}) AS value
    UNION SELECT '{_DROPPED}', ({_FACT.format("dropped_before")})
) WHERE value NOT NULL"""
_STAGE_KEPT = (
    f"""CREATE TEMP TABLE kept_cycles AS SELECT cycle FROM run.cycles
    WHERE point >= (SELECT CAST(value AS INTEGER) FROM new_params WHERE key = '{_DROPPED}')""",
    f"""CREATE TEMP TABLE kept_tasks AS SELECT cycle, name FROM run.tasks
    WHERE point < (SELECT CAST(value AS INTEGER) FROM new_params WHERE key = '{_DROPPED}')""",
)
_DELETE = """
    DELETE FROM task_late_flags WHERE cycle NOT IN kept_cycles;
    DELETE FROM broadcast_events
        WHERE point IN (SELECT cycle FROM task_states WHERE cycle NOT IN kept_cycles);
    DELETE FROM task_jobs WHERE cycle NOT IN kept_cycles;
    DELETE FROM task_events WHERE cycle NOT IN kept_cycles;
    DELETE FROM task_states WHERE cycle NOT IN kept_cycles AND (cycle, name) NOT IN kept_tasks;
    DELETE FROM task_outputs WHERE cycle NOT IN kept_cycles AND (cycle, name) NOT IN kept_tasks;
"""


class _Unusable(Exception):
    """The copy is damaged, or tells of a history that the run no longer has."""


def catch_up(
    database: Path,
    copy: Path,
    check_claim: Callable[[], object] = bool,
    definition: Definition | None = None,
) -> None:
    """Bring the copy up to the last commit. Raises Damaged only about `database`.

    The tables that tell how the run stands need its `definition`.
    """
    try:
        _catch_up(database, copy, check_claim, definition)
    except _Unusable:
        check_claim()
        files.remove(copy)
        try:
            _catch_up(database, copy, check_claim, definition)
        except _Unusable as error:
            raise StoreError(f"cannot make {copy} anew: {error}") from None


def _catch_up(
    database: Path, copy: Path, check_claim: Callable[[], object], definition: Definition | None
) -> None:
    try:
        uri, patience = copy.absolute().as_uri(), READER_PATIENCE_SECONDS
        with closing(
            sqlite3.connect(uri, timeout=patience, isolation_level=None, uri=True)
        ) as connection:
            connection.execute("PRAGMA temp_store = MEMORY")
            connection.execute("PRAGMA synchronous = NORMAL")
            creations = (f"CREATE TABLE IF NOT EXISTS {t} ({c});" for t, c in _TABLES.items())
            connection.executescript(f"BEGIN; {''.join(creations)} COMMIT;")
            reached = connection.execute("SELECT seq, timestamp FROM weir_progress").fetchone()
            done, end = _attach(connection, database, reached)
            while done < end:
                done = _stage_page(connection, database, done, end)
                check_claim()
                connection.executescript(_PUBLISH)
            if definition and end:
                current.update(connection, database, definition, end, check_claim)
            _follow_pruning(connection, database, check_claim)
    except sqlite3.Error as error:
        failure = explain(copy, error, "write")
        if isinstance(failure, Damaged):
            raise _Unusable(error) from None
        raise failure from None


def _attach(
    connection: sqlite3.Connection, database: Path, reached: tuple[int, float] | None
) -> tuple[int, int]:
    """The `seq` that the copy has reached, and that of the last event."""
    done = reached[0] if reached else 0
    try:
        connection.execute("ATTACH ? AS run", (read_only_uri(database),))
        same = connection.execute("SELECT seq, timestamp FROM run.events WHERE seq = ?", (done,))
        if same.fetchall() != ([reached] if reached else []):
            raise _Unusable("it is of another history")
        return done, connection.execute("SELECT max(seq) FROM run.events").fetchall()[0][0] or 0
    except sqlite3.Error as error:
        raise explain(database, error, "read") from None


def _stage_page(connection: sqlite3.Connection, database: Path, first: int, end: int) -> int:
    """Returns the last event of the page, which must not end in a gap left by housekeeping."""
    with _reading(connection, database):
        query = "SELECT coalesce(min(seq), :end) FROM run.events WHERE seq BETWEEN :from AND :end"
        [(last,)] = connection.execute(query, {"from": first + EVENTS_PER_PAGE, "end": end})
        for statement in _STAGE:
            connection.execute(statement, {"first": first, "last": last})
    return int(last)


def _follow_pruning(
    connection: sqlite3.Connection, database: Path, check_claim: Callable[[], object]
) -> None:
    with _reading(connection, database):
        connection.execute(_STAGE_PRUNING)
        news = dict(
            connection.execute("SELECT * FROM new_params EXCEPT SELECT * FROM workflow_params")
        )
        for statement in _STAGE_KEPT if _DROPPED in news else ():
            connection.execute(statement)
    if not news:
        return
    check_claim()
    connection.executescript(
        f"BEGIN; {_DELETE if _DROPPED in news else ''}"
        " REPLACE INTO workflow_params SELECT * FROM new_params; COMMIT; DETACH run;"
    )
    if connection.execute(pruning.IS_WORTH_COMPACTING).fetchall()[0][0]:
        connection.execute("VACUUM")


@contextmanager
def _reading(connection: sqlite3.Connection, database: Path) -> Iterator[None]:
    try:
        connection.execute(f"PRAGMA busy_timeout = {PATIENCE_SECONDS * 1000:.0f}")
        yield
        connection.execute(f"PRAGMA busy_timeout = {READER_PATIENCE_SECONDS * 1000:.0f}")
    except sqlite3.Error as error:
        raise explain(database, error, "read") from None
