"""Lays the desk out as the lines of one screen, and remembers what lies where for the mouse."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from textual.geometry import Region

from workflow.tui import look
from workflow.tui.desk import Desk
from workflow.tui.dialogs import Dialog, key_line
from workflow.tui.keys import Key
from workflow.tui.scrolling import Frame
from workflow.tui.text import Line, Span, cut, fit, width_of, wrap

# From this width on, the detail is beside the list and not below it.
WIDE = 110
SMALLEST = 30, 10
_MESSAGE_ROWS = 3
_WHEEL_ROWS = 3


class Screen(NamedTuple):
    lines: list[Line]
    # The rows of each, with their scroll bars.
    main: Region = Region()
    side: Region = Region()
    footer: Sequence[tuple[Region, str]] = ()

    def click(self, desk: Desk, x: int, y: int, is_double: bool) -> None:
        if key := next((key for region, key in self.footer if region.contains(x, y)), None):
            desk.press(key)
        elif desk.dialog or desk.prompt:
            return
        elif self.main.contains(x, y) and x == self.main.right - 1:
            desk.page.jump((y - self.main.y) / max(self.main.height - 1, 1))
        elif self.main.contains(x, y):
            desk.page.click(x - self.main.x, y - self.main.y, is_double)
        elif self.side.contains(x, y) and x == self.side.right - 1:
            desk.page.side_window.jump((y - self.side.y) / max(self.side.height - 1, 1))

    def wheel(self, desk: Desk, x: int, y: int, step: int) -> None:
        if desk.dialog:
            desk.dialog.window.move(step * _WHEEL_ROWS)
        elif self.side.contains(x, y):
            desk.page.side_window.move(step * _WHEEL_ROWS)
        else:
            desk.page.move(step * _WHEEL_ROWS)


def lay_out(desk: Desk, width: int, height: int) -> Screen:
    if width < SMALLEST[0] or height < SMALLEST[1]:
        return Screen(wrap([("The window is too small. q leaves.", "")], width))
    desk.width, page = width, desk.page
    top = page.header(width)
    box = _box(desk.dialog, width - 2, height - 2) if desk.dialog else None
    footer, spots = _footer(desk, width, height - 1)
    bottom = [*_messages(desk, width), footer]
    rows, y = height - len(top) - len(bottom), len(top) + 1
    main, side = Region(0, y, width, rows - 1), Region()
    if page.has_side and width >= WIDE:
        left = min(width // 2, 90)
        main, side = Region(0, y, left, rows - 1), Region(left + 1, y, width - left - 1, rows - 1)
    elif page.has_side and rows >= 8:
        # Its height is the window's to decide, so a message does not make it jump.
        below = min(height * 5 // 12, rows - 4)
        main = Region(0, y, width, rows - below - 2)
        side = Region(0, main.bottom + 1, width, below)
    frame = page.draw((main.width - 1 - (not page.has_cursor), main.height))
    body = _titled(page.title(), frame, main, margin=not page.has_cursor)
    if side.width:
        size = side.width - 2, side.height
        title, lines = page.side(size)
        frame = page.side_window.draw(lines, size)
        other = _titled([(title, "bold")], frame, side, margin=True)
        body = _beside(body, other) if side.x else body + other
    screen = [*top, *body, *bottom]
    if box:
        _cover(screen, box, width)
    return Screen(screen, main, side, spots)


def _titled(title: Line, frame: Frame, region: Region, margin: bool) -> list[Line]:
    lead = [(" ", "")] if margin else []
    rows = [*frame.rows, *[()] * region.height][: region.height]
    bar = _scroll_bar(frame, region.height)
    body = [
        [*fit([*lead, *row], region.width - 1), end] for row, end in zip(rows, bar, strict=True)
    ]
    return [_rule(title, region.width, look.FAINT), *body]


def _rule(title: Line, width: int, style: str) -> list[Span]:
    room = min(width_of(title), width - 4)
    if not room:
        return [("─" * width, style)]
    return [("─ ", style), *fit(title, room), (" " + "─" * (width - room - 3), style)]


def _scroll_bar(frame: Frame, height: int) -> list[Span]:
    if frame.shown >= frame.total:
        return [(" ", "")] * height
    length = max(height * frame.shown // frame.total, 1)
    start = round((height - length) * frame.first / (frame.total - frame.shown))
    return [("┃" if start <= y < start + length else " ", look.FAINT) for y in range(height)]


def _beside(left: list[Line], right: list[Line]) -> list[Line]:
    pairs = enumerate(zip(left, right, strict=True))
    return [[*one, ("│" if y else "┬", look.FAINT), *other] for y, (one, other) in pairs]


def _messages(desk: Desk, width: int) -> list[Line]:
    if desk.prompt:
        return [desk.prompt.line(width)]
    lines = desk.messages.latest()[: _MESSAGE_ROWS + 1]
    rows = [row for line in lines for row in wrap(line, width - 1)]
    if len(rows) > _MESSAGE_ROWS:
        more = "  m shows all "
        rows[_MESSAGE_ROWS - 1 :] = [
            [*fit(rows[_MESSAGE_ROWS - 1], width - len(more)), (more, look.KEY)]
        ]
    return rows or [[("─" * width, look.FAINT)]]


def _footer(desk: Desk, width: int, y: int) -> tuple[Line, list[tuple[Region, str]]]:
    if desk.prompt:
        return [(f" {desk.prompt.hint}", look.FAINT)], []
    firsts: dict[str, Key] = {}
    for key in desk.live_keys():
        for name in key.names.split():
            firsts.setdefault(name, key)
    keys = [key for name, key in firsts.items() if key.hint and name == key.names.split()[0]]
    kept, room = set(), width + 1
    for key in sorted(keys, key=lambda key: key.rank):
        if (room := room - width_of(_hint(key))) >= 0:
            kept.add(key.names)
    line: list[Span] = []
    spots = []
    for key in (key for key in keys if key.names in kept):
        spots.append((Region(width_of(line), y, width_of(_hint(key)), 1), key.names.split()[0]))
        line += _hint(key)
    return cut(line, 0, width), spots


def _hint(key: Key) -> list[Span]:
    return [(f" {key.labels[0]} ", look.KEY), (f"{key.hint} ", "")]


def _box(dialog: Dialog, width: int, height: int) -> list[Line]:
    title = [(dialog.title, "bold")]
    choices = [key_line(key, 3) for key in dialog.choices]
    if len(choices) == 1:
        choices = [[*choices[0], ("    n  ", look.KEY), ("cancel", "")]]
    choices = ([[], *choices] if dialog.lines and choices else choices)[: height - 3]
    widest = max(map(width_of, [title, *dialog.lines, *choices]))
    inner = min(max(widest + (widest == width_of(title)) * 2, 40), width - 4, 112)
    frame = dialog.window.draw(dialog.lines, (inner, max(height - 2 - len(choices), 1)))
    rows = [*frame.rows, *choices]
    bar = [*_scroll_bar(frame, len(frame.rows)), *[(" ", "")] * len(choices)]
    edge = "cyan"
    return [
        [("╭", edge), *_rule(title, inner + 2, edge), ("╮", edge)],
        *([("│ ", edge), *fit(r, inner), b, ("│", edge)] for r, b in zip(rows, bar, strict=True)),
        [("╰" + "─" * (inner + 2) + "╯", edge)],
    ]


def _cover(screen: list[Line], box: list[Line], width: int) -> None:
    """The header and the keys stay clear, and the page fades."""
    x, top = (width - width_of(box[0])) // 2, max((len(screen) - len(box)) * 2 // 5, 1)
    for y in range(1, len(screen) - 1):
        faded = [(text, look.FAINT) for text, _ in fit(screen[y], width)]
        if top <= y < top + len(box):
            row = box[y - top]
            faded = [*cut(faded, 0, x), *row, *cut(faded, x + width_of(row), width)]
        screen[y] = faded
