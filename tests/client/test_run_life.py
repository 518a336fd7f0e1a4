"""A program sees a run through: it validates, waits for an end, reads logs and cleans."""

import asyncio

import pytest

from tests.support import live
from workflow.client import AsyncRun, Job, NeverHappened, Run, WeirError
from workflow.client.forecast import times
from workflow.client.forecast.brief import time_facts
from workflow.client.planning import preview
from workflow.rundir.locate import find_run


def test_validate_returns_warnings_and_raises_errors(weir):
    source = weir.source("#!jinja2\n" + live.definition("a => {{ NAME }}"))
    assert Run.validate(source, variables={"NAME": "b"}) == []
    with pytest.raises(WeirError, match="NAME"):
        Run.validate(source)
    weir.site("[scheduler]\n[[main loop]]\nplugins = health check")
    [warning] = asyncio.run(AsyncRun.validate(source, variables={"NAME": "b"}))
    assert "main loop" in warning


def test_a_fault_of_the_sites_allocations_is_said_to_be_the_sites(weir):
    source = weir.source(live.definition("a", "[[a]]\nplatform = p"))
    weir.site("[platforms]\n[[p]]\njob runner = pbs\n[[[allocations]]]\nnodes = 2")
    [warning] = Run.validate(source)
    assert "need `job runner = slurm`\n  mend that in global.cylc" in warning


def test_a_resume_by_play_is_logged_in_the_users_name(weir):
    run = live.start(weir, "a", paused=True)
    Run("flow", user="bo").play()
    assert run.until(None, "request").context == {"command": "resume", "user": "bo"}


def test_a_job_can_be_made_from_the_fields_of_the_first_release():
    fields = "id state platform host runner runner_id exit_code request resources try_number flows"
    fields += " cause note prepared_at submitted_at started_at finished_at"
    assert Job(**dict.fromkeys(fields.split())).mode == "live"


def test_a_preview_lists_the_files_that_its_plan_was_made_from(weir):
    run = live.start(weir, "a", paused=True)
    source = find_run("flow").source
    (source / "etc").mkdir()
    (source / "etc/grid").write_text("fine")
    found = preview(find_run("flow"))
    assert found.plan == run.plan() and found.plan.files == ("etc/grid",)
    assert found.files == ["send etc/", "send etc/grid"]


def test_a_task_of_a_large_pool_has_its_times_though_no_other_is_read(weir, monkeypatch):
    live.start(weir, "a & b & c", paused=True)
    folder = find_run("flow")
    monkeypatch.setattr(times, "QUICK_POOL", 2)
    assert times.Glance(folder, "b").waits == {"1/b": times.Glance(folder).waits["1/b"]}
    assert list(time_facts(folder, "1/b")) == ["waited"]
    assert time_facts(folder, None) == {}


def test_each_end_is_waited_for_and_then_logs_are_read_and_the_run_is_cleaned(weir):
    runtime = "[[a]]\ninherit = GATED\npre-script = printf 'one\\ntwo\\xff\\n' >&2"
    run = live.start(weir, "a => b", runtime)
    with pytest.raises(NeverHappened, match="neither ended nor stalled"):
        run.wait_finished(timeout=0)
    run.finish("a", 1)
    assert run.wait_finished() == "stalled"
    with pytest.raises(WeirError, match="running"):
        run.clean()
    weir.crash()
    assert run.wait_finished() == "disconnected"
    run.play()
    run.stop()
    run.until_stopped()
    assert run.wait_finished() == "stopped"
    run.play()
    run.finish("a", 0, submit=2)
    run.trigger("1/a")
    assert asyncio.run(AsyncRun("flow").wait_finished()) == "completed"

    assert run.log("1/a/01", "e").startswith("one\ntwo\\xff\n")
    assert run.log("1/a", "job.err", last=1) == "two\\xff\n"
    assert "1/b" in run.log() and run.log(last=2).count("\n") == 2
    for task, file in (("1/*", None), ("1..2/a", None), ("1/c", None), ("1/a", "../../x")):
        with pytest.raises(WeirError):
            run.log(task, file)

    assert run.clean("share") == [f"removed {run.path / 'share'}"]
    assert len(run.jobs()) == 3
    asyncio.run(AsyncRun("flow").clean())
    assert not run.path.exists()
