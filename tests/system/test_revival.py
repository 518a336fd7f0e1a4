"""Real schedulers are killed, signalled and frozen on two login nodes. Each script runs once."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from platforms import proc
from tests.support import freezing
from tests.support.engine import events, flow, lines, query, wait_for_event
from tests.support.login_nodes import FIRST, SECOND, LoginNodes
from tests.support.system import assert_ran_once, until_completed, until_reason
from tests.support.waiting import wait_until
from workflow.rundir.contact import read_contact
from workflow.store.reader import Reader

pytestmark = pytest.mark.long

TELLS = "[[events]]\nhandlers = echo %(event)s %(message)s >> ~/told\nhandler events = died, abort"


@pytest.fixture
def nodes(weir, tmp_path):
    with LoginNodes(weir, tmp_path / "nodes") as both:
        yield both


def deaths(run):
    return [json.loads(event.context)["cause"] for event in events(run, name="died")]


def end(run, number):
    pid = read_contact(run).pid
    os.kill(pid, number)
    wait_until(lambda: not (found := proc.stat(pid)) or not found.alive, "the scheduler's end")


def is_frozen(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("T")


def runs_on(run, host, starts):
    contact = read_contact(run)
    return contact and contact.host == host and len(events(run, name="startup")) == starts


def service_files(run):
    """All that a scheduler writes, but for its own log."""
    paths = [*run.service.iterdir(), *run.log.glob("db*"), *run.job_logs.rglob("*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_a_run_is_revived_from_either_node_however_its_scheduler_ends(nodes, gate):
    first, second = nodes.first, nodes.second
    gates = {name: gate(name) for name in "abcd"}
    runtime = "\n".join(f"[[{name}]]\nscript = {each.wait}" for name, each in gates.items())
    run = first.start(flow("a => b => c => d", runtime, TELLS), "--host", SECOND, "--pause")
    assert read_contact(run).host == SECOND
    assert f"on {SECOND}" in first.json("revive")["left"][0]["reason"]

    end(run, signal.SIGKILL)
    nodes.reboot_second()
    assert first.json("play", "flow")["host"] == FIRST
    first("play", "flow")
    gates["a"].until_reached()

    end(run, signal.SIGTERM)
    assert second.json("revive")["revived"] == ["flow"]
    gates["a"].open()
    gates["b"].until_reached()

    end(run, signal.SIGKILL)
    both = [node.spawn("revive", "--json") for node in (first, second, first)]
    answers = [json.loads(each.communicate()[0]) for each in both]
    assert sorted(each["revived"] for each in answers) == [[], [], ["flow"]]
    assert [each.returncode for each in both] == [0, 0, 0]
    winner = read_contact(run).host

    watcher = second.spawn("revive", "--watch", "--json")
    assert json.loads(watcher.stdout.readline())["revived"] == []
    for name, number in (("c", signal.SIGKILL), ("d", signal.SIGHUP)):
        gates[chr(ord(name) - 1)].open()
        gates[name].until_reached()
        end(run, number)
        while json.loads(watcher.stdout.readline())["revived"] != ["flow"]:
            pass
    gates["d"].open()
    wait_until(lambda: not read_contact(run))
    until_completed(first, run)
    assert sorted(lines(run.share / "ran")) == [f"1/{name}/01" for name in "abcd"]
    rebooted, killed, killed_again = deaths(run)
    assert f"on {SECOND}) was killed" in killed
    assert rebooted == f"its host, {SECOND}, was restarted"
    assert f"on {winner}) was killed" in killed_again
    # A handler that a crash cut short runs again.
    assert set(lines(first.home / "told")) == {f"died {cause}" for cause in deaths(run)}
    assert not run.database.is_symlink()


def test_a_stop_from_the_other_node_calls_a_revival_off(nodes):
    first = nodes.first
    run = first.start(flow("a"), "--host", SECOND, "--pause")
    end(run, signal.SIGKILL)
    assert "will not be revived" in first("stop", "flow").stdout
    assert first.json("revive")["revived"] == []
    first("play", "flow")
    [cause] = deaths(run)
    assert f"on {SECOND}) was killed" in cause


@pytest.mark.parametrize(("journal", "how"), [("rollback", "--take-over"), ("wal", "deleted")])
def test_a_scheduler_frozen_in_a_commit_wakes_and_changes_nothing(nodes, gate, journal, how):
    first, held = nodes.first, gate()
    run = first.install(flow("a => b => c", f"[[b]]\nscript = {held.wait}", TELLS))
    flag = first.home / "freeze"
    program = [*nodes.enter_second, sys.executable, freezing.__file__, journal, flag]
    old = subprocess.Popen(
        [*program, "play", "flow", "-N", "-q", "--pause"], env=first.env, stderr=subprocess.PIPE
    )
    wait_until(lambda: run.public_database.exists() and run.socket.exists())
    flag.touch()
    resuming = nodes.second.spawn("play", "flow", stderr=subprocess.DEVNULL)
    wait_until(lambda: is_frozen(old.pid))
    assert run.database.with_name("db-journal" if journal == "rollback" else "db-wal").exists()

    nodes.hosts[SECOND].link.refuse()
    assert "--take-over" in first.json("revive")["left"][0]["reason"]
    assert "--take-over" in first("play", "flow", status=1).stderr
    if how == "deleted":
        run.contact.unlink()
    first("play", "flow", *([how] if how == "--take-over" else []))
    with Reader(run.database) as reader:
        assert "uncommitted" not in reader.run_info()
    assert query(run, "ping")["condition"] == "paused"
    first("play", "flow")
    held.until_reached()
    wait_for_event(run, "1/b", "start")
    wait_until(lambda: lines(first.home / "told"))

    successor = read_contact(run).pid
    os.kill(successor, signal.SIGSTOP)
    wait_until(lambda: is_frozen(successor))
    before = service_files(run)
    os.kill(old.pid, signal.SIGCONT)
    old.communicate()
    assert (old.returncode, resuming.wait()) == (1, 1)
    assert service_files(run) == before
    os.kill(successor, signal.SIGCONT)

    assert query(run, "ping")["pid"] == successor
    held.open()
    until_completed(first, run)
    assert_ran_once(run, run.share, ["1/a", "1/b", "1/c"])
    assert [line.split()[0] for line in lines(first.home / "told")] == ["died"]
    with Reader(run.database) as reader:
        assert reader.select("PRAGMA integrity_check") == [("ok",)]


def test_grants_and_their_platform_follow_a_run_that_is_taken_over(nodes, gate):
    first, held = nodes.first, gate()
    lab = f"""
        [[lab]]
        install target = localhost
        ssh command = {nodes.ssh_command}
        ssh transport = openssh
        [[[nodes]]]
        [[[[rack]]]]
        hosts = {FIRST}
        cores = 1
    """
    nodes.site(more=lab)
    runtime = f"""
        [[a, b]]
        platform = lab
        [[[resources]]]
        cores = 1
        [[a]]
        script = {held.wait}
    """
    run = nodes.second.start(flow("a:start => b", runtime))
    held.until_reached()
    until_reason(run, "1/b", "resources")
    old = read_contact(run).pid
    os.kill(old, signal.SIGSTOP)

    first("play", "flow", "--take-over", "--comms-timeout=1")
    wait_until(lambda: "held by flow//1/a/01" in until_reason(run, "1/b", "resources"))
    assert os.readlink(first.root / ".ledger/owners/lab.owner") == FIRST
    os.kill(old, signal.SIGCONT)
    wait_until(lambda: not (found := proc.stat(old)) or not found.alive)
    assert not events(run, task="1/b", name="alloc")
    held.open()
    until_completed(first, run)
    assert_ran_once(run, run.share, ["1/a", "1/b"])
    assert not list((first.root / ".ledger/owners").iterdir())


def test_a_run_starts_on_an_available_host_and_leaves_one_that_is_condemned(nodes, gate):
    first, held = nodes.first, gate()
    nodes.site(f"available = down.invalid, {SECOND}\nranking = getloadavg()[0] >= 0")
    run = first.start(flow("a => b", f"[[a]]\nscript = {held.wait}", TELLS))
    assert runs_on(run, SECOND, 1)
    held.until_reached()
    first("pause", "flow")

    nodes.site(f"available = {FIRST}, {SECOND}\ncondemned = {SECOND}.example.org")
    wait_until(lambda: runs_on(run, FIRST, 2))
    assert query(run, "ping")["condition"] == "paused"

    nodes.site(f"available = {FIRST}, {SECOND}\ncondemned = {FIRST}!")
    first.wait_stopped()
    assert "condemned with `!`" in first.json("revive")["left"][0]["reason"]
    assert "is condemned" in first("play", "flow", "--host", FIRST, status=1).stderr
    assert first.json("play", "flow")["host"] == SECOND
    held.open()
    until_completed(first, run)
    assert_ran_once(run, run.share, ["1/a", "1/b"])
    assert not (first.home / "told").exists()
