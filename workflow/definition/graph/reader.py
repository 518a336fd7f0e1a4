"""From chains to who waits for what, with parameters expanded and families still by name.

An arrow costs the names on its left plus the names on its right. Only the parameters that both
sides use are stepped through; the others just lengthen one side.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from workflow.cycling.model import Offset, Sequence
from workflow.definition import limits
from workflow.definition.errors import DefinitionError
from workflow.definition.graph.gathers import gathered
from workflow.definition.limits import LimitedCount
from workflow.definition.model import AllOf, AnyOf, Condition, TaskTrigger
from workflow.definition.parameters import Parameters
from workflow.definition.runtime.inheritance import ROOT
from workflow.definition.text.graph_syntax import (
    Expression,
    GraphChain,
    GraphNode,
    TermGroup,
    has_or,
    nodes_of,
)
from workflow.definition.text.item_names import Mark, mark_in, unshifted
from workflow.definition.text.qualifiers import FAMILY, FINISHED, SHORT


class GraphLine(NamedTuple):
    """A line of the graph string under one heading."""

    heading: str
    line: int


class Wait(NamedTuple):
    sequence: Sequence
    # A trigger may still name a family, with an output like `succeed-all`, or `finished`.
    condition: Condition
    suicide: bool


class OutputUse(NamedTuple):
    """That an output, as qualified in the graph, is required or optional."""

    qualifier: str
    optional: bool


class GraphReader:
    """Gathers what the chains of all graph strings say. Errors carry no origin."""

    def __init__(
        self,
        parameters: Parameters,
        families: Mapping[str, Collection[str]],
        parse_offset: Callable[[str], Offset],
    ) -> None:
        self._parameters = parameters
        self._families = families
        self._parse_offset = parse_offset
        self._offsets: dict[str, Offset | None] = {"": None}
        self._place = GraphLine("", 0)
        self.name_count = LimitedCount("task names in the expanded graph", limits.EXPANDED_NAMES)
        self._sequences: tuple[Sequence, ...] = ()
        # In all of these a name may be a family's.
        self.mentions: dict[str, GraphLine] = {}
        self.on_sequence: dict[Sequence, dict[str, GraphLine]] = {}
        self.uses: dict[OutputUse, dict[str, GraphLine]] = {}
        self.waits: dict[Wait, tuple[GraphLine, list[str]]] = {}
        self.xtriggers: dict[tuple[Sequence, str], tuple[GraphLine, list[str]]] = {}
        self.xtriggers_before_suicide: dict[str, GraphLine] = {}
        self.polled: dict[str, tuple[GraphLine, str]] = {}
        self.offset_upstreams: dict[GraphNode, GraphLine] = {}
        self.offset_targets: dict[GraphNode, GraphLine] = {}
        self.bare_optional_families: dict[str, GraphLine] = {}

    def read(self, chain: GraphChain, heading: str, sequences: tuple[Sequence, ...]) -> None:
        self._place, self._sequences = GraphLine(heading, chain.line), sequences
        links = chain.links
        # A chain stops at a link that a shift such as `<i-1>` has emptied.
        guards: list[list[GraphNode]] = []
        for index, link in enumerate(links):
            nodes = nodes_of(link)
            is_last = index == len(links) - 1
            if index and has_or(link):
                raise DefinitionError(
                    '"|" cannot stand on the right of "=>"',
                    hint='"&" triggers several tasks; to wait for either, start a new line',
                )
            if chain.has_parameters and all(self._shifted_in(node) for node in nodes):
                guards.append(nodes)
            for node in nodes:
                self._declare(node, index == 0, is_last, guards)
            if not index:
                continue
            left, right = links[index - 1], [node for node in nodes if not node.offset]
            if chain.has_parameters and self._parameters.at_run_time:
                for parameter, targets in self._by_list(right).items():
                    self._connect(left, targets, guards, parameter)
            elif chain.has_parameters or not self._connect_plain(left, right):
                self._connect(left, right, guards)

    def _by_list(self, targets: list[GraphNode]) -> dict[str, list[GraphNode]]:
        """By the run-time parameter that each has, or "" for none."""
        groups: dict[str, list[GraphNode]] = {}
        for node in targets:
            mark = next(iter(self._marks([node])), None)
            if mark and mark.shift:
                raise DefinitionError(
                    f'"{node.name}" has an offset in its list on the right of "=>"',
                    hint="put the opposite offset on the left, as in "
                    f'"a<{mark.parameter}-1> => b<{mark.parameter}>"',
                )
            groups.setdefault(mark.parameter if mark else "", []).append(node)
        return groups

    def _shifted_in(self, node: GraphNode) -> tuple[str, ...]:
        return self._parameters.pattern(node.name).shifted if "<" in node.name else ()

    def _free_in(self, nodes: Iterable[GraphNode]) -> tuple[str, ...]:
        free_in = self._parameters.free_in
        return tuple({name: None for node in nodes for name in free_in(node.name)})

    def _guarded(self, guards: list[list[GraphNode]], among: Collection[str]) -> tuple[str, ...]:
        """Those of these parameters whose value decides whether the chain gets this far."""
        shifted = (name for nodes in guards for node in nodes for name in self._shifted_in(node))
        return tuple(name for name in dict.fromkeys(shifted) if name in among)

    def _rows(self, nodes: list[GraphNode], over: tuple[str, ...]) -> list[list[str]]:
        """For each combination of `over`, the names that the nodes stand for."""
        count = self._parameters.count(over)
        rows: list[list[str]] = []
        for node in nodes:
            own = tuple(name for name in self._parameters.free_in(node.name) if name not in over)
            column = self._parameters.expand(node.name, over + own)
            self.name_count.add(len(column))
            size = len(column) // count
            cut = [column[start : start + size] for start in range(0, len(column), size)]
            if self._shifted_in(node):
                cut = [row if all(row) else list(filter(None, row)) for row in cut]
            if not rows:
                rows = cut
            else:
                for row, more in zip(rows, cut, strict=True):
                    row.extend(more)
        return rows

    def _reached(self, guards: list[list[GraphNode]], over: tuple[str, ...]) -> list[bool]:
        """For each combination of `over`, whether the chain gets past all of the guards."""
        if not guards:
            return [True] * self._parameters.count(over)
        shifted = self._guarded(guards, self._parameters.values)
        wider = over + tuple(name for name in shifted if name not in over)
        passed = [True] * self._parameters.count(wider)
        for nodes in guards:
            passed = [a and bool(b) for a, b in zip(passed, self._rows(nodes, wider), strict=True)]
        if wider == over:
            return passed
        size = self._parameters.count(wider[len(over) :])
        return [any(passed[start : start + size]) for start in range(0, len(passed), size)]

    def _names(self, node: GraphNode, guards: list[list[GraphNode]]) -> list[str]:
        if "<" not in node.name:
            return [node.name] if not guards or self._reached(guards, ())[0] else []
        free = self._parameters.free_in(node.name)
        names = self._parameters.expand(node.name, free)
        if self._parameters.at_run_time:
            names = list(map(unshifted, names))
        if not guards and not self._shifted_in(node):
            return names
        reached = self._reached(guards, free)
        return [name for name, alive in zip(names, reached, strict=True) if name and alive]

    def _declare(
        self, node: GraphNode, is_first: bool, is_last: bool, guards: list[list[GraphNode]]
    ) -> None:
        """Note the tasks of one node, and what it says about their outputs."""
        if node.name[0] == "@":
            if not is_first or node != GraphNode(node.name):
                raise DefinitionError(
                    f'the xtrigger "{node.name}" can only start a chain, as a plain label',
                    hint=f'write "{node.name} => task"',
                )
            return
        if node.suicide and (is_first or not is_last):
            raise DefinitionError(f'"!{node.name}" can only stand after the last "=>" of a chain')
        placed = dict.fromkeys(self._names(node, guards), self._place)
        self.name_count.add(len(placed) * len(self._sequences))
        if ROOT in placed:
            raise DefinitionError(
                '"root" cannot appear in the graph', hint="use a family of your own"
            )
        if node.polled:
            self.polled.update(dict.fromkeys(placed, (self._place, node.polled)))
        if node.offset:
            self._offset(node.offset)
            if is_last:
                if not is_first:
                    self.offset_targets[GraphNode(node.name, node.offset)] = self._place
                return
            self.offset_upstreams[GraphNode(node.name, node.offset)] = self._place
        elif not node.suicide:
            for sequence in self._sequences:
                self.on_sequence.setdefault(sequence, {}).update(placed)
        self.mentions.update(placed)
        if len(self.mentions) > limits.TASKS:
            raise limits.exceeded("tasks", limits.TASKS)
        is_target = is_last and not is_first
        # The bare end of a chain says nothing about its outputs.
        if not node.suicide and (node.qualifier or node.optional or not is_target):
            self._note_use(node, placed, is_upstream=not is_last, is_target=is_target)

    def _note_use(
        self, node: GraphNode, placed: dict[str, GraphLine], is_upstream: bool, is_target: bool
    ) -> None:
        qualifier = SHORT.get(node.qualifier, node.qualifier)
        families = list(filter(self._families.__contains__, placed))
        if qualifier in FAMILY:
            if len(families) < len(placed):
                task = next(name for name in placed if name not in self._families)
                raise DefinitionError(
                    f'"{task}:{qualifier}" needs a family, but nothing inherits from "{task}"',
                    hint=f'for a task, write "{task}:{qualifier[:-4]}"',
                )
        elif families and (qualifier or is_upstream):
            word = next((short for short in SHORT if SHORT[short] == qualifier), "succeed")
            raise DefinitionError(
                f'"{families[0]}" is a family, so it needs a family trigger here',
                hint=f'write "{families[0]}:{word}-all" or "{families[0]}:{word}-any"',
            )
        if node.optional and FAMILY.get(qualifier, (qualifier,))[0] == FINISHED:
            raise DefinitionError(
                f'"{node.name}:{node.qualifier}" cannot be optional',
                hint='remove the "?": it already makes both success and failure optional',
            )
        if families and not qualifier:
            bare = dict.fromkeys(families, self._place)
            placed = {name: place for name, place in placed.items() if name not in bare}
            if is_target:
                self.bare_optional_families.update(bare)
            else:
                self.uses.setdefault(OutputUse("succeed-all", node.optional), {}).update(bare)
        self.uses.setdefault(OutputUse(qualifier or "succeeded", node.optional), {}).update(placed)

    def _offset(self, text: str) -> Offset | None:
        if text not in self._offsets:
            self._offsets[text] = self._parse_offset(text)
        return self._offsets[text]

    def _connect_plain(self, left: Expression, right: list[GraphNode]) -> bool:
        """The usual arrow, with no parameter, family trigger or xtrigger. False for any other."""
        if any(node.qualifier in FAMILY or node.name[0] == "@" for node in nodes_of(left)):
            return False
        conditions = [self._plain_condition(left)]
        for node in right:
            self._add_waits(conditions, [[node.name]], node.suicide)
        return True

    def _plain_condition(self, term: Expression) -> Condition | None:
        if isinstance(term, TermGroup):
            return _join(term.symbol, map(self._plain_condition, term.terms))
        return TaskTrigger(term.name, _output_of(term), self._offset(term.offset))

    def _connect(
        self,
        left: Expression,
        right: list[GraphNode],
        guards: list[list[GraphNode]],
        keyed_by: str | None = None,
    ) -> None:
        """`keyed_by` is the targets' run-time parameter, or "", if the workflow has any."""
        free = self._free_in(right)
        if has_or(left) and any(node.name[0] == "@" for node in nodes_of(left)):
            raise DefinitionError(
                'an xtrigger cannot be in an expression that has "|"',
                hint='give it a line of its own, as in "@label => task"',
            )
        terms = left.terms if isinstance(left, TermGroup) and left.symbol == "&" else (left,)
        # Terms that the same targets wait for become one condition. Families stay apart,
        # so that every line that waits for a family shares one condition over its members.
        batches: dict[tuple[tuple[str, ...], Expression | None], list[Expression]] = {}
        for term in terms:
            nodes = nodes_of(term)
            if isinstance(term, GraphNode) and term.name[0] == "@":
                self._connect_xtrigger(term, right, guards)
                continue
            own = self._free_in(nodes)
            shared = tuple(name for name in own if name in free)
            if guards:
                shared = tuple(dict.fromkeys(shared + self._guarded(guards, own + free)))
            apart = term if any(node.qualifier in FAMILY for node in nodes) else None
            # So do the terms of each list, since they change with it.
            if keyed_by is not None and (marks := self._marks(nodes)):
                apart = apart or GraphNode(marks[0].parameter)
            batches.setdefault((shared, apart), []).append(term)
        for (shared, _), batch in batches.items():
            conditions = self._conditions(batch, shared, keyed_by)
            if guards:
                reached = self._reached(guards, shared)
                conditions = [
                    c if alive else None for c, alive in zip(conditions, reached, strict=True)
                ]
            for suicide in (False, True):
                if targets := [node for node in right if node.suicide is suicide]:
                    self._add_waits(conditions, self._rows(targets, shared), suicide)

    def _marks(self, nodes: list[GraphNode]) -> list[Mark]:
        pieces = (piece for node in nodes for piece in self._parameters.pattern(node.name).pieces)
        return [mark for piece in pieces if isinstance(piece, str) and (mark := mark_in(piece))]

    def _add_waits(
        self, conditions: list[Condition | None], rows: list[list[str]], suicide: bool
    ) -> None:
        waits = self.waits
        for sequence in self._sequences:
            for condition, targets in zip(conditions, rows, strict=True):
                if condition and targets:
                    wait = Wait(sequence, condition, suicide)
                    waits.setdefault(wait, (self._place, []))[1].extend(targets)
                    if len(waits) > limits.DEPENDENCIES:
                        raise limits.exceeded("dependencies", limits.DEPENDENCIES)

    def _connect_xtrigger(
        self, term: GraphNode, right: list[GraphNode], guards: list[list[GraphNode]]
    ) -> None:
        over = self._free_in([term])
        over += tuple(
            name for name in self._guarded(guards, self._free_in(right)) if name not in over
        )
        if not right:
            return
        if any(node.suicide for node in right):
            self.xtriggers_before_suicide[term.name] = self._place
        labels = self._parameters.expand(term.name, over)
        rows = zip(labels, self._rows(right, over), self._reached(guards, over), strict=True)
        for label, targets, alive in rows:
            for sequence in self._sequences if label and alive else ():
                key = (sequence, label[1:])
                self.xtriggers.setdefault(key, (self._place, []))[1].extend(targets)

    def _conditions(
        self, terms: list[Expression], over: tuple[str, ...], keyed_by: str | None
    ) -> list[Condition | None]:
        """For each combination of `over`, all of the terms over all of their other parameters."""
        count = self._parameters.count(over)
        columns = []
        for term in terms:
            own = tuple(name for name in self._free_in(nodes_of(term)) if name not in over)
            column = self._column(term, over + own)
            if keyed_by is not None:
                column = [each and gathered(each, keyed_by) for each in column]
            columns.append(column)
        if len(columns) == 1 and len(columns[0]) == count:
            return columns[0]
        sizes = [len(column) // count for column in columns]
        return [
            _join(
                "&",
                [
                    condition
                    for column, size in zip(columns, sizes, strict=True)
                    for condition in column[row * size : (row + 1) * size]
                ],
            )
            for row in range(count)
        ]

    def _column(self, term: Expression, over: tuple[str, ...]) -> list[Condition | None]:
        if isinstance(term, TermGroup):
            columns = [self._column(inner, over) for inner in term.terms]
            return [_join(term.symbol, row) for row in zip(*columns, strict=True)]
        output, offset = _output_of(term), self._offset(term.offset)
        names = self._parameters.expand(term.name, over)
        self.name_count.add(len(names))
        return [TaskTrigger(name, output, offset) if name else None for name in names]


def _output_of(node: GraphNode) -> str:
    return SHORT.get(node.qualifier, node.qualifier) or "succeeded"


def _join(symbol: str, conditions: Iterable[Condition | None]) -> Condition | None:
    terms = tuple(dict.fromkeys(filter(None, conditions)))
    if len(terms) > 1:
        return AllOf(terms) if symbol == "&" else AnyOf(terms)
    return terms[0] if terms else None
