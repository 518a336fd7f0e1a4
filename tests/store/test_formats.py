"""Reading and upgrading the database that release 0.1.0 wrote."""

import inspect
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.rows import commit
from workflow.rundir.paths import RunDir
from workflow.store import history, schema
from workflow.store.errors import StoreError
from workflow.store.reader import Reader
from workflow.store.schema import Column, Index, Table

SAMPLE = Path(__file__).with_name("released") / "0.1.0" / "run.sqlite"
LATER = [
    Column("jobs", "colour", "TEXT", "'red'"),
    Table("later", "key TEXT PRIMARY KEY"),
    Column("later", "value", "TEXT"),
    Index("colours", "jobs (colour)"),
]


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(SAMPLE, tmp_path / "db"))


@pytest.fixture
def later(monkeypatch):
    added = list(LATER)
    monkeypatch.setitem(schema.ADDITIONS, schema.current_format() + 1, added)
    return added


def query(path, text):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(text).fetchall()


def everything(path):
    with Reader(path) as reader:
        rows = reader.tasks(), reader.jobs(), list(reader.events())
        return *rows, reader.stored(), reader.definition(), reader.run_info()


def test_format_1_reads_the_same_before_and_after_its_upgrade(path):
    before = everything(path)
    assert len(before[1]) == 2
    assert path.read_bytes() == SAMPLE.read_bytes()
    commit(path)
    assert query(path, "PRAGMA user_version") == [(2,)]
    assert everything(path) == before


def test_an_upgraded_database_has_the_tables_of_a_new_one(path, tmp_path):
    commit(path)
    commit(tmp_path / "new")
    columns = "SELECT m.name, c.* FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
    assert query(path, columns) == query(tmp_path / "new", columns)


def test_an_upgrade_that_fails_half_way_changes_nothing(path, later):
    tables = query(path, "SELECT * FROM sqlite_master")
    later.append(Column("absent", "x", "TEXT"))
    with pytest.raises(StoreError, match="absent"):
        commit(path)
    assert query(path, "PRAGMA user_version") == [(1,)]
    assert query(path, "SELECT * FROM sqlite_master") == tables


def test_a_reader_follows_an_older_writer_and_then_the_upgrade(path, later):
    with Reader(path) as reader:
        assert reader.select("SELECT DISTINCT colour FROM jobs") == [("red",)]
        assert reader.select("SELECT key, value FROM later") == []
        query(path, "UPDATE jobs SET open = 1")
        assert len(reader.open_jobs()) == 2
        commit(path, wal=False)
        query(path, "UPDATE jobs SET colour = 'blue'")
        query(path, "INSERT INTO later VALUES ('k', 'v')")
        assert reader.select("SELECT DISTINCT colour FROM jobs") == [("blue",)]
        assert reader.select("SELECT key, value FROM later") == [("k", "v")]


def test_every_question_of_the_commands_is_answered_from_format_1(tmp_path, later):
    later.append(Column("tasks", "size", "INTEGER"))
    run = RunDir("flow", tmp_path / "flow")
    run.create()
    shutil.copy(SAMPLE, run.database)
    query(run.database, "UPDATE jobs SET open = 1, mode = 'live', state = 'running'")
    query(run.database, "UPDATE jobs SET state = 'failed' WHERE name = 'b'")

    def answers():
        functions = inspect.getmembers(history, inspect.isfunction)
        return {
            name: function(*(run, "1", "a")[: function.__code__.co_argcount])
            for name, function in functions
            if function.__module__ == history.__name__ and not name.startswith("_")
            if function.__code__.co_varnames[0] == "run"
        }

    before = answers()
    assert before["unfinished_jobs"] == ["1/a/01"]
    assert [job.name for job in before["last_jobs_that_failed"]] == ["b"]
    commit(run.database)
    assert answers() == before
