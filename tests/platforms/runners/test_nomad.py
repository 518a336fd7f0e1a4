"""The Nomad runner against a real agent."""

import json
from pathlib import Path

import pytest

from platforms.model import Killed, Resources, Started
from platforms.runners.base import Ended, Gone, Pending, Rejected, Running, Submitted, Unknown
from tests.support.batch import Batch, doorways
from tests.support.dispatch import Rig, local_platform
from tests.support.nomad import NomadAgent
from tests.support.waiting import wait_until

MEBIBYTE = 2**20


@pytest.fixture(scope="module")
def agent():
    with NomadAgent() as agent:
        yield agent


@pytest.fixture
def batch(agent, tmp_path):
    folder = tmp_path / 'it\'s "é" ${meta.x} %{y}'
    return Batch("nomad", folder, environment=agent.environment, enter=agent.enter)


def test_a_job_sent_twice_runs_once_and_a_failure_is_not_retried(batch):
    job = batch.job('echo "$HOME"; echo trouble >&2; exit 3')
    assert batch.find(job) == Gone()
    runner_id = batch.accepted(job)
    assert batch.submit(job) == batch.find(job) == Submitted(runner_id)
    assert batch.reaches(runner_id, Ended).cause == ""
    assert batch.starts(job) == [f"{runner_id} 0"]
    assert Path(job.out).read_text() == f"{batch.folder}\n"
    assert Path(job.err).read_text() == "trouble\n"


def test_a_kill_ends_the_job_even_beside_an_unknown_one(batch):
    job = batch.job("trap 'echo told; exit 1' TERM; echo ready; sleep 600 & wait")
    runner_id = batch.accepted(job)
    batch.reaches(runner_id, Running())
    wait_until(lambda: batch.starts(job) and Path(job.out).read_text(), "the job's trap")
    assert batch.kill("weir-none", runner_id) == {}
    assert batch.reaches(runner_id, Ended).cause == "cancel"
    assert Path(job.out).read_text() == "ready\ntold\n"
    assert batch.poll("weir-none") == {"weir-none": Gone()}


def test_a_time_limit_holds(batch):
    runner_id = batch.accepted(batch.job("sleep 600", time_limit_seconds=1))
    assert batch.reaches(runner_id, Ended).cause == "timelimit"


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        (Resources(memory_bytes=9000 * MEBIBYTE), "memory exhausted on 1 node(s)"),
        (Resources(requires=("ssd",)), "1 node(s) unsuitable: ${meta.ssd} is_set"),
        (Resources(gpus=1), "1 node(s) unsuitable: missing devices"),
    ],
)
def test_a_waiting_job_says_why(batch, request_, reason):
    runner_id = batch.accepted(batch.job(resources=request_))
    batch.reaches(runner_id, Pending(reason))
    assert batch.kill(runner_id) == {}
    assert batch.reaches(runner_id, Ended).cause == "cancel"


def test_nomad_shows_the_request_and_the_tasks_own_directive_wins(agent, batch):
    request = Resources(memory_bytes=64 * MEBIBYTE, requires=("bigmem",))
    job = batch.job(resources=request, directives={"cpu": "150", "priority": "70"})
    runner_id = batch.accepted(job)
    shown = json.loads(agent.run("job", "inspect", runner_id))["Job"]
    sizes = shown["TaskGroups"][0]["Tasks"][0]["Resources"]
    assert (shown["Priority"], sizes["CPU"], sizes["Cores"], sizes["MemoryMB"]) == (70, 150, 0, 64)
    batch.reaches(runner_id, Ended())
    assert len(batch.starts(job)) == 1


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"resources": Resources(nodes=2)}, "remove `nodes`"),
        ({"resources": Resources(partition="nowhere")}, "nonexistent node pool"),
        ({"directives": {"timeout": "5"}}, 'unknown Nomad directive "timeout"'),
        ({"directives": {"memory": "1G"}}, "must be a whole number"),
        ({"directives": {"priority": "900"}}, "priority must be between"),
    ],
)
def test_a_bad_request_is_refused(batch, spec, reason):
    outcome = batch.submit(batch.job(**spec))
    assert isinstance(outcome, Rejected)
    assert reason in outcome.reason


def test_an_agent_that_is_down_says_nothing_about_jobs(batch):
    batch.environment["NOMAD_ADDR"] = "http://127.0.0.1:1"
    job = batch.job()
    assert isinstance(batch.submit(job), Rejected)
    assert isinstance(batch.poll("weir-a"), Unknown)
    assert isinstance(batch.find(job), Unknown)
    assert "connection refused" in batch.kill("weir-a")["weir-a"]


def test_real_job_files_run_fail_and_are_killed(agent, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    paths = [doorways(tmp_path / "bin", agent, "nomad")]
    platform = local_platform("cluster", "nomad", job_submission_executable_paths=paths)
    with Rig(tmp_path, platform) as rig:
        good, bad = rig.submit("echo fine", "cluster"), rig.submit("exit 3", "cluster")
        slow = rig.submit("sleep 600", "cluster")
        assert (rig.end(good).exit_code, rig.end(bad).exit_code) == (0, 3)
        assert "fine" in rig.out(good).splitlines()
        rig.first(slow, Started)
        rig.kill(slow)
        assert rig.first(slow, Killed).error == ""
        assert rig.end(slow).cause == "TERM"
        late = rig.submit("sleep 600", "cluster", time_limit_seconds=2)
        assert rig.end(late).cause == "timelimit"
