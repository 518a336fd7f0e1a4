"""An answer to `why` as lines, for a terminal or a log. Nothing here makes text safe for them."""

from collections.abc import Iterator, Mapping
from typing import Any


def reason_lines(answer: Mapping[str, Any]) -> Iterator[str]:
    """Each cause is indented beneath what it holds up."""
    for reason in answer["reasons"]:
        indent = "  " * reason["depth"]
        first, *rest = reason["message"].split("\n")
        yield indent + first
        yield from (f"{indent}  {line}" for line in rest)


def advice_lines(answer: Mapping[str, Any]) -> Iterator[str]:
    for advice in answer["advice"]:
        yield f"To {advice['purpose']}:"
        yield f"  {advice['command']}"
