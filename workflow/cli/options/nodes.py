"""What the commands about nodes and partitions share."""

from __future__ import annotations

import click

from platforms.model import Platform
from platforms.resources import hostlist
from platforms.resources.views import LedgerChange
from workflow.cli import output
from workflow.definition.site import load_site

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def site_platforms() -> list[Platform]:
    site = load_site()
    found = [site.platform("localhost"), *site.with_nodes()]
    return [platform for platform in found if isinstance(platform, Platform)]


def report_change(change: LedgerChange, as_json: bool, done: str, needless: str) -> None:
    if as_json:
        unchanged = [{"name": name, "reason": needless} for name in change.unchanged]
        output.print_json({"changed": change.changed, "unchanged": unchanged})
        return
    for names, word in ((change.changed, done), (change.unchanged, needless)):
        if names:
            print(output.safe_line(f"{hostlist.fold(names)}: {word}"))
