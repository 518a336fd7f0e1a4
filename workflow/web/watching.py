"""Makes each answer once, however many pages watch it, and keeps only its latest form."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, NamedTuple

from workflow.client import Row
from workflow.web.calls import Arguments, Services, json_text, plain, refusal_for

_RETRY_SECONDS = 2.0
_MOST_SHARED_ROWS = 5_000

Answers = AsyncGenerator[Mapping[str, Any], None]
# The text of each Row by its `id`, since all trees of a run are given the same objects.
_SharedRows = dict[int, tuple[Row, str]]


class Topic(Arguments, frozen=True, kw_only=True):
    """Something to watch. Equal topics have equal answers."""

    def answers(self, services: Services, may_steer: bool) -> Answers:
        """The whole answer, and again when it may have changed. Its `rows` are sent one by one."""
        raise NotImplementedError


class Answer(NamedTuple):
    """As JSON."""

    data: str = "null"
    rows: tuple[str, ...] = ()
    error: str = "null"


@dataclass(eq=False)
class Watch:
    topic: Topic
    may_steer: bool
    on_change: Callable[[], None]
    latest: Answer | None = None


class Watching:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._watches: dict[tuple[Topic, bool], set[Watch]] = {}
        self._tasks: dict[tuple[Topic, bool], asyncio.Task[None]] = {}
        self._shared: dict[bool, _SharedRows] = {True: {}, False: {}}
        # The event loop keeps no hold on a task, and a cancelled one has yet to tidy up.
        self._ending: set[asyncio.Task[None]] = set()

    def add(self, watch: Watch) -> None:
        key = watch.topic, watch.may_steer
        if others := self._watches.setdefault(key, set()):
            watch.latest = next(iter(others)).latest
            watch.on_change()
        else:
            self._tasks[key] = asyncio.create_task(self._follow(*key, others))
        others.add(watch)

    def remove(self, watch: Watch) -> None:
        key = watch.topic, watch.may_steer
        self._watches[key].remove(watch)
        if not self._watches[key]:
            del self._watches[key]
            self._ending.add(task := self._tasks.pop(key))
            task.add_done_callback(self._ending.discard)
            task.cancel()

    async def _follow(self, topic: Topic, may_steer: bool, watches: set[Watch]) -> None:
        def publish(answer: Answer) -> None:
            for watch in watches:
                if answer != watch.latest:
                    watch.latest = answer
                    watch.on_change()

        encoder = _Encoder(may_steer, self._shared[may_steer])
        while True:
            try:
                async with aclosing(topic.answers(self._services, may_steer)) as answers:
                    async for answer in answers:
                        publish(encoder.encode(answer))
            except Exception as error:
                publish(Answer(error=json_text(str(refusal_for(error)))))
            await asyncio.sleep(_RETRY_SECONDS)


class _Encoder:
    """Most rows are as they were, and comparing one costs far less than encoding it."""

    def __init__(self, may_steer: bool, shared: _SharedRows) -> None:
        self._may_steer = may_steer
        self._shared = shared
        self._last: list[tuple[object, str]] = []

    def encode(self, answer: Mapping[str, Any]) -> Answer:
        last = chain(self._last, repeat((None, "null")))
        self._last = [
            (row, text if row is before else self._row_text(row, before, text))
            for row, (before, text) in zip(answer.get("rows", ()), last, strict=False)
        ]
        data = {key: value for key, value in answer.items() if key != "rows"}
        return Answer(self._text(data), tuple(text for _, text in self._last))

    def _row_text(self, row: object, before: object, text_before: str) -> str:
        if not isinstance(row, Row):
            return text_before if row == before else self._text(row)
        if id(row) not in self._shared:
            if len(self._shared) >= _MOST_SHARED_ROWS:
                self._shared.clear()
            self._shared[id(row)] = row, self._text(row)
        return self._shared[id(row)][1]

    def _text(self, data: object) -> str:
        return json_text(plain(data, self._may_steer))
