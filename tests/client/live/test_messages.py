"""The watch stream's messages, from this release and from others."""

import json

import pytest

from tests.support import live
from workflow.client import WeirError
from workflow.client.connection import Connection
from workflow.protocol.watch import WATCH, decode_update, encode_update
from workflow.rundir.locate import find_run

# As a scheduler of release 0.1.0 sends it.
BY_POSITION = """{
    "snapshot": true, "condition": "running", "version": 1, "seq": 9, "ending": null,
    "tasks": [[1, "a", "1", "running", 2, "1,3", "submitted started", 1, 1, 0, 0, 8, ""]],
    "jobs": [[1, "a", 2, "1", "running", 1, "live", 2, "1,3", "hpc", "login1", "slurm", "77",
              null, null, null, null, 10.0, 11.0, 12.0, null, 4, null, ""]]
}"""


def test_rows_by_position_are_read_and_sent_on_by_name():
    update = decode_update(json.loads(BY_POSITION))
    sent = json.loads(json.dumps(encode_update(update)))
    task = {"point": 1, "name": "a", "submit": 2, "state": "running"}
    assert sent["tasks"] == [{**task, "cycle": "1", "flows": [1, 3], "held": True}]
    assert sent["jobs"] == [{**task, "host": "login1", "started_at": 12.0}]
    assert decode_update(sent) == update


def test_a_later_release_may_add_fields_and_an_unknown_state_is_a_clear_error():
    task = {"point": 1, "cycle": "1", "name": "a", "state": "waiting", "colour": "red"}
    sent = {**json.loads(BY_POSITION), "tasks": [task], "weather": "fine"}
    assert decode_update(sent).tasks[0].name == "a"
    task["state"] = "dozing"
    with pytest.raises(WeirError, match=r"cannot read .*dozing"):
        decode_update(sent)


def test_a_client_that_expects_rows_by_position_is_told_why_it_gets_none(weir):
    live.start(weir, "a", paused=True)
    with Connection(find_run("flow")) as connection, pytest.raises(WeirError, match="newer than"):
        connection.call(WATCH._replace(name=""))
