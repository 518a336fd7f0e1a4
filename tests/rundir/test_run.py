"""`weir run` and `weir vip`."""

import contextlib
import json
import os
import pty
import signal
import subprocess

from workflow.client.live import progress as tally
from workflow.pool.model.rows import JobRow


def flow(script, graph="a => b", more=""):
    return f"""
        [scheduling]
            [[graph]]
                R1 = {graph}
        [runtime]
            [[b]]
            [[a]]
                script = '''{script}'''
        {more}
    """


FAILS = r"seq 30 >&2; printf '[bold]disk\033[2J on fire\n' >&2; exit 7"
WAITS = 'echo ran >>"$HOME/starts"; until test -e "$HOME/go"; do sleep 0.05; done'


def read_until(stream, text):
    assert any(text in line for line in stream), f"never printed: {text}"


def test_a_run_that_completes_shows_each_job_and_a_summary(weir):
    said = weir("run", weir.source(flow("true"))).stdout
    assert said.index("1/a/01 succeeded") < said.index("1/b/01 succeeded")
    assert "flow/run1 completed after" in said
    assert "jobs: 2 succeeded\n" in said
    assert "\x1b" not in said


def test_a_stall_is_explained_with_the_end_of_stderr_and_exits_1(weir):
    result = weir("run", weir.source(flow(FAILS)), status=1)
    assert "  | 30\n  | [bold]disk\\x1b[2J on fire\n" in result.stdout
    assert "  | 3\n" not in result.stdout
    assert "1/a" in result.stdout.partition("Why it stalled:")[2]
    assert "flow/run1 stalled" in result.stdout
    assert "weir play flow/run1" in result.stderr
    assert not weir.scheduler_pid()
    assert "the run has stopped: it stalled, and `weir run`" in weir("why", "flow").stdout


def test_a_stall_that_aborts_at_once_is_still_explained(weir):
    at_once = "[scheduler]\n[[events]]\nstall timeout = PT0S"
    result = weir("run", weir.source(flow("false", more=at_once)), "--json", status=1)
    report = json.loads(result.stdout)
    assert (report["outcome"], report["jobs"]) == ("stalled", {"failed": 1})
    assert "1/a" in " ".join(report["stall"])


def test_an_invalid_source_installs_nothing(weir):
    source = weir.source(flow("true", more="scritp = true"))
    for command in ("run", "vip"):
        assert 'did you mean "script"' in weir(command, source, status=1).stderr
    assert not weir.root.exists()


def test_a_current_folder_that_was_deleted_is_named_as_the_cause(weir):
    folder = weir.home / "gone"
    folder.mkdir()
    child = weir.spawn("run", stderr=subprocess.PIPE, preexec_fn=lambda: leave_deleted(folder))
    assert "the current folder has been deleted" in child.communicate()[1]
    assert child.returncode == 1


def leave_deleted(folder):
    os.chdir(folder)
    folder.rmdir()


def test_ctrl_c_stops_the_scheduler_and_leaves_the_job_running(weir):
    child = weir.spawn("run", weir.source(flow(WAITS)), stderr=subprocess.PIPE)
    read_until(child.stdout, "1/a/01 running")
    os.killpg(child.pid, signal.SIGINT)
    summary, complaint = child.communicate()
    assert (child.returncode, "Traceback" in complaint) == (1, False)
    assert "flow/run1 stopped" in summary
    assert "1 running" in summary
    assert weir.json("wait", "flow", "shutdown")["context"]["reason"] == "its scheduler got SIGINT"
    weir.write("go", "")
    assert weir.json("play", "flow", "--no-detach")["outcome"] == "restarted"
    assert [job["state"] for job in weir.json("jobs", "flow")] == ["succeeded", "succeeded"]
    assert (weir.home / "starts").read_text() == "ran\n"


def test_the_run_outlives_the_reader_of_its_progress(weir):
    child = weir.spawn("run", weir.source(flow(WAITS)))
    read_until(child.stdout, "1/a/01 running")
    child.stdout.close()
    weir.write("go", "")
    assert child.wait() == 141
    assert [job["state"] for job in weir.json("jobs", "flow")] == ["succeeded", "succeeded"]


def test_on_a_terminal_a_stall_waits_to_be_steered(weir):
    screen, terminal = pty.openpty()
    env = {"TERM": "xterm", "COLUMNS": "100", "LINES": "40"}
    child = weir.spawn("run", weir.source(flow(FAILS)), stdout=terminal, env=env)
    os.close(terminal)
    shown = b""
    while b"another terminal" not in shown:
        shown += os.read(screen, 4096)
    weir("set", "flow//1/a")
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert child.wait() == 0
    assert rb"[bold]disk\x1b[2J on fire" in shown
    assert b"completed" in shown


def test_vip_passes_each_flag_to_its_step(weir):
    definition = "#!jinja2\n" + flow("echo {{ WORD }} {{ SITE }}")
    source = weir.source(definition, files={"rose-suite.conf": "[template variables]\nSITE=0"})
    flags = ["-r", "trial", "-s", "WORD='hello'", "-S", "SITE='lab'", "--pause", "-o", "out.cylc"]
    assert "INSTALLED flow/trial" in weir("vip", source, *flags).stdout
    assert "echo hello lab" in (weir.home / "out.cylc").read_text()
    assert weir.json("scan")[0]["state"] == "paused"
    weir("play", "flow/trial")
    weir.wait_stopped("flow/trial")
    assert "hello lab" in weir("cat-log", "flow/trial//1/a").stdout


def test_paths_may_have_spaces_quotes_and_accents(weir):
    odd = 'Zoë\'s "odd" $HOME; (dir)'
    env = {"WEIR_RUN_ROOT": str(weir.home / odd / "runs")}
    source = weir.source(flow("greet; cylc message done"), odd, {"bin/greet": "echo bonjour"})
    (source / "bin/greet").chmod(0o755)
    weir("run", source, "-n", "été", env=env)
    assert "bonjour" in weir("cat-log", "été//1/a", env=env).stdout
    weir("reinstall", "été", env=env)
    weir("clean", "été/run1", env=env)
    assert os.listdir(env["WEIR_RUN_ROOT"]) == []


def test_progress_that_nobody_reads_is_bounded_and_counted():
    blank = JobRow._make([None] * len(JobRow._fields))._replace(point=1, submit=1)
    jobs = [blank._replace(name=str(number)) for number in range(tally.BACKLOG + 5)]
    progress = tally.Tally()
    for state, is_open in (("submitted", 1), ("succeeded", 1), ("succeeded", 0)):
        progress.record([job._replace(state=state, open=is_open) for job in jobs], "running")
    snapshot = progress.take(10)
    assert (len(snapshot.news), snapshot.missed) == (tally.BACKLOG, 5)
    assert (snapshot.counts, snapshot.active) == ({"succeeded": len(jobs)}, [])
