"""The builder says what flow.cylc says, and refuses what Python would get wrong."""

import inspect
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.graphs import load_text, waits
from tools import builder_settings
from workflow.builder import WeirError, Workflow, all_of, any_of
from workflow.builder.keywords import keyword_of, workflow_keywords
from workflow.definition.document import document_from_text
from workflow.definition.settings.flow import SCHEDULING
from workflow.definition.settings.runtime import NAMESPACE
from workflow.definition.settings.schema import Section

ROOT = Path(__file__).parents[2]


class Parts:
    def __init__(self):
        self.flow = flow = Workflow(initial_cycle_point="2030")
        self.a, self.b, self.c = (flow.task(name, outputs={"x": "done"}) for name in "abc")
        self.p, self.q = flow.parameter("p", range(3)), flow.parameter("q", ["n", "s"])
        self.fam = flow.family("FAM")
        self.m = flow.task("m", each=[self.p, self.q], inherit=self.fam)


def evaluate(parts, code):
    return eval(code, {**vars(parts), "all_of": all_of, "any_of": any_of, "timedelta": timedelta})


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("a >> b >> c", "a => b => c"),
        ("a >> (b >> c)", "a => b => c"),
        ("[a, b] >> c", "a & b => c"),
        ("a >> (t for t in (b, c))", "a => b & c"),
        ("((a | b) & a.started) >> c", "(a | b) & a:start => c"),
        ("any_of([a, all_of([b, b.submitted])]) >> c", "a | (b & b:submit) => c"),
        ("a[timedelta(days=-1)] >> a", "a[-P1D] => a"),
        ("a['^'].output('x').optional >> b", "a[^]:x? => b"),
        ("a.optional['-P1D'].failed >> a.optional", "a[-P1D]:fail? => a?"),
        ("(a.submit_failed.optional | a.expired.optional) >> b", "a:submit-fail? | a:expire? => b"),
        ("a.finished >> ~b", "a:finish => !b"),
        ("a >> fam.all() >> b", "a => FAM:succeed-all => b"),
        ("fam.any('failed').optional >> b", "FAM:fail-any? => b"),
        ("m[p - 1] >> m", "m<p-1,q> => m<p,q>"),
        ("m[p[2], q['s']] >> a", "m<p=2,q=s> => a"),
        ("flow.named('m_p0_n') >> a", "m_p0_n => a"),
        ("flow.xtrigger('wall_clock') >> a", "@wall_clock => a"),
        ("a.polling('other::t:fail') >> b", "a<other::t:fail> => b"),
        ("'a => b  # text'", "a => b  # text"),
    ],
)
def test_each_form_of_the_graph(code, text):
    parts = Parts()
    parts.flow.graph("P1D", evaluate(parts, code))
    assert document_from_text(parts.flow.text()).settings["scheduling"]["graph"] == {"P1D": text}
    parts.flow.graph("R1", parts.a.started)
    assert not [each for each in parts.flow.validate() if "no graph" in each]


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("a & b >> c", "add brackets"),
        ("a | b >> c", "add brackets"),
        ("a >> b & c", "add brackets"),
        ("bool(a)", "neither true nor false"),
        ("(a or b) >> c", "neither true nor false"),
        ("a >> b and c", "neither true nor false"),
        ("a >> 'b'", "is not a task"),
        ("[] >> a", "is empty"),
        ("a >> type(flow)().task('z')", "another Workflow"),
        ("a[p - 1]", 'does not have the parameter "p"'),
        ("a['-P1D] => b[']", "is not an offset"),
        ("a['^'].configure(script='x')", "cannot have settings"),
        ("fam.all('faild')", 'did you mean "fail'),
        ("flow.task('a')", '"a" was added already'),
        ("flow.task('a, d')", "cannot be the name of a task"),
        ("flow.task('d', scirpt='x')", 'did you mean "script"'),
        ("flow.task('d', events={'handler': 'x'})", 'did you mean "handlers"'),
        ("flow.task('d', events='x')", "give a dict"),
        ("flow.task('d', script=['x'])", "is not text"),
        ("flow.task('d', execution_time_limit=30)", "not an ISO 8601 duration"),
        ("flow.task('d', inherit={'FAM'})", "not a set"),
        ("flow.configure(final_point='1')", 'did you mean "final_cycle_point"'),
        ("flow.parameter('r')", "needs either values"),
        ("flow.parameter('r', ['01', '02'])", "reads digits as numbers"),
        ("flow.parameter('r', ['a b'])", "not a parameter value"),
        ("flow.graph(a >> b)", "takes a recurrence"),
        ("flow.graph('R1 = x', a)", "cannot hold the name"),
        ("flow.clock_trigger(a, offset='soon')", "soon"),
        ("flow.validate()", "has no graph"),
    ],
)
def test_a_slip_is_refused(code, said):
    with pytest.raises(WeirError, match=re.escape(said)):
        evaluate(Parts(), code)


def test_scheduling_parts_reach_the_definition():
    flow = Workflow(
        initial_cycle_point=datetime(2030, 1, 1, 6, tzinfo=UTC), runahead_limit=timedelta(hours=12)
    )
    p = flow.parameter("p", [1, 2], template="-%(p)02d")
    a, b, m = flow.task("a"), flow.task("b"), flow.task("m", each=p, script="all")
    m[p[2]].configure(script="second")
    flow.queue("few", limit=1, members=[m])
    flow.sequential(a)
    flow.sequential(b)
    flow.clock_trigger(a, offset=timedelta(hours=2))
    flow.clock_expire(b, offset="P1D")
    flow.external_trigger(b, "it's (nearly) here")
    said = flow.xtrigger("said", "echo", "3", 3, "a, b", succeed=True, call_interval="PT1M")
    flow.graph("PT6H", said >> a >> m >> b)
    definition = load_text(flow.text())
    tasks = definition.tasks
    assert definition.cycling.format_point(definition.initial_point) == "20300101T0600Z"
    assert [tasks[name].settings.script for name in ("m-01", "m-02")] == ["all", "second"]
    assert (tasks["m-01"].queue, definition.queues["few"]) == ("few", 1)
    assert tasks["a"].sequential and tasks["b"].sequential
    assert tasks["b"].external_triggers == ("it's (nearly) here",)
    assert tasks["b"].expire_offset == definition.cycling.parse_interval("P1D")
    assert len(tasks["a"].xtriggers) == 2
    call = definition.xtriggers["said"]
    assert (call.args, call.interval_seconds) == (("3", 3, "a, b"), 60)


def test_a_name_with_two_parameters_is_quoted_in_a_list_as_cylc_needs():
    parts = Parts()
    parts.flow.sequential(parts.a, parts.m)
    parts.flow.graph("P1D", parts.a >> parts.m)
    assert "sequential = 'a', 'm<p,q>'" in parts.flow.text()
    assert load_text(parts.flow.text()).tasks["m_p2_s"].sequential


_SAMPLES = {
    "text": ("a # b", "a # b"),
    "list": (["a, b", "c"], ("a, b", "c")),
    "boolean": (False, False),
    "number": (0.5, 0.5),
    "integer": (3, 3),
    "duration": (timedelta(minutes=1), 60),
    "list of durations": (["2*PT1S", timedelta(hours=1)], (1, 1, 3600)),
    "memory": ("1K", 1024),
    "cycle point": (7, "7"),
    "cycle interval": ("P1", "P1"),
}


def sample(declared):
    """A value for everything in a setting or section: as given, and as it should be read."""
    if not isinstance(declared, Section):
        kind = declared.kind.name
        if kind.startswith("`"):
            return (kind.split("`")[1],) * 2
        return _SAMPLES["integer" if kind.startswith("integer") else kind]
    children = declared.children | ({"own": declared.others} if declared.others else {})
    both = {name: sample(child) for name, child in children.items()}
    key = str if declared.others else keyword_of
    return {key(n): pair[0] for n, pair in both.items()}, {n: pair[1] for n, pair in both.items()}


def test_every_setting_has_a_keyword():
    flow = Workflow(**{key: sample(each)[0] for key, (_, each) in workflow_keywords().items()})
    flow.graph("R1", flow.task("a", **sample(NAMESPACE)[0]))
    read = document_from_text(flow.text()).settings
    assert read["runtime"]["a"] == sample(NAMESPACE)[1]
    for holder, each in workflow_keywords().values():
        assert read.get(holder.name, read)[each.name] == sample(each)[1]
    by_method = {name for name, each in SCHEDULING.children.items() if isinstance(each, Section)}
    assert by_method == {"queues", "special tasks", "xtriggers", "graph"}
    for name in SCHEDULING.children["special tasks"].children:
        assert hasattr(Workflow, keyword_of(name))


def test_the_types_are_in_step_with_the_settings():
    written = builder_settings.MODULE.read_text("utf-8")
    assert written == builder_settings.module(), "run python -m tools.builder_settings"


def test_an_error_names_the_line_of_its_keyword_and_the_caller():
    def add(flow):
        return flow.task(
            "a",
            environment={
                "GOOD": "1",
                "not-good": "2",
            },
        )

    flow = Workflow()
    flow.graph("R1", add(flow))
    line = inspect.currentframe().f_lineno - 1
    with pytest.raises(WeirError, match="not-good") as caught:
        flow.validate()
    origin = caught.value.origin
    assert (origin.file, origin.text.strip()) == (__file__, '"not-good": "2",')
    assert origin.included_from[0] == (__file__, line)


def test_a_dependency_that_is_in_no_graph_gets_a_warning():
    parts = Parts()
    start = parts.a >> parts.b
    parts.flow.graph("R1", start >> parts.c)
    parts.c >> parts.m
    [warning] = parts.flow.validate()
    assert '"c => m<p,q>" is in no graph' in warning
    assert "parts.c >> parts.m" in warning


def manual_examples():
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)


def test_the_examples_of_the_manual_are_valid():
    first, reuse = ({} for _ in range(2))
    for code, names in zip(manual_examples(), (first, reuse), strict=False):
        exec(code, names)
        assert names["flow"].validate() == []
    assert waits(load_text(first["flow"].text()), "tell") == ["products:failed"]
    assert waits(load_text(reuse["flow"].text()), "publish") == [
        "north_plot:succeeded & south_plot:succeeded"
    ]


@pytest.mark.long
def test_a_type_checker_passes_the_examples_and_finds_a_slip(tmp_path):
    for number, code in enumerate(manual_examples()):
        (tmp_path / f"good{number}.py").write_text(code)
    (tmp_path / "bad.py").write_text(
        "from workflow.builder import Workflow\n"
        "a = Workflow(cycling_mode='julian').task('a')\n"
        "a.configure(scirpt='x')\n"
        "a.configure(resources={'cores': 'two'})\n"
        "a & a >> a\n"
    )
    files = [*tmp_path.glob("*.py"), ROOT / "flow-examples/storm-tracking/flow.py"]
    command = [sys.executable, "-m", "mypy", "--strict", *files]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert set(re.findall(r"(\w+\.py:\d+): error", said)) == {f"bad.py:{n}" for n in range(2, 6)}


def test_what_the_text_would_drop_or_misread_is_refused():
    flow = Workflow()
    with pytest.raises(WeirError, match="only the keys of a dict"):
        flow.graph("R1", {flow.task("a"): flow.task("b")})
    with pytest.raises(WeirError, match="'a b' cannot be the name of an xtrigger's argument"):
        flow.xtrigger("x", "echo", **{"a b": 1})
