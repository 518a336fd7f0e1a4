"""The page tells the truth, and keeps its place, through whatever happens behind it."""

import os
import signal

import pytest
from playwright.sync_api import expect

from tests.support.live import definition, start
from tests.support.page import (
    detail,
    expect_equal_to_status,
    expect_run_state,
    expect_state,
    press,
    row,
    select,
)
from tests.support.web import Server

pytestmark = pytest.mark.long

GATED = "[[a, b, c, d]]\ninherit = GATED"


def test_after_a_crash_a_reload_and_a_server_restart_the_page_equals_status(
    weir, server, open_page
):
    run = start(weir, "a & b => c", GATED)
    pages = [open_page("tree?id=flow", token) for token in (None, server.add_token("bo"))]

    def check():
        for page in pages:
            expect_equal_to_status(page, weir)
            expect(row(page, "1/b")).to_have_attribute("aria-selected", "true")

    for page in pages:
        expect_state(page, "1/a", "running")
        select(page, "1/b")
    run.until("1/b", "start")
    weir.crash()
    expect(pages[1].locator(".banner")).to_contain_text("its scheduler died")
    check()
    run.finish("a")
    run.play()
    run.until("1/a", "finish")
    check()

    weir.source(definition("a & b => c\na => d", GATED))
    weir("vr", "flow", "--yes")
    run.trigger("1/d")
    expect_state(pages[0], "1/d", "running")
    check()

    server.kill()
    expect(pages[0].get_by_role("alert")).to_contain_text("No connection to the server")
    run.finish("b", status=1)
    run.hold("1/c")
    run.until("1/b", "finish")
    server.start_again()
    check()
    expect(pages[0].get_by_role("alert")).to_have_count(0)
    expect(detail(pages[0])).to_contain_text("exit 1")
    pages[1].goto(f"{server.url}#/events?id=flow&kind=problems")
    expect(pages[1].locator("td.event", has_text="died")).to_be_visible()


def test_a_frozen_scheduler_shows_as_such_and_delays_no_other_run(weir, open_page):
    start(weir, "a", paused=True)
    well = start(weir, "a", name="well", paused=True)
    frozen, other = open_page("tree?id=flow&select=1/a"), open_page("tree?id=well")
    expect_run_state(frozen, "paused")
    os.kill(pid := weir.scheduler_pid(), signal.SIGSTOP)
    press(detail(frozen), "Hold")
    expect(frozen.locator(".banner")).to_contain_text("no answer from its scheduler")
    expect(frozen.locator(".toast")).to_contain_text("Waiting for the answer")
    well.hold("1/a")
    expect(row(other, "1/a")).to_contain_text("held")
    other.keyboard.press("b")
    expect(other.get_by_role("row", name="well")).to_contain_text("paused")
    os.kill(pid, signal.SIGCONT)
    expect(row(frozen, "1/a")).to_contain_text("held")
    expect_equal_to_status(frozen, weir)


def test_a_pasted_link_asks_for_a_token_under_a_base_path_until_it_is_revoked(weir, open_page):
    start(weir, "a", paused=True)
    proxied = Server(weir, "--base-path", "/user/ana/weir")
    token = proxied.add_token("bo")
    page = open_page("tree?id=flow&select=1/a", "weir_wrong", url=proxied.url)
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    assert "token" not in page.url
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")
    expect(detail(page)).to_contain_text("paused")
    page.reload()
    expect_state(page, "1/a", "waiting")
    weir("token", "revoke", "bo")
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    expect(row(page, "1/a")).to_have_count(0)
