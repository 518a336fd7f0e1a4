"""A platform follows a run from the machine `east` to `west`."""

from asyncio import CancelledError

import pytest

from platforms.model import FreeGrant, JobId
from platforms.resources import ownership
from platforms.resources.calls import BindJob, DrainNodes, LeaveLedger
from platforms.resources.layout import LedgerPaths
from platforms.tenure import Tenure
from tests.support.ledger import ask, blocked, granted, lab, platform

SITE = lab("n[1-3]")


def moved(still_there=()):
    def host_of(run_dir):
        return "east" if run_dir.rpartition("/")[2] in still_there else None

    return {"machine": "west", "tenure": Tenure(earlier_hosts=("east",), host_of=host_of)}


def test_grants_of_every_run_and_drains_come_too(start):
    a, stopped = start("a", SITE, machine="east"), start("stopped", SITE, machine="east")
    a.run(ask("x", cores=4)), stopped.run(ask("z", cores=4))
    a(DrainNodes("lab", ("n3",), "broken"))
    stopped(LeaveLedger())
    # The first scheduler is frozen, and keeps its ledger's lock.
    with a.account.ledger.transaction(0):
        successor = start("a", SITE, granted=["x"], **moved())
        text = blocked(successor(ask("y", cores=4)))["y"].text
    assert all(word in text for word in ("a//1/x/01", "stopped//1/z/01", "1 drained"))
    assert granted(successor(FreeGrant("x")))["y"].shares[0].node == "n1"


@pytest.mark.parametrize("site", [SITE, platform("localhost")], ids=["declared", "localhost"])
def test_the_old_machine_frees_what_the_new_one_has_with_no_job_folder(start, tmp_path, site):
    old = start("a", site, machine="east")
    old.run(ask("x", on=site.name, exclusive=True, nodes=3 if site is SITE else 1))
    old.crash()
    successor = start("a", site, granted=["x"], **moved())
    other = start("b", site, machine="east")
    assert "y" in blocked(other(ask("y", on=site.name)))
    successor(FreeGrant("x", JobId("1", "x", 1)), LeaveLedger())
    other.now += 2
    assert "y" in granted(other())
    assert not list(LedgerPaths(tmp_path, "east").freed.iterdir())


def test_a_run_that_comes_back_takes_up_only_the_grants_that_it_has_not_freed(start):
    old = start("a", SITE, machine="east")
    old.run(ask("x"))
    old.crash()
    start("a", SITE, granted=["x"], **moved())(FreeGrant("x", JobId("1", "x", 1)), LeaveLedger())
    back = start("a", SITE, machine="east", tenure=Tenure(earlier_hosts=("west",)))
    assert back.greeting == []
    assert "y" in granted(back(ask("y", nodes=3, cores=4)))


def test_a_ticket_that_a_backup_uses_again_frees_no_other_job(start):
    old = start("a", platform("localhost"), machine="east")
    old.run(ask("x", on="localhost", exclusive=True))
    old.crash()
    start("a", granted=["x"], **moved())(FreeGrant("x", JobId("1", "other", 1)))
    other = start("b", platform("localhost"), machine="east")
    assert "y" in blocked(other(ask("y", on="localhost")))


def test_it_waits_for_a_run_that_still_uses_it_there(start):
    there = ["b"]
    start("b", SITE, machine="east").run(ask("z"))
    successor = start("a", SITE, **moved(there))
    reason = blocked(successor(ask("y")))["y"]
    assert (reason.kind, "by b" in reason.text) == ("resources", True)
    there.clear()
    assert "y" in granted(successor())


def test_a_grant_that_stays_behind_sends_no_job(start):
    start("b", SITE, machine="east").run(ask("z"))
    successor = start("a", SITE, granted=["x"], **moved(["b"]))
    successor(BindJob("x", JobId("1", "x", 1)))
    assert successor.account.revoked == {"x"}


def test_the_old_machine_delivers_no_grant_once_the_handover_has_begun(start, tmp_path):
    b, west = start("b", SITE, machine="east"), LedgerPaths(tmp_path, "west")
    b.run(ask("all", nodes=3, cores=4))
    b(ask("y"))
    assert ownership.begin_handover(west, "lab", "east", ())
    assert not granted(b(FreeGrant("all")))
    assert "moving to west" in blocked(b())["y"].text
    ownership.cancel_handover(west, "lab")
    assert "y" in granted(b())


def test_a_crash_before_the_link_changes_is_finished_later(start, tmp_path, monkeypatch):
    start("a", SITE, machine="east").run(ask("x", nodes=3, cores=4))
    with monkeypatch.context() as patch:
        patch.setattr(ownership, "finish_handover", lambda *_: None)
        start("a", SITE, granted=["x"], **moved()).crash()
    successor = start("a", SITE, granted=["x"], **moved())
    assert ownership.owner(LedgerPaths(tmp_path), "lab") == "west"
    assert "y" in blocked(successor(ask("y")))
    assert "y" in granted(successor(FreeGrant("x")))


def test_a_scheduler_that_has_lost_its_run_frees_nothing(start):
    holds = [True]
    old = start("a", lab(), tenure=Tenure(lambda: holds[0]))
    old.run(ask("x", cores=4))
    holds[0] = False
    with pytest.raises(CancelledError):
        old(FreeGrant("x"), LeaveLedger())
    assert "y" in blocked(start("b", lab())(ask("y")))
