"""The format of `.service/db`, and the steps from each older format to the next."""

import sqlite3
from pathlib import Path
from typing import NamedTuple

from workflow.store.errors import Damaged, NewerFormat, StoreError

# "Weir" in ASCII.
APPLICATION_ID = 0x57656972
# `log/db` is written with UPSERT.
OLDEST_SQLITE = (3, 24)

# In `messages AS own`, a template's name is "<" and then a glob for the names of its items.
OF_TEMPLATES = "own.name BETWEEN '<' AND '='"


class Column(NamedTuple):
    """A column that a format adds. Rows from before it have the default, which is SQL."""

    table: str
    name: str
    type: str
    default: str = "NULL"


class Table(NamedTuple):
    """A table that a format adds."""

    name: str
    columns: str
    options: str = "WITHOUT ROWID"


class Index(NamedTuple):
    """An index that a format adds. An older database lacks it, so never use INDEXED BY."""

    name: str
    on: str


# Rows are written and read by the names of their fields in `workflow.pool.model.rows`.
# Every index costs each task time, so only rare rows have any.
_FORMAT_1 = """
    CREATE TABLE run (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE definitions (
        version INTEGER PRIMARY KEY, applied_at REAL NOT NULL, text TEXT NOT NULL,
        options TEXT NOT NULL, site TEXT NOT NULL, environment TEXT NOT NULL
    );
    CREATE TABLE messages (
        name TEXT, output TEXT, message TEXT NOT NULL, PRIMARY KEY (name, output)
    ) WITHOUT ROWID;
    CREATE TABLE cycles (cycle TEXT PRIMARY KEY, point INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE tasks (
        point INTEGER, name TEXT, cycle TEXT, state TEXT, submit INTEGER, flows TEXT, outputs TEXT,
        in_pool INTEGER, held INTEGER, queued INTEGER, runahead INTEGER, stamp INTEGER, detail TEXT,
        PRIMARY KEY (point, name)
    ) WITHOUT ROWID;
    CREATE INDEX pool ON tasks (point, name) WHERE in_pool;
    CREATE TABLE jobs (
        point INTEGER, name TEXT, submit INTEGER, cycle TEXT, state TEXT, open INTEGER, mode TEXT,
        try_number INTEGER, flows TEXT, platform TEXT, host TEXT, runner TEXT, runner_id TEXT,
        exit_code INTEGER, cause TEXT, note TEXT, request TEXT, prepared_at REAL,
        submitted_at REAL, started_at REAL, finished_at REAL, lines_read INTEGER, resources TEXT,
        detail TEXT,
        PRIMARY KEY (point, name, submit)
    ) WITHOUT ROWID;
    CREATE INDEX open_jobs ON jobs (point, name, submit) WHERE open;
    CREATE TABLE events (
        seq INTEGER PRIMARY KEY, timestamp REAL, name TEXT, task TEXT, submit INTEGER,
        request TEXT, context TEXT
    );
    CREATE TABLE facts (
        kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, key)
    ) WITHOUT ROWID;
"""

# What each later format adds. Never edit a released one: add the next.
ADDITIONS: dict[int, list[Column | Table | Index]] = {
    2: [
        # One a line.
        Column("jobs", "address", "TEXT"),
        Table(
            "lists",
            "point INTEGER, parameter TEXT, flow INTEGER, stamp INTEGER, borrowed INTEGER,"
            " items TEXT, PRIMARY KEY (point, parameter, flow)",
            # Its rows are too large to be kept in the index.
            options="",
        ),
    ],
}


def current_format() -> int:
    return max(ADDITIONS)


def require_recent_sqlite() -> None:
    """Python itself accepts releases that are years older."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StoreError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and Weir needs"
            f" {'.'.join(map(str, OLDEST_SQLITE))} or later"
        )


def format_of(connection: sqlite3.Connection, path: Path) -> int:
    """The database's format, if it is Weir's and this release can read or upgrade it."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise Damaged(path, "it is empty, or not Weir's")
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if found > current_format():
        raise NewerFormat(path, found, current_format())
    return found


def require_intact(connection: sqlite3.Connection, path: Path) -> None:
    """Reads every page, so it takes time in proportion to the database."""
    # quick_check would pass an index that has lost rows, and a restart finds its tasks by one.
    verdict = connection.execute("PRAGMA integrity_check(1)").fetchone()[0]
    if verdict != "ok":
        raise Damaged(path, verdict.splitlines()[-1])


def migrate(connection: sqlite3.Connection, found: int) -> None:
    """Bring a database from format `found` up to date, in one transaction. A new one has 0."""
    connection.executescript(
        f"""
        BEGIN IMMEDIATE;
        {"" if found else _FORMAT_1}
        {"".join(map(_statement, _added_since(found)))}
        PRAGMA application_id = {APPLICATION_ID};
        PRAGMA user_version = {current_format()};
        COMMIT;
        """
    )


def present_as_current(connection: sqlite3.Connection, found: int) -> None:
    """Let a read-only connection to format `found` run the current format's queries.

    What is missing is supplied by temporary views and tables, which SQLite looks in first.
    """
    made = connection.execute("SELECT type, name FROM sqlite_temp_master WHERE type != 'index'")
    for kind, name in made.fetchall():
        connection.execute(f"DROP {kind} temp.{name}")
    missing: dict[str, list[str]] = {}
    tables = set()
    for added in _added_since(found):
        match added:
            case Table(name, columns, options):
                connection.execute(f"CREATE TEMP TABLE {name} ({columns}) {options}")
                tables.add(name)
            case Column(table) if table in tables:
                connection.execute(_statement(added))
            case Column(table, name, _, default):
                missing.setdefault(table, []).append(f"{default} AS {name}")
    for table, extra in missing.items():
        connection.execute(
            f"CREATE TEMP VIEW {table} AS SELECT *, {', '.join(extra)} FROM main.{table}"
        )


def _added_since(found: int) -> list[Column | Table | Index]:
    return [added for number in sorted(ADDITIONS) if number > found for added in ADDITIONS[number]]


def _statement(added: Column | Table | Index) -> str:
    match added:
        case Column(table, name, type, default):
            return f"ALTER TABLE {table} ADD COLUMN {name} {type} DEFAULT {default};"
        case Table(name, columns, options):
            return f"CREATE TABLE {name} ({columns}) {options};"
        case Index(name, on):
            return f"CREATE INDEX {name} ON {on};"
