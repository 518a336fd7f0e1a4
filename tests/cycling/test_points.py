"""Reading, printing and resolving points and offsets."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from workflow.cycling.factory import make_cycling
from workflow.cycling.model import CyclingError, PointRange

NOW = datetime(2018, 3, 14, 15, 12, 30, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        ("2000", {}, "20000101T0000Z"),
        ("20", {}, "20000101T0000Z"),
        ("2000-02", {}, "20000201T0000Z"),
        ("2000-01-01T06:30+05:30", {}, "20000101T0100Z"),
        ("2000W011", {}, "20000103T0000Z"),
        ("2000-032T06,5", {}, "20000201T0630Z"),
        ("2000032T00-0030", {}, "20000201T0030Z"),
        ("20000101T000030", {}, "20000101T0000Z"),
        ("20000101T00", {"time_zone": "+0530"}, "20000101T0000+0530"),
        ("20000101T00Z", {"time_zone": "-01"}, "19991231T2300-01"),
        ("2000", {"time_zone": "+01", "point_format": "CCYYMMDDThhZ"}, "19991231T23Z"),
        ("2000", {"point_format": "CCYYWwwD"}, "1999W526"),
        ("20000201", {"point_format": "%Y%j"}, "2000032"),
        ("2000", {"point_format": "%s"}, "946684800"),
        ("20000101T06", {"point_format": "%Y%m%d%H"}, "2000010106"),
        ("-0020000101T00", {"expanded_year_digits": 2}, "-0020000101T0000Z"),
    ],
)
def test_points_print_in_the_workflows_format_and_read_back(text, settings, expected):
    cycling = make_cycling("gregorian", **settings)
    point = cycling.resolve_point(text, None)
    assert cycling.format_point(point) == expected
    assert make_cycling("gregorian", **settings).parse_point(expected) == point


@pytest.mark.parametrize(
    "text", ["", "1", "200001", "2000010100", "20010229", "20000101T2500", "20000101T06:30", "T06"]
)
def test_bad_points_are_refused(text):
    with pytest.raises(CyclingError):
        make_cycling("gregorian").parse_point(text)


@pytest.mark.parametrize(
    "settings",
    [
        {"mode": "julian"},
        {"time_zone": "UTC"},
        {"time_zone": "+05:30"},
        {"point_format": "foo"},
        {"point_format": "CCYYMMDDhh"},
        {"point_format": "CCYY-MM-DDThh:mm"},
        {"point_format": "%Y/%m"},
        {"point_format": "%y%m%d"},
        {"point_format": "+XCCYY"},
        {"point_format": "CCYY", "expanded_year_digits": 2},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(CyclingError):
        make_cycling(**{"mode": "gregorian"} | settings)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("now", "20180314T1512Z"),
        ("PT1H", "20180314T1612Z"),
        ("-P1M", "20180214T1512Z"),
        ("next(T-00)", "20180314T1600Z"),
        ("previous(T-00)", "20180314T1500Z"),
        ("next(T-00; T-15; T-30; T-45)", "20180314T1515Z"),
        ("previous(T06:30) -P1D", "20180313T0630Z"),
        ("next(T00; T06; T12; T18) +P1W", "20180321T1800Z"),
        ("next(-00)", "21000101T0000Z"),
        ("previous(--01)", "20180101T0000Z"),
        ("next(---01)", "20180401T0000Z"),
        ("next(---14)", "20180414T0000Z"),
        ("previous(---14)", "20180314T0000Z"),
        ("previous(--1225)", "20171225T0000Z"),
        ("next(-2006)", "20200601T0000Z"),
        ("previous(-W101)", "20180305T0000Z"),
        ("next(-001; -091; -181; -271)", "20180401T0000Z"),
        ("previous(-365T12Z)", "20171231T1200Z"),
    ],
)
def test_points_relative_to_the_clock(text, expected):
    cycling = make_cycling("gregorian")
    assert cycling.format_point(cycling.resolve_point(text, None, NOW)) == expected


def test_a_360_day_workflow_starts_on_a_real_31_may():
    cycling = make_cycling("360day")
    now = datetime(2021, 5, 31, 9, tzinfo=UTC).timestamp()
    assert cycling.format_point(cycling.resolve_point("now", None, now)) == "20210530T0900Z"


def test_calendars_do_not_leak_between_workflows():
    short, real = make_cycling("360day"), make_cycling("gregorian")
    assert short.format_point(short.parse_point("2001060")) == "20010230T0000Z"
    assert real.format_point(real.parse_point("2001060")) == "20010301T0000Z"


def test_only_gregorian_points_have_a_wall_time():
    cycling = make_cycling("gregorian", "+01")
    assert cycling.wall_time(cycling.parse_point("19700101T02")) == 3600
    for mode in ("360day", "integer"):
        with pytest.raises(CyclingError, match="no clock time"):
            make_cycling(mode).wall_time(0)


@pytest.mark.parametrize(
    ("mode", "text", "here", "there", "absolute"),
    [
        ("gregorian", "-P1D-PT6H", "20000202", "20000131T18", False),
        ("gregorian", "P1D", "20000202", "20000203", False),
        ("gregorian", "-P1M+P1D", "20000301", "20000202", False),
        ("gregorian", "T06", "20000202T06", "20000202T06", False),
        ("gregorian", "^", "20000202", "2000", True),
        ("gregorian", "^+P1D", "20000202", "20000102", True),
        ("gregorian", "^T06", "20000202", "20000101T06", True),
        ("gregorian", "$-P1D", "20000202", "20001231", True),
        ("gregorian", "20000131+P1D", "20000202", "20000201", True),
        ("integer", "-P2", "2005", "2003", False),
        ("integer", "^+P1", "2005", "2001", True),
        ("integer", "4", "2005", "4", True),
    ],
)
def test_offsets(mode, text, here, there, absolute):
    cycling = make_cycling(mode)
    initial, final, here, there = map(cycling.parse_point, ("2000", "2001", here, there))
    offset = cycling.parse_offset(text, initial, final)
    assert offset.upstream(here) == there
    assert offset.absolute == (there if absolute else None)
    assert (
        any(first <= here <= last for first, last in offset.sources(PointRange(there, there)))
        != absolute
    )
    assert cycling.parse_offset(str(offset), initial, final) == offset


def test_a_truncated_offset_looks_ahead():
    cycling = make_cycling("gregorian")
    start = cycling.parse_point("20000101T12")
    upstream = cycling.parse_offset("T06", start, None).upstream(start)
    assert cycling.format_point(upstream) == "20000102T0600Z"


def test_everyday_cycling_does_not_import_isodatetime():
    script = """
import sys
from workflow.cycling.factory import make_cycling
make_cycling("integer").parse_sequence("P1 ! 3", 1, None)
cycling = make_cycling("gregorian", "+01", "CCYYMMDDThh")
for text in ("R1", "T00", "T-00", "W-1T00", "01T0000", "+P1D/P1M ! 2001-01-01"):
    cycling.parse_sequence(text, cycling.parse_point("20000101T00Z"), None)
print(any(name.startswith("metomi") for name in sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
