"""Task parameters. The names and arrows equal those of Cylc 8.7.0."""

import pytest

from tests.support.graphs import arrows, load, refusal, waits


@pytest.mark.parametrize(
    ("parameters", "graph", "names"),
    [
        ("i = 9..10", "a<i>", "a_i09 a_i10"),
        ("i = -1..1", "a<i>", "a_i-1 a_i+0 a_i+1"),
        ("i = 1..5..2", "a<i>", "a_i1 a_i3 a_i5"),
        ("i = 1..2\nj = p", "a<i,j> & b<j>_x<i=2>", "a_i1_p a_i2_p b_p_x_i2"),
        ("i = 1..2", "a<i,i>", "a_i1 a_i2"),
        ("j = p, q\n[[templates]]\nj = %(j)s", "<j>", "p q"),
        ("i = 1..2\nj = 7\n[[templates]]\ni = _%(i)s%(j)s", "a<i,j>", "a_17_j7 a_27_j7"),
    ],
)
def test_names(parameters, graph, names):
    assert list(load(graph, parameters=parameters).tasks) == names.split()


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        ("a<j> => b<j>", "a_p>b_p a_q>b_q"),
        ("a<j> => b<i=1>", "a_p>b_i1 a_q>b_i1"),
        ("a<i-1> => a<i>", "a_i1>a_i2 a_i2>a_i3"),
        ("a<i> => a<i+1>", "a_i1>a_i2 a_i2>a_i3"),
        ("a<j-1> => a<j>", "a_p>a_q"),
        ("a<j-1> & b => a<j>", "a_p>a_q b>a_p b>a_q"),
        ("b<i-2> => c<i> => d", "b_i1>c_i3 c_i3>d"),
        ("e<j> => f<j-1> => g<j>", "e_q>f_p f_p>g_q"),
    ],
)
def test_arrows(graph, expected):
    assert arrows(load(graph)) == set(expected.split())


def test_an_alternative_holds_for_each_value():
    assert waits(load("a<j> | b<j> => c"), "c") == [
        "(a_p:succeeded | b_p:succeeded) & (a_q:succeeded | b_q:succeeded)"
    ]


def test_runtime_sections_follow_parameters():
    runtime = """
        [[F<j>]]
        [[a<i,j>]]
            inherit = F<j>
            script = usual
        [[a<i=2,j=q>]]
            script = special
    """
    tasks = load("a<i,j>", runtime).tasks
    assert tasks["a_i2_q"].parameters == {"i": 2, "j": "q"}
    assert tasks["a_i2_q"].ancestors == ("F_q", "root")
    assert [name for name in tasks if tasks[name].settings.script == "special"] == ["a_i2_q"]


@pytest.mark.parametrize(
    ("graph", "runtime", "said"),
    [
        ("a<ii>", "", 'did you mean "i"'),
        ("a<i=9>", "", "its values are 1, 2, 3"),
        ("a<>", "", "cannot read the parameter"),
        ("a<i", "", "cannot read"),
        ("a", "[[b<i-1>]]", "only in the graph"),
        ("a", "[[F<i>]]\n[[b]]\ninherit = F<i>", "does not have"),
    ],
)
def test_a_bad_parameter_is_refused(graph, runtime, said):
    error = refusal(graph, runtime)
    assert said in str(error)
    assert "<" in error.origin.text


@pytest.mark.parametrize(
    ("template", "said"),
    [("_%(k)s", "does not fit"), ("_%(j)d", "does not fit"), ("_%(j)999999999s", "pads to more")],
)
def test_a_bad_template_is_refused(template, said):
    assert said in str(refusal("a<j>", parameters=f"j = p\n[[templates]]\nj = {template}"))
