"""Trouble shows on a small screen, and a family's name stands for the family."""

from tests.support import live
from tests.support.tui import open_ui

ENSEMBLE = """
    [[ENSEMBLE]]
    [[member<m>]]
        inherit = ENSEMBLE
    [[member<m=37>]]
        script = false
    [task parameters]
        m = 1..40
"""


async def test_a_familys_name_selects_the_family_and_its_failed_member_is_on_the_screen(weir):
    run = live.start(weir, "ENSEMBLE", ENSEMBLE, paused=True)
    run.trigger("1/member_m37")
    async with open_ui(size=(80, 24)) as ui:
        await ui.see("✗ failed: 1/member_m37", "▾ ENSEMBLE")
        await ui.type("/ensemble<enter>")
        await ui.at("ENSEMBLE")
        await ui.type("t")
        await ui.see(r"Trigger .*\?")
        await ui.type("n")
        assert list(run.job_states()) == ["1/member_m37/01"]


async def test_a_broken_handler_a_broadcast_and_a_skip_come_and_go_in_the_header(weir):
    runtime = "[[a]]\n[[[events]]]\nsucceeded handlers = no-such-pager\n[[c]]\ninherit = GATED"
    run = live.start(weir, "a => b => c", runtime, paused=True)
    async with open_ui(size=(80, 24)) as ui:
        await ui.see("‖ paused")
        run.broadcast({"run mode": "skip"}, namespaces="b")
        await ui.see(r"! run mode=skip is broadcast to \*/b")
        run.resume()
        await ui.see("! the succeeded handler of 1/a failed", "! 1 task skipped", "» b +skipped")
        run.clear_broadcasts()
        await ui.miss("is broadcast")
        run.stop("now")
        await ui.see("■ stopped", "! the succeeded handler", "» b +skipped")
        await ui.type("b")
        await ui.see("! handler, skipped")
