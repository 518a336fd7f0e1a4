"""The soak's judges notice each kind of fault."""

import pytest

from tools.soak.definition import FANNED
from tools.soak.record import faults_in_record
from tools.soak.remains import faults_of_pruning


def good_record():
    """The first job of `find` is cut short when allocation 7 is cancelled."""
    lines = ["start 1/lead/01 -", "end 1/lead/01 -"]
    for job in (f"1/{name}/01" for name in FANNED):
        lines += [f"start {job} -", f"core {job} 0", f"end {job} -"]
        lines += [f"epilog {job} 0"] if "/lab_" in job else []
    return [
        *lines,
        *("start 1/find/01 7", "list 1/find/01 old"),
        *("start 1/find/02 8", "list 1/find/02 a,b", "end 1/find/02 -"),
        *("start 1/each_a/01 8", "end 1/each_a/01 -", "start 1/each_b/01 8", "end 1/each_b/01 -"),
        *("start 1/gather/01 -", "list 1/gather/01 a,b", "end 1/gather/01 -"),
    ]


GOOD = good_record()
STATES = {line.split()[1]: "succeeded" for line in GOOD} | {"1/find/01": "failed"}


def without(*lines):
    return [each for each in GOOD if each not in lines]


def last(line):
    return [*without(line), line]


def judged(lines=GOOD, states=STATES, cancelled=("7",)):
    return "\n".join(faults_in_record(lines, 1, states, cancelled))


def test_a_good_record_passes():
    assert judged() == ""


@pytest.mark.parametrize(
    ("lines", "fault"),
    [
        ([*GOOD, "start 1/slurm_m1/01 -"], "1/slurm_m1/01 recorded its start 2 times"),
        ([*GOOD, "start 1/slurm_m1/02 3"], "1/slurm_m1/01 ran, and its task ran again"),
        (without("start 1/slurm_m1/01 -"), "1/slurm_m1 never ran"),
        (without("start 1/slurm_m1/01 -"), "did not run, and is on record as succeeded"),
        (without("end 1/slurm_m1/01 -"), "1/slurm_m1/01 did not reach its end"),
        (last("end 1/lead/01 -"), "started before 1/lead had ended"),
        ([*GOOD, "twin 1/find/02 -"], "while another job of its task was live"),
        ([*GOOD, "shared 1/granted_m2/01 0"], "on core 0, which a live job had"),
        ([*GOOD, "robbed 1/lead/01 -"], "lost its work folder"),
        (without("epilog 1/lab_m1/01 0"), "before the epilog of 1/lab_m1/01"),
        (without("epilog 1/lab_m3/01 0"), "1/lab_m3/01 had no epilog"),
        (last("end 1/lab_m3/01 -"), "had its epilog before its end"),
        (without("start 1/each_b/01 8"), "1/each_b never ran"),
        ([*GOOD, "start 1/each_old/01 8"], "1/each_old ran, and is in no list"),
        (last("end 1/each_b/01 -"), "1/gather/01 started before 1/each_b had ended"),
        (last("end 1/find/02 -"), "1/each_a/01 started before 1/find had ended"),
        (without("list 1/gather/01 a,b"), "1/gather was given []"),
    ],
)
def test_a_fault_in_the_record_is_named(lines, fault):
    assert fault in judged(lines)


@pytest.mark.parametrize(
    ("job", "state", "fault"),
    [
        ("1/lead/01", "running", "1/lead/01 ran, and is on record as running"),
        ("1/find/01", "succeeded", "1/find/01 is on record as succeeded, yet its task ran again"),
        ("1/lead/02", "failed", "1/lead/02 did not run, and is on record as failed"),
    ],
)
def test_another_account_by_the_scheduler_is_named(job, state, fault):
    assert judged(states=STATES | {job: state}) == fault


def test_only_a_cancelled_allocation_excuses_a_second_run():
    assert "its allocation was not cancelled" in judged(cancelled=("8",))


@pytest.mark.parametrize(
    ("present", "faults"),
    [
        ({9, 10}, []),
        ({8, 9, 10}, []),
        ({7, 9, 10}, ["work: cycles [7] were not pruned"]),
        ({10}, ["work: cycles [9] were pruned too soon"]),
    ],
)
def test_pruning_too_little_or_too_much_is_named(present, faults):
    assert list(faults_of_pruning("work", present, keep=2, last=10)) == faults
