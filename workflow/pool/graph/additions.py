"""The cycles that were under way or over when a reload gave a task a new place in the graph."""

from workflow.cycling.model import Point
from workflow.pool.model.journal import FactKind, Journal


class Additions:
    """Nothing spawns the task in those cycles, and `why` has to say so."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        # By task: the definition's version, and the latest point that was active then.
        self._added: dict[str, list[int]] = dict(journal.restored[FactKind.ADDITION])

    def note(self, name: str, version: int, last_active: Point) -> None:
        self._added[name] = [version, last_active]
        self._journal.save_fact(FactKind.ADDITION, name, self._added[name])

    def version_after(self, name: str, point: Point) -> int | None:
        """The version that gave the task its place, if the run had reached this point by then."""
        version, last_active = self._added.get(name, (None, None))
        return version if last_active is not None and point <= last_active else None
