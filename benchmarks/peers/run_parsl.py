"""`python run_parsl.py chain|fan N WORKERS FILE` writes to FILE how many seconds the jobs took."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.providers import LocalProvider


def login_shell(inputs: Sequence[object] = ()) -> str:
    return "exec bash -l -c true"


def main(shape: str, size: int, workers: int) -> float:
    executor = HighThroughputExecutor(
        address="127.0.0.1", max_workers_per_node=workers, provider=LocalProvider()
    )
    job = parsl.bash_app(login_shell)
    # Its log is at the level DEBUG unless it is turned off.
    with parsl.load(parsl.Config([executor], usage_tracking=0, initialize_logging=False)):
        for warming in [job() for _ in range(4 * workers)]:
            warming.result()
        began = time.perf_counter()
        last = job()
        if shape == "fan":
            last = job(inputs=[job(inputs=[last]) for _ in range(size)])
        else:
            for _ in range(size - 1):
                last = job(inputs=[last])
        # This raises if any job before it has failed.
        last.result()
        return time.perf_counter() - began


if __name__ == "__main__":
    os.chdir(Path.home())
    Path(sys.argv[4]).write_text(str(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))))
