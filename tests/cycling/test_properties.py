"""Seeded checks of what must hold for any input."""

import contextlib
import datetime
import random

import pytest
from metomi.isodatetime import data

from workflow.cycling.calendars import Calendar
from workflow.cycling.durations import DAY, parse_seconds
from workflow.cycling.factory import make_cycling
from workflow.cycling.model import CyclingError

MODES = ["gregorian", "360day", "365day", "366day"]
INTERVALS = ["PT18H", "P1D", "P3D", "P2W", "P1M", "P2M", "P1M1D", "P1Y"]
ANCHORS = ["^", "T06", "W-1T00", "01T00", "-P40D", "+P1M", "$-P9D", "19991030"]
PIECES = [
    *"RPTWYMDHSZ/!^$()+-,;:.0123 %{é²",
    *["R1", "R/", "P1D", "P1M", "P1", "T00", "2000", "0101", "min(", "next(", "now", "9" * 12],
]


def any_recurrence(chance):
    count = chance.choice(["R", "R", "R1", "R4", "R30"])
    parts = [chance.choice(ANCHORS), chance.choice(INTERVALS)]
    chance.shuffle(parts)
    return "/".join([count, *parts])


@pytest.mark.parametrize("mode", MODES)
def test_the_queries_of_a_sequence_agree(mode):
    chance = random.Random(mode)
    cycling = make_cycling(mode, "+0530")
    initial, final = cycling.parse_point("20000130"), cycling.parse_point("20000701")
    grid = range(initial - DAY, final + DAY, DAY // 4)
    for _ in range(30):
        excluded = ",".join(any_recurrence(chance) for _ in range(chance.randrange(3)))
        text = any_recurrence(chance) + (f"!({excluded})" if excluded else "")
        sequence = cycling.parse_sequence(text, initial, final)
        members = [point for point in grid if point in sequence]
        assert all(initial <= point <= final for point in members), text
        for point in chance.sample(grid, 20) + members[:3] + members[-3:]:
            later = next((each for each in members if each > point), None)
            earlier = max((each for each in members if each < point), default=None)
            assert sequence.next_after(point) == later, text
            assert sequence.previous_before(point) == earlier, text
            assert sequence.first_from(point) == (point if point in members else later), text


def test_leaping_over_exclusions_skips_no_point():
    chance = random.Random(1)
    cycling = make_cycling("integer")
    for _ in range(200):
        runs = [
            (chance.randint(1, 300), chance.randint(1, 40), chance.randint(1, 3)) for _ in range(4)
        ]
        text = "P1!(" + ",".join("R{}/{}/P{}".format(*run) for run in runs) + ")"
        excluded = {start + index * step for count, start, step in runs for index in range(count)}
        kept = sorted(set(range(1, 1001)) - excluded)
        sequence = cycling.parse_sequence(text, 1, 1000)
        point = chance.randint(1, 300)
        assert sequence.next_after(point) == min(each for each in kept if each > point)
        before = max((each for each in kept if each < point), default=None)
        assert sequence.previous_before(point) == before


@pytest.mark.parametrize(("start", "step"), [("20000229", "P4Y"), ("20000131", "P1Y2M")])
def test_a_far_monthly_point_is_the_one_reached_step_by_step(start, step):
    cycling = make_cycling("gregorian")
    point = cycling.parse_point(start)
    sequence = cycling.parse_sequence(step, point, None)
    for _ in range(900):
        point = cycling.parse_interval(step).after(point)
    assert sequence.first_from(point - 5 * DAY) == point


def test_gregorian_dates_match_the_standard_library():
    calendar, chance = Calendar("gregorian"), random.Random(2)
    for _ in range(3000):
        days = chance.randint(-719000, 2900000)
        date = datetime.date(1970, 1, 1) + datetime.timedelta(days)
        assert calendar.date(days) == (date.year, date.month, date.day)
        assert calendar.days(date.year, date.month, date.day) == days
        assert calendar.week_date(days) == tuple(date.isocalendar())


@pytest.mark.parametrize("mode", MODES)
def test_adding_months_matches_isodatetime(mode):
    calendar, chance = Calendar(mode), random.Random(mode)
    data.CALENDAR.set_mode(mode)
    try:
        for _ in range(300):
            year, month = chance.randint(1890, 2110), chance.randint(1, 12)
            day = calendar.month_days(year, month) - chance.randrange(3)
            years, months = chance.randint(-5, 5), chance.randint(-30, 30)
            start = data.TimePoint(year=year, month_of_year=month, day_of_month=day)
            expected = (start + data.Duration(years=years, months=months)).get_calendar_date()
            shifted = calendar.shift(calendar.days(year, month, day) * DAY, years, months)
            assert calendar.date(shifted // DAY) == expected
    finally:
        data.CALENDAR.set_mode("gregorian")


@pytest.mark.parametrize("mode", ["integer", "gregorian", "360day"])
def test_garbage_raises_nothing_but_cycling_errors(mode):
    chance = random.Random(mode)
    cycling = make_cycling(mode)
    start, end = cycling.parse_point("2000"), cycling.parse_point("2001")
    readers = [
        parse_seconds,
        cycling.parse_point,
        cycling.parse_interval,
        lambda text: cycling.resolve_point(text, start, 0.0),
        lambda text: cycling.resolve_point(text, None, 0.0),
        lambda text: cycling.parse_offset(text, start, None).upstream(start),
        lambda text: cycling.parse_sequence(text, start, end).first_from(start),
        lambda text: make_cycling(mode, point_format=text),
        lambda text: make_cycling(mode, time_zone=text),
    ]
    accepted = 0
    for _ in range(1000):
        text = "".join(chance.choices(PIECES, k=chance.randint(0, 5)))
        for read in readers:
            with contextlib.suppress(CyclingError):
                read(text)
                accepted += 1
    assert 0 < accepted < 3000
