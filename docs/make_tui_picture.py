"""Makes docs/tui.svg: a small forecast is run for real, and the terminal UI is opened on it.

Usage: python -m docs.make_tui_picture
"""

from __future__ import annotations

import asyncio
import re
import time
from pathlib import Path

from rich.terminal_theme import TerminalTheme

from benchmarks.browser import throwaway_home
from docs.sample_forecast import PATIENCE_SECONDS, forecast
from workflow.client import AsyncRun
from workflow.tui.app import WeirApp

WIDTH, HEIGHT = 120, 30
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
    with throwaway_home() as home, forecast(home):
        # So that the running jobs have a time to show.
        time.sleep(3)
        svg = asyncio.run(photograph())
    Path(__file__).with_name("tui.svg").write_text(svg)


if __name__ == "__main__":
    main()
