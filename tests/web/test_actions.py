"""Each action in Chromium: the command that it shows, its result, and what it did to the run."""

import pytest
from playwright.sync_api import expect

from tests.support.live import definition, start
from tests.support.page import (
    confirm,
    detail,
    expect_run_state,
    expect_state,
    press,
    result,
    row,
    select,
)

pytestmark = pytest.mark.long

FAMILY = "[[ENS]]\n[[m1, m2, other]]\ninherit = ENS\n[[a]]\ninherit = GATED"


def held(run):
    return [task.id for task in run.status().tasks if task.held]


def test_actions_on_a_task_a_family_a_cycle_and_a_selection(weir, open_page):
    run = start(weir, "a & ENS", FAMILY, paused=True)
    page = open_page("tree?id=flow")
    side, dialog = detail(page), page.get_by_role("dialog")

    select(page, "1/ENS/")
    press(side, "Hold")
    expect(result(page, "weir hold flow//1/ENS")).to_contain_text("3 changed")
    assert held(run) == ["1/m1", "1/m2", "1/other"]
    select(page, "1")
    page.get_by_label("Search tasks").fill("m?")
    press(side, "Release")
    result(page, "weir release flow//1/m1 flow//1/m2")
    assert held(run) == ["1/other"]
    page.get_by_label("Search tasks").fill("")

    select(page, "1/a")
    press(side, "Broadcast")
    dialog.get_by_label("Setting").fill("[environment]SIZE")
    dialog.get_by_label("Value").fill("8")
    where = "weir broadcast flow --point=1 --namespace=a"
    confirm(page, "Broadcast", f"{where} '--set=[environment]SIZE=8'")
    assert run.broadcasts() == {"1": {"a": {"environment": {"SIZE": "8"}}}}
    expect(page.get_by_role("list", name="Needs attention")).to_contain_text("SIZE=8")
    press(page, "Broadcasts")
    press(dialog, "Cancel [environment]SIZE")
    result(page, f"{where} '--cancel=[environment]SIZE'")
    assert run.broadcasts() == {}

    press(side, "Trigger")
    expect(result(page, "weir trigger flow//1/a")).to_contain_text("job 01")
    expect_state(page, "1/a", "running")
    press(side, "Poll")
    expect(result(page, "weir poll flow//1/a", "No change")).to_contain_text("running")
    press(side, "Kill")
    press(dialog, "Cancel")
    assert run.task("1/a").state == "running"
    press(side, "Kill")
    confirm(page, "Kill", "weir kill flow//1/a")
    expect_state(page, "1/a", "failed")
    press(side, "Set")
    dialog.get_by_label("Complete outputs that you name").check()
    expect(dialog.get_by_role("button", name="Set")).to_be_disabled()
    dialog.get_by_label("Outputs", exact=True).fill("succeeded")
    confirm(page, "Set", "weir set flow//1/a --out=succeeded")
    expect_state(page, "1/a", "succeeded")

    for key in ("1/m1", "1/other"):
        page.get_by_label(f"Mark {key}").check()
    press(page.get_by_role("group", name="Marked"), "Remove")
    confirm(page, "Remove", "weir remove flow//1/m1 flow//1/other")
    assert [task.id for task in run.status().tasks] == ["1/m2"]
    page.keyboard.press("m")
    expect(dialog.locator(".result")).to_have_count(9)


def test_actions_on_the_run(weir, open_page):
    run = start(weir, "a", FAMILY)
    page = open_page("tree?id=flow")
    dialog = page.get_by_role("dialog")
    for label, command, state in (("Pause", "pause", "paused"), ("Resume", "play", "running")):
        press(page, label)
        result(page, f"weir {command} flow")
        expect_run_state(page, state)

    weir.source(definition("a", "[[a]]\nscirpt = true"))
    press(page, "Reload")
    expect(dialog).to_contain_text('did you mean "script"')
    expect(dialog.get_by_role("button", name="Reload")).to_be_disabled()
    press(dialog, "Cancel")
    weir.source(definition("a & added", FAMILY))
    press(page, "Reload")
    expect(dialog).to_contain_text("+ added")
    assert run.status().version == 1
    confirm(page, "Reload", "weir vr flow --yes")
    assert run.status().version == 2
    run.trigger("1/added")
    expect_state(page, "1/added", "succeeded")
    weir.source(definition("a & added", f"{FAMILY}\n[[added]]\nscript = echo"))
    press(page, "Reload")
    expect(dialog).to_contain_text("weir trigger --downstream flow")
    press(dialog, "Cancel")
    select(page, "1/added")
    press(detail(page), "Rerun")
    confirm(page, "Rerun", "weir trigger flow//1/added --downstream")
    expect(row(page, "1/added")).to_contain_text("job 02")

    press(page, "Stop")
    dialog.get_by_label("Stop now").check()
    confirm(page, "Stop", "weir stop flow --now")
    expect_run_state(page, "stopped")
    run.until_stopped()
    press(detail(page), "Hold")
    expect(result(page, "weir hold flow//1/added", "Failed")).to_contain_text("flow is not running")
    press(page, "Restart")
    dialog.get_by_label("Keep it paused").check()
    confirm(page, "Restart", "weir play flow --pause")
    expect_run_state(page, "paused")
    expect(row(page, "1/a")).to_contain_text("running")


def test_resources_show_who_holds_them_and_only_an_operator_drains(weir, server, open_page):
    nodes = "[[[nodes]]]\n[[[[n]]]]\nhosts = n[1-2]\naddress = localhost\ncores = 4"
    weir.site(f"[platforms]\n[[lab]]\ninstall target = localhost\n{nodes}")
    start(weir, "a", "[[a]]\ninherit = GATED\nplatform = lab\n[[[resources]]]\ncores = 3")
    page, viewers = open_page("resources"), open_page("resources", server.add_token("bo"))
    expect(viewers.get_by_role("row", name="flow//1/a")).to_contain_text("3 / 4")
    expect(viewers.get_by_role("button", name="Drain")).to_have_count(0)
    press(page, "Drain n2")
    page.get_by_label("Reason").fill("bad fan")
    confirm(page, "Drain", "weir drain n2 '--reason=bad fan'")
    expect(viewers.get_by_role("row", name="n2")).to_contain_text("bad fan")
    press(page, "Undrain n2")
    result(page, "weir undrain n2")
    assert {node["reason"] for node in weir.json("resources")} == {None}
    viewers.get_by_role("link", name="flow//1/a").click()
    expect(detail(viewers)).to_contain_text("running")
