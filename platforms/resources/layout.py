"""Where a machine's ledger lives under the run root."""

from __future__ import annotations

import os
from pathlib import Path


class LedgerPaths:
    def __init__(self, run_root: Path, machine: str | None = None) -> None:
        self._run_root = run_root
        self.machine = machine or os.uname().nodename
        self.owners = run_root / ".ledger" / "owners"
        self.freed = run_root / ".ledger" / "freed" / self.machine
        self.folder = run_root / ".ledger" / "machines" / self.machine
        self.database = self.folder / "ledger.db"

    def of_machine(self, machine: str) -> LedgerPaths:
        return LedgerPaths(self._run_root, machine)

    def has_ledger(self) -> bool:
        return os.path.exists(self.database)

    def is_full(self) -> bool:
        try:
            space = os.statvfs(self.folder)
        except OSError:
            return False
        return space.f_blocks > 0 and space.f_bavail == 0
