"""What people and programs can ask about a run. No query changes anything."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class PingQuery:
    """The scheduler's own state. Only a live run can answer."""


@dataclass(frozen=True, slots=True)
class StatusQuery:
    """The run's state, and every task in the pool."""


@dataclass(frozen=True, slots=True)
class SummaryQuery:
    """The run's state, its active cycles, and how many tasks are in each state."""


@dataclass(frozen=True, slots=True)
class ShowQuery:
    """The prerequisites and outputs of `tasks`, and the `[meta]` of the named `definitions`."""

    tasks: tuple[str, ...] = ()
    definitions: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class DumpQuery:
    """The run and its pool, with the keys of `cylc dump --raw`."""


@dataclass(frozen=True, slots=True)
class BroadcastsQuery:
    """All of them by point and namespace or, given a `task`, the settings that it would get."""

    task: str | None = None


@dataclass(frozen=True, slots=True)
class WhyQuery:
    """Why a task is not running. With no task, what the run waits for."""

    task: str | None = None


PoolQuery = StatusQuery | SummaryQuery | ShowQuery | DumpQuery | BroadcastsQuery | WhyQuery
Query = PingQuery | PoolQuery
