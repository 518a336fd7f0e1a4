"""`weir token`."""

from __future__ import annotations

import click

from platforms.wording import counted, utc_text
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.querying import print_table
from workflow.web import tokens
from workflow.web.tokens import Role


@click.group(no_args_is_help=False)
def command() -> None:
    """Let colleagues use `weir web`, each with a named token.

    A viewer can watch. An operator can also give commands, and so can run any code as you.

    \b
    Examples:
      weir token add night-shift
      weir token add duty-forecaster --operator
      weir token revoke night-shift
    """


@command.command()
@click.argument("name")
@click.option("--operator", is_flag=True, help="Allow commands, and so any code to run as you.")
@request.json_option
def add(name: str, operator: bool, as_json: bool) -> None:
    """Make a token and print it. It works at once, and cannot be shown again."""
    role = Role.OPERATOR if operator else Role.VIEWER
    token = tokens.add(name, role)
    if as_json:
        output.print_json({"name": name, "role": role, "token": token})
        return
    print(token)
    power = "can steer every run, and run any code as you" if operator else "can watch every run"
    output.info(f"with this token, {name} {power}; it cannot be shown again")


@command.command("list")
@request.json_option
def list_tokens(as_json: bool) -> None:
    """List the named tokens and their roles."""
    named = [token for token in tokens.read_tokens() if token.name]
    if as_json:
        output.print_json(
            [{"name": t.name, "role": t.role, "created_at": t.created_at} for t in named]
        )
    elif named:
        rows = [[token.name, token.role, utc_text(token.created_at)] for token in named]
        print_table(["NAME", "ROLE", "CREATED"], rows)
    else:
        output.info("no named tokens; `weir token add NAME` makes one")


@command.command()
@click.argument("name", required=False)
@click.option(
    "--owner", is_flag=True, help="Revoke the tokens that `weir web` has printed for you."
)
@request.json_option
def revoke(name: str | None, owner: bool, as_json: bool) -> None:
    """Revoke a token. Its open pages are signed out within two seconds."""
    if bool(name) == owner:
        raise click.UsageError("give a name, or --owner")
    count = tokens.revoke(name or "")
    if as_json:
        output.print_json({"name": name, "revoked": count})
    else:
        output.info(f"revoked {counted(count, 'token')} of {name or 'the owner'}")
