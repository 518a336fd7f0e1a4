"""Tasks inside allocations of a real Slurm: what users see while all goes well."""

import os

import pytest

from tests.support.allocations import (
    check_records,
    packed_flow,
    packed_site,
    until_queue_is_empty,
    until_state,
)
from tests.support.engine import lines
from tests.support.slurm import SlurmCluster
from tests.support.system import (
    NO_QUEUE_LIMIT,
    SlurmCommands,
    assert_ran_once,
    far_run,
    jobs,
    members,
    states,
    task_ids,
    until_completed,
    until_events,
    until_reason,
)
from tests.support.waiting import wait_until
from workflow.client import Run
from workflow.store.forecast.allocations import read_allocation_waits

COMMANDS = ("sbatch", "squeue", "scancel", "scontrol", "srun")


def login_by(far):
    return f"hosts = {far.name}\nssh command = {far.ssh_command}\nretrieve job logs = True"


def test_tasks_keep_their_logs_retries_messages_poll_and_kill(weir, slurm, gate):
    weir.site(packed_site(slurm, "nodes = 2\ncores = 2"))
    held = gate()
    runtime = f"""
        [[flaky]]
        script = echo "try $CYLC_TASK_TRY_NUMBER"; cylc message half; ((CYLC_TASK_TRY_NUMBER > 1))
        execution retry delays = PT0S
        [[[outputs]]]
        half = half
        [[stuck]]
        script = {held.wait}
        [[slow]]
        script = sleep 600
        execution time limit = PT1S
        [[next]]
        script = cylc broadcast "$CYLC_WORKFLOW_ID" -n stuck -s 'script=true'
    """
    graph = 'R1 = """\nflaky:half => next\nstuck:failed?\nslow:failed?\n"""'
    run = weir.start(packed_flow(graph, runtime))
    held.until_reached()
    until_events(run, "clean", 4)
    (polled,) = weir.json("poll", "flow//1/stuck")["data"]["polled"]
    assert polled["state"] == "running"

    (listed,) = wait_until(
        lambda: [a for a in weir.json("allocations", "packed") if a["jobs"] == ["1/stuck/01"]],
        "only the stuck job to be listed",
    )
    assert (listed["state"], len(listed["nodes"]), listed["free_cores"]) == ("running", 2, 3)
    shown = slurm.cluster.show(listed["runner_id"])
    assert (shown["JobState"], shown["Requeue"], shown["NumCPUs"]) == ("RUNNING", "0", "4")
    assert listed["ends_at"] == pytest.approx(listed["started_at"] + 3600, abs=60)
    rows = weir.json("resources", "packed", "--check")
    assert [job for row in rows for job in row["jobs"]] == ["flow//1/stuck/01"]
    assert "1/4" in weir("allocations").stdout

    weir("kill", "flow//1/stuck")
    until_completed(weir, run)
    assert {job.id: job.cause for job in jobs(run).values()} == {
        "1/flaky/01": "ERR",
        "1/flaky/02": None,
        "1/next/01": None,
        "1/slow/01": "timelimit",
        "1/stuck/01": "cancel",
    }
    assert "try 2" in weir("cat-log", "flow//1/flaky", "-f", "o").stdout
    until_queue_is_empty(slurm)
    (ended,) = weir.json("report", "flow")["allocations"]
    assert (ended["state"], ended["cause"], ended["jobs_run"]) == ("ended", None, 5)
    assert 0 < ended["used"] < 1
    assert slurm.cluster.show(ended["runner_id"])["JobState"] == "COMPLETED"


def test_sruns_variables_in_a_profile_do_no_harm_and_strays_leave_the_core(weir, slurm):
    weir.site(packed_site(slurm, "cores = 1"))
    lock = 'exec 9>"$CYLC_WORKFLOW_SHARE_DIR/lock"; flock -n 9'
    run = weir.install(packed_flow("a => b", f"script = {lock}; (setsid env -i sleep 600 &)"))
    weir("play", "flow", "--no-detach", env={"SLURM_LABELIO": "1", "SLURM_STDINMODE": "none"})
    assert states(run) == {"1/a/01": "succeeded", "1/b/01": "succeeded"}


def test_srun_in_a_task_gets_only_what_was_granted(weir, slurm):
    weir.site(packed_site(slurm, "nodes = 3\ncores = 4"))
    runtime = '''
        [[mpi]]
        script = """
            where='echo $SLURMD_NODENAME $WEIR_NODE $WEIR_CORES'
            srun bash -c "$where" | sort >plain
            srun -n 4 bash -c "$where" | sort >all
            srun -N 1 -n 2 bash -c "$where" | sort >one
            srun -n 5 touch too-many || echo $? >status
            $(type -ap srun | tail -1) -N 3 -n 3 bash -c "$where" >by-path || true
            for n in n1 n2 n3; do srun -N 1 -n 1 -w $n bash -c "$where" >>named || true; done
        """
        [[[resources]]]
        nodes = 2
        cores = 2
    '''
    run = weir.start(packed_flow("mpi", runtime))
    until_completed(weir, run)
    work = run.work / "1/mpi"
    assert states(run) == {"1/mpi/01": "succeeded"}
    granted = sorted(share["node"] for share in jobs(run)["1/mpi/01"].resources["granted"])
    places = [f"{node} {node} 0,1" for node in granted]
    assert lines(work / "plain") == places
    assert lines(work / "all") == sorted(2 * places)
    assert lines(work / "one") in [[place, place] for place in places]
    assert "was granted 2 cores on each of" in (run.job_logs / "1/mpi/01/job.err").read_text()
    assert set(lines(work / "by-path")) <= set(places)
    assert {line.split()[0] for line in lines(work / "named")} == set(granted)
    assert (work / "status").exists() and not (work / "too-many").exists()


def test_a_wait_gives_slurms_reason_and_a_stop_leaves_nothing_queued(weir, slurm):
    weir.site(packed_site(slurm, "cores = 2", more="[[[directives]]]\n--hold ="))
    runtime = "[[big]]\n[[[resources]]]\ncores = 3\n[[long]]\nexecution time limit = PT2H"
    run = weir.start(packed_flow("a & big & long", runtime))
    wait_until(lambda: "JobHeldUser" in until_reason(run, "1/a", "allocation"), "Slurm's reason")
    assert "an allocation of packed has 1 node with 2 cores" in until_reason(
        run, "1/big", "unsatisfiable"
    )
    assert "lasts 3600 s" in until_reason(run, "1/long", "unsatisfiable")
    assert weir("validate", "flow").stderr.count("can never fit") == 2
    wait_until(lambda: until_state(run, "queued").reason == "JobHeldUser", "the reason on record")
    assert "JobHeldUser" in weir("eta", "flow").stdout
    assert not jobs(run)
    weir("stop", "flow")
    weir.wait_stopped()
    assert not slurm.cluster.run("squeue", "-h")
    assert slurm.count("sbatch") == 1


@pytest.mark.long
def test_an_idle_allocation_is_let_go_and_another_comes_for_later_work(weir, slurm):
    weir.site(packed_site(slurm, "idle timeout = PT1S", more="epilog = echo $WEIR_NODE"))
    run = weir.start(packed_flow("a => b", scheduling=""), "--pause")
    weir("hold", "flow//1/b")
    weir("play", "flow")
    assert until_state(run, "ended").cause is None
    until_queue_is_empty(slurm)
    first = until_state(run, "ended")
    assert read_allocation_waits(run) == {"packed": (first.started_at - first.asked_at, None)}
    assert weir.json("eta", "flow")["blocked_by"] == "1/b"
    weir("release", "flow//1/b")
    until_completed(weir, run)
    assert len(set(check_records(run.share).values())) == 2
    (log,) = (run.job_logs / "1/a/01").glob("epilog.*.log")
    assert log.name == f"epilog.{log.read_text().strip()}.log"


@pytest.mark.long
def test_only_the_allocation_counts_against_a_submit_limit(weir, slurm, gate):
    weir.site(packed_site(slurm, "cores = 3\nlimit = 2", more="max submitted jobs = 1"))
    held = gate()
    run = weir.start(packed_flow("t<m>", f"script = {held.wait}\n{members(6)}"))
    held.until_reached(3)
    wait_until(lambda: until_state(run, "submitting", 2).reason, "the second one to wait")
    held.open()
    until_completed(weir, run)
    assert_ran_once(run, run.share, task_ids(6))
    assert slurm.count("sbatch") == 1
    until_queue_is_empty(slurm)


def test_simulation_mode_keeps_to_the_allocations_cores_and_asks_slurm_nothing(weir, slurm):
    weir.site(packed_site(slurm, "cores = 2\nlimit = 2"))
    run = weir.start(packed_flow("t<m>", members(9)), "--mode=simulation")
    until_completed(weir, run)
    shares = [job.resources["granted"][0] for job in jobs(run).values()]
    assert len({(share["node"], *share["cores"]) for share in shares}) == 4
    assert not any(map(slurm.count, COMMANDS))


@pytest.mark.long
def test_a_refusal_is_the_reason_and_a_reload_mends_it(weir, slurm):
    weir.site(packed_site(slurm, "cores = 1", more="[[[directives]]]\n--partition = nowhere"))
    run = weir.start(packed_flow("a"))
    wait_until(lambda: "3 failures in a row" in until_reason(run, "1/a", "allocation"), "a pause")
    assert "nowhere" in until_reason(run, "1/a", "allocation")
    assert (slurm.count("sbatch"), jobs(run)) == (3, {})
    weir.site(packed_site(slurm, "cores = 1"))
    weir("reload", "flow", "--global")
    until_completed(weir, run)
    assert states(run) == {"1/a/01": "succeeded"}
    weir("prune", "flow", "--before", "2")
    assert (run.job_logs / "allocations/packed/04/job.status").exists()


def test_a_check_asks_slurm_about_the_size_and_submits_nothing(weir, slurm):
    weir.site(packed_site(slurm, "nodes = 2\ncores = 4"))
    assert "would take 2 nodes with 4 cores" in weir("platforms", "--check", "packed").stdout
    weir.site(packed_site(slurm, "cores = 999"))
    assert "would refuse" in weir("platforms", "--check", "packed", status=1).stdout
    assert not slurm.cluster.run("squeue", "-h")


@pytest.mark.long
def test_through_a_login_node_jobs_outlive_its_connections(weir, slurm, far, gate):
    weir.site(packed_site(slurm, "nodes = 2\ncores = 2", login_by(far)))
    held = gate()
    runtime = f"script = {held.wait}; hello\n{members(8)}"
    weir.write("cylc-src/flow/bin/hello", "#!/bin/bash\necho hello").chmod(0o755)
    run = weir.start(packed_flow("t<m>", runtime))
    held.until_reached(4)
    far.link.cut()
    held.open()
    until_completed(weir, run)
    share = far_run(far) / "share"
    assert_ran_once(run, share, task_ids(8))
    assert len(set(check_records(share).values())) == 1
    assert "hello" in weir("cat-log", "flow//1/t0", "-f", "o").stdout
    assert b"hello" in (run.job_logs / "1/t0/01/job.out").read_bytes()
    until_queue_is_empty(slurm)


@pytest.mark.long
def test_lists_of_items_come_and_go_through_a_login_node(weir, slurm, far):
    weir.site(packed_site(slurm, "cores = 2", login_by(far)))
    runtime = """
        [[find]]
        script = printf '%s\\n' ana bo >"$WEIR_ITEMS_key"
        [[each<key>]]
        [[gather]]
        script = cp "$WEIR_ITEMS_key" "$CYLC_WORKFLOW_SHARE_DIR/keys"
        [task parameters]
        [[key]]
        from = find
    """
    run = weir.start(packed_flow("find => each<key> => gather", runtime))
    until_completed(weir, run)
    assert lines(far_run(far) / "share/keys") == ["ana", "bo"]
    assert list(states(run).values()) == ["succeeded"] * 4


@pytest.mark.long
@pytest.mark.timeout(1000)
def test_two_thousand_tasks_take_three_allocations_and_few_calls(weir, slurm):
    weir.site(packed_site(slurm, "nodes = 3\ncores = 2\nlimit = 3"))
    run = weir.start(packed_flow("t<m>", members(2000), NO_QUEUE_LIMIT))
    until_completed(weir, run, timeout=900)
    assert_ran_once(run, run.share, task_ids(2000))
    assert len(set(check_records(run.share).values())) <= 3
    assert sum(each.jobs_run for each in Run(run).allocations(ended=True)) == 2000
    until_queue_is_empty(slurm)
    assert slurm.count("sbatch") <= 3
    assert sum(map(slurm.count, COMMANDS)) < 100


@pytest.mark.long
def test_tasks_and_their_steps_get_the_gpus_and_cores_that_slurm_gave(weir, tmp_path):
    """Here Slurm binds processes, and another job has the node's first core and GPU."""
    with SlurmCluster(nodes=1, cores=len(os.sched_getaffinity(0)), gpus=3, bind=True) as cluster:
        hog = ("--gres=gpu:1", "--output=/dev/null", "--wrap=sleep 600")
        cluster.run("sbatch", *hog)
        wait_until(lambda: "RUNNING" in cluster.run("squeue", "-h", "-o", "%T"), "the other job")
        weir.site(packed_site(SlurmCommands(tmp_path / "commands", cluster), "gpus = 2"))
        seen = "echo $CUDA_VISIBLE_DEVICES $WEIR_CORES $(taskset -pc $$ | cut -d: -f2)"
        runtime = f"script = {seen} >seen; srun bash -c '{seen}' >>seen\n[[[resources]]]\ngpus = 1"
        run = weir.start(packed_flow("a", runtime))
        until_completed(weir, run)
    own, in_step = lines(run.work / "1/a/seen")
    gpu, granted, allowed = own.split()
    assert (gpu, allowed, in_step) == ("1", granted, own)
    assert granted != "0"
