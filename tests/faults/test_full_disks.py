"""The whole run on one disk that fills, here or on a job host."""

import subprocess
from contextlib import suppress

import pytest

from tests.support.disks import SmallDisk
from tests.support.engine import WAITS, command, flow, let_go, lines, ran, wait_for_event
from tests.support.smtp import MailServer
from tests.support.sshd import SshHost
from workflow.base.errors import WeirError
from workflow.client import Run
from workflow.store.backup import backup_of

ON_ABORT = """
    [[events]]
        abort handlers = echo %(message)s >> ~/aborted
        shutdown handlers = echo %(message)s >> ~/stopped
        mail events = abort
"""


def settled(run):
    """The first backup is made, so it will give no room back."""
    return backup_of(run.database).exists() and not list(run.service.glob("*draft*"))


@pytest.mark.parametrize(
    ("folder", "cause"), [("", "cannot write"), ("log/scheduler", "cannot write the log")]
)
def test_the_operator_hears_of_a_full_disk_and_a_job_that_ends_meanwhile_counts(
    weir, folder, cause
):
    place = weir.root / "flow" / folder if folder else weir.root
    text = flow("a => b", f"[[a]]\n{WAITS}", ON_ABORT)
    if folder:
        weir.install(text)
    with MailServer() as mail, SmallDisk(place) as disk:
        weir.site(f"[scheduler]\n[[mail]]\nsmtp = {mail.address}")
        run = weir.run_dir() if folder else weir.install(text)
        scheduler = weir.spawn("play", "flow", "-N", "-q", stderr=subprocess.PIPE)
        weir.wait_until(lambda: ran(run) and settled(run))

        def has_ended():
            disk.fill()
            with suppress(WeirError):
                command(run, "send-message", job="1/a", messages=[["INFO", "x" * 3000]])
            return scheduler.poll() is not None

        weir.wait_until(has_ended)
        assert scheduler.returncode == 1
        assert cause in (weir.home / "aborted").read_text()
        assert not (weir.home / "stopped").exists()
        assert [each["Subject"] for _, each in mail.received] == ["[workflow abort] flow"]
        disk.fill()
        let_go(run)
        weir.wait_until(
            lambda: "CYLC_JOB_EXIT=" in (run.job_logs / "1/a/01/job.status").read_text()
        )
        disk.make_room()
        weir("play", "flow", "-N")
        assert ran(run) == ["1/a/01", "1/b/01"]


def test_a_job_host_that_is_full_from_the_start_gets_no_half_installed_file(weir, tmp_path):
    runtime = "platform = far\nscript = long\nsubmission retry delays = 999*PT1S"
    program = "#!/bin/bash\n" + "# padding\n" * 20_000 + "echo whole\n"
    with SshHost(tmp_path / "far") as far, SmallDisk(far.home / "weir-run") as disk:
        weir.site(f"[platforms]\n[[far]]\nssh command = {far.ssh_command}")
        run = weir.install(flow("a", runtime), files={"bin/long": program})
        (run.path / "bin/long").chmod(0o755)
        disk.fill()
        weir("play", "flow")
        wait_for_event(run, "1/a", "retry")
        assert "No space left" in Run(run).jobs()[0].note
        # Room for Weir's own files, and for a part of the workflow's.
        ballast = far.home / "weir-run/ballast"
        with ballast.open("r+b") as file:
            file.truncate(ballast.stat().st_size - 100_000)
        weir.wait_until(lambda: "workflow's files" in str([job.note for job in Run(run).jobs()]))
        disk.make_room()
        weir.wait_stopped()
        there, last = far.home / "weir-run/flow", Run(run).jobs()[-1]
        assert (lines(there / "share/ran"), last.state) == ([last.id], "succeeded")
        assert "whole" in lines(there / f"log/job/{last.id}/job.out")
