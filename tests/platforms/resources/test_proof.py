"""A dead scheduler's grant goes to others only when its job's folder proves the job over."""

import os
import subprocess

import pytest

from platforms.hosts.background import Process
from platforms.proc import boot_id, start_ticks
from platforms.resources import admin
from tests.support.ledger import ask, granted, lab

ENDED = "CYLC_JOB_EXIT=SUCCEEDED\n"


@pytest.fixture
def dead(start):
    a = start("a", lab())
    a.run(ask("x"))
    a.crash()
    return a


def is_held(root):
    return admin.view(root, [lab()]).nodes[0]["orphans"] == ["a//1/x/01"]


def owner(pid, **changes):
    fields = {"start_ticks": start_ticks(pid), "boot": boot_id(), "machine": os.uname().nodename}
    return f"{Process(pid, **fields | changes)}\n"


@pytest.mark.parametrize(
    ("status", "held"),
    [
        ("CYLC_JOB_ID=1\n", True),
        ("CYLC_JOB_EXIT=SUCC", True),
        ("CYLC_JOB_EXIT=TERM\nWEIR_JOB_RESTART=1\n", True),
        ("CYLC_JOB_EXIT=ERR\n", False),
        pytest.param("CYLC_MESSAGE=t|INFO|hello\n" * 9_000 + ENDED, False, id="long"),
    ],
)
def test_the_status_file_must_record_a_whole_and_last_end(dead, tmp_path, status, held):
    assert is_held(tmp_path)
    dead.write("x", "job.status", status)
    assert is_held(tmp_path) == held


@pytest.mark.parametrize("status", ["", ENDED])
def test_a_local_job_holds_its_cores_for_as_long_as_it_has_a_process(dead, tmp_path, status):
    dead.write("x", "job.status", status)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as job:
        dead.write("x", "owner", owner(job.pid))
        assert is_held(tmp_path)
    assert not is_held(tmp_path)


@pytest.mark.parametrize(
    ("changes", "held"),
    [
        ({"start_ticks": "1"}, False),
        ({"boot": "earlier"}, False),
        ({"boot": "unknown"}, True),
        ({"boot": "other", "machine": "elsewhere"}, True),
    ],
)
def test_a_reused_process_id_and_a_reboot_are_proof_on_this_machine(dead, tmp_path, changes, held):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as job:
        dead.write("x", "owner", owner(job.pid, **changes))
        assert is_held(tmp_path) == held


def test_a_finished_wind_up_is_proof_when_the_nodes_files_are_elsewhere(dead, tmp_path):
    dead.write("x", "epilog.done")
    assert not is_held(tmp_path)


def test_the_epilog_must_have_succeeded_on_every_node(start):
    site = lab("n[1-2]", settings={"epilog": "clean-up"})
    a, b = start("a", site), start("b", site)
    a.run(ask("x", nodes=2, cores=4))
    a.crash()
    b(ask("y"))
    for name, text in [
        ("job.status", ENDED),
        ("epilog.n1.status", "0\n"),
        ("epilog.n2.status", "1\n"),
        ("epilog.n2.status", "0\n"),
    ]:
        assert b.why("y")
        a.write("x", name, text)
        b.now += b.account.seconds_to_next_step(b.now)
        answers = b()
    assert "y" in granted(answers)
