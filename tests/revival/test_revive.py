"""`weir revive` on one machine."""

import asyncio
import fcntl
import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from tests.support.engine import events, flow, lines, query, ran
from tests.support.smtp import MailServer
from workflow.base.errors import WeirError
from workflow.base.states import Ending
from workflow.client import AsyncRun, NotRunning, Run
from workflow.revival.standing import Revival, call_off, standing_of
from workflow.rundir.claim import Claim
from workflow.rundir.contact import own_contact
from workflow.rundir.last_scheduler import LastScheduler, OwnRecord, read_last_scheduler
from workflow.rundir.paths import RunDir
from workflow.scheduler.lifetime.succession import MOST_REVIVALS
from workflow.store.reader import Reader

SAMPLES = Path(__file__).parent / "samples"
RELEASED = Path(__file__).parents[1] / "store/released/0.1.0"
TELLS = """
[[events]]
handlers = echo %(event)s %(message)s >> ~/told
handler events = died, abort
mail events = died, abort
"""
DEAD = own_contact("socket")._replace(started="0")


def reason(weir):
    answer = weir.json("revive", "flow")
    assert answer["revived"] == []
    return answer["left"][0]["reason"]


def signal_and_wait(weir, number):
    os.kill(weir.scheduler_pid(), number)
    weir.wait_stopped()


def rewrite_record(run, **fields):
    record = msgspec.structs.replace(read_last_scheduler(run), **fields)
    run.last_scheduler.write_bytes(msgspec.json.encode(record))


@pytest.mark.long
def test_a_run_comes_back_as_it_was_until_it_is_given_up(weir):
    with MailServer() as mail:
        weir.site(f"[scheduler]\n[[mail]]\nsmtp = {mail.address}")
        run = weir.start(flow("a", scheduler=TELLS), "--pause")
        assert "is running" in reason(weir)
        run.definition.write_text("an edit that is half done")

        signal_and_wait(weir, signal.SIGTERM)
        assert weir.json("revive") == {"revived": ["flow"], "left": []}
        assert (query(run, "ping")["condition"], events(run, name="died")) == ("paused", [])

        pid = weir.scheduler_pid()
        weir.crash()
        weir("scan", "--ping")
        assert Run("flow").revive()
        [died] = events(run, name="died")
        assert f"process {pid} " in json.loads(died.context)["cause"]
        assert query(run, "ping")["condition"] == "paused"
        weir.wait_until(lambda: not stored_notices(run))

        weir.crash()
        revivals = read_last_scheduler(run).revivals
        assert len(revivals) == 2
        rewrite_record(run, revivals=revivals[:1] * MOST_REVIVALS)
        assert "gave up after 5 revivals" in weir("revive").stderr
        assert standing_of(run).state is Revival.GIVEN_UP
        assert "weir play flow" in reason(weir)
        told = sorted(line.split()[0] for line in lines(weir.home / "told"))
        assert told == ["abort", "died", "died"]
        assert len(mail.received) == 3

    run.definition.write_text(flow("a"))
    weir("play", "flow")
    assert read_last_scheduler(run).revivals == ()
    signal_and_wait(weir, signal.SIGINT)
    assert (reason(weir), ran(run)) == ("it stopped: its scheduler got SIGINT", [])


def stored_notices(run):
    with Reader(run.database) as reader:
        return reader.facts("notice")


def test_a_start_that_fails_is_reported_and_counted(weir):
    run = weir.start(flow("a"), "--pause")
    weir.crash()
    for path in run.service.glob("db-*"):
        path.unlink()
    run.database.write_bytes(b"damaged" * 1000)
    assert "--from-backup" in weir("revive", status=1).stderr
    assert (standing_of(run).state, len(read_last_scheduler(run).revivals)) == (Revival.WAITING, 1)


def test_a_dead_run_that_is_told_to_stop_is_left_until_it_is_played(weir):
    run = weir.start(flow("a"), "--pause")
    weir.crash()
    assert "will not be revived" in weir("stop", "flow").stdout
    assert reason(weir) == "its scheduler died, and it was then asked to stop"
    Run(run).play()
    assert len(events(run, name="died")) == 1
    weir.crash()
    assert standing_of(run).state is Revival.WAITING


def test_the_api_and_a_glob_call_a_revival_off_too(weir, released):
    def die():
        set_facts(released)
        released.last_scheduler.unlink(missing_ok=True)
        released.contact.write_bytes(DEAD.to_bytes(released))

    die()
    assert "no running workflow" in weir("stop", "*//3", status=1).stderr
    assert standing_of(released).state is Revival.WAITING
    assert "will not be revived" in weir("stop", "*").stdout
    assert standing_of(released).state is Revival.NOT_WANTED
    for stop in (Run(released).stop, lambda: asyncio.run(AsyncRun(released).stop())):
        die()
        with pytest.raises(NotRunning, match="will not be revived"):
            stop()
        assert standing_of(released).state is Revival.NOT_WANTED


def test_a_stop_is_not_lost_on_a_scheduler_that_has_yet_to_listen(weir, released):
    with Claim(released):
        said = weir("stop", "flow", "--comms-timeout=0.1", status=1).stderr
    assert "takes no commands" in said and "nothing was sent" in said


@pytest.fixture
def released(weir):
    """A run that release 0.1.0 stopped at its stop point."""
    run = RunDir.of("flow")
    run.create()
    shutil.copy(RELEASED / "flow.cylc", run.path)
    shutil.copy(RELEASED / "run.sqlite", run.database)
    return run


def set_facts(run, **values):
    with closing(sqlite3.connect(run.database)) as database, database:
        database.execute("DELETE FROM facts WHERE key = 'last_ending'")
        for key, value in values.items():
            database.execute("REPLACE INTO facts VALUES ('run', ?, ?)", (key, json.dumps(value)))


@pytest.mark.parametrize(
    ("facts", "has_contact", "expected"),
    [
        ({}, True, Revival.WAITING),
        ({}, False, Revival.NOT_WANTED),
        ({"stopping": ["clean", "it was asked to stop"]}, True, Revival.NOT_WANTED),
        ({"last_ending": ["completed", "every task has run"]}, True, Revival.NOT_WANTED),
        ({"last_ending": ["aborted", "its scheduler got SIGTERM"]}, False, Revival.NOT_WANTED),
        ({"last_ending": ["stopped", "it was asked to stop"]}, False, Revival.NOT_WANTED),
        ({"last_ending": ["stopped", "its scheduler got SIGINT"]}, False, Revival.NOT_WANTED),
        ({"last_ending": ["stopped", "its scheduler got SIGTERM"]}, False, Revival.WAITING),
        ({"last_ending": ["stopped", "its scheduler got SIGHUP"]}, False, Revival.WAITING),
    ],
)
def test_the_database_decides_where_there_is_no_record(released, facts, has_contact, expected):
    set_facts(released, **facts)
    if has_contact:
        released.contact.write_bytes(DEAD.to_bytes(released))
    assert standing_of(released).state is expected


@pytest.mark.parametrize(
    ("ending", "closed", "expected"),
    [
        ((Ending.ABORTED, "the disk is full"), True, Revival.NOT_WANTED),
        ((Ending.STOPPED, "its scheduler got SIGINT"), False, Revival.NOT_WANTED),
        ((Ending.STOPPED, "its scheduler got SIGTERM"), False, Revival.WAITING),
        (None, False, Revival.WAITING),
    ],
)
def test_an_ending_that_was_never_committed_counts(released, ending, closed, expected):
    set_facts(released)
    with Claim(released) as claim:
        record = LastScheduler(contact=DEAD, ending=ending, closed=closed)
        own = OwnRecord(claim, record)
    assert standing_of(released).state is expected
    own.close()


def test_a_run_that_died_under_the_first_release_is_revived(weir, released):
    set_facts(released, paused=True)
    released.contact.write_bytes(DEAD.to_bytes(released))
    assert weir.json("revive")["revived"] == ["flow"]
    assert len(events(released, name="died")) == 1
    assert query(released, "ping")["condition"] == "paused"


@pytest.mark.parametrize("died", [True, False])
def test_a_revival_is_called_off_where_there_is_no_record(released, died):
    set_facts(released, last_ending=None if died else ["stopped", "its scheduler got SIGTERM"])
    if died:
        released.contact.write_bytes(DEAD.to_bytes(released))
    assert [call_off(released), call_off(released)] == [True, False]
    standing = standing_of(released)
    assert (standing.state, standing.died) == (Revival.NOT_WANTED, died)


def test_a_frozen_scheduler_of_the_first_release_is_not_taken_over_on_its_own_host(weir, released):
    released.contact.write_bytes(own_contact("socket").to_bytes(released))
    assert "release 0.1.0" in weir("play", "flow", "--take-over", status=1).stderr


def test_a_scheduler_of_the_first_release_keeps_its_run_by_the_lock_alone(weir, released):
    with released.lock.open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "another process" in weir("play", "flow", status=1).stderr


def test_a_scheduler_that_seems_dead_and_holds_the_lock_keeps_its_run(weir, released):
    """As one in a container with this host's name does."""
    set_facts(released)
    released.contact.write_bytes(DEAD.to_bytes(released))
    released.last_scheduler.write_bytes(msgspec.json.encode(LastScheduler(contact=DEAD)))
    with released.lock.open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "another process" in reason(weir)


def test_pruning_leaves_the_files_of_a_scheduler_that_may_wake_alone(weir, released):
    frozen = LastScheduler(contact=DEAD._replace(host="login2.invalid"))
    released.last_scheduler.write_bytes(msgspec.json.encode(frozen))
    point = events(released, name="spawn")[0].task.partition("/")[0]
    weir("prune", "flow", "--before", point)
    assert released.database.is_symlink()


def test_the_record_has_a_format(released):
    shutil.copy(SAMPLES / "last-scheduler-1.json", released.last_scheduler)
    record = read_last_scheduler(released)
    assert (record.contact.host, record.earlier_hosts) == ("login2", ("login1",))
    assert standing_of(released) == (Revival.WAITING, "its scheduler got SIGTERM", False, False)
    released.last_scheduler.write_text('{"format": 2}')
    with pytest.raises(WeirError, match="has format 2"):
        standing_of(released)


def test_one_run_that_cannot_be_read_hides_no_other(weir, released):
    RunDir.of("broken").create()
    RunDir.of("broken").contact.write_text("garbage")
    left = weir.json("revive", status=1)["left"]
    assert [each["workflow"] for each in left] == ["broken", "flow"]
    assert "is damaged" in left[0]["reason"]
    assert "no cycle or task" in weir("revive", "flow//1", status=2).stderr
