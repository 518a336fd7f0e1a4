"""The families of tasks, where some tasks are items and so have no entry of their own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from workflow.definition.text.item_names import Template, TemplateIndex


class ItemFamilies(Mapping[str, tuple[str, ...]]):
    """`written` has every task of the definition. It lists only those, but finds items too."""

    def __init__(
        self, written: Mapping[str, tuple[str, ...]], templates: Iterable[Template]
    ) -> None:
        self._written = written
        # This is pickled, and the offset would bring the run's calendar along.
        self._index = TemplateIndex(
            replace(each, parameter=replace(each.parameter, offset=None)) for each in templates
        )

    def __getitem__(self, name: str) -> tuple[str, ...]:
        if name not in self._written:
            for template, key in self._index.readings(name):
                families = self._written[template.name]
                return tuple([template.parameter.fill(each, key) for each in families])
        return self._written[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._written)

    def __len__(self) -> int:
        return len(self._written)
