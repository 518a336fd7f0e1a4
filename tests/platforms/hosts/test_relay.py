"""Which commands a job on another machine may have the scheduler run."""

import pytest

from platforms.hosts.relay import confined
from platforms.model import RunInfo


@pytest.fixture
def run(tmp_path):
    for name in ("flow/run1", "flow/run2", "other/run1"):
        (tmp_path / name).mkdir(parents=True)
    return RunInfo("flow/run1", str(tmp_path / "flow/run1"), ("weir",))


@pytest.mark.parametrize(
    "command",
    [
        "trigger --flow=new flow/run1//1/*",
        "hold flow/run1// //1/a //2/b*",
        "broadcast -p * -n other flow/run1 -s [environment]A=b",
        "ext-trigger flow/run1 other *",
        "workflow-state other//1/a",
        "cycle-point --offset=P1D",
        "clean --help",
    ],
)
def test_what_is_passed_on_unchanged(run, command):
    assert confined(command.split(), run) == command.split()


def test_the_bare_name_means_this_run_and_not_the_latest(run):
    assert confined(["kill", "flow//1/a"], run) == ["kill", "flow/run1//1/a"]


@pytest.mark.parametrize(
    "command",
    [
        "stop",
        "stop other",
        "stop flow/run1 flow/run2",
        "stop --now * flow/run1",
        "kill flow/run1 other/run1//1/a",
        "broadcast other -n flow/run1",
        "clean flow/run1",
    ],
)
def test_what_is_refused(run, command):
    with pytest.raises(ValueError, match="only"):
        confined(command.split(), run)
