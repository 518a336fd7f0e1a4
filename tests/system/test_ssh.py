"""A scheduler and a real sshd, with a link that fails."""

import os
import subprocess

import pytest

from tests.support.engine import events, flow, lines, ran, wait_for_event
from tests.support.needs import require, require_root
from tests.support.netns import Namespace
from tests.support.sshd import SshHost
from tests.support.system import (
    assert_ran_once,
    far_run,
    first_jobs,
    jobs,
    members,
    ssh_platform,
    states,
    task_ids,
    until_completed,
    until_events,
    until_reason,
)
from workflow.client import Run

pytestmark = pytest.mark.long

# Retries are what would run a script twice, if a lost reply were taken for a refusal.
ON_FAR = "platform = far\nsubmission retry delays = 30*PT1S\n"
transports = pytest.mark.parametrize("transport", ["paramiko", "openssh"])


@transports
@pytest.mark.timeout(600)
def test_a_thousand_jobs_need_at_most_two_logins(weir, far, transport):
    weir.site(ssh_platform(far, f"ssh transport = {transport}"))
    script = "script = if type python3 || type python; then exit 1; fi"
    before = far.logins
    run = weir.start(flow("t<m>", f"platform = far\n{script}") + members(1000))
    until_completed(weir, run, timeout=550)
    assert far.logins - before <= 2
    assert sorted(lines(far_run(far) / "share/ran")) == sorted(first_jobs(1000))
    assert states(run) == dict.fromkeys(first_jobs(1000), "succeeded")
    assert ran(run) == []


@transports
def test_the_link_is_cut_before_during_and_after_a_batch(weir, far, gate, transport):
    weir.site(ssh_platform(far, f"ssh transport = {transport}"))
    running = gate()
    waves = ["before", "sending", "replying", "after"]
    graph = " & ".join(["first", *(f"{wave}<m>" for wave in waves)])
    runtime = f"{ON_FAR}[[after<m>]]\nscript = {running.wait}"
    run = weir.start(flow(graph, runtime) + members(15), "--pause")
    weir("trigger", "flow//1/first")
    wait_for_event(run, "1/first", "clean")
    faults = {
        "before": far.link.cut,
        "sending": lambda: far.link.cut_after(10_000, "up"),
        "replying": lambda: far.link.cut_after(300, "down"),
    }
    for done, (wave, fault) in enumerate(faults.items(), 1):
        cuts = far.link.cuts
        fault()
        Run(run).trigger(*task_ids(15, wave))
        weir.wait_until(lambda: far.link.cuts > cuts, "the cut")  # noqa: B023
        until_events(run, "clean", 1 + 15 * done)
    weir("play", "flow")
    running.until_reached(15)
    far.link.refuse()
    running.open()
    until_reason(run, "1/after0", "unreachable")
    far.link.heal()
    until_completed(weir, run)
    everything = [task for wave in waves for task in task_ids(15, wave)]
    assert_ran_once(run, far_run(far) / "share", ["1/first", *everything])


def test_a_partitioned_host_is_waited_for_and_delays_no_other(weir, gate, tmp_path):
    running = gate()
    with Namespace(cable=True) as cable, SshHost(tmp_path / "far", namespace=cable) as far:
        far.configure("ServerAliveInterval 1", "ServerAliveCountMax 3")
        weir.site(ssh_platform(far))
        runtime = f"{ON_FAR}[[old<m>]]\nscript = {running.wait}\n[[here]]\nplatform = localhost"
        run = weir.start(flow("old<m> & new<m> & here", runtime) + members(5), "--pause")
        Run(run).trigger(*task_ids(5, "old"))
        running.until_reached(5)
        until_events(run, "start", 5)
        # Only now, so that a busy machine cannot fail the first login.
        far.configure("ConnectTimeout 3")
        cable.partition()
        running.open()
        weir("play", "flow")
        wait_for_event(run, "1/here", "finish")
        until_reason(run, "1/old0", "unreachable")
        assert states(run)["1/old0/01"] == "running"
        assert sorted(lines(far_run(far) / "share/ran")) == first_jobs(5, "old")
        cable.heal()
        until_completed(weir, run)
    succeeded = [job for job, state in states(run).items() if state == "succeeded"]
    record = ran(run) + lines(far_run(far) / "share/ran")
    assert sorted(record) == sorted(succeeded)
    assert len(record) == len({job.rpartition("/")[0] for job in record}) == 11


def test_the_scheduler_is_killed_in_the_middle_of_each_batch(weir, far, gate):
    weir.site(ssh_platform(far))
    gates = {"a": gate("a"), "b": gate("b")}
    runtime = ON_FAR + "".join(f"[[to_{n}]]\nscript = {g.wait}\n" for n, g in gates.items())
    run = weir.start(flow("to_a => a<m> => to_b => b<m>", runtime) + members(50))
    for name, each in gates.items():
        each.until_reached()
        # Opening a pipe that nobody reads stops the host's agent partway through the batch.
        pipe = far_run(far) / f"log/job/1/{name}25/01/job.out"
        pipe.parent.mkdir(parents=True)
        os.mkfifo(pipe)
        each.open()
        weir.wait_until((pipe.parent / "job").exists, "the middle of the batch")
        weir.crash()
        assert (far_run(far) / f"log/job/1/{name}0/01/claim").exists()
        assert states(run)[f"1/{name}25/01"] == "preparing"
        # Moved first, or the agent could go on to give the job this pipe as its output.
        moved = pipe.rename(pipe.with_name("pipe"))
        os.close(os.open(moved, os.O_RDONLY | os.O_NONBLOCK))
        weir("play", "flow")
    until_completed(weir, run)
    tasks = ["1/to_a", "1/to_b", *task_ids(50, "a"), *task_ids(50, "b")]
    assert_ran_once(run, far_run(far) / "share", tasks)


def test_a_remote_job_steers_its_own_run(weir, far):
    weir.site(ssh_platform(far))
    runtime = """platform = far
        [[a]]
        script = '''
            cylc broadcast "$CYLC_WORKFLOW_ID" -n b -s "[environment]WORDS=it's *all* text"
            if cylc stop another; then exit 1; fi
            cylc message -- 'the data is ready'
        '''
        [[[outputs]]]
        ready = the data is ready
        [[b]]
        script = echo "$WORDS"
    """
    run = weir.start(flow("a:ready => b", runtime))
    until_completed(weir, run)
    assert "it's *all* text\n" in weir("cat-log", "flow//1/b").stdout
    weir("clean", "flow")
    assert not far_run(far).exists()


def test_commands_from_another_login_node_reach_the_scheduler(weir, far, gate):
    require_root()
    running = gate()
    weir.site(f"[platforms]\n[[localhost]]\nssh command = {far.ssh_command}")
    run = weir.install(flow("a? => b", f"[[a]]\nscript = {running.wait}"))
    # The scheduler's node: the same files under another host name, which `far` answers to.
    node = [require("unshare"), "--uts", "--net", "sh", "-c", 'hostname far && exec "$@"', "sh"]
    subprocess.run([*node, *weir.command, "play", "flow"], env=weir.env, check=True)
    wait_for_event(run, "1/a", "start")
    before = far.logins
    assert weir.json("status", "flow")["state"] == "running"
    assert weir.json("kill", "flow//1/a")["changed"] == ["1/a"]
    assert far.logins >= before + 2
    until_completed(weir, run)
    assert jobs(run)["1/a/01"].state == "failed"
    assert events(run, task="1/b") == []
