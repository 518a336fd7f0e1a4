"""Who may use the web UI. The file holds only hashes, so it lets nobody in."""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

import msgspec

from workflow.base.errors import WeirError

FORMAT = 1
MOST_TOKENS = 1000
# Each start of a server makes the owner a token. Earlier ones last, so pages outlive a restart.
OWNER_TOKENS_KEPT = 20
_NAME = re.compile(r"\w[\w.@-]{0,63}")


class Role(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"
    OWNER = "owner"


class Token(msgspec.Struct, frozen=True):
    # Empty for the owner's.
    name: str
    role: Role
    # A token is 256 random bits, so a quick hash with no salt is enough.
    sha256: str
    created_at: float

    @property
    def may_steer(self) -> bool:
        return self.role is not Role.VIEWER


class _Header(msgspec.Struct):
    format: int


class _File(_Header):
    tokens: list[Token]


def token_file() -> Path:
    return Path.home() / ".weir/tokens.json"


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def read_tokens() -> list[Token]:
    path = token_file()
    try:
        with path.open("rb") as file:
            data, facts = file.read(), os.fstat(file.fileno())
    except FileNotFoundError:
        return []
    if facts.st_mode & 0o022 or facts.st_uid != os.geteuid():
        raise WeirError(
            f"others can write to {path}, and so could let themselves in"
            "\n  delete it; or check it, and make it yours alone with `chmod 600`"
        )
    try:
        if (found := msgspec.json.decode(data, type=_Header).format) > FORMAT:
            raise WeirError(
                f"{path} has format {found}, and this release of Weir reads up to {FORMAT}"
                "\n  use the release that wrote it"
            )
        return msgspec.json.decode(data, type=_File).tokens
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise WeirError(f"{path} is damaged: {error}\n  delete it, and add tokens again") from None


def add(name: str, role: Role) -> str:
    """Returns the token, which cannot be had again."""
    if not _NAME.fullmatch(name):
        raise WeirError(f'"{name}" cannot name a token: use up to 64 letters, digits and . _ @ -')
    with _editing() as tokens:
        if any(token.name == name for token in tokens):
            raise WeirError(
                f'"{name}" has a token; to replace it, first `weir token revoke {name}`'
            )
        if sum(bool(token.name) for token in tokens) >= MOST_TOKENS:
            raise WeirError(f"there can be at most {MOST_TOKENS:,} tokens; revoke some")
        return _append(tokens, name, role)


def add_owner() -> str:
    with _editing() as tokens:
        for old in [token for token in tokens if not token.name][: 1 - OWNER_TOKENS_KEPT]:
            tokens.remove(old)
        return _append(tokens, "", Role.OWNER)


def revoke(name: str) -> int:
    """The empty name is the owner's. Returns how many tokens it had."""
    with _editing() as tokens:
        kept = [token for token in tokens if token.name != name]
        if name and kept == tokens:
            raise WeirError(f'"{name}" has no token; `weir token list` names those who have')
        count, tokens[:] = len(tokens) - len(kept), kept
        return count


def _append(tokens: list[Token], name: str, role: Role) -> str:
    secret = f"weir_{secrets.token_urlsafe(32)}"
    tokens.append(Token(name, role, digest(secret), time.time()))
    return secret


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


@contextmanager
def _editing() -> Iterator[list[Token]]:
    path = token_file()
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with open(path.with_suffix(".lock"), "w", opener=_private) as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        yield (tokens := read_tokens())
        draft = path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        with open(draft, "xb", opener=_private) as file:
            file.write(msgspec.json.format(msgspec.json.encode(_File(FORMAT, tokens))) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
