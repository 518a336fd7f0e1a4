"""`[scheduler][run hosts]`: which host a scheduler starts on, and whether it must leave its own."""

from __future__ import annotations

import random
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.definition.settings.site import RunHosts
from workflow.definition.site import Site, load_site, site_from_text
from workflow.revival.ranking import score
from workflow.rundir.contact import this_host
from workflow.rundir.paths import run_root

HERE = "localhost"


class Report(NamedTuple):
    """What a host says of itself."""

    # As its kernel names it.
    machine: str
    score: tuple[float, ...]


class Sentence(NamedTuple):
    """What the site files say to a scheduler on a condemned host."""

    # Written with `!`: stop, and do not restart.
    is_forced: bool
    most_delay_seconds: float = 0.0
    # Why no other host can take it.
    obstacle: str = ""


def usable_site() -> Site:
    """A mistake in a site file must not keep a run from coming back with its stored definition."""
    try:
        return load_site()
    except (WeirError, OSError):
        return site_from_text("")


def is_same_host(one: str, other: str) -> bool:
    """A name with no domain stands for that name in any."""
    short, long = sorted((one.lower(), other.lower()), key=len)
    return short in (long, long.partition(".")[0])


def is_here(host: str) -> bool:
    return host.partition(".")[0] == HERE or is_same_host(host, this_host())


def condemnations(settings: RunHosts, host: str) -> list[str]:
    """The entries that name the host. `localhost` names none, since every host would obey it."""
    name = this_host() if is_here(host) else host
    return [entry for entry in settings.condemned if is_same_host(entry.removesuffix("!"), name)]


def refuse_if_condemned(settings: RunHosts, host: str) -> None:
    if condemnations(settings, host):
        raise WeirError(
            f"{this_host() if is_here(host) else host} is condemned,"
            " in [scheduler][run hosts] of global.cylc\n  play the run on another host"
        )


def choose_host(site: Site, asked: str | None = None) -> str:
    """`HERE`, or the name by which to log in. Raises WeirError if no host will do."""
    settings = site.scheduler.run_hosts
    if asked or not settings.available:
        host = asked or HERE
        refuse_if_condemned(settings, host)
    else:
        host = _best_of(_reports(site))
    return HERE if is_here(host) else host


def sentence() -> Sentence | None:
    """None unless this host is condemned, by the site files as they now are."""
    site = load_site()
    settings = site.scheduler.run_hosts
    if not (entries := condemnations(settings, HERE)):
        return None
    if any(entry.endswith("!") for entry in entries):
        return Sentence(is_forced=True)
    try:
        if not settings.available:
            raise WeirError("[scheduler][run hosts]available lists no host")
        choose_host(site)
    except WeirError as error:
        return Sentence(False, obstacle=str(error))
    return Sentence(False, site.scheduler.auto_restart_delay or 0.0)


def _report(settings: RunHosts) -> Report:
    # It may be available under one name, and condemned under its own.
    if condemnations(settings, HERE):
        raise WeirError("it is condemned")
    return Report(this_host(), score(settings.ranking or ""))


def _reports(site: Site) -> dict[str, Report]:
    """Of the available hosts that answer and will do, in their order."""
    import asyncio

    from workflow.revival.remote import call_on, wait_for

    settings, login = site.scheduler.run_hosts, site.platform("localhost")

    async def ask(host: str) -> Report | WeirError:
        if condemnations(settings, host):
            return WeirError("it is condemned")
        call, seconds = partial(_report, settings), settings.process_check_timeout
        return await call_on(login, HERE if is_here(host) else host, call, seconds)

    async def ask_all() -> Sequence[Report | WeirError]:
        return await asyncio.gather(*map(ask, settings.available))

    answers = dict(zip(settings.available, wait_for(ask_all()), strict=True))
    if reports := {host: each for host, each in answers.items() if isinstance(each, Report)}:
        return reports
    problems = [f"{host}: {str(why).removeprefix(f'{host}: ')}" for host, why in answers.items()]
    heading = "no host of [scheduler][run hosts]available can take a scheduler"
    raise WeirError("\n  ".join([heading, *problems]))


def _best_of(reports: dict[str, Report]) -> str:
    """One machine at a time uses a platform that Weir places, so such runs are kept together."""
    from platforms.resources.layout import LedgerPaths
    from platforms.resources.ownership import all_owners

    if owners := all_owners(LedgerPaths(run_root())):
        owning = [host for host, report in reports.items() if report.machine in owners]
        return (owning or list(reports))[0]
    lowest = min(report.score for report in reports.values())
    return random.choice([host for host, report in reports.items() if report.score == lowest])
