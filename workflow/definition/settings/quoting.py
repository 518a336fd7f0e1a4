"""Quotes, commas and comments within a value."""

from __future__ import annotations

import re

from workflow.definition.errors import DefinitionError
from workflow.definition.files import CURLY_QUOTES, curly_quote_hint

_QUOTED = r""" "(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+' """
_ONE_QUOTED = re.compile(rf"({_QUOTED}) \s*+ (?:\#.*)?", re.VERBOSE | re.DOTALL)
_LIST_ITEM = re.compile(
    rf"""((?: {_QUOTED} | [^,\#"'] )*+) (, | \#.* | $)""", re.VERBOSE | re.DOTALL
)
_ANY_QUOTED = re.compile(_QUOTED, re.VERBOSE | re.DOTALL)
# The commas of `FAMILY<a,b>` separate parameters, not items.
_NAME_LIST_COMMA = re.compile(r",(?![^<>,]*+(?:,[^<>,]*+){0,20}>)")
_TRIPLE_QUOTES = ('"""', "'''")


def unquote(text: str) -> str:
    """One value without its quotes, its comment and the indentation that its lines share."""
    if text and text[0] in CURLY_QUOTES:
        raise DefinitionError("the value is in curly quotes", hint=curly_quote_hint(text))
    return unquote_prose(text)


def unquote_prose(text: str) -> str:
    """The same for words that people read, which may well start with a curly quote."""
    if not text:
        return text
    if text[0] not in "\"'":
        return _dedent(text) if "\n" in text else text.partition("#")[0].strip()
    if text.startswith(_TRIPLE_QUOTES):
        return _dedent(_inside_triple_quotes(text))
    if match := _ONE_QUOTED.fullmatch(text):
        return _dedent(match[1][1:-1])
    raise _stray_quote(text)


def lines_skipped(text: str) -> int:
    """How many lines of a value come before the first line of its unquoted form."""
    body = text[3:] if text.startswith(_TRIPLE_QUOTES) else ""
    return body[: len(body) - len(body.lstrip())].count("\n")


def split_list(text: str) -> list[str]:
    """The items of a list. Only a quote at the start of the whole list protects commas."""
    if not text.startswith(("'", '"')):
        plain = unquote(text)
        parts = _NAME_LIST_COMMA.split(plain) if "<" in plain else plain.split(",")
        items = [_unquote_item(part.strip()) for part in parts]
    elif text.startswith(_TRIPLE_QUOTES):
        items = [unquote(text)]
    else:
        items, position = [], 0
        while True:
            match = _LIST_ITEM.match(text, position)
            if not match:
                raise _stray_quote(text)
            items.append(_ANY_QUOTED.sub(lambda quoted: quoted[0][1:-1], match[1]).strip())
            position = match.end()
            if match[2] != ",":
                break
    return items if items[-1] else items[:-1]


def quote(item: str) -> str:
    """An item in quotes, for a list. Quoted parts that touch are read as one."""
    if "'" not in item:
        return f"'{item}'"
    return "'\"'".join(f'"{part}"' for part in item.split('"'))


def _unquote_item(item: str) -> str:
    match = _ONE_QUOTED.fullmatch(item)
    return match[1][1:-1].strip() if match else item


def _inside_triple_quotes(text: str) -> str:
    quotes = text[:3]
    end = text.find(quotes, 3)
    while end >= 0:
        rest = text[end + 3 :].lstrip()
        if not rest or rest[0] == "#":
            return text[3:end]
        end = text.find(quotes, end + 1)
    raise DefinitionError(
        f"only a comment may follow the {quotes} that closes this value",
        hint=f"look for a missing {quotes}, or for text after it",
    )


def _dedent(text: str) -> str:
    if "\n" not in text:
        return text.strip()
    lines = text.split("\n")
    indents = {line[: len(line) - len(line.lstrip())] for line in lines if line.strip()}
    if not indents:
        return ""
    first, last = min(indents), max(indents)
    margin = next((n for n, space in enumerate(first) if space != last[n]), len(first))
    return "\n".join([line[margin:] for line in lines]).strip()


def _stray_quote(text: str) -> DefinitionError:
    return DefinitionError(
        "a value that starts with a quote must end at the matching quote",
        hint=curly_quote_hint(text)
        or 'close the quote, or put the whole value between """ and """',
    )
