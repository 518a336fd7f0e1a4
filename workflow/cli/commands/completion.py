"""`weir completion`, and the answers that a shell asks for when Tab is pressed."""

from __future__ import annotations

from collections.abc import Iterable

import click
from click.shell_completion import CompletionItem, get_completion_class, shell_complete

from workflow.base.errors import WeirError
from workflow.client.discovery.targets import known_task_ids
from workflow.rundir.ids import parse_id
from workflow.rundir.locate import all_runs, find_run, is_path

_VARIABLE = "_WEIR_COMPLETE"
_TAKE_SOURCES = ("install", "vip", "run")
_TAKE_DEFINITIONS = ("validate", "list", "graph", "config", "view")
_TAKE_NO_IDS = ("cycle-point", "resources", "drain", "undrain", "partition", "platforms")


def complete(root: click.Group, instruction: str) -> int:
    """Answer the shell. Arguments with no completion of their own are taken to be IDs."""
    return shell_complete(_WithIds(root), {}, "weir", _VARIABLE, instruction)


class _WithIds(click.Group):
    def __init__(self, root: click.Group) -> None:
        super().__init__("weir", params=root.params)
        self._root = root

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        return self._root.shell_complete(ctx, incomplete)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command = self._root.get_command(ctx, cmd_name)
        if command and command.name not in _TAKE_NO_IDS:
            command.params = [
                click.Argument([param.name or ""], nargs=param.nargs, shell_complete=_suggest)
                if isinstance(param, click.Argument) and param.type is click.STRING
                else param
                for param in command.params
            ]
        return command


def _suggest(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    name = ctx.command.name
    if name in (*_TAKE_SOURCES, *_TAKE_DEFINITIONS) and (is_path(typed) or typed == "~"):
        return [CompletionItem(typed, type="file")]
    try:
        words = sorted({word for word in _candidates(ctx, typed) if word.startswith(typed)})
    except (WeirError, OSError):
        return []
    return [CompletionItem(word) for word in words if word.isprintable()]


def _candidates(ctx: click.Context, typed: str) -> Iterable[str]:
    if ctx.command.name == "help":
        from workflow.cli.catalogue import GROUPS

        return ["id", *(name for group in GROUPS.values() for name in group)]
    if ctx.command.name in _TAKE_SOURCES:
        from workflow.rundir.sources import all_sources

        return all_sources()
    workflow, separator, _ = typed.partition("//")
    if not separator:
        return [run.id for run in all_runs()]
    run = find_run(workflow or _earlier_workflow(ctx))
    return [f"{workflow}//{task}" for task in known_task_ids(run)]


def _earlier_workflow(ctx: click.Context) -> str:
    """For `flow //1/a`: the workflow that was named last."""
    values = [
        ctx.params.get(p.name or "") for p in ctx.command.params if isinstance(p, click.Argument)
    ]
    words = [w for value in values for w in (value if isinstance(value, tuple) else [value])]
    named = [word for word in words if isinstance(word, str) and not word.startswith("//")]
    return parse_id(named[-1] if named else "").workflow


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print a script that makes Tab complete commands, flags, workflow IDs and task IDs.

    \b
    Examples:
      eval "$(weir completion bash)"   # in ~/.bashrc
      eval "$(weir completion zsh)"    # in ~/.zshrc, after compinit
      weir completion fish | source    # in ~/.config/fish/config.fish
    """
    completer = get_completion_class(shell)
    assert completer is not None
    print(completer(ctx.find_root().command, {}, "weir", _VARIABLE).source())
