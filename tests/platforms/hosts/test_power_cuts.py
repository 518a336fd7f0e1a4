"""A local job that may have started before a power cut is not sent again under its number."""

import os

import pytest

from platforms.hosts import localhost
from platforms.model import Exited, KnownJob, Voided
from tests.support.dispatch import COUNT_RUN, Rig, local_platform


@pytest.fixture
def synced(monkeypatch):
    """Each path that was synced, with the job logs that there were at the time."""
    found, fsync = {}, os.fsync

    def note(descriptor):
        path = os.readlink(f"/proc/self/fd/{descriptor}")
        root = path.partition("/.service")[0].partition("/log/job")[0]
        logs = [folder for folder, _, names in os.walk(root) if "job.out" in names]
        found.setdefault(path, logs)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", note)
    return found


def prepared(rig):
    """A job that is in the database, and has left nothing on the disk."""
    return KnownJob(rig.spec(COUNT_RUN), None, None, None, False, None, 0)


def test_the_boot_is_synced_before_any_plain_job_and_owners_after(rig, synced):
    jobs = rig.submit_many(5)
    rig.wait(lambda: all(str(rig.folder(job) / "owner") in synced for job in jobs))
    assert synced[f"{rig.run_dir}/.service/boot"] == synced[f"{rig.run_dir}/.service"] == []
    assert not any(path.endswith("/claim") for path in synced)


def test_a_purged_boot_file_is_put_back_first(rig, synced):
    first = rig.submit()
    rig.end(first)
    (rig.run_dir / ".service/boot").unlink()
    synced.clear()
    rig.end(rig.submit())
    assert synced[f"{rig.run_dir}/.service/boot"] == [str(rig.folder(first))]


@pytest.mark.parametrize("platform, is_shared", [("other", False), ("localhost", True)])
def test_other_claims_are_synced_before_their_jobs_start(
    tmp_path, synced, monkeypatch, platform, is_shared
):
    monkeypatch.setattr(localhost, "is_network_filesystem", lambda _: is_shared)
    with Rig(tmp_path, local_platform("other")) as rig:
        job = rig.submit(platform=platform)
        rig.end(job)
    assert synced[str(rig.folder(job) / "claim")] == []


@pytest.mark.parametrize("text", ["1 another-boot\n", "", "2 of a later release\n"])
def test_after_a_reboot_a_missing_claim_proves_nothing(tmp_path, text):
    with Rig(tmp_path) as rig:
        rig.stop()
        (rig.run_dir / ".service/boot").write_text(text)
        rig.start()
        rig.adopt(lost := prepared(rig))
        new = rig.submit(COUNT_RUN)
        assert (type(rig.end(lost.spec.job)), type(rig.end(new))) == (Voided, Exited)
        assert rig.runs() == [str(new)]
        assert (rig.run_dir / ".service/boot").read_text() == text


def test_in_the_same_boot_a_job_with_no_claim_is_sent_again(rig):
    rig.end(rig.submit())
    rig.restart()
    rig.adopt(job := prepared(rig))
    assert rig.end(job.spec.job).exit_code == 0
