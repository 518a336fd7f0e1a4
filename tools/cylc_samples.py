"""Make the stopped Cylc runs that the tests of `weir import` read. See docs/testing.md.

    python -m tools.cylc_samples forecast /path/to/bin/cylc

It needs root: Cylc runs in namespaces of its own, with made-up home folders and host name.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import click

from tests.support.cylc_runs import SAMPLES, SITE
from tests.support.sshd import SshHost
from tests.support.waiting import wait_until

HOME, FAR = Path("/mnt/home"), Path("/mnt/far")
_JOB_FILES = ("job.out", "job.err", "job.status")
_JOBS = """SELECT printf('%s/%s/%02d', cycle, name, submit_num), try_num, flow_nums, run_status
    FROM task_jobs ORDER BY 1"""


class _Cylc:
    def __init__(self, program: Path, name: str) -> None:
        self.name = name
        self.run = HOME / "cylc-run" / name / "run1"
        self._program = program
        self._environment = {"HOME": str(HOME), "PATH": f"{program.parent}:/usr/bin:/bin"}

    def __call__(self, *arguments: str) -> str:
        command = [str(self._program), *arguments]
        return subprocess.check_output(command, env=self._environment, cwd=HOME, text=True)

    def select(self, query: str) -> list[tuple[object, ...]]:
        uri = f"file:{self.run}/log/db?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=60)) as connection:
            return connection.execute(query).fetchall()

    def wait_for(self, *states: str) -> None:
        """Each is `cycle/name status submit`."""
        query = "SELECT printf('%s/%s %s %d', cycle, name, status, submit_num) FROM task_states"
        wait_until(lambda: set(states) <= {s for (s,) in self.select(query)}, str(states), 900)

    def wait_stopped(self) -> None:
        wait_until(lambda: not (self.run / ".service/contact").exists(), "Cylc to stop", 900)


def _stop_forecast(cylc: _Cylc) -> None:
    cylc("install", "forecast")
    points = "--startcp=2", "--stopcp=4", "--fcp=5", "--hold-after=2"
    cylc("play", "forecast", "-s", 'GREETING="good day"', "-s", "MEMBERS=(1, 2)", *points)
    cylc.wait_for("2/post waiting 1", "2/slow running 1", "2/weak running 1", "2/tidy succeeded 1")
    note = """[environment]NOTE="it's # 3" """
    cylc("broadcast", "forecast", "-n", "get", "-p", "3", "-s", note)
    cylc("broadcast", "forecast", "-n", "post", "-s", "execution retry delays=2*PT0S")
    cylc("hold", "forecast//5/model")
    cylc("set", "forecast//3/tidy", "--pre=3/check")
    cylc("set", "forecast//3/forced", "--pre=xtrigger/never")
    cylc("set", "forecast//4/plot", "--wait")
    cylc("remove", "forecast//3/check")
    cylc("trigger", "forecast//2/plot", "--flow=new", "--meta=a first look")
    cylc("trigger", "forecast//2/check", "--flow=none")
    cylc("trigger", "forecast//3/extra")
    cylc("stop", "forecast", "--wall-clock=20990101T00Z")
    cylc.wait_for("2/plot succeeded 1", "2/check succeeded 2")
    cylc("stop", "forecast", "--now")
    cylc.wait_stopped()
    for home, task in ((HOME, "slow"), (FAR, "weak")):
        (home / "go").touch()
        status = home / f"cylc-run/forecast/run1/log/job/2/{task}/01/job.status"
        wait_until(lambda s=status: "EXIT_TIME" in s.read_text(), f"{task} to end", 900)


def _finish_forecast(cylc: _Cylc) -> None:
    # Paused, or the retry of 2/post may start before the trigger, which then runs it again.
    cylc("play", "forecast", "--pause")
    cylc("trigger", "forecast//2/post")
    cylc("release", "forecast", "--all")
    cylc("play", "forecast")


def _stop_suite(cylc: _Cylc) -> None:
    """It needs cylc-rose."""
    cylc(
        "install", "suite", "-O", "coast", "-S", "SIZE=7", "-D", '[template variables]COLOUR="red"'
    )
    start = "--start-task=20300102T00/a", "--hold-after=20300102T00"
    cylc("play", "suite", "-s", 'LATER="yes"', *start)
    cylc.wait_for("20300102T0000+05/b succeeded 1")
    cylc("stop", "suite")
    cylc.wait_stopped()


def _finish_suite(cylc: _Cylc) -> None:
    cylc("play", "suite")
    cylc("release", "suite", "--all")


_STEPS = {"forecast": (_stop_forecast, _finish_forecast), "suite": (_stop_suite, _finish_suite)}


def _files() -> dict[str, str | dict[str, str]]:
    """What jobs and the installation left, and nothing that holds Cylc's own code."""
    found: dict[str, str | dict[str, str]] = {}
    for top in (home / root for home in (HOME, FAR) for root in ("cylc-run", "scratch")):
        for path in sorted(top.rglob("*")):
            name = str(path.relative_to(HOME.parent))
            if "/.service/" in name or ("/log/" in name and path.name not in (*_JOB_FILES, "NN")):
                continue
            if path.is_symlink():
                found[name] = {"link": os.readlink(path)}
            elif path.is_file():
                found[name] = path.read_text()
    return found


def _make(name: str, program: Path) -> None:
    prepare = "ip link set lo up && hostname localhost && mount -t tmpfs none /mnt"
    subprocess.run(prepare, shell=True, check=True)
    cylc, (stop, finish) = _Cylc(program, name), _STEPS[name]
    shutil.copytree(SAMPLES / name / "source", HOME / "cylc-src" / name)
    (HOME / ".bash_profile").write_text(f"PATH={program.parent}:$PATH\n")
    with SshHost("/mnt/sshd", home=FAR) as far:
        (FAR / ".bash_profile").write_text(f"PATH={program.parent}:$PATH\n")
        (HOME / ".cylc/flow").mkdir(parents=True)
        site = SITE.format(ssh=far.ssh_command)
        site += f"[platforms]\n[[far]]\ncylc path = {program.parent}\n"
        (HOME / ".cylc/flow/global.cylc").write_text(site)
        sample = SAMPLES / name / cylc("version").strip()
        stop(cylc)
        sample.mkdir(exist_ok=True)
        shutil.copyfile(cylc.run / ".service/db", sample / "run.sqlite")
        (sample / "files.json").write_text(json.dumps(_files(), indent=0) + "\n")
        finish(cylc)
        cylc.wait_stopped()
        lines = [json.dumps(row) for row in cylc.select(_JOBS)]
        (sample / "finished.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("name", type=click.Choice(list(_STEPS)))
@click.argument("cylc", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(name: str, cylc: Path) -> None:
    """Stop a sample on Cylc and keep it, then let Cylc finish it and keep the list of its jobs."""
    if os.getpid() == 1:
        _make(name, cylc.absolute())
    else:
        # Whatever is left in these ends with their first process.
        apart = ["--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
        os.execvp("unshare", ["unshare", *apart, *sys.orig_argv])


if __name__ == "__main__":
    main()
