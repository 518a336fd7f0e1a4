"""What every request passes first: its `Host` and `Origin`. Every answer gets the page's policy."""

from __future__ import annotations

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
        " img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self';"
        " require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """Any port will do, since a tunnel's near end may have another."""

    def __init__(self, app: ASGIApp, own_names: Collection[str], proxies: Collection[str]) -> None:
        self._app = app
        self._proxies = {name.lower() for name in proxies}
        self._names = {name.lower() for name in own_names} | self._proxies

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (problem := self._problem(Headers(scope=scope))):
            is_http = scope["type"] == "http"
            app = JSONResponse({"error": problem}, 403) if is_http else WebSocketClose(1008)
        await app(scope, receive, send_with_policy)

    def _problem(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        name = _name_in(f"//{host}")
        # Another site can point a name of its own here, but not an address.
        if name not in self._names and not _is_address(name):
            return f'this server is not "{name}"; behind a proxy, start it with --allow-host'
        if origin and origin.partition("://")[2] != host and _name_in(origin) not in self._proxies:
            return f'pages of "{origin}" may not use this server; for a proxy, see --allow-host'
        return None


def _name_in(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
