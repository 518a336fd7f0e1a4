"""Run it as root, from the project's folder: `python -m tools.soak --help`."""

import os
import random
import shutil
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import click
import pytest

from tests.support.cli import TAG, Weir
from tests.support.login_nodes import LoginNodes
from tests.support.slurm import SlurmCluster
from tests.support.sshd import SshHost
from tools.soak.account import Account
from tools.soak.definition import NAME
from tools.soak.harm import Soak
from tools.soak.record import faults_in_record
from tools.soak.remains import faults_of_housekeeping, leftovers
from workflow.base.errors import WeirError
from workflow.client import Run


def _soak(folder: Path, seed: int, seconds: float) -> list[str]:
    with ExitStack() as stack:
        weir = Weir(folder)
        os.environ.clear()
        os.environ.update({name: value for name, value in weir.env.items() if name != TAG})
        cluster = stack.enter_context(SlurmCluster())
        # With the tag, closing the login nodes also ends this host's jobs.
        variables = {TAG: weir.home, **cluster.environment}
        far = stack.enter_context(SshHost(folder / "far", noisy=True, environment=variables))
        nodes = stack.enter_context(LoginNodes(weir, folder / "nodes"))
        soak = Soak(nodes, far, cluster, seed)
        account = Account(soak.run_dir, folder / "scheduler-logs")
        with account.following():
            soak.disturb(seconds)
            cycles = soak.finish()
        _report(soak, account, cycles)
        states = {job.id: job.state for job in account.jobs.values()}
        return [
            *leftovers(nodes, cluster),
            *faults_in_record(soak.record.read_text().splitlines(), cycles, states, soak.cancelled),
            *account.faults(),
            *faults_of_housekeeping(soak.run_dir, far.home / "weir-run" / NAME, cycles),
        ]


def _report(soak: Soak, account: Account, cycles: int) -> None:
    jobs = account.jobs.values()
    succeeded = [job for job in jobs if job.state == "succeeded"]
    others = (f"{job.state} ({job.cause})" for job in jobs if job.state != "succeeded")
    items = sum("/each_" in job.id for job in succeeded)
    allocations = max(each.number for each in Run(soak.run_dir).allocations(ended=True))
    oldest = min(int(job.id.partition("/")[0]) for job in Run(soak.run_dir).jobs())
    click.echo(f"harms: {_tally(soak.harms.elements())}")
    click.echo(f"{cycles} cycles; the history begins at {oldest}")
    click.echo(f"{allocations} allocations, of which {len(soak.cancelled)} were cancelled")
    click.echo(f"{len(succeeded)} jobs succeeded, of which {items} were items")
    click.echo(f"by platform: {_tally(str(job.platform) for job in succeeded)}")
    click.echo(f"other jobs: {_tally(others)}")


def _tally(names: Iterable[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(Counter(names).items())) or "none"


@click.command()
@click.option("--minutes", type=click.FloatRange(0, 10_000), default=20.0, show_default=True)
@click.option("--seed", type=int, help="Chooses the harms and their spacing. Default: any.")
def main(minutes: float, seed: int | None) -> None:
    """Harm a run at random. Exit 1, and keep its files, if Weir breaks a promise."""
    # So that its servers and jobs are ended too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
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
    click.echo("no script ran twice or was lost")


if __name__ == "__main__":
    main()
