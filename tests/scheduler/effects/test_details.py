"""Handlers and mail say why: the cause, the end of stderr, the log and the helpful command."""

from pathlib import Path

import pytest

from tests.support.engine import WAITS, flow, let_go, wait_for_event
from tests.support.smtp import MailServer
from tests.support.sshd import SshHost
from tests.support.system import far_run, ssh_platform, until_completed
from workflow.client import Run

FAILS = "script = seq 20 >&2; echo 'no space for $(touch harm)' >&2; exit 28"
KEEP = "printf '%%s\\0' %(cause)s %(why)s %(log)s > share/new.$$ && mv share/new.$$ share/%(event)s"


def told(weir, run, event):
    """The cause, the explanation and the log that the event's handler was given."""
    weir.wait_until((run.share / event).exists, f"the {event} handler")
    return (run.share / event).read_text().split("\0")[:3]


def test_a_failure_and_the_stall_after_it_say_why_to_handlers_and_in_mail(weir):
    def events(name):
        return f"handlers = {KEEP}\nhandler events = {name}\nmail events = {name}"

    with MailServer() as server:
        weir.site(f"[scheduler]\n[[mail]]\nsmtp = {server.address}\nto = ops@example.invalid")
        runtime = f"[[a]]\n{FAILS}\n[[[events]]]\n{events('failed')}"
        scheduler = f"[[events]]\nstall timeout = PT1H\n{events('stall')}"
        run = weir.start(flow("a => b", runtime, scheduler))
        weir.wait_until(lambda: len(server.received) == 2)
    mails = {message["Subject"]: message.get_content() for _, message in server.received}
    for event, subject, wanted in (
        ("failed", "[1/a/01 failed] flow", "exit code 28"),
        ("stall", "[workflow stall] flow", "incomplete: 1/a (failed)"),
    ):
        cause, why, log = told(weir, run, event)
        assert (cause, log) == (wanted, str(run.job_log_dir("1", "a", 1) / "job.err"))
        for text in (why, mails[subject]):
            assert "| no space for $(touch harm)" in text and "| 20" in text and "| 3\n" not in text
            assert "weir trigger flow//1/a" in text
        assert cause in mails[subject] and f"log: {log}" in mails[subject]
    assert not (run.path / "harm").exists()


def test_a_retry_is_told_of_the_job_that_failed_though_the_next_has_begun(weir):
    runtime = f"""
        script = echo "try $CYLC_TASK_TRY_NUMBER" >&2; ((CYLC_TASK_TRY_NUMBER > 1))
        execution retry delays = PT0S
        [[[events]]]
            retry handlers = {KEEP}
    """
    run = weir.start(flow("a", runtime), "-N")
    cause, why, log = told(weir, run, "retry")
    assert (cause, Path(log).parent.name) == ("exit code 1", "01")
    assert "| try 1" in why and "try 2" not in why


def test_an_xtrigger_that_keeps_raising_is_told_and_shown(weir):
    files = {"lib/python/feed.py": "def feed():\n    raise OSError('the feed is down')\n"}
    runtime = f"[[[events]]]\nhandlers = {KEEP}\nhandler events = xtrigger-failed"
    text = flow("@data => a", runtime, scheduling="[[xtriggers]]\ndata = feed():PT1S")
    run = weir.start(text, files=files)
    cause, why, log = told(weir, run, "xtrigger-failed")
    assert cause.startswith("@data = feed() keeps failing") and "the feed is down" in cause
    assert "weir set flow//1/a --pre=xtrigger/data" in why
    assert log == str(run.scheduler_log)
    assert weir("scan").stdout.endswith("[attention: xtrigger]\n")


@pytest.mark.long
def test_a_host_that_goes_and_comes_back_is_told_and_so_is_its_jobs_stderr(weir, tmp_path):
    scheduler = f"[[events]]\nhandlers = {KEEP}\nhandler events = unreachable, reachable"
    runtime = f"""
        platform = far
        {WAITS}
        post-script = echo 'far away' >&2; false
        [[[events]]]
            failed handlers = {KEEP}
    """
    with SshHost(tmp_path / "far") as far:
        weir.site(ssh_platform(far))
        run = weir.start(flow("a?", runtime, scheduler))
        wait_for_event(run, "1/a", "start")
        far.link.refuse()
        try:
            cause, why, _ = told(weir, run, "unreachable")
            assert cause.startswith("far has live jobs, and cannot be reached: ")
            assert "weir poll flow//1/a" in why
            assert [each.kind for each in Run(run).status().attention] == ["unreachable"]
            far.link.heal()
            assert told(weir, run, "reachable")[0] == "far can be reached again"
            assert Run(run).status().attention == ()
        finally:
            let_go(run._replace(path=far_run(far)))
        until_completed(weir, run)
        _, why, log = told(weir, run, "failed")
        assert "| far away" in why
        assert log.startswith("far:") and log.endswith("/1/a/01/job.err")
        assert Run(run).log("1/a", "e").startswith("far away\n")
