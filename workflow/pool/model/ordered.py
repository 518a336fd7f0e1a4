"""Numbers that come and go, of which the least and the greatest are always at hand."""

from bisect import bisect_left, insort


class OrderedCounter:
    """A number stays until it has been removed as often as it was added."""

    def __init__(self) -> None:
        # Each once, the least first.
        self.ordered: list[int] = []
        self._counts: dict[int, int] = {}

    @property
    def least(self) -> int | None:
        return self.ordered[0] if self.ordered else None

    def add(self, number: int) -> None:
        count = self._counts.get(number, 0)
        self._counts[number] = count + 1
        if not count:
            insort(self.ordered, number)

    def remove(self, number: int) -> None:
        self._counts[number] -= 1
        if not self._counts[number]:
            del self._counts[number], self.ordered[bisect_left(self.ordered, number)]
