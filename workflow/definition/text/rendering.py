"""Telling a template from plain text, and rendering it."""

import re
from collections.abc import Mapping
from pathlib import Path

from workflow import CYLC_VERSION
from workflow.definition.errors import DefinitionError
from workflow.definition.text.source import Source


def is_template(source: Source) -> bool:
    first = source.lines[0] if source.lines else ""
    if re.match(r"#!\s*empy\b", first, re.IGNORECASE):
        raise DefinitionError("EmPy templates are not supported", source.origin(0), "use Jinja2")
    return bool(re.match(r"#!jinja2\b", first, re.IGNORECASE))


def render_template(
    source: Source,
    folder: Path,
    variables: Mapping[str, object],
    environment: Mapping[str, str],
    context: Mapping[str, str],
) -> Source:
    """`context` is given both as template variables and in the environment."""
    # Imported late: Jinja2 adds a third to the time that a plain `validate` takes.
    from workflow.definition.text.template.render import render

    return render(source, folder, template_names(variables, context), {**environment, **context})


def template_names(
    variables: Mapping[str, object], context: Mapping[str, str]
) -> dict[str, object]:
    given = {**variables, "CYLC_VERSION": CYLC_VERSION}
    if "CYLC_WORKFLOW_SRC_DIR" in context:
        # A path, so that templates can write `CYLC_WORKFLOW_SRC_DIR / "etc"`.
        given["CYLC_WORKFLOW_SRC_DIR"] = Path(context["CYLC_WORKFLOW_SRC_DIR"])
    return {**context, **given, "CYLC_TEMPLATE_VARS": given}
