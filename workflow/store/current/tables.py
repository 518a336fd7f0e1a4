"""Keep the tables up to date. Only those that the latest events can have changed are written.

As in `mirror.py`, all is read before the copy is locked.
"""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

from workflow.definition.model import Definition
from workflow.store.current.rows import Row, Rows
from workflow.store.errors import explain
from workflow.store.reading import PATIENCE_SECONDS

TABLES = {
    "broadcast_events": "time TEXT, change TEXT, point TEXT, namespace TEXT, key TEXT, value TEXT",
    "broadcast_states": """point TEXT, namespace TEXT, key TEXT, value TEXT,
        PRIMARY KEY (point, namespace, key)""",
    "inheritance": "namespace TEXT, inheritance TEXT, PRIMARY KEY (namespace)",
    "task_late_flags": "cycle TEXT, name TEXT, value INTEGER, PRIMARY KEY (cycle, name)",
    "task_pool": """cycle TEXT, name TEXT, flow_nums TEXT, status TEXT, is_held INTEGER,
        PRIMARY KEY (cycle, name, flow_nums)""",
    "tasks_to_hold": "name TEXT, cycle TEXT",
    "workflow_flows": "flow_num INTEGER, start_time TEXT, description TEXT, PRIMARY KEY (flow_num)",
    "workflow_template_vars": "key TEXT, value TEXT, PRIMARY KEY (key)",
    "xtriggers": "signature TEXT, results TEXT, PRIMARY KEY (signature)",
    # Cylc restarts from these four. Weir stores nothing of the kind, so they stay empty.
    "absolute_outputs": "cycle TEXT, name TEXT, output TEXT",
    "task_action_timers": """cycle TEXT, name TEXT, ctx_key TEXT, ctx TEXT, delays TEXT,
        num INTEGER, delay TEXT, timeout TEXT, PRIMARY KEY (cycle, name, ctx_key)""",
    "task_prerequisites": """cycle TEXT, name TEXT, flow_nums TEXT, prereq_name TEXT,
        prereq_cycle TEXT, prereq_output TEXT, satisfied TEXT,
        PRIMARY KEY (cycle, name, flow_nums, prereq_name, prereq_cycle, prereq_output)""",
    "task_timeout_timers": "cycle TEXT, name TEXT, timeout REAL, PRIMARY KEY (cycle, name)",
    "weir_current": "id INTEGER PRIMARY KEY, seq INTEGER, definition INTEGER, restarts INTEGER",
}

# A statement and its parameters.
Write = tuple[str, Sequence[object]]

_POOL_ROW = "cycle, name, '[' || replace(flows, ',', ', ') || ']' AS flows, state, held, in_pool"
_WHOLE_POOL = f"CREATE TEMP TABLE new_pool AS SELECT {_POOL_ROW} FROM run.tasks WHERE in_pool"
_TOUCHED_TASKS = f"""CREATE TEMP TABLE new_pool AS SELECT {_POOL_ROW} FROM (
        SELECT DISTINCT substr(task, 1, instr(task, '/') - 1) AS cycle,
            substr(task, instr(task, '/') + 1) AS name
        FROM run.events WHERE seq > ? AND seq <= ? AND task NOT NULL
    ) CROSS JOIN run.cycles USING (cycle) CROSS JOIN run.tasks USING (point, name, cycle)"""
_OUTDATED = "FROM task_pool WHERE (cycle, name) IN (SELECT cycle, name FROM new_pool)"
_SIZE_AFTERWARDS = f"""SELECT (SELECT count(*) FROM task_pool) - (SELECT count(*) {_OUTDATED})
    + (SELECT count(*) FROM new_pool WHERE in_pool)"""
_ADD_TO_POOL = (
    "INSERT INTO task_pool SELECT cycle, name, flows, state, held FROM new_pool WHERE in_pool"
)
_ADD_HELD = "INSERT INTO tasks_to_hold SELECT name, cycle FROM task_pool WHERE is_held"


def update(
    connection: sqlite3.Connection,
    database: Path,
    definition: Definition,
    end: int,
    check_claim: Callable[[], object],
) -> None:
    """`connection` is to the copy, with `database` attached. `end` is the last event's `seq`."""
    reached = connection.execute("SELECT seq, definition, restarts FROM weir_current").fetchone()
    done, written, restarts = reached or (0, None, 0)
    text = definition.options.to_json() + definition.text
    current = zlib.crc32(text.encode(errors="replace"))
    (patience,) = connection.execute("PRAGMA busy_timeout").fetchone()
    if done == end and written == current:
        return
    rows = Rows(connection, definition, done, end)
    try:
        connection.execute(f"PRAGMA busy_timeout = {PATIENCE_SECONDS * 1000:.0f}")
        names = rows.event_names()
        writes = [*_pool(connection, done, end), *_replaced("tasks_to_hold", rows.future_holds())]
        writes += [(_ADD_HELD, ()), *_after_events(rows, names, not done)]
        restarts += rows.restarts() if "startup" in names else 0
        writes += _added("workflow_params", [*rows.parameters(), ("n_restart", str(restarts))])
    except sqlite3.Error as error:
        raise explain(database, error, "read") from None
    if written != current:
        writes += _replaced("inheritance", rows.inheritance())
        writes += _replaced("workflow_template_vars", rows.template_variables())
    writes += _added("weir_current", [(1, end, current, restarts)])
    check_claim()
    connection.execute(f"PRAGMA busy_timeout = {patience}")
    connection.execute("BEGIN")
    for statement, values in writes:
        connection.execute(statement, values)
    connection.execute("COMMIT")


def _pool(connection: sqlite3.Connection, done: int, end: int) -> list[Write]:
    if done:
        expected = connection.execute("SELECT count(*) FROM run.tasks WHERE in_pool").fetchall()
        connection.execute(_TOUCHED_TASKS, (done, end))
        # A task can leave the pool with no event of its own.
        if connection.execute(_SIZE_AFTERWARDS).fetchall() == expected:
            return [(f"DELETE {_OUTDATED}", ()), (_ADD_TO_POOL, ())]
        connection.execute("DROP TABLE new_pool")
    connection.execute(_WHOLE_POOL)
    return [("DELETE FROM task_pool", ()), (_ADD_TO_POOL, ())]


def _after_events(rows: Rows, names: set[str], is_new: bool) -> list[Write]:
    writes: list[Write] = []
    if is_new or names & {"broadcast", "xtrigger"}:
        broadcasts = rows.broadcasts()
        writes += _replaced("broadcast_states", broadcasts)
        writes += _added("broadcast_events", rows.broadcast_events())
        writes += _added("xtriggers", rows.xtriggers(broadcasts))
    if is_new or "flow" in names:
        writes += _added("workflow_flows", rows.flows())
    if "exception" in names:
        writes += _added("task_late_flags", rows.late_tasks())
    return writes


def _added(table: str, values: Sequence[Row]) -> list[Write]:
    """In one statement, for the reason that `rows.py` gives."""
    if not values:
        return []
    columns = ", ".join(f"json_extract(value, '$[{index}]')" for index in range(len(values[0])))
    # SQLite cannot hold the lone surrogates that stand for bytes which were never UTF-8.
    text = json.dumps(values, ensure_ascii=False).encode(errors="replace").decode()
    return [(f"REPLACE INTO {table} SELECT {columns} FROM json_each(?)", [text])]


def _replaced(table: str, values: Sequence[Row]) -> list[Write]:
    return [(f"DELETE FROM {table}", ()), *_added(table, values)]
