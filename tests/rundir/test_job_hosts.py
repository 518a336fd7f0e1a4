"""`platforms`, `cat-log`, `run` and `clean`, with a real sshd as a job host."""

import os

import pytest

from tests.support.sshd import SshHost
from workflow.rundir.contact import process_start

FLOW = """
    [scheduling]
        [[graph]]
            R1 = a
    [runtime]
        [[a]]
            platform = far
            script = '''
                echo first
                until test -e "$HOME/go"; do sleep 0.05; done
                echo second | tee "$CYLC_WORKFLOW_SHARE_DIR/result" kept
                echo "out of luck" >&2
                false
            '''
"""


@pytest.fixture
def host(tmp_path):
    with SshHost(tmp_path / "far", noisy=True, home=tmp_path / "Zoë's home") as far:
        yield far
        # Lets any job end.
        (far.home / "go").touch()


def describe(weir, host, more=""):
    weir.site(f"[platforms]\n[[far]]\nssh command = {host.ssh_command}\n{more}")


def verdicts(weir, *names, status):
    results = weir.json("platforms", "--check", *names, status=status)
    return {
        (result["platform"], check["check"]): (check["verdict"], check["text"])
        for result in results
        for check in result["checks"]
    }


def test_platforms_are_listed_with_groups_and_patterns(weir):
    weir.site(r"""
        [platforms]
            [[node\d+]]
                job runner = slurm
                install target = hpc
        [platform groups]
            [[any]]
                platforms = node1, localhost
    """)
    assert weir("platforms").stdout.splitlines()[1:] == [
        "localhost  background  localhost       localhost",
        r"node\d+    slurm       hpc             node\d+",
        "any        -           -               group of node1, localhost",
    ]
    assert weir.json("platforms", "node7")[0]["hosts"] == ["node7"]
    assert 'did you mean "any"' in weir("platforms", "anny", status=1).stderr
    assert "is a pattern" in weir("platforms", "--check", r"node\d+").stderr


def test_the_check_says_what_works_and_what_to_fix(weir, host):
    describe(weir, host)
    before = sorted(host.home.iterdir())
    found = verdicts(weir, status=0)
    assert {verdict for verdict, _ in found.values()} == {"ok"}
    assert found["far", "files"][1].endswith(f"{host.home}/weir-run")
    assert sorted(host.home.iterdir()) == before

    describe(weir, host, "job runner = slurm\n[install]\n[[symlink dirs]]\n[[[far]]]\nwork = $NONE")
    for program in ("squeue", "timeout"):
        (host.folder / "bin" / program).unlink(missing_ok=True)
    found = verdicts(weir, "far", status=1)
    failed = {check: text for (_, check), (verdict, text) in found.items() if verdict == "failed"}
    assert failed.keys() == {"tools", "files", "runner"}
    assert "timeout" in failed["tools"]
    assert "NONE" in failed["files"]
    assert "job submission executable paths" in failed["runner"]

    host.known_hosts.write_text("")
    assert "check the fingerprint" in weir("platforms", "--check", "far", status=1).stdout


def test_remote_logs_are_followed_and_remote_files_cleaned(weir, host):
    describe(weir, host, "[install]\n[[symlink dirs]]\n[[[far]]]\nshare = $HOME/big disk")
    run = weir.spawn("run", weir.source(FLOW), "--no-run-name")
    assert any("1/a/01 running" in line for line in run.stdout)
    tail = weir.spawn("cat-log", "flow//1/a", "-m", "a", errors="replace")
    assert any(line.endswith("first\n") for line in tail.stdout)
    (host.home / "go").touch()
    assert tail.stdout.readline() == "second\n"
    tail.stdout.close()
    assert tail.wait() == 141
    assert "  | out of luck\n" in run.stdout.read()
    assert run.wait() == 1

    there = host.home / "weir-run/flow"
    said = weir("cat-log", "flow//1/a", "--prepend-path").stdout
    assert said.startswith(f"# far:{there}/log/job/1/a/01/job.out\n")
    assert "job.status" in weir("cat-log", "flow//1/a", "-m", "l").stdout
    assert "nothing" in weir("cat-log", "flow//1/a", "-f", "nothing", status=1).stderr

    weir("clean", "flow", "--remote-only", "--rm", "**/result")
    assert not (there / "share/result").exists()
    assert (there / "work/1/a/kept").exists()

    known, _ = host.known_hosts.read_text(), host.known_hosts.write_text("")
    assert "--local-only" in weir("clean", "flow", status=1).stderr
    assert weir.run_dir().database.exists()
    host.known_hosts.write_text(known)
    weir("clean", "flow")
    for root in (weir.root, host.home / "weir-run", host.home / "big disk/weir-run"):
        assert os.listdir(root) == []


def test_a_run_is_found_on_its_host_once_the_platform_leads_elsewhere(weir, host):
    describe(weir, host)
    (host.home / "go").touch()
    weir("run", weir.source(FLOW), status=1)
    weir.site("[platforms]\n[[far]]\nhosts = localhost\ninstall target = localhost")
    assert "second\n" in weir("cat-log", "flow//1/a").stdout
    weir("clean", "flow", "--yes")
    assert os.listdir(host.home / "weir-run") == []


def test_the_sites_viewer_and_tailer_show_a_running_job(weir, host):
    tailer = 'echo $BASHPID; exec tail -f "$HOME/.bashrc"'
    describe(weir, host, f"out viewer = echo spooled %(job_id)s\nout tailer = {tailer}")
    weir.start(FLOW)
    weir("wait", "flow//1/a", "start")
    (job,) = weir.json("jobs", "flow")
    assert weir("cat-log", "flow//1/a").stdout == f"spooled {job['runner_id']}\n"
    tail = weir.spawn("cat-log", "flow//1/a", "-m", "t")
    pid = int(tail.stdout.readline())
    tail.kill()
    weir.wait_until(lambda: process_start(pid) is None, "the tailer to end")
    (host.home / "go").touch()
    weir("wait", "flow//1/a", "finish")
    assert "second\n" in weir("cat-log", "flow//1/a").stdout
