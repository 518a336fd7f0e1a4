"""Too many messages, and messages that nobody is told of."""

import json
import re

from tests.support.engine import WAITS, command, events, flow, let_go, lines, ran, wait_for_event

COUNT = 10_000
LOG_BYTES = 150_000
STATUS = '>>"$CYLC_TASK_LOG_ROOT.status"'
LINE = "CYLC_MESSAGE=2030-01-01T00:00:00Z|INFO|"


def test_a_flood_is_stored_once_across_a_crash_and_the_log_rotates(weir):
    weir.site(
        f"[scheduler]\n[[logging]]\nmaximum size in bytes = {LOG_BYTES}\nrolling archive length = 2"
    )
    flood = f"[[a]]\nenv-script = seq -f '{LINE}m%.0f' {COUNT} {STATUS}\n{WAITS}"
    run = weir.start(flow("a => b", flood))
    wait_for_event(run, "1/a", "message")
    weir.crash()
    let_go(run)
    weir("play", "flow", "-N", "-q")
    texts = [json.loads(each.context)["message"] for each in events(run, name="message")]
    assert texts == [f"m{number}" for number in range(1, COUNT + 1)]
    assert ran(run) == ["1/a/01", "1/b/01"]
    files = sorted(run.scheduler_logs.glob("*.log"))
    assert int(files[0].name[:2]) > 1
    assert all(file.stat().st_size <= LOG_BYTES for file in files)
    kept = [int(n) for file in files for n in re.findall(r'"m(\d+)"', file.read_text())]
    assert kept == sorted(set(kept))
    assert lines(run.scheduler_log)[-1].endswith("DONE")


def test_a_job_that_floods_for_ever_delays_no_other_and_can_be_killed(weir):
    endless = f"while :; do seq -f '{LINE}%.0f' 500 {STATUS}; sleep 0.1; done"
    run = weir.start(
        flow("R1 = noisy?\nR1 = a => b", f"[[noisy]]\nscript = {endless}\n[[a]]\n{WAITS}")
    )
    wait_for_event(run, "1/noisy", "message")
    let_go(run)
    wait_for_event(run, "1/b", "finish")
    assert command(run, "kill", tasks=["1/noisy"])["changed"] == ["1/noisy"]
    weir.wait_stopped()
    written = (run.job_logs / "1/noisy/01/job.status").read_text().count(LINE)
    assert written - 1 <= len(events(run, name="message")) <= written


def test_an_output_for_which_no_bell_rang_triggers_when_the_success_arrives(weir):
    runtime = f"[[a]]\nscript = echo '{LINE}ready' {STATUS}\n[[[outputs]]]\nx = ready"
    run = weir.install(flow("a:x => b", runtime))
    weir("play", "flow", "-N")
    assert ran(run) == ["1/a/01", "1/b/01"]
