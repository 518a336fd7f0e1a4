"""The bash that runs on job hosts."""

from functools import cache
from pathlib import Path


@cache
def script(*names: str) -> str:
    """The named files of this folder, joined."""
    return "".join((Path(__file__).parent / name).read_text() for name in names)
