"""What a user with no rights of their own can do to a live run."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.cli import Weir
from tests.support.engine import WAITS, events, flow, wait_for_event
from tests.support.needs import require_root

# Python and Weir may lie where the stranger cannot read, so all is imported first.
STRANGER = """
import difflib, encodings.idna, importlib, json, os, pkgutil, sys, tempfile
from _strptime import _strptime
import platforms, workflow.cli, workflow.client, workflow.cycling, workflow.definition
import workflow.pool, workflow.report, workflow.rundir, workflow.store
from platforms import resources

for package in (
    platforms.resources, workflow.cli, workflow.client, workflow.cycling, workflow.definition,
    workflow.pool, workflow.report, workflow.rundir, workflow.store,
):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
os.setgroups([])
os.setgid(54321)
os.setuid(54321)


def attempt(command):
    with tempfile.TemporaryFile("w+") as said:
        if not (child := os.fork()):
            os.dup2(said.fileno(), 1)
            os.dup2(said.fileno(), 2)
            sys.argv = ["weir", *command.split()]
            sys.exit(workflow.cli.main.main())
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        said.seek(0)
        return status, said.read()


paths, commands = json.load(sys.stdin)
print(json.dumps({
    "readable": [path for path in paths if os.access(path, os.R_OK)],
    "writable": [path for path in paths if os.access(path, os.W_OK)],
    "outcomes": {command: attempt(command) for command in commands},
}))
"""
REFUSED = (
    *("stop flow --now", "kill flow//1/b", "trigger flow//1/a", "broadcast flow -s script=id"),
    *("message flow 1/b/01 hello", "play flow", "reload flow", "clean flow", "reinstall flow"),
    *("events flow", "status flow", "why flow", "jobs flow", "report flow", "tui flow"),
    *("ping flow", "show flow", "plan flow", "drain localhost"),
)
ALLOWED = (
    *("workflow-state flow//1/a:succeeded --max-polls=90", "cat-log flow", "cat-log flow//1/a"),
    *("scan", "scan --check", "scan -t rich", "metrics", "revive"),
)


@pytest.fixture
def owner(monkeypatch):
    """Unlike in pytest's own folder, others may look into this home."""
    require_root()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        weir = Weir(Path(folder))
        monkeypatch.setenv("HOME", str(weir.home))
        monkeypatch.delenv("WEIR_RUN_ROOT", raising=False)
        yield weir
        weir.close()


def test_another_user_can_follow_a_run_but_neither_steer_it_nor_read_its_private_files(owner):
    owner.source(flow("a => b", f"[[b]]\n{WAITS}\n[[[resources]]]\ncores = 1"))
    assert owner.spawn("vip", "flow", "--no-run-name", umask=0o022).wait() == 0
    run = owner.run_dir()
    wait_for_event(run, "1/b", "start")
    before = events(run)
    paths = [str(path) for path in owner.root.rglob("*") if not path.is_symlink()]
    done = subprocess.run(
        [sys.executable, "-c", STRANGER],
        input=json.dumps([paths, REFUSED + ALLOWED]),
        env=owner.env | {"HOME": str(owner.home.parent), "WEIR_RUN_ROOT": str(owner.root)},
        cwd=owner.home,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["writable"] == []
    assert str(run.public_database) in found["readable"]
    assert {str(run.database), str(run.contact)} < set(paths)
    assert [path for path in found["readable"] if ".service" in path] == []
    for command, (status, said) in found["outcomes"].items():
        assert status == (command in REFUSED), (command, said)
        assert "Traceback" not in said, said
        # The ledger is no part of a run.
        assert ("ermission denied" in said) == (command == "drain localhost"), (command, said)
        assert "flow belongs to root" in said or " flow" not in command or command in ALLOWED, said
    assert found["outcomes"]["scan"][1] == "flow private (it belongs to root)\n"
    assert 'weir_run_state{run="flow",state="private"} 1.0' in found["outcomes"]["metrics"][1]
    assert events(run) == before
