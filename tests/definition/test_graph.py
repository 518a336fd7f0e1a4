"""The graph language. What is accepted and what is refused follows Cylc 8.7.0's `validate`."""

import pytest

from tests.support.graphs import arrows, load, refusal, waits


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        ("a => z", ["a:succeeded"]),
        ("a => b => z & c", ["b:succeeded"]),
        ("a & b => z", ["a:succeeded & b:succeeded"]),
        ("a => z; b => z", ["a:succeeded", "b:succeeded"]),
        ("a => z; a:succeed => z", ["a:succeeded"]),
        ("a | b & c => z", ["a:succeeded | (b:succeeded & c:succeeded)"]),
        ("(a | b) & c => z", ["(a:succeeded | b:succeeded) & c:succeeded"]),
        ("((a)) => z", ["a:succeeded"]),
        ("a:x => z", ["a:x"]),
        ("a:submit-fail? | a:expire? => z", ["a:submit-failed | a:expired"]),
        ("a:finish => z", ["a:succeeded | a:failed"]),
        ("z[-P1] => z", ["z[-P1]:succeeded"]),
        ("a; a[^]:start => z", ["a[1]:started"]),
        ("a:fail? => !z; a? => z", ["!a:failed", "a:succeeded"]),
        ("FAM:succeed-all => z", ["m1:succeeded & m2:succeeded"]),
        ("FAM:fail-any? => z", ["m1:failed | m2:failed"]),
        ("FAM:finish-all => z", ["(m1:succeeded | m1:failed) & (m2:succeeded | m2:failed)"]),
        ("a =>;z", ["a:succeeded"]),
        ("a # one;# two;& b;=> z # => c", ["a:succeeded & b:succeeded"]),
        ("a+b%c@d-é => z", ["a+b%c@d-é:succeeded"]),
    ],
)
def test_what_a_task_waits_for(graph, expected):
    assert waits(load(graph), "z") == expected


@pytest.mark.parametrize(
    ("graph", "said"),
    [
        ("a => a", "waits for itself"),
        ("FAM:succeed-all => m1", "waits for itself"),
        ("a => b | c", 'on the right of "=>"'),
        ("(a => b)", "never closed"),
        ("a | b) => c", 'unmatched ")"'),
        ("a =>", "name is missing"),
        ("a & => b", "name is missing"),
        ("a => => b", "name is missing"),
        ("a && b => c", 'write "&"'),
        ("a b => c", "no operator between"),
        ("a -> b", "cannot read"),
        ("a.b => c", "cannot read"),
        ("a:x[-P1] => b", "in that order"),
        ("!a => b", "after the last"),
        ("a => !b => c", "after the last"),
        ("a => b; a => !b", "both triggers and removes"),
        ("a => b[-P1]", "offset on the right"),
        ("a[-P1] => b", "only with an offset"),
        ("a[-P1D] => a", "not an integer interval"),
        ("root => a", '"root" cannot appear'),
        ("_cylc_a => b", "reserved"),
        ("FAM => b", 'write "FAM:succeed-all"'),
        ("b => FAM:fail", 'write "FAM:fail-all"'),
        ("a:succeed-all => b", "needs a family"),
        ("a:suceed => b", 'did you mean "succeed"'),
        ("@wall_clok => a", 'did you mean "wall_clock"'),
        ("@wall_clock => a", "needs Gregorian"),
        ("@x | b => a", 'has "|"'),
        ("@x & (b | c) => a", 'has "|"'),
        ("a => @x", "can only start a chain"),
        ("(" * 51 + "a" + ")" * 51 + " => b", "nested brackets"),
    ],
)
def test_a_bad_graph_is_refused_at_its_line(graph, said):
    error = refusal(f"fine => good; {graph}")
    assert said in str(error)
    assert error.origin.text.strip() == graph.split(";")[-1].strip()


def test_a_family_on_the_right_stands_for_its_members():
    definition = load("a => FAM")
    assert arrows(definition) == {"a>m1", "a>m2"}
    assert definition.families == {"root": ("a", "m1", "m2"), "FAM": ("m1", "m2")}


def test_children_are_found_by_output():
    children = load("a:x => b; a[-P1] => c").tasks["a"].children
    found = {
        output: [(dependency.targets, offset and str(offset)) for dependency, offset in waiting]
        for output, waiting in children.items()
    }
    assert found == {"x": [(("b",), None)], "succeeded": [(("c",), "-P1")]}


def test_a_suicide_trigger_gives_a_task_no_cycle_points():
    assert load("a => !b").tasks["b"].sequences == ()


@pytest.mark.parametrize(
    ("graph", "circular"),
    [
        ("a => b => c => a", True),
        ("a[^] => a", True),
        ("a[+P1] => b; b[-P1] => a", True),
        ("a[-P1] => b => a", False),
        ("a[+P1] => b; a", False),
        ("a => b; b => !a", False),
    ],
)
def test_a_loop_gets_a_warning(graph, circular):
    assert any("circular" in warning for warning in load(graph).warnings) is circular


def test_an_xtrigger_before_a_suicide_trigger_is_not_ignored():
    definition = load("a; @x => !a", scheduling="[[xtriggers]]\nx = echo(succeed=True)")
    assert [xtrigger.label for _, xtrigger in definition.tasks["a"].xtriggers] == ["x"]
    assert "cannot remove a task" in definition.warnings[0]


def test_a_polling_task_gets_a_script_in_place_of_an_inherited_one():
    task = load("p<other::t:fail> => b", "[[root]]\nscript = work").tasks["p"]
    assert task.settings.script == ('cylc workflow-state other//"$CYLC_TASK_CYCLE_POINT"/t:failed')
    assert "cannot have a script" in str(refusal("p<other::t>", "[[p]]\nscript = work"))
