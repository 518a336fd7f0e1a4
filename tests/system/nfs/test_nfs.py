"""A scheduler, its jobs and a reader on a real NFS 4.2 mount with default options.

This machine's kernel need have no NFS: User Mode Linux boots one that has.
"""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.needs import require, require_root

HEARD_WITHIN_SECONDS = 3
PATIENCE_SECONDS = 600

pytestmark = [pytest.mark.long, pytest.mark.timeout(PATIENCE_SECONDS + 60)]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    return boot(tmp_path_factory.mktemp("nfs"), "cluster.py")


def boot(folder, program):
    """What the program saw."""
    require_root()
    for needed in ("rpc.nfsd", "mount.nfs", "modprobe"):
        require(needed)
    disk, console = folder / "disk", folder / "console"
    subprocess.run([require("mkfs.ext4"), "-q", disk, "128M"], check=True)
    command = [
        # Or the rest of the test suite would be part of what is timed.
        *("nice", "-n", "-10", "unshare", "--net", require("linux.uml")),
        *(
            "mem=512M",
            "rootfstype=hostfs",
            "rootflags=/",
            "ro",
            "quiet",
            "con=null",
            "con0=null,fd:1",
        ),
        f"uml_dir={folder}",
        f"ubd0={disk}",
        f"init={Path(__file__).with_name('boot.sh')}",
        f"PYTHON={sys.executable}",
        f"PROGRAM={program}",
    ]
    with console.open("w") as output:
        linux = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**os.environ, "TMPDIR": str(folder)},
            start_new_session=True,
        )
    with suppress(subprocess.TimeoutExpired):
        linux.wait(PATIENCE_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(linux.pid, signal.SIGKILL)
    linux.wait()
    said = console.read_text(errors="replace")
    report = re.search(r"SEEN (.*)", said)
    assert report, said
    return json.loads(report[1])


def test_a_short_batch_job_on_another_node_is_heard_at_once(seen):
    assert seen["jobs"] == ["succeeded"] * 3
    assert max(seen["seconds to hear"]) < HEARD_WITHIN_SECONDS


def test_a_reader_on_another_node_harms_nothing(seen):
    assert seen["reader's status"] == 0
    assert seen["reads"] > 1
    assert seen["broadcasts stored"] == seen["broadcasts acknowledged"]
    assert seen["integrity"] == "ok"


def test_two_nodes_take_a_run_from_each_other_and_lose_nothing(tmp_path_factory):
    seen = boot(tmp_path_factory.mktemp("nfs"), "takeover.py")
    assert seen == {"ran": "login node\n", "jobs": ["succeeded"], "deaths": 2, "integrity": "ok"}
