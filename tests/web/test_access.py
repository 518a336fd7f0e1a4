"""Who gets in, what a viewer is shown, the limits, and the ways to listen."""

import json
import re
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.daemons import free_ports
from tests.support.live import definition, start
from tests.support.needs import require, require_root
from tests.support.netns import Namespace
from tests.support.sshd import SshHost
from tests.support.waiting import PATIENCE_SECONDS, wait_until
from tests.support.web import Server, Watcher
from workflow.web import limits
from workflow.web.limits import Rate, Refused
from workflow.web.queries import QUERIES
from workflow.web.redaction import for_viewer

SECRET = "s3cret"


def closing_of(link):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            link.recv(PATIENCE_SECONDS)
    return closed.value.rcvd


def test_only_a_valid_token_from_an_expected_place_gets_in(weir, server):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", server.url)
    for path in ("metrics", "api/v1/log", "download/x", *(f"api/v1/{name}" for name in QUERIES)):
        assert server.request(path, token="").status == 401
    assert server.request("api/v1/pause", {"id": "flow"}, token="weir_wrong").status == 401
    assert server.request(f"api/v1/runs?token={server.token}", token="").status == 401
    page = server.request("", token="")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert server.request("web/page/%2e%2e/tokens.py").status == 404

    def status(**headers):
        return server.request("api/v1/runs", headers=headers).status

    assert status(Host="localhost:9000", Origin="http://localhost:9000") == 200
    assert status(Host="other.example") == status(Origin="http://other.example") == 403
    assert status(Origin="http://127.0.0.1:1") == status(Origin="null") == 403
    with pytest.raises(InvalidStatus), server.socket(origin="http://other.example"):
        pass
    with server.socket() as link:
        link.send(json.dumps({"token": "weir_wrong"}))
        assert closing_of(link).code == 4401

    token = server.add_token("bo")
    with server.socket() as link:
        assert Watcher(link, token).hello["role"] == "viewer"
        weir("token", "revoke", "bo")
        server.get("runs", token=token, status=401)
        assert closing_of(link).code == 4401


@pytest.mark.long
def test_a_viewer_is_shown_no_script_or_environment(weir, server):
    runtime = f"[[a]]\nscript = false # {SECRET}\n[[[environment]]]\nKEY = {SECRET}"
    run = start(weir, "a => b", runtime)
    run.until_state("stalled")
    run.broadcast({"[environment]KEY": SECRET, "script": f"echo {SECRET}"})
    run.broadcast({f"[environment]{'A' * 200}": "." * 200 + SECRET})
    run.clear_broadcasts("script")
    run.reload(variables={"KEY": SECRET})
    weir.source(definition("a", f"[[a]]\nscirpt = {SECRET}"))
    viewer = server.add_token("bo")
    paths = [
        *(f"{name}?id=flow" for name in QUERIES),
        *("why?id=flow//1/b", "log?id=flow", "log/whole?id=flow&task=1"),
        *(f"{name}?id=flow&task=1/a&file=job" for name in ("log", "log/whole")),
        f"log/search?id=flow&task=1/a&file=job&text={SECRET}",
    ]

    def telling(token):
        replies = {path: server.request(f"api/v1/{path}", token=token) for path in paths}
        return {path.partition("?")[0] for path, r in replies.items() if SECRET.encode() in r.body}

    assert telling(server.token) >= {"runs", "status", "why", "events", "plan", "log", "log/whole"}
    assert telling(viewer) == set()
    topics = {
        "run": {"id": "flow", "until": lambda answer: answer["data"]["status"]["attention"]},
        "runs": {"until": lambda answer: answer["rows"][0]["attention"]},
        "why": {"id": "flow", "subject": "1/b"},
        "events": {"id": "flow", "count": 100},
        "log": {"id": "flow", "task": "1/a", "file": "job"},
    }
    with server.socket() as first, server.socket() as second:
        owners, viewers = Watcher(first, server.token), Watcher(second, viewer)
        for topic, arguments in topics.items():
            assert SECRET in json.dumps(owners.watch(topic, **arguments)), topic
            viewers.watch(topic, **arguments)
        assert SECRET not in viewers.received and "[environment]KEY" in viewers.received


def test_a_viewer_is_not_shown_the_code_that_a_syntax_error_quotes(weir, server):
    run = start(weir, "a", f"[[a]]\nscript = (true) {SECRET}")
    run.until_state("stalled")
    viewer = server.add_token("bo")
    for route in ("why", "jobs", "events"):
        assert SECRET in json.dumps(server.get(route, id="flow//1/a"))
        shown = json.dumps(server.get(route, id="flow//1/a", token=viewer))
        assert SECRET not in shown and "line 1: syntax error" in shown


def test_a_name_that_a_user_chose_is_not_taken_for_an_event():
    assert for_viewer({"waiting": {"context": 2}}) == {"waiting": {"context": 2}}


def test_a_proxys_name_that_could_never_match_is_refused(weir):
    for name in ("https://hub.example", "hub.example:8443", "*.example"):
        assert "not a host name" in weir("web", "--allow-host", name, status=2).stderr


def test_limits_refuse_by_name(server):
    reply = server.request("api/v1/hold", b" " * (limits.BODY_BYTES + 1))
    assert (reply.status, reply.json["error"]) == (
        413,
        "a request may hold at most 1,048,576 bytes",
    )
    assert "10000" in server.post("hold", id="flow", tasks=["1"] * 10_001, status=400)["error"]
    with server.socket() as link:
        watcher = Watcher(link, server.token)
        assert "300" in watcher.watch("tree", id="flow", count=301)["error"]
        for slot in range(limits.WATCHES_PER_SOCKET):
            link.send(json.dumps({"slot": str(slot), "topic": "runs", "arguments": {}}))
        assert "at most 16 things" in closing_of(link).reason
    with server.socket() as link:
        link.send("x" * (limits.MESSAGE_BYTES + 1))
        assert closing_of(link).code == 1009


@pytest.mark.long
def test_sockets_are_counted_and_silent_ones_keep_nobody_out(server):
    with ExitStack() as stack:

        def opened():
            return stack.enter_context(server.socket(max_queue=None))

        silent = [opened() for _ in range(limits.WAITING_SOCKETS)]
        for _ in range(limits.SOCKETS):
            Watcher(opened(), server.token)
        assert closing_of(silent[0]).code == 4408
        (one_more := opened()).send(json.dumps({"token": server.token}))
        assert "at most 200 pages" in closing_of(one_more).reason


def test_a_rate_allows_a_burst_and_then_its_pace(monkeypatch):
    monkeypatch.setattr(limits.time, "monotonic", lambda: now)
    now = 0.0
    rate = Rate("requests", 2, 3)
    for seconds, allowed in ((0, 3), (1, 2), (60, 3)):
        now += seconds
        for _ in range(allowed):
            rate.spend()
        with pytest.raises(Refused, match="at most 2 requests a second"):
            rate.spend()


def test_a_base_path_and_a_proxys_name(weir):
    server = Server(weir, "--base-path", "user/ana/weir/", "--allow-host", "Hub.example")
    assert server.url.endswith("/user/ana/weir/") and server.get("runs") == []
    for host in ("hub.example", "localhost"):
        headers = {"Host": host, "Origin": "https://hub.example", "Weir-Token": server.token}
        assert server.request("api/v1/me", token="", headers=headers).json["role"] == "owner"
    server.url = server.url.removesuffix("/user/ana/weir/")
    assert b"<title>Weir" in server.request("/user/ana/weir").body
    assert server.request("/api/v1/runs").status == 404
    port = server.url.rpartition(":")[2]
    assert "--port 0" in weir("gui", "--port", port, status=1).stderr


@pytest.mark.long
def test_the_printed_tunnel_reaches_a_private_unix_socket(weir, server, tmp_path, monkeypatch):
    monkeypatch.chdir(weir.home)
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind("s")
    # The whole path must fit in a socket's address.
    path = tmp_path.parent / f"{weir.home.stat().st_ino}.sock"
    (weir.home / "s").rename(path)
    child = weir.spawn("web", "--socket", path)
    said = "".join(child.stdout.readline() for _ in range(4))
    target, server.token = re.search(r"-L \d+:(\S+) .*#token=(\S+)", said, re.DOTALL).groups()
    assert path.stat().st_mode & 0o777 == 0o600
    assert "in use" in weir("web", "--socket", path, status=1).stderr
    [port] = free_ports(1)
    with SshHost(tmp_path / "login") as host:
        tunnel = ["ssh", "-F", host.config, "-N", "-L", f"127.0.0.1:{port}:{target}", host.name]
        with subprocess.Popen(tunnel, env=weir.env) as ssh, socket.socket() as probe:
            try:
                wait_until(lambda: probe.connect_ex(("127.0.0.1", port)) == 0, "the tunnel")
                server.url = f"http://127.0.0.1:{port}/"
                with server.socket() as link:
                    assert Watcher(link, server.token).watch("runs")["data"] == {"total": 0}
            finally:
                ssh.kill()
    child.terminate()
    assert child.wait(PATIENCE_SECONDS) == 0 and not path.exists()


@pytest.mark.long
def test_listening_beyond_loopback_warns_and_serves(weir):
    with Namespace(cable=True) as far:
        weir.command = (*far.enter, *weir.command)
        server = Server(weir, "--listen", far.address)
        assert server.url.startswith(f"http://{far.address}:") and server.get("runs") == []
        assert "put TLS in front" in server.log.read_text()


def test_no_other_command_loads_the_servers_libraries():
    code = (
        "import sys, workflow.cli.commands.web, workflow.cli.commands.token, workflow.tui.main;"
        "print({'starlette', 'uvicorn', 'websockets'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_an_owner_who_has_no_name_as_in_a_container(weir):
    require_root()
    weir.command = [require("unshare"), "--map-user=54321", *weir.command]
    printed = weir.spawn("web", "--port=0", env={"LOGNAME": "", "USER": ""}).stdout
    assert any("ssh -N" in line and " 54321@" in line for line in printed)
    server = Server(weir)
    with server.socket() as link:
        assert Watcher(link, server.token).hello["name"] == "54321"
