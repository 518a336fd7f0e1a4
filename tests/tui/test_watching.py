"""What the UI shows of real runs."""

from textual import events

from tests.support import live
from tests.support.sshd import SshHost
from tests.support.tui import open_ui

FAILING = r"""
    [runtime]
        [[bad]]
            script = '''
                seq 100 >&2
                printf '\033[2J\033]0;title\007[bold red]markup[/] [@click=app.quit]x\377\n' >&2
                echo "the disk is full" >&2
                exit 7
            '''
"""


async def test_the_tree_follows_the_run_to_its_end(weir):
    runtime = "[[FAM]]\ninherit = GATED\n[[a, b]]\ninherit = FAM"
    run = live.start(weir, "FAM:succeed-all => c", runtime)
    async with open_ui() as ui:
        await ui.see(r"flow +● running", r"▾ FAM +● 2", r"● a +running")
        run.finish("a")
        await ui.see(r"▾ FAM +● 1  ✓ 1", r"✓ a +succeeded", r"○ c +waiting")
        await ui.select("c")
        await ui.see(r"1/c waits for FAM:succeed-all \(1 of 2", "1/b has been running")
        run.finish("b")
        await ui.see("■ stopped", "it has completed", "✓ 3 succeeded")
        await ui.at("✓ c")


async def test_a_failure_is_on_a_small_screen_as_soon_as_it_is_selected(weir):
    run = live.start(weir, "bad => after", FAILING)
    async with open_ui(size=(80, 24)) as ui:
        await ui.see("! stalled", r"incomplete: 1/bad \(failed\)")
        await ui.type("F")
        await ui.see("✗ failed  job 01  exit 7", "│ the disk is full")
        await ui.see(r"\\x1b\[2J\\x1b\]0;title\\x07\[bold red\]markup\[/\] \[@click=app.quit\]x")
        await ui.type("l")
        await ui.see("1/bad/01 +job.err", r"\[bold red\]markup\[/\] \[@click=app.quit\]x\\xff")
        assert ui.text.replace("\n", "").isprintable()

        run.message("1/bad", "[link=x]\x1b[5mhello")
        await ui.type("e")
        await ui.see(r"finish +1/bad/01 +state=failed", r"\[link=x\]\\x1b\[5mhello")

        run.stop("now")
        await ui.type("w")
        await ui.see("■ stopped", "1/bad failed as job 01", "weir trigger flow//1/bad")


async def test_the_log_follows_output_and_moves_on_to_a_retry(weir):
    runtime = """
        [[a]]
            inherit = GATED
            execution retry delays = PT0S
            pre-script = echo "try $CYLC_TASK_TRY_NUMBER"; echo "trouble $CYLC_TASK_TRY_NUMBER" >&2
    """
    run = live.start(weir, "a", runtime)
    async with open_ui() as ui:
        await ui.see("● a +running")
        await ui.type("/a<enter>l")
        await ui.see("try 1")
        with open(run.path / "log/job/1/a/01/job.out", "a", buffering=1) as log:
            log.write("".join(f"line {n}\n" for n in range(20_000)) + "unfini")
            await ui.see("line 19999 .*\n unfini ", "last 10,000 lines")
            log.write("shed\n")
            await ui.see("line 19999 .*\n unfinished ")
        await ui.type("g")
        await ui.see("line 10001 ", "G follows")
        await ui.type("/line 1234<enter>")
        await ui.see("line 12340 .*\n line 12341 ")
        await ui.type("<escape>")
        run.finish("a", status=1)
        await ui.see("1/a/02", "try 2")
        await ui.type("<tab>[")
        await ui.see("1/a/01", "trouble 1")
        await ui.type("L")
        await ui.see("The scheduler's log", "1/a/02")

        await ui.type("<escape><enter>")
        await ui.see("job 02  ● running", "job 01  ✗ failed  exit 1")
        await ui.type("jj")
        await ui.see("─ 1/a/01 ─", "│ trouble 1")


async def test_a_remote_jobs_output_and_errors_are_shown(weir, tmp_path):
    runtime = """
        [[a]]
            platform = far
            script = echo hello; until [ -e ~/go ]; do sleep 0.05; done; echo no luck >&2; exit 4
    """
    with SshHost(tmp_path / "far") as host:
        weir.site(f"[platforms]\n[[far]]\nssh command = {host.ssh_command}")
        live.start(weir, "a", runtime)
        async with open_ui() as ui:
            try:
                await ui.see("● a +running")
                await ui.type("/a<enter>l")
                await ui.see("hello")
            finally:
                (host.home / "go").touch()
            await ui.type("<escape>")
            await ui.see("exit 4", "│ no luck")


async def test_neighbours_lead_to_tasks_that_have_not_spawned(weir):
    scheduling = """
        cycling mode = integer
        final cycle point = 3
        [[graph]]
            R1 = setup
            P1 = '''
                setup[^] & b[-P1] => a? => b
                a:fail? => rescue
            '''
    """
    run = live.start(weir, "", "[[a]]\ninherit = GATED", scheduling)
    async with open_ui() as ui:
        await ui.see("● a +running")
        await ui.type("/1/a<enter>n")
        await ui.see(
            "1 upstream +↓ 2 downstream",
            "↑ ✓ 1/setup +succeeded",
            "↓ · 1/rescue +not spawned +on failed",
        )
        await ui.type("j")
        await ui.see("1/b has yet to run", "1/a has been running")
        await ui.type("h")
        await ui.see("will be held when it spawns")
        await ui.type("h")
        await ui.see("released")
        await ui.type("<enter>")
        await ui.see("↑ ● 1/a", "↓ . 2/a")
        await ui.type("k<enter>")
        await ui.see("↑ ✓ 1/setup")
        await ui.type("k<enter>")
        await ui.see(r"1/a +running +on succeeded \(later cycles too\)")
        assert {"hold", "release"} <= {event.name for event in run.events("1/b")}


async def test_mouse_resize_and_help(weir):
    live.start(weir, "FAM", "[[FAM]]\n[[a, b, c, d, e]]\ninherit = FAM", paused=True)
    async with open_ui(size=(80, 24)) as ui:
        await ui.see("‖ paused", "▾ FAM", "p poll  K kill  t trigger  h hold .*keys  q quit")
        await ui.pilot.click(offset=ui.place_of("○ c"))
        await ui.see("\n─ 1/c ─")
        await ui.pilot.click(offset=ui.place_of("h hold"))
        await ui.at("c +waiting held")
        await ui.pilot.click(offset=ui.place_of("▾ FAM"))
        await ui.see("▸ FAM")
        await ui.pilot.double_click(offset=ui.place_of("FAM"))
        await ui.see("▾ FAM")

        await ui.pilot.resize_terminal(130, 45)
        await ui.see("┬─ 1/FAM ─")
        await ui.type("?")
        await ui.see("K +kill", "R +reload from the source", "⊘ submit-failed", "Ctrl-Z")
        for size in [(30, 10), (41, 13), (300, 11)]:
            await ui.pilot.resize_terminal(*size)
            await ui.see(f"^.{{{size[0]}}}\n", "╭─ Keys", "╰─")
        await ui.pilot.resize_terminal(20, 5)
        await ui.see("too\\s+small")
        await ui.pilot.resize_terminal(80, 24)
        await ui.type("<escape>")
        await ui.at("FAM")


async def test_a_big_update_arrives_whole(weir):
    runtime = "[[MANY]]\n[[m<n>]]\ninherit = MANY\n[[a]]\ninherit = GATED\n"
    run = live.start(weir, "a => MANY", runtime + "[task parameters]\nn = 1..1500", paused=True)
    async with open_ui() as ui:
        await ui.see("○ a")
        run.set("1/a")
        await ui.see("▾ MANY +○ 1,500")
        await ui.type("G")
        await ui.at("m_n1500")


async def test_the_wheel_and_the_scroll_bar_move_the_selection(weir):
    live.start(weir, "m<n>", "[task parameters]\nn = 10..99", paused=True)
    async with open_ui(size=(80, 24)) as ui:
        await ui.see("○ m_n10", "┃")
        ui.mouse(ui.place_of("○ m_n10"), events.MouseScrollDown)
        await ui.at("m_n11")
        x, y = ui.place_of("┃")
        ui.mouse((x, y + 6), events.MouseDown, events.MouseUp)
        await ui.at("m_n20")
        await ui.type("g")
        await ui.see("▾ flow")
        ui.mouse((x, y), events.MouseDown)
        await ui.until(lambda: ui.app.screen.list.vertical_scrollbar.grabbed)
        ui.mouse((x, y + 12), events.MouseMove, events.MouseUp)
        await ui.at("m_n99")
        await ui.type("b")
        await ui.at("flow +‖ paused")
