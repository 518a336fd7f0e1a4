"""`weir report` on real runs, and its page in a real browser."""

import os
import re
import subprocess

from tests.support.live import start
from tests.support.needs import require

HOSTILE = "</pre></script><img src=x>"
RUNTIME = f"""
    [[a]]
        script = ((CYLC_TASK_TRY_NUMBER > 1))
        execution retry delays = PT0S
    [[c]]
        script = echo '{HOSTILE}' >&2; exit 5
"""
QUIET_BROWSER = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)


def test_a_run_with_failures_live_and_stopped(weir):
    run = start(weir, "a => b => c", RUNTIME)
    run.until_state("stalled")
    figures = weir.json("report", "flow")
    assert figures["state"] == "stalled"
    assert figures["jobs"] == {"failed": 2, "succeeded": 2}
    path = [step["job"] for step in figures["critical_path"]]
    assert path == ["1/a/01", "1/a/02", "1/b/01", "1/c/01"]
    assert [(f["jobs"], f["cause"], f["recovered"]) for f in figures["failures"]] == [
        (["1/c/01"], "it exited with code 5", False),
        (["1/a/01"], "it exited with code 1", True),
    ]
    weir("stop", "flow")
    run.until_stopped()
    page = weir("report", "flow").stdout
    assert page.startswith("<!DOCTYPE html>")
    assert "&lt;/pre&gt;&lt;/script&gt;&lt;img src=x&gt;" in page
    assert HOSTILE not in page
    assert not re.search(r'(src|href)="[^#]|url\(|@import', page)
    assert "cannot write" in weir("report", "flow", "-o", "no/where.html", status=1).stderr


def test_a_run_without_jobs(weir):
    start(weir, "a", paused=True)
    page = weir("report", "flow").stdout
    assert "no jobs yet" in page
    assert "the run is paused" in page


def test_the_timeline_draws_in_a_browser(weir, tmp_path):
    browser = [require("chromium"), *QUIET_BROWSER, f"--user-data-dir={tmp_path}/browser"]
    if os.geteuid() == 0:
        browser.append("--no-sandbox")
    start(weir, "a => b => c", "[[root]]\nrun mode = skip").until_stopped()
    page = tmp_path / "report.html"
    weir("report", "flow", "-o", page)
    shown = subprocess.run(
        [*browser, "--dump-dom", page.as_uri()], env=weir.env, capture_output=True, timeout=150
    ).stdout.decode()
    assert '<span id="shown">3 of 3 tasks</span>' in shown
    # Painting does this last.
    assert '<button id="reset" disabled' in shown
