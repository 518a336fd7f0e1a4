"""Definitions that Cylc 8.7 reads in a way of its own. Each expectation was seen on Cylc."""

import builtins
import sys

import pytest

import platforms
from tests.support.pool import Bench, cycling, define, graph
from workflow.base.commands import ClearBroadcast, SetBroadcast
from workflow.base.errors import WeirError
from workflow.cycling.factory import make_cycling
from workflow.definition.build import load_definition
from workflow.definition.options import LoadOptions
from workflow.pool.model.messages import Submit
from workflow.rundir.install import install, reinstall

SITE = "[platforms]\n[[near]]\n[[far]]\nhosts = farhost\n"
HOST, PLATFORM = ("remote", "host"), ("platform",)


@pytest.mark.parametrize(
    ("heading", "points"),
    [("R/3", [3]), ("R/$", [5]), ("R/^", [1]), ("R/+P1", [2]), ("P1 ! R/3", [1, 2, 4, 5])],
)
def test_an_integer_recurrence_with_no_count_and_no_interval_runs_once(heading, points):
    run = Bench(cycling("a", final=5).replace("P1 =", f"{heading} ="))
    run.finish()
    assert sorted(int(job.split("/")[0]) for job in run.ran) == points


@pytest.mark.parametrize("heading", ["3", "R3/2", "+P1"])
def test_other_recurrences_still_need_an_interval(heading):
    with pytest.raises(WeirError, match="no interval"):
        make_cycling("integer").parse_sequence(heading, 1, 5)


@pytest.mark.parametrize(
    ("zone", "point_format", "initial", "heading", "advice"),
    [
        ("+13", "CCYYMMDDThh", "20300101T00Z", "PT12H", 'without "Z"'),
        ("+13", "%Y%m%dT%H%M%z", "20300101T00Z", "PT12H", 'without "Z"'),
        ("Z", "%Y%m%dT%H", "20300101T00+13", "PT12H", 'without "+13"'),
        ("+13", "CCYYMMDDThh", "20300101T00", "T06Z", 'without "Z"'),
        ("+0530", "%Y%m%dT%H%MZ", "20300101T00", "PT12H", "CCYYMMDDThhmmZ"),
        ("+13", "CCYYMMDDThh", "20300101T00", "T06", None),
        ("+13", "CCYYMMDDThh", "20300101T00+1300", "PT12H", None),
        ("+13", "CCYYMMDDThhZ", "20300101T00Z", "PT12H", None),
        ("+13", "", "20300101T00Z", "PT12H", None),
    ],
)
def test_cycle_points_that_differ_from_cylcs_are_announced(
    zone, point_format, initial, heading, advice
):
    definition = define(
        f"cycle point time zone = {zone}\ncycle point format = {point_format}\n"
        f"[scheduling]\ninitial cycle point = {initial}\n[[graph]]\n{heading} = a"
    )
    said = [warning for warning in definition.warnings if "other cycle points" in warning]
    assert [advice in warning for warning in said] == ([True] if advice else [])


def platforms_used(run):
    return {each.spec.job.task: each.spec.platform for each in run.of_kind(Submit)}


def test_the_nearest_choice_of_platform_wins_over_one_made_the_other_way():
    runtime = """
        [[OLD]]
            [[[remote]]]
                host = farhost
        [[NEW]]
            platform = near
        [[a]]
            inherit = OLD
            platform = near
        [[b]]
            inherit = NEW
            [[[remote]]]
                host = farhost
        [[c]]
            inherit = OLD
        [[d]]
            inherit = NEW, OLD
    """
    run = Bench(graph("a & b & c & d", runtime), SITE)
    assert platforms_used(run) == {"a": "near", "b": "far", "c": "far", "d": "near"}
    assert sum("that it inherits is not used" in w for w in run.pool.definition.warnings) == 2


@pytest.mark.parametrize("order", [1, -1])
def test_no_broadcast_of_a_host_or_a_platform_is_taken_and_ignored(order):
    first, second = [(*HOST, "farhost"), (*PLATFORM, "near")][::order]
    run = Bench(graph("a => b", "[[F]]\n[[b]]\ninherit = F"), SITE)
    assert not run.ask(SetBroadcast((first,), namespaces=("F",))).error
    assert "first cancel" in run.ask(SetBroadcast((second,), namespaces=("b",))).error
    assert not run.ask(SetBroadcast((second,), namespaces=("a",))).error
    run.ask(ClearBroadcast(paths=(first[:-1],)))
    assert not run.ask(SetBroadcast((second,), namespaces=("b",))).error
    run.finish()
    assert platforms_used(run)["b"] == ("near" if order == 1 else "far")


def test_a_broadcast_of_a_host_to_a_task_with_a_platform_is_refused():
    run = Bench(graph("a => b", "[[F]]\n[[b]]\ninherit = F\nplatform = near"), SITE)
    for namespace in ("b", "F", "root"):
        assert run.ask(SetBroadcast(((*HOST, "farhost"),), namespaces=(namespace,))).error
    run.finish()
    assert platforms_used(run)["b"] == "near"


def test_a_broadcast_host_outlasts_a_reload_that_adds_a_platform():
    run = Bench(graph("a => b"), SITE)
    run.ask(SetBroadcast(((*HOST, "farhost"),), namespaces=("b",)))
    run.reload(graph("a => b", "[[b]]\nplatform = near"))
    run.finish()
    assert platforms_used(run)["b"] == "far"


def test_templates_and_xtrigger_checks_import_the_workflows_own_modules(weir):
    plain_import = builtins.__import__
    source = weir.source(
        """
        #!Jinja2
        {% from "workflow.sizes" import BIG %}
        {% import "helper" as helper %}
        [meta]
            title = {{ BIG }} {{ helper.late() }} {{ "x" | machine }} {{ "P1D" | duration_as("h") }}
        [scheduling]
            [[xtriggers]]
                x = platforms(1)
            [[graph]]
                R1 = @x => a
        [runtime]
            [[a]]
        """,
        files={
            "lib/python/platforms.py": "NAME = 'hpc'\ndef platforms(n): pass",
            "lib/python/workflow/__init__.py": "",
            "lib/python/workflow/sizes.py": "from . import base\nBIG = base.UNIT * 2",
            "lib/python/workflow/base.py": "UNIT = 21",
            "lib/python/helper.py": """
                import importlib
                def late():
                    from cylc.flow import LOG
                    import workflow.base
                    return workflow.base.UNIT + importlib.import_module("workflow.sizes").BIG
            """,
            "Jinja2Filters/machine.py": "import platforms\ndef machine(_): return platforms.NAME",
        },
    )
    assert load_definition(source / "flow.cylc").meta["title"] == "42 63 hpc 24.0"
    assert sys.modules["platforms"] is platforms
    assert builtins.__import__ is plain_import
    assert not [name for name in sys.modules if name.startswith("weir_own")]


@pytest.mark.parametrize("order", [1, -1])
def test_rose_options_survive_the_renaming_of_their_section(weir, order):
    old, new = ["[jinja2:suite.rc]", "[template variables]"][::order]
    text = "#!Jinja2\n[meta]\ntitle = {{X}} {{Y}} {{Z}}\n" + graph("a", "[[a]]")
    source = weir.source(text, files={"rose-suite.conf": f"{old}\nZ=1"})
    run = install(source, "flow", load_options=LoadOptions(rose_variables=("X=2", "Y=3")))
    (source / "rose-suite.conf").write_text(f"{new}\nZ=4\n")
    weir("validate", "flow", "--against-source")
    reinstall(run, LoadOptions(rose_variables=("Y=5",)))
    assert load_definition(run.definition).meta["title"] == "2 5 4"
    record = max(run.config_logs.glob("*-rose-suite.conf")).read_text()
    assert {new, "X=2", "Y=5", "Z=4"} <= set(record.splitlines())
    assert old not in record
