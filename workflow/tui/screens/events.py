"""The events of the selection, as they are logged."""

from __future__ import annotations

import json

from rich.text import Text

from workflow.base.events import EventName
from workflow.client import Event
from workflow.tui import look
from workflow.tui.actions import name_of
from workflow.tui.screens.stream import MOST_LINES, StreamPage
from workflow.tui.text import Line, labelled

_NAME_STYLES: dict[str, str] = {
    EventName.EXCEPTION: "bold red",
    EventName.STALL: "bold red",
    EventName.DIED: "bold red",
    EventName.RETRY: "yellow",
    EventName.REQUEST: "cyan",
}
_STATE_STYLES = {str(state): style for state, (_, style) in look.STATES.items()}
_LONGEST_CONTEXT = 1000


class EventsPage(StreamPage):
    def on_mount(self) -> None:
        self.start_reading()

    def caption(self) -> Text:
        title = look.heading(f"Events of {name_of(self.view, self.subject)}")
        return title + self.following_caption()

    async def read(self) -> None:
        async for events in self.view.events(self.subject, last=MOST_LINES):
            await self.add(map(_line, events), "No events so far.")


def _line(event: Event) -> Line:
    about = f"{event.task}/{event.submit:02d}" if event.submit else event.task or "run"
    pairs = {**event.context, "request": event.request}
    text = "  ".join(f"{k}={_word(v)}" for k, v in pairs.items() if v not in (None, "", []))
    state_style = _STATE_STYLES.get(str(event.context.get("state")), "bold")
    return labelled(
        (f"{look.clock(event.timestamp)}  ", look.FAINT),
        (f"{event.name:<9}  ", _NAME_STYLES.get(event.name, state_style)),
        f"{about:<12}  ",
        (text[:_LONGEST_CONTEXT], look.FAINT),
    )


def _word(value: object) -> str:
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
