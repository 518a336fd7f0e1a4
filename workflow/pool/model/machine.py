"""A table of moves, run by `transitions`.

One machine serves every task, and another every job. They have no models of their own, since
adding models takes quadratic time.
"""

from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import Any, Generic, NamedTuple, TypeVar

from transitions import EventData, Machine, State

Name = TypeVar("Name", bound=StrEnum)


class Move(NamedTuple):
    """Of the moves with one name and source, the first whose guard allows it is made."""

    name: StrEnum
    sources: Iterable[StrEnum]
    target: StrEnum
    # The bookkeeping, once the state has changed.
    then: Callable[..., None] | None = None
    guard: Callable[..., bool] | None = None


class _State(State):
    """Has no callbacks of its own. Looking up an enum's name is a third of the cost of a move."""

    name: str = ""
    value: Any = None

    def __init__(self, member: StrEnum) -> None:
        super().__init__(member.value)
        self.name, self.value = member.value, member

    def enter(self, event_data: EventData) -> None:
        pass

    def exit(self, event_data: EventData) -> None:
        pass


class _Machine(Machine):
    """A member of a StrEnum is equal to the name of its state, and so is a key as it is."""

    def get_state(self, state: Any) -> State:
        return self.states[state]

    def get_model_state(self, model: Any) -> State:
        return self.states[model.state]

    def set_state(self, state: Any, model: Any = None) -> None:
        model.state = self.states[state].value


class StateMachine(Generic[Name]):
    def __init__(self, states: type[StrEnum], moves: Sequence[Move]) -> None:
        self.moves = moves
        named = [_State(member) for member in states]
        self._machine = _Machine(None, named, named[0].name, auto_transitions=False)
        for name, sources, target, then, guard in moves:
            names: list[Any] = [source.value for source in sources]
            self._machine.add_transition(name, names, target.value, conditions=guard, after=then)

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
