"""The identities of tasks and flows within a run."""

from typing import NamedTuple, Self


class TaskId(NamedTuple):
    # The cycle point as it is written.
    cycle: str
    name: str

    def __str__(self) -> str:
        return f"{self.cycle}/{self.name}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `1/a`."""
        cycle, _, name = text.partition("/")
        return cls(cycle, name)


def parse_flows(text: str) -> tuple[int, ...]:
    """Flow numbers as they are stored, such as `1,2`."""
    return tuple(map(int, text.split(","))) if text else ()
