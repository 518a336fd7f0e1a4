"""What the commands about nodes and partitions share."""

from __future__ import annotations

from platforms.resources import hostlist
from platforms.resources.views import LedgerChange
from workflow.cli import output


def report_change(change: LedgerChange, as_json: bool, done: str, needless: str) -> None:
    if as_json:
        unchanged = [{"name": name, "reason": needless} for name in change.unchanged]
        output.print_json({"changed": change.changed, "unchanged": unchanged})
        return
    for names, word in ((change.changed, done), (change.unchanged, needless)):
        if names:
            print(output.safe_line(f"{hostlist.fold(names)}: {word}"))
