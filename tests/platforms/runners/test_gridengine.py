"""The Grid Engine runner against a real cell."""

import re
from pathlib import Path

import pytest

from platforms.model import Killed, Remark, RemarkKind, Resources, Started
from platforms.runners.base import Gone, Pending, Rejected, Requeuing, Running, Submitted, Unknown
from tests.support.batch import Batch, doorways
from tests.support.dispatch import COUNT_RUN, Rig, local_platform
from tests.support.gridengine import GridEngineCell
from tests.support.waiting import wait_until

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def cell():
    with GridEngineCell() as cell:
        yield cell


@pytest.fixture
def batch(cell, tmp_path):
    return Batch("sge", tmp_path, environment=cell.environment, enter=cell.enter)


@pytest.mark.parametrize("name", ["plain", "it's é: $HOME, #1"])
def test_a_job_runs_in_bash_and_leaves_the_queue(cell, tmp_path, name):
    batch = Batch("sge", tmp_path / name, environment=cell.environment, enter=cell.enter)
    job = batch.job('echo "${BASH##*/}"; echo trouble >&2')
    runner_id = batch.accepted(job)
    batch.reaches(runner_id, Gone)
    assert batch.starts(job) == [f"{runner_id} 0"]
    assert (Path(job.out).read_text(), Path(job.err).read_text()) == ("bash\n", "trouble\n")
    assert batch.kill(runner_id) == {}


def test_a_held_job_is_found_by_name_and_shows_its_request(cell, batch):
    request = Resources(cores=2, memory_bytes=2**30, partition="main")
    job = batch.job(resources=request, time_limit_seconds=90, directives={"-h": ""})
    assert batch.find(job) == Gone()
    runner_id = batch.accepted(job)
    assert batch.find(job) == Submitted(runner_id)
    assert batch.poll(runner_id, "9999") == {runner_id: Pending("held"), "9999": Gone()}
    shown = dict(re.findall(r"(?m)^(.+?): +(.*)$", cell.run("qstat", "-j", runner_id)))
    assert set(shown["hard resource_list"].split(",")) == {"h_rt=90", "h_vmem=512M"}
    assert (shown["parallel environment"], shown["hard_queue_list"]) == ("smp range: 2", "main")
    assert batch.kill("9999", runner_id) == {}
    batch.reaches(runner_id, Gone)


def test_qstats_defaults_hide_no_job(cell, batch):
    runner_id = batch.accepted(batch.job("sleep 600"))
    batch.reaches(runner_id, Running)
    defaults = cell.root / "default/common/sge_qstat"
    defaults.write_text("-s p -u nobody -q other\n")
    try:
        assert batch.poll(runner_id) == {runner_id: Running()}
    finally:
        defaults.unlink()
        batch.kill(runner_id)


def test_each_restart_has_a_higher_count(cell, batch):
    job = batch.job("sleep 600")
    runner_id = batch.accepted(job)
    for count in (1, 2):
        wait_until(lambda count=count: len(batch.starts(job)) == count, "a start")
        batch.reaches(runner_id, Running)
        cell.run("qhold", runner_id)
        cell.run("qmod", "-rj", runner_id)
        batch.reaches(runner_id, Requeuing("held"))
        cell.run("qrls", runner_id)
    wait_until(lambda: len(batch.starts(job)) == 3, "the last start")
    assert batch.starts(job) == [f"{runner_id} {count}" for count in range(3)]
    assert batch.kill(runner_id) == {}
    batch.reaches(runner_id, Gone)


def test_a_job_that_cannot_start_says_so(batch):
    runner_id = batch.accepted(batch.job(directives={"-wd": "/no/such/folder"}))
    wait_until(lambda: "error state" in str(batch.poll(runner_id)), "the error")
    assert batch.kill(runner_id) == {}


@pytest.mark.parametrize(
    ("directives", "reason"),
    [({"-q": "nowhere"}, "unknown queue"), ({"-l timeout": "5"}, "timeout")],
)
def test_a_bad_request_is_refused(batch, directives, reason):
    outcome = batch.submit(batch.job(directives=directives))
    assert isinstance(outcome, Rejected)
    assert reason in outcome.reason


def test_a_master_that_is_down_says_nothing_about_jobs(batch):
    batch.environment["SGE_QMASTER_PORT"] = "1"
    assert isinstance(batch.poll("1"), Unknown)
    assert isinstance(batch.find(batch.job()), Unknown)
    assert list(batch.kill("1")) == ["1"]


def test_the_tasks_own_directives_win(tmp_path):
    lines = Batch("sge", tmp_path, directives={"-P": "site", "-q": "slow"}).directives(
        resources=Resources(cores=4, gpus=1, memory_bytes=2**30, partition="main"),
        time_limit_seconds=3700,
        directives={"-pe": "orte 8", "-l": "mem_free=1G,gpu=2"},
    )
    assert lines[4:] == [
        "#$ -P site",
        "#$ -l h_rt=1:01:40",
        "#$ -q main",
        "#$ -pe orte 8",
        "#$ -l mem_free=1G,gpu=2",
    ]


def test_real_job_files_run_fail_and_are_killed(cell, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    paths = [doorways(tmp_path / "bin", cell, "qsub", "qstat", "qdel")]
    platform = local_platform("cluster", "sge", job_submission_executable_paths=paths)
    with Rig(tmp_path, platform) as rig:
        good, bad = rig.submit("echo fine", "cluster"), rig.submit("exit 3", "cluster")
        slow = rig.submit("sleep 600", "cluster")
        assert (rig.end(good).exit_code, rig.end(bad).exit_code) == (0, 3)
        assert "fine" in rig.out(good).splitlines()
        rig.first(slow, Started)
        rig.kill(slow)
        assert rig.first(slow, Killed).error == ""
        assert rig.end(slow).cause == "cancel"
        # Grid Engine takes this exit code as a wish to be run again.
        again = rig.submit(f"{COUNT_RUN}; exit 99", "cluster")
        assert rig.end(again).exit_code == 99
        wait_until(lambda: again.task not in cell.run("qstat"), "the job to leave the queue")
        assert rig.runs() == [str(again)]


def test_jobs_wait_at_max_u_jobs_and_go_when_the_count_falls(cell, batch, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    paths = [doorways(tmp_path / "doors", cell, "qsub", "qstat", "qdel")]
    platform = local_platform("cluster", "sge", job_submission_executable_paths=paths)
    wait_until(lambda: batch.count(batch.job()) == 0, "an empty queue")
    with cell.configured(max_u_jobs=2), Rig(tmp_path, platform) as rig:
        outside = [batch.accepted(batch.job(directives={"-h": ""})) for _ in range(2)]
        assert batch.count(batch.job()) == 2
        jobs = rig.submit_many(3, COUNT_RUN, "cluster")
        for job in jobs:
            remark = rig.first(job, Remark, kind=RemarkKind.SUBMIT_LIMIT)
            assert "only 2 jobs are allowed per user" in remark.text
        batch.kill(*outside)
        assert [rig.end(job).exit_code for job in jobs] == [0, 0, 0]
        assert rig.runs() == sorted(map(str, jobs))


def test_a_comment_in_a_script_is_no_directive(batch):
    job = batch.job("#$ -no-such-option\necho ran")
    batch.reaches(batch.accepted(job), Gone)
    assert Path(job.out).read_text() == "ran\n"
