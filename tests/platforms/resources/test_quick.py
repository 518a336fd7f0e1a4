"""Steps that wait for neither the disk nor a thread, and those that must."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from platforms.model import FreeGrant, Granted, JobId, RunInfo
from platforms.resources import account
from platforms.resources.calls import BindJob, DrainNodes, LeaveLedger
from platforms.resources.client import LedgerClient
from platforms.resources.layout import LedgerPaths
from tests.support.ledger import ask, lab
from tests.support.waiting import PATIENCE_SECONDS

JOB = JobId("1", "x", 1)
HERE = lab("localhost")


@pytest.mark.parametrize(
    ("platform", "is_quick"),
    [
        (HERE, True),
        (lab("localhost", settings={"epilog": "true"}), False),
        (lab("localhost", address="elsewhere"), False),
        (lab("n1", address="localhost"), False),
    ],
    ids=["plain", "a hook", "another machine", "one that others may take over"],
)
def test_only_a_grant_that_a_power_cut_would_end_goes_unsynced(start, platform, is_quick):
    run = start("a", platform)
    run(ask("x"))
    for call in (BindJob("x", JOB), FreeGrant("x")):
        assert run.account.can_be_quick([call], run.now) is is_quick


def test_a_drain_a_stop_and_a_step_each_second_are_synced(start):
    run = start("a", HERE)
    assert run.account.can_be_quick([ask("x")], 0.9)
    assert not run.account.can_be_quick([ask("x")], 1.0)
    for call in (DrainNodes("lab", ("localhost",), "broken"), LeaveLedger()):
        assert not run.account.can_be_quick([call], 0)


def test_a_dead_runs_grant_is_reclaimed_without_delay(start):
    dead, run = start("dead", HERE), start("a", HERE)
    dead(ask("x", cores=4))
    dead.crash()
    run()
    assert not run.account.can_be_quick([ask("y")], run.now)


@pytest.fixture
def with_client(tmp_path, monkeypatch):
    """Runs `work(client, grants, commits)`. A commit is its thread's name and whether it syncs."""
    monkeypatch.setattr(account, "QUICK_SECONDS", 3600)

    async def main(work):
        grants, commits, syncs = asyncio.Queue(), [], [True]

        def hear(answer):
            if isinstance(answer, Granted):
                grants.put_nowait(answer.grant.ticket)

        def trace(statement):
            if "synchronous" in statement:
                syncs.append("FULL" in statement)
            elif statement == "COMMIT":
                commits.append((threading.current_thread().name, syncs[-1]))

        client = LedgerClient(tmp_path, RunInfo("a", str(tmp_path / "a"), ()), hear)
        client.hello([HERE], (), [ask(str(number), cores=4) for number in range(6)])
        async with asyncio.timeout(PATIENCE_SECONDS):
            assert await grants.get() == "0"
            client._account.ledger._sql.set_trace_callback(trace)
            await work(client, grants, commits)
        await client.close()
        assert commits[-1] == ("ledger_0", True)

    return lambda work: asyncio.run(main(work))


def test_a_local_job_costs_two_commits_with_no_sync_and_no_thread(with_client):
    async def work(client, grants, commits):
        for number in range(5):
            assert await client.bind(str(number), JOB)
            client.free([str(number)])
            assert await grants.get() == str(number + 1)
        assert commits == [("MainThread", False)] * 10

    with_client(work)


def test_a_step_that_finds_the_ledger_locked_waits_in_the_thread(with_client, tmp_path):
    async def work(client, grants, commits):
        with closing(sqlite3.connect(LedgerPaths(tmp_path).database)) as other:
            other.execute("BEGIN IMMEDIATE")
            client.free(["0"])
            await asyncio.sleep(0)
        assert await grants.get() == "1"
        assert commits == [("ledger_0", True)]

    with_client(work)
