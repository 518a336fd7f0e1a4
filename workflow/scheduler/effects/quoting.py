"""Fill in a handler's `%(name)s` templates so that every value stays text.

Quoting a value is not enough, because the template may stand inside the user's own quotes. So a
value with any special character never enters the command line at all: it travels in a variable,
and bash does not evaluate what a variable expands to.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from workflow.base.errors import WeirError

_TEMPLATE = re.compile(r"%%|%\((?P<name>[^)]*)\)(?P<format>[-#0 +]*\d*(?:\.\d+)?[a-zA-Z])")
_ONE_WORD = re.compile(r"[\w@%+=:,./-]+", re.ASCII)
_PLAIN_WORDS = re.compile(r"[\w@%+=:,./ -]*")
# Well below the kernel's 128 KiB for one argument or variable.
_MOST_CHARACTERS = 20_000


class CommandLine(NamedTuple):
    script: str
    variables: dict[str, str]
    # With the values in place, for people to read.
    shown: str


def templates_in(text: str) -> set[str]:
    return {match["name"] for match in _TEMPLATE.finditer(text) if match["name"] is not None}


def fill_in_text(text: str, fields: Mapping[str, object]) -> str:
    return _TEMPLATE.sub(lambda match: _value(match, fields), text)


def fill_in_command(handler: str, fields: Mapping[str, object]) -> CommandLine:
    variables: dict[str, str] = {}

    def reference(match: re.Match[str]) -> str:
        value = _value(match, fields)
        if _ONE_WORD.fullmatch(value):
            return value
        quote, command = _open_quote(_TEMPLATE.sub("x", handler[: match.start()]))
        around = handler[match.start() - 1 : match.start()] + handler[match.end() : match.end() + 1]
        if quote and around != quote * 2 and not _PLAIN_WORDS.fullmatch(value):
            # Part of a longer string, which may be meant for another shell: `ssh host "..."`.
            value = _for_second_shell(value, command + quote)
        name = f"WEIR_FIELD_{len(variables) + 1}"
        variables[name] = value
        return {"": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'"}[quote] % name

    script = _TEMPLATE.sub(reference, handler)
    shown = _TEMPLATE.sub(lambda match: shlex.quote(_value(match, fields)), handler)
    return CommandLine(script, variables, shown)


def _value(match: re.Match[str], fields: Mapping[str, object]) -> str:
    if match["name"] is None:
        return "%"
    try:
        text = f"%{match['format']}" % (fields[match["name"]],)
    except KeyError:
        raise WeirError(f"{match[0]} is not a template of this event") from None
    except (TypeError, ValueError) as error:
        raise WeirError(f"cannot fill in {match[0]}: {error}") from None
    return text[:_MOST_CHARACTERS].replace("\0", "").encode(errors="backslashreplace").decode()


def _for_second_shell(value: str, command: str) -> str:
    """The last word of `command` is what that shell reads before the value."""
    inner = ""
    with suppress(ValueError):
        inner = _open_quote(shlex.split(command)[-1])[0]
    if inner == "'":
        return value.replace("'", r"'\''")
    if inner == '"':
        return re.sub(r'[\\"$`]', r"\\\g<0>", value)
    return shlex.quote(value)


def _open_quote(shell: str) -> tuple[str, str]:
    """The quote that is open at the end of this text, if any, and the command that it is in.

    `$(` starts afresh.
    """
    opened, starts = [""], [0]
    for found in re.finditer(r"\\[^']|\\'|\$\(|[\"'()]", shell):
        token, quote = found[0], opened[-1].strip("(")
        if quote == "'":
            if token.endswith("'"):
                opened.pop()
        elif token == "$(" or (token == "(" and not quote):
            opened.append("(")
            starts.append(found.end())
        elif token == ")" and opened[-1] == "(":
            opened.pop()
            starts.pop()
        elif token == quote:
            opened.pop()
        elif token in ("'", '"') and not quote:
            opened.append(token)
    return opened[-1].strip("("), shell[starts[-1] :]
