"""The options that decide how a definition is read, gathered into one `LoadOptions`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from workflow.cli.options.common import Callback, with_options
from workflow.cli.output import flags
from workflow.definition.literals import parse_assignment, parse_list_assignment, read_set_file
from workflow.definition.options import LoadOptions

_VARIABLE_OPTIONS = (
    click.option(
        "-s",
        "--set",
        "assignments",
        multiple=True,
        metavar="NAME=VALUE",
        help="Set a template variable to a Python literal, as in -s 'SITE=\"lab\"'.",
    ),
    click.option(
        "-z",
        "--set-list",
        "--template-list",
        "list_assignments",
        multiple=True,
        metavar="NAME=A,B",
        help="Set a template variable to a list of strings.",
    ),
    click.option(
        "--set-file",
        metavar="FILE",
        help="Set template variables from a file of NAME=VALUE lines.",
    ),
)
_ROSE_OPTIONS = (
    click.option(
        "-O",
        "--opt-conf-key",
        "rose_opt_keys",
        multiple=True,
        metavar="KEY",
        help="Apply opt/rose-suite-KEY.conf.",
    ),
    click.option(
        "-S",
        "--rose-template-variable",
        "--define-suite",
        "rose_variables",
        multiple=True,
        metavar="NAME=VALUE",
        help="Override a template variable of rose-suite.conf.",
    ),
    click.option(
        "-D",
        "--define",
        "rose_defines",
        multiple=True,
        metavar="[SECTION]KEY=VALUE",
        help="Override any setting of rose-suite.conf; [SECTION]!KEY turns it off.",
    ),
)
_POINT_OPTIONS = (
    click.option(
        "--initial-cycle-point",
        "--icp",
        "initial_point",
        metavar="POINT",
        help="Replace the initial cycle point.",
    ),
    click.option(
        "--final-cycle-point",
        "--fcp",
        "final_point",
        metavar="POINT",
        help="Replace the final cycle point.",
    ),
)


def template_options(function: Callback) -> Callback:
    """Add the options to a command, which receives them as its `load_options` argument."""
    return _gathered(function, (*_VARIABLE_OPTIONS, *_ROSE_OPTIONS, *_POINT_OPTIONS))


def text_options(function: Callback) -> Callback:
    """The same, without the cycle points."""
    return _gathered(function, (*_VARIABLE_OPTIONS, *_ROSE_OPTIONS))


def rose_options(function: Callback) -> Callback:
    """The same, with only `-O`, `-S` and `-D`."""
    return _gathered(function, _ROSE_OPTIONS)


def _gathered(function: Callback, options: Sequence[Callable[[Callback], Callback]]) -> Callback:
    @functools.wraps(function)
    def gather(*args: object, **given: Any) -> None:
        set_file = given.pop("set_file", None)
        variables = read_set_file(Path(set_file)) if set_file else {}
        variables.update(map(parse_assignment, given.pop("assignments", ())))
        variables.update(map(parse_list_assignment, given.pop("list_assignments", ())))
        names = ("rose_opt_keys", "rose_variables", "rose_defines", "initial_point", "final_point")
        others = {name: given.pop(name) for name in names if name in given}
        if flags.verbosity > 0:
            _show_debug_messages()
        function(*args, load_options=LoadOptions(variables, **others), **given)

    return with_options(gather, options)


def _show_debug_messages() -> None:
    """Those that a workflow's own Python sends to `LOG`."""
    import logging

    from workflow.definition.text.cylc_names import LOGGER_NAME

    logging.getLogger(LOGGER_NAME).setLevel(logging.DEBUG)
