"""What a purge takes from a run directory is put back."""

import shutil
from dataclasses import replace

import pytest

from platforms.model import JobId, Message, Refused, Started
from tests.support.dispatch import AWAIT_GO

AWAIT_END = AWAIT_GO.replace("/go", "/end")


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.mark.parametrize("name", ["", "bin/tool", "bin", ".service", ".service/lib/job.sh"])
def test_the_next_job_finds_all_that_it_needs(far_rig, far, name):
    (far_rig.run_dir / "bin").mkdir()
    (far_rig.run_dir / "bin/tool").write_text("cylc message found")
    (far_rig.run_dir / "bin/tool").chmod(0o755)
    first = far_rig.submit("touch file")
    far_rig.end(first)
    logins = far.logins
    remove(far_rig.there / name)
    job = far_rig.submit("tool")
    assert far_rig.end(job).exit_code == 0
    assert far_rig.first(job, Message).text == "found"
    assert far.logins == logins


@pytest.mark.parametrize("name", ["lib/job.sh", "bin", "bells", "run-key"])
def test_so_it_does_on_the_schedulers_machine(rig, name):
    key = (rig.run_dir / ".service/run-key").read_text()
    remove(rig.run_dir / ".service" / name)
    assert rig.end(rig.submit("cylc message hello")).exit_code == 0
    assert (rig.run_dir / ".service" / name).exists()
    assert (rig.run_dir / ".service/run-key").read_text() == key


def test_a_purged_symlink_dir_is_made_again(far_rig, tmp_path):
    scratch = tmp_path / "scratch"
    far_rig.platforms["far"] = replace(far_rig.platforms["far"], symlink_dirs={"log": str(scratch)})
    far_rig.end(far_rig.submit())
    shutil.rmtree(scratch)
    job = far_rig.submit()
    assert far_rig.end(job).exit_code == 0
    assert far_rig.folder(job).resolve().is_relative_to(scratch)


def test_a_running_job_gets_its_files_back(site):
    job = site.submit(f"{AWAIT_GO}; cylc message hello")
    site.first(job, Started)
    command = site.there / ".service/bin/cylc"
    command.unlink()
    site.wait(command.exists)
    site.go()
    assert site.end(job).exit_code == 0


def test_a_folder_that_another_run_has_taken_meanwhile_is_not_used(far_rig):
    far_rig.end(far_rig.submit())
    (far_rig.there / ".service/run-key").write_text("another\n")
    job = far_rig.submit()
    end = far_rig.end(job)
    assert isinstance(end, Refused) and "belongs to another run" in end.reason
    assert not far_rig.folder(job).exists()


def test_a_job_whose_folder_was_removed_still_reports(site):
    job = site.submit(f"cylc message before; {AWAIT_GO}; cylc message after; {AWAIT_END}")
    site.first(job, Message)
    site.stop()
    shutil.rmtree(site.there / "log/job")
    site.restart()
    site.go()
    site.first(job, Message, text="after")
    site.restart()
    (site.there / "end").touch()
    assert site.end(job).exit_code == 0
    assert [each.text for each in site.of(job, Message)] == ["before", "after"]


def test_a_job_with_no_folder_can_be_made_void(site):
    host, job = site.host(site.platform), JobId("2", "unsent", 1)
    assert site.await_(host.void(job)).void
    assert (site.folder(job) / "owner").is_dir()
