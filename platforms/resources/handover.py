"""A platform follows a run to another machine, with its grants, drains and stops.

The other machine may be down or frozen, so its ledger is only ever read, from a copy:

1. Mark the platform as being handed over. From then on the other machine delivers no grant on it.
2. Copy that machine's ledger, and bring the platform's rows into this one.
3. Make the mark the owner's link.

A crash leaves the mark, and the next attempt goes on from step 2.
"""

from __future__ import annotations

import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from platforms.model import RunInfo
from platforms.resources import database, ownership
from platforms.resources.inventory import Inventory
from platforms.resources.layout import LedgerPaths
from platforms.resources.ledger import Ledger, PlatformRows
from platforms.resources.placement.placer import DrainState

_COPY_ATTEMPTS = 20


def follow(ledger: Ledger, run: RunInfo, platform: str, *, is_needed: bool, now: float) -> str:
    """Take the platform from a machine that the run has left. Returns what it waits for, if any.

    Unless it `is_needed`, it is taken only if the run holds a grant on it.
    """
    layout, left = ledger.layout, run.tenure.earlier_hosts
    machine = layout and ownership.owner(layout, platform)
    if layout is None or machine is None or machine not in left:
        return ""
    there = layout.of_machine(machine)
    rows = _read(there, platform)
    if rows is None or not (is_needed or run.workflow_id in rows.run_dirs):
        return ""
    if not (users := _users(rows, run, machine)):
        with ledger.transaction(now):
            if not ownership.begin_handover(layout, platform, machine, left):
                return ""
            # What that machine granted before the mark is in this copy.
            rows = _read(there, platform)
            if rows is None or (users := _users(rows, run, machine)):
                ownership.cancel_handover(layout, platform)
            else:
                ledger.take_in(platform, rows)
    if users:
        return f"platform {platform} is in use from {machine} by {users[0]}, until that run moves"
    # Only once the rows are committed.
    with ledger.transaction(now):
        ownership.finish_handover(layout, platform)
    return ""


def _users(rows: PlatformRows, run: RunInfo, machine: str) -> list[str]:
    """The runs that have requests on the platform, and may still have a scheduler there."""
    return sorted(
        name
        for name, run_dir in rows.run_dirs.items()
        if name != run.workflow_id and run.tenure.host_of(run_dir) in (machine, "")
    )


def _read(there: LedgerPaths, platform: str) -> PlatformRows | None:
    """None if that ledger cannot be read, as when it is on the machine's own disk."""
    with (
        suppress(OSError, sqlite3.Error, database.DamageError),
        tempfile.TemporaryDirectory(prefix="weir-") as folder,
    ):
        copy = Path(folder, there.database.name)
        if _copy_at_rest(there.database, copy):
            with closing(database.connect(copy)) as connection, database.decoding():
                return _rows(connection, platform)
    return None


def _copy_at_rest(path: Path, copy: Path) -> bool:
    """With its journal, by which SQLite recovers the copy."""

    def contents() -> dict[str, bytes]:
        found = {"": path.read_bytes()}
        for suffix in ("-journal", "-wal"):
            with suppress(FileNotFoundError):
                found[suffix] = Path(f"{path}{suffix}").read_bytes()
        return found

    for _ in range(_COPY_ATTEMPTS):
        if (parts := contents()) == contents():
            for suffix, data in parts.items():
                Path(f"{copy}{suffix}").write_bytes(data)
            return True
    return False


def _rows(connection: sqlite3.Connection, platform: str) -> PlatformRows:
    execute = connection.execute
    requests = map(database.decode_request, execute("SELECT * FROM requests"))
    ours = [request for request in requests if request.alloc.platform == platform]
    run_dirs = dict(execute("SELECT run, run_dir FROM runs"))
    bodies = execute("SELECT body FROM inventories WHERE platform = ?", (platform,))
    nodes = {node.name for (body,) in bodies for node in Inventory.from_json(platform, body).nodes}
    drains = {node: DrainState(*state) for node, *state in execute("SELECT * FROM drains")}
    return PlatformRows(
        [request for request in ours if request.grant],
        {request.run: run_dirs[request.run] for request in ours},
        {node: drains.get(node) for node in nodes},
        set(execute("SELECT * FROM stops WHERE platform = ?", (platform,))),
    )
