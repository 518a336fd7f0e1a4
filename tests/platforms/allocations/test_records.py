"""Allocations' records with no Slurm: damage, cleaning, pruning, and a job with no route."""

import asyncio
import json
import os
from dataclasses import replace

import pytest

from platforms.allocations.record import AllocationRecord, AllocationState, Records
from platforms.doubt import Doubt
from platforms.files.jobfiles import OPEN_ALLOCATIONS
from platforms.hosts.remote import visit
from platforms.model import Grant, JobAddress, JobId, KnownJob, NodeShare, RunInfo, Voided
from platforms.settings import AllocationSettings
from tests.support.dispatch import COUNT_RUN, Rig, local_platform
from tests.support.engine import flow
from workflow.housekeeping.allocations import discard_old_logs, remove_old_records
from workflow.rundir.paths import RunDir

ENDED = AllocationState.ENDED


def put(run_dir, number, state=AllocationState.QUEUED):
    (run_dir / OPEN_ALLOCATIONS).mkdir(parents=True, exist_ok=True)
    (run_dir / "log").mkdir(exist_ok=True)
    machine = os.uname().nodename
    address = JobAddress("packed", "localhost", "slurm", f"7{number}", "localhost", machine)
    record = AllocationRecord(number, "packed", AllocationSettings(), 1.0, 0, state)
    Records(run_dir).write(replace(record, address=address))
    return run_dir / ("log/allocations" if state is ENDED else OPEN_ALLOCATIONS) / f"{number}.json"


@pytest.mark.parametrize(
    "damage",
    [{"number": 2}, {"nodes": [{"node": 1}]}, {"ends_at": "soon"}, {"ends_at": 1e99}],
)
def test_a_value_of_the_wrong_kind_is_damage(tmp_path, damage):
    path = put(tmp_path, 1)
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(Doubt, match=r"cannot read .*1\.json"):
        Records(tmp_path).read(1)


def test_a_damaged_record_hides_no_other_and_clean_says_what_to_do(weir):
    run = weir.install(flow("a"))
    put(run.path, 1).write_text("{")
    put(run.path, 2)
    damaged, sound = weir.json("allocations", "packed")
    assert (damaged["state"], sound["state"]) == ("unknown", "queued")
    assert "1.json" in damaged["reason"]
    said = weir("clean", "flow", "--yes", status=1).stderr
    assert "allocations in Slurm: #1, 72" in said
    assert "weir play --pause flow && weir stop --kill --max-polls=2 flow" in said
    assert f"on {os.uname().nodename}: scancel 72" in said


def test_old_records_and_their_logs_go_but_for_those_in_use_and_the_newest(tmp_path):
    run = RunDir("flow", tmp_path / "flow")
    for number in range(1, 6):
        os.utime(put(run.path, number, ENDED), (0, 200 if number == 4 else 100))
        (run.job_logs / f"allocations/packed/{number:02d}").mkdir(parents=True)

    async def discard():
        async with visit(RunInfo(run.id, str(run.path), ()), local_platform()) as there:
            files = there.files(is_own=True)
            await discard_old_logs(run, files, await files.entries("log/job"), bool)

    remove_old_records(run, 150, ["localhost", "n1#3"])
    assert Records(run.path).all_numbers() == [3, 4, 5]
    remove_old_records(run, 250, [])
    assert Records(run.path).all_numbers() == [5]
    put(run.path, 3)
    asyncio.run(discard())
    assert sorted(os.listdir(run.job_logs / "allocations/packed")) == ["03", "04", "05"]


def test_a_job_whose_route_was_never_stored_is_found_by_its_grant(tmp_path):
    """As after a power cut. Its allocation has ended, so no node can be asked."""
    with Rig(tmp_path, local_platform("packed", "slurm")) as rig:
        ran, unsent = rig.submit(COUNT_RUN), JobId("1", "unsent", 1)
        rig.end(ran)
        rig.stop()
        rig.forget(ran)
        put(rig.run_dir, 1, ENDED)
        rig.start()
        grant = Grant("1", "packed", (NodeShare("n1", "n1#1", (0,)),))
        for job in (ran, unsent):
            spec = rig.spec(COUNT_RUN, "packed", job=job, grant=grant)
            rig.adopt(KnownJob(spec, None, None, None, False, None, 0, None))
        assert rig.end(ran).exit_code == 0
        assert rig.end(unsent) == Voided(unsent)
        assert rig.runs() == [str(ran)]
