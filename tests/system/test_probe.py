"""Weir's side of `python -m tools.surroundings`. The values here were seen on Cylc 8.7.0."""

import sys
from pathlib import Path

import pytest

from tools.surroundings.compare import differences, reason_for
from tools.surroundings.observe import observe

RUN = "~/<root>/probe/run1"
ON_CYLC = {
    "job script: variable CYLC_RUN_DIR": "shell ~/<root>",
    "job err-script: variable CYLC_TASK_WORK_DIR": f"exported {RUN}/work/apart",
    "platform command: variable CYLC_WORKFLOW_RUN_DIR": f"exported {RUN}",
    "platform command: command probe-look": "found",
    "xtrigger: variable FROM_ROSE": "exported 1",
    "runner directives: job_conf directives --size": "2",
    "shutdown handler: state of after": "succeeded",
    "contact: CYLC_VERSION": "8.7.0",
    "contact: CYLC_WORKFLOW_OWNER": "<user>",
    "log/db: row tasks_to_hold held | 20300101T0000Z": "present",
    "log/db: row workflow_params startcp | None": "present",
    "scheduler's log: INFO - Workflow: probe/run1": "present",
}


@pytest.mark.long
def test_the_probe_sees_what_it_sees_on_cylc():
    seen = observe([str(Path(sys.executable).with_name("weir"))])
    assert {item: seen.get(item) for item in ON_CYLC} == ON_CYLC


def test_no_rule_excuses_the_loss_of_one_of_them():
    lost = differences(ON_CYLC, {})
    assert len(lost) == len(ON_CYLC)
    assert not [each for each in lost if reason_for(each)]
