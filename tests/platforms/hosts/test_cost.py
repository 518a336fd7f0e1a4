"""What a job costs, counted."""

import pytest

from platforms.follow import watcher
from platforms.hosts.agent_host import AgentHost
from platforms.job import ReadStatus
from platforms.model import Message, Started
from tests.support.dispatch import AWAIT_GO


@pytest.fixture
def reads(far_rig, monkeypatch):
    """The jobs whose status files have been asked for, on a host that is already connected."""
    monkeypatch.setattr(watcher, "SWEEP_SECONDS", 600)
    far_rig.end(far_rig.submit())
    asked, read_status = [], AgentHost.read_status

    def counted(host, job, offset):
        asked.append(job)
        return read_status(host, job, offset)

    monkeypatch.setattr(AgentHost, "read_status", counted)
    return asked


def test_a_short_status_file_comes_with_its_bell(far_rig, reads):
    job = far_rig.submit()
    assert far_rig.end(job).exit_code == 0
    assert far_rig.kinds(job) == ["Routed", "Accepted", "Started", "Exited"]
    assert reads == []


def test_a_long_status_file_is_asked_for(far_rig, reads):
    job = far_rig.submit(f"cylc message {'x' * 1000}")
    assert far_rig.end(job).exit_code == 0
    assert far_rig.first(job, Message).text == "x" * 1000
    assert set(reads) == {job}


def test_a_bell_that_was_overtaken_by_a_read_repeats_nothing(far_rig, reads):
    job = far_rig.submit(AWAIT_GO)
    far_rig.first(job, Started)
    older = (far_rig.folder(job) / "job.status").read_bytes()[:40]
    far_rig.call(far_rig.dispatcher._jobs[job].post, ReadStatus(older))
    far_rig.wait(lambda: reads)
    far_rig.go()
    assert far_rig.end(job).exit_code == 0
    assert len(far_rig.of(job, Started)) == 1


def test_a_plain_job_reads_no_code_for_rose_or_grants(rig):
    job = rig.submit("declare -F")
    assert rig.end(job).exit_code == 0
    assert "weir_main" in rig.out(job)
    assert not any(name in rig.out(job) for name in ("rose", "prolog", "weir_pin"))
