"""A run moves to another login node, or back to its backup, while its jobs run on.

The second node is a namespace with a host name, a boot ID and process IDs of its own.
"""

import shlex
import shutil
import socket
import subprocess
import uuid

import pytest

from tests.support.engine import WAITS, events, flow, let_go, lines, ran, wait_for_event
from tests.support.needs import require, require_root
from tests.support.sshd import SshHost
from workflow.client import Run

GRANTED = f"""
    [[a]]
        {WAITS}
        [[[resources]]]
            cores = 1
"""


@pytest.fixture
def first_node(weir, tmp_path):
    """This machine, as the second node reaches it."""
    with SshHost(tmp_path / "ssh", name=socket.gethostname()) as host:
        weir.site(f"""
            [platforms]
                [[localhost]]
                    ssh command = {host.ssh_command}
                    epilog = echo $HOSTNAME >> "$CYLC_WORKFLOW_RUN_DIR/epilogs"
        """)
        yield host


@pytest.fixture
def move(weir):
    """Stops the run, and plays it on the second node."""
    require_root()
    nodes = []

    def move():
        weir("stop", "--now", "flow")
        weir.wait_stopped()
        boot = weir.write("boot", f"{uuid.uuid4()}\n")
        script = f"""
            hostname login2 && mount --bind "$0" /proc/sys/kernel/random/boot_id || exit
            {shlex.join(weir.command)} play flow -N -q
        """
        command = [require("unshare"), "--uts", "--pid", "--kill-child", "--mount-proc"]
        nodes.append(subprocess.Popen([*command, "bash", "-c", script, boot], env=weir.env))
        return nodes[-1]

    yield move
    for node in nodes:
        with node:
            node.kill()


def restarted(run):
    return len(events(run, name="startup")) == 2


def test_a_granted_job_is_wound_up_on_the_node_that_granted_it(weir, first_node, move):
    run = weir.start(flow("a => b", GRANTED))
    wait_for_event(run, "1/a", "start")
    second = move()
    weir.wait_until(lambda: restarted(run))
    let_go(run)
    assert second.wait(timeout=150) == 0
    assert ran(run) == ["1/a/01", "1/b/01"]
    assert lines(weir.root / "flow/epilogs") == [first_node.name]


def test_with_its_node_down_a_job_stays_open_and_its_own_end_is_still_read(weir, first_node, move):
    run = weir.start(flow("a", f"{WAITS}\nexecution retry delays = PT0S"))
    wait_for_event(run, "1/a", "start")
    first_node.link.refuse()
    second = move()
    assert f"runs on {first_node.name}" in str(wait_for_event(run, "1/a", "remark").context)
    let_go(run)
    assert second.wait(timeout=150) == 0
    assert ran(run) == ["1/a/01"]


def test_going_back_to_the_backup_repeats_no_script_wherever_it_ran(weir, tmp_path):
    """By then the site file sends both tasks elsewhere."""
    site = "[platforms]\n[[x]]\nhosts = {}\ninstall target = {}\nssh command = {}\n"
    with SshHost(tmp_path / "far") as far:
        weir.site(site.format("far", "far", far.ssh_command))
        runtime = f"[[a]]\nplatform = x\n[[b]]\n{WAITS}"
        run = weir.start(flow("a => b", runtime), "--pause")
        backup = run.database.with_name("db.backup")
        weir.wait_until(backup.exists)
        shutil.copy(backup, tmp_path / "backup")
        weir("play", "flow")
        wait_for_event(run, "1/b", "start")
        weir.crash()
        shutil.copy(tmp_path / "backup", backup)
        run.database.write_bytes(b"damaged" * 1000)
        weir.site(site.format("localhost", "localhost", "false"))
        weir("play", "flow", "--from-backup", "--pause")
        weir("broadcast", "flow", "-n", "b", "-s", "platform=x")
        weir("play", "flow")
        wait_for_event(run, "1/b", "start")
        let_go(run)
        weir.wait_stopped()
        assert lines(far.home / "weir-run/flow/share/ran") == ["1/a/01"]
    assert ran(run) == ["1/b/01"]
    assert [job.state for job in Run(run).jobs()] == ["succeeded"] * 2
