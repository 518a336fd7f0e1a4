"""Readers never write, and see whole commits, whatever the writer and its locks are doing."""

import errno
import fcntl
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.rows import commit, many
from workflow.store import private_copy, reading
from workflow.store.errors import StoreError
from workflow.store.reader import Reader

# The small cache makes SQLite write uncommitted pages into the database itself.
HALF_A_COMMIT = "PRAGMA cache_size = 1; BEGIN; UPDATE tasks SET state = 'uncommitted';"
STATES = "SELECT state, count(*) FROM tasks GROUP BY state"


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "LOCK_SECONDS", 0.01)
    monkeypatch.setattr(reading, "IN_PLACE_SECONDS", 0.01)
    commit(tmp_path / "db", many(2000), wal=False)
    return tmp_path / "db"


@pytest.fixture
def unseen(path):
    """A writer whose locks readers cannot see."""
    uri = f"{path.as_uri()}?nolock=1"
    with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = TRUNCATE")
        yield connection


def contents(path):
    return {each.name: each.read_bytes() for each in path.parent.iterdir()}


def states(path):
    with Reader(path) as reader:
        return reader.select(STATES)


def test_a_live_journal_is_not_taken_for_a_crash(path, unseen):
    with Reader(path) as reader:
        unseen.executescript(HALF_A_COMMIT)
        before = contents(path)
        assert b"uncommitted" in before["db"]
        assert reader.select(STATES) == states(path) == [("waiting", 2000)]
        assert contents(path) == before
        unseen.execute("COMMIT")
        assert reader.select(STATES) == [("uncommitted", 2000)]


def test_a_read_that_an_unseen_commit_overtakes_is_made_again(path, unseen):
    commits = ["UPDATE tasks SET state = 'later'"]

    def first_and_last():
        [(first,)] = reader.select("SELECT state FROM tasks WHERE point = 1 AND name = 't1'")
        while commits:
            unseen.execute(commits.pop())
        [(last,)] = reader.select("SELECT state FROM tasks WHERE point = 1 AND name = 't999'")
        return first, last

    with Reader(path) as reader:
        assert reader.at_one_commit(first_and_last) == ("later", "later")


@pytest.mark.parametrize("fate", ["killed", "frozen"])
def test_a_writer_that_stopped_in_a_commit_is_read_past_in_one_copy(path, monkeypatch, fate):
    copies, copy_files = [], private_copy.copy_files
    monkeypatch.setattr(private_copy, "copy_files", lambda *a: copies.append(copy_files(*a)))
    script = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.executescript(sys.argv[2])"
    command = [sys.executable, "-c", f"{script}; print(flush=True); input()", path, HALF_A_COMMIT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            if fate == "killed":
                writer.kill()
                writer.wait()
            before = contents(path)
            assert states(path) == states(path) == [("waiting", 2000)]
            assert (contents(path), len(copies)) == (before, 1)
        finally:
            writer.kill()
    commit(path, many(1, first_seq=2001), wal=False)
    assert states(path) == [("waiting", 2001)]


def test_a_copy_that_a_commit_overtakes_is_not_used(path, unseen, monkeypatch):
    copyfile = shutil.copyfile

    def copy_and_commit(source, target):
        copyfile(source, target)
        unseen.commit()

    unseen.executescript(HALF_A_COMMIT)
    monkeypatch.setattr(shutil, "copyfile", copy_and_commit)
    assert private_copy.make(path) is None


def test_a_newer_database_with_a_journal_is_refused_untouched(path, unseen):
    unseen.executescript(f"PRAGMA user_version = 99; {HALF_A_COMMIT}")
    before = contents(path)
    for attempt in (Reader, commit):
        with pytest.raises(StoreError, match="newer release"):
            attempt(path)
    assert contents(path) == before


def test_the_wal_of_another_machine_is_read_without_touching_its_index(path, monkeypatch):
    monkeypatch.setattr(reading, "is_network_filesystem", lambda _: True)
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        for state in ("first", "second"):
            writer.execute("UPDATE tasks SET state = ? WHERE name = 't1'", [state])
            before = contents(path)
            assert (state, 1) in states(path)
            assert contents(path) == before


def test_a_machine_with_no_locks_reads_without_them(path, unseen, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    unseen.execute("UPDATE tasks SET state = 'committed'")
    monkeypatch.setattr(fcntl, "lockf", no_locks)
    monkeypatch.setattr(private_copy, "make", pytest.fail)
    with closing(sqlite3.connect(path)) as other:
        # Any attempt to take a lock would now fail.
        other.execute("BEGIN EXCLUSIVE")
        assert states(path) == [("committed", 2000)]
