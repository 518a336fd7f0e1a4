"""Jobs through a real Slurm. Its commands are reached by wrappers that count the calls."""

import math
import os
import shutil
import signal

import pytest

from platforms.follow import batch, polling
from platforms.model import (
    Accepted,
    Exited,
    Killed,
    KnownJob,
    Lost,
    Message,
    Polled,
    Refused,
    Remark,
    Requeued,
    Started,
    Uncertain,
    Voided,
)
from platforms.runners.slurm import Slurm
from tests.support.dispatch import AWAIT_GO, COUNT_RUN, FarRig, Rig, local_platform
from tests.support.slurm import SlurmCluster
from tests.support.waiting import wait_until

HELD = {"--hold": ""}


class Commands:
    def __init__(self, folder, slurm):
        self.folder = folder
        self._slurm = slurm
        folder.mkdir()
        for name in ("sbatch", "squeue", "scancel", "scontrol"):
            self.wrap(name)
        self.settings = {"job_submission_executable_paths": (str(folder),), "job_arrays": True}

    def wrap(self, name, body="real"):
        """In `body`, `real` runs the real command."""
        (self.folder / name).write_text(
            f'#!/bin/bash\necho {name} >>{self.folder}/calls\nwords=("$@")\n'
            f"export SLURM_CONF={self._slurm.environment['SLURM_CONF']}\n"
            f'real() {{ {shutil.which(name)} "${{words[@]}}"; }}\n{body}\n'
        )
        (self.folder / name).chmod(0o755)

    def count(self, name):
        calls = self.folder / "calls"
        return calls.read_text().split().count(name) if calls.exists() else 0


@pytest.fixture(scope="module")
def cluster():
    memory = {
        "JobAcctGatherType": "jobacct_gather/linux",
        "JobAcctGatherParams": "OverMemoryKill",
        "JobAcctGatherFrequency": 1,
        "DefMemPerCPU": 500,
    }
    with SlurmCluster(MaxArraySize=21, MessageTimeout=3, **memory) as slurm:
        yield slurm


@pytest.fixture
def commands(tmp_path, cluster):
    yield Commands(tmp_path / "commands", cluster)
    cluster.clear()


@pytest.fixture
def hpc(tmp_path, commands):
    with Rig(tmp_path / "a b", local_platform("hpc", "slurm", **commands.settings)) as rig:
        rig.platform = "hpc"
        yield rig


def test_through_ssh_a_job_runs_reports_and_is_killed(tmp_path, far, commands):
    with FarRig(tmp_path, far, job_runner="slurm", **commands.settings) as rig:
        job = rig.submit("cylc message $SLURM_JOB_ID; sleep 300")
        assert rig.first(job, Message).text == rig.first(job, Accepted).runner_id
        rig.restart()
        rig.kill(job)
        assert rig.first(job, Killed).error == ""
        assert rig.end(job).exit_code == 143


def test_like_jobs_go_as_arrays_within_the_sites_limit_and_stay_their_own(hpc, commands):
    jobs = hpc.submit_many(
        28, f'{COUNT_RUN}; echo "I am $CYLC_TASK_NAME"; [[ $CYLC_TASK_NAME != t5 ]]'
    )
    assert [job.task for job in jobs if hpc.end(job).exit_code] == ["t5"]
    assert commands.count("sbatch") == 2
    assert commands.count("squeue") <= 2
    assert hpc.runs() == sorted(map(str, jobs))
    assert all(f"I am {job.task}\n" in hpc.out(job) for job in jobs)


def test_one_query_polls_all_and_one_command_kills_some(hpc, commands, monkeypatch):
    monkeypatch.setattr(polling, "GLANCE_SECONDS", ())
    jobs = hpc.submit_many(6, directives=HELD)
    hpc.first(jobs[-1], Accepted)
    hpc.poll(*jobs)
    answers = {(each.state, each.note) for job in jobs for each in [hpc.first(job, Polled)]}
    assert answers == {("submitted", "JobHeldUser")}
    assert commands.count("squeue") == 1
    hpc.kill(*jobs[:3])
    assert [hpc.end(job).cause for job in jobs[:3]] == ["cancel"] * 3
    assert commands.count("scancel") == 1
    hpc.poll(jobs[3], request="again")
    assert hpc.first(jobs[3], Polled, request="again").state == "submitted"


def test_the_reason_for_waiting_comes_unasked(hpc, monkeypatch):
    monkeypatch.setattr(polling, "GLANCE_SECONDS", (0.1,))
    assert hpc.first(hpc.submit(directives=HELD), Remark, kind="runner").text == "JobHeldUser"


def test_a_refused_array_gives_each_job_its_reason(hpc):
    for job in hpc.submit_many(8, directives={"--partition": "nowhere"}):
        assert "nvalid partition" in hpc.end(job).reason
        assert "nvalid partition" in (hpc.folder(job) / "job-activity.log").read_text()


def test_a_kill_during_a_slow_sbatch_ends_the_one_job(hpc, commands):
    commands.wrap("sbatch", f"until [[ -e {commands.folder}/go ]]; do sleep 0.05; done; real")
    job = hpc.submit(directives=HELD)
    hpc.wait(lambda: commands.count("sbatch"))
    hpc.kill(job)
    hpc.call(hpc.dispatcher.reconfigure)
    (commands.folder / "go").touch()
    assert hpc.first(job, Killed).error == ""
    assert hpc.end(job).cause == "cancel"
    assert commands.count("sbatch") == 1


def test_a_frozen_controller_never_makes_a_script_run_twice(hpc, cluster):
    with cluster.frozen():
        job = hpc.submit(COUNT_RUN)
        hpc.first(job, Uncertain)
    end = hpc.end(job)
    wait_until(lambda: not cluster.run("squeue", "-h"), "an empty queue")
    if isinstance(end, Voided):
        assert not (hpc.there / "runs").exists()
    else:
        assert hpc.runs() == [str(job)]


@pytest.mark.parametrize("count", [1, 8])
def test_a_job_whose_reply_was_lost_is_found_by_name(hpc, commands, cluster, count):
    commands.wrap("sbatch", "real >/dev/null; echo 'Socket timed out on send/recv' >&2; exit 1")
    jobs = hpc.submit_many(count, "cylc message ${SLURM_ARRAY_TASK_ID-}", directives=HELD)
    ids = [hpc.first(job, Accepted).runner_id for job in jobs]
    spare = [f"{ids[0].partition('_')[0]}_{count}"] * (count > 1)
    assert sorted(ids + spare) == sorted(cluster.run("squeue", "-hr", "-o%i").split())
    assert commands.count("sbatch") == 1


def test_a_job_that_never_arrived_is_voided_but_not_for_ever(hpc, commands):
    commands.wrap("sbatch", "echo 'Socket timed out on send/recv' >&2; exit 1")
    first = hpc.spec().job
    ends = [hpc.end(hpc.submit(job=first._replace(submit=number))) for number in range(1, 6)]
    assert [type(end) for end in ends] == [Voided] * 4 + [Refused]


def test_a_crash_during_an_arrays_submission_adopts_each_element(hpc, commands):
    jobs = hpc.submit_many(8, directives=HELD)
    ids = [hpc.first(job, Accepted).runner_id for job in jobs]
    hpc.stop()
    for job in jobs:
        hpc.forget(job)
    hpc.start()
    hpc.adopt(*(KnownJob(hpc.specs[job], "hpc", "localhost", None, False, None, 0) for job in jobs))
    assert [hpc.first(job, Accepted).runner_id for job in jobs] == ids
    assert commands.count("sbatch") == 1


def test_a_failing_query_means_unknown(hpc, commands):
    job = hpc.submit(directives=HELD)
    hpc.first(job, Accepted)
    commands.wrap("squeue", "echo 'Unable to contact slurm controller' >&2; exit 1")
    for request in "abc":
        hpc.poll(job, request=request)
        answer = hpc.first(job, Polled, request=request)
        assert (answer.state, answer.note[:20]) == ("unknown", "status unknown since")
    commands.wrap("squeue")
    hpc.poll(job, request="d")
    assert hpc.first(job, Polled, request="d").state == "submitted"


def test_a_job_that_ends_during_a_poll_has_succeeded(hpc, commands):
    job = hpc.submit(AWAIT_GO)
    hpc.first(job, Started)
    status = hpc.folder(job) / "job.status"
    finish = f"touch '{hpc.there}/go'; until grep -q _EXIT= '{status}'; do sleep 0.05; done"
    commands.wrap("squeue", finish)
    hpc.poll(job)
    assert hpc.first(job, Polled).state == "finished"
    assert hpc.end(job).exit_code == 0


def test_a_poll_that_comes_in_the_middle_of_a_look_is_answered(hpc, monkeypatch):
    monkeypatch.setattr(polling, "GLANCE_SECONDS", ())
    job = hpc.submit(directives=HELD)
    hpc.first(job, Accepted)
    read, requests = batch.BatchWatch.read, ["second"]

    async def read_and_be_polled(watch, host, **options):
        if requests:
            hpc.dispatcher.poll([job], requests.pop())
        await read(watch, host, **options)

    monkeypatch.setattr(batch.BatchWatch, "read", read_and_be_polled)
    hpc.poll(job)
    assert hpc.first(job, Polled, request="second").state == "submitted"


def test_a_requeue_is_the_same_job_and_no_failure(hpc, commands, cluster):
    job = hpc.submit("[[ ${SLURM_RESTART_COUNT-} ]] || sleep 300; cylc message again")
    hpc.first(job, Started)
    runner_id = hpc.first(job, Accepted).runner_id
    cluster.requeue(runner_id)
    hpc.first(job, Requeued)
    cluster.hurry(runner_id)
    assert hpc.end(job).exit_code == 0
    kinds = [kind for kind in hpc.kinds(job) if kind not in ("Routed", "Remark")]
    assert kinds == ["Accepted", "Started", "Requeued", "Started", "Message", "Exited"]
    assert commands.count("sbatch") == 1


def test_a_job_that_has_ended_by_itself_does_not_run_again_if_requeued(hpc, cluster):
    job = hpc.submit(f"{COUNT_RUN}; exit 99")
    assert hpc.end(job).exit_code == 99
    runner_id = hpc.first(job, Accepted).runner_id
    wait_until(lambda: cluster.show(runner_id)["JobState"] == "FAILED", "the end")
    cluster.requeue(runner_id)
    cluster.hurry(runner_id)
    wait_until(lambda: cluster.show(runner_id)["JobState"] == "COMPLETED", "the second end")
    assert hpc.runs() == [str(job)]


def test_running_out_of_memory_is_a_named_cause(hpc):
    job = hpc.submit(
        "text=$(head -c 80000000 /dev/zero | tr '\\0' x); sleep 300",
        directives={"--mem": "30"},
        execution_polling_seconds=(0.5,),
    )
    assert hpc.end(job).cause == "out-of-memory"


def test_a_job_cancelled_by_someone_else_is_found_by_polling(hpc, cluster):
    job = hpc.submit(directives=HELD, submission_polling_seconds=(0.2,))
    cluster.run("scancel", hpc.first(job, Accepted).runner_id)
    assert hpc.end(job).cause == "cancel"


@pytest.mark.parametrize("appears", [True, False])
def test_a_hidden_status_file_is_waited_for(hpc, monkeypatch, appears):
    monkeypatch.setattr(batch, "HIDDEN_SECONDS", 300 if appears else 0.5)
    job = hpc.submit(f"cylc message $$; {AWAIT_GO}", execution_polling_seconds=(0.2,))
    os.kill(int(hpc.first(job, Message).text), signal.SIGKILL)
    hpc.go()
    hpc.wait(lambda: any("left the queue" in each.text for each in hpc.of(job, Remark)))
    if appears:
        hpc.append_status(job, "CYLC_JOB_EXIT=SUCCEEDED\n")
    assert isinstance(hpc.end(job), Exited if appears else Lost)


def break_runner(monkeypatch, *methods):
    """A site's own runner can raise anything."""
    for name in methods:
        monkeypatch.setattr(Slurm, name, lambda *_: 1 / 0)


def test_a_runner_that_raises_at_a_poll_or_a_kill_loses_no_job(hpc, monkeypatch):
    job = hpc.submit(directives=HELD)
    hpc.first(job, Accepted)
    with monkeypatch.context() as patch:
        break_runner(patch, "read_poll", "read_kill")
        hpc.poll(job)
        answer = hpc.first(job, Polled, request="p")
        assert answer.state == "unknown" and "ZeroDivisionError" in answer.note
        hpc.kill(job)
        assert "ZeroDivisionError" in hpc.first(job, Killed).error
    assert hpc.end(job).cause == "cancel"


def test_a_runner_that_raises_at_a_submission_strands_and_disowns_no_job(hpc, monkeypatch):
    break_runner(monkeypatch, "read_array_limit", "read_submit", "read_find")
    jobs = hpc.submit_many(2, COUNT_RUN)
    assert [hpc.end(job).exit_code for job in jobs] == [0, 0]
    assert hpc.runs() == sorted(map(str, jobs))


def test_after_a_reload_polls_use_the_platform_as_it_now_is(hpc, cluster, tmp_path):
    hpc.first(hpc.submit(directives=HELD), Accepted)
    moved = Commands(tmp_path / "moved", cluster)
    hpc.platforms["hpc"] = local_platform("hpc", "slurm", **moved.settings)
    hpc.call(hpc.dispatcher.reconfigure)
    job = hpc.submit(directives=HELD)
    hpc.first(job, Accepted)
    hpc.poll(job)
    hpc.first(job, Polled, request="p")
    assert moved.count("squeue")


def test_a_job_is_followed_by_the_runner_that_started_it(hpc):
    job = hpc.submit("sleep 300")
    hpc.first(job, Started)
    hpc.platforms["hpc"] = local_platform("hpc")
    hpc.restart()
    hpc.poll(job)
    assert hpc.first(job, Polled, request="p").state == "running"
    hpc.kill(job)
    assert hpc.end(job).exit_code == 143


def test_a_job_that_is_called_lost_can_never_start(hpc, commands, cluster, monkeypatch):
    monkeypatch.setattr(batch, "HIDDEN_SECONDS", 0.2)
    job = hpc.submit(COUNT_RUN, directives=HELD)
    runner_id = hpc.first(job, Accepted).runner_id
    commands.wrap("squeue", "true")
    hpc.poll(job)
    assert hpc.end(job).cause == "lost"
    cluster.run("scontrol", "release", runner_id)
    wait_until(lambda: not cluster.run("squeue", "-h"), "an empty queue")
    assert not (hpc.there / "runs").exists()


def test_a_job_that_has_run_is_not_submit_failed_while_its_status_file_is_hidden(
    hpc, commands, cluster, monkeypatch
):
    monkeypatch.setattr(batch, "HIDDEN_SECONDS", 0)
    reads = []

    async def hidden(*_):
        reads.append(hpc.of(job, Remark)[-1:])
        return b""

    with monkeypatch.context() as patch:
        patch.setattr(type(hpc.dispatcher._hosts.local), "read_status", hidden)
        job = hpc.submit(COUNT_RUN, submission_polling_seconds=(0.2,))
        hpc.wait(lambda: any(said and "left the queue" in said[0].text for said in reads))
    assert hpc.end(job).exit_code == 0


def test_the_end_of_a_job_that_has_lost_its_folder_is_waited_for(hpc, monkeypatch):
    monkeypatch.setattr(batch, "HIDDEN_SECONDS", 0)
    job = hpc.submit(AWAIT_GO, execution_polling_seconds=(0.2,))
    hpc.first(job, Started)
    reads = []

    async def hidden(*_):
        reads.append(hpc.of(job, Remark)[-1:])
        return b""

    with monkeypatch.context() as patch:
        patch.setattr(type(hpc.dispatcher._hosts.local), "read_status", hidden)
        shutil.rmtree(hpc.there / f"log/job/{job}")
        hpc.go()
        hpc.wait(lambda: any(said and "left the queue" in said[0].text for said in reads))
    assert hpc.end(job).exit_code == 0


def test_a_killed_job_that_ran_unheard_and_lost_its_folder_is_not_submit_failed(hpc, monkeypatch):
    reads = []

    async def hidden(*_):
        reads.append(hpc.of(job, Remark)[-1:])
        return b""

    job = hpc.spec().job
    with monkeypatch.context() as patch:
        patch.setattr(type(hpc.dispatcher._hosts.local), "read_status", hidden)
        hpc.submit(f'rm -r "$CYLC_TASK_LOG_DIR"; {COUNT_RUN}; sleep 300', job=job)
        hpc.wait((hpc.there / "runs").exists)
        hpc.kill(job)
        hpc.wait(
            lambda: (
                hpc.of(job, Lost)
                or any(said and "left the queue" in said[0].text for said in reads)
            )
        )
    assert not hpc.of(job, Lost)
    assert hpc.end(job).exit_code == 143


def test_a_queued_job_that_has_lost_its_folder_is_killed_with_no_wait(hpc, monkeypatch):
    monkeypatch.setattr(batch, "HIDDEN_FILE_SECONDS", math.inf)
    job = hpc.submit(directives=HELD)
    hpc.first(job, Accepted)
    shutil.rmtree(hpc.there / f"log/job/{job}")
    hpc.kill(job)
    assert hpc.end(job).cause == "cancel"


def test_a_kill_that_was_taken_and_did_nothing_is_sent_again(hpc, commands, monkeypatch):
    monkeypatch.setattr(batch, "KILL_PATIENCE_SECONDS", 0)
    job = hpc.submit(directives=HELD)
    hpc.first(job, Accepted)
    commands.wrap("scancel", "true")
    hpc.kill(job)
    assert "has not yet" in hpc.first(job, Killed).error
    commands.wrap("scancel")
    assert hpc.end(job).cause == "cancel"


def test_a_refusal_that_is_untrue_does_not_let_the_job_run(hpc, commands, cluster):
    commands.wrap("sbatch", "real >/dev/null; echo 'sbatch: error: invalid partition' >&2; exit 1")
    job = hpc.submit(COUNT_RUN, directives=HELD)
    assert isinstance(hpc.end(job), Refused)
    cluster.run("scontrol", "release", cluster.run("squeue", "-h", "-o%i").strip())
    wait_until(lambda: not cluster.run("squeue", "-h"), "an empty queue")
    assert not (hpc.there / "runs").exists()


def test_an_end_is_heard_while_a_query_hangs(hpc, commands):
    job = hpc.submit(AWAIT_GO)
    hpc.first(job, Started)
    commands.wrap("squeue", f"until [[ -e {commands.folder}/go ]]; do sleep 0.05; done; real")
    asked = commands.count("squeue")
    hpc.poll(job)
    hpc.wait(lambda: commands.count("squeue") > asked)
    hpc.go()
    assert hpc.end(job).exit_code == 0
    (commands.folder / "go").touch()


def test_another_login_nodes_batch_system_proves_nothing_by_not_knowing_a_job(hpc, commands):
    job = hpc.submit(AWAIT_GO)
    hpc.first(job, Started)
    hpc.stop()
    commands.wrap("squeue", "true")
    address = hpc.first(job, Accepted).address
    settings = {**address.settings, "ssh command": "false", "ssh transport": "openssh"}
    hpc.start()
    hpc.adopt(hpc.known(job, address=address._replace(sent_from="login1", settings=settings)))
    assert "not submitted this way" in hpc.first(job, Remark, kind="doubt").text
    hpc.go()
    assert hpc.end(job).exit_code == 0


def test_a_failure_that_left_processes_waits_for_the_batch_system_to_end_them(hpc):
    """As the wrapper of release 0.1.0 records it."""
    job = hpc.submit(AWAIT_GO)
    hpc.first(job, Started)
    hpc.append_status(job, "CYLC_JOB_EXIT=ERR\n")
    hpc.poll(job)
    assert hpc.first(job, Polled, request="p").state == "running"
    hpc.go()
    assert hpc.end(job).cause == "ERR"


def test_old_and_new_jobs_of_a_changed_platform_ask_their_own_batch_systems(hpc, cluster, tmp_path):
    old = hpc.submit(directives=HELD)
    hpc.first(old, Accepted)
    other = Commands(tmp_path / "other", cluster)
    other.wrap("squeue", "true")
    hpc.platforms["hpc"] = local_platform("hpc", "slurm", **other.settings)
    hpc.call(hpc.dispatcher.reconfigure)
    new = hpc.submit(directives=HELD)
    hpc.first(new, Accepted)
    hpc.poll(old, new)
    states = [hpc.first(job, Polled, request="p").state for job in (old, new)]
    assert states == ["submitted", "unknown"]
