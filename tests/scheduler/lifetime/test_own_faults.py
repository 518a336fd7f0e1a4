"""A fault in Weir itself is neither hidden in the log nor blamed on the database."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.engine import command, events, flow
from tests.support.waiting import PATIENCE_SECONDS

BACKGROUND = """
import asyncio, threading
from platforms.concurrency import Tasks
from workflow.scheduler.control.server import ControlServer

def fail(): raise KeyError("planted")
async def work(): fail()
async def open(_): {}
ControlServer.open = open
"""


def plant(weir, code):
    then = "import runpy; runpy.run_module('workflow', run_name='__main__')"
    weir.command = (sys.executable, "-c", f"{code}\n{then}")


@pytest.mark.parametrize(
    "start",
    [
        "Tasks().start(work())",
        "asyncio.get_running_loop().call_soon(fail)",
        "threading.Thread(target=fail).start()",
    ],
    ids=["task", "callback", "thread"],
)
def test_an_error_in_the_background_aborts_the_run_on_the_record(weir, start):
    run = weir.install(flow("a", scheduler="[[events]]\nabort handlers = touch ~/told %(event)s"))
    plant(weir, BACKGROUND.format(start))
    scheduler = weir.spawn("play", "flow", "--pause", "-N", stderr=subprocess.PIPE)
    said = scheduler.communicate(timeout=PATIENCE_SECONDS)[1]
    assert (scheduler.returncode, "KeyError('planted')" in said.splitlines()[-1]) == (1, True)
    assert "planted" in events(run, name="shutdown")[0].context
    assert (weir.home / "told").exists()


def test_a_key_error_in_a_restore_is_not_called_damage(weir):
    command(weir.start(flow("a"), "--pause"), "stop")
    weir.wait_stopped()
    plant(weir, "from workflow.pool.pool import Pool\nPool.__init__ = lambda *_: {}['planted']")
    for arguments in (("play", "flow", "-N"), ("why", "flow")):
        said = weir(*arguments, status=1).stderr
        assert "internal error while restoring flow: KeyError('planted')" in said
        assert "backup" not in said and "damaged" not in said


def test_commands_say_that_a_scheduler_is_frozen_and_some_answer_for_it(weir):
    weir.start(flow("a"), "--pause")
    pid = weir.scheduler_pid()
    os.kill(pid, signal.SIGSTOP)
    asking = {
        name: weir.spawn(name, "flow", "--json", stderr=subprocess.PIPE)
        for name in ("status", "why", "report")
    }
    waiting = [
        weir.spawn(*words, "--comms-timeout=300", stderr=subprocess.PIPE)
        for words in (("show", "flow"), ("dump", "flow"), ("ping", "flow"), ("hold", "flow//1/a"))
    ]
    for process in asking.values():
        out, said = process.communicate(timeout=PATIENCE_SECONDS)
        assert (process.returncode, json.loads(out)["state"]) == (0, "disconnected")
        assert f"(process {pid} on" in said and "is not answering" in said
    for process in waiting:
        assert "is not answering" in process.stderr.readline()
    os.kill(pid, signal.SIGCONT)
    assert [process.wait(PATIENCE_SECONDS) for process in waiting] == [0] * 4
