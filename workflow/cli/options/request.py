"""The arguments and flags that the commands to a live run share."""

from typing import Any

import click

from workflow.client.connection import DEFAULT_TIMEOUT_SECONDS

_MOST_SECONDS = 10**9


# ParamType is not generic in click 8.2.
class Seconds(click.ParamType):  # type: ignore[type-arg]
    """A length of time that sockets and `sleep` accept. `click.FloatRange` lets `nan` through."""

    name = "seconds"

    def __init__(self, *, allow_zero: bool = True, least: int = 0) -> None:
        self._allow_zero = allow_zero
        self._least = least

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        seconds: float = click.FLOAT.convert(value, param, ctx)
        if not (self._least <= seconds <= _MOST_SECONDS and (seconds or self._allow_zero)):
            start = f"from {self._least}" if self._allow_zero else "above 0"
            self.fail(f"give a number of seconds {start}, up to {_MOST_SECONDS:,}", param, ctx)
        return seconds


ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Say what it would do, and change nothing."
)
timeout_option = click.option(
    "--comms-timeout",
    "timeout",
    type=Seconds(allow_zero=False),
    default=DEFAULT_TIMEOUT_SECONDS,
    help=f"How long to wait for the scheduler's answer; {DEFAULT_TIMEOUT_SECONDS:g} by default.",
)
flow_option = click.option(
    "--flow",
    "flows",
    multiple=True,
    metavar="NUMBER|new|none",
    help="The flow to act in; repeat it for several. By default a task in the pool keeps its "
    "flows, and any other takes all that are active. With none, nothing follows the task.",
)
meta_option = click.option(
    "--meta", "description", default="", metavar="TEXT", help="Describe the flow of --flow=new."
)
wait_option = click.option(
    "--wait", is_flag=True, help="Spawn nothing after the tasks until their flow catches up."
)
check_version_option = click.option(
    "--check-version",
    type=click.IntRange(min=1),
    metavar="N",
    help="Apply it only if the definition's version is still N, as `weir plan` printed.",
)
global_option = click.option(
    "-g", "--global", "site", is_flag=True, help="Read global.cylc again too."
)
