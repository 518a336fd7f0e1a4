"""Several schedulers on one ledger: crashes, drains, inventories and machines."""

import os

import pytest

from platforms.model import CancelRequest, Evicted, Freed, FreeGrant
from platforms.resources import admin, detect
from platforms.resources.calls import DeclarePlatforms, DrainNodes, LeaveLedger
from platforms.resources.errors import LedgerError
from tests.support.ledger import ask, blocked, granted, lab, platform

ENDED = "CYLC_JOB_EXIT=SUCCEEDED\n"


def nodes(root, *platforms):
    view = admin.view(root, platforms)
    assert view.double_bookings == []
    return {row["node"]: row for row in view.nodes}


def test_cancels_and_restarts_during_an_epilog_release_nothing(start):
    site = lab(settings={"epilog": "clean-up"})
    a, b = start("a", site), start("b", site)
    a.run(ask("x", cores=4))
    b(ask("y"))
    a.write("x", "job.status", ENDED)
    assert a(CancelRequest("x")) == a(CancelRequest("x")) == []
    a.crash()
    b.now = 10
    assert b() == []
    a = start("a", site, granted=["x"], now=20)
    assert a.greeting == b() == []
    assert a(FreeGrant("x")) == [Freed("x")]
    assert list(granted(b.hear())) == ["y"]
    b(ask("z", cores=4))
    assert a(FreeGrant("x")) == [Freed("x")]
    assert b() == []


def test_a_whole_machine_job_starts_by_itself_after_nodes_were_moved_about(start, tmp_path):
    def site(*ranges):
        racks = {
            f"p{n}": {"hosts": f"test[{hosts}]", "cores": 96, "gpus": 4, "properties": (f"p{n}",)}
            for n, hosts in enumerate(ranges)
        }
        return platform(nodes=racks, partitions={p: {"requires": (p,)} for p in racks})

    first = site("1-25", "26-50", "51-75", "76-100")
    a, b = start("a", first), start("b", first)
    jobs = [ask(f"j{n}", nodes=2, cores=96, gpus=4, partition=f"p{n % 4}") for n in range(40)]
    assert len(granted(a(*jobs))) == 40
    big = ask("big", nodes=100, cores=96, partition="p0")
    assert blocked(b(big))["big"].kind == "unsatisfiable"
    moves = [site("76-100", "2-50", "51-75"), site("51-100", "1-50"), site("1-100")]
    for time, moved in enumerate(moves, 1):
        a(DeclarePlatforms((moved,), time))
        rows = nodes(tmp_path)
        assert sum(len(row["jobs"]) for row in rows.values()) == 80
        assert rows["test1"]["state"] == ("removed" if time == 1 else "allocated")
    assert blocked(b.hear())["big"].kind == "resources"
    for job in jobs:
        assert b.hear() == []
        a(FreeGrant(job.ticket))
    assert len(granted(b.hear())["big"].shares) == 100


@pytest.mark.parametrize("undrain_first", [True, False])
def test_an_undrain_that_races_a_request_gives_one_grant(start, tmp_path, undrain_first):
    a = start("a", lab())
    admin.drain(tmp_path, [], "n1")
    answers = [] if undrain_first else a(ask("x"))
    assert admin.undrain(tmp_path, [], "n1").changed == ["n1"]
    answers += a(ask("x")) if undrain_first else a.hear()
    assert len(answers) == (1 if undrain_first else 2)
    assert list(granted(answers[-1:])) == ["x"]
    assert nodes(tmp_path)["n1"]["jobs"] == ["a//1/x"]
    assert a(FreeGrant("x")) == [Freed("x")]
    assert a.hear() == []
    assert a.account.seconds_to_next_step(0) is None


def test_a_grant_that_crosses_a_cancel_reaches_its_owner(start):
    a, b = start("a", lab()), start("b", lab())
    a(ask("x", cores=4)), b(ask("y"))
    a(FreeGrant("x"))
    assert "y" in granted(b(CancelRequest("y")))


def test_a_scheduler_that_leaves_gives_up_a_grant_that_crossed_its_cancel(start, tmp_path):
    a = start("a", lab())
    a(ask("kept"), ask("unwanted"))
    a(CancelRequest("unwanted"), LeaveLedger())
    assert nodes(tmp_path)["n1"]["jobs"] == ["a//1/kept"]


def test_hello_frees_what_the_run_has_forgotten_and_repeats_answers(start, tmp_path):
    a = start("a", lab())
    a(ask("kept"), ask("forgotten"), ask("unheard"), ask("big", cores=4))
    a.crash()
    a = start("a", lab(), granted=["kept"], waiting=[ask("unheard"), ask("big", cores=4)])
    assert (list(granted(a.greeting)), list(blocked(a.greeting))) == (["unheard"], ["big"])
    assert nodes(tmp_path)["n1"]["jobs"] == ["a//1/kept", "a//1/unheard"]


def test_a_dead_schedulers_waiting_requests_block_nobody(start):
    a, b = start("a", lab()), start("b", lab())
    b(ask("x")), a(ask("big", cores=4))
    assert blocked(b(ask("y")))
    a.crash()
    assert "y" in granted(b())


def test_a_grant_without_a_job_is_revoked_and_its_run_is_told(start):
    a, b = start("a", lab()), start("b", lab())
    a(ask("x", cores=4))
    a.crash()
    assert "y" in granted(b(ask("y")))
    a = start("a", lab(), granted=["x"])
    assert [(type(answer), answer.ticket) for answer in a.greeting] == [(Evicted, "x")]
    assert a.account.revoked == {"x"}


def test_clean_frees_a_stopped_run_but_not_a_live_one(start, tmp_path):
    assert admin.free_run(tmp_path, "a") == 0
    assert not list(tmp_path.iterdir())
    a, b = start("a", lab()), start("b", lab())
    a.run(ask("x", cores=4)), b(ask("y"))
    with pytest.raises(LedgerError, match="a is running"):
        admin.free_run(tmp_path, "a")
    a(LeaveLedger())
    assert admin.free_run(tmp_path, "a") == 1
    assert "y" in granted(b.hear())


def test_a_users_drain_reason_outlasts_a_failed_epilog_and_a_restart(start, tmp_path):
    a = start("a", lab())
    a.run(ask("x"))
    admin.drain(tmp_path, [], "n1", "it's the fan'; --")
    a(DrainNodes("lab", ("n1",), "epilog failed"))
    a.crash()
    a = start("a", lab(), granted=["x"], waiting=[ask("y")])
    assert admin.drain(tmp_path, [], "n1").unchanged == ["n1"]
    assert nodes(tmp_path)["n1"]["reason"] == "it's the fan'; --"
    admin.undrain(tmp_path, [], "n1")
    assert granted(a.hear())["y"].shares[0].cores == (1,)


def test_a_drain_deadline_evicts_once_and_keeps_the_grant(start, tmp_path):
    a = start("a", lab("n[1-2]"))
    a(ask("x", cores=4), ask("y", cores=4))
    admin.drain(tmp_path, [], "n1", "fan", deadline=50)
    assert a.hear() == []
    a.now = a.account.seconds_to_next_step(0)
    assert a() == [Evicted("x", "the deadline for draining n1 has passed: fan")]
    assert a() == []
    assert a.account.seconds_to_next_step(a.now) is None
    assert nodes(tmp_path)["n1"]["jobs"] == ["a//1/x"]


def test_a_changed_site_file_waits_for_a_reload_while_a_scheduler_runs(start, tmp_path):
    a = start("a", lab())
    assert nodes(tmp_path, lab(cores=8))["n1"]["cores"] == 4
    a(LeaveLedger())
    assert nodes(tmp_path, lab(cores=8))["n1"]["cores"] == 8


def test_an_older_reading_of_the_site_file_does_not_undo_a_reload(start, tmp_path):
    start("a", lab(cores=8), now=10)
    start("b", lab(cores=4), now=5)
    assert nodes(tmp_path)["n1"]["cores"] == 8


def test_a_platform_belongs_to_one_machine_at_a_time(start, tmp_path):
    a, b = start("a", lab(), machine="east"), start("b", lab(), machine="west")
    a(ask("x"))
    assert "in use from east" in blocked(b(ask("y")))["y"].text
    assert admin.view(tmp_path, [lab()]).elsewhere == {"lab": "east"}
    with pytest.raises(LedgerError, match="in use from east"):
        admin.drain(tmp_path, [lab()], "n1")
    a(FreeGrant("x"), LeaveLedger())
    assert "y" in granted(b())


def test_each_machine_has_its_own_localhost(start):
    for machine in ("east", "west"):
        scheduler = start(machine, platform("localhost"), machine=machine)
        grant = granted(scheduler(ask("x", on="localhost", exclusive=True)))["x"]
        assert set(grant.shares[0].cores) == os.sched_getaffinity(0)


def test_a_workflow_started_by_a_pinned_job_does_not_shrink_localhost(start, tmp_path, monkeypatch):
    monkeypatch.delenv("WEIR_CORES", raising=False)
    monkeypatch.setattr(detect, "cores", lambda: (0, 1, 2, 3))
    start("outer", platform("localhost"), now=1)
    monkeypatch.setenv("WEIR_CORES", "2")
    monkeypatch.setattr(detect, "cores", lambda: (2,))
    start("inner", platform("localhost"), now=2)
    assert nodes(tmp_path)["localhost"]["cores"] == 4
