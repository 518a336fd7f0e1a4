"""The whole `[[graph]]` section, with families expanded: its tasks and their dependencies."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial

from workflow.cycling.factory import split_recurrences
from workflow.cycling.model import Sequence
from workflow.definition import errors
from workflow.definition.document import Document
from workflow.definition.errors import DefinitionError, Origin, located, suggestion
from workflow.definition.graph.reader import GraphLine, GraphReader, Wait
from workflow.definition.items_by_name import ItemsByName
from workflow.definition.model import AllOf, AnyOf, Condition, Dependency, TaskTrigger, describe
from workflow.definition.parameters import Parameters
from workflow.definition.text.graph_syntax import parse_graph
from workflow.definition.text.item_names import mark_in, mark_text, unshifted
from workflow.definition.text.qualifiers import FAMILY, FINISHED
from workflow.definition.timeline import Timeline

SECTION = ("scheduling", "graph")

_SHORTHANDS = frozenset({FINISHED, *FAMILY})


class GraphSection:
    def __init__(
        self,
        document: Document,
        timeline: Timeline,
        parameters: Parameters,
        families: Mapping[str, Collection[str]],
    ) -> None:
        self._document = document
        self._timeline = timeline
        self.families = families
        self._has_items = bool(parameters.at_run_time)
        parse_offset = partial(
            timeline.cycling.parse_offset, initial=timeline.initial, final=timeline.final
        )
        self.reader = GraphReader(parameters, families, parse_offset)
        self.warnings: list[str] = []
        self.sequences: dict[Sequence, None] = {}
        self.headings: dict[str, tuple[Sequence, ...]] = {}
        for heading, text in document.settings["scheduling"]["graph"].items():
            self._read(heading, text)
        self._refuse_offset_targets()
        # Each task, with a line that brings it in.
        self.tasks = self.expand(self.reader.mentions)
        by_name: ItemsByName[Sequence] = ItemsByName()
        for sequence, names in self.reader.on_sequence.items():
            by_name.add(self.expand(names), sequence)
        self.sequences_of = by_name.finish()
        self._refuse_upstreams_that_never_run(parameters)
        self.dependencies: dict[Dependency, GraphLine] = {}
        place = GraphLine("", 0)
        with located(lambda: self.origin(place)):
            for wait, (place, targets) in self.reader.waits.items():
                self.dependencies[self._dependency(wait, targets)] = place
        self.warnings += [
            errors.describe(
                f'"{label}" cannot remove a task: the task after "!" waits for it instead',
                self.origin(place),
            )
            for label, place in self.reader.xtriggers_before_suicide.items()
        ]

    def origin(self, place: GraphLine) -> Origin | None:
        return self._document.origin((*SECTION, place.heading), place.line)

    def expand(self, placed: dict[str, GraphLine]) -> dict[str, GraphLine]:
        """Replace each family by its members."""
        if placed.keys().isdisjoint(self.families.keys()):
            return placed
        tasks: dict[str, GraphLine] = {}
        for name, place in placed.items():
            if name in self.families:
                self.reader.name_count.add(len(self.families[name]))
                tasks.update(dict.fromkeys(self.families[name], place))
            else:
                tasks[name] = place
        return tasks

    def members(self, names: list[str]) -> tuple[str, ...]:
        """The tasks that these names of tasks and families stand for, once each."""
        families = self.families
        if len(names) == 1 and names[0] not in families:
            return (names[0],)
        tasks = tuple({task: None for name in names for task in families.get(name) or (name,)})
        self.reader.name_count.add(len(tasks))
        return tasks

    def _read(self, heading: str, text: str) -> None:
        timeline = self._timeline
        origin_of = partial(self._document.origin, (*SECTION, heading))
        with located(origin_of):
            parsed = dict.fromkeys(
                timeline.cycling.parse_sequence(recurrence, timeline.initial, timeline.final)
                for recurrence in split_recurrences(heading)
            )
        self.sequences.update(parsed)
        sequences = self.headings[heading] = tuple(parsed)
        line = 0
        with located(lambda: origin_of(line)):
            for chain in parse_graph(text or "", origin_of):
                line = chain.line
                self.reader.read(chain, heading, sequences)

    def _refuse_offset_targets(self) -> None:
        for node, place in self.reader.offset_targets.items():
            if node not in self.reader.offset_upstreams:
                raise DefinitionError(
                    f'"{node.name}[{node.offset}]" has a cycle point offset on the right of "=>"',
                    self.origin(place),
                    'put the opposite offset on the left, as in "a[-P1] => b"',
                )

    def _refuse_upstreams_that_never_run(self, parameters: Parameters) -> None:
        for node, place in self.reader.offset_upstreams.items():
            names = parameters.expand(node.name, parameters.free_in(node.name))
            for task in self.members(list(map(unshifted, names))):
                if task in self.tasks and task not in self.sequences_of:
                    raise DefinitionError(
                        f'"{task}" appears only with an offset, so it has no cycle points',
                        self.origin(place),
                        suggestion(task, self.sequences_of)
                        or "name it without an offset under the recurrence where it runs",
                    )

    def _dependency(self, wait: Wait, names: list[str]) -> Dependency:
        sequence, written, suicide = wait
        targets = self.members(names)
        if suicide and (opposite := self.reader.waits.get(Wait(sequence, written, False))):
            for task in set(targets).intersection(self.members(opposite[1])):
                raise DefinitionError(f'"{describe(written)}" both triggers and removes "{task}"')
        if isinstance(written, TaskTrigger) and written.output not in _SHORTHANDS:
            return Dependency(written, sequence, targets, suicide)
        label = describe(written) if _names_family(written) else ""
        return Dependency(self._spell_out(written), sequence, targets, suicide, label=label)

    def _spell_out(self, condition: Condition) -> Condition:
        """Replace family triggers and `:finish` by the outputs of tasks."""
        if not isinstance(condition, TaskTrigger):
            inner = map(self._spell_out, condition.terms)
            if condition.over:
                return condition._replace(terms=tuple(inner))
            return _joined(type(condition), inner)
        name, output, offset = condition
        if output not in _SHORTHANDS:
            return condition
        if output == FINISHED:
            return AnyOf(
                (TaskTrigger(name, "succeeded", offset), TaskTrigger(name, "failed", offset))
            )
        output, extent = FAMILY[output]
        kind = AllOf if extent == "all" else AnyOf
        if self._has_items:
            return _joined(kind, self._with_templates(TaskTrigger(name, output, offset), kind))
        self.reader.name_count.add(len(self.families[name]))
        terms: Iterable[Condition] = [
            TaskTrigger(task, output, offset) for task in self.families[name]
        ]
        if output == FINISHED:
            terms = map(self._spell_out, terms)
        return _joined(kind, terms)

    def _with_templates(
        self, family: TaskTrigger, kind: type[AllOf] | type[AnyOf]
    ) -> Iterator[Condition]:
        """A template stands for all of its items, unless the family has the parameter too."""
        own = mark_in(family.task)
        members = self.families[unshifted(family.task)]
        self.reader.name_count.add(len(members))
        for name in members:
            if own:
                name = name.replace(f"<{own.parameter}>", mark_text(own.parameter, own.shift))
            term = self._spell_out(family._replace(task=name))
            mark = None if own else mark_in(name)
            yield kind((term,), over=mark.parameter) if mark else term


def _names_family(condition: Condition) -> bool:
    if isinstance(condition, TaskTrigger):
        return condition.output in FAMILY
    return any(map(_names_family, condition.terms))


def _joined(kind: type[AllOf] | type[AnyOf], terms: Iterable[Condition]) -> Condition:
    flat: list[Condition] = []
    for term in terms:
        if isinstance(term, kind) and not term.over:
            flat.extend(term.terms)
        else:
            flat.append(term)
    return flat[0] if len(flat) == 1 else kind(tuple(flat))
