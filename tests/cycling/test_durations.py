import pytest

from workflow.cycling.durations import format_seconds, parse_seconds
from workflow.cycling.model import CyclingError


@pytest.mark.parametrize(
    ("text", "seconds", "printed"),
    [
        ("PT0S", 0, "P0Y"),
        ("PT90S", 90, "PT1M30S"),
        ("PT10M", 600, "PT10M"),
        ("PT36H", 129600, "P1DT12H"),
        ("P1W", 604800, "P7D"),
        ("P1M", 2592000, "P30D"),
        ("P1Y", 31536000, "P365D"),
        ("PT1.5S", 1.5, "PT1,5S"),
        ("PT1,5H", 5400, "PT1H30M"),
        ("-PT1H", -3600, "-PT1H"),
        ("P0000-00-01T01", 90000, "P1DT1H"),
    ],
)
def test_durations_read_and_print(text, seconds, printed):
    assert parse_seconds(text) == seconds
    assert format_seconds(seconds) == printed
    assert parse_seconds(printed) == seconds


@pytest.mark.parametrize("text", ["", "60", "P1H", "pt1h", "P1W1D", "P1.5D", "PT1S1M", "P-1D"])
def test_other_text_is_refused_with_an_example(text):
    with pytest.raises(CyclingError, match="like PT30S"):
        parse_seconds(text)
