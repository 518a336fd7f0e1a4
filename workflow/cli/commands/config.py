"""`weir config`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import click

from workflow.base.errors import WeirError
from workflow.base.site_files import site_files
from workflow.cli import output
from workflow.cli.options.definition import against_source_option, locate_definition
from workflow.cli.options.template import template_options
from workflow.cli.verbatim import print_verbatim
from workflow.definition.options import LoadOptions
from workflow.definition.settings.dump import format_value, parse_path, section_lines, select
from workflow.definition.settings.flow import FLOW
from workflow.definition.settings.lookup import declaration
from workflow.definition.settings.schema import Section, Setting, format_path
from workflow.definition.settings.site import SITE
from workflow.definition.site import Site, load_site

_PLATFORM_SECTIONS = ("platforms", "platform groups")


def _print_platform_names(site: Site) -> None:
    output.info("Names are regular expressions, and the last one that matches is used.")
    for title, section in zip(("Platforms", "Platform Groups"), _PLATFORM_SECTIONS, strict=True):
        output.info(f"\n{title}\n{'-' * len(title)}")
        for name in site.settings[section]:
            print(name, flush=True)


def _one_line(
    settings: Mapping[str, Any], root: Section, paths: list[tuple[str, ...]], unset: str
) -> Iterator[str]:
    for path in paths:
        declared = declaration(path, root)
        if not isinstance(declared, Setting):
            section = format_path(path, is_section=True)
            raise WeirError(f"--one-line prints single settings, and {section} is a section")
        yield format_value(select(settings, path, root), declared, unset)


def _lines(
    settings: Mapping[str, Any], root: Section, paths: list[tuple[str, ...]], unset: str
) -> Iterator[str]:
    for path in paths or [()]:
        found, declared = select(settings, path, root), declaration(path, root)
        if isinstance(declared, Setting):
            yield format_value(found, declared, unset)
        else:
            yield from section_lines(found, declared, len(path), unset)


@click.command()
@click.argument("source", metavar="[WORKFLOW|PATH]", required=False)
@click.option(
    "-i",
    "--item",
    "items",
    multiple=True,
    metavar="[SECTION]...ITEM",
    help="Print only this setting or section. May be repeated.",
)
@click.option("-d", "--defaults", is_flag=True, help="Include the settings that are not written.")
@click.option("-n", "--null-value", metavar="TEXT", help="Print this for a value that is unset.")
@click.option("-o", "--one-line", is_flag=True, help="Print the items' values on one line.")
@click.option(
    "--print-hierarchy",
    "--print-filenames",
    "--hierarchy",
    "hierarchy",
    is_flag=True,
    help="List where files are looked for. Each overrides those above it.",
)
@click.option("--platform-names", is_flag=True, help="List the site's platforms and groups.")
@click.option("--platforms", is_flag=True, help="Print their settings.")
@against_source_option
@template_options
def command(
    source: str | None,
    items: tuple[str, ...],
    defaults: bool,
    null_value: str | None,
    one_line: bool,
    hierarchy: bool,
    platform_names: bool,
    platforms: bool,
    against_source: bool,
    load_options: LoadOptions,
) -> None:
    """Print a workflow's settings after inheritance, or with no workflow, the site's.

    \b
    Examples:
      weir config ./forecast
      weir config ./forecast -i '[runtime][model]script'
      weir config --defaults -i '[platforms][localhost]'
    """
    if (platform_names or platforms) and (source or items):
        raise click.UsageError("--platforms and --platform-names take no workflow and no --item")
    if source is None and (against_source or load_options != LoadOptions()):
        raise click.UsageError("these options need a workflow")
    if one_line and not items:
        raise click.UsageError("--one-line needs --item")
    located = locate_definition(source, load_options, against_source) if source else None
    if hierarchy:
        print(*site_files(), *(located[:1] if located else ()), sep="\n")
        return
    paths = [parse_path(item) for item in items]
    site = load_site()
    if platform_names:
        _print_platform_names(site)
        return
    settings: Mapping[str, Any] = site.settings if defaults else site.sparse
    if located:
        from workflow.definition.build import load_definition
        from workflow.definition.resolved import resolved_settings

        path, options = located
        definition = load_definition(path, options, site)
        settings = resolved_settings(definition, options, defaults=defaults)
    elif platforms:
        settings = {name: settings[name] for name in _PLATFORM_SECTIONS if name in settings}
    root = FLOW if located else SITE
    if one_line:
        unset = "None" if null_value is None else null_value
        print_verbatim([" ".join(_one_line(settings, root, paths, unset))])
    else:
        print_verbatim(_lines(settings, root, paths, null_value or ""))
