"""Read the fields of the agent's replies. Each reader raises ValueError for a reply of another
shape, which breaks the link: a damaged reply is never taken for an answer."""

from __future__ import annotations

import base64
import os
from typing import NamedTuple

from platforms.hosts.background import Life, Process
from platforms.hosts.interface import Claimed, Evidence, Failed, HookState, Obstacle, RelayedCommand
from platforms.runners.base import Reply

SEPARATOR = "\x1eweir\x1e"
PASSING_TROUBLES = ("No space left", "quota exceeded")

Fields = list[bytes]


class Identity(NamedTuple):
    home: str
    boot: str
    machine: str
    bash: tuple[int, int]
    clock: int


def read_reply(captured: str) -> Reply | None:
    """Read what the agent's `capture` made, as in a `receipt`; None if it was cut short."""
    parts = captured.split(SEPARATOR)
    if len(parts) != 4 or not parts[1].isdecimal():
        return None
    stderr, status, stdout, _ = parts
    return Reply(int(status), f"{stdout}\n" if stdout else "", stderr)


def nothing(fields: Fields) -> None:
    _texts(0, fields)


def data(fields: Fields) -> bytes:
    (only,) = fields
    return only


def text(fields: Fields) -> str:
    return data(fields).decode(errors="replace")


def names(fields: Fields) -> list[str]:
    return list(map(os.fsdecode, fields))


def pair(fields: Fields) -> tuple[str, str]:
    first, second = names(fields)
    return first, second


def number(fields: Fields) -> int:
    return int(data(fields))


def identity(fields: Fields) -> Identity:
    home, boot, machine, major, minor, clock = names(fields)
    return Identity(home, boot, machine, (int(major), int(minor)), int(clock))


def captured(fields: Fields) -> Reply:
    return read_reply(text(fields)) or Reply(255, "", "no reply")


def launched(count: int, fields: Fields) -> list[Process | Obstacle]:
    return [_started(each) or read_obstacle(each) for each in _texts(count, fields)]


def staged(count: int, fields: Fields) -> list[Obstacle | None]:
    return [read_obstacle(each) if each else None for each in _texts(count, fields)]


def submitted(fields: Fields) -> Reply | Obstacle:
    obstacle, output = _texts(2, fields)
    return read_obstacle(obstacle) if obstacle else read_reply(output) or Claimed()


def evidence(fields: Fields) -> Evidence:
    texts = _texts(3, fields)
    if any(each[:1] not in ("", "+") for each in texts):
        raise ValueError(texts)
    return Evidence(*(each[1:] if each else None for each in texts))


def life(fields: Fields) -> Life:
    return Life(text(fields))


def hook(fields: Fields) -> HookState | int:
    word = text(fields)
    return int(word) if word.isdecimal() else HookState(word)


def survey(fields: Fields) -> tuple[dict[str, int], set[str]]:
    """The size of each job's status file, and the jobs whose process has ended."""
    listing, *ended = names(fields)
    rows = (line.split() for line in listing.splitlines())
    return {file.removesuffix("/job.status"): int(size) for size, file in rows}, set(ended)


def file_sizes(fields: Fields) -> dict[str, int]:
    pairs = zip(names(fields[::2]), fields[1::2], strict=True)
    return {name: int(size) for name, size in pairs if size.isdigit() and "/" not in name}


def piece(fields: Fields) -> tuple[int | None, bytes]:
    """A file's size, or None if it cannot be read, and a piece of it."""
    if not fields:
        return None, b""
    size, encoded = fields
    return int(size), base64.b64decode(encoded, validate=True)


def command(fields: Fields) -> RelayedCommand | None:
    match fields:
        case []:
            return None
        case [b"taken"]:
            return RelayedCommand()
        case [b"new", words, variables, given]:
            return RelayedCommand(*map(base64.b64decode, (words, variables, given)))
    raise ValueError(fields)


def _texts(count: int, fields: Fields) -> list[str]:
    if len(fields) != count:
        raise ValueError(fields)
    return [field.decode(errors="replace") for field in fields]


def _started(outcome: str) -> Process | None:
    word, _, rest = outcome.partition(" ")
    return Process.parse(f"{rest}\n") if word == "started" else None


def read_obstacle(outcome: str) -> Obstacle:
    if outcome == "claimed":
        return Claimed()
    if outcome.startswith("failed "):
        reason = outcome.removeprefix("failed ").strip().partition("\n")[0]
        return Failed(reason, passing=any(trouble in reason for trouble in PASSING_TROUBLES))
    raise ValueError(outcome)
