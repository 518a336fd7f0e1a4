"""`weir vip`, and the steps that it shares with `weir run`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from workflow.cli import output
from workflow.cli.commands.install import install_options, install_source
from workflow.cli.commands.play import play
from workflow.cli.commands.validate import check_circular_option, output_option, validate
from workflow.cli.options.common import Callback
from workflow.cli.options.play import play_options
from workflow.protocol.launch import PlayOptions
from workflow.rundir.locate import definition_path
from workflow.rundir.paths import RunDir
from workflow.rundir.sources import find_source


def vip_options(function: Callback) -> Callback:
    """The source, and the flags of `validate`, `install` and `play`."""
    source = click.argument("source", required=False)
    function = install_options(play_options(function))
    return source(check_circular_option(output_option(function)))


def validate_and_install(
    source: str | None,
    options: PlayOptions,
    announce: Callable[[str], None],
    *,
    check_circular: bool,
    output_file: str | None,
    **placement: Any,
) -> tuple[RunDir, PlayOptions]:
    """Returns the new run, and the options to play it with. An invalid source installs nothing."""
    validate(
        definition_path(str(find_source(source))),
        options.load,
        check_circular=check_circular,
        output_file=output_file,
        mode=options.mode,
    )
    run = install_source(
        source,
        load_options=options.load,
        timeout=options.timeout_seconds,
        announce=announce,
        **placement,
    )
    # These are now in the run's files, where a later reinstall can change them.
    load = replace(options.load, rose_opt_keys=(), rose_defines=(), rose_variables=())
    return run, replace(options, load=load)


@click.command()
@vip_options
def command(
    source: str | None, options: PlayOptions, no_detach: bool, output_format: str, **rest: Any
) -> None:
    """Validate a source, install it as a new run, and play that in the background.

    SOURCE is a path, or a name in the site's source dirs; the default is the current folder.
    `weir run` does the same in the foreground.

    \b
    Examples:
      weir vip ./forecast
      weir vip ./forecast --run-name=trial --pause -s MEMBERS=20
    """
    announce = output.info if output_format == "json" else print
    run, options = validate_and_install(source, options, announce, **rest)
    play(run, options, no_detach, output_format)
