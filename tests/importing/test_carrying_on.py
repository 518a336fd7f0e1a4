"""An imported run carries on as Cylc did. tools/cylc_samples.py says what was done to each."""

import pytest

from tests.support.cylc_runs import CylcRun, finished_jobs
from tests.support.waiting import PATIENCE_SECONDS
from workflow.client import Run

FIRST, SECOND, THIRD = (f"2030010{day}T0000+05" for day in (2, 3, 4))
RETRY_IN_A_CENTURY = "UPDATE task_action_timers SET timeout = timeout + 3e9"


def imported(name="suite", **options):
    return Run(Run.import_cylc(name, **options).workflow)


def finish(run):
    run.play()
    run.release_all()
    run.wait_stopped(timeout=PATIENCE_SECONDS)


def pool_of(run):
    return {task.id: (task.state, task.submit, task.held) for task in run.status().tasks}


@pytest.mark.long
@pytest.mark.parametrize("version", ["8.5.4", "8.6.7", "8.7.0"])
def test_a_steered_run_with_a_remote_share_ends_as_it_did_on_cylc(weir, far, version):
    old = CylcRun(weir, "forecast", version, far)
    old.edit(RETRY_IN_A_CENTURY)
    before = old.contents()
    said = weir.json("import", "forecast")
    assert (said["workflow"], said["source"]) == ("forecast/run2", "forecast/run1")
    assert (said["tasks"], said["warnings"], said["cylc_version"]) == (12, [], version)

    run = Run("forecast")
    held = ["3/forced", "3/get", "3/model", "3/tidy", "4/check", "4/get", "5/check", "5/get"]
    assert pool_of(run) == {
        **dict.fromkeys(["2/early", "2/late"], ("waiting", 0, False)),
        **dict.fromkeys(["2/post", "2/weak"], ("waiting", 1, False)),
        **dict.fromkeys(held, ("waiting", 0, True)),
    }
    assert run.why("2/post").reasons[-1].kind == "retry"
    # Three of them ended after Cylc had stopped.
    assert all(0 < job.finished_at - job.started_at < 600 for job in run.jobs())
    assert "the model has run" in weir("cat-log", "forecast//2/model").stdout
    assert "no luck yet" in weir("cat-log", "forecast//2/post", "-f", "e").stdout
    assert weir.json("report", "forecast")["jobs"] == {"succeeded": 9, "failed": 2}

    for home in (weir.home, far.home):
        (home / "go").touch()
    run.play()
    run.release_all()
    run.trigger("2/post")
    run.wait_stopped(timeout=PATIENCE_SECONDS)
    assert finished_jobs(run) == old.finished_jobs
    here, there = (home / "scratch/weir-run/forecast/run2/share" for home in (weir.home, far.home))
    assert [(here / f"in.{point}").read_text() for point in (2, 3, 4)] == [
        "good day 3 \n",
        "good day 3 it's # 3\n",
        "good day 3 \n",
    ]
    restart = far.home / "weir-run/forecast/run2/work/2/model/restart"
    assert (restart.resolve(), restart.read_text()) == (there / "state", "2\n3\n4\n")
    assert old.contents() == before

    weir("clean", "forecast", "--yes")
    assert (here.exists(), there.exists(), old.contents()) == (False, False, before)


def test_a_suite_keeps_its_rose_options_variables_and_time_zone(weir, suite):
    run = imported()
    assert pool_of(run) == {f"{SECOND}/{name}": ("waiting", 0, True) for name in "ac"}
    assert (run.revive(), run.plan().changed) == (False, ())
    run.reinstall()
    assert run.plan().changed == ()
    finish(run)
    assert finished_jobs(run) == suite.finished_jobs
    said = [(run.path / "share/cycle" / at / "said").read_text() for at in (FIRST, SECOND, THIRD)]
    assert said == ["coast 7 red yes\n"] * 3


def test_an_import_beside_cylcs_runs_takes_the_next_number(weir, suite, monkeypatch):
    monkeypatch.setenv("WEIR_RUN_ROOT", str(weir.home / "cylc-run"))
    before = {path: kept for path, kept in suite.contents().items() if "run1" in path.parts}
    run = imported()
    assert (run.path, Run("suite").id) == (suite.path.with_name("run2"), "suite/run2")
    assert before.items() <= suite.contents().items()


def test_a_pause_and_a_stop_task_carry_over(suite):
    suite.edit(f"""
        UPDATE workflow_params SET value = '1' WHERE key = 'is_paused';
        UPDATE workflow_params SET value = '{SECOND}/a' WHERE key = 'stop_task';
    """)
    run = imported()
    run.play()
    assert run.status().state == "paused"
    run.release(f"{SECOND}/a")
    run.resume()
    run.wait_stopped(timeout=PATIENCE_SECONDS)
    assert [job for job in finished_jobs(run) if job.startswith(SECOND)] == [f"{SECOND}/a/01"]


def test_a_task_in_which_two_flows_have_merged_is_one_task_in_both(suite):
    """Cylc adds a row for the merged flows, and leaves the old one waiting."""
    task = f"cycle = '{SECOND}' AND name = 'c'"
    suite.edit(f"""
        INSERT INTO workflow_flows (flow_num) VALUES (2);
        UPDATE task_pool SET flow_nums = '[1, 2]' WHERE {task};
        INSERT INTO task_states (cycle, name, flow_nums, status, time_created)
            SELECT cycle, name, '[1, 2]', status, time_created FROM task_states WHERE {task};
    """)
    run = imported()
    finish(run)
    assert finished_jobs(run) == suite.finished_jobs | {f"{SECOND}/c/01": (1, [1, 2], False)}


def test_a_job_that_cylc_never_sent_is_made_again_under_the_next_number(suite):
    task = f"cycle = '{SECOND}' AND name = 'a'"
    suite.edit(f"""
        UPDATE task_pool SET status = 'preparing' WHERE {task};
        UPDATE task_states SET status = 'preparing', submit_num = 1 WHERE {task};
        INSERT INTO task_jobs (cycle, name, submit_num, flow_nums, try_num, time_submit)
            SELECT cycle, name, 1, '[1]', 1, time_created FROM task_states WHERE {task};
    """)
    run = imported()
    assert pool_of(run)[f"{SECOND}/a"] == ("waiting", 1, True)
    assert [job.cause for job in run.jobs(f"{SECOND}/a")] == ["voided"]


def test_jobs_on_a_platform_that_has_gone_can_be_read_and_cleaned(weir, suite):
    suite.edit("UPDATE task_jobs SET platform_name = 'retired'")
    run = imported()
    assert "succeeded" in weir("cat-log", f"suite//{FIRST}/a").stdout
    weir("clean", run.id)
    assert not run.path.exists()


def test_what_does_not_carry_over_is_said_by_a_dry_run_that_makes_nothing(weir, suite):
    definition = suite.path / "flow.cylc"
    definition.write_text(definition.read_text().replace("a[-P1D] & a => c", ""))
    suite.edit(f"""
        INSERT INTO broadcast_states VALUES ('*', 'c', 'script', 'true');
        INSERT INTO task_action_timers (cycle, name, ctx_key) VALUES ('{FIRST}', 'a', '"mail"');
        UPDATE workflow_params SET value = '1' WHERE key = 'stop_clock_time';
        UPDATE task_jobs SET platform_name = 'retired' WHERE name = 'b';
    """)
    before = suite.contents()
    done = weir("import", "suite", "--dry-run", "--no-data")
    assert done.stdout.startswith("WOULD IMPORT suite/run2 from Cylc 8.7.0's suite/run1\n")
    assert "bytes to copy" in done.stdout
    for loss in (
        f"no longer has {SECOND}/c",
        "the broadcast of script to */c does not carry over",
        f"mail or log retrieval are dropped: {FIRST}/a",
        "stop time has passed",
        'the platform "retired"',
        "share and work are not copied",
    ):
        assert loss in done.stderr
    assert (weir.root.exists(), suite.contents()) == (False, before)
