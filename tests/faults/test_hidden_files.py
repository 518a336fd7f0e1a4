"""A network file system can deny for some seconds that a new file exists, and may have no locks.

Only looks are answered from its cache. Making a file exclusively is decided by the server.
"""

import errno
import fcntl
import os

import pytest

from platforms.model import Accepted, KnownJob, Started
from tests.support.dispatch import AWAIT_GO, COUNT_RUN, Rig
from tests.support.engine import flow
from workflow.rundir import claim


def test_a_hidden_contact_file_lets_no_second_scheduler_start(weir, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    run = weir.start(flow("a"), "--pause")
    before = run.contact.read_bytes()
    monkeypatch.setattr(claim, "read_contact", lambda _: None)
    monkeypatch.setattr(claim, "live_contact", lambda _: None)
    monkeypatch.setattr(fcntl, "lockf", no_locks)
    with pytest.raises(claim.AlreadyRunning, match="try again"):
        claim.Claim(run)
    assert (run.contact.read_bytes(), run.socket.exists()) == (before, True)


def test_a_running_job_whose_files_are_hidden_is_neither_lost_nor_sent_again(tmp_path):
    with Rig(tmp_path) as rig:
        job = rig.submit(f"{COUNT_RUN}; {AWAIT_GO}")
        rig.first(job, Started)
        pid = rig.first(job, Accepted).runner_id
        rig.stop()
        # A link to nothing is not there for whoever looks, and is for whoever would create it.
        names = ("claim", "receipt", "owner", "job.status")
        for name in names:
            os.rename(rig.folder(job) / name, rig.folder(job) / f"{name}.hidden")
            os.symlink("nowhere/at/all", rig.folder(job) / name)
        rig.forget(job)
        rig.start()
        rig.adopt(KnownJob(rig.specs[job], "localhost", "localhost", None, False, None, 0))
        rig.wait(lambda: set(rig.kinds(job)) - {"Routed"})
        for name in reversed(names):
            os.replace(rig.folder(job) / f"{name}.hidden", rig.folder(job) / name)
        assert rig.first(job, Accepted).runner_id == pid
        rig.go()
        assert rig.end(job).exit_code == 0
        assert rig.runs() == [str(job)]
