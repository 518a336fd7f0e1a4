"""`weir cycle-point`: date-time arithmetic for job scripts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from workflow.cycling.durations import DAY, Duration, parse_duration
from workflow.cycling.model import CyclingError
from workflow.cycling.written import WrittenPoint


@contextmanager
def _argument(name: str) -> Iterator[None]:
    """Bad input exits with 2, so that a script can tell it from the 1 of --equal."""
    try:
        yield
    except CyclingError as error:
        raise click.BadParameter(str(error), param_hint=name) from None


@click.command()
@click.argument("point", required=False, envvar="CYLC_TASK_CYCLE_POINT")
@click.option("--offset-hours", default=0, metavar="N", help="Add N hours; N may be negative.")
@click.option("--offset-days", default=0, metavar="N", help="Add N days.")
@click.option("--offset-months", default=0, metavar="N", help="Add N months.")
@click.option("--offset-years", default=0, metavar="N", help="Add N years.")
@click.option("--offset", metavar="DURATION", help="Add an ISO 8601 duration, such as -PT6H.")
@click.option(
    "--equal", metavar="POINT2", help="Exit with 0 if POINT, before offsets, is POINT2; else 1."
)
@click.option("--template", help="An ISO 8601 or strftime format, or a variable that holds one.")
@click.option("--time-zone", metavar="ZONE", help="Print in this zone (Z, +13:00) or form (+hh).")
@click.option(
    "--num-expanded-year-digits",
    "year_digits",
    type=click.IntRange(0, 7),
    default=0,
    metavar="N",
    help="Read and print years with a sign and N more digits.",
)
@click.option("--print-year", is_flag=True, help="Print only CCYY.")
@click.option("--print-month", is_flag=True, help="Print only MM.")
@click.option("--print-day", is_flag=True, help="Print only DD.")
@click.option("--print-hour", is_flag=True, help="Print only hh.")
@click.pass_context
def command(
    ctx: click.Context,
    point: str | None,
    offset_hours: int,
    offset_days: int,
    offset_months: int,
    offset_years: int,
    offset: str | None,
    equal: str | None,
    template: str | None,
    time_zone: str | None,
    year_digits: int,
    print_year: bool,
    print_month: bool,
    print_day: bool,
    print_hour: bool,
) -> None:
    """Offset, compare or reformat a Gregorian date-time.

    POINT defaults to $CYLC_TASK_CYCLE_POINT. The result is spelled as POINT is.

    \b
    Examples:
      weir cycle-point --offset-hours=6 20100823T1800Z
      weir cycle-point --offset=-P1M --template=obs-CCYY-MM.nc
      weir cycle-point 20100808T00 --template=obs-%Y%m%d%H.nc
    """
    if not point:
        ctx.fail("give a POINT, or set CYLC_TASK_CYCLE_POINT")
    year = "+XCCYY" if year_digits else "CCYY"
    parts = {year: print_year, "MM": print_month, "DD": print_day, "%H": print_hour}
    templates = [part for part, wanted in parts.items() if wanted]
    if template:
        templates.append(os.environ.get(template, template))
    if len(templates) > 1:
        ctx.fail("choose only one of --template and --print-year, -month, -day and -hour")

    with _argument("POINT"):
        result = WrittenPoint.read(point, year_digits)
    if equal is not None:
        with _argument("--equal"):
            ctx.exit(0 if WrittenPoint.read(equal, year_digits).point == result.point else 1)
    with _argument("--offset"):
        extra = Duration() if offset is None else parse_duration(offset)
    seconds = offset_days * DAY + offset_hours * 3600 + round(extra.seconds)
    result = result.plus(
        Duration(offset_years + extra.years, offset_months + extra.months, seconds)
    )
    if time_zone:
        with _argument("--time-zone"):
            result = result.in_zone(time_zone)
    print(result.format(*templates))
