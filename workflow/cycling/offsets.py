"""Inter-cycle offsets: what stands in brackets in `a[-P1] => b`."""

from collections.abc import Callable
from dataclasses import dataclass, field

from workflow.cycling.model import Point


@dataclass(frozen=True, slots=True)
class AbsoluteOffset:
    """Names one point, whatever the point of the dependent task."""

    absolute: Point
    text: str = field(compare=False)

    def upstream(self, point: Point) -> Point | None:
        return self.absolute

    def downstream(self, point: Point) -> Point | None:
        return None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class ExactOffset:
    """A fixed distance, which is nearly every offset in practice."""

    distance: int
    text: str = field(compare=False)
    absolute: None = None

    def upstream(self, point: Point) -> Point | None:
        return point + self.distance

    def downstream(self, point: Point) -> Point | None:
        return point - self.distance

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class UnevenOffset:
    """Months, years or a truncated date. Several points may share one upstream point."""

    text: str
    to_upstream: tuple[Callable[[Point], Point], ...] = field(compare=False, repr=False)
    to_downstream: tuple[Callable[[Point], Point], ...] = field(compare=False, repr=False)
    absolute: None = None

    def upstream(self, point: Point) -> Point | None:
        for move in self.to_upstream:
            point = move(point)
        return point

    def downstream(self, point: Point) -> Point | None:
        for move in self.to_downstream:
            point = move(point)
        return point

    def __str__(self) -> str:
        return self.text
