"""`[runtime]`: inheritance, and the checks on what a task ends up with."""

import random

import pytest

from tests.support.graphs import load, load_text, refusal, refusal_of, text_of
from workflow.definition.errors import DefinitionError
from workflow.definition.options import LoadOptions

DIAMOND = """
[[root]]
    script = root
    [[[environment]]]
        FIRST = root
[[BASE]]
    script = base
    [[[environment]]]
        SECOND = base
[[LEFT]]
    inherit = BASE
[[RIGHT]]
    inherit = BASE
    script = right
[[a]]
    inherit = LEFT, RIGHT
    [[[environment]]]
        THIRD = a
        FIRST = a
[[b]]
    inherit = None, RIGHT
    [[[environment filter]]]
        exclude = FIRST
"""


def test_a_later_parent_beats_a_shared_grandparent():
    task = load("a", DIAMOND).tasks["a"]
    assert task.ancestors == ("LEFT", "RIGHT", "BASE", "root")
    assert task.first_parents == ("LEFT", "BASE", "root")
    assert task.settings.script == "right"


def test_an_overridden_variable_keeps_its_place():
    environment = load("a", DIAMOND).tasks["a"].settings.environment
    assert list(environment.items()) == [("FIRST", "a"), ("SECOND", "base"), ("THIRD", "a")]


def test_none_changes_only_the_display():
    definition = load("RIGHT", DIAMOND)
    assert definition.tasks["b"].first_parents == ("root",)
    assert definition.families["RIGHT"] == ("a", "b")


def test_the_environment_filter():
    assert load("b", DIAMOND).tasks["b"].settings.environment == {"SECOND": "base"}


@pytest.mark.parametrize("seed", range(40))
def test_the_order_is_that_of_python_classes(seed):
    chance = random.Random(seed)
    classes, runtime = {"root": type("root", (), {})}, ""
    for index in range(8):
        name = f"n{index}"
        parents = chance.sample(list(classes), chance.randint(1, min(3, len(classes))))
        section = f"[[{name}]]\ninherit = {', '.join(parents)}\n"
        try:
            classes[name] = type(name, tuple(classes[parent] for parent in parents), {})
            runtime += section
        except TypeError:
            with pytest.raises(DefinitionError, match="cannot inherit in the order"):
                load("a", runtime + section)
    namespaces = load("a", runtime).namespaces
    for name, made in classes.items():
        assert namespaces[name].ancestors == tuple(each.__name__ for each in made.__mro__[1:-1])


@pytest.mark.parametrize(
    ("section", "said"),
    [
        ("inherit = FAMILLY", 'did you mean "FAMILY"'),
        ("inherit = a", "circular inheritance"),
        ("inherit = None", "inherits from nothing"),
        ("inherit = FAMILY, FAMILY", "name each parent once"),
        ("[[x.y]]", "cannot be the name"),
        ("platform = `pick`", "write $(pick)"),
        ("platform = x\n[[[remote]]]\nhost = y", 'keep only "platform"'),
        ("[[[environment]]]\n1X = 1", "environment variable"),
        ("[[[events]]]\nhandlers = tell %(evnt)s", 'did you mean "event"'),
        ("[[[events]]]\nhandlers = tell 100%", "not a valid template"),
        ("[[[meta]]]\nURL = http://docs/%(tsk)s", 'did you mean "task"'),
        ("run mode = skip\n[[[skip]]]\noutputs = succeeded, failed", "both succeed and fail"),
    ],
)
def test_a_bad_section_is_refused_at_its_line(section, said):
    error = refusal("a", f"[[FAMILY]]\n[[a]]\n{section}")
    assert said in str(error)
    assert error.origin.text == section.splitlines()[-1]


def test_an_inherited_fault_points_at_the_family():
    error = refusal("a", "[[F]]\n[[[outputs]]]\nall = 1\n[[a]]\ninherit = F")
    assert error.origin.text == "all = 1"


def test_a_task_needs_a_section_by_default():
    error = refusal_of("[scheduling]\n[[graph]]\nR1 = modle\n[runtime]\n[[model]]")
    assert (error.origin.line, error.hint) == (3, 'did you mean "model"?')


def test_urls_are_filled_in_for_each_task():
    text = text_of("a & b", "[[root]]\n[[[meta]]]\nURL = http://docs/%(workflow)s/x%20%(task)s")
    tasks = load_text(text, LoadOptions(workflow_id="flow")).tasks
    urls = [task.settings.meta["URL"] for task in tasks.values()]
    assert urls == ["http://docs/flow/x%20a", "http://docs/flow/x%20b"]


def test_the_sites_task_events_lie_beneath_root():
    site = "[task events]\nhandlers = site\nexecution timeout = PT1M"
    definition = load_text(text_of("a", "[[root]]\n[[[events]]]\nhandlers = own"), site=site)
    events = definition.tasks["a"].settings.events
    assert (events.handlers, events.execution_timeout) == (("own",), 60)
