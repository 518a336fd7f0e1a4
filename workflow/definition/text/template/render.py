"""Rendering a file with Jinja2, as Cylc does."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from workflow.definition.errors import DefinitionError, Origin
from workflow.definition.files import split_lines
from workflow.definition.text.source import Source
from workflow.definition.text.template import functions, tracing
from workflow.definition.text.template.faults import explain
from workflow.definition.text.template.loader import Loader
from workflow.definition.text.template.probes import bounded_range
from workflow.definition.text.user_python import in_workflow_folder, user_python

_FOLDERS = {"filters": "Jinja2Filters", "tests": "Jinja2Tests", "globals": "Jinja2Globals"}
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")
_MAIN = "the main file"


def render(
    source: Source, folder: Path, variables: Mapping[str, object], exported: Mapping[str, str]
) -> Source:
    """The template sees `exported` in its environment, and `folder` as the working directory."""
    loader = Loader(folder)
    environment = Environment(
        loader=loader,
        undefined=StrictUndefined,
        extensions=["jinja2.ext.do"],
        cache_size=-1,
        auto_reload=False,
    )
    environment.concat = tracing.join  # type: ignore[method-assign]
    environment.filters.update(functions.FILTERS, **loader.probes.filters())
    environment.globals.update(functions.GLOBALS, range=bounded_range)
    if source.lines and source.lines[0].lower().startswith("#!jinja2"):
        source = Source(["", *source.lines[1:]], source.origin)
    with user_python(folder, *_FOLDERS.values()), in_workflow_folder(folder, exported):
        try:
            for table, subfolder in _FOLDERS.items():
                getattr(environment, table).update(functions.own_functions(folder, subfolder))
            template = loader.compile(environment, source, _MAIN)
            text = tracing.join(template.root_render_func(template.new_context(dict(variables))))
        except (Exception, SystemExit) as error:
            raise explain(error, environment, loader, variables) from None
    return _traced_lines(text, loader, source)


def _traced_lines(text: str, loader: Loader, source: Source) -> Source:
    """Cylc drops all blank lines here, even those within a script."""
    lines = list(filter(None, split_lines(text)))

    @cache
    def starts() -> list[int]:
        return [match.start() for match in re.finditer(r"\S[^\r\n]*", text)]

    def origin(index: int) -> Origin:
        found = tracing.locate(text, starts()[index])
        return loader.origin(*found) if found else source.origin(0)

    if match := _NOT_TEXT.search(text):
        raise DefinitionError(
            f"Jinja2 wrote {match[0]!a}, which is not text",
            origin(bisect_right(starts(), match.start()) - 1),
            "look for a variable that is not in UTF-8",
        )
    return Source(lines, origin)
