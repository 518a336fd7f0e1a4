"""On a real Slurm, a task's job is its own: no array, enclosing job or reused ID reaches it."""

import shutil

import pytest

from platforms.files.route_files import RouteFiles
from platforms.model import Accepted, Killed, Message, Refused, Routed, Started
from platforms.runners.slurm import Slurm
from tests.support.dispatch import AWAIT_GO, Rig, local_platform

ENOUGH = Slurm.smallest_array
HELD = {"--hold": ""}


@pytest.fixture
def cluster(shared_cluster, tmp_path, monkeypatch):
    for name, value in {**shared_cluster.environment, "HOME": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    yield shared_cluster
    shared_cluster.clear()


@pytest.fixture
def hpc(cluster, tmp_path):
    with Rig(tmp_path, local_platform("hpc", "slurm")) as rig:
        rig.platform = "hpc"
        yield rig


@pytest.fixture
def with_arrays(hpc):
    hpc.platforms["hpc"] = local_platform("hpc", "slurm", job_arrays=True)
    return hpc


def live(cluster):
    return set(cluster.run("squeue", "-hr", "-o%i").split())


def ids_of(hpc, jobs):
    return [hpc.first(job, Accepted).runner_id for job in jobs]


def cancel_first_and_last(hpc, last_does):
    """The first job cancels itself by name. Returns the jobs, once all have started."""
    script = f"""{AWAIT_GO}
        case $CYLC_TASK_NAME in
        t1) scancel --name "$SLURM_JOB_NAME" ;;
        t{ENOUGH}) {last_does}; cylc message done ;;
        esac
        sleep 300"""
    jobs = hpc.submit_many(ENOUGH, script)
    for job in jobs:
        hpc.first(job, Started)
    hpc.go()
    assert hpc.end(jobs[0]).cause == "cancel"
    return jobs


def running(cluster):
    return set(cluster.run("squeue", "-hr", "-tRUNNING", "-o%i").split())


def test_a_job_that_cancels_itself_by_id_or_by_name_hits_no_other(hpc, cluster):
    jobs = cancel_first_and_last(hpc, 'scancel "$SLURM_JOB_ID"')
    assert hpc.end(jobs[-1]).cause == "cancel"
    assert running(cluster) == set(ids_of(hpc, jobs[1:-1]))


def test_no_element_has_the_id_or_the_name_of_its_array(with_arrays, cluster):
    jobs = cancel_first_and_last(with_arrays, 'scancel "$SLURM_JOB_ID"')
    with_arrays.first(jobs[-1], Message)
    ids = ids_of(with_arrays, jobs)
    assert "_" in ids[0]
    assert running(cluster) >= set(ids[1:-1])


def test_jobs_and_their_steps_see_no_array_unless_the_site_asks_for_arrays(hpc):
    show = "echo ${SLURM_JOB_NAME%%.*} ${!SLURM_ARRAY_@}"
    jobs = hpc.submit_many(ENOUGH, f"cylc message \"$({show}), $(srun bash -c '{show}')\"")
    assert [hpc.first(job, Message).text for job in jobs] == [f"{j.task}, {j.task}" for j in jobs]


def test_an_element_sees_its_own_name_and_no_array(with_arrays):
    jobs = with_arrays.submit_many(ENOUGH, 'cylc message "${SLURM_JOB_NAME%%.*}${!SLURM_ARRAY_*}"')
    assert "_" in ids_of(with_arrays, jobs)[0]
    assert [with_arrays.first(job, Message).text for job in jobs] == [job.task for job in jobs]


def test_a_waiting_array_is_listed_by_its_tasks_and_leaves_no_spare(with_arrays, cluster):
    jobs = with_arrays.submit_many(ENOUGH, directives=HELD)
    ids = ids_of(with_arrays, jobs)
    assert "_" in ids[0]
    rows = cluster.run("squeue", "-hr", "-o%i %j").splitlines()
    assert {row.partition(".")[0] for row in rows} == {
        f"{runner_id} {job.task}" for runner_id, job in zip(ids, jobs, strict=True)
    }


def test_a_tasks_own_array_is_refused(hpc, cluster):
    refusal = hpc.first(hpc.submit(directives={"-a": "1-3"}), Refused)
    assert "use a task parameter" in refusal.reason
    assert not live(cluster)


def test_a_scheduler_inside_a_job_passes_nothing_of_it_on(hpc, cluster, tmp_path, monkeypatch):
    outer = tmp_path / "outer"
    request = ("--ntasks=3", "--mem-per-cpu=0", "--array=4", f"--output={outer}")
    cluster.run("sbatch", "--wait", *request, "--wrap", "env | grep ^SLURM")
    for line in [*outer.read_text().splitlines(), "CUDA_VISIBLE_DEVICES=3"]:
        monkeypatch.setenv(*line.split("=", 1))
    hpc.restart()
    script = 'cylc message "$(srun echo step 2>&1) ${CUDA_VISIBLE_DEVICES-}"'
    job = hpc.submit(script, directives={"--cpus-per-task": "2"})
    assert hpc.first(job, Message).text.split() == ["step"]


def test_a_directive_beats_a_variable_and_other_variables_still_count(hpc, cluster, monkeypatch):
    monkeypatch.setenv("SBATCH_TIMELIMIT", "1")
    monkeypatch.setenv("SBATCH_MEM_PER_CPU", "7")
    monkeypatch.setenv("SBATCH_PARTITION", "urgent")
    hpc.restart()
    script = "#PBS -l walltime=2:00:00"
    job = hpc.submit(script, time_limit_seconds=300, directives={**HELD, "--mem": "9"})
    shown = cluster.show(hpc.first(job, Accepted).runner_id)
    fields = ("TimeLimit", "MinMemoryNode", "Partition")
    assert [shown[each] for each in fields] == ["00:05:00", "9M", "urgent"]


def test_an_id_that_slurm_gives_out_again_is_neither_followed_nor_killed(hpc, cluster):
    job = hpc.submit(directives=HELD)
    runner_id = hpc.first(job, Accepted).runner_id
    hpc.stop()
    cluster.forget_jobs(next_id=runner_id)
    other = cluster.run("sbatch", "--parsable", "--hold", "--wrap", "true").strip()
    assert other == runner_id
    hpc.restart()
    hpc.kill(job)
    assert hpc.first(job, Killed).error == ""
    assert live(cluster) == {other}


@pytest.mark.parametrize("count", [1, ENOUGH])
def test_a_job_whose_files_went_from_its_host_is_found_and_not_sent_again(with_arrays, count):
    hpc = with_arrays
    jobs = hpc.submit_many(count, directives=HELD)
    job, runner_id = jobs[-1], ids_of(hpc, jobs)[-1]
    routed = hpc.first(job, Routed).address
    hpc.stop()
    shutil.rmtree(hpc.folder(job))
    RouteFiles(str(hpc.run_dir)).write(job, routed)
    hpc.forget(job)
    hpc.start()
    hpc.adopt(hpc.known(job, address=routed), *map(hpc.known, jobs[:-1]))
    assert hpc.first(job, Accepted).runner_id == runner_id
    hpc.kill(job)
    assert hpc.end(job).cause == "cancel"
