"""A real `weir web`, and the plainest clients of its API and its socket."""

import json
import urllib.error
import urllib.request
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from websockets.sync.client import connect

from tests.support.waiting import PATIENCE_SECONDS

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Reply(NamedTuple):
    status: int
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    def __init__(self, weir, *arguments):
        self._weir = weir
        self.log = weir.home / "web.log"
        self.token = self._start("--port=0", *arguments)

    def _start(self, *arguments):
        with self.log.open("a") as log:
            self.process = self._weir.spawn("web", "--json", *arguments, stderr=log)
        line = self.process.stdout.readline()
        assert line, self.log.read_text()
        self.url = json.loads(line)["url"]
        return json.loads(line)["token"]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def start_again(self):
        self._start(f"--port={urlsplit(self.url).port}")

    def add_token(self, name, *flags):
        return self._weir.json("token", "add", name, *flags)["token"]

    def request(self, path, body=None, *, token=None, headers=()):
        """With a body it is a POST. The token is the owner's, unless one is given."""
        token = self.token if token is None else token
        sent = ({"Authorization": f"Bearer {token}"} if token else {}) | dict(headers)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, sent)
        try:
            response = _DIRECT.open(request, timeout=PATIENCE_SECONDS)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return Reply(response.status, response.headers, response.read())

    def get(self, route, *, token=None, status=200, **arguments):
        reply = self.request(f"api/v1/{route}?{urlencode(arguments)}", token=token)
        assert reply.status == status, reply.body
        return reply.json

    def post(self, route, *, token=None, status=200, **body):
        reply = self.request(f"api/v1/{route}", body, token=token)
        assert reply.status == status, reply.body
        return reply.json

    def socket(self, **options):
        address = f"{self.url.replace('http', 'ws', 1)}socket"
        return connect(address, proxy=None, open_timeout=PATIENCE_SECONDS, max_size=None, **options)


class Watcher:
    """Does on a socket what the page does."""

    def __init__(self, socket, token):
        self.socket = socket
        self.received = ""
        self._serial = 0
        socket.send(json.dumps({"token": token}))
        self.hello = self.take()["hello"]

    def take(self):
        text = self.socket.recv(PATIENCE_SECONDS)
        self.received += text
        return json.loads(text)

    def watch(self, topic, until=lambda answer: True, **arguments):
        """The first answer that passes the test, with its rows made whole."""
        self._serial += 1
        asked = {"slot": "a", "serial": self._serial, "topic": topic, "arguments": arguments}
        self.socket.send(json.dumps(asked))
        rows = []
        while True:
            for update in self.take()["updates"]:
                if update["serial"] == self._serial:
                    rows = [rows[row] if isinstance(row, int) else row for row in update["rows"]]
                    if until(answer := update | {"rows": rows}):
                        return answer
