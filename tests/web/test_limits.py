"""The server's limits on what is open at once: runs, downloads and connections."""

import asyncio
import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.support.waiting import PATIENCE_SECONDS, wait_until
from workflow.client import Run
from workflow.web import limits
from workflow.web.limits import Refused
from workflow.web.runs import Runs

FLOW = "[scheduling]\n[[graph]]\nR1 = a\n[runtime]\n[[a]]"


def connection(server):
    return closing(HTTPConnection(urlsplit(server.url).netloc, timeout=PATIENCE_SECONDS))


def get(server, link, route):
    link.request("GET", f"/api/v1/{route}", headers={"Authorization": f"Bearer {server.token}"})
    return link.getresponse()


def test_the_run_that_has_been_idle_longest_makes_room_and_one_in_use_never(weir, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_RUNS", 2)
    a, b, c = (Run.install(weir.source(FLOW)).id for _ in range(3))
    runs = Runs()

    async def visit(name):
        async with runs.using(name) as run:
            return run

    async def visit_all():
        async with runs.using(a) as first, runs.using(b) as second:
            with pytest.raises(Refused, match="at most 2 runs can be open at once") as refused:
                await visit(c)
            assert refused.value.status == 503
            assert await visit(b) is second
        await visit(c)
        assert await visit(a) is first
        assert await visit(b) is not second

    asyncio.run(visit_all())


def test_downloads_are_counted_until_their_readers_leave(weir, server):
    log = Run.install(weir.source(FLOW)).path / "log/scheduler/log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as file:
        # Far more than the sockets' buffers hold, and it takes no room.
        file.truncate(2**30)
    whole = "log/whole?id=flow"

    def is_served():
        with connection(server) as link:
            return get(server, link, whole).status == 200

    with ExitStack() as stack:
        links = [stack.enter_context(connection(server)) for _ in range(limits.DOWNLOADS)]
        assert {get(server, link, whole).status for link in links} == {200}
        refusal = server.get("log/whole", id="flow", status=429)
        assert refusal["error"] == "at most 16 logs can be downloaded at once"
        assert server.request(server.get("log/ticket", id="flow")["url"]).status == 429
        links[0].close()
        wait_until(is_served, "room for a download")


def test_connections_are_served_up_to_the_limit_and_again_once_some_close(server):
    address = "127.0.0.1", urlsplit(server.url).port
    with ExitStack() as stack:
        for _ in range(limits.CONNECTIONS - 1):
            stack.enter_context(socket.create_connection(address))
        with connection(server) as link:
            assert get(server, link, "me").status == 200
        stack.enter_context(socket.create_connection(address))
        assert server.request("api/v1/me").status == 503
    wait_until(lambda: server.request("api/v1/me").status == 200, "room for a connection")
