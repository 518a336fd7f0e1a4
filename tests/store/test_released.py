"""Each release adds a folder: its `flow.cylc` after `play --mode=simulation --stopcp=1`."""

import shutil
from pathlib import Path

import pytest

from workflow.store.reader import Reader

RELEASES = sorted(Path(__file__).with_name("released").iterdir())
TASKS = {"0.1.0": ["a", "b"], "0.2.0": ["a", "b", "x_item1", "x_item2", "x_item3"]}


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_run_of_a_released_version_carries_on(weir, release):
    run = weir.install((release / "flow.cylc").read_text())
    shutil.copy(release / "run.sqlite", run.database)
    assert "restarted flow in simulation mode" in weir("play", "flow", "-N").stderr
    with Reader(run.database) as reader:
        jobs = [(job.cycle, job.name, job.submit, job.state) for job in reader.jobs()]
    names = TASKS[release.name]
    assert jobs == [(cycle, name, 1, "succeeded") for cycle in "123" for name in names]
