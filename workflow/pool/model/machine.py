"""A table of moves, run by `transitions`.

One machine serves every task, and another every job. They have no models of their own, since
adding models takes quadratic time.
"""

from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import Any, Generic, NamedTuple, TypeVar

from transitions import Machine

Name = TypeVar("Name", bound=StrEnum)


class Move(NamedTuple):
    """Of the moves with one name and source, the first whose guard allows it is made."""

    name: StrEnum
    sources: Iterable[StrEnum]
    target: StrEnum
    # The bookkeeping, once the state has changed.
    then: Callable[..., None] | None = None
    guard: Callable[..., bool] | None = None


class StateMachine(Generic[Name]):
    def __init__(self, states: type[StrEnum], moves: Sequence[Move]) -> None:
        self.moves = moves
        self._machine = Machine(None, states, next(iter(states)), auto_transitions=False)
        for name, sources, target, then, guard in moves:
            self._machine.add_transition(name, list(sources), target, conditions=guard, after=then)

    def move(self, name: Name, owner: object, subject: object, *details: object) -> bool:
        """Guards and bookkeeping are methods of `owner`, and get the subject and the details.

        False if the guards refuse. A move that the table lacks raises `transitions.MachineError`.
        """
        return self._machine.events[name].trigger(subject, owner, subject, *details)


class QuickMachine(StateMachine[Name]):
    """The same table, looked up directly. An estimate spends a quarter of its time in the other."""

    def __init__(self, moves: Sequence[Move]) -> None:
        self.moves = moves
        self._table: dict[tuple[StrEnum, StrEnum], list[Move]] = {}
        for move in moves:
            for source in move.sources:
                self._table.setdefault((move.name, source), []).append(move)

    def move(self, name: Name, owner: object, subject: Any, *details: object) -> bool:
        for _, _, target, then, guard in self._table[name, subject.state]:
            if guard is None or guard(owner, subject, *details):
                subject.state = target
                if then:
                    then(owner, subject, *details)
                return True
        return False
