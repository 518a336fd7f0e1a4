"""What commands do to the ledger. None of it needs a scheduler, and all of it blocks.

`platforms` are those of the site file as it is now. While a scheduler uses the ledger they only
add platforms, because a changed inventory waits for `reload --global`.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from platforms.model import Platform
from platforms.resources import hostlist, ownership, report
from platforms.resources.errors import LedgerError
from platforms.resources.inventory import Inventory, is_placed, read_inventory
from platforms.resources.layout import LedgerPaths
from platforms.resources.ledger import Ledger
from platforms.resources.placement.placer import WHOLE_PLATFORM, DrainState
from platforms.resources.proof import has_vacated
from platforms.resources.views import LedgerChange, LedgerView


def view(run_root: Path, platforms: Iterable[Platform], only: str | None = None) -> LedgerView:
    layout = LedgerPaths(run_root)
    with _editing(layout, platforms) as ledger:
        ledger.reclaim()
    rows = report.node_rows(ledger.book, ledger.live)
    names = list(dict.fromkeys(row["platform"] for row in rows))
    if only is not None:
        _require(only, names, "no platform {} is placed by Weir")
        names = [only]
    owners = {name: ownership.owner(layout, name) for name in names}
    waiting = [r.alloc.platform for r in ledger.book.requests.values() if r.grant is None]
    return LedgerView(
        [row for row in rows if row["platform"] in names],
        report.double_bookings(ledger.book),
        {name: owner for name, owner in owners.items() if owner and owner != layout.machine},
        {name: waiting.count(name) for name in names},
    )


def drain(
    run_root: Path,
    platforms: Iterable[Platform],
    nodes: str,
    reason: str | None = None,
    deadline: float | None = None,
) -> LedgerChange:
    """Nodes that are drained already keep their reason and deadline, unless new ones are given."""
    with _editing(LedgerPaths(run_root), platforms) as ledger:
        names, before = _claim_nodes(ledger, nodes), ledger.book.drains
        after = dict(before)
        for name in names:
            old = before.get(name, DrainState(""))
            after[name] = DrainState(reason or old.reason, deadline or old.deadline)
        ledger.set_drains(after)
    return _change(names, {name for name in names if before.get(name) != after[name]})


def undrain(run_root: Path, platforms: Iterable[Platform], nodes: str) -> LedgerChange:
    with _editing(LedgerPaths(run_root), platforms) as ledger:
        names, before = _claim_nodes(ledger, nodes), ledger.book.drains
        changed = before.keys() & names
        ledger.set_drains({name: state for name, state in before.items() if name not in changed})
    return _change(names, changed)


def set_partition(
    run_root: Path, platforms: Iterable[Platform], target: str, stopped: bool
) -> LedgerChange:
    """`target` is PLATFORM or PLATFORM/PARTITION. Starting a platform starts all of it."""
    platform, slash, partition = target.partition("/")
    with _editing(LedgerPaths(run_root), platforms) as ledger:
        book = ledger.book
        placed = [name for name, placer in book.placers.items() if placer.inventory.nodes]
        _require(platform, placed, "no platform {} is placed by Weir")
        partitions = list(book.placers[platform].inventory.partitions)
        if slash:
            _require(partition, partitions, "that platform has no partition {}")
        _claim(ledger, platform)
        stops = set(book.stops)
        if stopped:
            stops.add((platform, partition))
        elif not slash:
            stops = {stop for stop in stops if stop[0] != platform}
        elif (platform, WHOLE_PLATFORM) in stops:
            raise LedgerError(f"all of {platform} is stopped; run: weir partition start {platform}")
        else:
            stops.discard((platform, partition))
        ledger.set_stops(stops)
    return _change([target], {target} if stops != book.stops else set())


def occupants(run_root: Path, run_dir: Path, workflow_id: str) -> list[str]:
    """The jobs of a stopped run that hold a grant, and are not known to have left it."""
    layout = LedgerPaths(run_root)
    if not layout.has_ledger():
        return []
    with _editing(layout, None) as ledger:
        ledger.drop_freed()
        requests = ledger.book.of_run(workflow_id)
    return [
        request.job
        for request in requests
        # A job is sent only after its grant has been bound to it.
        if request.job and request.grant
        if not has_vacated(str(run_dir), request.job, request.grant)
    ]


def other_owner(run_root: Path, platforms: Iterable[str]) -> str | None:
    """Another machine, if it has the ledger for one of these platforms."""
    layout = LedgerPaths(run_root)
    owners = (ownership.owner(layout, name) for name in platforms)
    return next((owner for owner in owners if owner not in (None, layout.machine)), None)


def free_run(run_root: Path, workflow_id: str) -> int:
    """Free all that a stopped run holds, whatever became of its jobs. Returns how many grants."""
    layout = LedgerPaths(run_root)
    if not layout.has_ledger():
        return 0
    with _editing(layout, None) as ledger:
        if workflow_id in ledger.live:
            raise LedgerError(f"{workflow_id} is running: stop it before freeing its resources")
        grants = ledger.book.of_run(workflow_id)
        for request in grants:
            ledger.remove(request)
        ledger.keep_revoked(workflow_id, ())
    return len(grants)


@contextmanager
def _editing(layout: LedgerPaths, platforms: Iterable[Platform] | None) -> Iterator[Ledger]:
    now = time.time()
    site = None if platforms is None else [read_inventory(p) for p in platforms if is_placed(p)]
    with closing(Ledger(layout)) as ledger, ledger.transaction(now):
        if site is not None:
            _adopt(ledger, site, now)
        yield ledger
        ledger.tidy()


def _adopt(ledger: Ledger, site: list[Inventory], now: float) -> None:
    known = {name for name, placer in ledger.book.placers.items() if placer.inventory.nodes}
    if ledger.live:
        site = [inventory for inventory in site if inventory.platform not in known]
    else:
        site = site + [Inventory(name) for name in known - {i.platform for i in site}]
    for inventory in site:
        # Looking at the ledger must not cost a write.
        if inventory != ledger.book.placer(inventory.platform).inventory:
            ledger.declare(inventory, now)
    ledger.refresh()


def _claim_nodes(ledger: Ledger, text: str) -> list[str]:
    names = hostlist.expand(text)
    rows = report.node_rows(ledger.book, ledger.live)
    known = {row["node"] for row in rows} | set(ledger.book.drains)
    if unknown := [name for name in names if name not in known]:
        there = hostlist.fold(known) or "none"
        raise LedgerError(f"no such node: {hostlist.fold(unknown)}; the nodes are {there}")
    named = set(names)
    for platform in sorted({row["platform"] for row in rows if row["node"] in named}):
        _claim(ledger, platform)
    return names


def _claim(ledger: Ledger, platform: str) -> None:
    if refusal := ledger.claim(platform):
        raise LedgerError(refusal)


def _require(name: str, known: list[str], message: str) -> None:
    if name not in known:
        raise LedgerError(f"{message.format(repr(name))}; there is: {', '.join(known) or 'none'}")


def _change(names: list[str], changed: set[str]) -> LedgerChange:
    return LedgerChange([n for n in names if n in changed], [n for n in names if n not in changed])
