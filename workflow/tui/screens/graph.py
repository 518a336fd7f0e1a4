"""A task between its upstream and downstream neighbours, spawned or not. Enter walks the graph."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from rich.text import Text

from workflow.client import LiveView, Neighbour, Subject
from workflow.tui import look
from workflow.tui.detail import Detail
from workflow.tui.keys import KeyGroup
from workflow.tui.lookup import Lookup
from workflow.tui.screens.page import ListPage, Session, notice
from workflow.tui.screens.run_page import RunPage
from workflow.tui.scrolling import Frame
from workflow.tui.text import Line, fit, line

Sides = tuple[list[Neighbour], list[Neighbour]]


class GraphPage(RunPage, ListPage):
    BINDINGS = [KeyGroup.FIND.key("enter,n", "open", "go to its neighbours", "its neighbours")]
    HAS_SIDE = True

    def __init__(self, session: Session, view: LiveView, centre: Subject) -> None:
        super().__init__(session, view, centre)
        self._detail = Detail(self, view)
        self._lookup: Lookup[Sides] = Lookup(self)
        self._centre = Neighbour(subject=centre, link="", state=None)
        self._sides: Sides | None = None
        # Of the selected row from the centre: below zero upstream.
        self._offset = 0

    @property
    def subject(self) -> Subject:
        return self._at(self._offset).subject

    def caption(self) -> Text:
        up, down = map(len, self._sides or ((), ()))
        counts = f"  ↑ {up:,} upstream  ↓ {down:,} downstream" if self._sides else ""
        return look.heading("Neighbours") + look.remark(counts)

    def place(self) -> tuple[int, int]:
        up, down = map(len, self._sides or ((), ()))
        self._offset = max(-up, min(self._offset, down))
        return up + self._offset, up + 1 + down

    def select(self, index: int) -> None:
        self._offset += index - self.place()[0]

    async def action_open(self) -> None:
        self._centre, self._sides, self._offset = self._at(self._offset), None, 0

    def frame(self, width: int, height: int) -> Frame:
        centre, view = self._centre.subject, self.view
        self._sides = self._lookup.get(
            centre, partial(view.neighbours, centre), view.status.version
        )
        if self._sides is None:
            return notice(self._lookup.error or "Reading the graph…")
        index, total = self.place()
        up = index - self._offset
        near = map(self._at, range(max(index - height, 0) - up, min(index + height, total) - up))
        column = min(max(len(each.subject.id) for each in near) + 2, width // 2)
        return self.window.draw(
            lambda at: self._line(at - up, column), total, index, (width, height), None
        )

    def side_content(self) -> tuple[str, Sequence[Line]]:
        return self.subject.id, self._detail.lines(self.subject, self.side.room)

    def _at(self, offset: int) -> Neighbour:
        if not offset or self._sides is None:
            return self._centre
        upstream, downstream = self._sides
        return upstream[offset] if offset < 0 else downstream[offset - 1]

    def _line(self, offset: int, column: int) -> Text:
        each = self._at(offset)
        state = row.state if (row := self.view.row(each.subject)) else each.state
        sign, style = look.sign(state)
        lead = "▶ " if not offset else "  ↑ " if offset < 0 else "  ↓ "
        name = line((lead, look.KEY), (f"{sign} ", style), (each.subject.id, "bold" * (not offset)))
        link = look.remark(f"on {each.link}" if offset else "")
        return line(" ", fit(name, column + 6), (f"{state or 'not spawned':<11}  ", style), link)
