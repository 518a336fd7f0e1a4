"""Task parameters, and what stands for one between the angle brackets of a name."""

import re
from dataclasses import dataclass

from workflow.builder.places import refusal


@dataclass(frozen=True, slots=True)
class Parameter:
    """From `Workflow.parameter`. `p - 1` is the previous value, and `p[3]` the value 3."""

    name: str
    shift: int = 0
    value: int | str | None = None

    # Python would otherwise loop by `__getitem__`, for ever.
    __iter__ = None

    def __add__(self, steps: int) -> "Parameter":
        if self.value is not None or not isinstance(steps, int):
            raise refusal(f"cannot move <{self}> by {steps!r}")
        return Parameter(self.name, self.shift + steps)

    def __sub__(self, steps: int) -> "Parameter":
        return self + -steps

    def __getitem__(self, value: int | str) -> "Parameter":
        if self.shift or not re.fullmatch(r"[\w\-+%@]+", str(value)):
            raise refusal(f"{value!r} cannot be a value of <{self}>")
        return Parameter(self.name, value=value)

    def __str__(self) -> str:
        if self.value is not None:
            return f"{self.name}={self.value}"
        return f"{self.name}{self.shift:+}" if self.shift else self.name

    def placed_in(self, name: str) -> str:
        """A task's name, with this in place of the same parameter."""
        pattern = rf"(?<=[<,]){self.name}(?:[-+=][^,>]*)?(?=[,>])"
        placed, count = re.subn(pattern, str(self), name)
        if not count:
            raise refusal(
                f'"{name}" does not have the parameter "{self.name}"',
                "give it to the task with each=",
            )
        return placed
