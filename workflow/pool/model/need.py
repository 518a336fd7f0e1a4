"""One thing that a task waits for outside the graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from workflow.pool.model.messages import CallXtrigger


class Need(NamedTuple):
    """One of `call`, `due` and `message` is set, for a function, the clock or an external event."""

    signature: str
    label: str
    sequential: bool = False
    call: CallXtrigger | None = None
    interval_seconds: float = 0.0
    due: float | None = None
    message: str | None = None
