"""Each key that changes a run, against a real scheduler."""

import time

from textual import events

from platforms.allocations.record import AllocationRecord, AllocationState, Records
from platforms.model import JobAddress, NodeShare
from platforms.settings import AllocationSettings
from tests.support import live
from tests.support.tui import open_ui

FAMILY = "[[FAM]]\n[[a1, a2, b1]]\ninherit = FAM, GATED"


def requests(run):
    asked = [event for event in run.events() if event.name == "request" and not event.task]
    return [event.context["command"] for event in asked]


def held(run):
    return [task.id for task in run.status().tasks if task.held]


async def test_one_task_is_polled_killed_triggered_set_and_removed(weir):
    run = live.start(weir, "a => b => c", "[[a, b]]\ninherit = GATED")
    async with open_ui() as ui:
        await ui.see("● a +running")
        await ui.type("/a<enter>p")
        await ui.see("poll 1/a .*running")
        await ui.type("t")
        await ui.see("= trigger 1/a +unchanged: already running as job 01")

        await ui.type("K")
        await ui.see(r"Kill 1/a\?", "1 active job will be killed")
        await ui.type("<enter>n")
        await ui.miss("Kill 1/a")
        await ui.type("Ky")
        await ui.see("✓ kill 1/a +job 01 was killed", "✗ a +failed")
        await ui.type("t")
        await ui.see("● a +running +#2")
        assert requests(run) == ["poll", "trigger", "kill", "trigger"]

        await ui.type("sononesuch<enter>")
        await ui.see("[✗=] set nonesuch of 1/a .*nonesuch")
        await ui.type("Ky")
        await ui.see("job 02 was killed")
        await ui.type("sy<escape>")
        await ui.see("✓ a +succeeded", "● b +running")
        await ui.type("jxy")
        await ui.see("- b +removed")
        await ui.type("m")
        await ui.see("✓ remove 1/b .*request [0-9a-f]{12}", "✓ kill 1/a")


async def test_a_family_a_cycle_marks_and_a_filtered_group_are_acted_on(weir):
    run = live.start(weir, "FAM & other", FAMILY, paused=True)
    async with open_ui() as ui:
        await ui.see("▾ FAM")
        await ui.type("jjh")
        await ui.see("hold 1/FAM +3 changed", "▾ FAM +○ 3  ‖ 3")
        assert held(run) == ["1/a1", "1/a2", "1/b1"]
        await ui.type("kh")
        await ui.see("hold 1 +1 changed, 3 unchanged", "‖ 4 held")
        await ui.type("h")
        await ui.see("release 1 +4 changed")
        await ui.miss("‖ 4")

        await ui.type("jj<space>j<space>")
        await ui.see(r"\* 2 marked", r"\* +○ a1", r"\* +○ b1")
        await ui.type("t")
        await ui.see(r"Trigger 2 marked\?")
        await ui.type("y")
        await ui.see("● a1", "○ a2", "● b1")
        assert run.job_states().keys() == {"1/a1/01", "1/b1/01"}
        await ui.miss(r"\* 2 marked")

        await ui.type("/a?<enter><left>")
        await ui.at("FAM")
        await ui.type("K")
        await ui.see(r"Kill 2 matching tasks\?", "1 active job")
        await ui.type("y")
        await ui.see("✗ a1")
        assert run.job_states() == {"1/a1/01": "failed", "1/b1/01": "running"}

        await ui.type("/nonesuch<enter>p")
        await ui.see("No task matches", "no task is selected")
        assert "poll" not in requests(run)
        await ui.type("<escape>fa")
        await ui.at("b1")
        await ui.miss("○ a2")


async def test_the_plan_names_the_tasks_that_become_stale(weir):
    run = live.start(weir, "a")
    run.until_stopped()
    weir.source(live.definition("a", "[[a]]\nscript = echo again"))
    async with open_ui() as ui:
        await ui.see("✓ a")
        await ui.type("R")
        await ui.see(r"become stale \(1\)", "weir trigger --downstream flow //1/a")


async def test_reload_shows_the_plan_and_applies_only_that(weir):
    def edit(graph, runtime=""):
        weir.source(live.definition(graph, runtime))

    run = live.start(weir, "a & old", paused=True)
    async with open_ui() as ui:
        await ui.see("○ old")
        edit("a & new", "[[a]]\nscirpt = true")
        await ui.type("R")
        await ui.see("Cannot reload", "scirpt", r"flow\.cylc:\d+")
        await ui.type("y<escape>")

        edit("a & new", "[[a]]\ninherit = GATED")
        await ui.type("R")
        await ui.see(r"\+ new", "- old", "~ a", "send flow.cylc")
        edit("a & newer", "[[FAM]]\n[[a]]\ninherit = FAM")
        await ui.type("y")
        await ui.see("✗ reload +the plan is out of date")
        assert run.status().version == 1
        assert "old" in (run.path / "flow.cylc").read_text()

        await ui.type("R")
        await ui.see(r"\+ newer")
        await ui.type("y")
        await ui.see("now at version 2", "○ newer", "▾ FAM +○ 1", "- old +removed")


async def test_a_run_is_started_paused_resumed_stopped_and_restarted(weir):
    weir.install(live.definition("a", "[[a]]\ninherit = GATED"))
    async with open_ui() as ui:
        await ui.see("■ stopped", "it has not been started · S starts it")
        await ui.type("Sp")
        await ui.see("‖ paused", "○ a")
        await ui.type("P")
        await ui.see("flow +● running", "● a +running")
        await ui.type("P")
        await ui.see("‖ paused", "jobs that have been submitted go on")
        await ui.type("GSl")
        await ui.see("■ stopped", "S restarts it")
        await ui.type("p")
        await ui.see("✗ poll 1/a +flow is not running")
        await ui.type("Sy")
        await ui.see("✓ restart +flow has restarted", "flow +● running")
        await ui.at("● a +running")
        await ui.type("q")
    assert weir.scheduler_pid()


async def test_resources_are_shown_and_drained_with_no_scheduler(weir):
    weir.site("""
        [platforms]
            [[lab]]
                install target = localhost
                [[[nodes]]]
                    [[[[rack]]]]
                        hosts = test[1-2]
                        address = localhost
                        cores = 4
    """)
    runtime = "[[a]]\ninherit = GATED\nplatform = lab\n[[[resources]]]\ncores = 3"
    run = live.start(weir, "a", runtime)
    run.until("1/a", "start")
    run.stop("now")
    run.until_stopped()
    async with open_ui() as ui:
        await ui.see("● a ")
        await ui.select("a")
        await ui.type("w")
        await ui.see("resources 1 node with 3 cores: test1")
    async with open_ui(None) as ui:
        await ui.type("r")
        await ui.see("lab +○ 1  ● 1 .* 3/8 cores", "test1 +● allocated .* 3/4 cores")
        await ui.see("flow//1/a/01 +its scheduler is not running")
        await ui.type("/test2<enter>jd[b]ad fan<enter>")
        await ui.see("test2 +‖ drained", r"test2: \[b\]ad fan")
        assert [node["reason"] for node in weir.json("resources", "lab")] == [None, "[b]ad fan"]
        await ui.type("u")
        await ui.see("test2 +○ free")


async def test_keys_in_one_burst_mean_the_same_as_keys_typed_slowly(weir):
    run = live.start(weir, "ab & ac & other", paused=True)
    async with open_ui() as ui:
        await ui.see("○ ab", "○ ac", "○ other")
        ui.burst(
            *"/ab", "backspace", "c", "enter", *"hxn", "e", "escape", "escape", *"/o", "escape"
        )
        await ui.see("─ Tasks ─", "○ other", "ac +waiting held")
        await ui.at("ac")
        assert (held(run), requests(run)) == (["1/ac"], ["hold"])


async def test_what_is_pasted_or_typed_stays_text(weir):
    live.start(weir, "a", paused=True)
    async with open_ui() as ui:
        await ui.see("○ a")
        await ui.type("/")
        ui.app.post_message(events.Paste("[b]x\x1b[2J"))
        await ui.see(r"─ Tasks  / \[b\]x \[2J ─", r"\n / \[b\]x \[2J")


async def test_allocations_show_among_the_resources_and_in_the_report(weir):
    run = live.start(weir, "a", paused=True)
    size, now = AllocationSettings(cores=4), time.time()
    running = AllocationRecord(1, "packed", size, now - 200, state=AllocationState.RUNNING)
    running.address = JobAddress("packed", "login1", "slurm", "8841")
    running.started_at, running.ends_at, running.core_seconds = now - 10_000, now + 600, 20_100
    running.nodes = [NodeShare("n7", "n7#1", (0, 1, 2, 3))]
    running.holders = {"1/a/01": [NodeShare("n7", "n7#1", (0,))]}
    queued = AllocationRecord(2, "packed", size, now, state=AllocationState.QUEUED, reason="[b]QOS")
    for record in (running, queued):
        Records(run.path).write(record)
    async with open_ui(None) as ui:
        await ui.type("r")
        await ui.see("packed/allocation 8841 .* 1/4 cores", r"is queued \(\[b\]QOS\)")
        await ui.type("/n7<enter>")
        await ui.see("flow//1/a/01", "50%")
    weir("report", "flow", "--output", page := weir.home / "report.html")
    assert all(text in page.read_text() for text in ("8841", "50%", "[b]QOS"))
