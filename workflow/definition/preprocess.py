"""All that happens to a definition before it is parsed: Rose, includes, Jinja2, continuations."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from workflow.definition.errors import DefinitionError
from workflow.definition.options import LoadOptions
from workflow.definition.rose.suite import read_suite
from workflow.definition.site import site_template_variables
from workflow.definition.text.rendering import is_template, render_template, template_names
from workflow.definition.text.source import (
    NO_MARKUP,
    Markup,
    Source,
    inline_includes,
    join_continuations,
    read_source,
)

FILE_NAMES = ("flow.cylc", "suite.rc", "flow.py")


class Preprocessed(NamedTuple):
    source: Source
    template_variables: Mapping[str, object]
    environment: Mapping[str, str]
    warnings: list[str]


def find_definition(path: Path) -> Path:
    """The absolute path of the definition's file, given that or its folder."""
    path = Path(os.path.abspath(path))
    if os.path.isdir(path):
        found = [path / name for name in FILE_NAMES if os.path.exists(path / name)]
        if not found:
            raise DefinitionError(f"there is no flow.cylc or flow.py in {path}")
        path = found[0]
    # Read as a flow.cylc, it would be scheduled by other rules than it was written for.
    if path.name == "suite.rc":
        raise DefinitionError(
            f"{path} is a Cylc 7 definition, which neither Weir nor Cylc 8.7 runs",
            hint='rename it to flow.cylc, and mark its optional outputs with "?"',
        )
    return path


def is_python(file: Path) -> bool:
    return file.suffix.lower() == ".py"


def preprocess(
    file: Path,
    options: LoadOptions,
    *,
    includes: Markup | None = NO_MARKUP,
    jinja2: bool = True,
    continuations: bool = True,
) -> Preprocessed:
    """The steps can be left out one by one, for `weir view`. A flow.py has none of them."""
    folder = file.parent
    warnings: list[str] = []
    python = is_python(file)
    source = read_source(file, file.name)
    if includes is not None and not python:
        source = inline_includes(source, folder, includes)
    variables = dict(options.template_variables)
    environment: Mapping[str, str] = {}
    templated = python or is_template(source)
    if os.path.exists(folder / "rose-suite.conf"):
        suite = read_suite(folder, options)
        warnings += [
            f"the option sets {name} in place of rose-suite.conf"
            for name, value in variables.items()
            if suite.template_variables.get(name, value) != value
        ]
        variables = {**suite.template_variables, **variables}
        environment = suite.environment
        templated = templated or suite.uses_jinja2
        warnings += suite.warnings
    elif options.rose_opt_keys or options.rose_defines or options.rose_variables:
        warnings.append("-O, -D and -S have no effect, as there is no rose-suite.conf")
    if options.template_variables and not templated:
        warnings.append("template variables have no effect, as the first line is not #!jinja2")
    if python or (templated and jinja2):
        context = _workflow_context(folder, options)
        names = {**site_template_variables(), **variables}
        switches = {name: os.environ.get(name, "false") for name in ("CYLC_DEBUG", "CYLC_VERBOSE")}
        exported = {**switches, **environment}
        if python:
            from workflow.definition.text.python_flow import run_flow

            names, given = template_names(names, context), options.template_variables
            source = run_flow(file, names, given, {**exported, **context}, warnings)
        else:
            source = render_template(source, folder, names, exported, context)
    if continuations and not python:
        source = join_continuations(source, warnings)
    return Preprocessed(source, variables, environment, warnings)


def _workflow_context(folder: Path, options: LoadOptions) -> dict[str, str]:
    """The `CYLC_WORKFLOW_*` variables. Those about the run exist only once there is one."""
    context = {"NAME": folder.name, "SRC_DIR": str(folder)}
    if options.workflow_id:
        context["ID"] = context["NAME"] = options.workflow_id
    if options.run_dir:
        run_dir = Path(options.run_dir)
        context["RUN_DIR"] = str(run_dir)
        context["LOG_DIR"] = str(run_dir / "log" / "scheduler")
        context["SHARE_DIR"] = str(run_dir / "share")
        context["WORK_DIR"] = str(run_dir / "work")
        for base in (run_dir, run_dir.parent):
            for link in (base / "_weir-install" / "source", base / "_cylc-install" / "source"):
                if os.path.islink(link):
                    context["SRC_DIR"] = os.path.realpath(link)
                    if base != run_dir:
                        context["NAME"] = context["NAME"].rpartition("/")[0] or base.name
    context["NAME_BASE"] = context["NAME"].rpartition("/")[2]
    return {f"CYLC_WORKFLOW_{name}": value for name, value in context.items()}
