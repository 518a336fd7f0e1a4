"""Rich text, made safe. All that is shown passes through `line`, and none of it is markup."""

from __future__ import annotations

from typing import NamedTuple

from rich.console import Console
from rich.text import Span, Text

# Plain text, text with a style, or what `line` has already made.
Part = str | tuple[str, str] | Text

_CONSOLE = Console()


def safe(text: str) -> str:
    """Text that cannot steer a terminal: what does not print is shown as its escape."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text.expandtabs())


def line(*parts: Part) -> Text:
    plain = ""
    spans: list[Span] = []
    for part in parts:
        start = len(plain)
        if isinstance(part, Text):
            plain += part.plain
            spans += [span.move(start) for span in part.spans]
        else:
            text, style = (part, "") if isinstance(part, str) else part
            plain += safe(text)
            spans += [Span(start, len(plain), style)] if text and style else []
    return Text(plain, spans=spans, end="")


class Labelled(NamedTuple):
    """A line whose body wraps beside its label."""

    label: Text
    body: Text

    @property
    def plain(self) -> str:
        return self.label.plain + self.body.plain


Line = Text | Labelled


def labelled(label: Part, *body: Part) -> Labelled:
    return Labelled(line(label), line(*body))


def paragraphs(text: str, style: str = "", indent: str = "") -> list[Line]:
    return [labelled(indent, (each, style)) for each in text.split("\n")]


def fit(text: Text, width: int) -> Text:
    """Exactly this wide: padded, or cut with an ellipsis."""
    fitted = text.copy()
    fitted.truncate(max(width, 0), overflow="ellipsis" if width > 0 else "crop", pad=True)
    return fitted


def wrap(text: Line, width: int) -> list[Text]:
    whole = text if isinstance(text, Text) else line(*text)
    if whole.cell_len <= width or width < 2:
        return [whole]
    if isinstance(text, Text) or text.label.cell_len >= width // 2:
        return list(whole.wrap(_CONSOLE, width))
    indent = text.label.cell_len
    first, *rest = text.body.wrap(_CONSOLE, width - indent)
    return [text.label + first, *(line(" " * indent, row) for row in rest)]
