"""What the Slurm runner makes of settings and replies that the test cluster does not give."""

import pytest

from platforms.model import Resources
from platforms.runners.base import Ended, Reply, Running, Submitted, Unknown, Unsure
from tests.support.batch import Batch


@pytest.fixture
def batch(tmp_path):
    return Batch("slurm", tmp_path, job_arrays=True)


@pytest.mark.parametrize(
    ("stdout", "outcome"),
    [
        ("8841;east\n", Submitted("8841;east")),
        ("sbatch: 97 of 100 hours are used\n8841\n", Submitted("8841")),
        ("2030\n8841\nthank you\n", Submitted("8841")),
        ("Submitted batch job 8841 on cluster east\n7\n", Submitted("8841;east")),
        ("queued\n", Unsure("the reply holds no job ID: queued")),
    ],
)
def test_the_id_is_found_among_a_sites_messages(batch, stdout, outcome):
    assert batch.runner.read_submit(Reply(0, stdout)) == outcome


@pytest.mark.parametrize(
    ("rows", "state"),
    [
        ("7|OUT_OF_MEMORY|0|OutOfMemory", Ended("out-of-memory", "OUT_OF_MEMORY (OutOfMemory)")),
        ("7|NODE_FAIL|0|None", Ended("node-failure", "NODE_FAIL")),
        ("7|PREEMPTED|0|None", Ended("preempted", "PREEMPTED")),
        ("7|SOME_NEW_STATE|0|None", Running("some_new_state")),
        ("7+0|COMPLETED|0|None\n7+1|COMPLETING|0|None", Running("completing")),
        ("7+0|CANCELLED|0|None\n7+1|TIMEOUT|0|None", Ended("timelimit", "TIMEOUT")),
    ],
)
def test_only_a_known_end_of_every_piece_is_an_end(batch, rows, state):
    batch.answers("squeue", f"JOBID|STATE|RESTART_COUNT|REASON\n{rows}\n")
    assert batch.poll("7") == {"7": state}


def test_a_wrapper_with_a_format_of_its_own_means_unknown(batch):
    batch.answers("squeue", "JOBID PARTITION ST\n7 main R\n")
    assert isinstance(batch.poll("7"), Unknown)


def test_a_poll_of_very_many_jobs_is_still_one_squeue(batch):
    batch.answers("squeue", "1000000|RUNNING|0|None\n")
    states = batch.poll(*map(str, range(1_000_000, 1_020_000)))
    assert (len(states), states["1000000"], len(batch.calls)) == (20_000, Running(), 1)


def test_the_lower_of_the_sites_two_array_limits_holds(batch):
    config = "MaxArraySize = 1001\nSchedulerParameters = defer,max_array_tasks=200\n"
    assert batch.runner.read_array_limit(Reply(0, config)) == 200 - 1


def test_only_like_jobs_share_an_array(batch, tmp_path):
    def key(batch=batch, **spec):
        return batch.runner.array_key(batch.job(**spec))

    different = [key(), key(time_limit_seconds=60), key(resources=Resources(cores=2))]
    assert len({*different, key()} - {None}) == 3
    for own in ("-J", "--output", "--array", "-d", "--mail-type", "hetjob_1_--ntasks"):
        assert key(directives={"hetjob_0_--ntasks": "1", own: "2"}) is None
    assert key(Batch("slurm", tmp_path / "off", job_arrays=False)) is None
    template = {"job_arrays": True, "job_runner_command_template": "sbatch -J mine %(job)s"}
    assert key(Batch("slurm", tmp_path / "named", **template)) is None


@pytest.mark.parametrize(("reason", "cause"), [("", "cancel"), (" DUE TO TIME LIMIT", "")])
def test_a_cancel_is_read_from_the_log_once_slurm_has_forgotten_the_job(batch, reason, cause):
    remark = f"slurmstepd-n1: error: *** JOB 12 ON n1 CANCELLED AT 2026-12-26T07:38:16{reason} ***"
    assert batch.runner.cause_in_log(remark) == cause


def test_the_platforms_defaults_yield_to_the_request_and_to_the_task(tmp_path):
    defaults = {"-A": "site", "--time": "10", "--mem-per-cpu": "1G", "--qos": "low"}
    lines = Batch("slurm", tmp_path, directives=defaults).directives(
        resources=Resources(gpus=2, memory_bytes=2**30),
        time_limit_seconds=90,
        directives={"--account": "mine"},
    )
    assert [line.removeprefix("#SBATCH ") for line in lines[4:]] == [
        *("--qos=low", "--time=1:30", "--nodes=1", "--ntasks-per-node=1", "--cpus-per-task=1"),
        *("--gres=gpu:2", "--mem=1024M", "--account=mine"),
    ]


def test_old_slurm_has_packjobs(tmp_path):
    parts = {"packjob_10_--mem": "2G", "packjob_2_--mem": "1G"}
    lines = Batch("slurm_packjob", tmp_path).directives(directives=parts)
    assert lines[4:] == ["#SBATCH --mem=1G", "#SBATCH packjob", "#SBATCH --mem=2G"]
