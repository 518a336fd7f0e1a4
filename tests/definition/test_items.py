"""Parameters whose values a task lists: what a definition may say, and what is refused."""

import pytest

from tests.support.pool import cycling, define, graph, listed
from workflow.definition.errors import DefinitionError

FAN = graph("a => x<p> => b")


def test_a_task_with_such_a_parameter_is_a_template():
    definition = define(listed(FAN) + "[[templates]]\np = -%(p)s-run")
    assert sorted(definition.tasks) == ["a", "b", "x<p>"]
    assert definition.items.parameters["p"].limit == 10_000
    assert definition.task_named("x-alma-run").parameters == {"p": "alma"}
    assert definition.task_named("x_alma") is None


@pytest.mark.parametrize(
    "lines",
    [
        "a => c => x<p>",
        "a & c => x<p> => y<p>",
        "a => c & d\nc | d => x<p>",
        "a => x<p> => b => y<p>",
    ],
)
def test_an_item_may_follow_its_producer_at_any_distance(lines):
    assert define(listed(graph(lines))).items.tasks["p"]


@pytest.mark.parametrize(
    "lines",
    [
        "a\nx<p>",
        "a | c => x<p>",
        "a:start => x<p>",
        "a:finish => x<p>",
        "a\na[-P1] => x<p>",
        "a => y<p>\ny<p> | c => b => x<p>",
    ],
)
def test_an_item_that_could_run_before_its_producer_is_refused(lines):
    with pytest.raises(DefinitionError, match='"x<p>" could run at 1 before "a" has made its list'):
        define(listed(cycling(lines)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (listed(FAN, ""), "does not say which task"),
        (listed(FAN, "nobody"), "the graph has no such task"),
        (listed(FAN, "x<p>"), "a list comes from one task"),
        (listed(FAN, "a[-P1]"), "cannot read"),
        (listed(FAN, settings="limit = 100001"), "100,?000"),
        (listed(FAN, settings="limt = 3"), 'unknown setting "limt"'),
        (listed(graph("a => x<p=alma>")), "singles out a value"),
        (listed(graph("a => x<p,q>")) + "[[q]]\nfrom = a", "more than one parameter"),
        (listed(FAN) + "[[templates]]\np = _%(p)03d", "whose keys are text"),
    ],
    ids=range(9),
)
def test_a_declaration_that_cannot_work_is_refused_at_its_line(text, words):
    with pytest.raises(DefinitionError, match=words) as caught:
        define(text)
    assert caught.value.origin
