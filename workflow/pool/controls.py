"""The run-wide values that outlast a restart."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from workflow.cycling.model import Point
from workflow.pool.journal import Journal

FACT = "run"


@dataclass(slots=True)
class Controls:
    version: int = 1
    paused: bool = False
    start_point: Point | None = None
    # Set by a command or a flag, in place of the definition's own.
    stop_point: Point | None = None
    # The definition's stop point, once it has been reached and no longer counts.
    passed_stop_point: Point | None = None
    # Until the next start: the kind and reason of the ending, and the stop point if that was it.
    last_ending: list[str] | None = None
    reached_stop_point: Point | None = None
    # The mode and reason of a stop that has begun, until the scheduler has ended.
    stopping: list[str] | None = None
    stop_task: str | None = None
    stop_time: float | None = None
    hold_point: Point | None = None
    last_flow: int = 1
    last_ticket: int = 0
    last_notice: int = 0
    # The latest event before which outputs count for nothing towards some task.
    last_removal: int = 0
    # The oldest active point, or the last that there was.
    base_point: Point | None = None
    # External events that no task has taken yet: message and ID.
    external_events: list[list[str]] | None = None
    # Outputs whose children were still being spawned: point, task, output and flows.
    walks: list[list[Any]] | None = None

    @classmethod
    def restore(cls, facts: Mapping[str, Any]) -> "Controls":
        return cls(
            **{field.name: facts[field.name] for field in fields(cls) if field.name in facts}
        )

    def change(self, journal: Journal, **values: Any) -> None:
        for name, value in values.items():
            if getattr(self, name) != value:
                setattr(self, name, value)
                journal.remember(FACT, name, value)
