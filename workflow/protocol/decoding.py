"""From a call's JSON to a message, checking every field against its type."""

import math
from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import TypeVar, get_type_hints

import msgspec

from workflow.base.queries import Query
from workflow.protocol.messages import COMMANDS, QUERIES, ClientCommand, Message
from workflow.protocol.wire import ProtocolError

Kind = TypeVar("Kind", bound=Message)

# What SQLite can store.
_LARGEST_INTEGER = 2**63 - 1


def decode_command(name: str, args: Mapping[str, object]) -> ClientCommand:
    return _decode("command", COMMANDS, name, args)


def decode_query(name: str, args: Mapping[str, object]) -> Query:
    return _decode("query", QUERIES, name, args)


def _decode(
    method: str, kinds: Mapping[str, type[Kind]], name: str, args: Mapping[str, object]
) -> Kind:
    if name not in kinds:
        raise ProtocolError(f"there is no {method} {name[:80]!r}; there are {', '.join(kinds)}")
    kind = kinds[name]
    for field in fields(kind):
        if field.default is MISSING and field.name not in args:
            raise ProtocolError(f'{name} needs "{field.name}"')
    types = get_type_hints(kind)
    for key, value in args.items():
        if key not in types:
            raise ProtocolError(f"{name} takes no {key[:80]!r}")
        try:
            _check_range(msgspec.convert(value, types[key]))
        except (msgspec.ValidationError, ValueError) as error:
            wanted = getattr(types[key], "__name__", types[key])
            raise ProtocolError(f'"{key}" of {name} must be a valid {wanted}: {error}') from None
    return msgspec.convert(args, kind)


def _check_range(value: object) -> None:
    too_large = isinstance(value, int) and abs(value) > _LARGEST_INTEGER
    if too_large or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError("it is out of range")
