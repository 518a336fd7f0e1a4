"""`weir attach`."""

import json
import subprocess

from tests.support.live import start
from tests.support.sshd import SshHost

RUNTIME = """
    [[a]]
        inherit = GATED
        pre-script = echo "before $CYLC_TASK_SUBMIT_NUMBER"
        err-script = echo "it went wrong" >&2; printf 'last words'
"""


def read_until(process, text):
    lines = []
    for line in process.stdout:
        lines.append(line)
        if text in line:
            return "".join(lines)
    raise AssertionError(f"no {text!r} in {lines}")


def test_output_comes_live_and_the_exit_status_is_the_jobs(weir):
    run = start(weir, "a", RUNTIME, paused=True)
    attached = weir.spawn("attach", "flow//1/a", stderr=subprocess.PIPE)
    seen = read_until(attached, "spawn")
    run.resume()
    seen += read_until(attached, "before 1")
    assert run.task("1/a").state != "failed"
    run.finish("a", 7)
    seen += attached.stdout.read()
    assert attached.wait() == 7
    assert "it went wrong" in attached.stderr.read()
    assert seen.count("before 1") == 1
    assert seen.index("last words\n") < seen.index(" finish ") < seen.index(" clean")


def test_finished_jobs_are_replayed_from_a_stopped_run(weir):
    run = start(weir, "a => b", f"{RUNTIME}\n        execution retry delays = PT0S", paused=True)
    run.finish("a", 3)
    run.finish("a", 0, submit=2)
    run.hold("1/b")
    run.resume()
    run.until("1/a/02", "clean")
    weir("stop", "flow", "--max-polls=1")
    job_out = (run.path / "log/job/1/a/01/job.out").read_text()
    assert weir("attach", "flow//1/a/01", "--quiet", status=3).stdout == job_out
    lines = list(map(json.loads, weir("attach", "flow//1/a", "--json").stdout.splitlines()))
    assert "before 2" in "".join(line.get("text", "") for line in lines)
    assert {line["submit"] for line in lines if "seq" in line} == {2}
    assert "weir why flow//1/b" in weir("attach", "flow//1/b", status=1).stderr
    assert "several" in weir("attach", "flow//1", status=1).stderr


def test_a_job_is_followed_to_its_end_without_a_scheduler(weir):
    run = start(weir, "a", RUNTIME)
    attached = weir.spawn("attach", "flow//1/a")
    read_until(attached, "before 1")
    run.until("1/a", "start")
    weir.crash()
    run.finish("a", 5)
    assert attached.wait() == 5


def test_a_remote_job_that_is_triggered_while_paused_is_followed_on_its_host(weir, tmp_path):
    with SshHost(tmp_path / "far") as far:
        weir.site(f"[platforms]\n[[far]]\ninstall target = far\nssh command = {far.ssh_command}")
        run = start(weir, "a", f"{RUNTIME}\n        platform = far", paused=True)
        weir("trigger", "flow//1/a")
        attached = weir.spawn("attach", "flow//1/a", stderr=subprocess.PIPE)
        seen = read_until(attached, "before 1")
        assert not (run.path / "log/job/1/a/01/job.out").exists()
        (far.home / "weir-run/flow/share/a.1").write_text("4")
        seen += attached.stdout.read()
        assert attached.wait() == 4
        assert (seen.count("before 1"), attached.stderr.read().count("it went wrong")) == (1, 1)
        weir("stop", "flow", "--max-polls=1")


def test_following_a_quiet_run_ends_with_its_reader(weir):
    start(weir, "a", paused=True)
    for command in (["attach"], ["events", "--follow"]):
        follower = weir.spawn(*command, "flow//1/a")
        read_until(follower, "depend")
        follower.stdout.close()
        assert follower.wait() == 141
