"""The Slurm runner against a real cluster."""

from pathlib import Path

import pytest

from platforms.model import Resources
from platforms.runners.base import (
    Ended,
    Gone,
    Pending,
    Rejected,
    Requeuing,
    Running,
    Submitted,
    Unsure,
)
from tests.support.batch import Batch
from tests.support.dispatch import Rig, local_platform
from tests.support.slurm import SlurmCluster
from tests.support.waiting import wait_until

ARRAY_LIMIT = 6
HELD = {"--hold": ""}
HOARD = "printf -v hoard %40000000s x; sleep 600; echo"


@pytest.fixture(scope="module")
def cluster():
    with SlurmCluster(
        MaxArraySize=ARRAY_LIMIT,
        MessageTimeout=3,
        JobAcctGatherType="jobacct_gather/linux",
        JobAcctGatherParams="OverMemoryKill",
        JobAcctGatherFrequency=1,
    ) as cluster:
        yield cluster


@pytest.fixture
def batch(cluster, tmp_path):
    yield Batch(
        "slurm", tmp_path / 'it\'s "é" 100%j #1', environment=cluster.environment, job_arrays=True
    )
    cluster.clear()


def submit_array(batch, jobs):
    outcome = batch.runner.read_submit(batch.run(batch.runner.array_submit_command(jobs)))
    assert isinstance(outcome, Submitted), outcome
    return [batch.runner.element_id(outcome.runner_id, index) for index in range(len(jobs))]


def test_a_job_knows_its_id_and_writes_its_own_logs_whatever_the_profile_sets(batch):
    batch.environment |= {
        "SBATCH_OUTPUT": "/dev/null",
        "SLURM_ARRAY_JOB_ID": "77",
        "SLURM_RESTART_COUNT": "4",
        "SQUEUE_PARTITION": "urgent",
    }
    job = batch.job("echo fine; echo trouble >&2")
    runner_id = batch.accepted(job)
    assert batch.reaches(runner_id, Ended) == Ended("", "COMPLETED")
    assert batch.starts(job) == [f"{runner_id} 0"]
    assert (Path(job.out).read_text(), Path(job.err).read_text()) == ("fine\n", "trouble\n")


def test_slurm_shows_the_request(cluster, batch):
    request = Resources(nodes=2, cores=3, memory_bytes=2**28, partition="urgent")
    job = batch.job(resources=request, time_limit_seconds=5400, directives=HELD)
    shown = cluster.show(batch.accepted(job))
    fields = ("NumNodes", "NumCPUs", "MinMemoryNode", "Partition", "TimeLimit", "JobName")
    assert [shown[each] for each in fields] == ["2-2", "6", "256M", "urgent", "01:30:00", job.name]
    job = batch.job(resources=Resources(exclusive=True, requires=("bigmem",)))
    runner_id = batch.accepted(job)
    batch.reaches(runner_id, Ended)
    assert [cluster.show(runner_id)[each] for each in ("NodeList", "NumCPUs")] == ["n3", "4"]


def test_the_tasks_own_directives_win_in_any_spelling(cluster, batch):
    job = batch.job(
        resources=Resources(cores=3, memory_bytes=2**28, partition="urgent"),
        time_limit_seconds=5400,
        directives={**HELD, "-t": "7", "-p": "main", "--mem-per-cpu": "20M", "-n": "2"},
    )
    shown = cluster.show(batch.accepted(job))
    fields = ("NumCPUs", "MinMemoryCPU", "Partition", "TimeLimit")
    assert [shown[each] for each in fields] == ["2", "20M", "main", "00:07:00"]


@pytest.mark.parametrize(
    ("directives", "reason"),
    [
        ({"--partition": "communications"}, "invalid partition"),
        ({"--timeout": "5"}, "unrecognized option"),
        ({"--mem": "1T"}, "Memory specification"),
    ],
)
def test_a_bad_request_is_refused(batch, directives, reason):
    outcome = batch.submit(batch.job(directives=directives))
    assert isinstance(outcome, Rejected)
    assert reason in outcome.reason


def test_one_squeue_polls_all_jobs_and_one_scancel_kills_them(batch):
    for name in ("squeue", "scancel"):
        batch.program(name, f'PATH=${{PATH#*:}} exec {name} "$@"')
    held = batch.accepted(batch.job(directives=HELD))
    running = batch.accepted(batch.job("sleep 600"))
    batch.reaches(running, Running())
    before = len(batch.calls)
    states = batch.poll(held, running, "9999")
    assert states == {held: Pending("JobHeldUser"), running: Running(), "9999": Gone()}
    assert batch.kill(held, running, "9999") == {}
    assert [call.split()[0] for call in batch.calls[before:]] == ["squeue", "scancel"]
    assert [batch.reaches(each, Ended).cause for each in (held, running)] == ["cancel", "cancel"]
    assert batch.kill(running) == {}


def test_a_single_purged_job_is_gone(batch):
    assert batch.poll("9999") == {"9999": Gone()}


def test_a_heterogeneous_job_is_one_job(batch):
    parts = {"hetjob_0_--ntasks": "1", "hetjob_1_--ntasks": "2", "hetjob_1_--constraint": "bigmem"}
    job = batch.job(
        'echo "$SLURM_HET_SIZE $SLURM_JOB_NODELIST_HET_GROUP_1"; sleep 600', directives=parts
    )
    runner_id = batch.accepted(job)
    batch.reaches(runner_id, Running())
    assert wait_until(lambda: batch.starts(job) and Path(job.out).read_text(), "output") == "2 n3\n"
    assert batch.starts(job) == [f"{runner_id} 0"]
    assert batch.find(job) == Submitted(runner_id)
    assert batch.kill(runner_id) == {}
    assert batch.reaches(runner_id, Ended).cause == "cancel"


def test_a_preempted_job_is_requeued_and_keeps_its_first_log(cluster, batch):
    whole_node = {"--nodelist": "n1", "--exclusive": ""}
    job = batch.job("echo began; ((SLURM_RESTART_COUNT)) || sleep 600", directives=whole_node)
    runner_id = batch.accepted(job)
    wait_until(lambda: batch.starts(job) and Path(job.out).read_text(), "the first start")
    batch.accepted(batch.job(directives={**whole_node, "--partition": "urgent"}))
    batch.reaches(runner_id, Requeuing)
    cluster.hurry(runner_id)
    assert batch.reaches(runner_id, Ended).cause == ""
    assert batch.starts(job) == [f"{runner_id} 0", f"{runner_id} 1"]
    assert Path(job.out).read_text() == "began\nbegan\n"


def test_time_and_memory_are_named_as_causes(cluster, batch):
    slow = batch.accepted(batch.job("sleep 600", time_limit_seconds=60))
    greedy = batch.job(HOARD, resources=Resources(memory_bytes=20 * 2**20))
    greedy_id = batch.accepted(greedy)
    batch.reaches(slow, Running())
    # Slurm counts limits in minutes, so this one is brought forward.
    cluster.run("scontrol", "update", f"jobid={slow}", "EndTime=now+1")
    batch.reaches(greedy_id, Ended)
    assert batch.runner.cause_in_log(Path(greedy.err).read_text()) == "out-of-memory"
    assert batch.reaches(slow, Ended).cause == "timelimit"


def test_each_element_of_an_array_is_a_job_of_its_own(cluster, batch):
    limit = batch.runner.read_array_limit(batch.run(batch.runner.array_limit_command()))
    assert limit == ARRAY_LIMIT - 1
    jobs = [batch.job(f"echo out {n}; echo err {n} >&2; exit {n % 2}") for n in range(limit - 1)]
    jobs.append(batch.job("sleep 600"))
    assert len({batch.runner.array_key(job) for job in jobs}) == 1
    *quick, slow = submit_array(batch, jobs)
    assert batch.find(jobs[0]) == Submitted(quick[0])
    for n, (job, runner_id) in enumerate(zip(jobs, quick, strict=False)):
        assert batch.reaches(runner_id, Ended).note.split()[0] == ("COMPLETED", "FAILED")[n % 2]
        assert batch.starts(job) == [f"{runner_id} 0"]
        assert Path(job.out).read_text() + Path(job.err).read_text() == f"out {n}\nerr {n}\n"
    batch.reaches(slow, Running())
    assert batch.kill(slow) == {}
    assert batch.reaches(slow, Ended).cause == "cancel"


def test_killing_a_waiting_element_spares_the_others(batch):
    first, second, third = submit_array(batch, [batch.job(directives=HELD) for _ in range(3)])
    assert batch.kill(second) == {}
    states = batch.poll(first, second, third)
    assert isinstance(states.pop(second), Ended | Gone)
    assert states == dict.fromkeys([first, third], Pending("JobHeldUser"))


def test_an_array_past_the_sites_limit_is_refused_whole(batch):
    command = batch.runner.array_submit_command([batch.job() for _ in range(ARRAY_LIMIT + 1)])
    assert isinstance(batch.runner.read_submit(batch.run(command)), Rejected)


def test_a_job_whose_reply_timed_out_is_found_by_name(cluster, batch):
    job = batch.job()
    assert batch.find(job) == Gone()
    with cluster.frozen():
        assert isinstance(batch.submit(job), Unsure)
    found = wait_until(lambda: isinstance(seen := batch.find(job), Submitted) and seen, "the job")
    batch.reaches(found.runner_id, Ended)
    assert batch.starts(job) == [f"{found.runner_id} 0"]


def test_a_stopped_controller_means_unknown_and_never_gone(cluster, batch):
    runner_id = batch.accepted(batch.job(directives=HELD))
    cluster.stop_controller()
    assert "Unable to contact" in batch.poll(runner_id).reason
    assert list(batch.kill(runner_id)) == [runner_id]
    cluster.start_controller()
    assert batch.poll(runner_id) == {runner_id: Pending("JobHeldUser")}


def test_a_real_job_file_that_is_killed_for_memory_ends_with_that_cause(
    cluster, tmp_path, monkeypatch
):
    for name, value in {**cluster.environment, "HOME": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    platform = local_platform("cluster", "slurm", execution_polling_intervals=(1.0,))
    with Rig(tmp_path, platform) as rig:
        job = rig.submit(HOARD, "cluster", resources=Resources(memory_bytes=20 * 2**20))
        assert rig.end(job).cause == "out-of-memory"
