"""The workflow's calendar and its special points, from `[scheduling]` and the command line."""

import re
import time
from typing import NamedTuple

from workflow.cycling.factory import make_cycling
from workflow.cycling.model import Cycling, Interval, Point
from workflow.cycling.zones import literal_zone, other_zone_in, parse_zone
from workflow.definition import limits
from workflow.definition.document import Document
from workflow.definition.errors import DefinitionError, describe, located
from workflow.definition.options import LoadOptions
from workflow.definition.run_settings import RunSettings
from workflow.definition.settings.scheduler import SchedulerSettings

INITIAL = "initial cycle point"
FINAL = "final cycle point"


class Timeline(NamedTuple):
    cycling: Cycling
    initial: Point
    final: Point | None
    stop: Point | None
    hold: Point | None
    runahead_limit: int | Interval


def read_timeline(
    document: Document, run: RunSettings, options: LoadOptions, warnings: list[str]
) -> Timeline:
    scheduling = run.values["scheduling"]
    mode = scheduling["cycling mode"]
    initial_text = options.initial_point or scheduling[INITIAL]
    final_text = options.final_point or scheduling[FINAL]
    if _runs_once(document) and initial_text in (None, "", "1"):
        mode, initial_text, final_text = "integer", "1", final_text or "1"
    elif mode == "integer":
        initial_text = initial_text or "1"
    if not initial_text:
        raise DefinitionError(
            "this workflow needs an initial cycle point",
            document.origin(("scheduling",)),
            'set "[scheduling]initial cycle point", give --icp, or set "cycling mode = integer"',
        )
    cycling = _cycling(document, mode, run.scheduler, options, warnings)
    now = time.time() if options.now is None else options.now

    def point(key: str, text: str, base: Point | None, given: bool = False) -> Point:
        with located(lambda: None if given else document.origin(("scheduling", key))):
            resolved = cycling.resolve_point(str(text), base, now)
            _check_constraints(key, resolved, scheduling.get(f"{key} constraints"), cycling)
            return resolved

    initial = point(INITIAL, initial_text, None, bool(options.initial_point))
    final = point(FINAL, final_text, initial, bool(options.final_point)) if final_text else None
    if final is not None and final < initial:
        raise DefinitionError(
            f"the final cycle point {cycling.format_point(final)} is before "
            f"the initial cycle point {cycling.format_point(initial)}",
            None if options.final_point else document.origin(("scheduling", FINAL)),
        )
    if cycling.time_zone and (point_format := run.scheduler.cycle_point_format):
        written = [initial_text, final_text or "", *document.settings["scheduling"]["graph"]]
        if difference := _zone_difference(point_format, cycling.time_zone, written):
            problem, hint = difference
            first = cycling.format_point(initial)
            message = f"Cylc would run other cycle points than these, which start at {first}"
            origin = document.origin(("scheduler", "cycle point format"))
            warnings.append(describe(f"{message}: {problem}", origin, hint))
    stop, hold = (
        point(key, scheduling[key], initial) if scheduling[key] else None
        for key in ("stop after cycle point", "hold after cycle point")
    )
    if stop is not None and final is not None and stop > final:
        warnings.append(
            f"the stop point {cycling.format_point(stop)} has no effect: "
            f"it is after the final cycle point {cycling.format_point(final)}"
        )
        stop = None
    with located(document.origin, ("scheduling", "runahead limit")):
        limit = _runahead_limit(str(scheduling["runahead limit"]), cycling)
        if final is None and isinstance(limit, int) and limit > limits.ENDLESS_RUNAHEAD:
            raise limits.runahead_exceeded()
    return Timeline(cycling, initial, final, stop, hold, limit)


def _runs_once(document: Document) -> bool:
    """A workflow that says nothing about cycling has the one integer point 1."""
    written = document.settings["scheduling"]
    return not written.get("cycling mode") and all(
        heading in ("R1", "1") for heading in written["graph"]
    )


def _cycling(
    document: Document,
    mode: str,
    scheduler: SchedulerSettings,
    options: LoadOptions,
    warnings: list[str],
) -> Cycling:
    written_zone = scheduler.cycle_point_time_zone
    if scheduler.utc_mode and written_zone not in (None, "Z"):
        warnings.append(f'"cycle point time zone = {written_zone}" overrides "UTC mode = True"')
    zone = written_zone or options.time_zone or "Z"
    digits_key = "cycle point num expanded year digits"
    digits = scheduler.cycle_point_num_expanded_year_digits
    # One more setting each time, so that an error points at the right one.
    with located(document.origin, ("scheduler", "cycle point time zone")):
        cycling = make_cycling(mode, zone)
    if digits:
        with located(document.origin, ("scheduler", digits_key)):
            cycling = make_cycling(mode, zone, None, digits)
    if point_format := scheduler.cycle_point_format:
        with located(document.origin, ("scheduler", "cycle point format")):
            cycling = make_cycling(mode, zone, point_format, digits)
    return cycling


def _zone_difference(point_format: str, zone: str, written: list[str]) -> tuple[str, str] | None:
    """Where Cylc prints a point on one clock and reads it back on another: why, and what to do."""
    literal = literal_zone(point_format)
    if literal and "%" in point_format and parse_zone(literal) != parse_zone(zone):
        return (
            f'it reads the "{literal}" of the format as a zone, and Weir as plain text',
            f"write the format like CCYYMMDDThhmm{literal}, or set the time zone to {literal}",
        )
    for text in written if "%" in point_format or not literal else ():
        if other := other_zone_in(str(text), zone):
            return (
                f'with a custom format it leaves "{text}" in its own zone, '
                f"and Weir converts it to {zone}",
                f'write it without "{other}", as a time in the zone {zone}',
            )
    return None


def _check_constraints(
    key: str, point: Point, constraints: tuple[str, ...] | None, cycling: Cycling
) -> None:
    if constraints and all(cycling.resolve_point(text, point) != point for text in constraints):
        raise DefinitionError(
            f"the {key} {cycling.format_point(point)} meets none of its constraints",
            hint=f"they are {', '.join(constraints)}",
        )


def _runahead_limit(text: str, cycling: Cycling) -> int | Interval:
    if re.fullmatch(r"P[0-9]{1,18}", text):
        return int(text[1:])
    if cycling.mode != "integer":
        # A bare number is the old way to give hours.
        span = cycling.parse_interval(f"PT{text}H" if text.isdigit() else text)
        if span.nominal >= 0:
            return span
    raise DefinitionError(
        f'"{text}" is not a runahead limit for {cycling.mode} cycling',
        hint='give a number of cycles, as in "P4"',
    )
