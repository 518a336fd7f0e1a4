"""`weir platforms`."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from platforms.model import Platform, PlatformGroup
from workflow.base.errors import WeirError
from workflow.cli import output
from workflow.cli.options.request import Seconds, json_option
from workflow.definition.site import Site, load_site
from workflow.rundir.paths import run_root
from workflow.rundir.root_name import site_root_name

if TYPE_CHECKING:
    from platforms.diagnosis import HostCheck

_COLORS = {"ok": "green", "warning": "yellow", "failed": "red"}
# A dot is taken as itself: `login.example.org` names one host.
_PATTERN_MARKS = re.compile(r"[][\\*+?|(){}^$]")
_LOGINS_AT_ONCE = 8


@click.command()
@click.argument("names", metavar="[PLATFORM]...", nargs=-1)
@click.option("--check", is_flag=True, help="Log in to each host; say what works and what to fix.")
@click.option(
    "--timeout",
    type=Seconds(allow_zero=False),
    default=60.0,
    help="With --check, how long to wait for each host. Default: 60.",
)
@json_option
def command(names: tuple[str, ...], check: bool, timeout: float, as_json: bool) -> None:
    """List the site's platforms and platform groups, or check them.

    The check tries the login, bash, coreutils, the clock, the folders that runs need and the batch
    system. It submits no job, and exits 1 if anything fails.

    \b
    Examples:
      weir platforms
      weir platforms --check
      weir platforms --check hpc node07   # node07 may match a name pattern
    """
    site = load_site()
    output.warn_of_definition(site.warnings)
    chosen = [_find(site, name) for name in names or site.platform_names()]
    if check:
        _check(_members(site, chosen), timeout, as_json)
    elif as_json:
        output.print_json([_describe(each) for each in chosen], indent=4)
    else:
        _print_table(chosen)


def _find(site: Site, name: str) -> Platform | PlatformGroup:
    if found := site.platform(name):
        return found
    from difflib import get_close_matches

    nearest = get_close_matches(name, site.platform_names(), n=1)
    hint = f'did you mean "{nearest[0]}"?' if nearest else "`weir platforms` lists them"
    raise WeirError(f'no platform "{name}" in global.cylc\n  {hint}')


def _describe(found: Platform | PlatformGroup) -> dict[str, Any]:
    if isinstance(found, PlatformGroup):
        return {"name": found.name, "platforms": found.platforms}
    return {
        "name": found.name,
        "job_runner": found.job_runner,
        "install_target": found.install_target,
        "hosts": found.hosts,
    }


def _print_table(chosen: Iterable[Platform | PlatformGroup]) -> None:
    rows = [("PLATFORM", "RUNNER", "INSTALL TARGET", "HOSTS")]
    for each in chosen:
        if isinstance(each, PlatformGroup):
            rows.append((each.name, "-", "-", f"group of {', '.join(each.platforms)}"))
        else:
            rows.append((each.name, each.job_runner, each.install_target, ", ".join(each.hosts)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(output.safe_line("  ".join(map(str.ljust, row, widths)).rstrip()))


def _members(site: Site, chosen: Iterable[Platform | PlatformGroup]) -> list[Platform]:
    platforms = {}
    for each in chosen:
        for name in each.platforms if isinstance(each, PlatformGroup) else [each.name]:
            member = _find(site, name)
            if isinstance(member, PlatformGroup):
                raise WeirError(f'the group "{each.name}" holds another group, "{name}"')
            platforms[name] = member
    return list(platforms.values())


def _check(platforms: list[Platform], timeout: float, as_json: bool) -> None:
    import asyncio

    hosts = []
    for platform in platforms:
        if any(map(_PATTERN_MARKS.search, platform.hosts)):
            output.info(f"not checked: {platform.name} is a pattern; give a name that matches it")
        else:
            hosts += [(platform, host) for host in platform.hosts]
    results = asyncio.run(_diagnose_all(hosts, timeout, show=not as_json))
    if as_json:
        output.print_json(results, indent=4)
    if not all(result["ok"] for result in results):
        sys.exit(1)


async def _diagnose_all(
    hosts: list[tuple[Platform, str]], timeout: float, *, show: bool
) -> list[dict[str, Any]]:
    import asyncio

    from platforms.diagnosis import diagnose

    turns = asyncio.Semaphore(_LOGINS_AT_ONCE)

    async def visit(platform: Platform, host: str) -> dict[str, Any]:
        async with turns:
            findings = await diagnose(platform, host, run_root(), timeout, site_root_name())
        if show:
            _print_findings(f"{platform.name} at {host}", findings)
        return {
            "platform": platform.name,
            "host": host,
            "ok": all(finding.verdict != "failed" for finding in findings),
            "checks": [finding._asdict() for finding in findings],
        }

    return await asyncio.gather(*(visit(platform, host) for platform, host in hosts))


def _print_findings(heading: str, findings: list[HostCheck]) -> None:
    print(output.paint(output.safe_line(heading), bold=True))
    for check, verdict, text in findings:
        mark = output.paint(f"{verdict:7}", _COLORS[verdict])
        print(f"  {mark} {check:6} {output.safe_line(text)}", flush=True)
