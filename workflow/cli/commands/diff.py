"""`weir diff`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import click

from workflow.cli.options.definition import locate_definition
from workflow.cli.options.template import template_options
from workflow.cli.verbatim import print_verbatim
from workflow.definition.build import load_definition
from workflow.definition.options import LoadOptions
from workflow.definition.resolved import resolved_settings
from workflow.definition.settings.dump import format_value
from workflow.definition.settings.flow import FLOW
from workflow.definition.settings.schema import Section, format_path
from workflow.definition.site import Site, load_site

Texts = dict[tuple[str, ...], str]


def _flatten(
    values: Mapping[str, Any], section: Section, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], str]]:
    for name, value in values.items():
        declared = section.child(name, isinstance(value, dict))
        if isinstance(declared, Section):
            yield from _flatten(value, declared, (*path, name))
        elif declared:
            yield (*path, name), format_value(value, declared)


def _read(source: str, given: LoadOptions, site: Site) -> tuple[Texts, Texts]:
    """The settings that are written or inherited, and those with every default too."""
    path, options = locate_definition(source, given)
    definition = load_definition(path, options, site)
    written, full = (resolved_settings(definition, options, defaults=d) for d in (False, True))
    return dict(_flatten(written, FLOW)), dict(_flatten(full, FLOW))


def _lines(path: tuple[str, ...], first: str | None, second: str | None) -> Iterator[str]:
    yield format_path(path)
    for mark, text in (("<", first), (">", second)):
        if text is not None:
            yield from (f" {mark} {line}".rstrip() for line in text.split("\n"))


@click.command()
@click.argument("first", metavar="WORKFLOW|PATH")
@click.argument("second", metavar="WORKFLOW|PATH")
@template_options
def command(first: str, second: str, load_options: LoadOptions) -> None:
    """Print the settings that differ between two workflows, after Jinja2 and inheritance.

    A default that is written out is no difference. As with Cylc, the exit status is 0 either way.

    \b
    Examples:
      weir diff forecast/run1 forecast/run2
      weir diff forecast ./forecast
    """
    site = load_site()
    (written, old), (also, new) = (_read(each, load_options, site) for each in (first, second))
    paths = [path for path in written | also if old.get(path) != new.get(path)]
    verdict = "differ" if paths else "are identical"
    lines = [line for path in paths for line in _lines(path, old.get(path), new.get(path))]
    print_verbatim([f"Workflow definitions {first} and {second} {verdict}", *lines])
