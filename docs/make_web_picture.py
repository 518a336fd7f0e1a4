"""Makes docs/web.png: a small forecast is run for real, and Chromium is opened on `weir web`.

Usage: python -m docs.make_web_picture
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.browser import chromium, throwaway_home, web_server
from docs.sample_forecast import PATIENCE_SECONDS, forecast

WIDTH, HEIGHT = 1200, 700


def main() -> None:
    with throwaway_home() as home, forecast(home) as (run, task), web_server() as server:
        add = ["token", "add", "duty-forecaster", "--operator", "--json"]
        token = json.loads(subprocess.check_output([sys.executable, "-m", "workflow", *add]))
        with chromium() as browser:
            page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
            page.set_default_timeout(PATIENCE_SECONDS * 1000)
            page.goto(f"{server.url}#/tree?id={run.id}&select={task}&token={token['token']}")
            for text in ("FATAL", "ENSEMBLE", "weir trigger", "Times"):
                page.get_by_text(text).first.wait_for()
            page.screenshot(path=Path(__file__).with_name("web.png"))


if __name__ == "__main__":
    main()
