"""Every way of losing a link, a scheduler or an allocation, on a real Slurm of three nodes."""

import pytest

from tests.support.allocations import (
    check_records,
    link_steps,
    packed_flow,
    packed_site,
    until_queue_is_empty,
    until_state,
)
from tests.support.engine import events, lines
from tests.support.system import assert_ran_once, jobs, members, task_ids, until_completed
from tests.support.waiting import wait_until
from workflow.client import Run

pytestmark = pytest.mark.long

TASKS, CORES = 12, 6
# A job holds its task's lock for as long as any of its processes lives.
ALONE = 'exec 9>"$CYLC_WORKFLOW_SHARE_DIR/$CYLC_TASK_NAME.lock"; flock -n 9'


@pytest.fixture
def held(gate):
    return gate()


@pytest.fixture
def start(weir, slurm, held):
    """Six jobs run in an allocation, at a gate, and six tasks wait. None has a retry."""

    def start(settings="", script=""):
        weir.site(packed_site(slurm, f"nodes = 3\ncores = 2\n{settings}"))
        runtime = f"script = {script}{ALONE}; {held.wait}\n{members(TASKS)}"
        run = weir.start(packed_flow("t<m>", runtime))
        held.until_reached(CORES)
        return run, until_state(run, "running").runner_id

    return start


def finish(weir, slurm, run, held):
    held.open()
    until_completed(weir, run)
    until_queue_is_empty(slurm)
    return check_records(run.share)


def assert_retried_elsewhere(run, places, lost, cause):
    """The running jobs ended with the cause, and those that waited lost nothing."""
    recorded = jobs(run)
    failed = [job for job in recorded.values() if job.state != "succeeded"]
    assert [(job.cause, places[job.id]) for job in failed] == [(cause, lost)] * CORES
    assert len(recorded) == TASKS + CORES
    assert {job.try_number for job in recorded.values()} == {1}
    assert Run(run).allocations(ended=True)[0].cause == cause


def test_a_restart_adopts_the_jobs_and_the_allocation(weir, slurm, start, held):
    run, first = start()
    weir.crash()
    wait_until(lambda: not link_steps(slurm), "the links to go")
    assert [each["live"] for each in weir.json("allocations")] == [False]
    weir("play", "flow")
    wait_until(lambda: len(link_steps(slurm)) == 3, "new links")
    assert len(weir.json("poll", "flow//1/*:running")["data"]["polled"]) == CORES
    assert set(finish(weir, slurm, run, held).values()) == {first}
    assert_ran_once(run, run.share, task_ids(TASKS))
    assert slurm.count("sbatch") == 1


def test_with_no_scheduler_jobs_finish_and_the_allocation_leaves(weir, slurm, start, held):
    run, first = start("idle timeout = PT1S")
    weir.crash()
    held.open()
    until_queue_is_empty(slurm)
    assert slurm.cluster.show(first)["JobState"] == "COMPLETED"
    assert weir.json("allocations") == []
    weir("play", "flow")
    assert len(set(finish(weir, slurm, run, held).values())) == 2
    assert_ran_once(run, run.share, task_ids(TASKS))


def test_a_crash_during_sbatch_submits_no_second_allocation(weir, slurm, gate):
    submitting = gate("submitting")
    slurm.wrap("sbatch", submitting.wait)
    weir.site(packed_site(slurm, "cores = 2"))
    run = weir.start(packed_flow("t<m>", members(4)))
    submitting.until_reached()
    weir.crash()
    submitting.open()
    wait_until(lambda: slurm.count("sbatch"), "sbatch to return")
    weir("play", "flow")
    assert len(set(finish(weir, slurm, run, submitting).values())) == 1
    assert slurm.count("sbatch") == 1


def test_jobs_outlive_their_links_steps(weir, slurm, start, held):
    run, first = start()
    steps = link_steps(slurm)
    assert len(steps) == 3
    slurm.cluster.run("scancel", *steps)
    wait_until(lambda: len(link_steps(slurm) - steps) == 3, "new links")
    assert set(finish(weir, slurm, run, held).values()) == {first}
    assert_ran_once(run, run.share, task_ids(TASKS))


@pytest.mark.parametrize("scheduler", ["live", "dead"])
def test_an_allocation_is_cancelled(weir, slurm, start, held, scheduler):
    run, first = start()
    if scheduler == "dead":
        weir.crash()
    slurm.cluster.run("scancel", first)
    if scheduler == "dead":
        until_queue_is_empty(slurm)
        weir("play", "flow")
    held.until_reached(2 * CORES)
    assert_retried_elsewhere(run, finish(weir, slurm, run, held), first, "cancel")


def test_a_script_that_ignores_term_is_gone_before_its_retry_starts(weir, slurm, start, held):
    run, first = start(script="trap '' TERM; ")
    slurm.cluster.run("scancel", first)
    held.until_reached(2 * CORES)
    assert_retried_elsewhere(run, finish(weir, slurm, run, held), first, "cancel")


def test_the_keepers_step_is_cancelled(weir, slurm, start, held):
    run, first = start()
    slurm.cluster.run("scancel", f"{first}.0")
    held.until_reached(2 * CORES)
    assert_retried_elsewhere(run, finish(weir, slurm, run, held), first, "lost")


def test_an_allocation_times_out(weir, slurm, start, held):
    run, first = start()
    slurm.cluster.run("scontrol", "update", f"jobid={first}", "EndTime=now")
    held.until_reached(2 * CORES)
    assert_retried_elsewhere(run, finish(weir, slurm, run, held), first, "timelimit")


def test_an_allocation_is_preempted(weir, slurm, start, held):
    run, first = start()
    urgent = ("--partition=urgent", "--nodes=3", "--exclusive", "--output=/dev/null")
    slurm.cluster.run("sbatch", *urgent, "--wrap=true")
    held.until_reached(2 * CORES)
    assert_retried_elsewhere(run, finish(weir, slurm, run, held), first, "preempted")


@pytest.mark.parametrize("node", ["n1", "n3"], ids=["the first", "another"])
def test_a_node_goes_down(weir, slurm, start, held, node):
    run, first = start()
    slurm.cluster.run("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
    try:
        until_state(run, "ended")
    finally:
        # It may have registered again by itself.
        slurm.cluster.run("scontrol", "update", f"nodename={node}", "state=resume", check=False)
    held.until_reached(2 * CORES)
    assert_retried_elsewhere(run, finish(weir, slurm, run, held), first, "node-failure")


def test_a_job_that_is_signalled_alone_keeps_its_own_cause(weir, slurm):
    weir.site(packed_site(slurm, "cores = 2"))
    run = weir.start(packed_flow("a:failed?", "script = kill -TERM $$; sleep 60"))
    until_completed(weir, run)
    assert [(job.id, job.cause) for job in jobs(run).values()] == [("1/a/01", "TERM")]


def test_after_going_back_to_the_backup_no_forgotten_job_is_cut_short(weir, slurm, start, held):
    run, first = start()
    weir.crash()
    weir("play", "flow", "--from-backup")
    until_state(run, "leaving")
    assert not events(run, name="alloc")
    places = finish(weir, slurm, run, held)
    assert list(places.values()).count(first) == CORES
    assert len(lines(run.share / "ran")) == TASKS
    assert {job.state for job in jobs(run).values()} == {"succeeded"}


def queued_for_ever(weir, slurm):
    weir.site(packed_site(slurm, "cores = 1", more="[[[directives]]]\n--hold ="))
    run = weir.start(packed_flow("a"))
    return run, until_state(run, "queued").runner_id


def test_clean_refuses_until_a_dead_schedulers_allocation_has_gone(weir, slurm):
    run, queued = queued_for_ever(weir, slurm)
    weir.crash()
    assert f"allocations in Slurm: {queued}" in weir("clean", "flow", "--yes", status=1).stderr
    forced = weir("clean", "flow", "--yes", "--force", "--rm", "work")
    assert f"which this does not end: {queued}" in forced.stderr
    weir("play", "--pause", "flow")
    weir("stop", "--kill", "--max-polls=2", "flow")
    assert not slurm.cluster.run("squeue", "-h")
    weir("clean", "flow", "--yes")
    assert not run.path.exists()


def test_a_scheduler_that_loses_its_database_leaves_nothing_queued(weir, slurm):
    run, _ = queued_for_ever(weir, slurm)
    run.database.unlink()
    weir.wait_stopped()
    assert not slurm.cluster.run("squeue", "-h")


def test_a_node_whose_epilog_failed_takes_no_job_after_a_restart(weir, slurm):
    epilog = "epilog = [[ $CYLC_TASK_ID != 1/a ]]"
    weir.site(packed_site(slurm, "nodes = 2", more=epilog))
    run = weir.start(packed_flow("a => b & c"), "--pause")
    weir("hold", "flow//1/b", "flow//1/c")
    weir("play", "flow")
    wait_until(lambda: "epilog" in (until_state(run, "running").reason or ""), "the drain")
    weir.crash()
    wait_until(lambda: not link_steps(slurm), "the links to go")
    weir("play", "flow")
    wait_until(lambda: len(link_steps(slurm)) == 2, "new links")
    weir("release", "flow//1/b", "flow//1/c")
    until_completed(weir, run)
    nodes = {row[1]: row[2] for row in map(str.split, lines(run.share / "record"))}
    assert nodes["1/a/01"] != nodes["1/b/01"] == nodes["1/c/01"]
