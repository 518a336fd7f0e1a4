"""`python run_hyperqueue.py chain|fan N CORES FILE` writes to FILE how many seconds the jobs took.

Its server listens on every address, so run this only in a network namespace.
"""

import os
import sys
import time
from pathlib import Path

from hyperqueue import Job
from hyperqueue.cluster import LocalCluster, WorkerConfig

LOGIN_SHELL = ["bash", "-l", "-c", "true"]


def graph(shape: str, size: int) -> object:
    job = Job()
    last = job.program(LOGIN_SHELL)
    if shape == "fan":
        job.program(LOGIN_SHELL, deps=[job.program(LOGIN_SHELL, deps=[last]) for _ in range(size)])
    else:
        for _ in range(size - 1):
            last = job.program(LOGIN_SHELL, deps=[last])
    return job


def main(shape: str, size: int, cores: int) -> float:
    with LocalCluster(str(Path.home() / "server"), WorkerConfig(cores)) as cluster:
        client = cluster.client()
        client.wait_for_jobs([client.submit(graph("fan", 4 * cores))])
        began = time.time()
        # This raises if any task has failed.
        client.wait_for_jobs([client.submit(graph(shape, size))])
    # That wait looks only once a second, so the end is taken as the last task's start.
    return max(log.stat().st_mtime for log in Path.home().glob("*.stdout")) - began


if __name__ == "__main__":
    os.chdir(Path.home())
    Path(sys.argv[4]).write_text(str(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))))
