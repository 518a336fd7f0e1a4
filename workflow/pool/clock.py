"""When the wall clock is stepped, a span of time keeps its length and a time of day stays put."""

from typing import Any

from workflow.pool.state import State

_TIMES_OF_DAY = ("expire", "late", "stop time")


def stepped(state: State, seconds: float) -> None:
    for (kind, subject), when in state.timers.pending():
        if _is_time_of_day(state, kind, subject):
            continue
        state.timers.set(kind, subject, when + seconds)
        if kind == "retry":
            subject.retry_at = when + seconds
            state.journal.touch(subject)


def _is_time_of_day(state: State, kind: str, subject: Any) -> bool:
    if kind == "xtrigger":
        return state.watches[subject].due is not None
    return kind in _TIMES_OF_DAY
