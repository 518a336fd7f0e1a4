"""Run-wide values that outlast a restart, such as whether the run is paused."""

from typing import Any

from workflow.pool.model.journal import FactKind, Journal


class _StoredField:
    """With no `__get__`, it is read straight from its owner's `__dict__`."""

    def __init__(self, default: object) -> None:
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, owner: "StoredFields", value: object) -> None:
        if vars(owner)[self._name] != value:
            vars(owner)[self._name] = value
            owner._journal.save_fact(FactKind.RUN, self._name, value)


def stored(default: object = None) -> Any:
    """A field that is saved when it is assigned. Its name is its key, and its value is JSON."""
    return _StoredField(default)


class StoredFields:
    """The base of each class that has `stored` fields. It reads them back."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        for name, field in self._fields().items():
            vars(self)[name] = journal.restored[FactKind.RUN].get(name, field.default)

    def stored_values(self) -> dict[str, object]:
        return {name: vars(self)[name] for name in self._fields()}

    @classmethod
    def _fields(cls) -> dict[str, _StoredField]:
        return {name: each for name, each in vars(cls).items() if isinstance(each, _StoredField)}
