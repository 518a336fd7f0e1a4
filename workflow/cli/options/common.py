"""The flags that every command takes, as in Cylc. Their values land in `output.flags`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import click

from workflow.base.states import RunMode
from workflow.cli.output import flags

# A command's function. Each option that is added to it gives it an argument.
Callback = Callable[..., None]


def with_options(function: Callback, options: Sequence[Callable[[Callback], Callback]]) -> Callback:
    """Add options so that the help lists them in the given order."""
    for option in reversed(options):
        function = option(function)
    return function


def _record(_: click.Context, option: click.Parameter, value: Any) -> None:
    if not value:
        return
    match option.name:
        case "common_verbose":
            flags.verbosity += value
        case "common_quiet":
            flags.verbosity -= value
        case "common_debug":
            flags.verbosity = 2
        case "common_color":
            flags.color = value
        case _:
            flags.timestamps = option.name == "common_timestamp"


RUN_MODE = click.Choice([mode.value for mode in RunMode if mode != RunMode.SKIP])
_WHEN = click.Choice(["auto", "always", "never"])
_FLAGS: dict[str, tuple[list[str], dict[str, Any]]] = {
    "verbose": (["-v", "--verbose"], {"count": True, "help": "Say more."}),
    "quiet": (["-q", "--quiet"], {"count": True, "help": "Say less."}),
    "debug": (["--debug"], {"is_flag": True, "help": "The same as -vv."}),
    "color": (["--color", "--colour"], {"type": _WHEN, "help": "When to use colour."}),
    "timestamp": (["--timestamp"], {"is_flag": True, "help": "Put the time before messages."}),
    "no_timestamp": (["--no-timestamp"], {"is_flag": True, "help": "Leave the time out."}),
}


def add_common_flags(command: click.Command) -> None:
    """Add the flags, but for any spelling to which the command gives its own meaning."""
    taken = {name for param in command.params for name in (*param.opts, *param.secondary_opts)}
    for name, (spellings, settings) in _FLAGS.items():
        if free := [spelling for spelling in spellings if spelling not in taken]:
            names = [*free, f"common_{name}"]
            command.params.append(
                click.Option(names, expose_value=False, callback=_record, **settings)
            )
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            add_common_flags(subcommand)
