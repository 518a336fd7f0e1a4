"""Reading a flow.py: as people save it, with its own modules, and with its faults."""

import sys
import textwrap

import pytest

from workflow.definition.build import load_definition
from workflow.definition.errors import DefinitionError
from workflow.definition.options import LoadOptions

HEAD = "from workflow.builder import Workflow, variable\nflow = Workflow()\n"
ONE_TASK = 'flow.graph("R1", flow.task("a", script="""\n    echo \u00e9\n    echo two\n"""))\n'


def load(folder, body, files=None, **variables):
    for name, text in {"flow.py": HEAD + textwrap.dedent(body), **(files or {})}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text), encoding="utf-8")
    return load_definition(folder, LoadOptions(variables))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_however_it_was_saved(tmp_path, encoding, line_end):
    file = tmp_path / "flow.py"
    file.write_text(HEAD + ONE_TASK, encoding=encoding, newline=line_end)
    assert load_definition(tmp_path).tasks["a"].settings.script == "echo \u00e9\necho two"
    file.write_text(HEAD + ONE_TASK + "flow.task('b',\n  run=1)", encoding, newline=line_end)
    with pytest.raises(DefinitionError, match=r"flow.py:8\n  8 \|   run=1\)"):
        load_definition(tmp_path)


def test_a_folder_with_both_files_uses_flow_cylc(tmp_path):
    plain = "[scheduling]\n[[graph]]\nR1 = plain\n[runtime]\n[[plain]]"
    assert list(load(tmp_path, "1 / 0", {"flow.cylc": plain}).tasks) == ["plain"]


def test_template_variables(tmp_path):
    body = """
        names = [*variable("NAMES"), variable("MORE", "c"), variable("CYLC_WORKFLOW_NAME")]
        flow.graph("R1", map(flow.task, names))
    """
    definition = load(tmp_path / "here", body, NAMES=["a", "b"], MOER="d")
    assert set(definition.tasks) == {"a", "b", "c", "here"}
    assert definition.warnings == (
        'flow.py does not ask for the template variable MOER; did you mean "MORE"?',
    )
    rose = {"rose-suite.conf": "[template variables]\nNAMES=['r']\n"}
    assert set(load(tmp_path / "rose", body, rose).tasks) == {"r", "c", "rose"}


@pytest.mark.parametrize("own", ["workflow.py", "lib/python/workflow/__init__.py"])
def test_its_own_module_named_workflow_comes_first_but_for_the_builder(tmp_path, own):
    body = """
        from workflow import builder
        from workflow import NAME
        from parts import add
        flow.graph("R1", builder.all_of([flow.task(NAME), add(flow)]))
    """
    parts = """
        from workflow.builder.settings import TaskSettings
        from workflow.builder import Task
        import workflow
        def add(flow):
            return flow.task(workflow.NAME + "_part")
    """
    for name in ("own", "edited"):
        files = {own: f"NAME = {name!r}", "parts.py": parts}
        assert set(load(tmp_path, body, files).tasks) == {name, f"{name}_part"}
    assert "parts" not in sys.modules


PARTS = """\
def add(flow, prefix):
    cut = flow.task(f"{prefix}_cut", outputs={"ready": "ready"})
    flow.graph(
        "R1",
        cut,
        cut.output("redy") >> flow.task(f"{prefix}_plot"),
    )
def divide():
    return 1 / 0
"""


@pytest.mark.parametrize(
    ("body", "said", "where"),
    [
        ("import parts; parts.add(flow, 'n')", "redy", "parts.py:6 (called from flow.py:3)"),
        ("import parts; parts.divide()", "ZeroDivisionError", "parts.py:9 (called from flow.py:3)"),
        ("import broken", "SyntaxError", "broken.py:1 (called from flow.py:3)"),
        ("x = (", "SyntaxError", "flow.py:3"),
        ("flow.task(\u201ca\u201d)", "curly quote", "flow.py:3"),
        ("import json; json.loads('x')", "JSONDecodeError", "flow.py:3"),
        ("import absent", "lib/python", "flow.py:3"),
        ("raise SystemExit(2)", "exit(2)", "flow.py:3"),
        ("flow.task('a').faild", 'did you mean "failed"', "flow.py:3"),
        ("variable('N')", "-s 'N=VALUE'", "flow.py:3"),
        ("flow = 1", 'must define "flow"', "flow.py:3"),
        ("", "has no graph", "flow.py:2"),
        ("flow.start()", "only builds", "flow.py:3"),
        ("a = flow.task('a')\nflow.graph('R1', a >> flow.named('b'))", '"b"', "flow.py:4"),
        ("flow.configure(cycling_mode='integer'); flow.graph(\n'Px', 'a')", "Px", "flow.py:4"),
        ("flow.graph('R1', flow.task('a',\ninherit='B'))", '"B"', "flow.py:4"),
        (
            "x = flow.xtrigger('x', 'absent')\nflow.graph('R1', x >> flow.task('a'))",
            "absent",
            "flow.py:3",
        ),
    ],
)
def test_a_fault_names_the_python_line(tmp_path, body, said, where):
    with pytest.raises(DefinitionError) as caught:
        load(tmp_path, body, {"parts.py": PARTS, "broken.py": "def"})
    assert said in str(caught.value)
    assert str(caught.value.origin) == where
