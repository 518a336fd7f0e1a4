"""Runs inside User Mode Linux. Two nodes take a run from each other, each behind its own cache."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from workflow.client import Run
from workflow.rundir.contact import process_start

HOME = Path.home()
# Neither node can ask the other.
SITE = "[platforms]\n[[localhost]]\nssh command = false\nssh transport = openssh"
FLOW = """
[scheduling]
    [[graph]]
        R1 = a
[runtime]
    [[a]]
        script = echo "$FIRST $SECOND" >> ~/ran
"""


def on_node(*arguments):
    command = ["on-node", sys.executable, "-m", "workflow", *arguments, "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def wake(pid):
    os.kill(pid, signal.SIGCONT)
    while process_start(pid):
        time.sleep(0.05)


def main():
    for path, text in ((".cylc/flow/global.cylc", SITE), ("flow/flow.cylc", FLOW)):
        (HOME / path).parent.mkdir(parents=True)
        (HOME / path).write_text(text)
    run = Run.install(HOME / "flow")
    run.play(paused=True)
    run.broadcast({"[environment]FIRST": "login"})
    contact = (run.path / ".service/contact").read_text()
    first = int(contact.partition("CYLC_WORKFLOW_PID=")[2].split()[0])

    os.kill(first, signal.SIGSTOP)
    second = on_node("play", "flow", "--take-over", "--comms-timeout=1")["pid"]
    wake(first)
    on_node("broadcast", "flow", "--set", "[environment]SECOND=node")

    os.kill(second, signal.SIGSTOP)
    run.play(take_over=True)
    wake(second)
    run.play()
    run.wait_stopped()

    seen = {"ran": (HOME / "ran").read_text(), "jobs": [job.state for job in run.jobs()]}
    seen["deaths"] = sum(event.name == "died" for event in run.events())
    with closing(sqlite3.connect(run.path / ".service/db")) as database:
        seen["integrity"] = database.execute("PRAGMA integrity_check").fetchone()[0]
    print("SEEN", json.dumps(seen))


if __name__ == "__main__":
    main()
