"""A child reads one JSON order from its input, and prints one JSON answer."""

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn, TypedDict, TypeVar


class XtriggerOrder(TypedDict):
    function: str
    args: Sequence[object]
    kwargs: Mapping[str, object]
    folder: str


class XtriggerAnswer(TypedDict, total=False):
    satisfied: bool
    results: Mapping[str, object]
    error: str


class DefinitionOrder(TypedDict):
    path: str
    # LoadOptions, as JSON.
    options: str
    # The text of the site files, or None to read them again.
    site: str | None


class DefinitionAnswer(TypedDict, total=False):
    # The fields of a DefinitionRow.
    row: tuple[int, float, str, str, str, str]
    warnings: Sequence[str]
    # What the workflow's own Python logged: a level and a text.
    logged: Sequence[tuple[int, str]]
    error: str


class EstimateOrder(TypedDict):
    id: str
    path: str


class EstimateAnswer(TypedDict, total=False):
    # The fields of each `Prospect`.
    prospects: Sequence[Sequence[object]]
    # When to estimate again even if nothing has happened.
    holds_until: float | None
    cpu_seconds: float
    error: str


Order = TypeVar("Order", XtriggerOrder, DefinitionOrder, EstimateOrder)
Answer = XtriggerAnswer | DefinitionAnswer | EstimateAnswer


def answer_with(work: Callable[[Order], Answer]) -> NoReturn:
    order = json.load(sys.stdin)
    with open(os.dup(1), "w") as answer:
        # Whatever the user's code prints goes to the error stream.
        os.dup2(2, 1)
        answer.write(json.dumps(work(order), default=str))
    sys.stdout.flush()
    sys.stderr.flush()
    # Without waiting for threads that the user's code left behind.
    os._exit(0)
