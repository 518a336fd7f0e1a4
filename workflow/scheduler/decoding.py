"""From a request's JSON to a command of the pool, checking every field against its type."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from workflow.client.protocol import ProtocolError
from workflow.pool.commands import Command, Reload


@dataclass(frozen=True, slots=True)
class AskReload:
    """What a client sends; the pool's `Reload` needs the definition to be read first."""

    check_version: int | None = None
    reload_global: bool = False
    # LoadOptions as JSON, laid over the stored ones.
    options: str | None = None


_KINDS: dict[str, Any] = {
    re.sub(r"(?<=.)(?=[A-Z])", "-", kind.__name__).lower(): AskReload if kind is Reload else kind
    for kind in get_args(Command)
}
_LARGEST_INTEGER = 2**63 - 1


def decode_command(name: str, args: Mapping[str, Any]) -> Command | AskReload:
    kind = _KINDS.get(name)
    if kind is None:
        raise ProtocolError(f"there is no command {name[:80]!r}; there are {', '.join(_KINDS)}")
    types = get_type_hints(kind)
    for field in fields(kind):
        if field.default is MISSING and field.name not in args:
            raise ProtocolError(f'{name} needs "{field.name}"')
    values = {}
    for key, value in args.items():
        if key not in types:
            raise ProtocolError(f"{name} takes no {key[:80]!r}")
        try:
            values[key] = _typed(value, types[key])
        except (ValueError, OverflowError):
            wanted = getattr(types[key], "__name__", types[key])
            raise ProtocolError(f'"{key}" of {name} must be a valid {wanted}') from None
    command: Command | AskReload = kind(**values)
    return command


def _typed(value: object, kind: Any) -> object:
    if isinstance(kind, UnionType):
        (other,) = set(get_args(kind)) - {NoneType}
        return None if value is None else _typed(value, other)
    if get_origin(kind) is tuple and isinstance(value, list):
        parts = get_args(kind)
        parts = parts[:1] * len(value) if parts[-1] is Ellipsis else parts
        return tuple(_typed(item, part) for item, part in zip(value, parts, strict=True))
    if kind is float and type(value) is int:
        value = float(value)
    if (
        type(value) is not kind
        or (isinstance(value, float) and not math.isfinite(value))
        or (isinstance(value, int) and abs(value) > _LARGEST_INTEGER)
    ):
        raise ValueError
    return value
