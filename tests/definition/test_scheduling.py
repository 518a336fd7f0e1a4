"""Cycle points, queues, special tasks and xtriggers."""

import pytest

from tests.support.graphs import load, load_text, refusal_of, waits
from workflow.definition.build import load_definition
from workflow.definition.errors import DefinitionError
from workflow.definition.options import LoadOptions
from workflow.definition.site import site_from_text

# 2030-01-01T10:30Z
NOW = 1_893_493_800.0


def dated(scheduling="", graph="P1D = a", initial="2020", scheduler=""):
    return (
        f"[scheduler]\nallow implicit tasks = True\n{scheduler}\n"
        f"[scheduling]\ninitial cycle point = {initial}\n{scheduling}\n[[graph]]\n{graph}\n"
    )


def points(definition):
    return [
        None if point is None else definition.cycling.format_point(point)
        for point in (definition.initial_point, definition.final_point)
    ]


@pytest.mark.parametrize("scheduling", ["", "initial cycle point = 1"])
def test_a_graph_that_runs_once_has_the_point_1(scheduling):
    text = f"[scheduling]\n{scheduling}\n[[graph]]\nR1 = a\n[runtime]\n[[a]]"
    assert points(load_text(text)) == ["1", "1"]


@pytest.mark.parametrize(
    ("initial", "expected"),
    [
        ("now", ["20300101T1030Z", "20300102T1030Z"]),
        ("next(T00)", ["20300102T0000Z", "20300103T0000Z"]),
        ("previous(T06; T18) -P1D", ["20291231T0600Z", "20300101T0600Z"]),
    ],
)
def test_the_clock_is_read_from_options_that_can_be_stored(initial, expected):
    options = LoadOptions(now=NOW)
    first = load_text(dated("final cycle point = +P1D", initial=initial), options)
    again = load_text(first.text, LoadOptions.from_json(options.to_json()))
    assert points(first) == points(again) == expected


def test_options_replace_the_points():
    options = LoadOptions(initial_point="2031", final_point="+P1Y")
    assert points(load_text(dated(), options)) == ["20310101T0000Z", "20320101T0000Z"]


@pytest.mark.parametrize(
    ("scheduling", "said"),
    [
        ("final cycle point = 2019", "is before"),
        ("hold after cycle point = soon", "not an ISO 8601"),
        ("runahead limit = -P1D", "not a runahead limit"),
        ("[[special tasks]]\nclock-trigger = a(soon)", "not an ISO 8601 duration"),
        ("[[special tasks]]\nexternal-trigger = a", "has no message"),
        ('[[special tasks]]\nexternal-trigger = a("x, y")', "cannot have a comma"),
        ("[[xtriggers]]\nx = wall_clock", "cannot read the xtrigger"),
        ("[[xtriggers]]\nx = wall_clock(soon)", "not an ISO 8601 duration"),
        ("[[xtriggers]]\nx = echo(1)", "succeed=True"),
        ("[[xtriggers]]\nx = echo(%(pont)s, succeed=True)", 'did you mean "point"'),
        ("[[xtriggers]]\nx = xrandom(101)", "from 0 to 100"),
        ("[[xtriggers]]\nx = workflow_state(other)", "full ID"),
        ("[[xtriggers]]\nx = workflow_state(other//1/a:running)", "is_trigger=True"),
        ("[[xtriggers]]\nx = workflow_state(other, a, 1, status=running)", "is_trigger=True"),
    ],
)
def test_a_bad_setting_is_refused_at_its_line(scheduling, said):
    error = refusal_of(dated(scheduling, "P1D = @x => a" if "x =" in scheduling else "P1D = a"))
    assert said in str(error)
    assert error.origin.text == scheduling.splitlines()[-1]


@pytest.mark.parametrize(
    "setting",
    [
        "cycle point time zone = mars",
        "cycle point format = %Y/%m",
        "install = /etc",
        "install = a/b",
    ],
)
def test_a_bad_scheduler_setting_is_refused_at_its_line(setting):
    assert refusal_of(dated(scheduler=setting)).origin.text == setting


def test_constraints_on_the_initial_point():
    constraints = "initial cycle point constraints = T06, T18"
    assert points(load_text(dated(constraints, initial="20200101T18")))[0] == "20200101T1800Z"
    assert "none of its constraints" in str(refusal_of(dated(constraints)))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (dated(graph="R1/2019 = a"), '"R1/2019" has no cycle points'),
        (dated("final cycle point = 2021\nstop after cycle point = 2022"), "has no effect"),
        (dated("[[special tasks]]\nclock-expire = a(PT1H)"), "would stall"),
        (dated("[[queues]]\n[[[q]]]\nmembers = aa"), 'did you mean "a"'),
        (dated(scheduler="[[events]]\nhandler events = stal"), 'did you mean "stall"'),
    ],
)
def test_warnings(text, said):
    assert [said in warning for warning in load_text(text).warnings] == [True]


def test_the_last_queue_that_lists_a_task_has_it():
    queues = "[[queues]]\n[[[one]]]\nlimit = 2\nmembers = FAM, b<j>\n[[[two]]]\nmembers = m2"
    definition = load("a & FAM & b<j=p>", scheduling=queues)
    assert {name: task.queue for name, task in definition.tasks.items()} == {
        "a": "default",
        "m1": "one",
        "m2": "two",
        "b_p": "one",
    }
    assert definition.queues == {"default": 100, "one": 2, "two": 0}


def test_a_sequential_task_waits_across_its_recurrences():
    definition = load_text(dated("[[special tasks]]\nsequential = a", "T00 = a\nT05 = a"))
    assert waits(definition, "a") == ["a[previous]:succeeded"]
    offset = definition.tasks["a"].dependencies[0].condition.offset
    start = definition.initial_point
    assert offset.upstream(start + 24 * 3600) == start + 5 * 3600
    assert offset.upstream(start) is None


def test_special_tasks():
    special = """
        [[special tasks]]
            clock-trigger = a(PT1H)
            clock-expire = b(-P1D)
            external-trigger = b("ready (at last)")
    """
    tasks = load_text(dated(special, "P1D = a & b")).tasks
    assert [xtrigger.clock_offset.nominal for _, xtrigger in tasks["a"].xtriggers] == [3600]
    assert tasks["b"].expire_offset.nominal == -86400
    assert tasks["b"].external_triggers == ("ready (at last)",)


def test_an_xtriggers_arguments_are_typed():
    declared = "[[xtriggers]]\nx = echo(1, 'a, b', %(point)s, succeed=True, sequential=True):PT1M"
    xtrigger = load_text(dated(declared, "P1D = @x => a")).xtriggers["x"]
    assert (xtrigger.args, xtrigger.kwargs) == ((1, "a, b", "%(point)s"), {"succeed": True})
    assert (xtrigger.interval_seconds, xtrigger.sequential) == (60, True)


def test_a_workflows_own_xtrigger_checks_its_arguments(tmp_path):
    (tmp_path / "lib/python").mkdir(parents=True)
    (tmp_path / "lib/python/arrived.py").write_text(
        "def arrived(size, sequential=True): return True, {}\n"
        "def validate(args):\n"
        "    if args['size'] < 0: raise ValueError('negative size')\n"
    )

    def call(arguments):
        declared = f"[[xtriggers]]\nx = arrived({arguments})"
        (tmp_path / "flow.cylc").write_text(dated(declared, "P1D = @x => a"))
        return load_definition(tmp_path, site=site_from_text(""))

    definition = call("1")
    assert definition.xtriggers["x"].sequential
    assert load_text(definition.text).xtriggers["x"].args == (1,)
    with pytest.raises(DefinitionError, match="negative size"):
        call("-1")
    with pytest.raises(DefinitionError, match="do not fit"):
        call("1, colour=red")
    (tmp_path / "lib/python/arrived.py").unlink()
    with pytest.raises(DefinitionError, match="no xtrigger function"):
        call("1")
