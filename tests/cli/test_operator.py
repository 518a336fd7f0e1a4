"""What somebody on the night shift sees and types."""

import pytest

from tests.support import live
from tests.support.engine import flow

CYCLES = "cycling mode = integer\nfinal cycle point = 9\nrunahead limit = P0\n[[graph]]\nP1 = {}"
BROKEN_HANDLER = "[[a]]\n[[[events]]]\nsucceeded handlers = no-such-pager"


@pytest.mark.long
def test_a_broken_handler_a_broadcast_and_a_skip_show_in_every_view_live_or_stopped(weir):
    run = live.start(weir, "a => b => c", f"{BROKEN_HANDLER}\n[[c]]\ninherit = GATED", paused=True)
    run.broadcast({"run mode": "skip"}, namespaces="b")
    run.resume()
    run.until("1/c", "start")
    weir.wait_until(lambda: len(run.status().attention) == 3)
    messages = (
        "the succeeded handler of 1/a failed: no-such-pager",
        "run mode=skip is broadcast to */b",
        "1 task skipped and not run; the latest is 1/b",
    )
    for command in ("status flow", "why flow", "scan -t rich", "report flow"):
        said = weir(*command.split()).stdout
        assert all(message in said for message in messages), said
    assert weir("jobs", "flow//1/b").stdout.splitlines()[1].split()[:2] == ["1/b/01", "skipped"]
    before = run.status().attention
    run.stop("now")
    run.until_stopped()
    assert run.status().attention == run.why().attention == before
    assert weir("scan", "--states=all").stdout.endswith(
        "[attention: handler, broadcast, skipped]\n"
    )


def test_weir_run_shows_them_too(weir):
    source = weir.source(flow("a => b", f"{BROKEN_HANDLER}\n[[b]]\nrun mode = skip"))
    progress, _, summary = weir("run", source).stdout.partition("Needs attention:")
    assert "1/b/01 skipped" in progress and "attention: the succeeded handler of 1/a" in progress
    assert "no-such-pager" in summary and "1 task skipped" in summary


def test_status_and_why_of_400_tasks_fit_on_a_screen(weir):
    runtime = "[[member_m077]]\nscript = false\n[task parameters]\nm = 1..400"
    run = live.start(weir, "", runtime, CYCLES.format("member<m> => product"), paused=True)
    run.trigger("1/member_m077")
    run.until("1/member_m077", "clean")
    run.hold("1/member_m400")
    lines = weir("status", "flow").stdout.splitlines()
    assert lines[1].startswith("  1 failed, 799 waiting (1 held")
    assert lines[3] == "Needs attention:"
    assert lines[4].split()[:5] == ["failed", "1", "task", "failed:", "1/member_m077"]
    assert lines[5].strip() == "see: weir why flow//1/member_m077"
    assert len(lines) < 24 and any("1/member_m[001-076,078-399]" in line for line in lines)
    assert len(weir("status", "flow", "--all").stdout.splitlines()) > 800

    said = weir("why", "flow//9/product", env={"COLUMNS": "80"}).stdout
    assert "it needs 9/member<m>:succeeded" in said
    assert max(map(len, said.splitlines())) <= 80


def test_commands_and_queries_take_a_range_of_cycles(weir):
    run = live.start(weir, "", "", CYCLES.format("a[-P1] => a"), paused=True)
    assert weir.json("set", "flow//^..6", "--out=skip")["changed"][-1] == "6/a"
    weir("broadcast", "flow", "-p", "8..9", "-s", "script=true")
    assert list(run.broadcasts()) == ["8", "9"]
    run.resume()
    assert run.wait_finished() == "completed"
    assert [job["id"] for job in weir.json("jobs", "flow//1..8")] == ["7/a/01", "8/a/01"]
    assert {event.task for event in run.events("6..7")} == {"6/a", "7/a"}
    assert run.wait("8..$/a", "finish").task == "8/a"
    found = weir.json("workflow-state", "flow//5..7/a:succeeded", "--max-polls=1")
    assert [each["cycle"] for each in found] == ["5", "6", "7"]
    assert "ends before it begins" in weir("jobs", "flow//3..1", status=1).stderr
    assert "name one task or job" in weir("cat-log", "flow//7..8/a", status=2).stderr


@pytest.mark.parametrize(("flags", "times"), [((), 1), (("-N",), 1), (("-q",), 0)])
def test_site_settings_with_no_effect_are_warned_of_once_and_not_when_quiet(weir, flags, times):
    weir.site("[scheduler]\n[[main loop]]\nplugins = health check")
    result = weir("vip", weir.source(flow("a")), *flags)
    assert (result.stdout + result.stderr).count("have no effect") == times
    weir.wait_stopped()
    assert "have no effect" in weir.run_dir().scheduler_log.read_text()
