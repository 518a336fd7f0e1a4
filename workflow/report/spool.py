"""Lists that grow with the length of a run, kept in a temporary file once they are long."""

from __future__ import annotations

import os
import pickle
import tempfile
import weakref
from collections.abc import Collection, Iterator
from typing import Any, TypeVar

from workflow.base.errors import WeirError

ITEMS_PER_PAGE = 1_000
_BYTES_IN_MEMORY = 1 << 20

Item = TypeVar("Item")


class SpoolFile:
    """One for all the spools of a report. It has no name, and goes with the last of them."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, page: list[Any]) -> int:
        """Returns where the page begins."""
        start = self._file.seek(0, os.SEEK_END)
        try:
            pickle.dump(page, self._file)
            self._file.flush()
        except OSError as error:
            raise WeirError(
                f"cannot write a temporary file for the report: {error.strerror}"
                "\n  set TMPDIR to a folder that has room, or give a range of cycles"
            ) from None
        return start

    def read(self, start: int) -> list[Any]:
        self._file.seek(start)
        page: list[Any] = pickle.load(self._file)
        return page


class Spool(Collection[Item]):
    def __init__(self, file: SpoolFile) -> None:
        self._file = file
        self._starts: list[int] = []
        self._last_page: list[Item] = []

    def append(self, item: Item) -> None:
        self._last_page.append(item)
        if len(self._last_page) == ITEMS_PER_PAGE:
            self._starts.append(self._file.write(self._last_page))
            self._last_page = []

    def __len__(self) -> int:
        return len(self._starts) * ITEMS_PER_PAGE + len(self._last_page)

    def __contains__(self, item: object) -> bool:
        return any(each == item for each in self)

    def __iter__(self) -> Iterator[Item]:
        for start in self._starts:
            yield from self._file.read(start)
        yield from self._last_page

    def __reversed__(self) -> Iterator[Item]:
        yield from reversed(self._last_page)
        for start in reversed(self._starts):
            yield from reversed(self._file.read(start))
