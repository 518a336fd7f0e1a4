"""Damage to a run's database that only a full check, or none, can find."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.engine import command, flow, ran
from workflow.store.seal import is_sealed
from workflow.store.writer import ALWAYS_CHECKED_BYTES


@pytest.fixture
def run(weir):
    run = weir.start(flow("a => b"), "--pause")
    command(run, "stop")
    weir.wait_stopped()
    return run


def change(run, script):
    with closing(sqlite3.connect(run.database)) as connection:
        connection.executescript(script)


def assert_refused_untouched_and_then_recovered(weir, run):
    before = run.database.read_bytes()
    assert "--from-backup" in weir("play", "flow", status=1).stderr
    assert run.database.read_bytes() == before
    weir("play", "flow", "--from-backup")
    weir("play", "flow")
    weir.wait_stopped()
    assert ran(run) == ["1/a/01", "1/b/01"]


def test_a_large_database_is_checked_unless_it_is_as_a_stop_left_it(weir, run):
    weir("status", "flow")
    assert is_sealed(run.database)
    pages = ALWAYS_CHECKED_BYTES // 4000
    change(
        run,
        f"""CREATE TABLE history AS WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n
            LIMIT {pages}) SELECT zeroblob(4000) FROM n""",
    )
    with run.database.open("r+b") as file:
        file.seek(ALWAYS_CHECKED_BYTES // 2)
        file.write(b"\xff" * 8192)
    assert_refused_untouched_and_then_recovered(weir, run)


def test_an_index_that_has_lost_the_pool_is_damage(weir, run):
    """As after a write that the file system dropped. The run would seem to be complete."""
    change(
        run,
        """CREATE INDEX hollow ON tasks (point, name) WHERE in_pool > 9;
        PRAGMA writable_schema = ON;
        DELETE FROM sqlite_master WHERE name = 'pool';
        UPDATE sqlite_master SET name = 'pool',
            sql = 'CREATE INDEX pool ON tasks (point, name) WHERE in_pool' WHERE name = 'hollow';
        """,
    )
    change(run, "PRAGMA writable_schema = ON; PRAGMA schema_version = 99")
    assert_refused_untouched_and_then_recovered(weir, run)


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE tasks SET detail = '{\"man'",
        "UPDATE facts SET value = 'x' || value",
        "UPDATE definitions SET options = substr(options, 2)",
        "DELETE FROM run WHERE key = 'mode'",
    ],
)
def test_a_garbled_row_in_sound_pages_is_damage(weir, run, script):
    change(run, script)
    before = run.database.read_bytes()
    for name in ("play", "why"):
        assert "--from-backup" in weir(name, "flow", status=1).stderr
    assert run.database.read_bytes() == before
