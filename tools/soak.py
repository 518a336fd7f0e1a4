"""Real jobs here, over SSH and on Slurm, under random kills, cut links and reloads.

Run it as root, from the project's folder: `python -m tools.soak --help`.
"""

import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import click
import pytest

from tests.support.cli import TAG, Weir
from tests.support.slurm import SlurmCluster
from tests.support.sshd import SshHost
from workflow.base.errors import WeirError
from workflow.client import Run

NAME = "soak"
PLATFORMS = ("localhost", "paramiko", "openssh", "slurm", "lab")
WIDTH = 3
TASKS = ("lead", *(f"{platform}_m{n}" for platform in PLATFORMS for n in range(1, WIDTH + 1)))
FINISHING_SECONDS = 300

SITE = """
    [platforms]
        [[paramiko, openssh, slurm]]
            hosts = {host}
            ssh command = {ssh}
            install target = far
        [[paramiko]]
            ssh transport = paramiko
        [[openssh]]
            ssh transport = openssh
        [[slurm]]
            job runner = slurm
        [[lab]]
            install target = localhost
            epilog = echo "epilog $CYLC_TASK_JOB $WEIR_CORES" >>"{record}"
            [[[nodes]]]
                [[[[node]]]]
                    address = localhost
                    cores = 2
"""
# All hosts are really this machine, so their jobs can append to one file, which keeps their order.
FLOW = """
    [task parameters]
        m = 1..{width}
    [scheduling]
        cycling mode = integer
        runahead limit = P2
        [[graph]]
            P1 = lead[-P1] => lead => {fan}
    [runtime]
        [[root]]
            script = '''
                echo "start $CYLC_TASK_JOB ${{WEIR_CORES:--}}" >>"{record}"
                sleep "$SECONDS_OF_WORK"
                echo "end $CYLC_TASK_JOB -" >>"{record}"
            '''
            submission retry delays = 100*PT2S
            [[[environment]]]
                SECONDS_OF_WORK = {work:.2f}
        [[lead]]
            [[[environment]]]
                SECONDS_OF_WORK = 4
"""


class Soak:
    def __init__(self, weir: Weir, host: SshHost, seed: int) -> None:
        self.weir = weir
        self.link = host.link
        self.chance = random.Random(seed)
        self.record = weir.home / "record"
        self.faults: Counter[str] = Counter()
        weir.site(SITE.format(host=host.name, ssh=host.ssh_command, record=self.record))
        weir.start(self._edition(), name=NAME)
        self.run = Run(NAME)

    def disturb(self, seconds: float) -> None:
        faults: list[Callable[[], None]] = [self.kill, self.cut, self.outage, self.reload]
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(self.chance.uniform(0, 5))
            if not self.weir.scheduler_pid(NAME):
                raise WeirError("the scheduler stopped by itself")
            fault = self.chance.choice(faults)
            self.faults[fault.__name__] += 1
            fault()

    def kill(self) -> None:
        self.weir.crash(NAME)
        time.sleep(self.chance.uniform(0, 2))
        self.weir("play", NAME)

    def cut(self) -> None:
        """By a count of bytes, so that it falls inside a batch or a reply."""
        self.link.cut_after(self.chance.randrange(4_000), self.chance.choice(["up", "down"]))

    def outage(self) -> None:
        self.link.refuse()
        time.sleep(self.chance.uniform(0, 3))
        self.link.heal()

    def reload(self) -> None:
        self.weir.source(self._edition(), NAME)
        self.weir("vr", "--yes", NAME)

    def finish(self) -> int:
        """Let the run end at a cycle that has yet to start, and return that cycle."""
        self.run.pause()
        last = 1 + max(int(job.id.partition("/")[0]) for job in self.run.jobs())
        self.run.stop_after(point=last)
        self.run.resume()
        self.run.wait_stopped(timeout=FINISHING_SECONDS)
        return last

    def _edition(self) -> str:
        fan = " & ".join(f"{platform}<m>" for platform in PLATFORMS)
        work = self.chance.uniform(0, 1.5)
        text = FLOW.format(width=WIDTH, fan=fan, record=self.record, work=work)
        return text + "".join(f"[[{name}<m>]]\nplatform = {name}\n" for name in PLATFORMS)


def faults_in_record(lines: list[str], cycles: int, succeeded: set[str]) -> Iterator[str]:
    """What the jobs' own record shows to be wrong. `succeeded` is what the scheduler believes."""
    counts: Counter[tuple[str, str]] = Counter()
    ended: set[str] = set()
    holders: dict[str, str] = {}
    for edge, job, core in map(str.split, lines):
        cycle, name, _ = job.split("/")
        counts[edge, f"{cycle}/{name}"] += 1
        if edge == "start":
            parent = f"{int(cycle) - (name == 'lead')}/lead"
            if parent != "0/lead" and not counts["end", parent]:
                yield f"{job} started before {parent} had ended"
            if core != "-" and holders.setdefault(core, job) != job:
                yield f"{job} started on core {core}, which {holders[core]} held"
        elif edge == "end":
            ended.add(job)
        elif holders.get(core) == job:
            del holders[core]
    for task in (f"{cycle}/{name}" for cycle in range(1, cycles + 1) for name in TASKS):
        for edge in ("start", "end"):
            if counts[edge, task] != 1:
                yield f"{task} recorded its {edge} {counts[edge, task]} times"
    yield from (f"{job} had no epilog" for job in holders.values())
    yield from (f"{job} ran, and is not on record as a success" for job in ended - succeeded)
    yield from (f"{job} is on record as a success, and did not run" for job in succeeded - ended)


def _soak(folder: Path, seed: int, seconds: float) -> list[str]:
    with ExitStack() as stack:
        weir = Weir(folder)
        os.environ.clear()
        os.environ.update({name: value for name, value in weir.env.items() if name != TAG})
        cluster = stack.enter_context(SlurmCluster())
        # With the tag, closing `weir` also ends the host's jobs.
        variables = {TAG: weir.home, **cluster.environment}
        host = stack.enter_context(SshHost(folder / "far", noisy=True, environment=variables))
        stack.callback(weir.close)
        soak = Soak(weir, host, seed)
        soak.disturb(seconds)
        cycles = soak.finish()
        jobs = soak.run.jobs()
        succeeded = {job.id for job in jobs if job.state == "succeeded"}
        found = list(faults_in_record(soak.record.read_text().splitlines(), cycles, succeeded))
        ends = ("succeeded", "submit-failed")
        found += [f"{job.id} is {job.state}" for job in jobs if job.state not in ends]
        nodes = weir.json("resources", "--check")
        found += [f"{job} still holds its grant" for node in nodes for job in node["jobs"]]
        unsent = Counter(job.cause for job in jobs if job.state == "submit-failed")
        click.echo(f"faults: {dict(sorted(soak.faults.items()))}; {host.logins} logins")
        click.echo(f"{cycles} cycles; {len(succeeded)} jobs succeeded; not sent: {dict(unsent)}")
        return found


@click.command()
@click.option("--minutes", type=click.FloatRange(0, 10_000), default=20.0, show_default=True)
@click.option("--seed", type=int, help="Chooses the faults and their spacing. Default: any.")
def main(minutes: float, seed: int | None) -> None:
    """Soak a run in faults. Exit 1, and keep its files, if a script ran twice or was lost."""
    seed = random.randrange(1_000_000) if seed is None else seed
    folder = Path(tempfile.mkdtemp(prefix="weir-soak-"))
    click.echo(f"seed {seed}, in {folder}")
    try:
        found = _soak(folder, seed, 60 * minutes)
    # The last two are how the tests' helpers say that root or a program is missing.
    except (WeirError, AssertionError, pytest.skip.Exception, pytest.fail.Exception) as error:
        found = [str(error)]
    if found:
        click.echo("\n".join([*found, f"FAILED; the files are in {folder}"]), err=True)
        sys.exit(1)
    shutil.rmtree(folder)
    click.echo("every script ran exactly once")


if __name__ == "__main__":
    main()
