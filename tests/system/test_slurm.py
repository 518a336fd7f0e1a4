"""A scheduler and a real Slurm, whose controller fails."""

import pytest

from tests.support.engine import flow, lines, ran, wait_for_event
from tests.support.system import (
    NO_QUEUE_LIMIT,
    assert_ran_once,
    first_jobs,
    jobs,
    members,
    states,
    task_ids,
    until_completed,
    until_events,
    until_reason,
)

pytestmark = pytest.mark.long

ON_HPC = "platform = hpc\nsubmission retry delays = 3*PT1S\n"


@pytest.fixture(autouse=True)
def site(weir, slurm):
    weir.site(
        f"[platforms]\n[[hpc]]\nhosts = localhost\ninstall target = localhost\n{slurm.settings}"
    )


def poll(weir, task):
    (polled,) = weir.json("poll", f"flow//{task}")["data"]["polled"]
    return polled


def test_slurm_shows_the_requested_cores_memory_and_nodes(weir, slurm):
    runtime = f"""{ON_HPC}
        execution time limit = PT5M
        [[wide]]
        [[[resources]]]
        nodes = 2
        cores = 3
        memory = 1G
        [[own]]
        [[[resources]]]
        memory = 1G
        requires = bigmem
        [[[directives]]]
        --mem = 200M
    """
    run = weir.start(flow("wide & own", runtime))
    until_completed(weir, run)
    wide, own = (slurm.cluster.show(jobs(run)[f"1/{n}/01"].runner_id) for n in ("wide", "own"))
    asked = ("NumNodes", "NumCPUs", "CPUs/Task", "MinMemoryNode", "TimeLimit")
    assert [wide[key] for key in asked] == ["2", "6", "3", "1G", "00:05:00"]
    assert (own["MinMemoryNode"], own["NodeList"]) == ("200M", "n3")


@pytest.mark.parametrize("count", [1, 8], ids=["alone", "array"])
def test_the_controller_is_frozen_during_sbatch(weir, slurm, gate, count):
    submitting = gate()
    slurm.wrap("sbatch", submitting.wait)
    run = weir.start(flow("t<m>", ON_HPC) + members(count))
    submitting.until_reached()
    with slurm.cluster.frozen():
        submitting.open()
        weir.wait_until(lambda: slurm.count("sbatch"), "sbatch to time out")
        assert "in doubt" in until_reason(run, "1/t0", "runner")
    until_completed(weir, run)
    weir.wait_until(lambda: not slurm.cluster.run("squeue", "-h"), "any second copy to end")
    assert_ran_once(run, run.share, task_ids(count))


def test_the_scheduler_is_killed_during_sbatch(weir, slurm, gate):
    submitting = gate()
    slurm.wrap("sbatch", submitting.wait)
    run = weir.start(flow("t<m>", ON_HPC) + members(8))
    submitting.until_reached()
    weir.crash()
    weir("play", "flow")
    submitting.open()
    until_completed(weir, run)
    weir.wait_until(lambda: not slurm.cluster.run("squeue", "-h"), "any second copy to end")
    assert_ran_once(run, run.share, task_ids(8))


def test_the_controller_is_stopped_during_a_poll(weir, slurm, gate):
    running, polling = gate("running"), gate("polling")
    runtime = f"""{ON_HPC}execution retry delays = PT0S
        [[running]]
        script = {running.wait}
        [[pending]]
        [[[directives]]]
        --hold =
    """
    run = weir.start(flow("running & pending", runtime))
    wait_for_event(run, "1/running", "start")
    assert "JobHeldUser" in until_reason(run, "1/pending", "runner")
    slurm.wrap("squeue", polling.wait)
    asking = weir.spawn("poll", "flow")
    polling.until_reached()
    slurm.cluster.stop_controller()
    polling.open()
    asking.wait()
    assert states(run) == {"1/running/01": "running", "1/pending/01": "submitted"}
    assert "status unknown since" in weir("why", "flow//1/pending").stdout
    running.open()
    wait_for_event(run, "1/running", "finish")
    slurm.cluster.start_controller()
    assert poll(weir, "1/pending")["state"] == "submitted"
    slurm.cluster.run("scontrol", "release", jobs(run)["1/pending/01"].runner_id)
    until_completed(weir, run)
    assert ran(run) == ["1/running/01", "1/pending/01"]


@pytest.mark.timeout(900)
def test_a_thousand_tasks_take_a_handful_of_sbatch_calls_and_stay_their_own(weir, slurm, gate):
    running = gate()
    runtime = f"""{ON_HPC}execution retry delays = PT0S
        script = '''
            echo "I am $CYLC_TASK_JOB"
            case $CYLC_TASK_JOB in
                1/t1/01) exit 3;;
                1/t2/01 | 1/t3/01) {running.wait};;
            esac
        '''
    """
    run = weir.start(flow("t<m>", runtime, scheduling=NO_QUEUE_LIMIT) + members(1000))
    until_events(run, "submit", 1000, timeout=400)
    running.until_reached(2)
    assert poll(weir, "1/t2")["state"] == "running"
    assert weir.json("kill", "flow//1/t2")["changed"] == ["1/t2"]
    assert poll(weir, "1/t3")["state"] == "running"
    running.open()
    weir("release", "flow//1/t2")
    until_completed(weir, run, timeout=800)

    expected = dict.fromkeys([*first_jobs(1000), "1/t1/02", "1/t2/02"], "succeeded")
    assert states(run) == expected | {"1/t1/01": "failed", "1/t2/01": "failed"}
    assert sorted(ran(run)) == sorted(expected)
    assert len({job.runner_id for job in jobs(run).values()}) == 1002
    # Two of them are for the retries.
    assert slurm.count("sbatch") <= 7
    for job in expected:
        said = [line for line in lines(run.path / f"log/job/{job}/job.out") if "I am" in line]
        assert said == [f"I am {job}"]
