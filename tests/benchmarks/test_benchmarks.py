"""The benchmark command does its work and reports truly. No figure is judged here."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks import page
from benchmarks.bench import Figure, rounded
from benchmarks.engines import Engine, variables
from benchmarks.rows.parts import part_figure
from benchmarks.timing import Failure

ROOT = Path(__file__).parents[2]
SLOW = Figure("chain", "9 ms", "floor 1 ms", 9, "{}x the floor", must=6, aim=3)
QUICK = Figure("validate", "1 s", "", 20, "{}x faster", must=10, aim=30, more_is_better=True)


def benchmarks(*words):
    command = [sys.executable, "-m", "benchmarks", "--cylc=", "--ecflow=", *words]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_chosen_rows_run_at_a_small_size():
    rows = ("fan", "granted-fan", "mesh", "reload", "items")
    done = benchmarks("--scale=0.002", "--repeats=1", *rows)
    assert done.stderr == ""
    for work in ("fan of 4 real jobs", "mesh of N=100", "reload of 20 tasks", "200 items"):
        assert f"\n{work}" in done.stdout
    assert "\nfan of 4 real jobs, each granted a core" in done.stdout
    assert "chain" not in done.stdout


def test_the_page_takes_no_figures_from_a_quick_look():
    done = benchmarks("--write", "--scale=0.5")
    assert (done.returncode, "full size" in done.stderr) == (2, True)


def test_a_run_that_left_work_undone_gives_no_figure(tmp_path):
    weir = Engine("weir", str(Path(sys.executable).with_name("weir")), tmp_path)
    with pytest.raises(Failure, match="4 tasks of mesh1 succeeded, not 5"):
        weir.play(weir.install("mesh"), 5, *variables(N=2))


def test_a_miss_is_called_a_miss():
    assert SLOW.falls_short
    assert not QUICK.falls_short
    assert "must reach 6: missed" in page.line(SLOW)
    assert "must reach 10: met; aim for 30: missed" in page.line(QUICK)
    assert "not compared" in page.line(Figure("validate", "1 s", must=10))


def test_writing_one_row_keeps_the_others_with_their_own_conditions(tmp_path):
    text = tmp_path / "performance.md"
    text.write_text("before\n<!-- figures -->\nstale\n<!-- end of figures -->\nafter\n")
    order = ["chain", "validate"]
    page.write(tmp_path, order, {"validate": [QUICK]}, "Monday.")
    page.write(tmp_path, order, {"chain": [SLOW]}, "Tuesday.")
    lines = text.read_text().splitlines()
    assert (lines[0], lines[-1]) == ("before", "after")
    assert [line.split(" | ")[3] for line in lines[4:6]] == ["9x the floor |", "20x faster |"]
    assert {"`chain`: Tuesday.", "`validate`: Monday."} <= set(lines)
    assert "stale" not in lines


def test_the_page_has_no_targets_and_no_details(tmp_path):
    text = tmp_path / "performance.md"
    text.write_text("<!-- figures -->\n<!-- end of figures -->\n")
    parts = [part_figure("UI", label, "2") for label in ("first screen, s", "load average")]
    page.write(tmp_path, ["some"], {"some": [SLOW, *parts]}, "Monday.")
    assert text.read_text().splitlines()[1:-1] == [
        "| Work | Weir | Beside it | Result |",
        "|---|---|---|---|",
        "| chain | 9 ms | floor 1 ms | 9x the floor |",
        "| UI: first screen | 2 s |  |  |",
        "",
        "Monday.",
    ]


def test_a_figure_behind_a_peer_falls_short():
    assert not replace(SLOW, value=2, rival=2.1).falls_short
    behind = replace(SLOW, value=2, rival=1.9)
    assert behind.falls_short
    assert "must reach 6: met; the best peer's 1.9: missed" in page.line(behind)


def test_figures_have_three_digits():
    values = (0, 0.04567, 1.5, 12.34, 100, 12345.6)
    assert list(map(rounded, values)) == ["0", "0.046", "1.5", "12.3", "100", "12,346"]
