"""Jobs on a real sshd: broken links, failover, installation and relayed commands."""

import os
import signal
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest

from platforms.hosts import link, relay
from platforms.model import (
    Accepted,
    Exited,
    JobId,
    Killed,
    KnownJob,
    Message,
    PlatformGroup,
    Polled,
    Refused,
    Remark,
    Routed,
    Started,
    Uncertain,
)
from tests.support.dispatch import AWAIT_GO, COUNT_RUN, FarRig, Rig, local_platform
from tests.support.sshd import SshHost

ECHO = (
    "import os, sys; print(sys.argv[1:], sys.stdin.read(), os.environ['CYLC_TASK_ID'], "
    "os.environ['WEIR_CALLED_AS']); print('oops', file=sys.stderr); sys.exit(3)"
)


@pytest.fixture(scope="module")
def second(tmp_path_factory, shared_host):
    """Another login host with the same files."""
    with SshHost(tmp_path_factory.mktemp("second"), name="second", home=shared_host.home) as host:
        yield host


@pytest.fixture
def pair(tmp_path, far, second):
    config = tmp_path / "ssh_config"
    config.write_text(far.config.read_text() + second.config.read_text())
    selection = {"method": "definition order"}
    with FarRig(tmp_path, far, ssh_command=f"ssh -F {config}", selection=selection) as rig:
        rig.platforms["far"] = replace(rig.platforms["far"], hosts=("far", "second"))
        yield rig
        far.link.heal()


@pytest.mark.parametrize("transport", ["paramiko", "openssh"])
@pytest.mark.long
def test_a_thousand_jobs_share_one_login(tmp_path, far, transport):
    before = far.logins
    with FarRig(tmp_path, far, transport=transport) as rig:
        jobs = rig.submit_many(1000, f"! command -v python3 || exit 1; {COUNT_RUN}")
        assert {rig.end(job).exit_code for job in jobs} == {0}
        assert rig.runs() == sorted(map(str, jobs))
    assert far.logins == before + 1


def test_the_route_is_committed_before_the_job_is_sent(far_rig):
    far_rig.end(far_rig.submit())
    far_rig.commits.clear()
    held = far_rig.submit()
    far_rig.first(held, Routed)
    far_rig.await_(far_rig.host("far").evidence(held))
    assert not far_rig.folder(held).exists()
    far_rig.commits.set()
    assert far_rig.end(held).exit_code == 0


@pytest.mark.parametrize(
    ("byte_count", "direction"), [(0, "up"), (20_000, "up"), (0, "down"), (1_500, "down")]
)
def test_a_link_cut_around_a_batch_runs_each_script_once(far_rig, far, byte_count, direction):
    first = far_rig.submit(COUNT_RUN)
    far_rig.end(first)
    cuts = far.link.cuts
    far.link.cut_after(byte_count, direction)
    jobs = far_rig.submit_many(30, COUNT_RUN)
    assert {far_rig.end(job).exit_code for job in jobs} == {0}
    assert far.link.cuts == cuts + 1
    assert far_rig.runs() == sorted(map(str, [first, *jobs]))


def test_a_silent_host_keeps_its_jobs_in_doubt_and_delays_no_other(far_rig, far, monkeypatch):
    monkeypatch.setattr(link, "HEARTBEAT_SECONDS", 0.3)
    running = far_rig.submit(f"{COUNT_RUN}; {AWAIT_GO}")
    far_rig.first(running, Started)
    far.link.partition()
    doubtful = far_rig.submit(COUNT_RUN)
    assert far_rig.end(far_rig.submit(platform="localhost")).exit_code == 0
    assert "no answer" in far_rig.first(doubtful, Uncertain).reason
    far_rig.go()
    far.link.heal()
    assert [far_rig.end(job).exit_code for job in (running, doubtful)] == [0, 0]
    assert far_rig.runs() == [str(running), str(doubtful)]


def test_poll_and_kill_tell_the_truth_while_the_host_is_down(far_rig, far):
    job = far_rig.submit("sleep 300")
    far_rig.first(job, Started)
    far.link.refuse()
    assert "far" in far_rig.first(job, Remark, kind="unreachable").text
    far_rig.poll(job)
    assert far_rig.first(job, Polled).state == "unknown"
    far_rig.kill(job)
    assert "will be killed once" in far_rig.first(job, Killed).error
    assert not far_rig.of(job, Exited)
    far.link.heal()
    assert far_rig.end(job).cause == "TERM"


def test_a_host_that_is_down_refuses_and_the_next_try_really_connects(far_rig, far):
    far.link.refuse()
    assert isinstance(far_rig.end(far_rig.submit()), Refused)
    far.link.heal()
    assert far_rig.end(far_rig.submit()).exit_code == 0


def test_a_job_can_be_killed_while_its_login_hangs(far_rig, far):
    far.link.partition()
    job = far_rig.submit()
    far_rig.poll(job)
    assert far_rig.first(job, Polled).state == "preparing"
    far_rig.kill(job)
    assert far_rig.first(job, Killed).error == ""
    assert isinstance(far_rig.end(job), Refused)
    far.link.heal()


def test_an_unsettled_job_waits_for_its_host_and_says_why(far_rig, far):
    far.link.refuse()
    spec = far_rig.spec(COUNT_RUN)
    far_rig.adopt(KnownJob(spec, "far", "far", None, False, None, 0))
    far_rig.first(spec.job, Remark, kind="unreachable")
    far.link.heal()
    assert far_rig.end(spec.job).exit_code == 0


def test_failover_keeps_the_submit_number(pair, far):
    far.link.refuse()
    job = pair.submit(COUNT_RUN)
    assert pair.end(job).exit_code == 0
    assert [each.host for each in pair.of(job, (Routed, Accepted))] == ["second", "second"]


def test_a_host_that_shares_the_files_follows_the_job(pair, far):
    job = pair.submit(AWAIT_GO)
    assert pair.first(job, Accepted).host == "far"
    far.link.refuse()
    pair.go()
    assert pair.end(job).exit_code == 0


def test_a_group_falls_back_on_its_next_platform(far_rig, far):
    far_rig.platforms["either"] = PlatformGroup("either", ("far", "localhost"), "definition order")
    assert far_rig.first(far_rig.submit(platform="either"), Accepted).platform == "far"
    far.link.refuse()
    far_rig.wait(lambda: not far_rig.host("far").ready)
    job = far_rig.submit(platform="either")
    assert far_rig.first(job, Accepted).platform == "localhost"
    far.link.heal()


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("$(echo near)", "near"),
        ("ne$(echo ar)", "near"),
        ("$(true)", "localhost"),
        ("$(echo no luck >&2; false)", "platform = $(echo no luck >&2; false) failed: no luck"),
        ("nowhere", 'no platform in global.cylc matches "nowhere"'),
        ("odd", 'platform "odd" has the job runner "quux"'),
    ],
)
def test_naming_a_platform(tmp_path, name, outcome):
    with Rig(tmp_path, local_platform("near"), local_platform("odd", "quux")) as rig:
        report = rig.first(rig.submit(platform=name), (Accepted, Refused))
        assert getattr(report, "reason", report.platform).startswith(outcome)


def test_a_job_can_be_killed_while_its_platform_command_hangs(rig):
    job = rig.submit(platform="$(sleep 300)")
    rig.kill(job)
    assert isinstance(rig.end(job), Refused)


def test_a_job_outlives_its_agent(far_rig):
    job = far_rig.submit(f"cylc message $(cut -d' ' -f4 /proc/$$/stat); {AWAIT_GO}")
    os.kill(int(far_rig.first(job, Message).text), signal.SIGKILL)
    far_rig.go()
    assert far_rig.end(job).exit_code == 0


def test_files_are_installed_once_and_again_after_a_reload(far_rig):
    here, there = far_rig.run_dir, far_rig.there
    blob = os.urandom(700_000)
    for name, data in {"bin/tool": b"echo one", "etc/a b/it's é": blob, "data/x": b""}.items():
        (here / name).parent.mkdir(parents=True)
        (here / name).write_bytes(data)
    (here / "bin/tool").chmod(0o755)
    (here / "bin/link").symlink_to("tool")
    job = far_rig.submit("link")
    assert far_rig.end(job).exit_code == 0
    assert (there / "etc/a b/it's é").read_bytes() == blob
    assert not (there / "data").exists()
    assert (here / f"log/job/{job}/job").read_text() == (far_rig.folder(job) / "job").read_text()

    (here / "bin/tool").write_text("echo two")
    (here / "bin/link").unlink()
    far_rig.end(far_rig.submit())
    assert (there / "bin/tool").read_text() == "echo one"

    untouched = (there / "etc/a b/it's é").stat().st_ino
    far_rig.call(far_rig.dispatcher.reconfigure, replace(far_rig.run, install_extras=("data/",)))
    far_rig.end(far_rig.submit())
    assert (there / "bin/tool").read_text() == "echo two"
    assert os.listdir(there / "bin") == ["tool"]
    assert (there / "data/x").exists()
    assert (there / "etc/a b/it's é").stat().st_ino == untouched


@pytest.mark.parametrize("make", [Path.touch, lambda path: path.symlink_to("elsewhere")])
def test_a_folder_that_a_job_has_filled_is_not_taken_for_the_file_that_replaces_it(far_rig, make):
    package = far_rig.run_dir / "lib/package"
    package.mkdir(parents=True)
    far_rig.end(far_rig.submit('mkdir "$CYLC_WORKFLOW_RUN_DIR/lib/package/__pycache__"'))
    package.rmdir()
    make(package)
    far_rig.call(far_rig.dispatcher.reconfigure, far_rig.run)
    end = far_rig.end(far_rig.submit())
    assert isinstance(end, Refused)
    assert "cannot overwrite directory" in end.reason
    assert os.listdir(far_rig.there / "lib/package") == ["__pycache__"]


def test_another_runs_folder_is_not_taken_over(far_rig):
    (far_rig.there / ".service").mkdir(parents=True)
    (far_rig.there / ".service/run-key").write_text("another\n")
    assert "belongs to another run" in far_rig.end(far_rig.submit()).reason


def test_a_host_that_shares_the_schedulers_files_uses_them(far_rig):
    far_rig.platforms["far"] = replace(far_rig.platforms["far"], install_target="localhost")
    job = far_rig.submit(COUNT_RUN)
    assert far_rig.end(job).exit_code == 0
    assert (far_rig.run_dir / "runs").exists()
    assert not far_rig.there.exists()


def test_a_remote_jobs_commands_are_relayed_to_its_own_run_only(tmp_path, far):
    script = """
        echo input | cylc broadcast "$CYLC_WORKFLOW_ID" -F - -n "it's" || echo "status $?"
        cylc stop other || echo "status $?"
        cylc trigger "$CYLC_WORKFLOW_ID//1/a" other//1/a || echo "status $?"
        cylc clean "$CYLC_WORKFLOW_ID" || echo "status $?"
    """
    with FarRig(tmp_path, far, weir_command=(sys.executable, "-c", ECHO)) as rig:
        job = rig.submit(script, job=JobId("1", "a", 1))
        assert rig.end(job).exit_code == 0
        words = ["broadcast", rig.run.workflow_id, "-F", "-", "-n", "it's"]
        assert f"{words} input\n 1/a cylc\nstatus 3\n" + "status 1\n" * 3 in rig.out(job)
        errors = (rig.folder(job) / "job.err").read_text()
        assert errors.count("oops") == 1
        assert errors.count("only its own run") == 2
        assert "only on the scheduler's host" in errors


def test_a_platform_command_may_leave_a_process_that_holds_its_output(rig):
    """As `ssh` does with ControlPersist."""
    lingering = f"while [[ -e /proc/{os.getpid()} && ! -e $HOME/go ]]; do sleep 0.05; done"
    job = rig.submit(platform=f"$({lingering} & echo localhost)")
    assert rig.end(job).exit_code == 0
    (Path.home() / "go").touch()


def test_a_relayed_commands_output_is_not_kept_beyond_its_limit(tmp_path, far, monkeypatch):
    monkeypatch.setattr(relay, "OUTPUT_BYTES", 1000)
    flood = 64 * 2**20
    with FarRig(tmp_path, far, weir_command=("sh", "-c", f"head -c {flood} /dev/zero")) as rig:
        tracemalloc.start()
        try:
            job = rig.submit("cylc events $CYLC_WORKFLOW_ID")
            assert rig.end(job).exit_code == 1
            _, most_bytes = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert "its output is over 1000 bytes" in (rig.folder(job) / "job.err").read_text()
        assert most_bytes < flood / 2
