"""`plan`, `reload` and `vr`."""

import pytest

from tests.support.live import Live, definition, start

GATED = "[[a]]\ninherit = GATED"


def test_plan_changes_nothing_and_vr_applies_it(weir):
    run = start(weir, "a => b => c", GATED)
    run.until("1/a", "start")
    weir.source(
        definition("a => b => d", f"{GATED}\n[[b]]\nscript = echo new", "runahead limit = P9")
    )
    assert weir.json("plan", "flow") == {
        "version": 1,
        "added": ["d"],
        "removed": ["c"],
        "changed": ["b"],
        "settings": ["[scheduling]runahead limit"],
        "files": ["flow.cylc"],
        "stale": [],
        "rerun": None,
    }
    assert "echo new" not in (run.path / "flow.cylc").read_text()
    assert weir("vr", "flow", "--check-version", 1).stdout.startswith("+ d\n- c\n~ b\n")
    assert weir.json("plan", "flow")["added"] == []
    assert run.status().version == 2
    run.finish("a")
    run.until_stopped()
    assert list(run.job_states()) == ["1/a/01", "1/b/01", "1/d/01"]


def test_a_stale_version_changes_nothing(weir):
    run = start(weir, "a", paused=True)
    assert weir.json("reload", "flow", "--check-version", 1)["data"]["version"] == 2
    weir("reload", "flow", "--check-version", 1, status=1)
    weir.source(definition("a => extra"))
    assert "at version 2" in weir("vr", "flow", "--check-version", 1, status=1).stderr
    assert "extra" not in (run.path / "flow.cylc").read_text()
    assert run.status().version == 2


def test_a_broken_definition_is_refused_with_its_line(weir):
    run = start(weir, "a", paused=True)
    good = (run.path / "flow.cylc").read_text()
    broken = "[runtime]\n[[a]]\nscirpt = true\n" + good
    weir.source(broken)
    for command in ("plan", "vr"):
        assert "flow.cylc:3" in weir(command, "flow", status=1).stderr
    assert (run.path / "flow.cylc").read_text() == good
    (run.path / "flow.cylc").write_text(broken)
    assert "flow.cylc:3" in weir("reload", "flow", status=1).stderr
    assert "flow.cylc:3" in weir("reload", "flow", env={"WEIR_CALLED_AS": "cylc"}).stderr
    assert (run.status().state, run.status().version) == ("paused", 1)


def test_reload_says_that_the_source_has_edits(weir):
    start(weir, "a", paused=True)
    assert "weir vr" not in weir("reload", "flow").stderr
    weir.source(definition("a => b"))
    said = weir("reload", "flow").stderr
    assert "flow.cylc" in said
    assert "`weir vr flow`" in said


def test_vr_sets_variables_in_a_live_run_and_restarts_a_stopped_one(weir):
    weir.start("#!jinja2\n" + definition("{{ NAME | default('a') }}"), "--pause")
    run = Live("flow")
    assert "flags of `play`" in weir("vr", "flow", "--hold-after=1", status=1).stderr
    assert weir.json("vr", "flow", "-s", "NAME='a & b'")["data"]["added"] == ["b"]
    run.stop()
    run.until_stopped()
    weir.source("#!jinja2\n" + definition("{{ NAME }} => c"))
    assert weir.json("vr", "flow")["data"]["added"] == ["c"]
    run.until_stopped()
    assert run.job_states()["1/c/01"] == "succeeded"


def test_reloads_and_triggers_leave_a_preparing_task_one_job(weir):
    run = start(weir, "a", "[[a]]\ninherit = PREPARING")
    run.until("1/a", "prepare")
    for _ in range(3):
        weir("reload", "flow")
        assert weir.json("trigger", "flow//1/a")["changed"] == []
    assert (run.task("1/a").state, run.task("1/a").submit) == ("preparing", 1)
    run.finish_preparing()
    run.until_stopped()
    assert run.job_states() == {"1/a/01": "succeeded"}


def test_a_preparing_task_can_be_killed_after_a_reload(weir):
    run = start(weir, "a", "[[a]]\ninherit = PREPARING")
    run.until("1/a", "prepare")
    run.reload()
    assert weir.json("kill", "flow//1/a")["changed"] == ["1/a"]
    assert run.job_states() == {"1/a/01": "submit-failed"}


def test_reloading_an_unchanged_file_changes_no_state(weir):
    cycling = "cycling mode = integer\nrunahead limit = P1\n[[graph]]\nP1 = a"
    run = start(weir, "", "[[a]]\nscript = false\nexecution retry delays = PT1H", cycling)
    run.stop_after(point=2)
    for task in ("1/a", "2/a"):
        run.until(task, "clean")
    before, seq = run.status().tasks, list(run.events())[-1].seq
    for _ in range(5):
        run.reload()
    assert (run.status().tasks, run.status().version) == (before, 6)
    assert [event for event in run.events(since=seq) if event.task] == []
    run.set("1/a", "2/a")
    run.until_stopped()
    assert list(run.job_states()) == ["1/a/01", "2/a/01"]


@pytest.mark.parametrize("is_restart", [False, True])
def test_orphans_are_dropped_but_a_live_job_stays_tracked(weir, is_restart):
    run = start(weir, "base & broken => report\na", f"{GATED}\n[[broken]]\nscript = false")
    for task, event in (("1/base", "clean"), ("1/broken", "clean"), ("1/a", "start")):
        run.until(task, event)
    if is_restart:
        weir("stop", "flow", "--now", "--max-polls=1")
    weir.source(definition("base"))
    weir("vr", "flow")
    assert [(task.id, task.state) for task in run.status().tasks] == [("1/a", "running")]
    assert "remove" in [event.name for event in run.events("1/broken")]
    run.finish("a")
    run.until_stopped()
    assert run.job_states()["1/a/01"] == "succeeded"
