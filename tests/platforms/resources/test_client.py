"""The ledger as a scheduler's event loop sees it."""

import asyncio
import sqlite3
import time
from contextlib import closing

import pytest

from platforms.model import Blocked, Evicted, Freed, Granted, JobId, RunInfo
from platforms.resources import admin, client
from platforms.resources.client import LedgerClient
from platforms.resources.layout import LedgerPaths
from tests.support.ledger import ask, lab


class Peer:
    def __init__(self, root, name, granted=(), private=False):
        self.answers = asyncio.Queue()
        run = RunInfo(name, str(root / name), ())
        self.client = LedgerClient(root, run, self.answers.put_nowait, private)
        self.client.hello([lab()], granted, [])

    async def next(self):
        return await asyncio.wait_for(self.answers.get(), 90)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.client.close()


def jobs(root):
    return admin.view(root, [lab()]).nodes[0]["jobs"]


@pytest.fixture
def no_timer(monkeypatch):
    monkeypatch.setattr("platforms.resources.account.RECHECK_SECONDS", 3600)


def test_a_run_without_requests_and_a_simulation_touch_no_file(tmp_path):
    async def main():
        async with Peer(tmp_path, "a") as a, Peer(tmp_path, "b", private=True) as b:
            a.client.set_inventory([lab(cores=8)])
            a.client.alloc([])
            b.client.alloc([ask("x", cores=4), ask("y")])
            assert [type(await b.next()), type(await b.next())] == [Granted, Blocked]

    asyncio.run(main())
    assert not list(tmp_path.iterdir())


def test_a_free_wakes_another_scheduler_under_a_long_run_root(tmp_path, no_timer):
    root = tmp_path / ("long" * 40)

    async def main():
        async with Peer(root, "a") as a, Peer(root, "b") as b:
            a.client.alloc([ask("x", cores=4)])
            assert isinstance(await a.next(), Granted)
            b.client.alloc([ask("y")])
            assert isinstance(await b.next(), Blocked)
            assert await a.client.bind("x", JobId("1", "x", 3))
            assert "held by a//1/x/03" in (await b.client.explain("y")).text
            a.client.free(["x"])
            assert await a.next() == Freed("x")
            assert (await b.next()).grant.ticket == "y"
            assert await b.client.explain("y") is None

    asyncio.run(main())


def test_close_keeps_grants_even_straight_after_hello(tmp_path):
    async def main():
        async with Peer(tmp_path, "a") as a:
            a.client.alloc([ask("x"), ask("big", cores=4)])
            await a.next()
        await Peer(tmp_path, "a", granted=["x"]).client.close()

    asyncio.run(main())
    assert jobs(tmp_path) == ["a//1/x"]
    assert admin.view(tmp_path, [lab()]).waiting == {"lab": 0}


def test_a_revoked_grant_cannot_be_bound(tmp_path):
    async def main():
        async with Peer(tmp_path, "a") as a:
            a.client.alloc([ask("x", cores=4)])
            await a.next()
        async with Peer(tmp_path, "b") as b:
            b.client.alloc([ask("y")])
            assert isinstance(await b.next(), Granted)
            async with Peer(tmp_path, "a", granted=["x"]) as a:
                assert not await a.client.bind("x", JobId("1", "x", 1))

    asyncio.run(main())


def test_a_drain_deadline_arrives_by_itself(tmp_path):
    async def main():
        async with Peer(tmp_path, "a") as a:
            a.client.alloc([ask("x")])
            await a.next()
            admin.drain(tmp_path, [], "n1", deadline=time.time() + 0.2)
            assert isinstance(await a.next(), Evicted)

    asyncio.run(main())


def test_an_unusable_ledger_is_the_reason_to_wait_until_it_is_mended(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "RETRY_SECONDS", 0.05)
    path = LedgerPaths(tmp_path).database
    path.parent.mkdir(parents=True)
    path.write_text("not a database" * 100)

    async def main():
        async with Peer(tmp_path, "a") as a:
            a.client.alloc([ask("x")])
            assert str(path) in (await a.next()).text
            path.unlink()
            while not isinstance(await a.next(), Granted):
                pass

    asyncio.run(main())
    assert jobs(tmp_path) == ["a//1/x"]


def test_the_true_reason_returns_after_a_passing_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "RETRY_SECONDS", 0.05)
    path, aside = LedgerPaths(tmp_path).database, tmp_path / "aside"

    async def main():
        async with Peer(tmp_path, "a") as a:
            a.client.alloc([ask("huge", cores=8)])
            reason = await a.next()
            path.rename(aside)
            a.client.free(["other"])
            assert str(path) in (await a.next()).text
            aside.rename(path)
            assert [await a.next(), await a.next()] == [Freed("other"), reason]

    asyncio.run(main())


def test_a_locked_ledger_does_not_block_the_loop(tmp_path):
    async def main():
        jobs(tmp_path)
        with closing(sqlite3.connect(LedgerPaths(tmp_path).database)) as other:
            other.execute("BEGIN IMMEDIATE")
            async with Peer(tmp_path, "a") as a:
                a.client.alloc([ask("x")])
                for _ in range(100):
                    await asyncio.sleep(0)
                assert a.answers.empty()
                other.rollback()
                assert isinstance(await a.next(), Granted)

    asyncio.run(main())


def test_eight_schedulers_share_four_cores(tmp_path, no_timer):
    busy, done = set(), []

    async def scheduler(name):
        async with Peer(tmp_path, name) as peer:
            peer.client.alloc([ask(f"t{n}", cores=1 + n % 3) for n in range(10)])
            freed = 0
            while freed < 10:
                match await peer.next():
                    case Granted(grant):
                        cores = set(grant.shares[0].cores)
                        assert not cores & busy
                        busy.update(cores)
                        await peer.client.bind(grant.ticket, JobId("1", grant.ticket, 1))
                        busy.difference_update(cores)
                        done.append(grant)
                        peer.client.free([grant.ticket])
                    case Freed():
                        freed += 1

    async def main():
        await asyncio.gather(*(scheduler(f"run{n}") for n in range(8)))

    asyncio.run(main())
    assert len(done) == 80
    assert jobs(tmp_path) == []
