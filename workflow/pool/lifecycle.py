"""A task's states, and the one table of moves between them.

All tasks share one machine that has no models of its own: adding them is quadratic.
"""

from functools import cache
from types import SimpleNamespace
from typing import Protocol

from transitions import Machine

ACTIVE = ("preparing", "submitted", "running")
FINAL = ("succeeded", "failed", "submit-failed", "expired")
STATES = ("waiting", *ACTIVE, *FINAL)

MOVES: list[tuple[str, tuple[str, ...], str]] = [
    ("prepare", ("waiting",), "preparing"),
    ("submit", ("preparing",), "submitted"),
    # A report that overtakes the receipt first makes the moves that it implies.
    ("start", ("submitted",), "running"),
    ("requeue", ("running",), "submitted"),
    ("retry", ACTIVE, "waiting"),
    ("succeed", ("running",), "succeeded"),
    ("fail", ("running",), "failed"),
    ("submit-fail", ("preparing", "submitted"), "submit-failed"),
    ("expire", ("waiting",), "expired"),
    # An incomplete task stays in the pool, where a trigger or another flow may find it.
    ("rerun", FINAL, "waiting"),
    # `weir set` and skip mode need no job to get there.
    *((f"set-{state}", STATES, state) for state in FINAL),
]

_MACHINE = Machine(
    model=None,
    states=list(STATES),
    transitions=[[name, list(sources), target] for name, sources, target in MOVES],
    initial="waiting",
    auto_transitions=False,
)


class Stateful(Protocol):
    state: str


def move(task: Stateful, name: str) -> None:
    """Make a move; one that the table lacks raises `transitions.MachineError`."""
    task.state = _state_after(name, task.state)


@cache
def _state_after(name: str, state: str) -> str:
    """The machine is asked once for each move, since asking costs a tenth of a task's life."""
    model = SimpleNamespace(state=state)
    _MACHINE.events[name].trigger(model)
    return str(model.state)
