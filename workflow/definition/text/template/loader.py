"""Finding what a template includes or imports: the workflow's files, then Python modules."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, MutableMapping
from dataclasses import replace
from pathlib import Path

from jinja2 import BaseLoader, Environment, Template, TemplateNotFound
from jinja2.loaders import split_template_path
from jinja2.runtime import Context

from workflow.definition.errors import Origin
from workflow.definition.text.own_modules import import_own
from workflow.definition.text.source import Source, read_source
from workflow.definition.text.template.probes import Probes
from workflow.definition.text.template.tracing import IncludeChain, TemplateLine

_PYTHON_PREFIX = "__python__."


class Loader(BaseLoader):
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.probes = Probes()
        # Each template by the file name that its frames have in a traceback.
        self.sources: dict[str, Source] = {}

    def load(
        self,
        environment: Environment,
        name: str,
        globals: MutableMapping[str, object] | None = None,
    ) -> Template:
        file = self.folder.joinpath(*split_template_path(name))
        if os.path.isfile(file):
            return self.compile(environment, read_source(file, name), name)
        names = vars(self._import(name))
        template = environment.from_string("")
        template.root_render_func = _exporter(names)
        return template

    def compile(self, environment: Environment, source: Source, name: str) -> Template:
        label = f"<template {name}>"
        self.sources[label] = source
        tree = environment.parse("\n".join(source.lines) + "\n", name, label)
        self.probes.add_to(tree, label)
        code = environment.compile(tree.set_environment(environment), name, label)  # type: ignore[call-overload]
        return Template.from_code(environment, code, environment.make_globals(None))

    def origin(self, place: TemplateLine, chain: IncludeChain = ()) -> Origin:
        source = self.sources[place.template]
        origin = source.origin(max(0, min(place.line, len(source.lines)) - 1))
        steps = list(origin.included_from)
        for outer in map(self.origin, chain):
            steps += [(outer.file, outer.line), *outer.included_from]
        return replace(origin, included_from=tuple(steps))

    def _import(self, name: str) -> object:
        module = name.removeprefix(_PYTHON_PREFIX)
        if not all(part.isidentifier() for part in module.split(".")):
            raise TemplateNotFound(name)
        try:
            return import_own(module)
        except ModuleNotFoundError as error:
            if f"{module}.".startswith(f"{error.name}."):
                raise TemplateNotFound(name) from None
            raise


def _exporter(names: dict[str, object]) -> Callable[[Context], Iterator[str]]:
    """The body of a template that writes nothing and exports a module's names."""

    def render(context: Context) -> Iterator[str]:
        context.vars.update(names)
        context.exported_vars.update(name for name in names if name != "__name__")
        yield from ()

    return render
