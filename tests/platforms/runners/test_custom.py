"""What the adapter makes of a handler's poll, and the directives of the classes to subclass."""

import json

import pytest

from platforms.model import RunInfo
from platforms.runners.base import Gone, OverLimit, Rejected, Reply, Running, Unknown, Unsure
from platforms.runners.custom import bases
from platforms.runners.custom.adapter import NO_ID, HandlerAdapter
from tests.support.batch import platform

ADAPTER = HandlerAdapter(platform("mine"), RunInfo("flow", "/runs/flow", ()))


@pytest.mark.parametrize(
    ("status", "err", "unreachable", "is_gone"),
    [
        (0, "", False, True),
        (1, "", False, True),
        (1, "slurm_load_jobs error: Invalid job id specified", False, True),
        (153, "qstat: Unknown Job Id 7.server", False, True),
        (1, "slurm_load_jobs error: Unable to contact slurm controller", False, False),
        (1, "unknown job 7: connection timed out", False, False),
        (127, "qstat: No such file or directory", False, False),
        (-9, "", False, False),
        (0, "the handler's own sign", True, False),
    ],
)
def test_a_job_is_gone_only_if_the_poll_proves_it(status, err, unreachable, is_gone):
    answer = {"status": status, "out": "", "err": err, "listed": ["8"], "unreachable": unreachable}
    states = ADAPTER.read_poll(["7", "8"], Reply(0, json.dumps(answer)))
    assert states == {"8": Running(), **({"7": Gone()} if is_gone else {})}


def test_a_driver_that_gives_no_answer_proves_nothing_unless_it_never_ran():
    assert isinstance(ADAPTER.read_poll(["7"], Reply(137)), Unknown)
    assert isinstance(ADAPTER.read_submit(Reply(137)), Unsure)
    missing = ADAPTER.read_submit(Reply(127, "", "bash: python3: command not found"))
    assert isinstance(missing, Rejected)
    assert "3.8 or later" in missing.reason


@pytest.mark.parametrize(
    ("err", "outcome"),
    [
        ("sbatch: error: QOSMaxSubmitJobPerUserLimit", OverLimit),
        ("qsub: would exceed queue generic's per-user limit", OverLimit),
        ("sbatch: error: QOSMaxWallDurationPerJobLimit", Rejected),
    ],
)
def test_a_submit_limit_is_known_behind_a_handler(err, outcome):
    answer = {"id": "", "status": 1, "out": "", "err": err}
    assert ADAPTER.read_submit(Reply(0, json.dumps(answer))) == outcome(err)


def test_a_job_with_no_id_is_never_named_to_the_kill_command():
    assert '"ids": ["7"]' in ADAPTER.kill_command(["7", NO_ID])
    errors = ADAPTER.read_kill(["7", NO_ID], Reply(0, json.dumps({"replies": {}})))
    assert list(errors) == [NO_ID]


def test_a_subclass_can_change_the_prefix_and_a_task_the_defaults():
    class Mine(bases.PBSHandler):
        DIRECTIVE_PREFIX = "#QSUB "

    job_conf = {
        "task_id": "1/model",
        "workflow_name": "flow/run1",
        "platform": {"job name length maximum": 12},
        "job_file_path": "/runs/job",
        "execution_time_limit": 60.0,
        "directives": {"-e": "/dev/null", "-V": "", "-l nodes": "2"},
    }
    options = ["-N model.1.flow", "-o /runs/job.out", "-e /dev/null", "-l walltime=60"]
    options += ["-V", "-l nodes=2"]
    assert Mine().format_directives(job_conf) == [f"#QSUB {each}" for each in options]
