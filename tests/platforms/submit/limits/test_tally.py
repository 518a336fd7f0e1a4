"""Sharing `max submitted jobs` among runs."""

import json

import pytest

from platforms.doubt import Doubt
from platforms.submit.limits import tally_file
from platforms.submit.limits.tally import SILENT_SECONDS, Count, Demand, Tally


def tally_of(**runs):
    tally = Tally()
    for name, demand in runs.items():
        tally.hear(name, demand, 0, None)
    return tally


def test_a_higher_priority_takes_the_room_whoever_looks_first():
    tally = tally_of(sweep=Demand(1, ((16, 100),)), forecast=Demand(1, ((25, 2), (10, 5)), live=40))
    assert (tally.take("sweep", 5), tally.take("forecast", 5)) == (3, 2)
    assert tally.take("sweep", 5) == 0


def test_among_equals_the_run_with_fewer_jobs_goes_first():
    tally = tally_of(sweep=Demand(1, ((16, 100),), live=4), forecast=Demand(1, ((16, 100),)))
    assert (tally.take("sweep", 6), tally.take("forecast", 6)) == (1, 5)


def test_jobs_count_until_a_query_that_began_after_they_were_sent():
    tally = Tally()
    tally.hear("a", Demand(10), 3, Count(5, 9, 9.5))
    tally.hear("b", Demand(12), 0, Count(6, 9.8, 11))
    assert tally.submitted() == 9
    tally.hear("a", Demand(13), 0, Count(5, 9, 9.5))
    assert tally.submitted() == 9
    tally.hear("b", Demand(14), 0, Count(7, 13, 14))
    assert tally.submitted() == 7
    assert tally.is_fresh(15) and not tally.is_fresh(25)


def test_a_silent_run_loses_its_place_and_what_it_was_sending_counts():
    tally = tally_of(dead=Demand(1, ((31, 9),), sending=4))
    tally.hear("live", Demand(2 + SILENT_SECONDS, ((0, 9),)), 0, None)
    assert (tally.submitted(), tally.take("live", 3)) == (4, 3)


def test_a_clock_that_is_set_back_keeps_no_old_count():
    tally = Tally()
    tally.hear("a", Demand(5000), 2, Count(50, 4999, 5000))
    tally.hear("a", Demand(10), 0, Count(1, 9, 10))
    tally.hear("a", Demand(12), 0, Count(1, 11, 12))
    assert tally.submitted() == 1


def test_the_file_keeps_the_tally_and_has_one_editor(tmp_path):
    path = tally_file.tally_path(tmp_path, "a/b")
    with tally_file.editing(path) as tally:
        tally.hear("a", Demand(1, ((16, 2),)), 1, Count(3, 0, 1))
        with pytest.raises(BlockingIOError), tally_file.editing(path):
            pass
    with tally_file.editing(path) as tally:
        assert (tally.submitted(), tally.take("a", 9)) == (4, 2)


@pytest.mark.parametrize("damaged", [b"[1, [3, 0\xff", b'[1, ["3", 0, 0], [], {}]'])
def test_a_damaged_file_starts_afresh_and_a_newer_one_is_left_alone(tmp_path, damaged):
    path = tmp_path / "tally"
    path.write_bytes(damaged)
    with tally_file.editing(path) as tally:
        assert tally == Tally()
    path.write_text(newer := json.dumps([2, "something else"]))
    with pytest.raises(Doubt, match="format 2"), tally_file.editing(path):
        pass
    assert path.read_text() == newer
