"""`weir view`."""

from __future__ import annotations

import click

from workflow.cli import output
from workflow.cli.options.definition import against_source_option, locate_definition
from workflow.cli.options.template import text_options
from workflow.cli.verbatim import print_verbatim
from workflow.definition.options import LoadOptions
from workflow.definition.preprocess import preprocess
from workflow.definition.text.source import Markup


@click.command()
@click.argument("source", metavar="WORKFLOW|PATH", default=".")
@click.option("-i", "--inline", is_flag=True, help="Replace each %include by its file.")
@click.option("-j", "--jinja2", is_flag=True, help="Do that, then run Jinja2.")
@click.option("-c", "--cat", is_flag=True, help="Join lines that end in a backslash.")
@click.option("-p", "--process", is_flag=True, help="Do all three.")
@click.option("-m", "--mark", is_flag=True, help="With -i, put ! before each included line.")
@click.option("-l", "--label", is_flag=True, help="With -i, name each file where it is included.")
@click.option("--single", is_flag=True, help="With -i, include each file only the first time.")
@against_source_option
@text_options
def command(
    source: str,
    inline: bool,
    jinja2: bool,
    cat: bool,
    process: bool,
    mark: bool,
    label: bool,
    single: bool,
    against_source: bool,
    load_options: LoadOptions,
) -> None:
    """Print a definition's text, with includes and Jinja2 expanded as far as asked.

    The text need not be valid, so this helps in finding out what a template wrote.

    \b
    Examples:
      weir view -p ./forecast
      weir view -j ./forecast -s MEMBERS=3
      weir view --inline --label ./forecast
    """
    includes = inline or jinja2 or process
    if (mark or label or single) and not includes:
        output.warn("--mark, --label and --single have no effect without --inline")
    processed = preprocess(
        *locate_definition(source, load_options, against_source),
        includes=Markup(mark, label or single, single) if includes else None,
        jinja2=jinja2 or process,
        continuations=cat or process,
    )
    print_verbatim(processed.source.lines)
