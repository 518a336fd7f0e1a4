"""Keep the tables up to date. Only those that the latest events can have changed are written.

As in `mirror.py`, all is read before the copy is locked.
"""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache

from workflow.definition.model import Definition
from workflow.pool.queries.waits import Row, Waits
from workflow.store.current.rows import Rows
from workflow.store.current.staging import Write, stage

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
    # These four are taken from the pool, and only now and then: see `Waits`.
    "absolute_outputs": "cycle TEXT, name TEXT, output TEXT",
    "task_action_timers": """cycle TEXT, name TEXT, ctx_key TEXT, ctx TEXT, delays TEXT,
        num INTEGER, delay TEXT, timeout TEXT, PRIMARY KEY (cycle, name, ctx_key)""",
    "task_prerequisites": """cycle TEXT, name TEXT, flow_nums TEXT, prereq_name TEXT,
        prereq_cycle TEXT, prereq_output TEXT, satisfied TEXT,
        PRIMARY KEY (cycle, name, flow_nums, prereq_name, prereq_cycle, prereq_output)""",
    "task_timeout_timers": "cycle TEXT, name TEXT, timeout REAL, PRIMARY KEY (cycle, name)",
    "weir_current": "id INTEGER PRIMARY KEY, seq INTEGER, definition INTEGER, restarts INTEGER",
    # The cycle that last used each result, with which it is pruned.
    "weir_xtriggers": "signature TEXT PRIMARY KEY, cycle TEXT",
}
_UNTIL_A_TASK_CHANGES = ("task_action_timers", "task_prerequisites", "task_timeout_timers")

_POOL_ROW = "cycle, name, '[' || replace(flows, ',', ', ') || ']' AS flows, state, held, in_pool"
_WHOLE_POOL = f"SELECT {_POOL_ROW} FROM run.tasks WHERE in_pool"
_TOUCHED_TASKS = f"""SELECT {_POOL_ROW} FROM (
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


def updates(
    connection: sqlite3.Connection,
    reading: Callable[[], AbstractContextManager[None]],
    definition: Definition,
    end: int,
    waits: Waits | None,
) -> list[Write]:
    """What brings the tables up to the event `end`.

    `connection` is to the copy, and the run's database, which is attached, is read in `reading`.
    """
    reached = connection.execute("SELECT seq, definition, restarts FROM weir_current").fetchone()
    done, written, restarts = reached or (0, None, 0)
    found: list[Write] = []
    if (done, written) != (end, current := _checksum(definition)):
        rows = Rows(connection, definition, done, end)
        with reading():
            names, of_tasks, has_gaps = rows.kinds_of_events()
            found += _pool(connection, done, end)
            found += [*_replaced("tasks_to_hold", rows.future_holds()), (_ADD_HELD, ())]
            found += _broadcasts(rows, names, not done or has_gaps or written != current)
            found += _after_events(rows, names, not done)
            restarts += rows.restarts() if "startup" in names else 0
            found += _added("workflow_params", [*rows.parameters(), ("n_restart", str(restarts))])
        if written != current:
            found += _replaced("inheritance", rows.inheritance())
            found += _replaced("workflow_template_vars", rows.template_variables())
        if of_tasks or written != current:
            found += [(f"DELETE FROM {table}", ()) for table in _UNTIL_A_TASK_CHANGES]
        found += _added("weir_current", [(1, end, current, restarts)])
    for table, values in waits._asdict().items() if waits else ():
        found += _replaced(table, values)
    return found


@lru_cache(maxsize=1)
def _checksum(definition: Definition) -> int:
    return zlib.crc32((definition.options.to_json() + definition.text).encode(errors="replace"))


def _pool(connection: sqlite3.Connection, done: int, end: int) -> list[Write]:
    if done:
        expected = connection.execute("SELECT count(*) FROM run.tasks WHERE in_pool").fetchall()
        stage(connection, "new_pool", _TOUCHED_TASKS, (done, end))
        # A task can leave the pool with no event of its own.
        if connection.execute(_SIZE_AFTERWARDS).fetchall() == expected:
            return [(f"DELETE {_OUTDATED}", ()), (_ADD_TO_POOL, ())]
    stage(connection, "new_pool", _WHOLE_POOL)
    return [("DELETE FROM task_pool", ()), (_ADD_TO_POOL, ())]


def _broadcasts(rows: Rows, names: set[str], is_whole: bool) -> list[Write]:
    """Also what xtriggers have said. Unless it `is_whole`, only the rows that have changed."""
    writes: list[Write] = []
    if "broadcast" in names:
        events, expired, values = rows.broadcast_changes()
        changed = [(at, *key, text) for at, own in values.items() for key, text in own.items()]
        writes += _added("broadcast_events", events)
        writes += _deleted("broadcast_states", "point", expired)
        cleared: list[Row] = [row[:3] for row in changed if row[3] is None]
        writes += _deleted("broadcast_states", "point, namespace, key", cleared)
        writes += _added("broadcast_states", [row for row in changed if row[3] is not None])
    if "xtrigger" in names:
        results, cycles, variables = rows.xtriggers()
        writes += [*_added("xtriggers", results), *_added("weir_xtriggers", cycles)]
        writes += _added("broadcast_states", variables)
    if is_whole:
        writes += _replaced("broadcast_states", rows.broadcasts())
    return writes


def _after_events(rows: Rows, names: set[str], is_new: bool) -> list[Write]:
    writes: list[Write] = []
    if is_new or "flow" in names:
        writes += _added("workflow_flows", rows.flows())
    if "exception" in names:
        writes += _added("task_late_flags", rows.late_tasks())
    return writes


def _added(table: str, values: Sequence[Row]) -> list[Write]:
    return _with_each(f"REPLACE INTO {table} {{}}", values)


def _deleted(table: str, columns: str, values: Sequence[Row]) -> list[Write]:
    return _with_each(f"DELETE FROM {table} WHERE ({columns}) IN ({{}})", values)


def _with_each(statement: str, values: Sequence[Row]) -> list[Write]:
    """In one statement, for the reason that `rows.py` gives."""
    if not values:
        return []
    columns = ", ".join(f"json_extract(value, '$[{index}]')" for index in range(len(values[0])))
    # SQLite cannot hold the lone surrogates that stand for bytes which were never UTF-8.
    text = json.dumps(values, ensure_ascii=False).encode(errors="replace").decode()
    return [(statement.format(f"SELECT {columns} FROM json_each(?)"), [text])]


def _replaced(table: str, values: Sequence[Row]) -> list[Write]:
    return [(f"DELETE FROM {table}", ()), *_added(table, values)]
