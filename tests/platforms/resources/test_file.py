"""The ledger's file: formats, damage and a full disk."""

import errno
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from platforms.model import FreeGrant, RunInfo
from platforms.resources import admin, database, ledger
from platforms.resources.account import Account
from platforms.resources.calls import LeaveLedger
from platforms.resources.errors import LedgerError
from platforms.resources.layout import LedgerPaths
from tests.support.ledger import ask, blocked, granted, lab


def edit(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def overwrite_a_page(path):
    with open(path, "r+b") as file:
        file.seek(-4096, 2)
        file.write(b"\xff" * 4096)


@pytest.fixture
def path(start, tmp_path):
    """A closed ledger with one grant in it."""
    a = start("a", lab())
    a.run(ask("x"))
    a(LeaveLedger())
    a.crash()
    return LedgerPaths(tmp_path).database


def test_a_ledger_of_format_1_can_be_opened(start, tmp_path):
    path = LedgerPaths(tmp_path).database
    path.parent.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("ledger-format-1.db"), path)
    site = lab("n[1-2]", gpus=1, memory=2**30)
    first, second = admin.view(tmp_path, [site]).nodes
    assert (first["jobs"], first["free_cores"], first["free_gpus"]) == (["old//1/x/01"], 2, 0)
    assert (second["state"], second["reason"]) == ("drained", "new fan")
    old = start("old", site, granted=["x"], waiting=[ask("y", gpus=1)])
    assert "held by old//1/x/01" in blocked(old.greeting)["y"].text
    assert granted(old(FreeGrant("x")))["y"].shares[0].gpus == (0,)


def test_a_newer_format_is_refused_untouched(path, tmp_path):
    edit(path, f"PRAGMA user_version = {database.FORMAT + 1}")
    before = path.read_bytes()
    with pytest.raises(LedgerError, match="upgrade Weir"):
        admin.drain(tmp_path, [lab()], "n1")
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_text("not a database" * 100),
        lambda path: path.write_bytes(path.read_bytes()[:10_000]),
        overwrite_a_page,
        lambda path: edit(path, "PRAGMA user_version = 0"),
        lambda path: edit(path, "DROP TABLE drains"),
        lambda path: edit(path, "DELETE FROM epoch"),
        lambda path: edit(path, "UPDATE requests SET granted = '[1'"),
        lambda path: edit(path, "UPDATE requests SET alloc = '7'"),
        lambda path: edit(path, "UPDATE inventories SET body = '[[], 1]'"),
    ],
)
def test_a_damaged_ledger_is_refused_untouched_until_it_is_moved_aside(path, tmp_path, damage):
    damage(path)
    before = path.read_bytes()
    with pytest.raises(LedgerError, match=r"is damaged .* move it aside"):
        admin.drain(tmp_path, [lab()], "n1")
    assert path.read_bytes() == before
    path.rename(tmp_path / "aside")
    assert admin.drain(tmp_path, [lab()], "n1").changed == ["n1"]


def test_nothing_is_granted_from_a_ledger_that_was_replaced(start, tmp_path):
    a = start("a", lab())
    LedgerPaths(tmp_path).database.unlink()
    assert "y" in granted(start("b", lab())(ask("y", cores=4)))
    with pytest.raises(LedgerError, match="removed while in use"):
        a(ask("x"))


def test_nothing_is_granted_from_a_ledger_that_was_upgraded(start, tmp_path):
    a = start("a", lab())
    edit(LedgerPaths(tmp_path).database, f"PRAGMA user_version = {database.FORMAT + 1}")
    with pytest.raises(LedgerError, match="upgrade Weir"):
        a(ask("x"))


def test_looking_writes_nothing(path, tmp_path):
    before = path.read_bytes()
    assert admin.view(tmp_path, [lab()]).nodes[0]["jobs"] == ["a//1/x/01"]
    assert path.read_bytes() == before


@pytest.mark.parametrize(("network", "mode"), [(True, "delete"), (False, "wal")])
def test_wal_is_for_local_file_systems(tmp_path, monkeypatch, network, mode):
    monkeypatch.setattr(database, "is_network_filesystem", lambda _: network)
    with closing(database.connect(tmp_path / "ledger.db")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == (mode,)


def test_a_full_disk_loses_no_call(start):
    a = start("a", lab())
    calls = [ask(f"t{n}") for n in range(500)]
    a.account.ledger._sql.execute("PRAGMA max_page_count = 1")
    with pytest.raises(LedgerError, match="full"):
        a(*calls)
    a.account.ledger._sql.execute("PRAGMA max_page_count = 100000")
    answers = a(*calls)
    assert (len(granted(answers)), len(blocked(answers)), len(answers)) == (4, 496, 500)


def test_a_scheduler_that_fell_behind_the_journal_reads_everything_again(start, monkeypatch):
    monkeypatch.setattr(ledger, "JOURNAL_LENGTH", 2)
    a, b = start("a", lab()), start("b", lab())
    a(ask("x", cores=4)), b(ask("y", cores=2))
    a(FreeGrant("x"))
    a(*(ask(f"t{n}") for n in range(9)))
    assert list(granted(b(ask("z")))) == ["y"]


@pytest.mark.parametrize(
    ("call", "number", "lacking"),
    [
        ("fcntl.flock", errno.ENOSYS, "needs file locks"),
        ("socket.socket.bind", errno.EPERM, "no sockets"),
    ],
)
def test_a_file_system_without_locks_or_sockets_is_named_with_its_cure(
    tmp_path, monkeypatch, call, number, lacking
):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(call, refuse)
    with pytest.raises(
        LedgerError, match=f"{lacking}.*make `.ledger/machines` in the run root a link"
    ):
        Account(LedgerPaths(tmp_path), RunInfo("a", str(tmp_path), ()))
