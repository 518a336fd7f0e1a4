"""Tracing offsets back and finding gaps, each against trying every point."""

import random

import pytest

from workflow.cycling.factory import make_cycling
from workflow.cycling.model import CyclingError, points_of
from workflow.cycling.offsets import downstream, looking_ahead, looking_before

DAY = 86400
CALENDARS = ("gregorian", "360day", "365day", "366day")
ZONES = ("Z", "+13", "-0530")
ORIGINS = ("", "", "", "T00", "T06", "T0330Z", "01T00", "30T12", "W-1T00")
TERMS = ("-P1M", "+P1M", "-P2M", "-P1Y", "+P1Y", "-P1Y1M", "-P1M1D", "+P1MT6H", "-PT7H", "+P3D")
FORMATS = ((None, "PT6H"), (None, "PT13H"), ("%Y%m%d", "P1D"), ("%Y%m", "P1M"), (None, "P1M1D"))


@pytest.mark.parametrize("seed", range(120))
def test_an_offset_is_traced_back_to_exactly_the_points_that_use_it(seed):
    chance = random.Random(seed)
    point_format, step = chance.choice(FORMATS)
    cycling = make_cycling(chance.choice(CALENDARS), chance.choice(ZONES), point_format)
    initial = cycling.parse_point(f"{chance.choice((1900, 2000, 2023, 2024))}-01-20")
    final = initial + (1500 if step.startswith("P1M") else 110) * DAY
    sequence = cycling.parse_sequence(step, initial, final)
    origin = chance.choice(ORIGINS)
    text = origin + "".join(chance.choices(TERMS, k=chance.randint(not origin, 3)))
    offset = cycling.parse_offset(text, initial, final)
    users = {}
    for point in points_of(sequence, initial):
        users.setdefault(offset.upstream(point), []).append(point)
    for upstream in (*users, *chance.choices(range(initial, final, 3600), k=10)):
        assert list(downstream(offset, upstream, sequence)) == users.get(upstream, []), text
    for horizon in chance.choices(list(users), k=3):
        spans, gaps = looking_before(offset, horizon), looking_ahead(offset, horizon)
        for upstream, points in users.items():
            for point in points:
                assert any(a <= point <= b for a, b in spans) == (upstream < horizon), text
                assert any(a <= point <= b for a, b in gaps) == (point < horizon <= upstream), text


RECURRENCES = (
    *("PT6H", "PT12H", "T06", "T18", "P1D", "P2D", "P3D", "+P1D/P2D", "P1M", "P3M", "15T00"),
    *("P1M1D", "R40/PT6H", "R/+P50D/PT6H", "R/+P90D/P1D", "R1", "R1/+P70D", "R/20000131T00/P1M"),
)


@pytest.mark.parametrize("seed", range(150))
def test_a_search_finds_the_first_point_that_no_cover_has(seed):
    chance = random.Random(seed)
    cycling = make_cycling(chance.choice(CALENDARS[::3]))
    initial = cycling.parse_point("2000")
    final = initial + 400 * DAY

    def sequence():
        text, excluded = (
            chance.choice(RECURRENCES),
            chance.sample(RECURRENCES, chance.randint(0, 2)),
        )
        text += f" ! ({', '.join(excluded)})" if excluded else ""
        return cycling.parse_sequence(text, initial, final)

    wanted, covers = sequence(), [sequence() for _ in range(chance.randint(0, 4))]
    own = [point for point in range(initial, final + 1, DAY // 4) if point in wanted]
    free = [point for point in own if not any(point in cover for cover in covers)]
    for start in (initial, *chance.choices(range(initial, final, 3600), k=6)):
        assert wanted.first_outside(covers, start, None) == min(
            (point for point in free if point >= start), default=None
        )
        assert wanted.previous_before(start) == max((p for p in own if p < start), default=None)


@pytest.mark.parametrize(
    ("text", "covers"),
    [
        ("PT1M", ["PT2M", "+PT1M/PT2M"]),
        ("PT1H", ["PT1H ! 01T00", "01T00"]),
        ("P3M", ["P1M"]),
        ("P1M1D", ["P1D"]),
        ("PT1M ! PT1M", []),
    ],
)
def test_an_endless_sequence_is_proved_to_have_no_gap(text, covers):
    cycling = make_cycling("gregorian")
    initial = cycling.parse_point("2000")
    wanted, *others = (cycling.parse_sequence(each, initial, None) for each in (text, *covers))
    wanted.check_searchable(others)
    assert wanted.first_outside(others, initial, None) is None


def test_a_sequence_goes_on_after_a_long_run_of_exclusions():
    cycling = make_cycling("integer")
    points = ", ".join(f"R30000/{start}/P7" for start in range(1, 8))
    assert cycling.parse_sequence(f"P1 ! ({points})", 1, None).first_from(1) == 210_001


def test_an_offset_to_a_date_that_never_comes_is_refused():
    with pytest.raises(CyclingError, match="gregorian calendar"):
        make_cycling("gregorian").parse_offset("--0230T00", 0, None)
