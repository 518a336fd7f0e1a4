import sqlite3
from contextlib import closing

import pytest

from tests.support.rows import commit, many
from workflow.store.backup import back_up, backup_of, recover
from workflow.store.errors import Damaged, StoreError
from workflow.store.reader import Reader


@pytest.fixture(params=[True, False], ids=["wal", "journal"])
def path(tmp_path, request):
    """A database of 2,010 events, with a backup of the first 2,000."""
    path = tmp_path / "db"
    commit(path, many(2000), wal=request.param)
    back_up(path)
    commit(path, many(10, first_seq=2001), wal=request.param)
    return path


def damage(path):
    path.write_bytes(path.read_bytes()[:-20_000] + b"\xff" * 20_000)
    return path.read_bytes()


def last_seq(path):
    with Reader(path) as reader:
        return reader.last_seq()


def test_recovery_keeps_the_damaged_database_and_the_backup(path):
    damaged = damage(path)
    said = recover(path)
    (aside,) = path.parent.glob("db.set-aside-*[0-9]")
    assert aside.read_bytes() == damaged
    assert str(aside) in said
    assert last_seq(path) == last_seq(backup_of(path)) == 2000


def test_damage_never_reaches_the_backup(path):
    damage(path)
    with pytest.raises(Damaged):
        back_up(path)
    assert last_seq(backup_of(path)) == 2000
    assert not list(path.parent.glob("*draft*"))


def test_a_damaged_backup_is_refused_and_nothing_moves(path):
    damage(backup_of(path))
    with pytest.raises(StoreError, match="cannot use the backup"):
        recover(path)
    assert last_seq(path) == 2010


def test_a_newer_database_is_not_replaced_by_its_backup(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 999")
    with pytest.raises(StoreError, match="newer release"):
        recover(path)


def test_without_a_backup_recovery_says_so(tmp_path):
    with pytest.raises(StoreError, match="no backup"):
        recover(tmp_path / "db")
