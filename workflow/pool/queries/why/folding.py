"""Lists of tasks in which those of one parameter share an entry, as in `1/member<m>`."""

from collections.abc import Iterable

from workflow.base.ids import TaskId
from workflow.pool.model.graph import Graph

# Fewer than this read better by their own names.
_LEAST_FOLDED = 3


def folded(graph: Graph, tasks: Iterable[tuple[TaskId, str]]) -> dict[str, int]:
    """Each task comes with the text to follow it. Each entry has how many it stands for."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    for (cycle, name), suffix in tasks:
        stem = graph.definition.name_origins.pattern_of(name)
        groups.setdefault((cycle, stem, suffix), []).append(name)
    entries = {}
    for (cycle, stem, suffix), names in groups.items():
        if len(names) >= _LEAST_FOLDED:
            entries[f"{cycle}/{stem}{suffix}"] = len(names)
        else:
            entries |= {f"{cycle}/{name}{suffix}": 1 for name in names}
    return entries


def with_counts(entries: dict[str, int]) -> list[str]:
    return [entry if count == 1 else f"{count:,} of {entry}" for entry, count in entries.items()]
