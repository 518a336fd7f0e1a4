import shutil
import subprocess
from contextlib import suppress

import pytest

from tests.support.disks import SmallDisk
from tests.support.engine import WAITS, command, events, flow, let_go, ran, wait_for_event
from workflow.base.errors import WeirError
from workflow.store import files
from workflow.store.backup import backup_of


def test_a_full_disk_under_the_database_stops_the_run_with_nothing_sent(weir):
    run = weir.install(flow("a => b"))
    with SmallDisk(run.service) as disk:
        scheduler = weir.spawn("play", "flow", "-N", "--pause", stderr=subprocess.PIPE)
        weir.wait_until(backup_of(run.database).exists)
        weir.wait_until(lambda: not list(run.service.glob("*draft*")))
        disk.fill()
        with suppress(WeirError):
            assert command(run, "resume")["error"]
        assert "disk is full" in scheduler.communicate()[1]
        assert (scheduler.returncode, list(run.job_logs.iterdir())) == (1, [])
        disk.fill()
        assert "error: " in weir("play", "flow", status=1).stderr
        disk.make_room()
        weir("play", "flow")
        weir("play", "flow")
        weir.wait_stopped()
        assert ran(run) == ["1/a/01", "1/b/01"]


def test_a_full_disk_under_the_log_stops_the_run_cleanly(weir):
    run = weir.install(flow("a => b", f"[[a]]\n{WAITS}"))
    with SmallDisk(run.scheduler_logs) as disk:
        scheduler = weir.spawn("play", "flow", "-N", "-q", stderr=subprocess.PIPE)
        weir.wait_until(lambda: ran(run))
        disk.fill()
        # Enough to need another page of the file.
        for number in range(3):
            with suppress(WeirError):
                command(run, "send-message", job="1/a", messages=[["INFO", str(number) * 3000]])
        assert "cannot write the log" in scheduler.communicate()[1]
        assert scheduler.returncode == 1
        disk.make_room()
        let_go(run)
        weir("play", "flow", "-N")
        assert ran(run) == ["1/a/01", "1/b/01"]


@pytest.mark.parametrize("fate", ["damaged", "missing"])
def test_going_back_to_an_old_backup_runs_no_script_twice(weir, fate):
    runtime = f"""
        [[a]]
            script = ((CYLC_TASK_TRY_NUMBER > 1))
            execution retry delays = PT0S
        [[b]]
            {WAITS}
    """
    run = weir.start(flow("a => b => c", runtime), "--pause")
    weir.wait_until(backup_of(run.database).exists)
    command(run, "resume")
    wait_for_event(run, "1/b", "start")
    weir.crash()
    files.remove(run.database)
    if fate == "damaged":
        shutil.copy(run.definition, run.database)
    assert "--from-backup" in weir("play", "flow", status=1).stderr
    assert "went back to the backup" in weir("play", "flow", "--from-backup", "--pause").stderr
    assert events(run, task="1/b") == []
    command(run, "resume")
    wait_for_event(run, "1/b", "start")
    let_go(run)
    weir.wait_stopped()
    assert ran(run) == ["1/a/01", "1/a/02", "1/b/01", "1/c/01"]
