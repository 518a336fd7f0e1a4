"""What timeline.js paints."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from workflow.base.states import RunMode
from workflow.report.critical import PathStep
from workflow.report.markup import shown
from workflow.report.timings import Timing


def timeline_data(
    drawn: Sequence[Timing], path: Iterable[PathStep], start: float, end: float
) -> dict[str, object]:
    """Each job is a list, and texts that repeat are numbered, to keep the page small."""
    critical = {job.id for job in drawn}.intersection(step.job for step in path)
    # When the first job of each was prepared.
    cycles: dict[str, float] = {}
    tasks: dict[str, int] = {}
    texts: dict[str, int] = {}
    jobs = []
    for job in drawn:
        row = job.row
        cycles.setdefault(row.cycle, round(job.prepared - start, 3))
        is_skipped = row.mode == RunMode.SKIP and not job.has_failed
        words = (
            "skipped" if is_skipped else row.state,
            row.host or row.platform or "",
            shown(row.note or ""),
        )
        jobs.append(
            [
                tasks.setdefault(job.task, len(tasks)),
                row.submit,
                *(round(t - start, 3) for t in (job.ready, job.prepared, job.started, job.ended)),
                *(texts.setdefault(text, len(texts)) for text in words),
                int(job.id in critical),
            ]
        )
    axis = {"start": start, "length": end - start, "cycles": [*cycles.items()]}
    return {**axis, "tasks": [*tasks], "texts": [*texts], "jobs": jobs}
