"""Task parameters: what `model<run,obs>` stands for.

A pattern is expanded a whole column at a time: one name for each combination of the parameters
asked for, the last varying fastest. Columns over the same parameters therefore line up.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import product, repeat
from math import prod
from typing import NamedTuple, TypeVar

from workflow.definition import limits
from workflow.definition.errors import DefinitionError, suggestion
from workflow.definition.text.item_names import mark_text

ParameterValue = int | str
ParameterValues = Mapping[str, ParameterValue]

_Item = TypeVar("_Item")
_BRACKETS = re.compile(r"<([^<>]*)>")
_REFERENCE = re.compile(r"\s*(\w+)\s*(?:=\s*(\S.*?)|([-+])\s*([0-9]{1,9}))?\s*")
_HUGE_PADDING = re.compile(r"%(\(\w+\))?[-+ #0]*(\d*\.)?[1-9]\d{4}")
_TEMPLATE_KEY = re.compile(r"%\((\w+)\)")
_HUGE_WIDTH = re.compile(r"\)[-+ #0-9]*\.?0*[1-9][0-9]{3}")
_LIST_ITEM = re.compile(r"(?:[^,<]|<[^>]*>?)+")


class Reference(NamedTuple):
    """`i`, `i-1` (a shift) or `i=3` (the position of that value)."""

    parameter: str
    shift: int = 0
    position: int | None = None


class NamePattern(NamedTuple):
    pieces: tuple[str | Reference, ...]
    # The parameters that vary, and those of them that are shifted.
    free: tuple[str, ...]
    shifted: tuple[str, ...]


def split_names(text: str) -> list[str]:
    """Split `a, b<i,j>` at the commas between names."""
    return [name for item in _LIST_ITEM.findall(text) if (name := item.strip())]


def default_template(name: str, values: Sequence[ParameterValue]) -> str:
    if not all(isinstance(value, int) for value in values):
        return f"_%({name})s"
    lowest, highest = int(min(values)), int(max(values))
    width = max(len(str(lowest)), len(str(highest)))
    return f"_{name}%({name}){'+' if lowest < 0 else ''}0{width}d"


class NameOrigins:
    """Which pattern made a name, as `member<m>` made `member_m01`."""

    def __init__(self, columns: Iterable[tuple[str, Sequence[str]]] = ()) -> None:
        self._columns = tuple(columns)

    def pattern_of(self, name: str) -> str:
        """The name itself, if no pattern made it."""
        return self._patterns.get(name, name)

    @cached_property
    def _patterns(self) -> dict[str, str]:
        """Made at the first question, which most runs never ask. The widest pattern wins."""
        patterns: dict[str, str] = {}
        for text, names in sorted(self._columns, key=lambda each: len(set(each[1]))):
            patterns |= dict.fromkeys(names, text.replace(" ", ""))
        return patterns


class Parameters:
    """The declared parameters. Errors carry no origin: the caller knows the line."""

    def __init__(self) -> None:
        self.values: dict[str, Sequence[ParameterValue]] = {}
        # Those whose values come at run time. Names keep them as text, as in `nest<storm>`.
        self.at_run_time: set[str] = set()
        self._suffixes: dict[str, list[str]] = {}
        self._positions: dict[str, dict[ParameterValue, int]] = {}
        self._templates: dict[str, str] = {}
        self._patterns: dict[str, NamePattern] = {}
        self._columns: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        self._assignments: dict[tuple[str | Reference, ...], list[ParameterValues]] = {}

    def declare(
        self, name: str, values: Sequence[ParameterValue], template: str | None = None
    ) -> None:
        self.values[name] = values
        if template and _HUGE_WIDTH.search(template):
            raise DefinitionError(f'the template "{template}" pads to more than a name can hold')
        if values:
            self._templates[name] = template or default_template(name, values)

    def pattern(self, text: str) -> NamePattern:
        if text not in self._patterns:
            self._patterns[text] = self._parse(text)
        return self._patterns[text]

    def free_in(self, text: str) -> tuple[str, ...]:
        return self.pattern(text).free if "<" in text else ()

    def pinned_in(self, text: str) -> dict[str, ParameterValue]:
        """The values that are singled out, as in `<i=3>`."""
        return {
            piece.parameter: self.values[piece.parameter][piece.position]
            for piece in self.pattern(text).pieces
            if isinstance(piece, Reference) and piece.position is not None
        }

    def names_in(self, items: Iterable[str]) -> list[str]:
        """Expand a list setting, whose commas may have split `a<i,j>` in two."""
        patterns = split_names(",".join(items))
        return [name for text in patterns for name in self.expand(text, self.free_in(text)) if name]

    def count(self, over: Iterable[str]) -> int:
        """How many combinations these parameters have. Refuses more than can be loaded."""
        over = tuple(over)
        count = prod(len(self.values[name]) for name in over)
        if count > limits.TASKS:
            raise DefinitionError(
                f"too many tasks: <{','.join(over)}> expands to {count:,} names, "
                f"and the limit is {limits.TASKS:,}",
                hint="use fewer parameter values, or cycle over one of the parameters",
            )
        return count

    def expand(self, text: str, over: tuple[str, ...]) -> list[str]:
        """A name for each combination; empty where a shift leaves the parameter's range."""
        if "<" not in text:
            return [text] * self.count(over) if over else [text]
        key = (text, over)
        if key not in self._columns:
            self._columns[key] = self._expand(self.pattern(text), over)
        return self._columns[key]

    def origins(self) -> NameOrigins:
        """Of the names that have been expanded so far."""
        columns = {text: names for (text, _), names in self._columns.items()}
        return NameOrigins(each for each in columns.items() if not self.pattern(each[0]).shifted)

    def assignments(self, text: str) -> list[ParameterValues]:
        """The parameter values of each name in `expand(text, free_in(text))`. Not for shifts."""
        pattern = self.pattern(text)
        references = tuple(piece for piece in pattern.pieces if isinstance(piece, Reference))
        if references not in self._assignments:
            names = pattern.free
            fixed = self.pinned_in(text)
            made: list[ParameterValues]
            if len(names) == 1 and not fixed:
                made = [{names[0]: value} for value in self.values[names[0]]]
            else:
                rows = product(*(self.values[name] for name in names))
                made = [dict(zip(names, row, strict=True)) | fixed for row in rows]
            self._assignments[references] = made
        return self._assignments[references]

    def _parse(self, text: str) -> NamePattern:
        pieces: list[str | Reference] = []
        for index, part in enumerate(_BRACKETS.split(text)):
            if index % 2:
                pieces.extend({self._piece(item, text): None for item in part.split(",")})
            elif "<" in part or ">" in part:
                raise DefinitionError(f'unmatched angle bracket in "{text}"')
            elif part:
                pieces.append(part)
        if sum(isinstance(piece, str) and piece[0] == "<" for piece in pieces) > 1:
            raise DefinitionError(
                f'"{text}" has more than one parameter whose values come from a task',
                hint="a name may have one of those, and any number with fixed values",
            )
        varying = [p for p in pieces if isinstance(p, Reference) and p.position is None]
        return NamePattern(
            tuple(pieces),
            tuple(dict.fromkeys(item.parameter for item in varying)),
            tuple(dict.fromkeys(item.parameter for item in varying if item.shift)),
        )

    def _piece(self, item: str, text: str) -> str | Reference:
        match = _REFERENCE.fullmatch(item)
        if not match:
            raise DefinitionError(
                f'cannot read the parameter "{item}" in "{text}"',
                hint="write <name>, <name=value>, <name-1> or <name+1>",
            )
        name, value, sign, size = match.groups()
        if name in self.at_run_time:
            if value is not None:
                raise DefinitionError(
                    f'"{text}" singles out a value of "{name}", which has none until the run',
                    hint=f'test "$CYLC_TASK_PARAM_{name}" in the script, or use a broadcast',
                )
            return mark_text(name, int(sign + size) if sign else 0)
        if not self.values.get(name):
            raise DefinitionError(
                f'the parameter "{name}" in "{text}" has no values under [task parameters]',
                hint=suggestion(name, self.values.keys() - {name}),
            )
        if value is None:
            return Reference(name, int(sign + size) if sign else 0)
        return Reference(name, position=self._position(name, value))

    def _position(self, name: str, value: str) -> int:
        values = self.values[name]
        if name not in self._positions:
            self._positions[name] = {item: index for index, item in enumerate(values)}
        positions = self._positions[name]
        if value in positions:
            return positions[value]
        if re.fullmatch(r"[-+]?[0-9]{1,18}", value) and int(value) in positions:
            return positions[int(value)]
        shown = ", ".join(map(str, values[:8])) + (", ..." if len(values) > 8 else "")
        raise DefinitionError(
            f'"{value}" is not a value of the parameter "{name}"', hint=f"its values are {shown}"
        )

    def _expand(self, pattern: NamePattern, over: tuple[str, ...]) -> list[str]:
        count = self.count(over)
        references = {p.parameter: p for p in pattern.pieces if isinstance(p, Reference)}
        columns: list[Iterable[str]] = []
        for piece in pattern.pieces:
            if isinstance(piece, str):
                columns.append(repeat(piece, count))
            else:
                columns.append(self._suffix_column(piece, references, over))
        names = list(map("".join, zip(*columns, strict=True)))
        for piece in pattern.pieces:
            if isinstance(piece, Reference) and piece.shift:
                positions = range(len(self.values[piece.parameter]))
                for row, position in enumerate(self._spread(positions, piece.parameter, over)):
                    if position + piece.shift not in positions:
                        names[row] = ""
        return names

    def _suffix_column(
        self, piece: Reference, references: Mapping[str, Reference], over: tuple[str, ...]
    ) -> Iterable[str]:
        name = piece.parameter
        # A template may also show the other parameters of the name that it is in.
        others = set(_TEMPLATE_KEY.findall(self._templates[name])) & (references.keys() - {name})
        if others:
            used = {name: piece} | {other: references[other] for other in others}
            columns = [self._pick(self.values[key], used[key], over) for key in used]
            rows = zip(*columns, strict=True)
            return self._format(name, (dict(zip(used, row, strict=True)) for row in rows))
        if name not in self._suffixes:
            self._suffixes[name] = self._format(name, ({name: v} for v in self.values[name]))
        return self._pick(self._suffixes[name], piece, over)

    def _format(self, name: str, rows: Iterable[ParameterValues]) -> list[str]:
        template = self._templates[name]
        try:
            return [template % row for row in rows]
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise DefinitionError(
                f'the template "{template}" does not fit the parameter "{name}": {error}',
                hint=f'a template looks like "{default_template(name, self.values[name])}"',
            ) from None

    def _pick(
        self, items: Sequence[_Item], piece: Reference, over: tuple[str, ...]
    ) -> Iterable[_Item]:
        """From one item per value, one per combination. A shift wraps round."""
        if piece.position is not None:
            return repeat(items[piece.position], self.count(over))
        if turn := piece.shift % len(items):
            items = [*items[turn:], *items[:turn]]
        return self._spread(items, piece.parameter, over)

    def _spread(self, items: Sequence[_Item], name: str, over: tuple[str, ...]) -> Sequence[_Item]:
        """Repeat one item per value of a parameter so that there is one per combination."""
        if len(over) == 1:
            return items
        index = over.index(name)
        inner = self.count(over[index + 1 :])
        return [item for item in items for _ in range(inner)] * self.count(over[:index])


def filled_in(text: str, values: ParameterValues) -> str | None:
    """An environment variable's value with a task's parameters in it; None if they do not fit."""
    if _HUGE_PADDING.search(text):
        return None
    try:
        return text % values
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
