"""A scheduler whose run, claim or database is taken away stops before it acts again."""

import asyncio
import os
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.support.cached_mount import cached_mount
from tests.support.engine import command, flow, query, ran
from tests.support.rows import many
from workflow.base.errors import WeirError
from workflow.pool.model.rows import Changes
from workflow.rundir.claim import AlreadyRunning, Claim, ClaimLost
from workflow.rundir.contact import this_host
from workflow.rundir.paths import RunDir
from workflow.scheduler.guard import RunGuard
from workflow.scheduler.lifetime.upkeep import Upkeep
from workflow.store.backup import back_up, backup_of
from workflow.store.errors import DatabaseLost
from workflow.store.writer import Writer

HANDLER = "[[events]]\nabort handlers = touch ~/aborted %(event)s"


def replace_by_copy(path, text=None):
    path.with_name("copy").write_bytes(text or path.read_bytes())
    path.with_name("copy").replace(path)


def another_run(run):
    run.path.rename(run.path.with_name("old"))
    run.create()
    run.contact.write_text("another's")


CLAIM_FAULTS = {
    "run removed": lambda run: shutil.rmtree(run.path),
    "run replaced": another_run,
    "contact removed": lambda run: run.contact.unlink(),
    "contact renamed": lambda run: run.contact.rename(run.service / "revoked"),
    "contact replaced": lambda run: replace_by_copy(run.contact, b"another's"),
    "contact overwritten": lambda run: run.contact.write_text("another's"),
}
DATABASE_FAULTS = {
    "database removed": lambda run: run.database.unlink(),
    "database replaced": lambda run: replace_by_copy(run.database),
    "database overwritten": lambda run: shutil.copy(backup_of(run.database), run.database),
}


@pytest.fixture(params=["local", "cached"])
def views(request, tmp_path):
    """A run as its scheduler sees it, as another machine does, and whether a cache is between."""
    there = RunDir("flow", tmp_path / "served/flow")
    there.create()
    if request.param == "local":
        yield there, there, False
        return
    with cached_mount(there.path.parent, tmp_path / "mount"):
        yield RunDir("flow", tmp_path / "mount/flow"), there, True


def with_guard(views, scenario):
    run, _, cached = views

    async def main():
        with Claim(run, cached=cached) as claim:
            writer = await Writer.open(run.database)
            try:
                guard = RunGuard(claim, writer)
                await guard.commit(many(1), None)
                back_up(run.database)
                await guard.commit(many(1, first_seq=2), None)
                await scenario(guard, writer)
            finally:
                await writer.close()

    asyncio.run(main())


@pytest.mark.parametrize("fault", [*CLAIM_FAULTS, *DATABASE_FAULTS])
def test_no_commit_returns_after_a_loss(views, fault):
    async def scenario(guard, _):
        (CLAIM_FAULTS | DATABASE_FAULTS)[fault](views[1])
        with pytest.raises(ClaimLost if fault in CLAIM_FAULTS else DatabaseLost):
            await guard.commit(many(1, first_seq=3), None)

    with_guard(views, scenario)
    if fault in ("run replaced", "contact replaced", "contact overwritten"):
        assert views[1].contact.read_text() == "another's"


def test_a_loss_during_the_commit_is_seen_before_the_step_acts(views, monkeypatch):
    async def scenario(guard, writer):
        async def revoke(*_):
            views[1].contact.unlink()

        monkeypatch.setattr(writer, "commit", revoke)
        for changes in (many(1, first_seq=3), Changes()):
            with pytest.raises(ClaimLost):
                await guard.commit(changes, None)

    with_guard(views, scenario)


def test_no_copy_is_written_after_a_loss(views):
    there = views[1]

    async def scenario(guard, _):
        before, faults = backup_of(there.database).read_bytes(), asyncio.Queue()
        there.contact.unlink()
        upkeep = Upkeep(guard, faults.put_nowait)
        upkeep.note(many(1))
        assert all(["was removed" in await faults.get() for _ in ("log/db", "backup")])
        await upkeep.close()
        with pytest.raises(ClaimLost):
            back_up(views[0].database, check_claim=guard.claim.check)
        assert backup_of(there.database).read_bytes() == before
        assert not there.public_database.exists()

    with_guard(views, scenario)


def test_touching_the_files_against_a_purge_is_no_loss(views):
    async def scenario(guard, _):
        subprocess.run(["find", views[1].path, "-exec", "touch", "{}", "+"], check=True)
        await guard.commit(many(1, first_seq=3), None)
        assert guard.claim.holds()

    with_guard(views, scenario)


def test_a_machine_that_has_cached_no_contact_and_shares_no_locks_is_refused(tmp_path):
    there = RunDir("flow", tmp_path / "served/flow")
    there.create()
    here = RunDir("flow", tmp_path / "mount/flow")
    with cached_mount(there.path.parent, here.path.parent):
        assert not here.contact.exists()
        with Claim(there) as first:
            there.contact.write_text(there.contact.read_text().replace(this_host(), "far.invalid"))
            with pytest.raises(AlreadyRunning):
                Claim(here)
            assert first.holds()


def paused(weir):
    run = weir.install(flow("a", scheduler=HANDLER))
    scheduler = weir.spawn("play", "flow", "-N", "-q", "--pause", stderr=subprocess.PIPE)
    weir.wait_until(lambda: backup_of(run.database).exists() and run.public_database.exists())
    return run, scheduler


@pytest.mark.parametrize("name", ["db", "db-wal"])
def test_no_command_is_acknowledged_into_a_removed_database(weir, name):
    run, scheduler = paused(weir)
    (run.service / name).unlink()
    with suppress(WeirError):
        assert command(run, "resume")["error"]
    assert f"{name} was removed" in scheduler.communicate()[1]
    assert (scheduler.returncode, ran(run), (weir.home / "aborted").exists()) == (1, [], True)


@pytest.mark.parametrize("name", ["contact", "socket"])
def test_an_idle_scheduler_ends_by_itself_and_the_run_carries_on(weir, name):
    run, scheduler = paused(weir)
    (run.service / name).unlink()
    assert f"{name} was removed" in scheduler.communicate()[1]
    assert scheduler.returncode == 1
    weir("play", "flow")
    weir("play", "flow")
    weir.wait_stopped()
    assert ran(run) == ["1/a/01"]


def test_a_scheduler_that_wakes_in_the_next_run_of_its_name_leaves_that_alone(weir):
    run, old = paused(weir)
    os.kill(old.pid, signal.SIGSTOP)
    shutil.rmtree(run.path)
    _, new = paused(weir)
    before = sorted(run.service.rglob("*"))
    os.kill(old.pid, signal.SIGCONT)
    assert "no longer has the run" in old.communicate()[1]
    assert sorted(run.service.rglob("*")) == before
    assert not (weir.home / "aborted").exists()
    assert query(run, "ping")["pid"] == new.pid
