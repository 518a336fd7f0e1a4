"""An answer to `why` as lines, for a terminal or a log. Nothing here makes text safe for them."""

from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

# The failed jobs of one answer whose stderr is read. Each may cost a connection to its host.
MOST_JOBS_READ = 3


class LogEnd(TypedDict):
    """The last lines of a job's stderr, or why they cannot be had."""

    path: str
    lines: list[str]
    error: str


def stderr_text(end: LogEnd) -> str:
    """To follow a message about the job."""
    if end["error"]:
        return f"\n(its stderr cannot be read: {end['error']})"
    return "".join(f"\n| {line}" for line in end["lines"])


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
