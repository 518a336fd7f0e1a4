"""`weir validate`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

import workflow
from workflow.base.states import RunMode
from workflow.cli import output
from workflow.cli.options.common import RUN_MODE
from workflow.cli.options.definition import against_source_option, locate_definition
from workflow.cli.options.template import template_options
from workflow.definition import limits
from workflow.definition.build import load_definition
from workflow.definition.model import Definition
from workflow.definition.options import LoadOptions
from workflow.definition.runtime.modes import check_simulation, skipping_notice
from workflow.definition.runtime.resources import unsatisfiable_requests

_PROFILE_LINES = 25

check_circular_option = click.option(
    "--check-circular",
    is_flag=True,
    help="Refuse a circular graph of over 100 tasks too; without this it gets a warning.",
)
output_option = click.option(
    "-o",
    "--output",
    "output_file",
    metavar="FILE",
    help="Write the definition here, after includes and Jinja2.",
)


def validate(
    path: Path,
    options: LoadOptions,
    *,
    check_circular: bool = False,
    output_file: str | None = None,
    mode: str | None = None,
) -> Definition:
    """Print the definition's warnings, or raise its first error."""
    if output_file:
        # First, since the processed text is most wanted when it is invalid.
        from workflow.definition.preprocess import find_definition, preprocess

        lines = preprocess(find_definition(path), options).source.lines
        Path(output_file).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    most = limits.TASKS if check_circular else limits.LOOPS_REFUSED_UP_TO
    definition = load_definition(path, options, refuse_loops_up_to=most)
    warnings = list(definition.warnings)
    if mode in (RunMode.SIMULATION, RunMode.DUMMY):
        check_simulation(definition)
    else:
        warnings += unsatisfiable_requests(definition)
        if notice := skipping_notice(definition):
            output.info(notice)
    output.warn_of_definition(warnings)
    return definition


@contextmanager
def _profiled() -> Iterator[None]:
    import cProfile
    import pstats
    import resource
    import sys

    with cProfile.Profile() as profile:
        yield
    pstats.Stats(profile, stream=sys.stderr).sort_stats("cumulative").print_stats(_PROFILE_LINES)
    output.info(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


@click.command()
@click.argument("source", metavar="WORKFLOW|PATH", default=".")
@check_circular_option
@output_option
@click.option("--profile", is_flag=True, help="Say where the time and memory went.")
@click.option(
    "-m",
    "--mode",
    type=RUN_MODE,
    help="Check it for this run mode; live by default.",
)
@against_source_option
@template_options
def command(
    source: str,
    check_circular: bool,
    output_file: str | None,
    profile: bool,
    mode: str | None,
    against_source: bool,
    load_options: LoadOptions,
) -> None:
    """Check a definition.

    An error gives the file and line as you wrote them, through includes and Jinja2. Warnings
    leave the exit status at 0.

    \b
    Examples:
      weir validate ./forecast
      weir validate ./forecast -s MEMBERS=20 --icp 20300101
      weir validate forecast/run2 --against-source
    """
    path, options = locate_definition(source, load_options, against_source)
    with _profiled() if profile else nullcontext():
        definition = validate(
            path, options, check_circular=check_circular, output_file=output_file, mode=mode
        )
    output.detail(f"{path}: {len(definition.tasks):,} tasks")
    if output.called_as_cylc():
        print(f"Valid for cylc-{workflow.CYLC_VERSION}")
    elif output.flags.verbosity >= 0:
        print(output.paint(f"Valid for weir-{workflow.__version__}", "green"))
