"""A dispatcher that is killed before each step of a launch in turn."""

import itertools
import signal
import subprocess
import sys
from pathlib import Path

from platforms.model import Exited, JobId, KnownJob, Voided
from tests.support.dispatch import COUNT_RUN, Rig

DOOMED = """
import os, signal, sys
from platforms.model import Accepted, JobId
from tests.support.dispatch import COUNT_RUN, Rig

folder, steps = sys.argv[1], int(sys.argv[2])
job = JobId("1", f"step{steps}", 1)

def count(event, _):
    global steps
    if event in ("open", "os.mkdir", "os.symlink", "os.posix_spawn"):
        steps -= 1
        if steps == 0:
            os.kill(os.getpid(), signal.SIGKILL)

with Rig(folder) as rig:
    sys.addaudithook(count)
    rig.first(rig.submit(COUNT_RUN, job=job), Accepted)
    os._exit(0)
"""


def test_no_script_runs_twice_and_none_is_forgotten(tmp_path):
    ends = []
    for step in itertools.count(1):
        command = [sys.executable, "-c", DOOMED, tmp_path, str(step)]
        status = subprocess.run(command, cwd=Path(__file__).parents[3]).returncode
        with Rig(tmp_path) as rig:
            spec = rig.spec(COUNT_RUN, job=JobId("1", f"step{step}", 1))
            rig.adopt(KnownJob(spec, None, None, None, False, None, 0))
            ends.append(rig.end(spec.job))
        if status != -signal.SIGKILL:
            break
    assert status == 0
    assert {type(end) for end in ends} == {Exited, Voided}
    assert rig.runs() == sorted(str(end.job) for end in ends if isinstance(end, Exited))
