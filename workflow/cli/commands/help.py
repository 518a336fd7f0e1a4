"""`weir help`."""

import click

_IDS = """\
An ID names a run, and after `//` something inside it:

  flow/run2                  a run
  flow                       the latest numbered run of flow
  flow//2024                 a cycle point
  flow//2024/model           a task, or a family
  flow//2024/model/02        a job; NN is the latest
  flow//2024..2030/model     that task in each cycle of a range, spawned or not
  flow //1/a //1/b           several things in one run

Any part may be a glob (* ? [abc] [!abc]); quote it, so that the shell leaves it alone.
A state after a colon keeps only the matches that are in that state:

  'test*'                    every run whose ID starts with test
  '*:paused'                 every paused run
  'flow//2024*/OBS:failed'   the failed members of OBS in the cycles of 2024

Cylc 7's `flow model.2024` is read as `flow//2024/model`."""


@click.command()
@click.argument("topic", required=False)
@click.pass_context
def command(ctx: click.Context, topic: str | None) -> None:
    """Show help on a command, or on IDs.

    \b
    Examples:
      weir help trigger
      weir help id
    """
    root = ctx.find_root()
    if topic in (None, "all"):
        print(root.get_help())
    elif topic == "id":
        print(_IDS)
    else:
        assert isinstance(root.command, click.Group)
        name, found, _ = root.command.resolve_command(root, [str(topic)])
        assert found is not None
        print(found.get_help(click.Context(found, parent=root, info_name=name)))
