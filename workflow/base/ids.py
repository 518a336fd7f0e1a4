"""The identities of tasks and flows within a run."""

from typing import NamedTuple, Self

from workflow.base.errors import WeirError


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


def range_ends(cycle: str) -> tuple[str, str] | None:
    """The two ends of a range of cycles, `A..B`. None for any other text."""
    first, dots, last = cycle.partition("..")
    if not dots:
        return None
    if not first or not last or ".." in last or any(mark in cycle for mark in "*?["):
        raise WeirError(
            f'"{cycle}" is not a range of cycles'
            "\n  write FIRST..LAST with two cycle points; ^ is the initial one and $ the final"
        )
    return first, last


def parse_flows(text: str) -> tuple[int, ...]:
    """Flow numbers as they are stored, such as `1,2`."""
    return tuple(map(int, text.split(","))) if text else ()
