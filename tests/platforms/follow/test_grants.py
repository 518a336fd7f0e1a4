"""Jobs that hold cores: their environment, their hooks and their winding up."""

import os
import shutil
import signal
import subprocess

import pytest

from platforms import proc
from platforms.follow import grants
from platforms.hosts import processes
from platforms.model import (
    Accepted,
    Grant,
    HookFinished,
    HookStarted,
    Killed,
    Message,
    NodeShare,
    Refused,
    Remark,
    Routed,
    Started,
    Vacated,
    Voided,
)
from platforms.shell import script
from tests.support.dispatch import AWAIT_GO, COUNT_RUN, is_running

CORE = max(os.sched_getaffinity(0))


def note(word):
    return f'echo "{word}:$WEIR_NODE" >>"$CYLC_WORKFLOW_RUN_DIR/runs"'


def granted(site, script="true", nodes=("n1",), cores=(CORE,), **hooks):
    shares = tuple(NodeShare(node, site.platform, cores, (0, 2)) for node in nodes)
    return site.submit(script, grant=Grant("ticket", site.platform, shares, **hooks))


def test_a_job_sees_its_grant_and_is_pinned(site):
    script = 'cylc message "$WEIR_NODES $WEIR_CORES $CUDA_VISIBLE_DEVICES $(taskset -pc $$)"'
    text = site.first(granted(site, script, ("n1", "n2", "n3", "n9")), Message).text
    assert text.startswith(f"n[1-3,9] {CORE} 0,2 ")
    assert text.endswith(f"list: {CORE}")


def test_cores_that_the_host_lacks_are_not_pinned(rig):
    job = granted(rig, 'cylc message "$WEIR_CORES"', cores=(9000, 9001, 9002, 9008))
    assert rig.end(job).exit_code == 0
    assert rig.first(job, Message).text == "9000-9002,9008"


def test_hooks_surround_the_job_on_every_node(site):
    job = granted(site, note("job"), ("n1", "n2"), prolog=note("pro"), epilog=note("epi"))
    site.end(job)
    site.wind_up(job)
    site.first(job, Vacated)
    hook = ["HookStarted", "HookFinished"]
    kinds = [kind for kind in site.kinds(job) if kind != "Routed"]
    assert kinds == ["Accepted", *hook, "Started", "Exited", *hook, "Vacated"]
    order = (site.there / "runs").read_text().split()
    assert [word[:3] for word in order] == ["pro", "pro", "job", "epi", "epi"]
    assert len(set(order)) == 5
    assert (site.run_dir / f"log/job/{job}/epilog.done").exists()


def test_a_failed_prolog_names_its_node_and_stops_the_script(site):
    job = granted(site, COUNT_RUN, ("n1", "n2"), prolog="[[ $WEIR_NODE == n1 ]]")
    assert site.end(job).cause == "prolog"
    assert site.first(job, HookFinished).failed_nodes == ("n2",)
    assert not (site.there / "runs").exists()


def test_a_failed_epilog_names_its_node(rig):
    job = granted(rig, epilog="kill -KILL 0")
    rig.end(job)
    rig.wind_up(job)
    rig.first(job, Vacated)
    assert rig.first(job, HookFinished).failed_nodes == ("n1",)


def test_the_epilog_runs_once_through_sigkill_kills_and_restarts(site):
    job = granted(site, "sleep 300", epilog=f"{note('begun')}; {AWAIT_GO}; {note('ended')}")
    site.first(job, Started)
    os.killpg(int(site.first(job, Accepted).runner_id), signal.SIGKILL)
    site.end(job)
    site.wind_up(job)
    site.wait((site.there / "runs").exists)
    site.kill(job, job)
    site.restart()
    site.wind_up(job)
    site.wind_up(job)
    site.wait(lambda: len(site.of(job, HookStarted)) == 2)
    assert not site.of(job, Vacated)
    site.go()
    site.first(job, Vacated)
    assert site.runs() == ["begun:n1", "ended:n1"]
    assert len(site.of(job, Vacated)) == 1


@pytest.mark.parametrize("restart", [False, True])
def test_after_a_kill_the_epilog_waits_for_the_prolog(rig, restart):
    prolog = f"{note('begun')}; {AWAIT_GO}; {note('pro')}"
    job = granted(rig, note("job"), prolog=prolog, epilog=note("epi"))
    rig.wait((rig.there / "runs").exists)
    rig.kill(job)
    rig.first(job, Killed)
    if restart:
        rig.restart()
    rig.wind_up(job)
    rig.end(rig.submit())
    rig.go()
    rig.first(job, Vacated)
    assert (rig.there / "runs").read_text().split() == ["begun:n1", "pro:n1", "epi:n1"]


def test_a_restart_during_the_prolog_runs_it_once(rig):
    job = granted(rig, note("job"), prolog=f"{note('pro')}; {AWAIT_GO}")
    rig.wait((rig.there / "runs").exists)
    rig.restart()
    rig.go()
    assert rig.end(job).exit_code == 0
    assert rig.runs() == ["job:n1", "pro:n1"]


def test_a_prolog_that_has_passed_is_not_run_again_when_its_files_have_gone(rig):
    job = granted(rig, f"{note('job')}; {AWAIT_GO}", prolog=note("pro"))
    rig.first(job, Started)
    rig.stop()
    shutil.rmtree(rig.there / f"log/job/{job}")
    rig.start()
    rig.adopt(rig.known(job, started_at=None, lines_read=0, prolog_passed=True))
    rig.go()
    assert rig.end(job).exit_code == 0
    rig.wind_up(job)
    rig.first(job, Vacated)
    assert rig.runs() == ["job:n1", "pro:n1"]


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(grants, "MOMENT_SECONDS", 600)


def test_a_local_job_that_leaves_nothing_needs_no_winding_up_and_no_census(
    rig, patient, monkeypatch
):
    listings, all_pids = [], proc.all_pids
    monkeypatch.setattr(proc, "all_pids", lambda: listings.append(1) or all_pids())

    def needs_no_census():
        listings.clear()
        assert rig.end(granted(rig)).vacated
        return not listings

    # Any new orphan on the machine calls for one.
    assert any(needs_no_census() for _ in range(50))
    assert not rig.end(granted(rig, epilog="true")).vacated


def test_a_job_that_has_been_pinned_starts_no_taskset(tmp_path):
    (tmp_path / "taskset").write_text(f"echo $2 >>{tmp_path}/calls")
    (tmp_path / "taskset").chmod(0o755)
    steps = f"PATH={tmp_path}; read; WEIR_CORES={CORE} weir_pin 0; WEIR_CORES=999 weir_pin 0"
    with subprocess.Popen(["bash", "-c", script("grant.sh") + steps], stdin=subprocess.PIPE) as job:
        processes.pin(job.pid, (CORE,))
    assert (tmp_path / "calls").read_text() == "999\n"


@pytest.mark.parametrize("escape", ["", "setsid env -i"])
def test_winding_up_ends_what_the_job_left_on_its_cores(site, patient, escape):
    job = granted(site, f"({escape} sleep 300 & cylc message $!)")
    assert (site.end(job).exit_code, site.end(job).vacated) == (0, False)
    stray = int(site.first(job, Message).text)
    assert is_running(stray)
    site.wind_up(job)
    site.first(job, Vacated)
    assert not is_running(stray)


def test_a_node_that_is_down_keeps_the_grant_only_of_a_job_that_ran(far_rig, far):
    ran = granted(far_rig, epilog="true")
    far_rig.end(ran)
    far.link.refuse()
    far_rig.wind_up(ran)
    far_rig.first(ran, Remark, kind="unreachable")
    refused = granted(far_rig, epilog="true")
    assert isinstance(far_rig.end(refused), Refused)
    far_rig.wind_up(refused)
    far_rig.first(refused, Vacated)
    assert not far_rig.of(ran, Vacated)
    far.link.heal()
    far_rig.first(ran, Vacated)


def test_a_grant_for_a_job_that_went_elsewhere_before_a_backup_runs_no_hook(rig):
    job = rig.submit(COUNT_RUN)
    rig.end(job)
    rig.stop()
    rig.forget(job)
    rig.start()
    share = NodeShare("n1", "localhost", (CORE,))
    rig.submit(job=job, grant=Grant("ticket", "lab", (share,), note("pro"), note("epi")))
    rig.end(job)
    rig.wind_up(job)
    rig.first(job, Vacated)
    assert not rig.of(job, HookStarted)


def test_a_job_that_never_arrived_is_not_sent_to_a_node_that_it_no_longer_holds(far_rig):
    far_rig.commits.clear()
    job = granted(far_rig, COUNT_RUN)
    far_rig.first(job, Routed)
    far_rig.stop()
    far_rig.forget(job)
    far_rig.commits.set()
    far_rig.start()
    elsewhere = NodeShare("n2", "localhost", (CORE,))
    far_rig.submit(COUNT_RUN, job=job, grant=Grant("ticket", far_rig.platform, (elsewhere,)))
    assert far_rig.end(job) == Voided(job)


@pytest.mark.parametrize("prolog_passes", [True, False])
def test_a_job_that_only_the_ledger_knows_gets_its_hooks(rig, prolog_passes):
    prolog = f"{note('pro')}; {AWAIT_GO}; {str(prolog_passes).lower()}"
    job = granted(rig, note("job"), prolog=prolog, epilog=note("epi"))
    rig.wait((rig.there / "runs").exists)
    rig.stop()
    rig.forget(job)
    rig.start()
    told = []
    rig.call(rig.dispatcher.see_out, job, rig.specs[job].grant, told.append)
    rig.go()
    rig.wait(lambda: Vacated(job) in told)
    assert HookFinished(job, "prolog", () if prolog_passes else ("n1",)) in told
    ran = ["pro:n1", *["job:n1"] * prolog_passes, "epi:n1"]
    assert (rig.there / "runs").read_text().split() == ran
    assert not rig.of(job)
