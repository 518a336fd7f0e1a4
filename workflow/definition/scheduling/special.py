"""`[special tasks]`: clock triggers, clock expiry, external triggers and sequential tasks."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from workflow.cycling.model import Cycling, Interval, Point, PointRange, Sequence
from workflow.cycling.timetable import timetable_of
from workflow.definition.document import Document
from workflow.definition.errors import DefinitionError, Origin, located
from workflow.definition.graph.assembly import GraphSection
from workflow.definition.model import Dependency, TaskTrigger, XtriggerDef
from workflow.definition.parameters import Parameters
from workflow.definition.scheduling.xtriggers import WALL_CLOCK
from workflow.definition.text.names import task_name_fault

_SECTION = ("scheduling", "special tasks")
_ITEM = re.compile(r"""(?:<[^>]*>|\(\s*"[^"]*"\s*\)|\([^)]*\)|[^,])+""")
_NAME_AND_ARGUMENT = re.compile(r"([^()]*?)\s*(?:\((.*)\))?", re.DOTALL)


class AnySequence:
    """The points that are on at least one of several sequences."""

    def __init__(self, sequences: tuple[Sequence, ...]) -> None:
        self.sequences = sequences
        self._table = timetable_of(sequences)
        self._hash = hash(sequences)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnySequence) and self.sequences == other.sequences

    def __contains__(self, point: Point) -> bool:
        return bool(self._table.at(point))

    def first_from(self, point: Point) -> Point | None:
        return self.next_after(point - 1)

    def next_after(self, point: Point) -> Point | None:
        return self._table.next_after(point)

    def previous_before(self, point: Point) -> Point | None:
        return self._table.previous_before(point)

    def first_outside(
        self, covers: Collection[Sequence], first: Point, last: Point | None
    ) -> Point | None:
        points = (sequence.first_outside(covers, first, last) for sequence in self.sequences)
        return min((found for found in points if found is not None), default=None)

    def check_searchable(self, covers: Collection[Sequence]) -> None:
        for sequence in self.sequences:
            sequence.check_searchable(covers)

    def __str__(self) -> str:
        return ", ".join(sorted(map(str, self.sequences)))


@dataclass(frozen=True, slots=True)
class PreviousInstance:
    """The offset from a point of a sequence to the one before it."""

    sequence: Sequence

    @property
    def absolute(self) -> None:
        return None

    def upstream(self, point: Point) -> Point | None:
        return self.sequence.previous_before(point)

    def sources(self, span: PointRange) -> list[PointRange]:
        first = self.sequence.first_from(span.first)
        if first is None or first > span.last:
            return []
        last = self.sequence.next_after(span.last)
        return [PointRange(first + 1, span.last if last is None else last)]

    def __str__(self) -> str:
        return "previous"


class SpecialTasks:
    def __init__(
        self, document: Document, cycling: Cycling, parameters: Parameters, graph: GraphSection
    ) -> None:
        self._document = document
        self._cycling = cycling
        self._parameters = parameters
        self._graph = graph
        # Each name that is listed, with its setting.
        self.named: dict[str, str] = {}
        self.sequential = dict.fromkeys(task for task, _ in self._entries("sequential"))
        self.expire_offsets = dict(self._clock_offsets("clock-expire"))
        self.clock_triggers = {
            task: XtriggerDef(
                f"_cylc_{WALL_CLOCK}_{task}", WALL_CLOCK, sequential=True, clock_offset=offset
            )
            for task, offset in self._clock_offsets("clock-trigger")
        }
        self.external_triggers = self._external_triggers()

    def origin(self, key: str) -> Origin | None:
        return self._document.origin((*_SECTION, key))

    def implicit_dependencies(self) -> Iterator[Dependency]:
        """Each sequential task waits for its previous instance, on whichever sequence that is."""
        for task in self.sequential:
            if sequences := self._graph.sequences_of.get(task):
                union = sequences[0] if len(sequences) == 1 else AnySequence(sequences)
                trigger = TaskTrigger(task, "succeeded", PreviousInstance(union))
                yield Dependency(trigger, union, (task,), implicit=True)

    def _entries(self, key: str) -> list[tuple[str, str]]:
        """Each task of a list, with what stands in round brackets after its name."""
        written = self._document.settings["scheduling"].get("special tasks", {}).get(key) or ()
        entries = []
        with located(self.origin, key):
            for item in _ITEM.findall(",".join(written)):
                match = _NAME_AND_ARGUMENT.fullmatch(item.strip())
                if not match or (key == "sequential" and match[2] is not None):
                    raise DefinitionError(f'cannot read "{item.strip()}" as a {key} task')
                for name in self._parameters.names_in([match[1]]):
                    if fault := task_name_fault(name):
                        raise DefinitionError(f'"{name}" cannot be the name of a task', hint=fault)
                    self.named[name] = key
                    tasks = self._graph.families.get(name) or (name,)
                    entries += [(task, (match[2] or "").strip()) for task in tasks]
        return entries

    def _clock_offsets(self, key: str) -> list[tuple[str, Interval]]:
        entries = self._entries(key)
        with located(self.origin, key):
            if entries and self._cycling.mode != "gregorian":
                raise DefinitionError(
                    f"{key} tasks need Gregorian date-time cycling, not {self._cycling.mode}"
                )
            texts = {text for _, text in entries}
            offsets = {text: self._cycling.parse_interval(text or "PT0S") for text in texts}
        return [(task, offsets[text]) for task, text in entries]

    def _external_triggers(self) -> dict[str, tuple[str, ...]]:
        key = "external-trigger"
        waiting: dict[str, str] = {}
        messages: dict[str, tuple[str, ...]] = {}
        for task, text in self._entries(key):
            message = text.strip("\"'")
            if "," in message:
                # The list was split there, and the spaces around the comma are lost.
                raise DefinitionError(
                    f'the external trigger of "{task}" cannot have a comma', self.origin(key)
                )
            if not message:
                raise DefinitionError(
                    f'the external trigger of "{task}" has no message',
                    self.origin(key),
                    f'write {task}("the message")',
                )
            if task in self._graph.tasks and waiting.setdefault(message, task) != task:
                raise DefinitionError(
                    f'both "{waiting[message]}" and "{task}" wait for the external trigger '
                    f'"{message}"',
                    self.origin(key),
                    "give it to one task, and let the other depend on that",
                )
            messages[task] = (message,)
        return messages
