"""The events of the selection, as they are logged."""

from __future__ import annotations

import json
from functools import partial

from workflow.pool.model.rows import EventRow
from workflow.tui import look, stored
from workflow.tui.background import Lookup
from workflow.tui.board import Subject
from workflow.tui.pages.page import Size
from workflow.tui.pages.stream import MOST_LINES, StreamPage
from workflow.tui.scrolling import Frame
from workflow.tui.text import Line
from workflow.tui.watched import Watched

_STYLES = {"exception": "bold red", "stall": "bold red", "retry": "yellow", "request": "cyan"}
_LONGEST_CONTEXT = 1000


class EventsPage(StreamPage):
    def __init__(self, watched: Watched, subject: Subject) -> None:
        super().__init__(watched, subject)
        self._seq = -1
        self._lookup: Lookup[tuple[list[Line], int]] = Lookup(self.desk.post)

    def title(self) -> Line:
        return [(f"Events of {self.watched.name_of(self.subject)}", "bold"), *self.status()]

    def draw(self, size: Size) -> Frame:
        found = self._lookup.get(
            self._seq, partial(self._read, self._seq), self.watched.standing.seq
        )
        if found and found[1] > self._seq:
            self.extend(found[0])
            self.void, self._seq = "No events so far.", found[1]
            self.desk.post(lambda: None)
        self.void = self._lookup.error or self.void
        return super().draw(size)

    def _read(self, after: int) -> tuple[list[Line], int]:
        run = self.watched.run
        rows, seq = stored.latest_events(run, self.subject, self._is_wanted, after, MOST_LINES)
        return list(map(_line, rows)), seq

    def _is_wanted(self, event: EventRow) -> bool:
        subject = self.subject
        if subject.kind == "family":
            name = (event.task or "").partition("/")[2]
            return subject.name in self.watched.board.families.get(name, ())
        return subject.submit in (None, event.submit)


def _line(event: EventRow) -> Line:
    context = json.loads(event.context or "{}")
    about = f"{event.task}/{event.submit:02d}" if event.submit else event.task or "run"
    pairs = {**context, "request": event.request}
    text = "  ".join(f"{k}={_word(v)}" for k, v in pairs.items() if v not in (None, "", []))
    style = _STYLES.get(event.name) or look.STATES.get(str(context.get("state")), ("", "bold"))[1]
    return [
        (f"{look.clock(event.timestamp)}  ", look.FAINT),
        (f"{event.name:<9}  ", style),
        (f"{about:<12}  ", ""),
        (text[:_LONGEST_CONTEXT], look.FAINT),
    ]


def _word(value: object) -> str:
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
