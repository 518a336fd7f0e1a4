"""A plan as it is shown before a reload. It is apart from `planning`, which imports the parser."""

from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from workflow.client.records import Plan


class Preview(NamedTuple):
    plan: Plan
    # What a reinstall would do, as in `send bin/model`.
    files: list[str]

    @property
    def digest(self) -> str:
        """More tasks may become stale at any moment, which does not make it another plan."""
        agreed = replace(self.plan, stale=(), rerun=None), self.files
        return sha256(ascii(agreed).encode()).hexdigest()[:32]
