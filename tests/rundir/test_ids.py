"""Cylc's ID syntax."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workflow.rundir.ids import IdError, Target, TaskPattern, parse_id, parse_ids, parse_pattern


@pytest.mark.parametrize(
    ("arguments", "targets"),
    [
        (["flow/run2"], [Target("flow/run2")]),
        (["flow//"], [Target("flow")]),
        (["~ann/flow:paused"], [Target("flow", (), "ann", "paused")]),
        (["flow//2024*/FAM:failed"], [Target("flow", ("2024*/FAM:failed",))]),
        (["flow//1/a/1"], [Target("flow", ("1/a/01",))]),
        (["a", "//1/x", "b//2", "a//1/y"], [Target("a", ("1/x", "1/y")), Target("b", ("2",))]),
        (["flow", "model.2024"], [Target("flow", ("2024/model",))]),
        (["flow", "2024/model"], [Target("flow", ("2024/model",))]),
    ],
)
def test_arguments_are_grouped_by_workflow(arguments, targets):
    assert parse_ids(arguments) == targets


def test_a_colon_in_a_time_is_no_selector():
    assert parse_pattern("2024-01-01T06:00Z/a") == TaskPattern("2024-01-01T06:00Z", "a")
    assert parse_pattern("2024-01-01T06:00:failed").cycle_selector == "failed"


@pytest.mark.parametrize("text", ["", "/flow", "//1/a", "flow//1/a/b", "flow//1/a/1/x", "a:b:c"])
def test_what_is_no_id_is_refused(text):
    with pytest.raises(IdError):
        parse_ids([text])


@settings(max_examples=300)
@given(st.text("ab1N/:~.*[é \n", max_size=14))
def test_any_text_is_read_or_refused_and_patterns_survive_printing(text):
    with contextlib.suppress(IdError):
        for task in parse_id(f"flow//{text}").tasks:
            assert parse_id(f"flow//{task}").tasks == (task,)
    with contextlib.suppress(IdError):
        assert parse_id(text).workflow
