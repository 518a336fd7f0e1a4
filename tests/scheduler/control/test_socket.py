import asyncio
import json
import os
import socket
import socketserver
import stat
import threading
from contextlib import ExitStack, suppress

import pytest

from tests.support.engine import command, events, flow, query
from tests.support.needs import require_root
from tests.support.sshd import SshHost
from workflow import __version__
from workflow.base.commands import Hold
from workflow.base.queries import ShowQuery
from workflow.client.async_connection import AsyncConnection
from workflow.client.connection import Connection, open_socket
from workflow.client.errors import NotRunning
from workflow.protocol import wire as protocol
from workflow.protocol.address import short_address
from workflow.rundir.contact import read_contact
from workflow.scheduler.control.server import MOST_CLIENTS

PING = protocol.encode_call(protocol.Call("query", "ping", {}))


@pytest.fixture
def run(weir):
    """Paused, under a path far longer than a socket's address may be."""
    return weir.start(flow("a => b"), "--pause", "--mode=simulation", name="long" * 40)


def answer_to(run, data):
    with open_socket(run) as link:
        with suppress(OSError):
            link.sendall(data)
        return json.loads(link.makefile("rb").readline())


def test_a_reply_comes_after_its_commit_and_its_id_is_in_the_log(weir, run):
    reply = command(run, "hold", tasks=["1/a"])
    assert reply["changed"] == ["1/a"]
    assert "hold" in [each.name for each in events(run, request=reply["request"])]
    assert f"[1/a] hold (request {reply['request']})" in run.scheduler_log.read_text()
    assert query(run, "status")["tasks"][0]["held"]
    command(run, "stop")
    weir.wait_stopped(run.id)
    with pytest.raises(NotRunning):
        query(run, "ping")


def test_garbage_and_slow_clients_disturb_nothing(run):
    assert "JSON" in answer_to(run, b"\xff\x00 GET /\n")["error"]
    assert "JSON" in answer_to(run, b"[" * 100_000 + b"\n")["error"]
    assert "protocol 1" in answer_to(run, b'{"protocol": 2}\n')["error"]
    assert "at most" in answer_to(run, b"x" * (protocol.MAX_REQUEST_BYTES + 2))["error"]
    for name, args in [("nothing", {}), ("show", {"tasks": 3}), ("why", {"task": []})]:
        with suppress(protocol.Refusal):
            query(run, name, **args)
    with ExitStack() as links:
        deaf = links.enter_context(open_socket(run))
        deaf.sendall(PING * 2000)
        for _ in range(MOST_CLIENTS + 20):
            links.enter_context(open_socket(run)).sendall(PING[:10])
        assert command(run, "hold", tasks=["1/a"])["changed"] == ["1/a"]


def test_another_user_is_refused_even_if_the_modes_are_opened_up(run):
    require_root()
    assert stat.S_IMODE(run.socket.stat().st_mode) == 0o600
    assert stat.S_IMODE(run.service.stat().st_mode) == 0o700
    run.service.chmod(0o755)
    run.socket.chmod(0o666)
    with socket.socket(socket.AF_UNIX) as link, short_address(run.socket) as address:
        os.seteuid(65534)
        try:
            link.connect(address)
        finally:
            os.seteuid(0)
        assert b"only the run's owner" in link.recv(1000)


def test_a_watch_gives_a_snapshot_then_changes_then_the_end(run):
    updates = Connection(run).watch()
    first = next(updates)
    assert (first.snapshot, first.condition) == (True, "paused")
    assert [row.name for row in first.tasks] == ["a"]
    command(run, "resume")
    later = list(updates)
    tasks = {row.name: (row.state, row.in_pool) for each in later for row in each.tasks}
    assert tasks == {"a": ("succeeded", 0), "b": ("succeeded", 0)}
    assert (later[-1].condition, later[-1].ending[0]) == ("stopped", "completed")
    assert later[-1].seq == events(run)[-1].seq


def test_of_racing_commands_one_makes_the_change(run):
    async def race():
        connection = AsyncConnection(run)
        return await asyncio.gather(*(connection.command(Hold(("1/a",))) for _ in range(8)))

    assert sorted(len(reply["changed"]) for reply in asyncio.run(race())) == [0] * 7 + [1]


def test_a_command_on_another_login_node_goes_over_ssh(weir, run, tmp_path):
    with SshHost(tmp_path / "far", noisy=True, shell="tcsh", home=weir.home) as host:
        weir.site(f"[platforms]\n[[localhost]]\nssh command = {host.ssh_command}")
        # What another node would see: the scheduler is on a host that is not this one.
        here = f"HOST={os.uname().nodename}\n"
        run.contact.write_text(run.contact.read_text().replace(here, "HOST=far\n"))
        assert command(run, "hold", tasks=["1/a"])["changed"] == ["1/a"]
        assert host.logins == 1
        host.link.refuse()
        assert "already running" in weir("play", run.id, status=1).stderr


def test_a_refusal_by_another_release_says_how_to_change_over(weir, run, monkeypatch):
    def refusal():
        with pytest.raises(protocol.Refusal, match="takes no 'later'") as raised:
            command(run, "kill", tasks=["1/a"], later=True)
        return str(raised.value)

    assert "weir stop --now" not in refusal()
    monkeypatch.setattr("workflow.client.connection.__version__", "99.0")
    said = refusal()
    assert f"the scheduler is Weir {__version__}, and this is Weir 99.0" in said
    assert f"`weir stop --now {run.id}`, `weir play {run.id}`" in said
    with pytest.raises(protocol.Refusal, match=r"this is Weir 99\.0"):
        asyncio.run(AsyncConnection(run).query(ShowQuery(tasks=3)))


class FirstRelease(socketserver.StreamRequestHandler):
    """Answers in the words that a scheduler of release 0.1.0 was seen to use."""

    PING = (
        b'{"result":{"workflow":"flow/run1","condition":"paused","cause":null,"version":1,'
        b'"host":"login1","pid":29445,"uuid":"d118882b-a9f2-4434-867e-2300336d9eb4",'
        b'"release":"0.1.0","mode":"simulation"}}\n'
    )

    def handle(self):
        for request in map(json.loads, self.rfile):
            if request["name"] == "ping":
                self.wfile.write(self.PING)
            elif new := request["args"].keys() - {"tasks"}:
                self.wfile.write(b'{"error":"kill takes no \'%s\'"}\n' % min(new).encode())
            else:
                self.wfile.write(b'{"error":"understood"}\n')


def rewrite_contact(run, text):
    """In one move: a scheduler that read half of the file would think that it had lost the run."""
    draft = run.contact.with_name("draft")
    draft.write_text(text)
    draft.replace(run.contact)


def test_the_first_release_is_sent_no_new_argument_unasked_and_its_refusal_is_explained(
    weir, run, tmp_path
):
    contact, path = run.contact.read_text(), str(tmp_path / "old")
    with (
        short_address(path) as address,
        socketserver.ThreadingUnixStreamServer(address, FirstRelease) as server,
    ):
        threading.Thread(target=server.serve_forever).start()
        try:
            rewrite_contact(run, contact.replace(read_contact(run).socket, path))
            assert "understood" in weir("kill", f"{run.id}//1/a", status=1).stderr
            said = weir("kill", "--abandon", f"{run.id}//1/a", status=1).stderr
        finally:
            rewrite_contact(run, contact)
            server.shutdown()
    assert "kill takes no 'abandon'" in said
    assert f"the scheduler is Weir 0.1.0, and this is Weir {__version__}" in said
