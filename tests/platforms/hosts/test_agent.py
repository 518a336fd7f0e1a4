"""The agent's own work: the processes that it starts, and how it reads requests."""

import os
import shlex
import shutil
from collections import Counter

import pytest

from platforms.hosts import agent_host, link, replies
from platforms.hosts.background import Process
from platforms.hosts.interface import Unreachable
from platforms.model import JobId
from tests.support.dispatch import FarRig, is_running, local_platform
from tests.support.waiting import wait_until


@pytest.fixture
def counted(tmp_path, far):
    """A rig, and a function that gives the programs that its agent has run since the last call."""
    shims, log, profile = tmp_path / "shims", tmp_path / "ran", far.home / ".bash_profile"
    shims.mkdir()
    for name in ("chmod", "link", "ln", "mkdir", "mv", "rm", "stat", "sync"):
        note = f"echo {name} >>{shlex.quote(str(log))}"
        (shims / name).write_text(f'#!/bin/sh\n{note}\nexec {shutil.which(name)} "$@"\n')
        (shims / name).chmod(0o755)

    def ran():
        names = log.read_text().split()
        log.write_text("")
        return Counter(names)

    before = profile.read_bytes()
    profile.write_bytes(before + f"PATH={shlex.quote(str(shims))}:$PATH\n".encode())
    try:
        with FarRig(tmp_path, far) as rig:
            rig.await_(rig.host("far").prepare())
            yield rig, ran
    finally:
        profile.write_bytes(before)


def launch(rig, specs):
    """Job files that ring no bell. Returns once the agent has gone on to its next request."""
    host = rig.host("far")
    outcomes = rig.await_(host.launch(rig.platforms["far"], [(spec, "true") for spec in specs]))
    rig.await_(rig.await_(host.link()).identify())
    return outcomes


def test_setting_up_takes_no_process_for_each_of_weirs_files(counted):
    _, ran = counted
    programs = ran()
    assert programs["mkdir"] == 1
    assert programs["chmod"] + programs["mv"] <= 8


def test_a_launch_takes_three_programs_and_a_share_of_a_chmod(counted):
    rig, ran = counted
    ran()
    began = rig.await_(rig.await_(rig.host("far").link()).identify()).clock
    for _ in range(5):
        launch(rig, [rig.spec()])
    seconds = rig.await_(rig.await_(rig.host("far").link()).identify()).clock - began
    programs = ran()
    assert programs.pop("chmod") <= seconds + 2
    assert programs == {"mkdir": 5, "sync": 5, "ln": 5}


def test_a_large_launch_is_answered_in_part_and_leaves_the_rest_untouched(far_rig):
    far_rig.await_(far_rig.host("far").prepare())
    specs = [far_rig.spec() for _ in range(agent_host.LAUNCHED_AT_ONCE + 1)]
    outcomes = launch(far_rig, specs)
    assert [type(each) for each in outcomes] == [Process] * (len(specs) - 1)
    assert not far_rig.folder(specs[-1].job).exists()


def test_launched_jobs_become_executable_and_nn_leads_to_the_latest(far_rig):
    host = far_rig.host("far")
    far_rig.await_(host.prepare())
    firsts = [JobId("1", name, 1) for name in "abcde"]
    seconds = [JobId("1", name, 2) for name in "bcde"]
    for jobs in (firsts, seconds):
        launch(far_rig, [far_rig.spec(job=job) for job in jobs])
    far_rig.await_(host.close())
    files = [far_rig.folder(job) / "job" for job in (*firsts, *seconds)]
    links = [far_rig.folder(job).parent / "NN" for job in firsts]
    wait_until(lambda: all(os.access(file, os.X_OK) for file in files), "executable job files")
    wait_until(lambda: all(each.is_symlink() for each in links), "the links")
    assert list(map(os.readlink, links)) == ["01", "02", "02", "02", "02"]


def test_silence_in_a_long_request_ends_the_agent(rig, monkeypatch):
    code = link.compact_script(*link.AGENT_FILES)
    hasty = code.replace('read -r -t "$SILENCE_SECONDS" ||', "read -r -t 0.1 ||")
    monkeypatch.setattr(link, "compact_script", lambda *_: hasty)
    monkeypatch.setattr(link, "HEARTBEAT_SECONDS", 600)
    agent = rig.await_(link.Link.open(local_platform(), "localhost"))
    rig.call(agent._send, b"9 now ping 5000\nthe start")
    with pytest.raises(Unreachable, match="the connection ended"):
        rig.await_(agent.identify())
    rig.await_(agent.close())


def test_the_timer_of_long_requests_is_replaced_and_ends_with_the_agent(rig):
    agent = rig.await_(link.Link.open(local_platform(), "localhost"))

    def timer():
        words = ["", "", f"echo $! # {'x' * 200}"]
        return int(rig.await_(agent.call("run", words, replies.captured)).stdout)

    first = timer()
    assert timer() == first
    os.kill(first, 9)
    wait_until(lambda: not is_running(first), "the timer's end")
    second = timer()
    assert second != first
    rig.await_(agent.close())
    wait_until(lambda: not is_running(second), "the timer's end")


def test_a_request_that_cannot_be_encoded_leaves_the_link_whole(rig):
    agent = rig.await_(link.Link.open(local_platform(), "localhost"))
    with pytest.raises(UnicodeEncodeError):
        rig.await_(agent.call("ping", ["\ud800"], replies.nothing))
    assert rig.await_(agent.identify()).machine == os.uname().nodename
    rig.await_(agent.close())
