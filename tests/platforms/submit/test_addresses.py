"""A job is found again by what was stored with it, and by its route file."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from platforms.doubt import Doubt
from platforms.files.route_files import RouteFiles
from platforms.model import (
    Accepted,
    Exited,
    JobAddress,
    JobId,
    Killed,
    Lost,
    Polled,
    Refused,
    Remark,
    Routed,
    Started,
    Voided,
)
from tests.support.dispatch import AWAIT_GO, COUNT_RUN, is_running, local_platform

JOB = JobId("1", "a", 1)
ADDRESS = JobAddress("hpc", "login1", "slurm", "7", "hpc", "here", hosts=("login2",))
CHANGES = {
    "removed": lambda _: None,
    "local": lambda _: local_platform("far"),
    "runner": lambda far: replace(far, job_runner="slurm"),
    "hosts": lambda far: replace(far, hosts=("localhost",)),
    "target": lambda far: replace(far, install_target="localhost"),
    "login": lambda far: replace(far, settings={"ssh command": "false"}),
}


def submit_again(rig, job, **changes):
    """As after going back to a backup that is older than the job."""
    rig.stop()
    rig.forget(job)
    rig.start()
    rig.call(rig.dispatcher.submit, replace(rig.specs[job], **changes))


@pytest.mark.parametrize("change", CHANGES)
def test_a_job_is_followed_and_killed_whatever_the_site_file_says_now(far_rig, change):
    job = far_rig.submit("sleep 300")
    far_rig.first(job, Started)
    far_rig.platforms["far"] = CHANGES[change](far_rig.platforms["far"])
    far_rig.restart()
    far_rig.poll(job)
    assert far_rig.first(job, Polled).state == "running"
    far_rig.kill(job)
    assert far_rig.first(job, Killed).error == ""
    assert far_rig.end(job).cause == "TERM"


def test_a_mended_login_is_used_when_the_stored_one_no_longer_works(far_rig, far, tmp_path):
    working = far_rig.platforms["far"]
    config = shutil.copy(far.config, tmp_path / "old_config")
    far_rig.platforms["far"] = replace(working, settings={"ssh command": f"ssh -F {config}"})
    job = far_rig.submit(AWAIT_GO)
    far_rig.first(job, Started)
    config.unlink()
    far_rig.platforms["far"] = working
    far_rig.restart()
    far_rig.go()
    assert far_rig.end(job).exit_code == 0


def test_this_machine_reads_the_end_of_a_job_whose_host_is_down(far_rig, far):
    far_rig.platforms["far"] = replace(far_rig.platforms["far"], install_target="localhost")
    far_rig.there = far_rig.run_dir
    job = far_rig.submit(f"{AWAIT_GO}; exit 3")
    far_rig.first(job, Started)
    far.link.refuse()
    far_rig.first(job, Remark, kind="unreachable")
    far_rig.go()
    assert far_rig.end(job).exit_code == 3


def test_a_job_that_never_arrived_is_voided_if_its_platform_has_changed(far_rig):
    far_rig.commits.clear()
    job = far_rig.submit(COUNT_RUN)
    far_rig.first(job, Routed)
    far_rig.platforms["far"] = local_platform("far")
    far_rig.commits.set()
    far_rig.restart()
    assert far_rig.end(job) == Voided(job)


@pytest.mark.parametrize(("first", "second"), [("far", "localhost"), ("localhost", "far")])
def test_after_a_backup_a_job_is_found_where_it_went_before(far_rig, first, second):
    job = far_rig.submit(platform=first)
    far_rig.end(job)
    pid = far_rig.first(job, Accepted).runner_id
    submit_again(far_rig, job, platform=second)
    accepted = far_rig.first(job, Accepted)
    assert (accepted.platform, accepted.runner_id) == (first, pid)
    assert far_rig.end(job).exit_code == 0


def test_after_a_backup_a_refused_job_does_not_run_since_its_retry_may_have(far_rig, far):
    far.link.refuse()
    job = far_rig.submit(COUNT_RUN)
    refusal = far_rig.end(job)
    far.link.heal()
    submit_again(far_rig, job)
    assert isinstance(refusal, Refused) and far_rig.end(job) == refusal


def test_a_job_whose_folder_went_before_its_acceptance_was_stored_is_not_sent_again(rig):
    rig.platforms["near"] = local_platform("near")
    job = rig.submit(f"{COUNT_RUN}; {AWAIT_GO}", "near")
    rig.wait((rig.there / "runs").exists)
    routed = rig.first(job, Routed).address
    rig.stop()
    shutil.rmtree(rig.folder(job))
    shutil.rmtree(rig.there / ".service/started")
    rig.start()
    rig.adopt(rig.known(job, address=routed, accepted=False, started_at=None))
    assert "may be running" in rig.first(job, Remark, kind="doubt").text
    rig.go()
    rig.forget(job)
    assert rig.runs() == [str(job)]


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_job_that_lost_its_folder_before_its_acceptance_was_stored_is_adopted(site, has_ended):
    job = site.submit(f"{COUNT_RUN}; {AWAIT_GO}")
    pid = site.first(job, Accepted).runner_id
    site.first(job, Started)
    site.wait((site.there / "runs").exists)
    routed = next((each.address for each in site.of(job, Routed)), None)
    if has_ended:
        site.go()
        site.wait(lambda: not is_running(pid))
    site.stop()
    shutil.rmtree(site.folder(job))
    site.forget(job)
    site.start()
    site.adopt(site.known(job, address=routed))
    assert site.first(job, Accepted).runner_id == pid
    site.go()
    assert isinstance(site.end(job), Lost if has_ended else Exited)
    assert site.runs() == [str(job)]


def test_a_list_of_started_jobs_of_format_1_is_read(rig):
    sample = Path(__file__).with_name("released") / "format-1.started"
    shutil.copy(sample, rig.there / ".service/started/1@node1")
    host = rig.host("localhost")
    owners = [rig.await_(host.evidence(JobId("1", name, 1))).owner for name in ("a", "b", "a.")]
    assert owners == ["4242 77 boot node1\n", None, None]


def test_a_plain_job_needs_no_commit_and_no_route_file(rig):
    rig.commits.clear()
    job = rig.submit()
    assert rig.end(job).exit_code == 0
    assert rig.kinds(job) == ["Accepted", "Started", "Exited"]
    assert not (rig.folder(job) / "route").exists()


def test_the_last_whole_record_of_a_route_file_counts(tmp_path):
    files, path = RouteFiles(str(tmp_path)), tmp_path / "log/job/1/a/01/route"
    assert files.read(JOB) is None
    files.write(JOB, ADDRESS, first=True)
    with path.open("a") as file:
        file.write('\n1 sent {"platform":"cut sh')
    assert files.read(JOB) == ADDRESS
    for record in (Refused(JOB, "two\nlines", "hpc"), Voided(JOB)):
        files.write(JOB, record)
        assert files.read(JOB) == record
    with pytest.raises(FileExistsError):
        files.write(JOB, ADDRESS, first=True)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("2 sent {}", 'format is "2"'),
        ("1 sent [", "Expecting"),
        ("1 x", "damaged"),
        ('1 refused [null, "hpc"]', "Expected `str`"),
    ],
)
def test_a_route_file_that_cannot_be_read_is_doubt(tmp_path, line, problem):
    path = tmp_path / "log/job/1/a/01/route"
    path.parent.mkdir(parents=True)
    path.write_text(f"{line}\t.\n")
    with pytest.raises(Doubt, match=problem):
        RouteFiles(str(tmp_path)).read(JOB)


def test_a_route_file_of_format_1_is_read(tmp_path):
    path = tmp_path / "log/job/1/a/01/route"
    path.parent.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("released") / "format-1.route", path)
    address = RouteFiles(str(tmp_path)).read(JOB)
    assert address == ADDRESS._replace(name="a.1.01.flow", settings={"ssh command": "ssh"})
