"""Graphs that the pool could not follow are refused by name."""

import pytest

from workflow.cycling import gaps
from workflow.definition import limits
from workflow.definition.build import definition_from_text, load_definition
from workflow.definition.errors import DefinitionError


def text_of(graph, scheduling=""):
    return (
        "[scheduler]\nallow implicit tasks = True\n"
        f"[scheduling]\ninitial cycle point = 2000\n{scheduling}\n[[graph]]\n{graph}\n"
    )


def test_the_limit_on_runahead_holds_for_a_duration():
    with pytest.raises(DefinitionError, match="100,000") as refusal:
        definition_from_text(text_of("PT1M = a", "runahead limit = P365D"))
    assert refusal.value.origin.text == "runahead limit = P365D"


@pytest.mark.parametrize(
    ("graph", "span", "fits"),
    [
        ("P1D = a", "P100D", True),
        ("P1D = a", "P101D", False),
        ("T00 = a\nT12 = b", "P2M", False),
        ("P1D = a\nR/2030/PT1H = b", "P1W", False),
        ("P1D = a\nR50/^/PT1M = b", "P1M", True),
    ],
)
def test_the_cycles_in_a_runahead_duration_are_counted(monkeypatch, graph, span, fits):
    monkeypatch.setattr(limits, "ENDLESS_RUNAHEAD", 100)
    text = text_of(graph, f"runahead limit = {span}")
    assert len(definition_from_text(text, accepted=True).warnings) == (not fits)


def test_a_run_that_has_applied_a_definition_plays_with_it_in_spite_of_a_newer_limit(
    monkeypatch, tmp_path
):
    monkeypatch.setattr(limits, "ENDLESS_RUNAHEAD", 100)
    text = text_of("P1D = a", "runahead limit = P1Y")
    (tmp_path / "flow.cylc").write_text(text)
    assert "too many cycles" in load_definition(tmp_path, accepted_text=text).warnings[0]
    with pytest.raises(DefinitionError, match="too many cycles"):
        load_definition(tmp_path, accepted_text=text_of("P1D = a"))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("P1M ! (P2M, +P1M/P2M) = a", 'in "P1M ! '),
        ("P1M ! (R/2050/P2M, R/20500201/P2M) = a", 'in "P1M ! '),
        ("P1M = a\nP2M, +P1M/P2M = b => a", 'where "a" has no parents'),
    ],
)
def test_a_search_that_nothing_can_shorten_is_refused(monkeypatch, graph, message):
    monkeypatch.setattr(gaps, "LONGEST_SEARCH", 100)
    with pytest.raises(DefinitionError, match="the limit is 100") as refusal:
        definition_from_text(text_of(graph))
    assert message in str(refusal.value)


def test_an_offset_that_leads_past_the_last_year_is_refused():
    with pytest.raises(DefinitionError, match="year 11000 does not fit"):
        definition_from_text(text_of("P1Y = a & b\nR1 = a[+P9000Y] => b"))
