"""A damaged reply breaks the link, and is never taken for an answer."""

import pytest

from platforms.hosts import link
from platforms.hosts.background import Life, Process
from platforms.hosts.interface import Unreachable
from platforms.model import Started
from tests.support.dispatch import AWAIT_GO, COUNT_RUN


def without_its_line(data):
    return b"".join(line for line in data.splitlines(True) if b"5:alive" not in line)


DAMAGE = {
    "a newline": lambda data: data.replace(b"5:alive", b"5:ali\nve"),
    "a cut": lambda data: data.replace(b"5:alive", b"4:gone"),
    "another word": lambda data: data.replace(b"5:alive", b"5:olive"),
    "another count": lambda data: data.replace(b"5:alive", b"9:alive"),
    "a broken marker": lambda data: data.replace(b"weir-", b"we\nir-", 1),
    "a lost line": without_its_line,
}


def damage_once(agent, sign, damage):
    """Returns a list that holds the output that was damaged."""
    take, damaged = agent._stream.read, []

    async def read():
        data = await take()
        if sign in data and not damaged:
            damaged.append(data)
            return damage(data) or b"\n"
        return data

    agent._stream.read = read
    return damaged


@pytest.fixture
def running(far_rig, monkeypatch):
    monkeypatch.setattr(link, "HEARTBEAT_SECONDS", 1.0)
    job = far_rig.submit(f"{COUNT_RUN}; {AWAIT_GO}")
    far_rig.first(job, Started)
    return job


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_running_job_carries_on(far_rig, running, damage):
    host = far_rig.host("far")
    process = Process.parse((far_rig.folder(running) / "owner").read_text())
    agent = far_rig.await_(host.link())
    damage_once(agent, b"5:alive", damage)
    # The read that is under way is the real one.
    far_rig.await_(agent.identify())
    with pytest.raises(Unreachable, match="garbled"):
        far_rig.await_(host.probe(running, process))
    assert far_rig.await_(host.probe(running, process)) is Life.ALIVE
    far_rig.go()
    assert far_rig.end(running).exit_code == 0
    assert far_rig.runs() == [str(running)]


def test_a_long_reply_that_loses_some_bytes_is_not_believed(far_rig, running):
    far_rig.append_status(running, "PADDING=" + "x" * 3_000 + "LOST" + "x" * 3_000 + "\n")
    far_rig.stop()
    far_rig.start()
    host = far_rig.host("far")
    agent = far_rig.await_(host.link())
    damage_once(agent, b"LOST", lambda data: data.replace(b"LOST", b""))
    far_rig.await_(agent.identify())
    with pytest.raises(Unreachable, match="garbled"):
        far_rig.await_(host.read_status(running, 0))
    far_rig.restart()
