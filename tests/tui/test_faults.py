"""Schedulers that freeze or die, and runs that cannot be read."""

import os
import random
import signal

import pytest
from textual import events
from textual.geometry import Size

from tests.support import live
from tests.support.tui import open_ui

pytestmark = pytest.mark.long

GATED = "[[a, b]]\ninherit = GATED"


async def test_a_dead_scheduler_shows_and_the_place_is_kept_through_a_restart(weir):
    run = live.start(weir, "a & b", GATED)
    async with open_ui() as ui:
        await ui.see("● a +running", "● b +running")
        await ui.type("Gk<space>")
        weir.crash()
        await ui.see(r"\? disconnected", r"its scheduler died · showing it as at [\d:]+")
        run.finish("a")
        run.play()
        await ui.see("flow +● running", r"\* +✓ a +succeeded")
        await ui.at("● b")


async def test_a_frozen_scheduler_holds_up_no_key_and_no_other_run(weir):
    run = live.start(weir, "a & b", GATED, name="frozen")
    live.start(weir, "a", name="well", paused=True)
    weir.install(live.definition("a"), "idle")
    run.until("1/b", "start")
    pid = weir.scheduler_pid("frozen")
    os.kill(pid, signal.SIGSTOP)
    async with open_ui(None, silence=3) as ui:
        await ui.see("well +‖ paused +○ 1", "idle +■ stopped +never started")
        await ui.see(r"frozen +\? disconnected .*no answer")
        await ui.type("<enter>")
        await ui.see("● b +running")
        await ui.type("Gh")
        await ui.see("… hold 1/b +waiting for the answer")
        await ui.see(r"\? disconnected", r"no answer from its scheduler for \d+ s · showing it as")
        await ui.see("─ 1/b ─", "Why .*\n.*· ")
        await ui.type("k")
        await ui.at("● a")

        os.kill(pid, signal.SIGCONT)
        await ui.see("frozen +● running", "b +running held", "✓ hold 1/b")
        os.kill(pid, signal.SIGSTOP)
        await ui.see(r"\? disconnected")
        await ui.type("pb/well<enter><enter>")
        await ui.see("well +‖ paused", "○ a +waiting")


async def test_a_damaged_database_is_reported_and_a_cleaned_run_too(weir):
    run = weir.install(live.definition("a"))
    run.database.write_bytes(b"not a database" * 100)
    async with open_ui() as ui:
        await ui.see(r"\? disconnected", "damaged")
        for keys in ("e", "l", "w", "<escape>n", "<enter><left><right>F-+"):
            await ui.type(keys)
        await ui.see("no task on show has failed")
        run.path.rename(run.path.with_name("moved"))
        await ui.see("■ stopped", "its folder has gone")


async def test_a_template_that_prints_or_hangs_cannot_touch_the_screen(weir):
    live.start(weir, "a", paused=True)
    noisy = """
        import os, pathlib, time
        def noisy(value):
            print("NOISE", flush=True)
            pathlib.Path.home().joinpath("pid").write_text(str(os.getpid()))
            time.sleep(1000)
    """
    weir.source("#!jinja2\n# {{ 1 | noisy }}\n", files={"Jinja2Filters/noisy.py": noisy})
    pid = weir.home / "pid"
    async with open_ui() as ui:
        await ui.type("R")
        await ui.until(lambda: pid.exists() and pid.read_text())
        await ui.see("Reading the source")
        await ui.type("y<escape>G")
        await ui.until(lambda: not os.path.exists(f"/proc/{pid.read_text()}"))
        assert "NOISE" not in ui.text


async def test_any_keys_at_any_size_leave_a_whole_screen(weir):
    scheduling = """
        cycling mode = integer
        [[graph]]
            P1 = "a[-P1] => a => FAM:finish-all => z"
    """
    runtime = """
        [[root]]
            [[[simulation]]]
                default run length = PT1S
        [[FAM]]
        [[m1, m2]]
            inherit = FAM
            [[[simulation]]]
                fail cycle points = 1, 3
    """
    live.start(weir, "", runtime, scheduling, mode="simulation")
    # All but those that leave, or start a process.
    keys = [*"jjjkgGFf/+-[]pKthHsxyyynnlLwWeEPm?ao:*1", "left", "right", "space", "tab"]
    keys += ["enter", "escape"] * 5
    rng = random.Random(0)
    async with open_ui() as ui:
        await ui.see("▾ FAM")
        for _ in range(100):
            width, height = rng.randint(30, 150), rng.randint(10, 40)
            ui.app.post_message(events.Resize(Size(width, height), Size(width, height)))
            ui.burst(*rng.choices(keys, k=15))
            await ui.pilot.pause(0)
            await ui.until(lambda height=height: len(ui.rows) == height)
            spot = rng.randrange(width), rng.randrange(height - 1)
            ui.mouse(spot, *[events.MouseDown, events.MouseUp] * (1 + (rng.random() < 0.3)))
            ui.mouse(spot, rng.choice([events.MouseScrollUp, events.MouseScrollDown]))
        failures = [line for each in ui.app.session.reports.kept for line in each.details]
        assert not [line for line in failures if "Error" in line]
