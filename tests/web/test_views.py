"""Each view in Chromium, against real schedulers, as the owner and as a viewer."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.allocations import packed_site
from tests.support.live import start
from tests.support.page import detail, expect_run_state, expect_state, press, row, select, tab
from tests.support.slurm import SlurmCluster
from tests.support.system import SlurmCommands, members

pytestmark = pytest.mark.long

MARKUP = "<img src=x onerror=alert(1)>"
CYCLES = """
    cycling mode = integer
    final cycle point = 60
    [[graph]]
        P1 = post[-P1] => prep => ENS
        P1 = ENS:succeed-all => post
        R1/60 = prep => talk & crash
"""
RUNTIME = f"""
    [[root]]
        run mode = skip
    [[ENS]]
    [[m1, m2, m3]]
        inherit = ENS
    [[talk]]
        inherit = GATED
        run mode = live
        pre-script = seq -f 'line %g' 40000
    [[crash]]
        run mode = live
        script = printf '{MARKUP} \\033[2J' >&2; cylc message '{MARKUP}'; exit 3
"""


@pytest.mark.parametrize("role", ["owner", "viewer"])
def test_each_view_of_a_run(weir, server, open_page, role):
    run = start(weir, "", RUNTIME, CYCLES)
    run.until("60/crash", "clean")
    server.post("poll", id="flow", tasks=["60/talk"], token=server.add_token("ana", "--operator"))
    page = open_page("", server.add_token("bo") if role == "viewer" else None)
    page.get_by_role("link", name="flow").click()

    expect_state(page, "60/talk", "running")
    expect(row(page, "60/m1")).to_contain_text("skipped")
    page.keyboard.press("F")
    expect(detail(page).locator(".stderr")).to_contain_text(f"{MARKUP} \\x1b[2J")
    expect(detail(page)).to_contain_text("weir trigger flow//60/crash")
    expect(detail(page).locator(".jobs")).to_contain_text("exit 3")
    for name in ("Trigger", "Pause"):
        expect(page.get_by_role("button", name=name)).to_have_count(int(role == "owner"))
    press(page.get_by_role("group", name="Filter by state"), "running")
    expect(page.locator(".row[data-state]")).to_have_text([re.compile("talk")])
    page.get_by_label("Search tasks").fill("m2")
    expect(row(page, "60/m2")).to_be_visible()
    expect(row(page, "60/talk")).to_have_count(0)

    tab(page, "grid")
    expect_state(page, "60/crash", "failed")
    press(page, "Older")
    expect(row(page, "60/prep")).to_have_count(0)
    select(page, "30/post")
    expect(page.locator(".plot button").first).to_have_attribute("title", re.compile("1/post succ"))

    tab(page, "graph")
    expect(row(page, "30/ENS/")).to_contain_text("3")
    row(page, "30/ENS/").dblclick()
    expect_state(page, "30/m2", "succeeded")
    expect(page.locator(".node")).to_have_count(9)
    expect(page.locator("path.edge")).to_have_count(10)

    tab(page, "timeline")
    expect(page.locator("#shown")).to_contain_text("42 of 42 tasks")
    expect(page.locator(".steps tbody tr").last).to_contain_text("60/talk/01")
    page.get_by_label("Cycles", exact=True).fill("2..3")
    page.keyboard.press("Enter")
    expect(page.locator("#shown")).to_contain_text("10 of 10 tasks")
    path = [step["job"] for step in weir.json("report", "flow//2..3")["critical_path"]]
    expect(page.locator(".steps a")).to_have_text(path)

    page.goto(f"{server.url}#/events?id=flow&select=60/crash")
    expect(page.locator(".events")).to_contain_text(MARKUP)
    press(page, "Of 60/crash \N{MULTIPLICATION SIGN}")
    press(page, "Requests")
    expect(page.locator(".events tbody tr")).to_have_text([re.compile("poll.*60/talk.*ana")])
    expect(page.locator("main img")).to_have_count(0)

    page.goto(f"{server.url}#/logs?id=flow&select=60/talk")
    log = page.get_by_role("region", name="Log")
    expect(log).to_contain_text("line 40000")
    assert "line 20000\n" not in log.inner_text()
    expect(page.get_by_role("button", name="job", exact=True)).to_have_count(int(role == "owner"))
    run.finish("talk")
    expect(log).to_contain_text("INFO - succeeded")
    log.evaluate("element => element.scrollTo(0, 0)")
    expect(log).to_contain_text("line 30000\n")
    page.get_by_label("Search the whole log").fill("LINE 1234")
    page.keyboard.press("Enter")
    expect(page.locator(".match")).to_have_count(11)
    page.locator(".match").first.click()
    expect(log.locator("mark").first).to_be_in_viewport()
    with page.expect_download() as download:
        press(page, "Download")
    assert (
        download.value.path().read_bytes() == (run.path / "log/job/60/talk/01/job.out").read_bytes()
    )

    run.stop()
    expect_run_state(page, "stopped")
    tab(page, "grid")
    expect_state(page, "60/talk", "succeeded")


def test_the_runs_that_need_somebody_come_first(weir, open_page):
    page = open_page("")
    expect(page.get_by_text("No runs yet")).to_be_visible()
    start(weir, "a", name="a-done", mode="simulation").stop("now")
    due = "[[a]]\n[[[events]]]\ndeadline offset = PT1H"
    for name, year in (("b-well", 2999), ("c-late", 2000)):
        start(weir, "a", due, f"initial cycle point = {year}", name=name, paused=True)
    start(weir, "a & b", "[[a]]\nscript = false\n[[b]]\ninherit = GATED", name="d-failed")
    start(weir, "a", "[[a]]\nscript = false", name="e-stalled")
    start(weir, "a", name="f-dead", paused=True)
    weir.crash("f-dead")
    order = ["f-dead", "e-stalled", "d-failed", "c-late", "b-well", "a-done"]
    expect(page.get_by_role("rowheader")).to_have_text(order)
    expect(page.get_by_role("row", name="c-late")).to_contain_text("1 overdue")
    expect(page.get_by_role("row", name="b-well")).to_contain_text("29990101T0000Z/a due in")


def test_a_long_tree_draws_only_its_window_and_works_by_keyboard(weir, open_page):
    run = start(weir, "t<m>", f"[[ALL]]\n[[t<m>]]\ninherit = ALL\n{members(2000)}", paused=True)
    page = open_page("tree?id=flow&select=1/t1000")
    expect(row(page, "1/t1000")).to_be_in_viewport()
    assert page.get_by_role("treeitem").count() < 100
    page.keyboard.press("End")
    expect(page).to_have_url(re.compile("select=1/t1999$"))
    for key in ("k", "k", "h"):
        page.keyboard.press(key)
    expect(row(page, "1/t1997")).to_contain_text("held")
    assert [task.id for task in run.status().tasks if task.held] == ["1/t1997"]
    page.keyboard.press("Home")
    expect(row(page, "1/ALL/")).to_be_visible()
    page.keyboard.press("-")
    expect(page.get_by_role("treeitem")).to_have_count(3)
    page.keyboard.press("/")
    page.keyboard.type("t77\n")
    expect(detail(page).get_by_role("heading", level=2)).to_have_text("1/t77")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("the next failure")


def test_items_fold_into_their_template_in_the_graph(weir, open_page):
    runtime = """
        [[find]]
            script = printf 'x\\ny\\n' >"$WEIR_ITEMS_p"
        [[nest<p>]]
            script = [[ $CYLC_TASK_PARAM_p == y ]] || sleep 600
        [task parameters]
            [[p]]
                from = find
    """
    start(weir, "find => nest<p> => plot<p> => sum", runtime)
    page = open_page("graph?id=flow&select=1/find")
    expect_state(page, "1/nest<p>/", "running")
    select(page, "1/nest<p>/")
    expect(detail(page)).to_contain_text("nest_x")
    press(page, "Unfold it")
    expect_state(page, "1/nest_y", "succeeded")
    row(page, "1/nest_x").dblclick()
    expect(page.locator(".node b")).to_have_text(["nest_x", "find", "plot_x", "sum"])
    expect_state(page, "1/plot_x", "unspawned")


def test_an_allocation_shows_why_it_waits_and_how_well_it_was_used(weir, server, open_page):
    with SlurmCluster(cores=2) as cluster:
        slurm = SlurmCommands(weir.home / "commands", cluster)
        weir.site(packed_site(slurm, "cores = 2", more="[[[directives]]]\n--hold ="))
        run = start(weir, "a", "[[a]]\ninherit = GATED\nplatform = packed")
        page = open_page("resources")
        listed = page.get_by_role("region", name="Allocations")
        expect(listed).to_contain_text("JobHeldUser")
        cluster.run("scontrol", "release", server.get("allocations")[0]["runner_id"])
        expect(listed).to_contain_text("1 / 2")
        expect(page.get_by_role("row", name="flow//1/a").get_by_role("button")).to_have_count(0)
        run.finish("a")
        expect(listed).to_contain_text(re.compile(r"ended.*\d+% . 1 job done"))
        weir.close()


def test_on_a_phone_a_concern_starts_beside_its_badge(weir, open_page):
    start(weir, "a", paused=True).broadcast({"[environment]A_LONG_NAME": "and a long value"})
    line = open_page("tree?id=flow", width=360).locator(".attention li")
    badge, message = (line.locator(part).bounding_box() for part in (".badge", ".message"))
    assert message["x"] >= badge["x"] + badge["width"]


def test_no_view_is_wider_than_a_phone(weir, server, open_page):
    start(weir, "a => b", "[[a]]\nscript = false").until_state("stalled")
    page = open_page("", width=360)
    shown = {
        "": ".runs",
        "resources": ".nodes",
        "tree": ".jobs",
        "grid": ".grid-row",
        "logs": ".log",
    }
    shown |= {"timeline": ".steps", "graph": ".node", "events": ".events"}
    for view, part in shown.items():
        page.goto(f"{server.url}#/{view}?id=flow&select=1/a")
        expect(page.locator(part).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view
