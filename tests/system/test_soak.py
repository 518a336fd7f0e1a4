"""The soak's judge notices each kind of fault in the jobs' record."""

import pytest

from tools.soak import TASKS, faults_in_record

JOBS = {f"1/{name}/01" for name in TASKS}


def record():
    lines = []
    for name in TASKS:
        core = "0" if name.startswith("lab") else "-"
        lines += [f"start 1/{name}/01 {core}", f"end 1/{name}/01 -"]
        lines += [f"epilog 1/{name}/01 0"] if core == "0" else []
    return lines


def without(line):
    return [each for each in record() if each != line]


def test_a_good_record_passes():
    assert list(faults_in_record(record(), 1, JOBS)) == []


@pytest.mark.parametrize(
    ("lines", "succeeded", "fault"),
    [
        ([*record(), "start 1/slurm_m1/02 -"], JOBS, "1/slurm_m1 recorded its start 2 times"),
        (without("start 1/slurm_m1/01 -"), JOBS, "1/slurm_m1 recorded its start 0 times"),
        (without("end 1/slurm_m1/01 -"), JOBS, "on record as a success, and did not run"),
        (record(), JOBS - {"1/lead/01"}, "1/lead/01 ran, and is not on record"),
        (record()[2:] + record()[:2], JOBS, "started before 1/lead had ended"),
        (without("epilog 1/lab_m1/01 0"), JOBS, "on core 0, which 1/lab_m1/01 held"),
        (without("epilog 1/lab_m3/01 0"), JOBS, "1/lab_m3/01 had no epilog"),
    ],
)
def test_a_fault_is_named(lines, succeeded, fault):
    assert fault in "\n".join(faults_in_record(lines, 1, succeeded))
