"""The older spellings that Cylc 8.7 still reads, and their move to today's names."""

from __future__ import annotations

from collections.abc import Iterator

from workflow.definition.errors import DefinitionError
from workflow.definition.settings.kinds import INTEGER, TEXTS
from workflow.definition.settings.schema import format_path
from workflow.definition.text.ini import IniSection, IniValue, append_graph, find
from workflow.definition.text.source import Source

SettingPath = tuple[str, ...]
# Each rule is an old path and its new one, or None if the setting is gone. They apply in order.
Rules = list[tuple[SettingPath, SettingPath | None]]

_WORKFLOW_EVENTS = {
    "timeout": "stall timeout",
    "inactivity": "inactivity timeout",
    "stalled": "stall",
    "aborted": "abort",
}
_OLD_HANDLERS = ("startup", "shutdown", *_WORKFLOW_EVENTS)
_TASK_EVENTS = (
    *("expired", "late", "submitted", "started", "succeeded", "failed", "submission failed"),
    *("warning", "critical", "retry", "submission retry", "custom"),
    *("execution timeout", "submission timeout"),
)
_JOB_SETTINGS = (
    *("execution polling intervals", "execution retry delays", "execution time limit"),
    *("submission polling intervals", "submission retry delays"),
)


def _rules(*rows: tuple[str, str | None]) -> Rules:
    return [(tuple(old.split("/")), tuple(new.split("/")) if new else None) for old, new in rows]


def _gone(section: str, *names: str) -> list[tuple[str, None]]:
    return [(f"{section}/{name}", None) for name in names]


def _renamed(section: str, names: dict[str, str]) -> list[tuple[str, str]]:
    return [(f"{section}/{old}", f"{section}/{new}") for old, new in names.items()]


WORKFLOW_RULES = _rules(
    ("cylc", "scheduler"),
    ("visualization", None),
    *_gone("scheduler", "force run mode", "required run mode", "authentication", "environment"),
    *_gone("scheduler", "log resolved dependencies", "health check interval", "reference test"),
    *_gone("scheduler", "abort if any task fails", "disable automatic shutdown", "simulation"),
    ("scheduler/task event mail interval", "scheduler/mail/task event batch interval"),
    ("scheduler/parameters", "task parameters"),
    ("scheduler/parameter templates", "task parameters/templates"),
    *(
        (f"scheduler/events/mail {key}", f"scheduler/mail/{key}")
        for key in ("to", "from", "footer")
    ),
    *_gone("scheduler/events", "mail smtp", "reset timer", "reset inactivity timer"),
    *_gone("scheduler/events", "abort on stalled"),
    *_gone("scheduler/events", *(f"abort if {event} handler fails" for event in _OLD_HANDLERS)),
    *_renamed(
        "scheduler/events",
        {
            "timeout": "stall timeout",
            "inactivity": "inactivity timeout",
            "abort on timeout": "abort on stall timeout",
            "abort on inactivity": "abort on inactivity timeout",
            **{
                f"{old} handler": f"{_WORKFLOW_EVENTS.get(old, old)} handlers"
                for old in _OLD_HANDLERS
            },
        },
    ),
    ("scheduling/spawn to max active cycle points", None),
    ("scheduling/max active cycle points", "scheduling/runahead limit"),
    ("scheduling/hold after point", "scheduling/hold after cycle point"),
    ("scheduling/dependencies", "scheduling/graph"),
)

# These paths start inside a task or family.
RUNTIME_RULES = _rules(
    ("extra log files", None),
    ("job/shell", None),
    *((f"job/{name}", name) for name in _JOB_SETTINGS),
    ("remote/suite definition directory", None),
    ("suite state polling", "workflow state polling"),
    *_gone("workflow state polling", "template", "host", "user"),
    ("workflow state polling/run-dir", "workflow state polling/alt-cylc-run-dir"),
    *_gone("events", "reset timer", "mail retry delays", "mail smtp"),
    ("events/mail to", "mail/to"),
    ("events/mail from", "mail/from"),
    *_renamed("events", {f"{event} handler": f"{event} handlers" for event in _TASK_EVENTS}),
    ("parameter environment templates", "environment"),
)
_RUNTIME_RULE_HEADS = frozenset(old[0] for old, _ in RUNTIME_RULES)


def upgrade(tree: IniSection, source: Source, warnings: list[str]) -> None:
    """Rewrite the tree in place, with one warning for all that changed."""
    changes: dict[str, None] = {}
    _apply(tree, WORKFLOW_RULES, (), source, changes)
    for namespace in _subsections(tree.get("runtime")):
        if not _RUNTIME_RULE_HEADS.isdisjoint(namespace):
            _apply(namespace, RUNTIME_RULES, ("runtime", "..."), source, changes)
    _flatten_graph(tree, changes)
    _rename_events(tree, changes)
    if changes:
        warnings.append("older spellings are in use:" + "".join(f"\n  {line}" for line in changes))


def _apply(
    top: IniSection, rules: Rules, prefix: SettingPath, source: Source, changes: dict[str, None]
) -> None:
    for old, new in rules:
        parent = find(top, old[:-1])
        if not isinstance(parent, IniSection) or old[-1] not in parent:
            continue
        entry = parent.pop(old[-1])
        is_section = isinstance(entry, IniSection)
        was = format_path(prefix + old, is_section=is_section)
        if new is None:
            changes[f"{was} is obsolete, and ignored"] = None
            continue
        now = format_path(prefix + new, is_section=is_section)
        changes[f"{was} is now {now}"] = None
        if old[-1] == "max active cycle points" and isinstance(entry, IniValue):
            entry = _as_runahead_limit(entry, source)
        if not _place(top, new, entry):
            raise DefinitionError(
                f"{was} is the older spelling of {now}, and both are used",
                source.origin(entry.index),
                f"keep only {now}",
            )


def _place(section: IniSection, path: SettingPath, entry: IniSection | IniValue) -> bool:
    for name in path[:-1]:
        child = section.setdefault(name, IniSection(entry.index))
        if not isinstance(child, IniSection):
            return False
        section = child
    present = section.get(path[-1])
    if (
        path == ("environment",)
        and isinstance(entry, IniSection)
        and isinstance(present, IniSection)
    ):
        # Parameter templates come first, so that the other variables can use them.
        entry.update(present)
    elif present is not None:
        return False
    section[path[-1]] = entry
    return True


def _as_runahead_limit(item: IniValue, source: Source) -> IniValue:
    try:
        count = INTEGER.parse(item.text)
    except DefinitionError as error:
        raise DefinitionError(error.message, source.origin(item.index)) from None
    return IniValue("" if count is None else f"P{count - 1}", item.index)


def _flatten_graph(tree: IniSection, changes: dict[str, None]) -> None:
    """`[[[P1D]]] graph = ...` is `P1D = ...`, and a bare `graph = ...` is `R1 = ...`."""
    graph = find(tree, ("scheduling", "graph"))
    if not isinstance(graph, IniSection):
        return
    entries = list(graph.items())
    graph.clear()
    for recurrence, entry in entries:
        if recurrence == "graph" and isinstance(entry, IniValue):
            recurrence = "R1"
            changes["a lone graph = ... is now R1 = ..."] = None
        elif isinstance(entry, IniSection) and entry.keys() <= {"graph"}:
            changes["[[[<recurrence>]]] graph = ... is now <recurrence> = ..."] = None
            if not entry:
                continue
            entry = entry["graph"]
        present = graph.get(recurrence)
        if isinstance(present, IniValue) and isinstance(entry, IniValue):
            entry = append_graph(present, entry)
        graph[recurrence] = entry


def _rename_events(tree: IniSection, changes: dict[str, None]) -> None:
    events = find(tree, ("scheduler", "events"))
    if not isinstance(events, IniSection):
        return
    for key in ("handler events", "mail events"):
        item = events.get(key)
        if (
            not isinstance(item, IniValue)
            or item.text.startswith(("'", '"'))
            or not item.text.isascii()
        ):
            continue
        names = TEXTS.parse(item.text)
        for name in names:
            if name in _WORKFLOW_EVENTS:
                changes[f'the event "{name}" is now "{_WORKFLOW_EVENTS[name]}"'] = None
        renamed = tuple(_WORKFLOW_EVENTS.get(name, name) for name in names)
        events[key] = IniValue(TEXTS.format(renamed), item.index)


def _subsections(entry: IniSection | IniValue | None) -> Iterator[IniSection]:
    if isinstance(entry, IniSection):
        yield from (child for child in entry.values() if isinstance(child, IniSection))
