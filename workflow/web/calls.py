"""What all routes of the API share: the token, the arguments, and JSON for answers and errors."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, TypeVar
from urllib.parse import urlencode

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from workflow.client import Disconnected, NotRunning, RunNotFound, Subject, WeirError
from workflow.client.live.worker import WorkerProcess, describe_error
from workflow.web import limits
from workflow.web.access import Access, command_rate, request_rate, require_operator
from workflow.web.limits import Refused
from workflow.web.redaction import for_viewer
from workflow.web.runs import Runs
from workflow.web.tokens import Token

log = logging.getLogger(__name__)

Kind = TypeVar("Kind")
# What SQLite can compare, and a file can seek to.
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Name = Annotated[str, msgspec.Meta(max_length=1000, pattern=r"\A[^\x00\ud800-\udfff]*\Z")]
Search = Annotated[str, msgspec.Meta(max_length=limits.SEARCH_CHARACTERS)]

_STATUSES = ((RunNotFound, 404), (NotRunning, 409), (Disconnected, 504), (WeirError, 400))
# Not msgspec's, which refuses the bytes that are not UTF-8 in a name or a message.
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class Arguments(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A misspelt argument is refused, since leaving it out could widen a command."""


class OfRun(Arguments, frozen=True, kw_only=True):
    id: Name


class OfTasks(OfRun, frozen=True, kw_only=True):
    task: Name = ""

    def split(self) -> tuple[str, str | None]:
        """The tasks may also follow the ID, as they do in a command."""
        workflow, _, task = self.id.partition("//")
        if task and self.task:
            raise Refused(400, 'name the tasks in "id" or in "task", not in both')
        return workflow, task or self.task or None


@dataclass
class Services:
    """All that lasts as long as the server."""

    access: Access = field(default_factory=Access)
    runs: Runs = field(default_factory=Runs)
    # Reads the site file and the ledger.
    site: WorkerProcess = field(default_factory=WorkerProcess)


@dataclass(frozen=True)
class Call:
    request: Request
    token: Token
    services: Services

    def query(self, kind: type[Kind]) -> Kind:
        return converted(dict(self.request.query_params), kind, strict=False)

    async def body(self, kind: type[Kind]) -> Kind:
        data = bytearray()
        try:
            async with asyncio.timeout(limits.BODY_SECONDS):
                async for chunk in self.request.stream():
                    data += chunk
                    if len(data) > limits.BODY_BYTES:
                        raise Refused(
                            413, f"a request may hold at most {limits.BODY_BYTES:,} bytes"
                        )
        except (TimeoutError, ClientDisconnect):
            raise Refused(408, f"a request must arrive within {limits.BODY_SECONDS} s") from None
        return decoded(bytes(data), kind)

    def answer(self, data: object, status: int = 200, more: Mapping[str, object] = {}) -> Response:
        """`more` are the arguments that give the next page, if there is one."""
        response = json_response(plain(data, self.token.may_steer), status)
        if more:
            following = urlencode({**self.request.query_params, **more})
            response.headers["Link"] = f'<?{following}>; rel="next"'
        return response


def converted(data: object, kind: type[Kind], *, strict: bool = True) -> Kind:
    try:
        return msgspec.convert(data, kind, strict=strict)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Refused(400, f"the arguments are not valid: {error}") from None


def decoded(data: bytes | str, kind: type[Kind]) -> Kind:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refused(400, f"the arguments are not valid: {error}") from None


def plain(data: object, may_steer: bool) -> object:
    made = msgspec.to_builtins(data)
    return made if may_steer else for_viewer(made)


def json_text(data: object) -> str:
    return _ENCODER.encode(data)


def json_response(data: object, status: int = 200) -> Response:
    headers = {"Cache-Control": "no-store"} | _HEADERS.get(status, {})
    return Response(json_text(data), status, headers, "application/json")


def refusal_for(error: Exception) -> Refused:
    """An error that is not the caller's to fix is also logged."""
    if isinstance(error, Refused):
        return error
    status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)
    if status == 500 and not isinstance(error, OSError):
        log.error("cannot answer a request", exc_info=error)
    return Refused(status, describe_error(error))


def error_response(error: Exception) -> Response:
    refusal = refusal_for(error)
    return json_response({"error": str(refusal)}, refusal.status)


def subject_of(text: str) -> Subject:
    """From `1`, `1/a`, `1/a/02` or, for a family, `1/FAMILY/`. Nothing is the run."""
    match text.split("/"):
        case [cycle]:
            return Subject(cycle)
        case [cycle, task] if cycle:
            return Subject(cycle, task)
        case [cycle, family, ""] if cycle:
            return Subject(cycle, family=family)
        case [cycle, task, submit] if cycle and submit.isdecimal() and len(submit) < 10:
            return Subject(cycle, task, int(submit))
    raise Refused(400, f'"{text}" is not one cycle, task or job, as 1, 1/a and 1/a/02 are')


def route(
    services: Services, method: str, path: str, handle: Callable[[Call], Awaitable[Response]]
) -> Route:
    """Any token may GET, and only an operator's may POST."""

    async def endpoint(request: Request) -> Response:
        try:
            token = await services.access.identify(_secret(request))
            request_rate(token).spend()
            if method == "POST":
                require_operator(token, "give commands")
                command_rate(token).spend()
            return await handle(Call(request, token, services))
        except Exception as error:
            return error_response(error)

    return Route(path, endpoint, methods=[method])


def _secret(request: Request) -> str:
    # A proxy with a login of its own may keep `Authorization` to itself.
    if secret := request.headers.get("weir-token"):
        return secret
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""
