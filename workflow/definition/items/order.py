"""Which tasks cannot run until a list's producer has succeeded. Every item must be among them.

The graph is read at the first points of each recurrence. Should a later point differ, the run
still waits there for the list, and says so.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from workflow.cycling.model import Point, Sequence
from workflow.definition.errors import DefinitionError
from workflow.definition.graph.assembly import GraphSection
from workflow.definition.graph.gathers import first_item, without_items
from workflow.definition.graph.instances import first_points
from workflow.definition.model import AllOf, Condition, Dependency, TaskDef, TaskTrigger
from workflow.definition.text.item_names import ItemParameter, Template, mark_in
from workflow.definition.timeline import Timeline

POINTS_PER_SEQUENCE = 32


def followers_of(
    parameter: ItemParameter,
    templates: Collection[Template],
    graph: GraphSection,
    tasks: Mapping[str, TaskDef],
    timeline: Timeline,
) -> set[str]:
    """Refuses a template that could run first. For `[^]`, only the templates are returned."""
    search = _Search(parameter, graph, tasks, timeline.initial)
    producer = tasks[parameter.producer]
    followers: set[str] = set()
    exceptions: set[str] = set()
    seen: set[tuple[Sequence, ...]] = set()
    for point in _sample(graph.sequences, timeline):
        on = tuple(sequence for sequence in graph.sequences if point in sequence)
        if parameter.offset is None and on in seen:
            continue
        seen.add(on)
        after = search.at(point, on)
        for template in templates:
            if template.name not in after and _is_on(tasks[template.name], on):
                raise _too_early(template, timeline.cycling.format_point(point), graph)
        if parameter.offset is None and _is_on(producer, on):
            followers |= after
            exceptions.update(n for n, t in tasks.items() if n not in after and _is_on(t, on))
    return (followers - exceptions) | {template.name for template in templates}


def _sample(sequences: Collection[Sequence], timeline: Timeline) -> list[Point]:
    initial = timeline.initial
    points = {p for each in sequences for p in first_points(each, initial, POINTS_PER_SEQUENCE)}
    return sorted(points)


def _is_on(task: TaskDef, on: Collection[Sequence]) -> bool:
    return any(sequence in on for sequence in task.sequences)


def _too_early(template: Template, cycle: str, graph: GraphSection) -> DefinitionError:
    parameter = template.parameter
    producer = parameter.producer + ("[^]" if parameter.offset else "")
    return DefinitionError(
        f'"{template.name}" could run at {cycle} before "{producer}" has made its list',
        graph.origin(graph.tasks[template.name]),
        f'make it wait for that success in every cycle, as in "{producer} => {template.name}"',
    )


class _Search:
    """Give it the points in order."""

    def __init__(
        self,
        parameter: ItemParameter,
        graph: GraphSection,
        tasks: Mapping[str, TaskDef],
        initial: Point,
    ) -> None:
        self._parameter = parameter
        self._dependencies = [each for each in graph.dependencies if not each.suicide]
        self._tasks = tasks
        self._initial = initial
        self._after: dict[Point, set[str]] = {}

    def at(self, point: Point, on: Collection[Sequence]) -> set[str]:
        after = self._after[point] = set()
        unproven = {each for each in self._dependencies if each.sequence in on}
        wave: Collection[Dependency] = set(unproven)
        while wave:
            proven = [each for each in wave if self._implies(each.condition, point)]
            unproven.difference_update(proven)
            gained = {name for each in proven for name in each.targets} - after
            after |= gained
            links = (links for name in gained for links in self._tasks[name].children.values())
            wave = {each for group in links for each, _ in group if each in unproven}
        return after

    def _implies(self, condition: Condition, point: Point) -> bool:
        """Whether the condition can hold only once the producer has succeeded."""
        if isinstance(condition, TaskTrigger):
            return self._trigger_implies(condition, point)
        if condition.over == self._parameter.name and first_item(condition).offset is None:
            other = without_items(condition)
            return other is None or self._implies(other, point)
        terms = (self._implies(term, point) for term in condition.terms)
        return any(terms) if isinstance(condition, AllOf) else all(terms)

    def _trigger_implies(self, trigger: TaskTrigger, point: Point) -> bool:
        parameter, mark = self._parameter, mark_in(trigger.task)
        source = point if trigger.offset is None else trigger.offset.upstream(point)
        # The first key has no neighbour, and a task may expire before its turn.
        if source is None or (mark and mark.shift) or trigger.output == "expired":
            return False
        if trigger.offset is not None and parameter.offset is None:
            return False
        if trigger[:2] == (parameter.producer, "succeeded"):
            return parameter.offset is None or source == self._initial
        if source < self._initial or source in self._after:
            return trigger.task in self._after.get(source, ())
        return any(trigger.task in after for after in self._after.values())
