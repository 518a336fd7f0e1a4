"""One scheduler per run."""

import os

import pytest

from workflow.base.errors import WeirError
from workflow.rundir.claim import AlreadyRunning, Claim
from workflow.rundir.contact import live_contact, this_host
from workflow.rundir.paths import RunDir


@pytest.fixture
def run(tmp_path):
    run = RunDir("flow", tmp_path / "flow")
    run.create()
    return run


def leave_contact(run, old, new):
    with Claim(run):
        text = run.contact.read_text()
    assert old in text
    run.contact.write_text(text.replace(old, new))


def test_a_second_owner_is_refused_until_the_first_lets_go(run):
    with Claim(run), pytest.raises(AlreadyRunning, match=f"process {os.getpid()}"):
        Claim(run)
    assert live_contact(run) is None
    Claim(run).release()


@pytest.mark.parametrize("key", ["WEIR_STARTED=", "WEIR_BOOT="])
def test_a_reused_process_id_or_a_reboot_does_not_keep_the_run(run, key):
    leave_contact(run, key, f"{key}1")
    assert live_contact(run) is None
    with Claim(run) as owner:
        assert live_contact(run) == owner.contact


def test_a_scheduler_on_another_host_is_never_taken_for_dead(run):
    leave_contact(run, f"HOST={this_host()}", "HOST=login2.invalid")
    with pytest.raises(AlreadyRunning, match=r"repeat this command on login2\.invalid"):
        Claim(run)


def test_a_damaged_file_is_named(run):
    leave_contact(run, "PID=", "PID=x")
    with pytest.raises(WeirError, match="contact is damaged"):
        Claim(run)


def test_of_two_who_saw_the_same_scheduler_one_takes_its_place(run, monkeypatch):
    leave_contact(run, f"HOST={this_host()}", "HOST=login2.invalid")
    old, publish, winners = live_contact(run), Claim._publish, []

    def after_a_rival(self):
        monkeypatch.undo()
        winners.append(Claim(run, replacing=old))
        publish(self)

    monkeypatch.setattr(Claim, "_publish", after_a_rival)
    with pytest.raises(AlreadyRunning):
        Claim(run, replacing=old)
    with winners[0] as winner:
        assert (winner.holds(), winner.previous) == (True, old)


def test_a_taker_that_died_half_way_delays_the_next_only_briefly(run):
    leave_contact(run, "WEIR_BOOT=", "WEIR_BOOT=1")
    turn = run.service / "contact.next"
    turn.touch()
    with pytest.raises(AlreadyRunning, match="try again"):
        Claim(run)
    os.utime(turn, (0, 0))
    with Claim(run) as claim:
        assert (claim.holds(), turn.exists()) == (True, False)
