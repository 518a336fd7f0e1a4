"""What needs an operator's attention in a run, though its state may be `running`."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from heapq import nsmallest
from typing import NamedTuple, TypedDict

from workflow.base.deadlines import Prospect

# Of one kind. The rest are counted.
MOST_LISTED = 3
_LONGEST_MESSAGE = 300


class ConcernKind(StrEnum):
    """The most urgent first. docs/alerts.md says when each comes and goes."""

    FAILED = "failed"
    OVERDUE = "overdue"
    AT_RISK = "at-risk"
    UNREACHABLE = "unreachable"
    XTRIGGER = "xtrigger"
    HANDLER = "handler"
    BROADCAST = "broadcast"
    SKIPPED = "skipped"
    HELD = "held"


# Somebody chose these, so they are reminders and not faults.
REMINDERS = (ConcernKind.BROADCAST, ConcernKind.SKIPPED, ConcernKind.HELD)


class ConcernView(TypedDict):
    kind: str
    # One line.
    message: str
    # A line for a POSIX shell that tells more or puts it right.
    command: str
    # How many tasks, hosts, xtriggers, handlers or settings it stands for.
    count: int


class StoredConcern(NamedTuple):
    kind: str
    message: str
    # The task or pattern that its command is about; empty for the run.
    target: str = ""
    # How many it stands for.
    number: int = 1
    # When it lapses, if nothing else ends it.
    until: float | None = None


class ShownBroadcast(NamedTuple):
    # `*` for every cycle.
    cycle: str
    namespace: str
    path: Sequence[str]
    text: str


_COMMANDS: dict[str, tuple[str, ...]] = {
    ConcernKind.OVERDUE: ("eta",),
    ConcernKind.AT_RISK: ("eta",),
    ConcernKind.HANDLER: ("cat-log",),
    ConcernKind.BROADCAST: ("broadcast", "--display"),
    ConcernKind.SKIPPED: ("events",),
}


def concern(workflow: str, found: StoredConcern) -> ConcernView:
    verb, *flags = _COMMANDS.get(found.kind, ("why",))
    target = f"{workflow}//{found.target}" if found.target else workflow
    command = shlex.join(("weir", verb, target, *flags))
    return ConcernView(kind=found.kind, message=found.message, command=command, count=found.number)


def attention(
    workflow: str, stored: Iterable[StoredConcern], broadcasts: Sequence[ShownBroadcast], now: float
) -> list[ConcernView]:
    """The first few of each kind, and one more that counts the rest."""
    by_kind: dict[str, list[StoredConcern]] = {kind: [] for kind in ConcernKind}
    for found in stored:
        if found.until is None or now < found.until:
            by_kind.setdefault(found.kind, []).append(found)
    totals = {kind: sum(each.number for each in found) for kind, found in by_kind.items()}
    totals[ConcernKind.BROADCAST] = len(broadcasts)
    first = nsmallest(MOST_LISTED, broadcasts, key=_run_modes_first)
    listed = {kind: nsmallest(MOST_LISTED, found, key=_order) for kind, found in by_kind.items()}
    listed[ConcernKind.BROADCAST] = list(map(_of_broadcast, first))
    for kind, shown in listed.items():
        if more := totals[kind] - sum(each.number for each in shown):
            shown.append(StoredConcern(kind, f"and {more:,} more", number=more))
    return [concern(workflow, each) for shown in listed.values() for each in shown]


def of_tasks(kind: ConcernKind, what: str, first: Sequence[str], count: int) -> StoredConcern:
    """As in `5 tasks overdue: 1/a, 1/b, 1/c and 2 more`. Its command is about the first."""
    names = ", ".join(first[:MOST_LISTED])
    more = f" and {count - MOST_LISTED:,} more" if count > MOST_LISTED else ""
    tasks = "1 task" if count == 1 else f"{count:,} tasks"
    return StoredConcern(kind, f"{tasks} {what}: {names}{more}", first[0], count)


def of_prospects(prospects: Iterable[Prospect], now: float) -> Iterator[StoredConcern]:
    """With no scheduler, a deadline passes and nothing records that it has."""
    in_order = sorted(prospects, key=lambda each: each.due)
    missed = [each for each in in_order if each.due <= now]
    at_risk = [each for each in in_order if each.due > now and each.is_at_risk]
    for kind, what, found in (
        (ConcernKind.OVERDUE, "overdue", missed),
        (ConcernKind.AT_RISK, "expected to miss a deadline", at_risk),
    ):
        if found:
            first = [f"{each.cycle}/{each.name}" for each in found[:MOST_LISTED]]
            yield of_tasks(kind, what, first, len(found))


def one_line(text: str) -> str:
    """A long text loses its middle, since an error's last words often matter most."""
    text, half = " ".join(text.split()), _LONGEST_MESSAGE // 2
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]} ... {text[-half:]}"


def _order(found: StoredConcern) -> tuple[str, str]:
    return found.target, found.message


def _run_modes_first(found: ShownBroadcast) -> tuple[bool, str, str, Sequence[str]]:
    return tuple(found.path) != ("run mode",), found.cycle, found.namespace, found.path


def _of_broadcast(found: ShownBroadcast) -> StoredConcern:
    item = "".join(f"[{section}]" for section in found.path[:-1]) + found.path[-1]
    message = f"{item}={found.text} is broadcast to {found.cycle}/{found.namespace}"
    return StoredConcern(ConcernKind.BROADCAST, one_line(message))
