"""From a workflow's files to typed settings: includes, Jinja2, syntax, old spellings, types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from workflow.definition.errors import Origin
from workflow.definition.files import split_lines
from workflow.definition.options import LoadOptions
from workflow.definition.preprocess import find_definition, preprocess
from workflow.definition.settings.convert import convert
from workflow.definition.settings.flow import FLOW
from workflow.definition.settings.quoting import lines_skipped, unquote_prose
from workflow.definition.settings.schema import SettingValues
from workflow.definition.settings.upgrades import upgrade
from workflow.definition.text import ini
from workflow.definition.text.ini import IniSection, IniValue
from workflow.definition.text.source import Source, plain_source


@dataclass(frozen=True, slots=True, eq=False)
class Document:
    # After includes, Jinja2 and continuation lines.
    text: str
    # Only what is written, typed and in today's spelling. Runtime headings are not yet expanded.
    settings: SettingValues
    template_variables: Mapping[str, object]
    # The `[env]` of rose-suite.conf.
    environment: Mapping[str, str]
    warnings: tuple[str, ...]
    # The file that was read, if any.
    path: Path | None
    _tree: IniSection = field(repr=False)
    _source: Source = field(repr=False)

    def origin(self, path: Sequence[str], line: int | None = None) -> Origin | None:
        """Where a section or setting is written, or else the nearest section around it.

        `line` counts the lines of the setting's value from 0. The first call may render the
        template again, so ask only when there is something to report.
        """
        entry: IniSection | IniValue = self._tree
        for name in path:
            if not isinstance(entry, IniSection) or name not in entry:
                break
            entry = entry[name]
        if entry is self._tree:
            return None
        if isinstance(entry, IniSection):
            return self._source.origin(entry.index)
        parts = (*(entry.earlier or ()), entry)
        if line is not None:
            for part in parts:
                count = unquote_prose(part.text).count("\n") + 1
                if line < count:
                    return self._source.origin(part.index + lines_skipped(part.text) + line)
                line -= count
        return self._source.origin(parts[0].index)


def read_document(path: Path | str, options: LoadOptions | None = None) -> Document:
    """Read a definition, given its file or the folder that holds it."""
    file = find_definition(Path(path))
    source, variables, environment, warnings = preprocess(file, options or LoadOptions())
    return _parse(source, variables, environment, warnings, file)


def document_from_text(processed_text: str, options: LoadOptions | None = None) -> Document:
    """Read a `Document.text` again. No template runs and no file is opened."""
    source = plain_source(split_lines(processed_text), "flow.cylc")
    return _parse(source, options.template_variables if options else {}, {}, [], None)


def document_from_source(source: Source, warnings: list[str], file: Path) -> Document:
    """Read lines that a program has made, as if they were those of `file`."""
    return _parse(source, {}, {}, warnings, file)


def _parse(
    source: Source,
    variables: Mapping[str, object],
    environment: Mapping[str, str],
    warnings: list[str],
    path: Path | None,
) -> Document:
    tree = ini.parse(source)
    upgrade(tree, source, warnings)
    settings = convert(tree, FLOW, source, warnings)
    text = "\n".join(source.lines) + "\n"
    return Document(text, settings, variables, environment, tuple(warnings), path, tree, source)
