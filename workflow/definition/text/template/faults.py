"""From an exception during rendering to an error at the user's own line."""

from __future__ import annotations

import linecache
import os
import re
from collections.abc import Iterable
from traceback import walk_tb
from types import FrameType

from jinja2 import Environment, TemplateNotFound, TemplateSyntaxError, UndefinedError

from workflow.definition.errors import DefinitionError, Origin, suggestion
from workflow.definition.files import curly_quote_hint
from workflow.definition.text.template.loader import Loader
from workflow.definition.text.template.tracing import TemplateLine


def explain(
    error: BaseException, environment: Environment, loader: Loader, variables: Iterable[str]
) -> DefinitionError:
    frames = list(walk_tb(error.__traceback__))
    origin = _template_line(error, frames, loader)
    if isinstance(error, DefinitionError):
        error.origin = error.origin or origin
        return error
    message, hint = f"{type(error).__name__}: {error}", ""
    if isinstance(error, TemplateNotFound):
        message = f'there is no file or Python module "{error.name}"'
        hint = "files are found from the workflow's folder, and its modules in lib/python"
        hint = _similar_file(str(error.name), loader) or hint
    elif isinstance(error, TemplateSyntaxError | UndefinedError):
        message = str(error.message)
        hint = curly_quote_hint(origin.text if origin else "")
    elif isinstance(error, RecursionError):
        message = "the nesting is too deep"
        hint = "look for a macro or import that calls itself, or for many brackets"
    elif isinstance(error, SyntaxError) and error.filename in loader.sources:
        # Python refuses the code that Jinja2 made of the template.
        message = f"cannot compile {loader.sources[error.filename].origin(0).file}: {error.msg}"
        hint = "loops nest up to 20 deep, and all blocks up to about 90" * ("too many" in error.msg)
    elif isinstance(error, MemoryError):
        message = "out of memory"
    elif isinstance(error, KeyError):
        message = f"there is no key {error}"
    if python := _python_line(error, frames, loader):
        origin, hint = python, f"called from {origin}" if origin else ""
    hint = hint or _nearest_name(message, environment, loader, variables)
    return DefinitionError(f"Jinja2: {message}", origin, hint)


def _template_line(
    error: BaseException, frames: list[tuple[FrameType, int]], loader: Loader
) -> Origin | None:
    places = []
    for frame, line in frames:
        if template := frame.f_globals.get("__jinja_template__"):
            line = template.get_corresponding_lineno(line)
        if frame.f_code.co_filename in loader.sources:
            places.append(TemplateLine(frame.f_code.co_filename, line))
    if isinstance(error, TemplateSyntaxError) and error.filename in loader.sources:
        places.append(TemplateLine(error.filename, error.lineno))
    if not places:
        return None
    chain = loader.probes.chain
    # A fault of the include itself is on that line, not within it.
    return loader.origin(places[-1], chain[1:] if chain[:1] == (places[-1],) else chain)


def _python_line(
    error: BaseException, frames: list[tuple[FrameType, int]], loader: Loader
) -> Origin | None:
    """The innermost line of the workflow's own Python."""
    lines = [(frame.f_code.co_filename, line) for frame, line in frames]
    if isinstance(error, SyntaxError):
        lines.append((error.filename or "", error.lineno or 1))
    folders = [f"{loader.folder}/{name}" for name in ("lib/python/", "Jinja2")]
    for file, line in reversed(lines):
        if file.startswith(tuple(folders)):
            linecache.checkcache(file)
            text = linecache.getline(file, line).rstrip()
            return Origin(os.path.relpath(file, loader.folder), line, text)
    return None


def _similar_file(name: str, loader: Loader) -> str:
    if name.startswith("/") or ".." in name.split("/"):
        return "a template must be within the workflow's folder"
    parent = os.path.dirname(name)
    try:
        names = os.listdir(loader.folder / parent)
    except (OSError, ValueError):
        return ""
    return suggestion(name, [os.path.join(parent, each) for each in names])


def _nearest_name(
    message: str, environment: Environment, loader: Loader, variables: Iterable[str]
) -> str:
    if match := re.match(r"No (filter|test) named '(.*?)'", message):
        return suggestion(match[2], getattr(environment, f"{match[1]}s"))
    if match := re.match(r"'os._Environ object' has no attribute '(.*)'", message):
        return f'the variable {match[1]} is not set; environ.get("{match[1]}", "") gives a default'
    if match := re.fullmatch(r"'(\w+)' is undefined", message):
        text = "\n".join(line for source in loader.sources.values() for line in source.lines)
        assigned = re.findall(r"\{%[-+]?\s*(?:set|for|macro)\s+(\w+)", text)
        names = {*variables, "environ", *assigned} - {match[1]}
        return suggestion(match[1], names) or f"set it with -s '{match[1]}=VALUE'"
    return ""
