import asyncio
import sqlite3
import stat
from contextlib import closing

import pytest

from tests.support.rows import commit, event, job, many, task
from workflow.pool.model.rows import Changes, FactRow
from workflow.store import schema, writer
from workflow.store.errors import Damaged, StoreError
from workflow.store.reader import Reader


@pytest.fixture
def path(tmp_path):
    folder = tmp_path / "a 'b' ü?#%20"
    folder.mkdir()
    return folder / "db"


@pytest.mark.parametrize("wal", [True, False])
def test_a_restart_reads_only_the_pool_and_open_jobs(path, wal):
    facts = [FactRow("k", "kept", "1"), FactRow("k", "gone", "2")]
    first = Changes([task("a"), task("b")], [job("a"), job("b")], [event(1)], facts)
    second = Changes([task("a", in_pool=0)], [job("a", open=0)], [], [FactRow("k", "gone", None)])
    commit(path, first, second, wal=wal)
    with Reader(path) as reader:
        stored = reader.stored()
        assert (stored.tasks, stored.jobs) == ([task("b")], [job("b")])
        assert (stored.facts, stored.last_seq) == (facts[:1], 1)
        assert reader.tasks_at(1) == [task("a", in_pool=0), task("b")]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(("network", "mode"), [(False, "wal"), (True, "truncate")])
def test_wal_is_used_only_on_a_local_disk_and_commits_are_synced(path, monkeypatch, network, mode):
    commit(path, wal=network)
    monkeypatch.setattr(writer, "is_network_filesystem", lambda _: network)
    seen = []

    async def scenario():
        store = await writer.Writer.open(path)
        for name in ("journal_mode", "synchronous"):
            seen.extend(*await store._connection.execute_fetchall(f"PRAGMA {name}"))
        await store.close()

    asyncio.run(scenario())
    assert seen == [mode, 2]


def test_a_step_of_any_size_takes_one_trip_to_the_thread_and_an_empty_one_none(path, monkeypatch):
    trips = []

    async def scenario():
        store = await writer.Writer.open(path)
        loop = asyncio.get_running_loop()
        answer = loop.call_soon_threadsafe
        with monkeypatch.context() as patch:
            patch.setattr(loop, "call_soon_threadsafe", lambda *a: trips.append(1) or answer(*a))
            for changes in (many(5000), Changes(), Changes([task("a")], [job("a")])):
                await store.commit(changes)
        await store.close()

    asyncio.run(scenario())
    assert len(trips) == 2


def test_nothing_of_a_failed_commit_is_stored(path):
    commit(path, Changes(events=[event(1)]))
    with pytest.raises(StoreError, match="cannot write"):
        commit(path, Changes([task()], [job()], [event(2)], [FactRow(None, "key", "1")]))
    with Reader(path) as reader:
        assert (reader.pool(), reader.open_jobs(), reader.last_seq()) == ([], [], 1)


def test_text_that_is_not_unicode_is_stored_escaped(path):
    commit(path, Changes(jobs=[job(note="bad \udcff'; DROP TABLE jobs")]))
    with Reader(path) as reader:
        assert reader.job(1, "a", 1).note == "bad \\udcff'; DROP TABLE jobs"


DAMAGE = {
    "empty": lambda data: b"",
    "text": lambda data: b"not a database" * 100,
    "cut short": lambda data: data[: len(data) // 2],
    "pages overwritten": lambda data: data[:-20_000] + b"\xff" * 20_000,
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_database_is_refused_untouched(path, kind):
    commit(path, many(2000))
    damaged = DAMAGE[kind](path.read_bytes())
    path.write_bytes(damaged)
    with pytest.raises(Damaged, match="--from-backup"):
        commit(path)
    assert path.read_bytes() == damaged


def test_a_newer_database_is_refused_untouched(path):
    commit(path, many(1))
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"PRAGMA user_version = {schema.current_format() + 1}")
    before = path.read_bytes()
    for attempt in (commit, Reader):
        with pytest.raises(StoreError, match="newer release"):
            attempt(path)
    assert path.read_bytes() == before


def test_an_sqlite_that_is_too_old_is_refused_before_any_file_is_made(path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 7, 17))
    with pytest.raises(StoreError, match=r"needs 3\.24 or later"):
        commit(path)
    assert not path.exists()
