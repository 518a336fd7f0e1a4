"""The control protocol: one JSON object a line, over the scheduler's Unix socket.

A request is `{"protocol": 1, "method": ..., "name": ..., "args": {...}}`, where the method is
`command`, `query` or `watch`. Each is answered by `{"result": ...}` or `{"error": "..."}`; a watch
by many results. A connection may carry several requests, one after the other. A command may also
have a `user`, in whose name the run's owner gives it.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from workflow.base.errors import WeirError

VERSION = 1
MAX_REQUEST_BYTES = 4 * 1024 * 1024
MAX_ANSWER_BYTES = 1024 * 1024 * 1024
# A watch says something at least this often, so that silence means trouble.
HEARTBEAT_SECONDS = 2.0
LONGEST_USER = 64


class ProtocolError(WeirError):
    """A line that is not what the protocol allows."""


class Refusal(WeirError):
    """The scheduler understood the request, and declined it."""


class Method(StrEnum):
    COMMAND = "command"
    QUERY = "query"
    WATCH = "watch"


class Call(NamedTuple):
    method: Method
    name: str
    args: Mapping[str, object]
    # Empty for the run's owner.
    user: str = ""


def encode_call(call: Call) -> bytes:
    fields = {name: value for name, value in call._asdict().items() if value or name != "user"}
    line = _encode({"protocol": VERSION, **fields})
    if len(line) > MAX_REQUEST_BYTES:
        raise too_large()
    return line


def decode_call(line: bytes) -> Call:
    message = _decode(line)
    version = message.get("protocol")
    if type(version) is not int:
        raise ProtocolError("the request names no protocol version")
    if version != VERSION:
        raise ProtocolError(
            f"the scheduler speaks protocol {VERSION} and the client {version}"
            "\n  use the release of Weir that started the run, or restart the run with this one"
        )
    method, name, args = message.get("method"), message.get("name", ""), message.get("args", {})
    if method not in list(Method):
        raise ProtocolError(f"the method must be one of {', '.join(Method)}")
    if not isinstance(name, str) or not isinstance(args, dict):
        raise ProtocolError("the name must be a string, and the arguments an object")
    user = message.get("user", "")
    if not isinstance(user, str) or len(user) > LONGEST_USER or not user.isprintable():
        raise ProtocolError(f"the user must be at most {LONGEST_USER} printable characters")
    return Call(Method(method), name, args, user)


def encode_result(result: object) -> bytes:
    return _encode({"result": result})


def encode_error(error: object) -> bytes:
    return _encode({"error": str(error)})


def decode_answer(line: bytes) -> Any:
    """The result, or Refusal with the scheduler's own words."""
    message = _decode(line)
    if "error" in message:
        raise Refusal(str(message["error"]))
    if "result" not in message:
        raise ProtocolError("the answer holds neither a result nor an error")
    return message["result"]


def too_large() -> ProtocolError:
    return ProtocolError(f"a request may hold at most {MAX_REQUEST_BYTES:,} bytes")


def _encode(message: Mapping[str, object]) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def _decode(line: bytes) -> dict[str, Any]:
    try:
        message = json.loads(line.decode())
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise ProtocolError("expected one JSON object on a line")
    return message
