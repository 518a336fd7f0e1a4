"""A job's files are read past a file system's caches, and are on disk before they are relied on."""

import os
import shlex
from dataclasses import replace

import pytest

from platforms.hosts.interface import Evidence, HostError
from platforms.model import JobId
from tests.support.cached_mount import cached_mount
from tests.support.dispatch import FarRig

JOB = JobId("1", "a", 1)


@pytest.fixture
def cached(tmp_path, far):
    """A rig whose job folders are behind sshfs, and where those really are."""
    rig = FarRig(tmp_path, far)
    rig.platforms["far"] = replace(rig.platforms["far"], install_target="localhost")
    with cached_mount(tmp_path / "real", rig.run_dir / "log/job"), rig:
        yield rig, tmp_path / "real" / str(JOB)


@pytest.mark.parametrize("name", ["localhost", "far"])
def test_what_another_machine_wrote_is_seen_at_once(cached, name):
    rig, folder = cached
    host = rig.host(name)
    assert rig.await_(host.evidence(JOB)) == Evidence(None, None, None)
    folder.mkdir(parents=True)
    (folder / "claim").touch()
    assert rig.await_(host.evidence(JOB)) == Evidence("", None, None)
    assert rig.await_(host.read_status(JOB, 0)) == b""
    (folder / "owner").touch()
    assert rig.await_(host.void(JOB)) == Evidence("", None, "")
    for text in ("one\n", "one\ntwo\n"):
        for file in ("owner", "receipt", "job.status"):
            (folder / file).write_text(text)
        assert rig.await_(host.evidence(JOB)) == Evidence("", text, text)
        assert rig.await_(host.read_status(JOB, 0)) == text.encode()


@pytest.mark.parametrize("name", ["owner", "job.status"])
def test_a_file_that_cannot_be_read_is_not_called_missing(site, name):
    host = site.host(site.platform)
    site.await_(host.prepare())
    site.folder(JOB).mkdir(parents=True)
    (site.folder(JOB) / name).symlink_to(name)
    with pytest.raises(HostError, match="symbolic links"):
        site.await_(host.evidence(JOB) if name == "owner" else host.read_status(JOB, 0))


def test_an_owner_that_exists_and_cannot_be_seen_is_not_called_missing(site):
    host = site.host(site.platform)
    site.await_(host.prepare())
    site.folder(JOB).mkdir(parents=True)
    (site.folder(JOB) / "owner").symlink_to("nowhere")
    with pytest.raises(HostError, match="cannot be read yet"):
        site.await_(host.void(JOB))


def test_staging_makes_the_status_file_and_no_output(site):
    host = site.host(site.platform)
    site.await_(host.prepare())
    assert site.await_(host.stage([(site.spec(job=JOB), "text")])) == [None]
    assert sorted(os.listdir(site.folder(JOB))) == ["job", "job.status"]


def test_the_agent_syncs_the_claims_of_a_batch_with_one_process(tmp_path, far):
    log, profile = tmp_path / "synced", far.home / ".bash_profile"
    (tmp_path / "sync").write_text(f'#!/bin/bash\necho "$*" >>{shlex.quote(str(log))}\n')
    (tmp_path / "sync").chmod(0o755)
    before = profile.read_bytes()
    profile.write_bytes(before + f"PATH={shlex.quote(str(tmp_path))}:$PATH\n".encode())
    try:
        with FarRig(tmp_path, far) as rig:
            rig.await_(rig.host("far").prepare())
            jobs = [(rig.spec(), "true") for _ in range(5)]
            rig.await_(rig.host("far").launch(rig.platforms["far"], jobs))
            assert [line.count("/claim") for line in log.read_text().splitlines()[1:]] == [5]
            job = rig.submit()
            rig.wait(lambda: f"{job}/owner" in log.read_text())
    finally:
        profile.write_bytes(before)
