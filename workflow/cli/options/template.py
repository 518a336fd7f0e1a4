"""The options that decide how a definition is read, gathered into one `LoadOptions`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from workflow.definition.literals import parse_assignment, parse_list_assignment, read_set_file
from workflow.definition.options import LoadOptions

_OPTIONS = (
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


def template_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which receives them as its `load_options` argument."""

    @functools.wraps(function)
    def gather(*args: Any, **given: Any) -> Any:
        set_file = given.pop("set_file")
        variables = read_set_file(Path(set_file)) if set_file else {}
        variables.update(map(parse_assignment, given.pop("assignments")))
        variables.update(map(parse_list_assignment, given.pop("list_assignments")))
        names = ("rose_opt_keys", "rose_variables", "rose_defines", "initial_point", "final_point")
        options = LoadOptions(variables, **{name: given.pop(name) for name in names})
        return function(*args, load_options=options, **given)

    command: Callable[..., Any] = gather
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
