"""`weir clean`, on this machine."""

import os

import pytest

from workflow.rundir.claim import Claim

FLOW = "[scheduling]\n[[graph]]\nR1 = a\n[runtime]\n[[a]]\n"


def test_the_latest_link_follows_and_the_last_run_takes_all_with_it(weir):
    source = weir.source(FLOW, "ops/daily")
    weir("install", "ops/daily")
    weir("install", "ops/daily")
    weir("clean", "ops/daily/runN")
    assert weir.run_dir("ops/daily").id == "ops/daily/run1"
    weir("clean", "ops/daily/run1")
    assert os.listdir(weir.root) == []
    assert os.listdir(source) == ["flow.cylc"]


def test_several_runs_need_a_yes(weir):
    weir.source(FLOW)
    weir("install", "flow")
    weir("install", "flow")
    assert "flow/run1\n  flow/run2" in weir("clean", "flow", status=1).stderr
    assert weir.run_dir("flow/run1").definition.exists()
    weir("clean", "fl*", "--yes")
    assert os.listdir(weir.root) == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["../cylc-src/flow"],
        ["flow/../../cylc-src"],
        ["."],
        ["flow/share"],
        ["flow/_cylc-install/source"],
        ["flow", "--rm", "../../cylc-src"],
        ["flow", "--rm", "work:share/../.."],
        ["flow", "--rm", "."],
        ["flow", "--rm", ""],
    ],
)
def test_nothing_outside_a_run_can_be_named(weir, arguments):
    weir.install(FLOW)
    before = sorted(weir.home.rglob("*"))
    assert weir("clean", "--yes", *arguments, status=1).stderr.startswith("error: ")
    assert sorted(weir.home.rglob("*")) == before


def test_only_its_own_links_are_followed(weir):
    precious = weir.write("archive/data.csv", "precious")
    weir("install", weir.source(FLOW), "--symlink-dirs", "share=~/disk,share/cycle=~/fast")
    run = weir.run_dir()
    (run.share / "archive").symlink_to(precious.parent)
    run.work.rmdir()
    run.work.symlink_to(precious.parent)
    mine, other = weir.write(run.share / "cycle/1/a.csv", ""), weir.write(run.share / "a.nc", "")
    weir("clean", run.id, "--rm", "**/*.csv:share/archive/*")
    assert (mine.exists(), other.exists(), precious.exists()) == (False, True, True)
    weir("clean", run.id)
    assert precious.read_text() == "precious"
    assert [*weir.home.glob("disk/weir-run/*"), *weir.home.glob("fast/weir-run/*")] == []


def test_a_run_that_is_a_link_to_a_source_loses_only_the_link(weir):
    source = weir.source(FLOW)
    weir.root.mkdir()
    (weir.root / "linked").symlink_to(source)
    weir("clean", "linked", "--rm", "flow.cylc", status=1)
    weir("clean", "linked")
    assert (os.listdir(weir.root), os.listdir(source)) == ([], ["flow.cylc"])


def test_a_live_run_is_refused_and_the_others_are_cleaned(weir):
    live, stopped = weir.install(FLOW, "live"), weir.install(FLOW, "stopped")
    with Claim(live):
        assert "weir stop live" in weir("clean", "live", "stopped", status=1).stderr
        weir("clean", "live", "--rm", "share", status=1)
    assert (live.share.exists(), stopped.path.exists()) == (True, False)


def test_by_force_a_dead_schedulers_grants_are_freed_and_its_jobs_named(weir):
    waits = "script = until test -e ~/never; do sleep 0.1; done\n[[[resources]]]\ncores = 1\n"
    weir.start(FLOW + waits)
    weir("wait", "flow//1/a", "start")
    weir.crash()
    (node,) = weir.json("resources")
    assert node["free_cores"] == node["cores"] - 1
    assert "does not kill: 1/a/01" in weir("clean", "flow", "--force").stderr
    assert weir.json("resources")[0]["free_cores"] == node["cores"]


def test_a_damaged_database_leaves_the_choice_to_the_user(weir):
    run = weir.install(FLOW)
    run.database.write_text("not a database" * 100)
    assert "--local-only" in weir("clean", "flow", status=1).stderr
    weir("clean", "flow", "--local-only")
    assert not run.path.exists()
