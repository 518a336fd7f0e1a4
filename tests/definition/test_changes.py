"""What a reload would change."""

import pytest

from tests.support.graphs import RUNTIME, load, load_text, text_of
from workflow.definition.changes import DefinitionChanges, compare
from workflow.definition.options import LoadOptions

EVERYTHING = """
[scheduler]
    allow implicit tasks = True
[scheduling]
    initial cycle point = 2020
    [[special tasks]]
        sequential = a
        clock-trigger = a(PT1H)
        clock-expire = b(P1M)
    [[xtriggers]]
        x = wall_clock(P1D)
    [[graph]]
        R1 = first
        T00, T06 ! 20200102T06 = @x & first[^] & a[-P1D] => a => b:expired?
"""


def test_the_same_text_has_no_changes():
    changes = compare(load_text(EVERYTHING), load_text(f"# A remark.\n{EVERYTHING}"))
    assert changes == DefinitionChanges()
    assert not changes


def test_the_order_and_spelling_of_a_graph_are_no_change():
    assert not compare(load("a & b => c => d"), load("c:succeeded => d; b & a => c"))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a => b => c", "a => c => d", DefinitionChanges(("d",), ("b",), ("c",))),
        ("a => b", "a => b & z & c", DefinitionChanges(added=("c", "z"))),
        ("a => b", "a:start => b; a", DefinitionChanges(changed=("a", "b"))),
        ("a => b", "a? => b", DefinitionChanges(changed=("a",))),
        ("a => b", "a[-P1] => b; a", DefinitionChanges(changed=("b",))),
        ("a & c => b", "a | c => b", DefinitionChanges(changed=("b",))),
        ("a => b", "a => !b; b", DefinitionChanges(changed=("b",))),
    ],
)
def test_a_changed_graph(old, new, expected):
    assert compare(load(old), load(new)) == expected


def test_a_familys_setting_changes_its_members():
    edited = load("a => FAM", RUNTIME + "[[FAM]]\nscript = new")
    assert compare(load("a => FAM"), edited) == DefinitionChanges(changed=("m1", "m2"))


def test_a_new_member_changes_those_that_wait_for_its_family():
    graph = "FAM:succeed-all => a"
    edited = load(graph, RUNTIME + "[[m3]]\ninherit = FAM")
    assert compare(load(graph), edited) == DefinitionChanges(added=("m3",), changed=("a",))


def test_the_order_of_variables_matters():
    old, new = (f"[[a]]\n[[[environment]]]\n{x} = 1\n{y} = 1" for x, y in ("AB", "BA"))
    assert compare(load("a", old), load("a", new)).changed == ("a",)


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [("wall_clock(P1D)", "wall_clock(P2D)", ("a",)), ("b(P1M)", "b(P2M)", ("b",))],
)
def test_timers_belong_to_their_tasks(before, after, changed):
    edited = load_text(EVERYTHING.replace(before, after))
    assert compare(load_text(EVERYTHING), edited) == DefinitionChanges(changed=changed)


def test_run_wide_settings_are_named():
    scheduling = "runahead limit = P9\n[[queues]]\n[[[default]]]\nlimit = 1"
    edited = load_text(text_of("a", scheduling=scheduling), LoadOptions(final_point="5"))
    changes = compare(load("a"), edited)
    assert changes.settings == (
        "[scheduling][queues][default]limit",
        "[scheduling]final cycle point",
        "[scheduling]runahead limit",
    )
    assert changes


def test_a_new_final_point_changes_the_tasks_that_cycle():
    old, new = (load_text(EVERYTHING, LoadOptions(final_point=end)) for end in ("2021", "2022"))
    assert compare(old, new) == DefinitionChanges(
        changed=("a", "b"), settings=("[scheduling]final cycle point",)
    )
