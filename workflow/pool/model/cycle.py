"""All that is known of one cycle point."""

from collections.abc import Hashable

from workflow.cycling.model import Point, Sequence
from workflow.pool.model.gate import Gate
from workflow.pool.model.item_list import ItemList
from workflow.pool.model.record import Record
from workflow.pool.model.task import Task


class Cycle:
    """What others keep here leaves memory with the cycle."""

    __slots__ = (
        "_on",
        "gates",
        "idle_gates",
        "label",
        "lists",
        "looking_ahead",
        "point",
        "records",
        "tasks",
        "walked",
    )

    def __init__(self, point: Point, label: str) -> None:
        self.point = point
        self.label = label
        # History's. `tasks` are those of `records` that are in the pool.
        self.records: dict[str, Record] = {}
        self.tasks: dict[str, Task] = {}
        # Lists'. By parameter and flow; None until they are first asked for.
        self.lists: dict[str, dict[int, ItemList]] | None = None
        # Gates'. The tasks that have future triggers are listed by how far ahead those lead.
        self.gates: dict[Hashable, Gate] = {}
        # By dependency, the latest shared gates to have lost their last subscriber.
        self.idle_gates: dict[Hashable, dict[Gate, None]] = {}
        self.looking_ahead: dict[int, set[Task]] = {}
        # Walks'. The dependencies whose targets have been spawned here, each with its flows.
        self.walked: set[Hashable] = set()
        self._on: dict[int, tuple[bool, Sequence]] = {}

    def is_on(self, sequence: Sequence) -> bool:
        known = self._on.get(id(sequence))
        if known is None:
            # Holding the sequence keeps its id from being used again.
            known = self._on[id(sequence)] = (self.point in sequence, sequence)
        return known[0]

    def forget_definition(self) -> None:
        self.gates, self.walked, self.looking_ahead, self._on = {}, set(), {}, {}
        self.idle_gates = {}
