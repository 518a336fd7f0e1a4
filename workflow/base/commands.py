"""What people and programs can ask of a run. Every field is plain JSON.

`tasks` are patterns as typed, without the workflow: `1/a`, `2024*/FAMILY:failed`, `1`, `*`.
`flows` are as typed too: numbers, `new`, `none` or `all`; empty means the default.
"""

from dataclasses import dataclass

from workflow.base.states import StopMode


@dataclass(frozen=True, slots=True)
class Trigger:
    tasks: tuple[str, ...]
    flows: tuple[str, ...] = ()
    wait: bool = False
    flow_description: str = ""
    downstream: bool = False


@dataclass(frozen=True, slots=True)
class Set:
    tasks: tuple[str, ...]
    outputs: tuple[str, ...] = ()
    prerequisites: tuple[str, ...] = ()
    flows: tuple[str, ...] = ()
    wait: bool = False
    flow_description: str = ""
    # For a producer: a parameter, or "" for its only one, and the text of the list.
    items: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Remove:
    tasks: tuple[str, ...]
    flows: tuple[str, ...] = ()
    spawn_next: bool = True


@dataclass(frozen=True, slots=True)
class Hold:
    tasks: tuple[str, ...] = ()
    after: str | None = None


@dataclass(frozen=True, slots=True)
class Release:
    tasks: tuple[str, ...] = ()
    everything: bool = False


@dataclass(frozen=True, slots=True)
class Pause:
    pass


@dataclass(frozen=True, slots=True)
class Resume:
    pass


@dataclass(frozen=True, slots=True)
class Stop:
    """`mode` counts only if nothing else is given."""

    mode: StopMode = StopMode.CLEAN
    point: str | None = None
    task: str | None = None
    wall_time: float | None = None
    flow: int | None = None
    # What the shutdown event and `why` say afterwards, if nobody asked for the stop.
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Poll:
    """Answered once the hosts have. No patterns means every live job."""

    tasks: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Kill:
    """Answered once the jobs have ended, or their host has said why not."""

    tasks: tuple[str, ...]
    # Close those that Weir cannot reach or kill, though they may still be running.
    abandon: bool = False


@dataclass(frozen=True, slots=True)
class SetBroadcast:
    """Each setting is its path and then its text: `("environment", "ANSWER", "42")`."""

    settings: tuple[tuple[str, ...], ...]
    points: tuple[str, ...] = ("*",)
    namespaces: tuple[str, ...] = ("root",)


@dataclass(frozen=True, slots=True)
class ClearBroadcast:
    """Empty fields match everything. `before` matches points earlier than it."""

    paths: tuple[tuple[str, ...], ...] = ()
    points: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    before: str | None = None


@dataclass(frozen=True, slots=True)
class ExternalTrigger:
    message: str
    trigger_id: str


@dataclass(frozen=True, slots=True)
class SendMessage:
    """`job` is `1/a/01`, or `1/a` for its latest. Each message is a severity and a text."""

    job: str
    messages: tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Prune:
    """Answered once the hosts have pruned the files of the finished cycles before the point."""

    before: str


@dataclass(frozen=True, slots=True)
class ReloadRequest:
    """The scheduler reads the definition away from its loop, and then gives the pool a `Reload`."""

    check_version: int | None = None
    reload_global: bool = False
    # LoadOptions as JSON, laid over the stored ones.
    options: str | None = None


# Those that the pool carries out as they come.
Command = (
    Trigger
    | Set
    | Remove
    | Hold
    | Release
    | Pause
    | Resume
    | Stop
    | Poll
    | Kill
    | SetBroadcast
    | ClearBroadcast
    | ExternalTrigger
    | SendMessage
    | Prune
)
