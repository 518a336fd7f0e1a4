"""Makes docs/web.png: a small forecast is run for real, and Chromium is opened on `weir web`.

Usage: python -m docs.make_web_picture
"""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.browser import chromium, install, throwaway_home, web_server
from workflow.client import Run

WIDTH, HEIGHT = 1200, 700
PATIENCE_SECONDS = 300
HOUR = 3600
FLOW = """
[scheduler]
    UTC mode = True
[task parameters]
    m = 1..6
[scheduling]
    initial cycle point = {first}
    final cycle point = {last}
    [[queues]]
        [[[ensemble]]]
            members = ENSEMBLE
            limit = 3
    [[graph]]
        PT6H = '''
            assimilate[-PT6H] => fetch_obs => assimilate => ENSEMBLE
            ENSEMBLE:succeed-all => blend => publish
        '''
[runtime]
    [[root]]
        script = sleep 1
    [[fetch_obs, assimilate, blend]]
    [[publish]]
        [[[events]]]
            deadline offset = PT14H
    [[ENSEMBLE]]
        script = '''
            case $CYLC_TASK_CYCLE_POINT/$CYLC_TASK_PARAM_m in
                {failing}/4)
                    echo "step 1440: max wind 212 m/s at level 38" >&2
                    echo "step 1441: CFL number 1.7 exceeds 1.0" >&2
                    echo "FATAL: the model has become unstable" >&2
                    exit 3 ;;
                {last}/[234]) sleep 3600 ;;
                *) sleep $((1 + RANDOM % 3)) ;;
            esac
        '''
    [[member<m>]]
        inherit = ENSEMBLE
"""


def cycle(back: int) -> str:
    """So many cycles before the latest, so that deadlines lie ahead."""
    moment = (time.time() // (6 * HOUR) - back) * 6 * HOUR
    return time.strftime("%Y%m%dT%H%MZ", time.gmtime(moment))


@contextmanager
def forecast(home: Path) -> Iterator[tuple[Run, str]]:
    """The run, and the task of it that has failed."""
    first, failing, last = cycle(2), cycle(1), cycle(0)
    run = install(home, "forecast", FLOW.format(first=first, failing=failing, last=last))
    run.play()
    try:
        run.wait(f"{first}/publish", "finish", timeout=PATIENCE_SECONDS)
        run.wait(f"{last}/member_m4", "start", timeout=PATIENCE_SECONDS)
        yield run, f"{failing}/member_m4"
    finally:
        run.stop("kill")
        run.wait_stopped(timeout=PATIENCE_SECONDS)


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
