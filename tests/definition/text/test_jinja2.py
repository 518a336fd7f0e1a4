import os
import sys

import pytest

from workflow.definition.errors import DefinitionError
from workflow.definition.literals import parse_assignment, parse_list_assignment
from workflow.definition.text.user_python import user_python


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ('7 | pad(3, "0")', "007"),
        ('1 | pad("3", 0)', "001"),
        ('"10661014T08+01" | strftime("%H %Y")', "08 1066"),
        ('"02/01/2030" | strftime("%Y%m%d", "%d/%m/%Y")', "20300102"),
        ('"P1D" | duration_as("hours")', "24.0"),
        ('"PT90M" | duration_as("H")', "1.5"),
        ("2 ** 3 * 2, 'ab' * 2, 2 ** -1", "(16, 'abab', 0.5)"),
        ("CYLC_VERSION, CYLC_WORKFLOW_NAME", "('8.7.0', 'my flöw')"),
        ("(CYLC_WORKFLOW_SRC_DIR / 'flow.cylc').exists()", "True"),
        ("CYLC_WORKFLOW_ID | default('none yet')", "none yet"),
        ("environ['CYLC_WORKFLOW_NAME']", "my flöw"),
    ],
)
def test_what_cylc_adds(folder, expression, result):
    assert folder.evaluate(expression) == result


def test_an_installed_workflow_knows_its_run(folder):
    expression = "CYLC_WORKFLOW_ID, CYLC_WORKFLOW_SHARE_DIR"
    assert folder.evaluate(expression, workflow_id="w", run_dir="/r") == "('w', '/r/share')"


def test_variables_are_also_given_as_a_dictionary(folder):
    assert folder.evaluate("N + CYLC_TEMPLATE_VARS.N", template_variables={"N": 2}) == "4"


def test_tracing_changes_no_value(folder):
    before = """
        {% macro m(x) %}a{{ x }}{% endmacro %}{% set block %} b {% endset %}
        {% set seen = [] %}
        {% for i in range(5) if i is odd %}{% do seen.append(loop.length) %}{% endfor %}"""
    expression = "[m(1), m(2) | length, m(3) == 'a3', block | trim, seen] | tojson"
    assert folder.evaluate(expression, before=before) == '["a1", 2, true, "b", [2, 2]]'


def test_blank_lines_are_dropped_as_in_cylc(folder):
    assert (
        folder.read('#!Jinja2\n[meta]\n\nx = """\na\n\nb"""').text == '[meta]\nx = """\na\nb"""\n'
    )


def test_variables_for_a_plain_file_are_reported(folder):
    document = folder.read("[meta]\ntitle = {{ N }}", template_variables={"N": 1})
    assert document.settings["meta"]["title"] == "{{ N }}"
    assert "not #!jinja2" in document.warnings[0]


def test_a_workflow_adds_filters_tests_and_globals(folder):
    files = {
        "Jinja2Filters/plus.py": "from amounts import STEP\ndef plus(x): return x + STEP",
        "Jinja2Filters/__init__.py": "",
        "Jinja2Tests/big.py": "def big(x): return x > 9",
        "Jinja2Globals/json.py": "json = 'a global named like a module'",
        "lib/python/amounts.py": "STEP = 2",
    }
    assert folder.evaluate("1 | plus, 10 is big, json[:8]", files) == "(3, True, 'a global')"
    assert not list(folder.path.rglob("__pycache__"))


def test_templates_import_python(folder):
    before = """
        {% from "itertools" import product %}{% import "__python__.os.path" as path %}
        {% from "platforms" import MINE %}{% from "metomi.isodatetime.data" import Duration %}"""
    expression = (
        "product('a', 'b') | list, path.exists('flow.cylc'), MINE, Duration(days=1) | string"
    )
    files = {"lib/python/platforms.py": "MINE = 1"}
    assert folder.evaluate(expression, files, before) == "([('a', 'b')], True, 1, 'P1D')"


def test_an_edited_module_is_read_again(folder):
    for value in "12":
        files = {"lib/python/pack/mod.py": f"X = {value}"}
        assert folder.evaluate("X", files, '{% from "pack.mod" import X %}') == value


def test_rendering_leaves_the_process_as_it_was(folder):
    def state():
        return os.getcwd(), dict(os.environ), list(sys.path), list(sys.meta_path)

    before = state()
    files = {"rose-suite.conf": "[env]\nHOME=x\nNEW=y", "lib/python/m.py": ""}
    folder.refusal('#!jinja2\n{% import "cylc.flow" as c %}{{ 1 / 0 }}', files)
    assert state() == before
    assert "cylc" not in sys.modules


def test_log_reaches_stderr(weir):
    text = '#!jinja2\n{% from "cylc.flow" import LOG %}{% do LOG.info("A"), LOG.debug("B") %}'
    source = weir.source(text)
    assert weir("view", "-j", source).stderr == "INFO - A\n"
    assert weir("view", "-j", source, "--debug").stderr == "INFO - A\nDEBUG - B\n"


def test_a_real_cylc_is_not_shadowed(weir, monkeypatch):
    weir.write("packages/cylc/flow/__init__.py", "LOG = 'the real one'")
    monkeypatch.syspath_prepend(weir.home / "packages")
    with user_python(None):
        from cylc.flow import LOG
    del sys.modules["cylc"], sys.modules["cylc.flow"]
    assert LOG == "the real one"


def test_jinja2_is_imported_only_for_a_template(weir):
    source = weir.source("[scheduling]\n[[graph]]\nR1 = a\n[runtime]\n[[a]]")
    imports = weir("validate", source, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "workflow.definition.document" in imports
    assert "jinja2" not in imports


LOOP = "{% for i in range(3) %}\n# {{ i }}\n\n{%- endfor %}\n"


@pytest.mark.parametrize(
    ("text", "files", "where", "words"),
    [
        (LOOP + "[meta]\n[[bad]]", {}, "flow.cylc:7", 'unknown section "bad"'),
        ("{# a\nb #}\n{{ 'x\ny' }}", {}, "flow.cylc:4", "neither a setting"),
        ("{% raw %}\n#\nbad\n{% endraw %}", {}, "flow.cylc:4", "neither a setting"),
        (
            LOOP + "%include a",
            {"a": '#\n{% include "b" %}', "b": LOOP + "bad = {{ 1 }}"},
            "b:5 (included from a:2, from flow.cylc:6)",
            'unknown setting "bad"',
        ),
        (
            '{% from "m" import m %}\n{{ m() }}',
            {"m": "{% macro m() %}\n[meta]\n{{ 'bad' }}\n{% endmacro %}"},
            "m:3",
            "neither a setting",
        ),
        ("{% set SIZE = 1 %}\n{{ SIZES }}", {}, "flow.cylc:3", 'did you mean "SIZE"'),
        ("{{ WHO }}", {}, "flow.cylc:2", "-s 'WHO=VALUE'"),
        ("{{ environ['NOT_SET'] }}", {}, "flow.cylc:2", "NOT_SET is not set"),
        ("\n{{ 1 | padd(2) }}", {}, "flow.cylc:3", 'did you mean "pad"'),
        ("%include a", {"a": "#\n{% if %}"}, "a:2 (included from flow.cylc:2)", "Expected an"),
        ('{% include "a" %}', {"a": "#\n{% if %}"}, "a:2 (included from flow.cylc:2)", "Expected"),
        ('{% include "a" %}', {"a": "#\n{{ 1 / 0 }}"}, "a:2 (included from flow.cylc:2)", "Zero"),
        ('{% include "sites.j2" %}', {"site.j2": ""}, "flow.cylc:2", 'did you mean "site.j2"'),
        ('{% include "../x" %}', {}, "flow.cylc:2", "within the workflow's folder"),
        ("{{ raise('no ' ~ 1) }}", {}, "flow.cylc:2", "Jinja2 Error: no 1"),
        ("{{ assert(1, 'a') }}\n{{ assert(0, 'b') }}", {}, "flow.cylc:3", "Assertion Error: b"),
        ("{% set a = \u201cb\u201d %}", {}, "flow.cylc:2", "replace the curly quote"),
        ("{{ 'P1D' | duration_as('x') }}", {}, "flow.cylc:2", "use one of: seconds"),
        ("\n# {{ '\\udcff' }}", {}, "flow.cylc:3", "not text"),
        ('{% from "sys" import exit %}{{ exit(0) }}', {}, "flow.cylc:2", "SystemExit"),
        (
            "{{ 1 | f }}",
            {"Jinja2Filters/f.py": "def f(x):\n    return x.y"},
            "Jinja2Filters/f.py:2",
            "called from flow.cylc:2",
        ),
        ("", {"Jinja2Tests/f.py": "#\ndef f("}, "Jinja2Tests/f.py:2", "SyntaxError"),
        ("", {"Jinja2Tests/f.py": "g = 1"}, "Jinja2Tests/f.py:1", 'does not define "f"'),
        (
            '{% import "m" as m %}',
            {"lib/python/m.py": "import absent"},
            "lib/python/m.py:1",
            "absent",
        ),
    ],
)
def test_faults_are_traced_to_the_users_line(folder, text, files, where, words):
    error = folder.refusal("#!jinja2\n" + text, files)
    assert str(error.origin) == where
    assert words in str(error)


@pytest.mark.parametrize(
    ("text", "items"),
    [("a,'b,c'", ["a", "b,c"]), ('a, b,"c d",', ["a", " b", "c d", ""]), ("", [""])],
)
def test_set_list_splits_as_in_cylc(text, items):
    assert parse_list_assignment(f"X={text}") == ("X", items)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("X=word", 'as in X="word"'),
        ("X", "write NAME=VALUE"),
        ("X=open('f')", "not a Python literal"),
    ],
)
def test_bad_assignments(text, words):
    with pytest.raises(DefinitionError, match=words):
        parse_assignment(text)
