"""Commands that change a live run, and the truth of their answers."""

import json
import subprocess
import sys

import pytest

from tests.support.live import start
from workflow.rundir.contact import process_start

AS_CYLC = {"WEIR_CALLED_AS": "cylc"}
GATED = "[[a]]\ninherit = GATED"
YEARLY = "initial cycle point = 2030\nfinal cycle point = 2033\n[[graph]]\nP1Y = a[-P1Y] => a"


def test_a_misspelt_task_fails_with_the_nearest_name(weir):
    start(weir, "fetch => model", paused=True)
    for command in ("trigger", "kill", "poll", "set", "remove", "hold", "release", "show", "jobs"):
        assert "model" in weir(command, "flow//1/modle", status=1).stderr, command
    reply = weir.json("hold", "flow", "//1/fetch", "//1/modle", status=1)
    assert reply["changed"] == ["1/fetch"]
    assert [miss["pattern"] for miss in reply["unmatched"]] == ["1/modle"]


def test_under_the_name_cylc_a_miss_is_a_warning(weir):
    start(weir, "fetch => model", paused=True)
    done = weir("trigger", "flow//1/modle", env=AS_CYLC)
    assert done.stdout == "Command queued\n"
    assert done.stderr.startswith("warning: ")
    weir("kill", "flow", env=AS_CYLC, status=1)
    weir("kill", "flow", status=2)


def test_racing_triggers_start_one_job_that_knows_its_request(weir):
    run = start(weir, "a", f'{GATED}\npre-script = echo "asked by $WEIR_REQUEST_ID"', paused=True)
    racers = [weir.spawn("trigger", "flow//1/a", "--json") for _ in range(2)]
    replies = [json.loads(racer.communicate()[0]) for racer in racers]
    assert [racer.returncode for racer in racers] == [0, 0]
    loser, winner = sorted(replies, key=lambda reply: reply["changed"])
    assert (loser["changed"], winner["changed"], winner["unchanged"]) == ([], ["1/a"], [])
    assert loser["unchanged"][0]["task"] == "1/a"
    assert "already" in loser["unchanged"][0]["reason"]
    run.finish("a")
    run.until("1/a", "clean")
    request = winner["request"]
    assert [job["request"] for job in weir.json("jobs", "flow")] == [request]
    assert f"asked by {request}" in (run.path / "log/job/1/a/01/job.out").read_text()
    assert request in (run.path / "log/scheduler/log").read_text()
    caused = weir("events", "flow", "--request", request, "--json").stdout.splitlines()
    assert {"request", "prepare", "finish"} <= {json.loads(line)["name"] for line in caused}


def test_a_killed_job_with_retries_is_held_with_one_try_used(weir):
    run = start(weir, "a", f"{GATED}\nexecution retry delays = PT0S")
    run.until("1/a", "start")
    assert weir.json("kill", "flow//1/a")["changed"] == ["1/a"]
    assert run.job_states() == {"1/a/01": "failed"}
    assert (run.task("1/a").state, run.task("1/a").held) == ("waiting", True)
    again = weir.json("kill", "flow//1/a")
    assert (again["changed"], again["unchanged"][0]["task"]) == ([], "1/a")
    run.finish("a", submit=2)
    weir("release", "flow//1/a")
    run.until_stopped()
    assert [(job.state, job.try_number) for job in run.jobs()] == [("failed", 1), ("succeeded", 2)]


def test_a_killed_preparing_task_is_submit_failed_and_held(weir):
    run = start(weir, "a", "[[a]]\ninherit = PREPARING")
    run.until("1/a", "prepare")
    weir("kill", "flow//1/a")
    assert (run.task("1/a").state, run.task("1/a").held) == ("submit-failed", True)
    assert run.job_states() == {"1/a/01": "submit-failed"}


def test_a_job_whose_task_was_set_succeeded_is_still_killed_at_a_stop(weir):
    run = start(weir, "a => b", "[[a, b]]\ninherit = GATED")
    run.until("1/a", "start")
    weir("set", "flow//1/a")
    run.until("1/b", "start")
    [job] = run.jobs("1/a")
    assert job.state == "running"
    weir("stop", "flow", "--kill", "--max-polls=90", "--interval=1")
    assert weir.scheduler_pid() is None
    assert run.job_states() == {"1/a/01": "failed", "1/b/01": "failed"}
    assert process_start(int(job.runner_id)) is None


def test_kill_then_trigger_runs_when_the_full_queue_has_room(weir):
    runtime = "[[a, b]]\ninherit = GATED\nexecution retry delays = PT1H"
    run = start(weir, "a:start => b", runtime, "[[queues]]\n[[[default]]]\nlimit = 1")
    run.until("1/a", "start")
    weir("kill", "flow//1/a")
    run.until("1/b", "start")
    weir("trigger", "flow//1/a")
    assert (run.task("1/a").queued, run.task("1/a").submit) == (True, 1)
    run.finish("b")
    assert run.until("1/a/02", "start").seq > run.until("1/b", "finish").seq


def test_poll_says_what_it_found(weir):
    run = start(weir, "a", GATED)
    run.until("1/a", "start")
    assert "running" in weir("poll", "flow//1/a").stdout
    assert "1/a" in weir("poll", "flow").stdout


def test_set_completes_outputs_and_satisfies_prerequisites(weir):
    run = start(
        weir, "a:x => b\na:y => c\na => d", "[[a]]\n[[[outputs]]]\nx = ex\ny = why", paused=True
    )
    weir("set", "flow//1/a", "--out=x,y")
    assert [task.id for task in run.status().tasks] == ["1/a", "1/b", "1/c"]
    weir("set", "flow//1/d", "--pre", "1/a")
    assert "✓ 1/a succeeded" in weir("show", "flow//1/d").stdout
    assert "zed" in weir("set", "flow//1/a", "--out=zed", status=1).stderr
    weir("set", "flow//1/a", "--out=x", "--pre=all", status=2)
    weir("set", "flow//1/a", "--out=", status=2)
    assert run.task("1/a").state == "waiting"


def test_removing_a_failed_task_ends_the_stall(weir):
    run = start(weir, "a", "[[a]]\nscript = false")
    run.until_state("stalled")
    assert weir.json("ping", "flow")["condition"] == "stalled"
    assert weir.json("remove", "flow//*:failed")["changed"] == ["1/a"]
    run.until_stopped()
    assert run.status().tasks == ()


def test_a_new_flow_runs_what_follows_again(weir):
    run = start(weir, "a => b => c", "[[c]]\ninherit = GATED")
    run.until("1/c", "start")
    weir("trigger", "flow//1/a", "--flow=banana", status=1)
    assert weir.json("trigger", "flow//1/a", "--flow=new", "--meta=again")["data"]["flow"] == 2
    run.until("1/b/02", "clean")
    assert run.task("1/c").flows == (1, 2)
    passes = weir("workflow-state", "flow//1/b").stdout
    assert passes == "1/b:succeeded\n1/b:succeeded(flows=2)\n"


def test_holds_take_any_spelling_of_a_point_and_outlast_a_restart(weir):
    run = start(weir, "", scheduling=YEARLY, paused=True)
    assert weir.json("hold", "flow//2031-01-01T00:00Z/a")["changed"] == ["20310101T0000Z/a"]
    weir("hold", "flow", "--after=2032")
    weir("stop", "flow", "--max-polls=1")
    run.play()
    run.resume()
    weir("wait", "flow//2031/a", "spawn")
    assert run.task("20310101T0000Z/a").held
    weir("release", "flow//20310101T01+01/a")
    run.until("2033/a", "spawn")
    assert run.task("20330101T0000Z/a").held
    weir("release", "flow", "--all")
    run.until_stopped()
    assert len(run.jobs()) == 4


@pytest.mark.parametrize("place", ["2031", "2031/a"])
def test_stop_after_a_cycle_or_a_task(weir, place):
    run = start(weir, "", scheduling=YEARLY, paused=True)
    weir("stop", f"flow//{place}")
    weir("play", "flow")
    run.until_stopped()
    assert [job.id[:4] for job in run.jobs()] == ["2030", "2031"]


def test_stop_waits_for_jobs_unless_told_now(weir):
    run = start(weir, "a => b", GATED)
    run.until("1/a", "start")
    assert (
        "has not stopped" in weir("stop", "flow", "--max-polls=1", "--interval=0", status=1).stderr
    )
    assert run.status().state == "stopping"
    weir("stop", "flow", "--now", "--max-polls=1")
    assert (run.status().state, run.job_states()) == ("stopped", {"1/a/01": "running"})
    assert "is not running" in weir("stop", "flow").stdout
    assert "weir play flow" in weir("pause", "flow", status=1).stderr
    weir("stop", "flow", "--now", "--kill", status=2)


def test_stop_at_a_time_on_the_clock(weir):
    run = start(weir, "a", paused=True)
    weir("stop", "flow", "--wall-clock=teatime", status=1)
    weir("stop", "flow", "--wall-clock=2020-01-01T00:00")
    run.until_stopped()
    assert run.jobs() == []


def test_a_glob_reaches_every_live_run(weir):
    runs = [start(weir, "a", GATED, name=name) for name in ("one", "two")]
    weir.install("[scheduling]", "idle")
    replies = map(json.loads, weir("pause", "*", "--json").stdout.splitlines())
    assert [reply["workflow"] for reply in replies] == ["one", "two"]
    assert [run.status().state for run in runs] == ["paused", "paused"]


def test_an_external_event_reaches_the_job_as_text(weir):
    script = '[[a]]\nscript = printenv CYLC_EXT_TRIGGER_ID > "$HOME/seen"'
    run = start(weir, "a", script, '[[special tasks]]\nexternal-trigger = a("new data")')
    weir("ext-trigger", "flow", "new data", '$(touch oops) "#1"')
    run.until_stopped()
    assert (weir.home / "seen").read_text() == '$(touch oops) "#1"\n'
    retried = weir("ext-trigger", "flow", "x", "1", "--max-tries=2", "--retry-interval=0", status=1)
    assert retried.stderr.count("is not running") == 2


def test_messages_complete_outputs_from_inside_and_outside_a_job(weir):
    runtime = f"{GATED}\npre-script = {sys.executable} -m workflow message 'from within'"
    runtime += "\n[[[outputs]]]\nx = from within\ny = from without"
    run = start(weir, "a:x => b\na:y => c", runtime)
    run.until("1/b", "finish")
    assert "from within" in (run.path / "log/job/1/a/01/job.status").read_text()
    weir("message", "from without", status=2)
    weir("message", "flow", "1/zebra/01", "from without", status=1)
    weir("message", "flow", "1/a/01", "-", input="WARNING:two\nlines\n\nfrom without\n")
    run.until("1/c", "finish")


def test_a_command_imports_nothing_heavy(weir):
    start(weir, "a", paused=True)
    command = [sys.executable, "-X", "importtime", "-m", "workflow", "hold", "flow//1/a"]
    done = subprocess.run(command, env=weir.env, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "workflow.client.connection" in imported
    heavy = {"asyncio", "rich", "sqlite3", "subprocess", "workflow.pool", "workflow.definition"}
    assert imported & heavy == set()


def test_late_and_repeated_reports_of_an_earlier_job_change_nothing(weir):
    runtime = "[[a]]\nscript = ((CYLC_TASK_TRY_NUMBER == 2))\nexecution retry delays = PT0S"
    run = start(weir, "a => b", f"{runtime}\n[[b]]\ninherit = GATED")
    seq = run.until("1/b", "start").seq
    before = (run.status(), run.jobs())
    for _ in range(2):
        weir("message", "flow", "1/a/01", "CRITICAL:failed/ERR")
    assert (run.status(), run.jobs()) == before
    assert [(event.name, event.submit) for event in run.events("1/a", since=seq)] == [
        ("message", 1)
    ] * 2
