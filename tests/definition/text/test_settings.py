import runpy
from pathlib import Path

import pytest

from workflow.definition.document import document_from_text
from workflow.definition.errors import DefinitionError
from workflow.definition.overrides import canonical_runtime_path, parse_runtime_setting
from workflow.definition.settings.lookup import with_defaults


@pytest.mark.parametrize(
    ("path", "text", "value"),
    [
        (("execution time limit",), "P1DT1M", 86460.0),
        (("execution retry delays",), "2 * PT1M, PT0.5S", (60.0, 60.0, 0.5)),
        (("execution time limit",), "", None),
        (("simulation", "fail try 1 only"), "false", False),
        (("resources", "memory"), "1.5G", 3 * 2**29),
        (("environment", "ANY"), '"a # b"', "a # b"),
        (("job", "execution time limit"), "PT1S", 1.0),
    ],
)
def test_values_are_typed(path, text, value):
    assert parse_runtime_setting(path, text) == value


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        (("execution time limit",), "10", "write it like PT30S"),
        (("priority",), "32", "from 0 to 31"),
        (("run mode",), "skp", 'did you mean "skip"'),
        (("resources", "memory"), "16", "a number and a unit"),
        (("simulation", "speedup factor"), "nan", "not a number"),
        (("environment",), "x", "is a section"),
        (("scrip",), "x", 'did you mean "script"'),
        (("extra log files",), "x", "obsolete"),
    ],
)
def test_wrong_values_say_what_is_expected(path, text, words):
    with pytest.raises(DefinitionError, match=words):
        parse_runtime_setting(path, text)


def test_a_broadcast_may_use_an_older_path():
    assert canonical_runtime_path(("events", "mail to")) == ("mail", "to")


def test_calendars_may_be_spelt_as_in_netcdf():
    settings = document_from_text("[scheduling]\ncycling mode = 360_day").settings
    assert settings["scheduling"]["cycling mode"] == "360_day"


def test_defaults_fill_what_is_unset():
    filled = with_defaults(("scheduling",), {"runahead limit": None, "queues": {"big": {}}})
    assert filled["runahead limit"] == "P4"
    assert {name: queue["limit"] for name, queue in filled["queues"].items()} == {
        "default": 100,
        "big": 0,
    }


def test_older_spellings_are_upgraded_with_one_warning(folder):
    document = folder.read("""
        [cylc]
            [[events]]
                timeout = PT1M
                handler events = stalled, startup
            [[parameters]]
                m = 1..3
        [scheduling]
            max active cycle points = 3
            [[dependencies]]
                graph = a
                [[[P1D]]]
                    graph = b
        [runtime]
            [[a]]
                [[[job]]]
                    execution time limit = PT1M
                [[[environment]]]
                    B = $A
                [[[parameter environment templates]]]
                    A = %(m)s
        [visualization]
            anything = 1
    """)
    settings = document.settings
    assert settings["scheduler"]["events"] == {
        "stall timeout": 60.0,
        "handler events": ("stall", "startup"),
    }
    assert settings["task parameters"] == {"m": (1, 2, 3)}
    assert settings["scheduling"] == {"runahead limit": "P2", "graph": {"R1": "a", "P1D": "b"}}
    assert settings["runtime"]["a"]["execution time limit"] == 60.0
    assert list(settings["runtime"]["a"]["environment"]) == ["A", "B"]
    (warning,) = document.warnings
    assert "[cylc] is now [scheduler]" in warning
    assert "[visualization] is obsolete" in warning


def test_both_spellings_at_once_are_refused(folder):
    error = folder.refusal("[scheduling]\nhold after point = 1\nhold after cycle point = 2")
    assert error.hint == "keep only [scheduling]hold after cycle point"


def test_a_setting_without_effect_is_reported_once():
    text = "[runtime]\n" + "".join(f"[[{name}]]\n[[[remote]]]\nowner = me\n" for name in "abc")
    (warning,) = document_from_text(text).warnings
    assert "no effect" in warning
    assert warning.count("owner") == 1


def test_the_reference_page_is_current():
    script = runpy.run_path(str(Path(__file__).parents[3] / "docs" / "make_settings.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run docs/make_settings.py"
