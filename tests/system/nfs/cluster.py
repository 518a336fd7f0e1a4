"""Runs inside User Mode Linux, with its home on NFS. Prints what it saw as one line of JSON."""

import itertools
import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from workflow.client import Run

HOME = Path.home()
TASKS = ("a", "b", "c")
BROADCASTS = 30
STOP_READING = Path("/run/stop-reading")
SITE = """
[platforms]
    [[cluster]]
        hosts = localhost
        install target = localhost
        job runner = slurm
"""
FLOW = f"""
[scheduling]
    [[graph]]
        R1 = {" => ".join(TASKS)}
[runtime]
    [[{", ".join(TASKS)}]]
        platform = cluster
"""


def start():
    for path, text in ((".cylc/flow/global.cylc", SITE), ("flow/flow.cylc", FLOW)):
        (HOME / path).parent.mkdir(parents=True)
        (HOME / path).write_text(text)
    run = Run.install(HOME / "flow")
    run.play()
    return run


def read_until_stopped():
    """On the node. Says when it has read once, and at the end how often."""
    run = Run("flow")
    for count in itertools.count(1):
        assert run.jobs("1/a") and list(run.events())
        if count == 1:
            print("reading", flush=True)
        if STOP_READING.exists():
            return print(count)


def broadcast_beside_a_reader(run):
    command = ["on-node", sys.executable, __file__, "read"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reader:
        reader.stdout.readline()
        for number in range(BROADCASTS):
            run.broadcast({f"[environment]V{number}": number})
        STOP_READING.touch()
        reads = reader.stdout.read()
    return {"reader's status": reader.returncode, "reads": int(reads or 0)}


def seconds_to_hear(run, task):
    """From the job's end on the node until a client of the scheduler is told."""
    run.wait(f"1/{task}", "submit")
    runner_id = run.jobs(f"1/{task}")[-1].runner_id
    # The poll leaves this mount's cache with the job's folder as it is before the start.
    run.poll(f"1/{task}")
    Path(f"/run/start.{runner_id}").touch()
    run.wait(f"1/{task}", "finish")
    heard = time.time()
    ended = Path(f"/run/ended.{runner_id}")
    while not (ended.exists() and ended.read_text()):
        time.sleep(0.05)
    return heard - float(ended.read_text())


def main():
    run = start()
    run.wait("1/a", "submit")
    seen = broadcast_beside_a_reader(run)
    seen["broadcasts acknowledged"] = BROADCASTS
    seen["seconds to hear"] = [seconds_to_hear(run, task) for task in TASKS]
    run.wait_stopped()
    seen["jobs"] = [job.state for job in run.jobs()]
    seen["broadcasts stored"] = sum(event.name == "broadcast" for event in run.events())
    with closing(sqlite3.connect(run.path / ".service/db")) as database:
        seen["integrity"] = database.execute("PRAGMA integrity_check").fetchone()[0]
    print("SEEN", json.dumps(seen))


if __name__ == "__main__":
    read_until_stopped() if sys.argv[1:] else main()
