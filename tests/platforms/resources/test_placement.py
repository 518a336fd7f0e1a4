"""Who gets what, in which order, and what the others are told."""

import sys

import pytest

from platforms.model import CancelRequest, FreeGrant, NodeShare
from platforms.resources import admin
from platforms.resources.calls import DeclarePlatforms
from tests.support.ledger import ask, blocked, granted, lab, platform

GIB = 2**30
MIXED = platform(
    nodes={
        "small": {"hosts": "s[1-3]", "cores": 2, "properties": ("one",)},
        "big": {"hosts": "b[1-2]", "cores": 8, "gpus": 1, "properties": ("two", "bigmem")},
    },
    partitions={"one": {"requires": ("one",)}, "two": {"requires": ("two",)}},
)


def test_a_grant_names_its_cores_gpus_and_hooks(start):
    hooks = {"prolog": "up", "epilog": "down"}
    a = start("a", lab("n[1-2]", settings=hooks, gpus=2, memory=8 * GIB, address="localhost"))
    grants = granted(a(ask("x", gpus=1), ask("y", nodes=2, cores=2, gpus=1, memory_bytes=GIB)))
    assert grants["y"].shares == (
        NodeShare("n1", "localhost", (1, 2), (1,), GIB),
        NodeShare("n2", "localhost", (0, 1), (0,), GIB),
    )
    assert (grants["y"].prolog, grants["y"].epilog) == ("up", "down")


def test_order_is_priority_then_oldest_cycle_then_arrival(start):
    a = start("a", lab())
    answers = a(ask("new", cycle=2), ask("old", limit=5), ask("next"), ask("top", 20, cycle=3))
    assert list(granted(answers)) == ["top", "old", "next", "new"]


def test_exclusive_needs_an_idle_node_and_keeps_it_when_it_grows(start):
    a = start("a", lab())
    a(ask("x"))
    assert "1 not idle" in blocked(a(ask("all", exclusive=True)))["all"].text
    assert granted(a(FreeGrant("x")))["all"].shares[0].cores == (0, 1, 2, 3)
    assert not granted(a(DeclarePlatforms((lab(cores=8),), 1), ask("y")))


@pytest.mark.parametrize(
    ("policy", "held_limit", "limit", "passes"),
    [
        ("backfill", 100, 100, True),
        ("backfill", 100, 101, False),
        ("backfill", 100, None, False),
        ("backfill", None, 1, False),
        ("fifo", 100, 1, False),
    ],
)
def test_passing_the_first_blocked_job(start, policy, held_limit, limit, passes):
    a = start("a", lab(settings={"policy": policy}))
    answers = a(ask("x", cores=2, limit=held_limit), ask("big", cores=4), ask("y", limit=limit))
    assert ("y" in granted(answers)) == passes
    assert passes or "a//1/big" in a.why("y").text


def test_short_jobs_pass_in_order_from_behind_long_ones_like_them(start):
    a = start("a", lab())
    a(ask("x", limit=100), ask("big", cores=4))
    limits = {"long": 500, "none": None, "p": 90, "longer": 600, "q": 10, "r": 100, "s": 50, "t": 5}
    asks = [ask(ticket, limit=limit) for ticket, limit in limits.items()]
    assert list(granted(a(*asks))) == ["p", "q", "r"]
    assert list(granted(a(FreeGrant("q")))) == ["s"]


def test_backfill_hands_out_only_what_the_reservation_leaves_over(start):
    a = start("a", lab(gpus=1))
    a(ask("x", gpus=1), ask("gpu", cores=3, gpus=1))
    assert list(granted(a(ask("y"), ask("z")))) == ["y"]
    assert list(granted(a(FreeGrant("x")))) == ["gpu"]


def test_fifo_does_not_block_another_partition(start):
    a = start("a", platform(**MIXED.settings, policy="fifo"))
    a(ask("x", nodes=3, cores=2, partition="one"), ask("y", partition="one"))
    assert granted(a(ask("z", partition="two")))["z"].shares[0].node == "b1"


def test_withdrawing_a_reservation_wakes_those_behind_it(start):
    a, b = start("a", lab()), start("b", lab())
    a(ask("x"), ask("big", cores=4))
    assert blocked(b(ask("y")))
    a(CancelRequest("big"))
    assert "y" in granted(b.hear())


def test_the_reason_counts_nodes_and_names_holders(start, tmp_path):
    a = start("a", MIXED)
    a.run(ask("x", gpus=1))
    admin.drain(tmp_path, [], "b2")
    a(ask("y", gpus=1, requires=("bigmem",)))
    assert (a.why("y").kind, a.why("y").text) == (
        "resources",
        "needs 1 node with 1 core, 1 GPU; lab has 5 nodes: 3 unsuitable (without property bigmem), "
        "1 drained, 1 full (GPUs), 0 with room; held by a//1/x/01",
    )
    assert a.why("x") is None


def test_an_unsatisfiable_request_blocks_nobody_and_runs_when_the_inventory_grows(start):
    a = start("a", lab(settings={"policy": "fifo"}))
    answers = a(ask("huge", cores=8), ask("x"))
    assert blocked(answers)["huge"].kind == "unsatisfiable"
    assert "8 cores" in blocked(answers)["huge"].text
    assert "only 4 cores" in blocked(answers)["huge"].text
    assert "x" in granted(answers)
    assert blocked(a(DeclarePlatforms((lab(cores=8),), 1)))["huge"].kind == "resources"
    assert "huge" in granted(a(FreeGrant("x")))


def test_a_drained_node_is_a_reason_to_wait(start, tmp_path):
    a = start("a", lab("n[1-2]"))
    admin.drain(tmp_path, [], "n2", "new fan")
    answers = a(ask("both", nodes=2), ask("x"))
    assert blocked(answers)["both"].kind == "drained"
    assert "n2 (new fan)" in blocked(answers)["both"].text
    assert "x" in granted(answers)


def test_a_stopped_partition_takes_no_jobs_until_it_is_started(start, tmp_path):
    a = start("a", MIXED)
    admin.set_partition(tmp_path, [], "lab/one", stopped=True)
    answers = a(ask("x", partition="one"), ask("any"))
    assert blocked(answers)["x"].kind == "partition-stopped"
    assert granted(answers)["any"].shares[0].node == "b1"
    admin.set_partition(tmp_path, [], "lab/one", stopped=False)
    assert "x" in granted(a.hear())


def test_a_node_listed_by_two_platforms_is_booked_once(start):
    a = start("a", lab(), lab(name="other"))
    assert list(granted(a(ask("x", cores=3), ask("y", cores=3, on="other")))) == ["x"]
    assert "y" in granted(a(FreeGrant("x")))


def test_a_free_costs_the_same_however_many_wait(start):
    def cost(name, waiting):
        a, b = (start(run, lab(name, name)) for run in (f"{name}-a", f"{name}-b"))
        a(ask("x", on=name), ask("y", cores=3, on=name))
        b(*(ask(str(n), cores=2 + n % 3, limit=60 + n, on=name) for n in range(waiting)))
        a(), b()
        steps = []
        for scheduler in (a, b):
            scheduler.account.ledger._sql.set_progress_handler(lambda: steps.append(0), 1)

        def trace(*_):
            steps.append(0)
            return trace

        previous = sys.gettrace()
        sys.settrace(trace)
        try:
            a(FreeGrant("y"))
            answers = b()
        finally:
            sys.settrace(previous)
        assert list(granted(answers)) == ["0"]
        return len(steps)

    assert cost("few", 30) * 1.5 > cost("many", 3000)
