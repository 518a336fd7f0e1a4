"""Makes docs/tui.svg: a small forecast is run for real, and the terminal UI is opened on it.

Usage: python docs/make_tui_picture.py
"""

from __future__ import annotations

import asyncio
import os
import re
import tempfile
import time
from pathlib import Path

from rich.terminal_theme import TerminalTheme

from workflow.client import AsyncRun, Run
from workflow.tui.app import WeirApp

WIDTH, HEIGHT = 120, 30
PATIENCE_SECONDS = 120
FLOW = """
[scheduler]
    UTC mode = True
[task parameters]
    m = 1..6
[scheduling]
    initial cycle point = 2026-03-14T00
    final cycle point = 2026-03-14T12
    [[queues]]
        [[[ensemble]]]
            members = ENSEMBLE
            limit = 2
    [[graph]]
        PT6H = '''
            fetch_obs[-PT6H] => fetch_obs => assimilate => ENSEMBLE
            ENSEMBLE:succeed-all => blend => publish
        '''
[runtime]
    [[root]]
        script = sleep 1
    [[fetch_obs, assimilate, blend, publish]]
    [[ENSEMBLE]]
        script = '''
            case ${CYLC_TASK_CYCLE_POINT:9:2}/$CYLC_TASK_PARAM_m in
                06/4)
                    echo "step 1440: max wind 212 m/s at level 38" >&2
                    echo "step 1441: CFL number 1.7 exceeds 1.0" >&2
                    echo "FATAL: the model has become unstable" >&2
                    exit 3 ;;
                12/[23]) sleep 600 ;;
                *) sleep 2 ;;
            esac
        '''
    [[member<m>]]
        inherit = ENSEMBLE
"""
_COLORS = "282c34 e06c75 98c379 e5c07b 61afef c678dd 56b6c2 dcdfe4"
_PALETTE = [(r, g, b) for r, g, b in map(bytes.fromhex, _COLORS.split())]
THEME = TerminalTheme((30, 33, 39), (220, 223, 228), _PALETTE, _PALETTE)


async def photograph() -> str:
    app = WeirApp(AsyncRun("forecast"), PATIENCE_SECONDS)
    # The picture takes its colours from the theme, in place of a terminal's.
    app.ansi_color, app.ansi_theme_dark = False, THEME
    async with app.run_test(size=(WIDTH, HEIGHT)) as pilot, asyncio.timeout(PATIENCE_SECONDS):

        async def until(*texts: str) -> str:
            while True:
                svg = app.export_screenshot(title="weir tui forecast", simplify=True)
                if all(text in svg for text in texts):
                    return svg
                await pilot.pause(0.1)

        await until("ENSEMBLE", "member_m4")
        await pilot.press("F")
        svg = await until("FATAL", "trigger&#160;forecast", "started")
    # The picture fetches no font: it takes the reader's own.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = re.sub(r"terminal-\d+", "tui", svg)
    return svg.replace("Fira Code, monospace", "Menlo, Consolas, DejaVu Sans Mono, monospace")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        for name in [name for name in os.environ if name.startswith(("WEIR_", "CYLC_"))]:
            del os.environ[name]
        os.environ["HOME"] = home
        source = Path(home, "forecast")
        source.mkdir()
        (source / "flow.cylc").write_text(FLOW)
        run = Run.install(source)
        run.play()
        try:
            run.wait("20260314T0000Z/publish", "finish", timeout=PATIENCE_SECONDS)
            run.wait("20260314T1200Z/member_m3", "start", timeout=PATIENCE_SECONDS)
            # So that the running jobs have a time to show.
            time.sleep(3)
            svg = asyncio.run(photograph())
        finally:
            run.stop("kill")
            run.wait_stopped(timeout=PATIENCE_SECONDS)
    Path(__file__).with_name("tui.svg").write_text(svg)


if __name__ == "__main__":
    main()
