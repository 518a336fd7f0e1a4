"""A task between its upstream and downstream neighbours, spawned or not. Enter walks the graph."""

from __future__ import annotations

from functools import partial

from workflow.tui import look
from workflow.tui.background import Lookup
from workflow.tui.board import Subject
from workflow.tui.detail import Detail
from workflow.tui.keys import Key, Keys
from workflow.tui.neighbours import Neighbour, Neighbours
from workflow.tui.pages.links import shared_keys
from workflow.tui.pages.page import ListPage, Side, Size, notice
from workflow.tui.scrolling import Frame
from workflow.tui.text import Line, fit
from workflow.tui.watched import Watched


class GraphPage(ListPage):
    has_side = True

    def __init__(self, watched: Watched, centre: Subject) -> None:
        super().__init__(watched.desk)
        self._watched = watched
        self._detail = Detail(watched)
        self._lookup: Lookup[Neighbours] = Lookup(self.desk.post)
        self._centre = Neighbour(centre.point, centre.cycle, centre.name, "", None)
        self._found: Neighbours | None = None
        # Of the selected line from the centre: below zero upstream.
        self._offset = 0

    def header(self, width: int) -> list[Line]:
        return self._watched.header(width)

    def title(self) -> Line:
        up, down = map(len, self._found or ((), ()))
        counts = f"  ↑ {up:,} upstream  ↓ {down:,} downstream" if self._found else ""
        return [("Neighbours", "bold"), (counts, look.FAINT)]

    def place(self) -> tuple[int, int]:
        up, down = map(len, self._found or ((), ()))
        self._offset = max(-up, min(self._offset, down))
        return up + self._offset, up + 1 + down

    def select(self, index: int) -> None:
        self._offset += index - self.place()[0]

    def open(self) -> None:
        self._centre, self._found, self._offset = self._at(self._offset), None, 0

    def draw(self, size: Size) -> Frame:
        watched, centre = self._watched, self._centre
        fetch = partial(watched.worker.call, "neighbours", watched.run, centre.point, centre.name)
        self._found = self._lookup.get(centre[:3], fetch, watched.standing.version)
        if self._found is None:
            return notice(self._lookup.error or "Reading the graph…")
        index, total = self.place()
        up = index - self._offset
        near = map(self._at, range(max(index - size[1], 0) - up, min(index + size[1], total) - up))
        column = min(max(len(each.cycle) + len(each.name) for each in near) + 3, size[0] // 2)
        return self.window.draw(lambda at: self._line(at - up, column), total, index, size, None)

    def side(self, size: Size) -> Side:
        return Side(self._selected().id, self._detail.lines(self._selected(), size))

    def keys(self) -> Keys:
        walk = Key("enter n", "go to its neighbours", self.open, "its neighbours", 0)
        return {"Move": [walk, *self.movement_keys()], **shared_keys(self._watched, self._selected)}

    def _at(self, offset: int) -> Neighbour:
        if not offset or self._found is None:
            return self._centre
        return self._found.upstream[offset] if offset < 0 else self._found.downstream[offset - 1]

    def _selected(self) -> Subject:
        return Subject("task", *self._at(self._offset)[:3])

    def _line(self, offset: int, column: int) -> Line:
        each = self._at(offset)
        task = self._watched.board.task(each.point, each.name)
        status = task.status if task else each.status or "not spawned"
        sign, style = look.sign(status)
        lead = "▶ " if not offset else "  ↑ " if offset < 0 else "  ↓ "
        name = [
            (lead, look.KEY),
            (f"{sign} ", style),
            (f"{each.cycle}/{each.name}", "" if offset else "bold"),
        ]
        link = f"on {each.link}" if offset else ""
        return [(" ", ""), *fit(name, column + 6), (f"{status:<11}  ", style), (link, look.FAINT)]
