"""As in Cylc, a long flag may be cut short while it stays unique: `--name` for `--namespace`."""

import click


def spelt_out(command: click.Command, arguments: list[str]) -> list[str]:
    """The arguments with such flags in full. What else is wrong is left for click to report."""
    context = click.Context(command, **command.context_settings)
    context.help_option_names = ["-h", "--help"]
    parser = command.make_parser(context)
    arguments = list(arguments)
    while True:
        try:
            # The parser knows a flag from a value that looks like one.
            parser.parse_args(list(arguments))
        except click.NoSuchOption as error:
            short = error.option_name
        except click.UsageError:
            return arguments
        else:
            return arguments
        candidates = {
            param.name: flag
            for param in command.get_params(context)
            for flag in param.opts
            if short.startswith("--") and flag.startswith(short)
        }
        places = [n for n, word in enumerate(arguments) if word.partition("=")[0] == short]
        if len(candidates) != 1 or not places:
            return arguments
        arguments[places[0]] = candidates.popitem()[1] + arguments[places[0]].removeprefix(short)
