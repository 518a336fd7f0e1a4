"""`weir import`, as a function."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from workflow.client.records import Record


@dataclass(frozen=True, kw_only=True)
class Copy(Record):
    install_target: str
    # `log/job`, `share`, `share/cycle` or `work`.
    folder: str
    bytes: int


@dataclass(frozen=True, kw_only=True)
class Import(Record):
    # The ID of the new run, and of Cylc's.
    workflow: str
    source: str
    cylc_version: str
    # How many tasks are in the pool, and how many jobs the run has had.
    tasks: int
    jobs: int
    # Of all the copies.
    bytes: int
    copies: tuple[Copy, ...]
    # What does not carry over.
    warnings: tuple[str, ...]
    dry_run: bool


def import_cylc(
    cylc_id: str,
    name: str | None,
    data: bool,
    dry_run: bool,
    progress: Callable[[int, int], object] | None,
) -> Import:
    from workflow.importing.steps import import_run

    outcome = import_run(cylc_id, name, data, dry_run, progress or (lambda done, total: None))
    copies = tuple(
        Copy(install_target=target.name, folder=part.name, bytes=part.bytes)
        for target in outcome.survey.targets
        for part in target.parts
    )
    return Import(
        workflow=outcome.run.id,
        source=outcome.source.run.id,
        cylc_version=outcome.source.state.parameters.version,
        tasks=sum(row.in_pool for row in outcome.changes.tasks),
        jobs=len(outcome.changes.jobs),
        bytes=sum(each.bytes for each in copies),
        copies=copies,
        warnings=tuple(outcome.warnings),
        dry_run=dry_run,
    )
