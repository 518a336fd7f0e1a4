"""The bash that runs on job hosts."""

from functools import cache
from pathlib import Path


@cache
def script(*names: str) -> str:
    """The named files of this folder, joined."""
    return "".join((Path(__file__).parent / name).read_text() for name in names)


@cache
def compact_script(*names: str) -> str:
    """The same without comments and indents, for text that is sent or parsed often."""
    lines = (line.lstrip() for line in script(*names).splitlines())
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))
