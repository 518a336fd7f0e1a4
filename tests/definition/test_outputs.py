"""Optional outputs and completion. The expressions equal those of `cylc config` 8.7.0."""

import pytest

from tests.support.graphs import load, refusal


@pytest.mark.parametrize(
    ("graph", "task", "completion"),
    [
        ("a => b", "a", "succeeded"),
        ("a => b", "b", "succeeded"),
        ("a? => b", "a", "succeeded or failed"),
        ("a:fail => b", "a", "failed"),
        ("a:fail? => b; c => a", "a", "succeeded or failed"),
        ("a:finish => b", "a", "succeeded or failed"),
        ("a:x => b", "a", "(succeeded and x)"),
        ("a:x? => b", "a", "succeeded"),
        ("a:x => b; a? => c", "a", "(succeeded and x) or failed"),
        ("a:submit? => b", "a", "succeeded or submit_failed"),
        ("a:expire? => b", "a", "succeeded or expired"),
        ("FAM:finish-all => b", "m1", "succeeded or failed"),
        ("FAM:succeed-all? => b; m1 => c", "m1", "succeeded"),
        ("FAM:succeed-all? => b; m1 => c", "m2", "succeeded or failed"),
    ],
)
def test_the_graph_implies_a_completion(graph, task, completion):
    assert load(graph).tasks[task].completion.text == completion


@pytest.mark.parametrize(
    ("graph", "said"),
    [
        ("a? => b; a => c", "both required and optional"),
        ("a:x? => b; a:x => c", "both required and optional"),
        ("a:fail? => b; a => c", "opposites"),
        ("a:submit-fail? => b; a:submit => c", "opposites"),
        ("a:finish => b; a => c", "both required and optional"),
        ("FAM:succeed-any? => b; FAM:succeed-all => c", "both required and optional"),
        ("a:finish? => b", "cannot be optional"),
        ("a:expire => b", "must be optional"),
        ("a:submit-fail => b", "must be optional"),
    ],
)
def test_contradictions_point_at_the_line_to_change(graph, said):
    error = refusal(graph)
    assert said in str(error)
    assert error.origin.text.strip() == graph.split(";")[-1].strip()


def with_completion(text):
    return f"[[a]]\ncompletion = {text}\n[[[outputs]]]\nx = 1\nfile-y = 2"


def test_a_completion_setting_decides():
    task = load("a:x? => b", with_completion("succeeded and (x or file_y)")).tasks["a"]
    assert task.completion.is_met(frozenset({"succeeded", "file-y"}))
    assert not task.completion.is_met(frozenset({"succeeded"}))
    assert not task.completion.is_met(frozenset({"failed", "x"}))


@pytest.mark.parametrize(
    ("graph", "completion", "said"),
    [
        ("a", "succeeded or failed", "required in the graph but optional"),
        ("a", "failed", "missing from the completion"),
        ("a?", "succeeded", "optional in the graph but required"),
        ("a?", "failed", "optional in the graph but required"),
        ("a:expired?", "succeeded", "missing from the completion"),
        ("a", "succeeded and not failed", "cannot read"),
        ("a", "succeeded or", "cannot read"),
        ("a", "__import__('os')", "cannot read"),
        ("a", "finished", 'write "succeeded or failed"'),
        ("a", "succeeded and file-y", "succeeded and file_y"),
        ("a", "succeded", 'did you mean "succeeded"'),
    ],
)
def test_a_bad_completion_is_refused(graph, completion, said):
    error = refusal(graph, with_completion(completion))
    assert said in str(error)
    assert error.origin.text.startswith("completion")


@pytest.mark.parametrize(
    ("graph", "required"),
    [("a:x?", {"succeeded"}), ("a:x", {"succeeded", "x"}), ("a:fail", {"failed"})],
)
def test_required_outputs(graph, required):
    assert load(graph).tasks["a"].required_outputs == required


@pytest.mark.parametrize(
    "outputs",
    ["x = 1\ny = 1", "x =", "all = 1", "succeeded = 1", "x.y = 1", "x = fail", "x = file done: 1"],
)
def test_a_bad_custom_output_is_refused(outputs):
    error = refusal("a", f"[[a]]\n[[[outputs]]]\n{outputs}")
    assert error.origin.text == outputs.splitlines()[-1]


def test_a_message_that_starts_with_a_severity_may_have_more_colons():
    task = load("a", "[[a]]\n[[[outputs]]]\nx = INFO: ready at 12:00").tasks["a"]
    assert task.outputs == {"x": "INFO: ready at 12:00"}
