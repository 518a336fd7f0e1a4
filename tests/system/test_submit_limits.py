"""Schedulers and a real Slurm whose QOS limits the jobs that a user may have submitted."""

import pytest

from tests.support.engine import flow, lines
from tests.support.slurm import SlurmCluster, SlurmSite
from tests.support.system import (
    SlurmCommands,
    assert_ran_once,
    first_jobs,
    jobs,
    members,
    states,
    task_ids,
    until_completed,
    until_reason,
)
from tests.support.waiting import wait_until
from workflow.client import Run

pytestmark = pytest.mark.long
LIMIT = 12
ON_HPC = "platform = hpc\n"


@pytest.fixture(scope="module")
def cluster():
    enforced = {"AccountingStorageEnforce": "limits"}
    with SlurmSite() as site, SlurmCluster(nodes=1, cores=16, site=site, **enforced) as made:
        limits = f"MaxSubmitJobsPerUser={LIMIT}", "MaxWall=60", "Flags=DenyOnLimit"
        # With this MariaDB, Slurm 22.05 reads a user's own limits as zero. A QOS overrides them.
        ample = "MaxJobsPerUser=1000", "MaxJobsAccruePerUser=1000"
        made.run("sacctmgr", "-i", "modify", "qos", "normal", "set", *limits, *ample)
        # A controller that starts reads the limits at once.
        made.stop_controller()
        made.start_controller()
        yield made


@pytest.fixture
def slurm(cluster, tmp_path, weir):
    yield SlurmCommands(tmp_path / "commands", cluster)
    weir.close()
    cluster.clear()


def set_up(weir, slurm, more=""):
    here = "hosts = localhost\ninstall target = localhost\nminimum query interval = PT0S"
    weir.site(f"[platforms]\n[[hpc]]\n{here}\n{slurm.settings}\n{more}")


def outside_jobs(slurm, count):
    held = ("sbatch", "--parsable", "--hold", "--output=/dev/null", "--wrap=true")
    return [slurm.cluster.run(*held).strip() for _ in range(count)]


@pytest.mark.parametrize("arrays", [True, False], ids=["arrays", "alone"])
def test_a_sweep_larger_than_the_limit_waits_and_is_seldom_refused(weir, slurm, gate, arrays):
    set_up(weir, slurm, f"job arrays = {arrays}")
    held = gate()
    run = weir.start(flow("t<m>", f"{ON_HPC}script = {held.wait}") + members(40))
    held.until_reached(LIMIT)
    until_reason(run, "1/t39", "submit-limit")
    held.open()
    until_completed(weir, run)
    assert_ran_once(run, run.share, task_ids(40))
    assert sorted(jobs(run)) == sorted(first_jobs(40))
    assert 1 <= slurm.count("sbatch failed") <= 20


def test_a_job_that_waits_can_be_killed_held_and_left_for_a_restart(weir, slurm):
    set_up(weir, slurm)
    outside = outside_jobs(slurm, LIMIT)
    run = weir.start(flow("t<m>", ON_HPC) + members(3))
    for task in task_ids(3):
        assert "QOSMaxSubmitJobPerUserLimit" in until_reason(run, task, "submit-limit")
    weir("kill", "flow//1/t0")
    weir("stop", "flow")
    weir.wait_stopped()
    weir("play", "flow")
    for task in task_ids(3)[1:]:
        until_reason(run, task, "submit-limit")
    weir("hold", "flow//1/t1")
    slurm.cluster.run("scancel", *outside)
    wait_until(lambda: states(run)["1/t2/01"] == "succeeded", "room")
    assert (states(run)["1/t0/01"], states(run)["1/t1/01"]) == ("submit-failed", "preparing")
    weir("release", "flow//1/t1")
    wait_until(lambda: states(run)["1/t1/01"] == "succeeded", "the released job")
    assert lines(run.share / "ran") == ["1/t2/01", "1/t1/01"]


def test_a_paused_restart_sends_no_job_that_was_waiting(weir, slurm):
    set_up(weir, slurm)
    outside = outside_jobs(slurm, LIMIT)
    run = weir.start(flow("a", ON_HPC))
    until_reason(run, "1/a", "submit-limit")
    weir("stop", "flow")
    weir.wait_stopped()
    slurm.cluster.run("scancel", *outside)
    weir("play", "--pause", "flow")
    assert "also paused" in until_reason(run, "1/a", "submit-limit")
    weir("play", "flow")
    until_completed(weir, run)
    assert lines(run.share / "ran") == ["1/a/01"]


def test_a_request_that_no_room_would_help_fails(weir, slurm):
    set_up(weir, slurm)
    run = weir.start(flow("a", f"{ON_HPC}execution time limit = PT2H"))
    assert "QOSMaxWallDurationPerJobLimit" in until_reason(run, "1/a", "failed")


def test_the_setting_holds_across_runs_and_the_forecast_goes_first(weir, slurm, gate, tmp_path):
    set_up(weir, slurm, "max submitted jobs = 3")
    held, queued, order = gate(), tmp_path / "queued", tmp_path / "order"
    count = f"{slurm.folder}/squeue -h -r | wc -l >>{queued}"
    slurm.wrap("sbatch", f'{count}; echo "${{@: -1}}" >>{order}')
    outside_jobs(slurm, 1)
    sweep = weir.start(flow("t<m>", f"{ON_HPC}[[t<m>]]\nscript = {held.wait}") + members(6))
    held.until_reached(2)
    forecast = weir.start(flow("f<m>", f"{ON_HPC}priority = 25") + members(2), name="forecast")
    for task in task_ids(2, "f"):
        assert "max submitted jobs = 3" in until_reason(forecast, task, "submit-limit")
    held.open()
    for run in (forecast, sweep):
        until_completed(weir, run)
    assert ["/forecast/" in script for script in lines(order)][:4] == [False, False, True, True]
    assert max(map(int, lines(queued))) == 2
    assert {job.state for job in Run(sweep).jobs()} == {"succeeded"}
