"""`weir report` on real runs, and its page in a real browser."""

import json
import os
import re
import subprocess

from tests.support.live import start
from tests.support.needs import require
from workflow.cli.output import json_pieces
from workflow.report import facts, spool, stretches
from workflow.report.facts import gather
from workflow.report.page import render
from workflow.store import cycle_history, reader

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
    assert re.search(r'aria-label="Times in UTC: \d\d:\d\d:[^"]*Z\. Cycles: 1\."', shown)


def test_a_long_run_is_read_in_stretches_and_a_range_takes_part_of_it(weir, monkeypatch):
    scheduling = """
        cycling mode = integer
        final cycle point = 40
        [[graph]]
            P1 = b[-P1] & go[^] => a => b
            R1 = go
    """
    start(weir, "", "[[root]]\nrun mode = skip", scheduling).until_stopped()
    whole = weir.json("report", "flow")
    assert (whole["jobs"], whole["skipped"]) == ({"succeeded": 81}, 81)
    assert len(whole["critical_path"]) == 81

    held = []
    monkeypatch.setattr(stretches, "JOBS_PER_STRETCH", 6)
    monkeypatch.setattr(spool, "ITEMS_PER_PAGE", 7)
    monkeypatch.setattr(cycle_history, "_CYCLES_PER_PAGE", 3)
    monkeypatch.setattr(facts, "MOST_DRAWN", 10)
    read = stretches.timings_from
    monkeypatch.setattr(stretches, "timings_from", lambda *a: held.append(read(*a)) or held[-1])
    report = gather(weir.run_dir(), 60)
    assert json.loads("".join(json_pieces(report.to_json()))) == whole
    assert max(len(each.jobs) for each in held) <= 7 and len(held) <= 2 * 14
    assert "Only the latest 10 of 81 jobs are drawn" in render(report)

    monkeypatch.setattr(reader, "JOBS_PER_PAGE", 4)
    with reader.Reader(weir.run_dir().database) as database:
        for cycle in (None, "1", "none"):
            assert list(database.each_job(cycle)) == database.jobs(cycle)

    part = weir.json("report", "flow//11..12")
    assert [step["job"] for step in part["critical_path"]] == [
        *("11/a/01", "11/b/01", "12/a/01", "12/b/01")
    ]
    assert (part["cycles"], part["jobs"]) == ("11..12", {"succeeded": 4})
    assert "Those cycles have had no jobs" in weir("report", "flow//50..60").stdout
    assert "give whole cycles" in weir("report", "flow//1..2/a", status=2).stderr
