"""From a secret to who holds it, and how much each may ask."""

from __future__ import annotations

import asyncio
from functools import lru_cache

from workflow.base.errors import WeirError
from workflow.client.live.worker import describe_error
from workflow.client.threads import in_thread
from workflow.web import limits, tokens
from workflow.web.limits import Rate, Refused
from workflow.web.tokens import Token

_NOT_VALID = "this token is not valid, or has been revoked"


class Access:
    """The file is read for every request, so a token works, or stops working, at once."""

    def __init__(self) -> None:
        self._reading: asyncio.Future[dict[str, Token]] | None = None

    async def identify(self, secret: str) -> Token:
        if not secret:
            raise Refused(401, "give a token, as `Authorization: Bearer TOKEN`")
        return await self._find(tokens.digest(secret))

    async def confirm(self, token: Token) -> None:
        """Raises if it has been revoked since."""
        await self._find(token.sha256)

    async def _find(self, digest: str) -> Token:
        # Requests that come together share one read.
        if self._reading is None or self._reading.done():
            self._reading = in_thread(_by_digest)
        try:
            known = await asyncio.shield(self._reading)
        except (WeirError, OSError) as error:
            raise Refused(503, f"nobody can be let in: {describe_error(error)}") from None
        if digest not in known:
            raise Refused(401, _NOT_VALID)
        return known[digest]


def _by_digest() -> dict[str, Token]:
    return {token.sha256: token for token in tokens.read_tokens()}


@lru_cache(maxsize=2 * tokens.MOST_TOKENS)
def request_rate(token: Token) -> Rate:
    return Rate("requests of one token", *limits.REQUEST_RATE)


@lru_cache(maxsize=2 * tokens.MOST_TOKENS)
def command_rate(token: Token) -> Rate:
    return Rate("commands of one token", *limits.COMMAND_RATE)


def require_operator(token: Token, what: str) -> None:
    if not token.may_steer:
        raise Refused(403, f"{token.name} is a viewer, and only an operator may {what}")
