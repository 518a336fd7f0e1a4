"""The Slurm allocations of runs. None of it needs a scheduler."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from platforms.allocations import views
from platforms.allocations.record import AllocationRecord
from platforms.allocations.views import Unreadable
from platforms.settings import AllocationSettings
from platforms.wording import utc_text
from workflow.client.records import Record
from workflow.rundir.contact import live_contact
from workflow.rundir.locate import all_runs
from workflow.rundir.paths import RunDir, run_root

if TYPE_CHECKING:
    from platforms.resources.views import LedgerView


@dataclass(frozen=True)
class Allocation(Record):
    """As `weir allocations --json` prints it. Times are in seconds since the epoch."""

    workflow: str
    platform: str
    # Counts from 1 in each run.
    number: int
    # Slurm's job ID, once it has one.
    runner_id: str | None
    # `submitting`, `queued`, `starting`, `running`, `leaving` or `ended`. If its record cannot be
    # read, it is `unknown`, and only `workflow`, `number`, `reason` and `live` say anything.
    state: str
    # Slurm's reason for a wait, a trouble, or how it ended.
    reason: str | None
    # Unless it left in good order: `cancel`, `timelimit`, `preempted`, `node-failure` and so on.
    cause: str | None
    nodes: list[str]
    cores: int
    free_cores: int
    asked_at: float
    started_at: float | None
    ends_at: float | None
    ended_at: float | None
    # Those that hold cores now.
    jobs: list[str]
    jobs_run: int
    # From 0 to 1: the share of its core time in which jobs ran.
    used: float | None
    # If not, all of this is as the run's last scheduler left it.
    live: bool

    @property
    def summary(self) -> str:
        """As in `allocation 8841 on packed is queued (Priority)`."""
        text = f"allocation {self.runner_id or f'#{self.number}'}"
        text += f" on {self.platform}" if self.platform else ""
        text += " has ended" if self.ended_at else f" is {self.state}"
        text += f" ({self.reason})" if self.reason else ""
        text += f" until {utc_text(self.ends_at)}" if self.ends_at and not self.ended_at else ""
        return text + ("" if self.used is None else f", {self.used:.0%} used")


def allocations(platform: str | None = None, *, ended: bool = False) -> list[Allocation]:
    """Of all runs. Those that have ended are left out unless asked for."""
    found = (each for run in all_runs() for each in allocations_of(run, ended=ended))
    return [each for each in found if platform in (None, each.platform) or not each.platform]


def allocations_of(run: RunDir, *, ended: bool = False) -> list[Allocation]:
    now = time.time()
    return [_describe(run, record, live, now) for record, live in _records(run, now, ended)]


def view_resources(only: str | None = None) -> LedgerView:
    """The ledger's nodes, and those of all runs' allocations."""
    from platforms.model import Platform
    from platforms.resources import admin
    from platforms.resources.views import LedgerView
    from workflow.definition.site import load_site

    site, now = load_site(), time.time()
    named = site.platform(only) if only else None
    if isinstance(named, Platform) and named.config.allocations:
        view = LedgerView([], [], {}, {})
    else:
        view = admin.view(run_root(), site.in_ledger(), only)
    rows, faults = list(view.nodes), list(view.double_bookings)
    for run in all_runs():
        for record, live in _records(run, now, ended=False):
            if isinstance(record, AllocationRecord) and only in (None, record.platform):
                rows += views.node_rows(run.id, record, live=live)
                faults += views.double_bookings(run.id, record)
    return replace(view, nodes=rows, double_bookings=faults)


def _records(
    run: RunDir, now: float, ended: bool
) -> Iterator[tuple[AllocationRecord | Unreadable, bool]]:
    if views.has_records(run.path):
        live = live_contact(run) is not None
        for record in views.read_records(run.path, now, ended=ended, live=live):
            yield record, live


def _describe(
    run: RunDir, record: AllocationRecord | Unreadable, live: bool, now: float
) -> Allocation:
    if isinstance(record, Unreadable):
        blank = AllocationRecord(record.number, "", AllocationSettings(), 0.0, reason=record.reason)
        return replace(_describe(run, blank, live, now), state="unknown")
    cores = sum(len(node.cores) for node in record.nodes)
    held = sum(len(share.cores) for shares in record.holders.values() for share in shares)
    return Allocation(
        run.id,
        record.platform,
        record.number,
        record.runner_id or None,
        str(record.state),
        record.reason or next(iter(record.closed_nodes.values()), None),
        str(record.cause) or None,
        [node.node for node in record.nodes],
        cores,
        0 if record.ended_at else cores - held,
        record.asked_at,
        record.started_at,
        record.ends_at,
        record.ended_at,
        list(record.holders),
        record.jobs_run,
        views.share_used(record, now),
        live,
    )
