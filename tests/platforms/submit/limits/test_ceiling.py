"""Learning a batch system's limit from its refusals."""

import pytest

from platforms.runners.base import OverLimit, Rejected, Reply
from platforms.runners.registry import runner_for
from platforms.submit.limits.ceiling import HOPELESS_SECONDS, Ceiling
from tests.support.batch import Batch, platform

OWN, SHARED = OverLimit("full"), OverLimit("full", shared=True)
POLICY = (
    "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy "
    "(job submit limit, user's size and/or time limits)"
)


def refused(refusal=OWN, jobs=1, submitted=50, waiting=1):
    ceiling = Ceiling(refusal, 0)
    ceiling.refused(refusal, jobs, submitted, waiting, 0)
    return ceiling


def test_the_room_is_what_has_ended_since_the_refusal():
    assert [refused().room(submitted, 1) for submitted in (50, 49, 0)] == [0, 1, 50]


def test_a_refused_array_is_halved():
    assert refused(jobs=100, submitted=0).room(0, 0) == 50


def test_an_hour_behind_other_peoples_jobs_costs_few_refusals():
    ceiling, refusals = refused(SHARED, submitted=0, waiting=20), 1
    for now in range(3600):
        if ceiling.room(0, now):
            ceiling.refused(SHARED, 1, 0, 20, now)
            refusals += 1
    assert 12 <= refusals <= 20 and not ceiling.hopeless


@pytest.mark.parametrize("seconds_apart", [3, 20, 120])
@pytest.mark.parametrize("unlimited_jobs", [0, 400], ids=["all count", "another queue's end too"])
def test_jobs_that_end_one_by_one_are_replaced_at_once_and_seldom_refused(
    seconds_apart, unlimited_jobs
):
    limit, tasks = 50, 100
    ceiling = refused(submitted=limit + unlimited_jobs, waiting=tasks)
    queued, waiting, refusals, now = limit, tasks, 1, 0
    while waiting:
        now += 1
        others = max(0, unlimited_jobs - now // 2)
        if now % seconds_apart == 0:
            queued -= 1
            ceiling.job_ended(now)
        ceiling.counted(queued + others, now)
        while waiting and ceiling.room(queued + others, now):
            if queued < limit:
                queued, waiting = queued + 1, waiting - 1
                ceiling.accepted(1, queued + others, now)
            else:
                refusals += 1
                ceiling.refused(OWN, 1, queued + others, waiting, now)
        assert queued >= limit - 1 or not waiting
    assert refusals <= tasks * 0.6


def test_trials_grow_while_they_are_accepted():
    ceiling, submitted, rooms = refused(submitted=0), 0, []
    for _ in range(4):
        rooms.append(ceiling.room(submitted, 30))
        submitted += rooms[-1]
        ceiling.accepted(rooms[-1], submitted, 30)
    assert rooms == [1, 2, 4, 8]


def test_the_end_of_jobs_that_do_not_count_is_soon_no_reason_to_try():
    ceiling = refused(submitted=200)
    ceiling.refused(OWN, 1, 199, 1, 1)
    assert ceiling.room(100, 2) == 0
    ceiling.job_ended(2)
    assert ceiling.room(100, 5) == 1


@pytest.mark.parametrize("had_a_job", [False, True])
def test_a_user_who_is_refused_with_no_job_at_all_never_will_have_room(had_a_job):
    ceiling = refused(submitted=0)
    ceiling.counted(int(had_a_job), 10)
    ceiling.refused(OWN, 1, 0, 1, HOPELESS_SECONDS)
    assert ceiling.hopeless is not had_a_job


@pytest.mark.parametrize(
    ("runner", "said", "shared"),
    [
        ("slurm", f"sbatch: error: QOSMaxSubmitJobPerUserLimit\n{POLICY}", False),
        ("slurm", f"sbatch: error: AssocMaxSubmitJobLimit\n{POLICY}", False),
        ("slurm", f"sbatch: error: AssocGrpSubmitJobsLimit\n{POLICY}", True),
        ("slurm", "sbatch: error: Slurm job queue full, sleeping and retrying", True),
        ("slurm", f"sbatch: error: QOSMaxWallDurationPerJobLimit\n{POLICY}", None),
        ("pbs", "qsub: would exceed queue generic's per-user limit", False),
        ("pbs", "qsub: would exceed complex's per-user limit of jobs in 'Q' state", False),
        ("pbs", "qsub: Maximum number of jobs already in queue workq", True),
        ("pbs", "qsub: would exceed group g's limit on resource ncpus in complex", None),
        ("pbs", "qsub: Job violates queue and/or server resource limits", None),
        ("lsf", "User <me>: Pending job threshold reached. Job not submitted.", False),
        ("lsf", "Group <all>: Pending job threshold reached. Job not submitted.", True),
        ("sge", "Unable to run job: job rejected: only 5 jobs are allowed per user", False),
        ("sge", "Unable to run job: job rejected: only 5 jobs are allowed per cluster", True),
        ("flux", "flux-batch: ERROR: user has max active jobs", False),
    ],
)
def test_a_limit_on_submitted_jobs_is_told_from_other_refusals(runner, said, shared):
    outcome = runner_for(platform(runner)).read_submit(Reply(1, "", said))
    reason = " ".join(said.splitlines())
    assert outcome == (Rejected(reason) if shared is None else OverLimit(reason, shared))


@pytest.mark.parametrize(("runner", "program"), [("lsf", "bsub"), ("flux", "flux batch")])
def test_jobs_that_are_submitted_as_another_user_cannot_be_counted(tmp_path, runner, program):
    for template, can_count in ((program, True), (f"sudo -u ops {program}", False)):
        batch = Batch(runner, tmp_path / str(can_count), job_runner_command_template=template)
        assert bool(batch.runner.count_command(batch.job())) is can_count


def test_pbs_counts_at_the_server_that_the_job_goes_to(tmp_path):
    batch = Batch("pbs_multi_cluster", tmp_path)
    batch.answers("qselect", "7.east\n8.east\n")
    assert batch.count(batch.job(directives={"-q": "long@east"})) == 2
    assert batch.calls[0].endswith(" -q @east")


def test_lsf_with_no_jobs_counts_none():
    lsf = runner_for(platform("lsf"))
    assert lsf.read_count(Reply(255, "", "No unfinished job found\n")) == 0
    assert lsf.read_count(Reply(0, "71\n72\n")) == 2
