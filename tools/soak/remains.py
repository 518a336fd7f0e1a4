"""What a finished soak must have left behind, and what it must not."""

import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from tests.support.cli import TAG
from tests.support.login_nodes import LoginNodes
from tests.support.slurm import SlurmCluster
from tools.soak.definition import KEEP_HISTORY, KEEP_LOGS, KEEP_WORK
from workflow.base.errors import WeirError
from workflow.client import Run
from workflow.rundir.paths import RunDir

LEAVING_SECONDS = 60


def faults_of_pruning(what: str, present: set[int], keep: int, last: int) -> Iterator[str]:
    """A keep counts from the oldest active cycle, which at the end is `last` or the next."""
    if old := sorted(cycle for cycle in present if cycle < last - keep):
        yield f"{what}: cycles {old} were not pruned"
    if gone := sorted(set(range(max(1, last + 1 - keep), last + 1)) - present):
        yield f"{what}: cycles {gone} were pruned too soon"


def faults_of_housekeeping(run: RunDir, far_copy: Path, last: int) -> Iterator[str]:
    for folder in (run.path, far_copy):
        work, logs = folder / "work", folder / "log/job"
        unpacked, archived = _cycles(logs, ""), _cycles(logs, ".tar")
        yield from faults_of_pruning(str(work), _cycles(work, ""), KEEP_WORK, last)
        yield from faults_of_pruning(str(logs), unpacked, KEEP_LOGS, last)
        yield from faults_of_pruning(f"{logs}'s archives", unpacked | archived, KEEP_HISTORY, last)
    client = Run(run)
    jobs = client.jobs()
    remembered = {int(job.id.partition("/")[0]) for job in jobs}
    yield from faults_of_pruning("the history", remembered, KEEP_HISTORY, last)
    for cycle in range(1, last + 1):
        if not (product := run.share / f"cycle/{cycle}/product").exists():
            yield f"{product} has gone"
    for job in (job.id for job in jobs if job.state == "succeeded"):
        try:
            if f"output of {job}" not in client.log(job):
                yield f"the log of {job} lacks its output"
        except WeirError as error:
            yield f"the log of {job} cannot be read: {error}"


def _cycles(folder: Path, suffix: str) -> set[int]:
    paths = folder.iterdir()
    return {int(path.stem) for path in paths if path.stem.isdigit() and path.suffix == suffix}


def leftovers(nodes: LoginNodes, cluster: SlurmCluster) -> Iterator[str]:
    deadline = time.monotonic() + LEAVING_SECONDS
    while (live := list(_still_live(nodes.first.home, cluster))) and time.monotonic() < deadline:
        time.sleep(1)
    yield from live
    for weir in (nodes.first, nodes.second):
        for node in weir.json("resources", "--check"):
            yield from (f"{job} still holds its grant" for job in node["jobs"])
    for each in nodes.first.json("allocations"):
        yield f"allocation {each['number']} is still {each['state']}"
    for link in (nodes.first.root / ".ledger/owners").iterdir():
        yield f"{link} still names {link.readlink()}"


def _still_live(home: Path, cluster: SlurmCluster) -> Iterator[str]:
    yield from (f"Slurm still has {line}" for line in cluster.run("squeue", "-h").splitlines())
    for process in psutil.process_iter(["environ", "cmdline"]):
        if (process.info["environ"] or {}).get(TAG) == str(home):
            yield f"process {process.pid} is still running: {process.info['cmdline']}"
