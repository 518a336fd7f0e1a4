"""Blocks of text, and which line ends in a script would not mean the same in `flow.cylc`.

A reader of that file drops the white space that ends a line, and joins a line that ends in a
backslash to the next. Bash does both too, except within quotes, here-documents and comments.
"""

import re
import textwrap

from workflow.definition.errors import DefinitionError, shorten

_TOKENS = re.compile(
    r"""\\.
    | (?P<comment> (?<![^\s;(&|]) \#[^\n]* \n? )
    | (?P<single> \$'(?:[^'\\]|\\.)*+' | '[^']*+' )
    | (?P<double> "(?:[^"\\]|\\.)*+" )
    | (?<!<) <<-?[ \t]* (?P<quote>['"\\])? (?P<end>[\w.\-]++) [^\n]*+
      (?P<document> \n (?:[^\n]*+\n)*? \t*(?P=end)$ )""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_SPACE_AT_END = re.compile(r"[^\S\n]\n")
_BACKSLASH_AT_END = re.compile(r"\\\n")
_ESCAPED_AT_END = re.compile(r"\\[^\S\n]+$|\\\\\n", re.MULTILINE)


def dedented(text: str) -> str:
    """Unlike `textwrap.dedent`, this keeps what a blank line has beyond the margin."""
    lines = text.split("\n")
    pairs = zip(lines, textwrap.dedent(text).split("\n"), strict=True)
    margin = next((len(line) - len(rest) for line, rest in pairs if rest), 0)
    return "\n".join(line[margin:] for line in lines)


def tidied(text: str) -> str:
    """Without blank lines around it, or white space at the ends of lines."""
    return "\n".join(line.rstrip(" \t") for line in text.strip().split("\n"))


def check_line_ends(script: str) -> None:
    _refuse(_ESCAPED_AT_END, script, "an escaped space or backslash")
    for token in _TOKENS.finditer(script):
        if quoted := token["single"] or token["double"] or token["document"]:
            _refuse(_SPACE_AT_END, quoted, "white space, within quotes or a here-document")
        if literal := token["comment"] or token["single"] or (token["quote"] and token["document"]):
            _refuse(_BACKSLASH_AT_END, literal, "a backslash that bash would keep")


def _refuse(pattern: re.Pattern[str], text: str, what: str) -> None:
    if match := pattern.search(text):
        line = text[: match.end()].removesuffix("\n").rpartition("\n")[2]
        raise DefinitionError(
            f"flow.cylc text cannot keep a line that ends in {what}: {shorten(line)!r}",
            hint="end the line otherwise, or put the script in a file in bin/",
        )
