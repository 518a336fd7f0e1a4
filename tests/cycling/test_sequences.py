"""Recurrences. Unless a test says otherwise, the expected points are those of Cylc 8.7."""

import pickle

import pytest

from workflow.cycling.factory import make_cycling, split_recurrences
from workflow.cycling.model import CyclingError


def build(text, initial, final=None, mode="gregorian", **settings):
    cycling = make_cycling(mode, **settings)
    start = cycling.parse_point(initial)
    return cycling, cycling.parse_sequence(text, start, final and cycling.parse_point(final)), start


def points(*arguments, most=12, **settings):
    cycling, sequence, start = build(*arguments, **settings)
    found, point = [], sequence.first_from(start)
    while point is not None and len(found) < most:
        found.append(cycling.format_point(point))
        point = sequence.next_after(point)
    return found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("R1", "0131T03"),
        ("R1/^", "0131T03"),
        ("R1/$", "0205T03"),
        ("R1/P0Y", "0205T03"),
        ("R1//+P0D", "0205T03"),
        ("R1/$-P3D", "0202T03"),
        ("R1/^+P1D-PT6H", "0131T21"),
        ("R1/-P1D", ""),
        ("R1/$+P1D", ""),
        ("P2D", "0131T03 0202T03 0204T03"),
        ("R/P2D", "0201T03 0203T03 0205T03"),
        ("R2/P2D", "0203T03 0205T03"),
        ("R2//P2D", "0131T03 0202T03"),
        ("R/P2D/^+P3D", "0201T03 0203T03"),
        ("R2/P1D/T06", "0204T06"),
        ("P2D/T06", "0201T06 0203T06"),
        ("R2/P1D/-P1D", "0203T03 0204T03"),
        ("-P1D/P2D", "0201T03 0203T03 0205T03"),
        ("R3/-P1D/P1D", "0131T03 0201T03"),
        ("R3/20000201/20000203", "0201T00 0203T00 0205T00"),
        ("R2/T00+P1D", "0202T00 0203T00"),
        ("R2/T-00", "0131T03 0131T04"),
        ("R1/T00+01", "0131T23"),
        ("W-2", "0201T00"),
        ("W-3T06", "0202T06"),
        ("01T00", "0201T00"),
        ("01T", "0201T00"),
        ("0202T06", "0202T06"),
        ("033T06", "0202T06"),
        ("R1/min(T00, T12)", "0131T12"),
        ("P0D", "0131T03"),
        ("R3/^/P0D", "0131T03"),
        ("P2D ! ^", "0202T03 0204T03"),
        ("P2D ! $-P1D", "0131T03 0202T03"),
        ("T00 ! P2D", "0202T00 0204T00"),
        ("T00 ! (W-2T00, 20000203, R1/P0D/20000205)", "0202T00 0204T00"),
        ("P1D ! R2/P1D", "0131T03 0201T03 0202T03 0203T03"),
        ("R/20000128T03/P1D ! P2D", "0131T03 0202T03 0204T03"),
        ("R/P2D/20000208T00 ! P4D", "0202T00"),
    ],
)
def test_date_time_forms(text, expected):
    found = points(text, "20000131T03", "20000205T03")
    assert found == [f"2000{each}00Z" for each in expected.split()]


@pytest.mark.parametrize(
    ("text", "initial", "expected"),
    [
        ("P1M", "20000131", "20000131 20000229 20000329 20000429"),
        ("R/19991031/P1M", "20000131", "20000229 20000329 20000429 20000529"),
        ("R/P1M/20000731", "20000131", "20000229 20000329 20000429 20000529"),
        ("R4/P1M/20000731", "20000131", "20000430 20000530 20000630 20000730"),
        ("R3/P1M/20000531", "20000131", "20000330 20000430 20000530"),
        ("R3/^/P1M1D", "20000131", "20000131 20000301 20000402"),
        ("P1Y", "20000229", "20000229 20010228 20020228 20030228"),
        ("P4Y", "20000229", "20000229 20040229 20080229 20120229"),
        ("R/P1Y/20080229", "20000229", "20010228 20020228 20030228 20040228"),
    ],
)
def test_month_ends(text, initial, expected):
    assert points(text, initial, most=4, point_format="CCYYMMDD") == expected.split()


@pytest.mark.parametrize(
    ("mode", "day"),
    [("gregorian", "0229"), ("360day", "0229"), ("365day", "0301"), ("366_day", "0229")],
)
def test_calendars_in_a_leap_year(mode, day):
    assert points("R2//P1D", "20000228", mode=mode)[1] == f"2000{day}T0000Z"


def test_months_are_added_on_the_workflows_clock():
    assert points("R2//P1M", "20000301", time_zone="+13")[1] == "20000401T0000+13"


def test_points_keep_only_the_units_of_the_format():
    found = points("PT36H", "20000101", "20000103", point_format="%Y%m%d")
    assert found == ["20000101", "20000102", "20000103"]
    with pytest.raises(CyclingError, match="finer"):
        build("PT12H", "20000101", point_format="%Y%m%d")


def test_an_exclusion_counts_from_the_recurrence_not_from_the_initial_point():
    cycling, sequence, start = build("R/20300105T00Z/P1D ! R1", "20300110")
    assert start in sequence
    assert sequence.first_from(cycling.parse_point("2030")) == start
    assert sequence.previous_before(start) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("R1", "3"),
        ("R1/5", "5"),
        ("R1/2", ""),
        ("R1/P0", "12"),
        ("R1//-P1", "11"),
        ("P4", "3 7 11"),
        ("R/P4", "4 8 12"),
        ("R2/P2", "10 12"),
        ("R2//P2", "3 5"),
        ("R2/P2/-P1", "9 11"),
        ("+P1/P1 ! P2", "5 7 9 11"),
        ("R/1/P2 ! R1", "5 7 9 11"),
        ("P3 ! (^, $)", "6 9"),
        ("P2 ! R/P4", "5 9"),
    ],
)
def test_integer_forms(text, expected):
    assert points(text, "3", "12", mode="integer") == expected.split()


@pytest.mark.parametrize(("text", "expected"), [("1/P3", "4 7 10"), ("R/P4/10", "6 10")])
def test_integer_sequences_pass_through_their_own_start_or_end(text, expected):
    # Cylc's manual says so, though Cylc itself shifts these points.
    assert points(text, "3", "12", mode="integer") == expected.split()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("R2", "Rn/start/interval"),
        ("R0/P1D", "never runs"),
        ("20000201", "no interval"),
        ("+P1D", "no interval"),
        ("T00 ! +P1D", "no interval"),
        ("R1/$", "final cycle point"),
        ("R2/P1D", "final cycle point"),
        ("P1D ! ^ ! ^", "only one"),
        ("P1D !", "to exclude"),
        ("P1", "not an ISO 8601 duration"),
        ("T25", "not an ISO 8601 date-time"),
        ("R3/2002/2001", "swap"),
        ("PT30S", "finer"),
        ("/P1D", "Rn/start/interval"),
    ],
)
def test_bad_recurrences_name_the_cause(text, cause):
    with pytest.raises(CyclingError, match=cause) as caught:
        build(text, "2000")
    assert text in str(caught.value)


@pytest.mark.parametrize(
    ("text", "initial", "mode", "expected"),
    [
        ("P1D ! T00", "2000", "gregorian", []),
        ("PT6H ! (T00, T06, T12, T18)", "2000", "gregorian", []),
        ("P1M ! T00", "2000", "gregorian", []),
        ("PT1M ! R/PT1M/3000", "2000", "gregorian", ["30000101T0001Z"]),
        ("R99999999999999999999/^/P1M", "2000", "gregorian", ["20000101T0000Z"]),
        ("R99999999999999999999/P1Y/2001", "2000", "gregorian", ["20000101T0000Z"]),
        ("P1 ! (P2, +P1/P2)", "1", "integer", []),
        ("P1 ! R1000000000000//P1", "1", "integer", ["1000000000001"]),
    ],
)
def test_no_search_is_endless(text, initial, mode, expected):
    assert points(text, initial, mode=mode, most=1) == expected


def test_a_sequence_ends_with_the_last_year_that_can_be_printed():
    assert points("P1Y", "9998", point_format="CCYY") == ["9998", "9999"]


def test_equal_sequences_have_one_spelling():
    first, second, other = (build(text, "2000")[1] for text in ("T00", "R/1999/PT24H", "T06"))
    assert first == second != other
    assert hash(first) == hash(second)
    assert str(first) == "R/20000101T0000Z/P1D"


def test_sequences_can_be_pickled():
    _, sequence, start = build("P1M1D ! P1Y", "2000")
    assert pickle.loads(pickle.dumps(sequence)).first_from(start) == sequence.first_from(start)


def test_headings_split_outside_brackets():
    heading = "R1/min(T00,T12), T06 ! (^, $),P1D"
    assert split_recurrences(heading) == ["R1/min(T00,T12)", "T06 ! (^, $)", "P1D"]
