"""The text of a definition while it is built: sections of lines, each with its place in Python."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from workflow.builder.keywords import keyword_of, keywords_of
from workflow.builder.places import Place
from workflow.builder.values import INDENT, check_name, setting_lines
from workflow.definition.errors import DefinitionError, shorten, suggestion
from workflow.definition.settings.schema import Section, Setting, format_path

Line = tuple[str, Place]


class Draft:
    """One section, as far as it is written."""

    def __init__(self, declared: Section, path: tuple[str, ...], place: Place) -> None:
        self._declared = declared
        self._path = path
        self._place = place
        self._margin = INDENT * len(path)
        self._settings: dict[str, list[Line]] = {}
        self._sections: dict[str, Draft] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._settings or name in self._sections

    def section(self, name: str, place: Place) -> Draft:
        if name not in self._sections:
            declared = self._declared.child(name, is_section=True)
            assert isinstance(declared, Section)
            if not _is_heading(name):
                raise place.error(f"{name!r} cannot be the name of a section")
            self._sections[name] = Draft(declared, (*self._path, name), place)
        return self._sections[name]

    def update(self, settings: Mapping[str, object], place: Place) -> None:
        """From keywords. Where the user chooses the names, they stay as they are."""
        declared = self._declared
        for key, value in settings.items():
            name = key
            if declared.others is None:
                known = keywords_of(declared)
                if (child := known.get(keyword_of(str(key)))) is None:
                    raise unknown_keyword(key, known, place, self._path)
                name = child.name
            self.set(name, value, place.at(key))

    def set(self, name: str, value: object, place: Place) -> None:
        """None leaves a setting as it is."""
        if value is None:
            return
        declared = self._declared.child(name)
        try:
            check_name(name)
            if isinstance(declared, Setting):
                lines = setting_lines(name, value, declared, self._margin)
                self._settings[name] = [(line, place) for line in lines]
                return
            if not isinstance(value, Mapping):
                raise DefinitionError(f"give a dict of settings, not {shorten(repr(value))}")
        except DefinitionError as error:
            path = format_path((*self._path, shorten(str(name))))
            raise place.error(f"{path}: {error.message}", error.hint) from None
        self.section(name, place).update(value, place)

    def extend(self, name: str, lines: list[Line], place: Place) -> None:
        """Add lines to a value that is a block, as a graph is."""
        if name not in self._settings:
            try:
                opening = f'{self._margin}{check_name(name)} = """'
            except DefinitionError as error:
                raise place.error(error.message, error.hint) from None
            self._settings[name] = [(opening, place), (f'{self._margin}"""', place)]
        indent = self._margin + INDENT
        self._settings[name][-1:-1] = [(indent + text, at) for text, at in lines]

    def lines(self) -> Iterator[Line]:
        for lines in self._settings.values():
            yield from lines
        depth = len(self._path) + 1
        # The top sections are in the manual's order, whichever was begun first.
        for name in self._sections if self._path else self._declared.children:
            if section := self._sections.get(name):
                inner = list(section.lines())
                if inner or name not in self._declared.children:
                    yield f"{self._margin}{'[' * depth}{name}{']' * depth}", section._place
                    yield from inner


def unknown_keyword(
    key: object, known: Collection[str], place: Place, path: tuple[str, ...] = ()
) -> DefinitionError:
    where = f" in {format_path(path, is_section=True)}" if path else ""
    hint = suggestion(str(key), known) or f"the names here are: {', '.join(known)}"
    return place.at(str(key)).error(f'unknown setting "{shorten(str(key))}"{where}', hint)


def _is_heading(name: object) -> bool:
    if not isinstance(name, str) or not name.isprintable():
        return False
    return bool(name) and name == name.strip() and set(name).isdisjoint("[]#")
