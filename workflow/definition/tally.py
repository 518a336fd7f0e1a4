"""A running count of what loading is about to make, so that a limit is met before memory is."""

from workflow.definition import limits


class Tally:
    def __init__(self, what: str, limit: int) -> None:
        self._what = what
        self._limit = limit
        self._count = 0

    def add(self, more: int) -> None:
        self._count += more
        if self._count > self._limit:
            raise limits.exceeded(self._what, self._limit)
