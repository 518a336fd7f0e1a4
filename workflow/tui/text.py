"""Styled lines. Text and style never share a string, so nothing is ever read as markup."""

from __future__ import annotations

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

# Text, and a style as rich spells it.
Span = tuple[str, str]
Line = Sequence[Span]


def safe(text: str) -> str:
    """Text that cannot steer a terminal: what does not print is shown as its escape."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text.expandtabs())


def plain(line: Line) -> str:
    return "".join(text for text, _ in line)


def width_of(line: Line) -> int:
    return sum(cell_len(safe(text)) for text, _ in line)


def fit(line: Line, width: int) -> list[Span]:
    """Safe, and exactly this wide: padded, or cut with an ellipsis."""
    spans = [(safe(text), style) for text, style in line]
    spare = width - sum(cell_len(text) for text, _ in spans)
    if spare >= 0:
        return [*spans, (" " * spare, "")]
    kept: list[Span] = []
    for text, style in spans if width > 0 else ():
        if cell_len(text) >= width:
            return [*kept, (set_cell_size(text, width - 1) + "…", style)]
        kept.append((text, style))
        width -= cell_len(text)
    return kept


def spread(left: Line, right: Line, width: int) -> list[Span]:
    """`right` at the far end, if there is room for it."""
    room = width - width_of(right)
    return [*fit(left, room), *right] if width_of(left) < room else fit(left, width)


def paragraphs(text: str, style: str = "", indent: str = "") -> list[Line]:
    return [[(indent, ""), (each, style)] for each in text.split("\n")]


def wrap(line: Line, width: int) -> list[Line]:
    """Break at spaces where possible. Later rows hang below a first span that is a short label."""
    spans = [(safe(text), style) for text, style in line]
    if width_of(spans) <= width or width < 8:
        return [spans]
    hang = cell_len(spans[0][0]) if len(spans) > 1 else 0
    hang = hang if hang < width // 2 else 0
    rows: list[list[Span]] = [[]]
    room = width
    for text, style in spans:
        while cell_len(text) > room:
            head = _head(text, room, is_row_empty=room >= width - hang)
            rows[-1].append((head, style))
            rows.append([(" " * hang, "")])
            text, room = text[len(head) :], width - hang
        rows[-1].append((text, style))
        room -= cell_len(text)
    return list(rows)


def _head(text: str, room: int, is_row_empty: bool) -> str:
    head = text[:room]
    while cell_len(head) > room:
        head = head[:-1]
    after_space = head.rfind(" ") + 1
    return head[:after_space] if after_space or not is_row_empty else head


def cut(line: Line, start: int, end: int) -> list[Span]:
    """The part between two columns. Half of a wide character becomes a space."""
    kept: list[Span] = []
    for text, style in line:
        length = cell_len(text := safe(text))
        if start <= 0 and length <= end:
            kept.append((text, style))
        elif start < length and end > 0:
            head = set_cell_size(text, min(end, length))
            kept.append((set_cell_size(head[::-1], cell_len(head) - max(start, 0))[::-1], style))
        start, end = start - length, end - length
    return kept
