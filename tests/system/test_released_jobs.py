"""A run that release 0.1.0 left with live jobs carries on.

The sample is what `stop --now` left: the database, the ledger, the job files and their library.
A process cannot be kept in a file, so the test starts the old job files as that release did.
"""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from platforms.resources.layout import LedgerPaths
from tests.support.engine import lines
from tests.support.sshd import SshHost
from workflow.client import Run

SAMPLE = Path(__file__).with_name("released") / "0.1.0"
MADE_IN = "/tmp/weir-sample"
SITE = """
    [platforms]
        [[far]]
            ssh command = {ssh}
        [[lab]]
            hosts = localhost
            install target = localhost
            epilog = echo $CYLC_TASK_JOB >> ~/epilogs
            [[[nodes]]]
                [[[[rack]]]]
                    hosts = localhost
                    cores = 4
"""


def start_old_job(weir, name, home):
    run_dir = home / "weir-run/flow"
    folder = run_dir / f"log/job/1/{name}/01"
    for each in (folder, run_dir / ".service/lib", run_dir / ".service/bells"):
        each.mkdir(parents=True, exist_ok=True)
    for library in ("job", "grant"):
        shutil.copy(SAMPLE / f"{library}.lib", run_dir / f".service/lib/{library}.sh")
    text = (SAMPLE / f"{name}.job").read_text()
    for old_home in ("home", "far"):
        text = text.replace(f"{MADE_IN}/{old_home}", str(home))
    (folder / "job").write_text(text)
    (folder / "claim").touch()
    command = f'setsid bash "{folder}/job" >/dev/null 2>&1 &'
    subprocess.run(["bash", "-c", command], env=weir.env | {"HOME": str(home)}, check=True)
    weir.wait_until(lambda: f"1/{name}/01" in lines(home / "ran"))


@pytest.fixture
def far(weir, tmp_path):
    with SshHost(tmp_path / "far") as host:
        weir.site(SITE.format(ssh=host.ssh_command))
        run = weir.install((SAMPLE / "flow.cylc").read_text())
        shutil.copy(SAMPLE / "run.sqlite", run.database)
        ledger = LedgerPaths(weir.root)
        ledger.folder.mkdir(parents=True)
        shutil.copy(SAMPLE / "ledger.sqlite", ledger.database)
        with closing(sqlite3.connect(ledger.database)) as database, database:
            database.execute("REPLACE INTO runs VALUES ('flow', ?, 0)", [str(weir.root / "flow")])
        for name, home in (("local", weir.home), ("granted", weir.home), ("remote", host.home)):
            start_old_job(weir, name, home)
        yield host


def test_its_jobs_are_followed_to_their_ends_and_run_once(weir, far):
    weir("play", "flow")
    assert weir("poll", "flow").stdout.count("job 01 is running") == 3
    for home in (weir.home, far.home):
        (home / "go").touch()
    weir.wait_stopped()
    assert [job.state for job in Run("flow").jobs()] == ["succeeded"] * 4
    assert lines(weir.home / "ran") == ["1/local/01", "1/granted/01", "1/last/01"]
    assert lines(far.home / "ran") == ["1/remote/01"]
    assert lines(weir.home / "epilogs") == ["1/granted/01"]


def test_its_jobs_can_be_killed(weir, far):
    weir("play", "flow")
    weir("kill", "flow//1/*")
    assert [(job.state, job.exit_code) for job in Run("flow").jobs()] == [("failed", 143)] * 3
