"""`log/db`: a copy of the run in the tables of Cylc's public database, for scripts to read.

It follows the event log, and records how far it has got, so it catches up after any fault and is
made anew if it is lost. Its history is copied by SQL, which runs without Python's lock. Each
page is first staged in memory: the run's database is never held while a reader of the copy is
waited for.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from workflow import CYLC_VERSION
from workflow.definition.model import Definition
from workflow.pool.queries.waits import Waits
from workflow.store import files, pruning
from workflow.store.current import tables as current
from workflow.store.current.staging import Write, stage
from workflow.store.errors import Damaged, StoreError, explain
from workflow.store.reading import PATIENCE_SECONDS, read_only_uri
from workflow.store.schema import OF_TEMPLATES

EVENTS_PER_PAGE = 40_000
READER_PATIENCE_SECONDS = 2.0
# After more than these, the memory that staged them is given back.
_FEW_EVENTS = 2_000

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
_CREATE = [(f"CREATE TABLE IF NOT EXISTS main.{t} ({c})", ()) for t, c in _TABLES.items()]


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

_STAGE = {
    "touched": f"""
    SELECT point, task_name AS name, earliest, latest, first_job, last_job FROM (
        SELECT {_CYCLE} AS cycle, {_NAME} AS task_name, min(timestamp) AS earliest,
            max(timestamp) AS latest, min(submit) AS first_job, max(submit) AS last_job
        {_PAGE} GROUP BY task
    ) CROSS JOIN run.cycles USING (cycle)""",
    # A row can also stand for a task that is only held in advance.
    "new_tasks": f"""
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
    "new_jobs": f"""
    SELECT cycle, name, submit, {_FLOWS}, request NOT NULL, try_number, {_time("prepared_at")},
        {_time("submitted_at")},
        CASE state WHEN 'preparing' THEN NULL WHEN 'submit-failed' THEN 1 ELSE 0 END,
        {_time("started_at")}, CASE WHEN state != 'submit-failed' THEN {_time("finished_at")} END,
        CASE state WHEN 'failed' THEN cause END,
        CASE state WHEN 'succeeded' THEN 0 WHEN 'failed' THEN 1 END, platform, runner, runner_id
    FROM touched CROSS JOIN run.jobs USING (point, name)
    WHERE submit BETWEEN first_job AND last_job""",
    "new_events": f"""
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
    "new_params": """
    SELECT CASE key WHEN 'uuid' THEN 'uuid_str' WHEN 'mode' THEN 'run_mode' ELSE key END, value
    FROM run.run""",
    "new_progress": "SELECT 1, seq, timestamp FROM run.events WHERE seq = :last",
}

_PUBLISH = (
    """INSERT INTO task_states
    SELECT name, cycle, flow_nums, created, updated, submit, state, flow_wait, manual
    FROM new_tasks WHERE true
    ON CONFLICT (name, cycle, flow_nums) DO UPDATE
    SET time_updated = excluded.time_updated, submit_num = excluded.submit_num,
        status = excluded.status, flow_wait = excluded.flow_wait,
        is_manual_submit = excluded.is_manual_submit""",
    "REPLACE INTO task_outputs SELECT cycle, name, flow_nums, outputs FROM new_tasks",
    "REPLACE INTO task_jobs SELECT * FROM new_jobs",
    "INSERT INTO task_events SELECT * FROM new_events",
    "REPLACE INTO workflow_params SELECT * FROM new_params",
    f"REPLACE INTO workflow_params VALUES ('cylc_version', '{CYLC_VERSION}')",
    "REPLACE INTO weir_progress SELECT * FROM new_progress",
)

_FACT = "SELECT value FROM run.facts WHERE kind = 'run' AND key = '{}'"
_DROPPED = "weir_dropped_before"
_PRUNING = f"""SELECT * FROM (
    SELECT '{pruning.PARAMETER}' AS key, ({_FACT.format("pruned_to")}) AS value
    UNION SELECT '{_DROPPED}', ({_FACT.format("dropped_before")})
) WHERE value NOT NULL"""
_FIRST_KEPT = f"(SELECT CAST(value AS INTEGER) FROM new_pruning WHERE key = '{_DROPPED}')"
_KEPT = {
    "kept_cycles": f"SELECT cycle FROM run.cycles WHERE point >= {_FIRST_KEPT}",
    "kept_tasks": f"SELECT cycle, name FROM run.tasks WHERE point < {_FIRST_KEPT}",
}
_DELETE = """
    DELETE FROM task_late_flags WHERE cycle NOT IN kept_cycles;
    DELETE FROM broadcast_events
        WHERE point IN (SELECT cycle FROM task_states WHERE cycle NOT IN kept_cycles);
    DELETE FROM task_jobs WHERE cycle NOT IN kept_cycles;
    DELETE FROM task_events WHERE cycle NOT IN kept_cycles;
    DELETE FROM broadcast_events WHERE point = '*' AND time < (SELECT min(time) FROM task_events);
    DELETE FROM xtriggers
        WHERE signature IN (SELECT signature FROM weir_xtriggers WHERE cycle NOT IN kept_cycles);
    DELETE FROM weir_xtriggers WHERE cycle NOT IN kept_cycles;
    DELETE FROM task_states WHERE cycle NOT IN kept_cycles AND (cycle, name) NOT IN kept_tasks;
    DELETE FROM task_outputs WHERE cycle NOT IN kept_cycles AND (cycle, name) NOT IN kept_tasks;
"""


class _Unusable(Exception):
    """The copy is damaged, or tells of a history that the run no longer has."""


class Mirror:
    """One thread at a time may use it.

    The connection is kept between updates: most of a small one's cost is in compiling its SQL.
    """

    def __init__(
        self, database: Path, copy: Path, check_claim: Callable[[], object] = bool
    ) -> None:
        self._database = database
        self._copy = copy
        self._check_claim = check_claim
        self._connection: sqlite3.Connection | None = None
        self._opened: list[tuple[int, int] | None] = []

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def catch_up(self, definition: Definition | None = None, waits: Waits | None = None) -> None:
        """Bring the copy up to the last commit. Raises Damaged only about the run's database.

        The tables that tell how the run stands need its `definition`.
        """
        try:
            self._attempt(definition, waits)
        except _Unusable:
            self._check_claim()
            files.remove(self._copy)
            try:
                self._attempt(definition, waits)
            except _Unusable as error:
                raise StoreError(f"cannot make {self._copy} anew: {error}") from None

    def _attempt(self, definition: Definition | None, waits: Waits | None) -> None:
        is_worth_keeping = False
        try:
            connection = self._connect()
            count = self._follow_events(connection, definition, waits)
            is_worth_keeping = not self._follow_pruning(connection) and count <= _FEW_EVENTS
        except sqlite3.Error as error:
            failure = explain(self._copy, error, "write")
            if isinstance(failure, Damaged):
                raise _Unusable(error) from None
            raise failure from None
        finally:
            if not is_worth_keeping:
                self.close()

    def _connect(self) -> sqlite3.Connection:
        """Anew, if either file has been removed or replaced."""
        paths = self._database, self._copy
        if self._connection and self._opened == list(map(_identity, paths)):
            return self._connection
        self.close()
        self._connection = connection = sqlite3.connect(
            self._copy.absolute().as_uri(),
            timeout=READER_PATIENCE_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        self._opened = list(map(_identity, paths))
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("PRAGMA synchronous = NORMAL")
        # Damage to the copy must show before it could be taken for the run's.
        connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
        with _reading(connection, self._database):
            connection.execute("ATTACH ? AS run", (read_only_uri(self._database),))
        return connection

    def _follow_events(
        self, connection: sqlite3.Connection, definition: Definition | None, waits: Waits | None
    ) -> int:
        """Returns how many there were."""
        _transact(connection, _CREATE)
        reached = connection.execute("SELECT seq, timestamp FROM weir_progress").fetchall()
        done = first = reached[0][0] if reached else 0
        with _reading(connection, self._database):
            query = "SELECT seq, timestamp FROM run.events WHERE seq = ?"
            if connection.execute(query, (done,)).fetchall() != reached:
                raise _Unusable("it is of another history")
            [(end,)] = connection.execute("SELECT coalesce(max(seq), 0) FROM run.events")
        while True:
            writes: list[Write] = []
            if done < end:
                with _reading(connection, self._database):
                    done = _stage_page(connection, done, end)
                writes += ((statement, ()) for statement in _PUBLISH)
            if definition and end and done == end:
                reading = partial(_reading, connection, self._database)
                writes += current.updates(connection, reading, definition, end, waits)
            if writes:
                self._check_claim()
                _transact(connection, writes)
            if done == end:
                return int(end - first)

    def _follow_pruning(self, connection: sqlite3.Connection) -> bool:
        """Returns whether there was any, after which the connection is of no more use."""
        with _reading(connection, self._database):
            stage(connection, "new_pruning", _PRUNING)
        query = "SELECT * FROM new_pruning EXCEPT SELECT * FROM workflow_params"
        if not (news := dict(connection.execute(query))):
            return False
        with _reading(connection, self._database):
            for table, query in _KEPT.items() if _DROPPED in news else ():
                stage(connection, table, query)
        self._check_claim()
        connection.executescript(
            f"BEGIN; {_DELETE if _DROPPED in news else ''}"
            " REPLACE INTO workflow_params SELECT * FROM new_pruning; COMMIT; DETACH run;"
        )
        if connection.execute(pruning.IS_WORTH_COMPACTING).fetchall()[0][0]:
            connection.execute("VACUUM")
        return True


def catch_up(database: Path, copy: Path, definition: Definition | None = None) -> None:
    with closing(Mirror(database, copy)) as mirror:
        mirror.catch_up(definition)


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _transact(connection: sqlite3.Connection, writes: Iterable[Write]) -> None:
    connection.execute("BEGIN")
    for statement, values in writes:
        connection.execute(statement, values)
    connection.execute("COMMIT")


def _stage_page(connection: sqlite3.Connection, first: int, end: int) -> int:
    """Returns the last event of the page, which must not end in a gap left by housekeeping."""
    query = "SELECT coalesce(min(seq), :end) FROM run.events WHERE seq BETWEEN :from AND :end"
    [(last,)] = connection.execute(query, {"from": first + EVENTS_PER_PAGE, "end": end})
    for table, query in _STAGE.items():
        stage(connection, table, query, {"first": first, "last": last})
    return int(last)


@contextmanager
def _reading(connection: sqlite3.Connection, database: Path) -> Iterator[None]:
    try:
        connection.execute(f"PRAGMA busy_timeout = {PATIENCE_SECONDS * 1000:.0f}")
        yield
        connection.execute(f"PRAGMA busy_timeout = {READER_PATIENCE_SECONDS * 1000:.0f}")
    except sqlite3.Error as error:
        raise explain(database, error, "read") from None
