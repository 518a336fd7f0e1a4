"""Rows are first gathered in memory: the run's database and its copy are never held at once."""

import sqlite3
from collections.abc import Mapping, Sequence

# A statement and its parameters.
Write = tuple[str, Sequence[object]]


def stage(
    connection: sqlite3.Connection,
    table: str,
    query: str,
    values: Sequence[object] | Mapping[str, object] = (),
) -> None:
    """The table is kept, since dropping one makes SQLite compile every statement again."""
    connection.execute(f"CREATE TEMP TABLE IF NOT EXISTS {table} AS {query} LIMIT 0", values)
    connection.execute(f"DELETE FROM temp.{table}")
    connection.execute(f"INSERT INTO temp.{table} {query}", values)
