"""The Slurm runner against two real clusters of one site."""

import pytest

from platforms.runners.base import Ended, Gone, Pending, Running, Submitted
from tests.support.batch import Batch
from tests.support.slurm import SlurmCluster, SlurmSite
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def home():
    with (
        SlurmSite() as site,
        SlurmCluster(nodes=1, site=site) as home,
        SlurmCluster(nodes=1, site=site, name="east"),
    ):
        wait_until(lambda: home.run("sinfo", "--clusters=east", check=False), "the other cluster")
        yield home


def batch_on(home, folder, **settings):
    return Batch("slurm", folder, environment=home.environment, enter=home.enter, **settings)


def test_jobs_with_the_same_number_on_two_clusters_are_told_apart(home, tmp_path):
    batch = batch_on(home, tmp_path)
    near = batch.accepted(batch.job(directives={"--hold": ""}))
    job = batch.job("sleep 600", directives={"--clusters": "east"})
    far = batch.accepted(job)
    assert far.endswith(";east")
    twin = f"{near};east"
    batch.reaches(far, Running())
    assert wait_until(lambda: batch.starts(job), "the start") == [f"{far} 0"]
    assert batch.find(job) == Submitted(far)
    states = batch.poll(near, far, "999;east")
    assert states == {near: Pending("JobHeldUser"), far: Running(), "999;east": Gone()}
    assert batch.kill(far, twin) == {}
    assert batch.reaches(far, Ended).cause == "cancel"
    assert batch.poll(near, "999;east") == {near: Pending("JobHeldUser"), "999;east": Gone()}


@pytest.mark.parametrize("way", ["template", "SLURM_CLUSTERS", "SBATCH_CLUSTERS"])
def test_the_cluster_may_be_chosen_outside_the_directives(home, tmp_path, way):
    template = "sbatch -M east %(job)s" if way == "template" else None
    batch = batch_on(home, tmp_path, job_runner_command_template=template)
    if way != "template":
        batch.environment[way] = "east"
    job = batch.job()
    runner_id = batch.accepted(job)
    assert runner_id.endswith(";east")
    batch.reaches(runner_id, Ended)
    assert batch.starts(job) == [f"{runner_id} 0"]
    assert batch.find(job) == Submitted(runner_id)
