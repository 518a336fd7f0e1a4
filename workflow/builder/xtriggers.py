"""The text of an xtrigger's call, from Python arguments."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta

from workflow.builder.places import refusal
from workflow.builder.values import duration_text
from workflow.definition.errors import DefinitionError
from workflow.definition.scheduling.xtriggers import parse_declaration

Argument = str | int | float | bool | timedelta | None


def call_text(
    function: str,
    args: Sequence[Argument],
    kwargs: Mapping[str, Argument],
    interval: str | timedelta | None,
) -> str:
    if not (isinstance(function, str) and function.isidentifier()):
        raise refusal(
            f"{function!r} is not the name of a function",
            'give its name as text and then its arguments, as in "wall_clock", offset="PT1H"',
        )
    for key in kwargs:
        if not key.isidentifier():
            raise refusal(f"{key!r} cannot be the name of an xtrigger's argument")
    texts = [*map(_argument, args), *(f"{key}={_argument(each)}" for key, each in kwargs.items())]
    every = duration_text(interval) if isinstance(interval, timedelta) else interval
    return f"{function}({', '.join(texts)})" + (f":{every}" if every else "")


def _argument(value: Argument) -> str:
    meant = duration_text(value) if isinstance(value, timedelta) else value
    for spelling in (f"{meant}", f'"{meant}"', f"'{meant}'"):
        with suppress(DefinitionError):
            # Twice, since an odd quote would pair with one in the next argument.
            read = parse_declaration("", f"call({spelling}, {spelling})").args
            if read == (meant, meant) and isinstance(read[0], str) == isinstance(meant, str):
                return spelling
    raise refusal(
        f"flow.cylc text cannot hold {value!r} as the argument of an xtrigger",
        "give text, a number, True, False or None",
    )
