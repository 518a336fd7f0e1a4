"""The copy that a successor works on."""

import asyncio
import sqlite3
import subprocess
import sys

import pytest

from tests.support.rows import many
from workflow.store import backup, files
from workflow.store.errors import DatabaseLost
from workflow.store.reader import Reader
from workflow.store.takeover import move_to_new_file, renew_mirror
from workflow.store.writer import Writer

FROZEN_WRITER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE events SET name = 'uncommitted'")
print(flush=True)
input()
database.commit()
database.close()
"""


def write(path, changes, wal=False, meanwhile=None):
    async def main():
        writer = await Writer.open(path, wal=wal)
        try:
            await writer.commit(changes)
            if meanwhile:
                meanwhile()
            await writer.check()
        finally:
            await writer.close()

    asyncio.run(main())


def frozen_writer(path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    child = subprocess.Popen([sys.executable, "-c", FROZEN_WRITER, path], **pipes)
    child.stdout.readline()
    return child


@pytest.mark.parametrize("wal", [False, True])
def test_a_commit_that_was_under_way_never_arrives(tmp_path, wal):
    path = tmp_path / "db"
    write(path, many(2000), wal)
    with Reader(path) as reader:
        for seq in (2001, 2002):
            old = frozen_writer(path)
            move_to_new_file(path, bool)
            write(path, many(1, first_seq=seq), wal, lambda old=old: old.communicate(b"\n"))
            assert (reader.last_seq(), list(reader.events(name="uncommitted"))) == (seq, [])
        assert reader.select("PRAGMA integrity_check") == [("ok",)]
    assert {each.name.partition("-")[2][:12] for each in tmp_path.glob("db.taken-*")} == {
        files.real(path).name.partition("-")[2]
    }


def test_the_backup_and_the_checks_work_through_the_link(tmp_path):
    path = tmp_path / "db"
    write(path, many(3))
    move_to_new_file(path, bool)
    backup.back_up(path)
    files.real(path).write_bytes(b"damaged" * 1000)
    backup.recover(path)
    assert path.is_symlink()
    with Reader(path) as reader:
        assert reader.last_seq() == 3
    with pytest.raises(DatabaseLost, match="was removed"):
        write(path, many(1, first_seq=4), meanwhile=path.unlink)


def test_a_taker_that_has_itself_been_replaced_changes_nothing(tmp_path):
    path = tmp_path / "db"
    write(path, many(3))
    with pytest.raises(FileNotFoundError):
        move_to_new_file(path, lambda: move_to_new_file(path, bool))
    with Reader(path) as reader:
        assert reader.last_seq() == 3


def test_the_public_copy_is_freed_of_a_frozen_writer(tmp_path):
    path = tmp_path / "db"
    write(path, many(2000))
    path.chmod(0o644)
    old = frozen_writer(path)
    renew_mirror(path)
    old.communicate(b"\n")
    database = sqlite3.connect(path)
    counts = database.execute("SELECT count(*), sum(name = 'uncommitted') FROM events").fetchall()
    database.close()
    assert (counts, path.stat().st_mode & 0o777) == ([(2000, 0)], 0o644)
