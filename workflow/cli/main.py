"""The `weir` command: finds the subcommand, adds the common flags, and reports errors.

Subcommand `a-b` is the click object `command` in `commands/a_b.py`, imported only when used.
"""

from __future__ import annotations

import gc
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

import click

from workflow.base.errors import WeirError
from workflow.cli import output
from workflow.cli.catalogue import ABSENT, ALIASES, GROUPS, GUESSES
from workflow.cli.options.abbreviations import spelt_out
from workflow.cli.options.common import add_common_flags
from workflow.cli.output import called_as_cylc

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

__all__ = ["called_as_cylc", "main", "weir"]

_SUMMARIES = {name: text for group in GROUPS.values() for name, text in group.items()}
# As a shell reports a command that SIGINT or SIGPIPE ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def _load(name: str) -> click.Command | None:
    module = name.replace("-", "_")
    path = os.path.join(os.path.dirname(__file__), "commands", f"{module}.py")
    if not module.isidentifier() or not os.path.isfile(path):
        return None
    command = getattr(import_module(f"workflow.cli.commands.{module}"), "command", None)
    if not isinstance(command, click.Command):
        return None
    command.name = name
    add_common_flags(command)
    return command


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if command := _load(ALIASES.get(cmd_name, cmd_name)):
            return command
        candidates = _starting_with(cmd_name)
        return _load(candidates[0]) if len(candidates) == 1 else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        command = self.get_command(ctx, args[0])
        if command is None and not ctx.resilient_parsing:
            ctx.fail(_unknown(args[0]))
        if command is None:
            return None, None, args[1:]
        return command.name, command, spelt_out(command, args[1:])

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, group in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:14}", text) for name, text in group.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        names = [name for name in self.list_commands(ctx) if name.startswith(incomplete)]
        commands = [CompletionItem(name, help=_SUMMARIES[name]) for name in names]
        return commands + click.Command.shell_complete(self, ctx, incomplete)


def _starting_with(prefix: str) -> list[str]:
    if names := [name for name in _SUMMARIES if name.startswith(prefix)]:
        return sorted(names)
    return sorted({name for alias, name in ALIASES.items() if alias.startswith(prefix)})


def _unknown(name: str) -> str:
    from difflib import get_close_matches

    if name in ABSENT:
        return f'Weir does not have Cylc\'s "{name}": {ABSENT[name]}'
    if name in GUESSES:
        return f'no command "{name}"; did you mean "{GUESSES[name]}"?'
    if name and len(candidates := _starting_with(name)) > 1:
        return f'"{name}" could be: {", ".join(candidates)}'
    nearest = get_close_matches(name, [*_SUMMARIES.keys() - {name}, *ALIASES], n=1)
    return f'no command "{name}"' + (f'; did you mean "{nearest[0]}"?' if nearest else "")


def _print_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        from workflow.cli.commands.version import version_number

        print(version_number())
        ctx.exit()


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    invoke_without_command=True,
    subcommand_metavar="COMMAND [ARGS]...",
    epilog="A command may be shortened while it stays unique. Try: weir run ./my-workflow",
)
@click.option(
    "-V",
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Print the version and exit.",
)
@click.pass_context
def weir(ctx: click.Context) -> None:
    """Run Cylc 8 workflows on this machine, SSH hosts and batch clusters."""
    if ctx.invoked_subcommand is None:
        print(ctx.get_help())


def main() -> NoReturn:
    """Run the command line, and exit: 0 done, 1 failed or refused, 2 wrong usage."""
    if shell := os.environ.get("_WEIR_COMPLETE"):
        from workflow.cli.commands.completion import complete

        sys.exit(complete(weir, shell))
    try:
        try:
            status = _run(sys.argv[1:])
        finally:
            if sys.stdout and not sys.stdout.closed:
                sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        status = _PIPE_CLOSED
    except OSError as error:
        output.error(_describe(error))
        _discard_output()
        status = 1
    # Spares the interpreter's collections at exit, which cost as much as our own imports.
    gc.freeze()
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    add_common_flags(weir)
    try:
        with weir.make_context("weir", arguments) as ctx:
            weir.invoke(ctx)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except (KeyboardInterrupt, click.Abort):
        return _INTERRUPTED
    except click.ClickException as error:
        message = error.format_message()
        if isinstance(error, click.UsageError) and error.ctx:
            message += f"\n  see `{error.ctx.command_path} --help`"
        output.error(message)
        return error.exit_code
    except Exception as error:
        # The platforms package cannot import WeirError, so its errors are known by their home.
        if not isinstance(error, WeirError) and not type(error).__module__.startswith("platforms."):
            raise
        output.error(error)
        return 1
    return 0


def _describe(error: OSError) -> str:
    if isinstance(error, FileNotFoundError) and not error.filename and not os.stat(".").st_nlink:
        return "the current folder has been deleted; `cd` to another"
    if not error.strerror:
        return str(error) or type(error).__name__
    return f"{error.filename}: {error.strerror}" if error.filename else error.strerror


def _discard_output() -> None:
    """Keep the interpreter's last flush from failing again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
