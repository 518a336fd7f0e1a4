import json
import os
import signal

import pytest

from tests.support.engine import (
    WAITS,
    command,
    events,
    flow,
    let_go,
    lines,
    query,
    ran,
    wait_for_event,
)
from tests.support.smtp import MailServer
from workflow.rundir.contact import process_start

NOTE = 'printf "<%s>" "$@" >> "$CYLC_WORKFLOW_SHARE_DIR/notes"; echo >> share/notes'
WAITING_HANDLER = "echo $$ >> share/pids; until [ -e share/go ]; do sleep 0.05; done; : %(id)s"


def notes(run):
    return lines(run.share / "notes")


def play_with_note(weir, definition, status=0):
    run = weir.install(definition, files={"bin/note": f"#!/bin/sh\n{NOTE}\n"})
    (run.path / "bin/note").chmod(0o755)
    weir("play", "flow", "-N", status=status)
    return run


def problems(run):
    return [json.loads(each.context)["note"] for each in events(run, name="exception")]


def test_handlers_get_their_arguments_as_text_and_have_cylc(weir):
    scheduler = """
        [[events]]
            startup handlers = note %(event)s $(cylc --version) $CYLC_WORKFLOW_ID
            shutdown handlers = note %(event)s %(workflow)s
    """
    runtime = """
        [[a]]
            script = cylc message 'CUSTOM:$(touch harm); "x"'
            [[[events]]]
                custom handlers = note "%(message)s"
                succeeded handlers = note
    """
    run = play_with_note(weir, flow("a", runtime, scheduler))
    text = "".join(notes(run))
    assert "<startup><8.7.0><flow>" in text
    assert '<$(touch harm); "x">' in text
    assert "<succeeded><flow><1/a><job succeeded>" in text
    assert notes(run)[-1] == "<shutdown><flow>"
    activity = (run.job_log_dir("1", "a", 1) / "job-activity.log").read_text()
    assert "[(('event-handler-00', 'succeeded'), 1) ret_code] 0" in activity


def test_a_stall_handler_can_steer_the_run(weir):
    scheduler = """
        [[events]]
            stall timeout = PT1H
            stall handlers = cylc set %(workflow)s//1/a
    """
    run = weir.start(flow("a => b", "[[a]]\nscript = false", scheduler), "-N")
    assert ran(run) == ["1/a/01", "1/b/01"]


def test_handlers_of_the_timeout_that_aborts_the_run_are_seen_through(weir):
    scheduler = "[[events]]\nstall timeout handlers = sleep 0.2; note %(event)s"
    run = play_with_note(weir, flow("a", "[[a]]\nscript = false", scheduler), status=1)
    assert notes(run) == ["<stall timeout>"]


def test_a_failing_handler_is_tried_again_and_then_reported(weir):
    runtime = """
        [[[events]]]
            succeeded handlers = note %(id)s; echo broken >&2; false
            handler retry delays = 3*PT0S
    """
    run = play_with_note(weir, flow("a", runtime))
    assert notes(run) == ["<1/a>"] * 3
    assert problems(run)[0].endswith("exited with status 1: broken")


def test_a_handler_that_cannot_be_filled_in_or_logged_lets_the_run_end(weir):
    run = weir.start(flow("a", WAITS))
    wait_for_event(run, "1/a", "start")
    # More padding than memory holds, and a byte that is not UTF-8.
    handlers = f": %(id){10**18}s, false %(message)s %(id)s"
    command(run, "set-broadcast", settings=[["events", "warning handlers", handlers]])
    command(run, "send-message", job="1/a", messages=[["WARNING", "\udcff"]])
    let_go(run)
    weir.wait_stopped()
    unfilled, failed = problems(run)
    assert "MemoryError" in unfilled and failed.endswith("exited with status 1")
    assert r"false '\udcff' 1/a" in (run.job_log_dir("1", "a", 1) / "job-activity.log").read_text()


def test_a_hung_handler_is_killed_with_its_children(weir):
    weir.site("[scheduler]\nprocess pool timeout = PT1S")
    handler = "yes %(id)s & echo $! > share/pid; wait"
    run = weir.start(flow("a => b", f"[[a]]\n[[[events]]]\nstarted handlers = {handler}"), "-N")
    assert ran(run) == ["1/a/01", "1/b/01"]
    assert "time limit of 1 s" in problems(run)[0]
    weir.wait_until(lambda: process_start(int((run.share / "pid").read_text())) is None)


def test_a_second_signal_cuts_handlers_short_and_a_restart_runs_them_again(weir):
    run = weir.start(flow("a", f"{WAITS}\n[[[events]]]\nstarted handlers = {WAITING_HANDLER}"))
    weir.wait_until(lambda: lines(run.share / "pids"))
    os.kill(weir.scheduler_pid(), signal.SIGTERM)
    weir.wait_until(lambda: query(run, "ping")["condition"] == "stopping")
    os.kill(weir.scheduler_pid(), signal.SIGTERM)
    weir.wait_stopped()
    let_go(run)
    weir("play", "flow", "-N")
    assert (len(lines(run.share / "pids")), ran(run)) == (2, ["1/a/01"])


@pytest.fixture
def server(weir):
    with MailServer() as server:
        weir.site(f"[scheduler]\n[[mail]]\nsmtp = {server.address}\nto = ops@example.invalid")
        yield server


def test_task_mail_is_gathered_and_what_is_left_goes_at_the_end(weir, server):
    scheduler = "[[events]]\nmail events = shutdown\n[[mail]]\nfooter = see %(workflow)s"
    weir.start(flow("a => b => c", "[[[events]]]\nmail events = succeeded", scheduler), "-N")
    mails = {message["Subject"]: message.get_content() for _, message in server.received}
    gathered = mails.pop("[2 tasks succeeded] flow")
    assert mails.keys() == {"[1/a/01 succeeded] flow", "[workflow shutdown] flow"}
    assert "1/b/01" in gathered and "1/c/01" in gathered and "see flow" in gathered
    assert {tuple(recipients) for recipients, _ in server.received} == {("ops@example.invalid",)}


def test_text_adds_no_header_to_a_mail(weir, server):
    runtime = f'''
        {WAITS}
        [[[events]]]
            mail events = warning
        [[[mail]]]
            from = """weir@example.invalid
            Bcc: thief@example.invalid"""
    '''
    run = weir.start(flow("a", runtime))
    weir.wait_until(lambda: ran(run))
    command(run, "send-message", job="1/a", messages=[["WARNING", "x\r\nBcc: thief\r\n.\r\ny"]])
    ((recipients, message),) = weir.wait_until(lambda: server.received)
    assert (recipients, message["Bcc"]) == (["ops@example.invalid"], None)
    assert "Bcc: thief" in message.get_content()


def test_a_mail_server_that_is_down_is_reported_and_the_run_completes(weir, server):
    server.shutdown()
    server.socket.shutdown(2)
    run = weir.start(flow("a", "[[[events]]]\nmail events = succeeded"), "-N")
    assert problems(run)[0].startswith("cannot send mail to ops@example.invalid through 127.0.0.1")


def test_mail_is_tried_again_even_as_the_run_ends(weir, server):
    server.refusals += [b"", b"421 try later\r\n"]
    run = weir.start(flow("a", scheduler="[[events]]\nmail events = shutdown"), "-N")
    assert [message["Subject"] for _, message in server.received] == ["[workflow shutdown] flow"]
    assert problems(run) == []


def test_mail_that_was_taken_is_not_sent_again_after_a_bad_farewell(weir, server):
    server.farewell = b"421 closing\r\n"
    run = weir.start(flow("a", scheduler="[[events]]\nmail events = shutdown"), "-N")
    assert (len(server.received), problems(run)) == (1, [])


def test_mail_that_a_signal_cuts_short_is_sent_by_the_restart(weir, server):
    server.refusals += [b"421 shutting down\r\n"] * 1000
    run = weir.start(
        flow("a => b", f"[[a]]\n[[[events]]]\nmail events = succeeded\n[[b]]\n{WAITS}")
    )
    weir.wait_until(lambda: len(server.refusals) < 1000)
    os.kill(weir.scheduler_pid(), signal.SIGTERM)
    weir.wait_stopped()
    assert (server.received, problems(run)) == ([], [])
    server.refusals.clear()
    weir("revive")
    ((_, message),) = weir.wait_until(lambda: server.received)
    assert message["Subject"] == "[1/a/01 succeeded] flow"


def test_mail_that_is_refused_for_good_is_not_tried_again(weir, server):
    server.refusals.append(b"554 never\r\n")
    run = weir.start(flow("a", "[[[events]]]\nmail events = succeeded"), "-N")
    assert ("554" in problems(run)[0], server.received) == (True, [])
