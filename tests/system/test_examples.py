"""The examples that need no other host run to their end, and compute what they say."""

import json
import math
import os
import shutil
from functools import reduce
from pathlib import Path

import pytest

from tests.support.engine import lines
from tests.support.smtp import MailServer

EXAMPLES = Path(__file__).parents[2] / "flow-examples"


def test_hello_world_greets(weir):
    weir("run", EXAMPLES / "hello-world")
    assert "Hello, world, from 1/hello" in weir("cat-log", "hello-world//1/hello").stdout
    assert "Goodbye from 1/goodbye" in weir("cat-log", "hello-world//1/goodbye").stdout


def test_ensemble_forecast_gains_skill_from_observations(weir):
    weir("run", EXAMPLES / "ensemble-forecast")
    share = weir.run_dir("ensemble-forecast").share
    scores = [json.loads(path.read_text()) for path in sorted(share.glob("*/score.json"))]
    assert len(scores) == 8
    assert scores[0]["skill"] == 0
    assert scores[-1]["skill"] > 0.8
    assert (share / "report.txt").read_text().splitlines()[-1].startswith("20300102T1800Z")


def test_failure_recovery_retries_and_takes_the_other_branch(weir):
    weir("run", EXAMPLES / "failure-recovery")
    states = {job["id"]: job["state"] for job in weir.json("jobs", "failure-recovery")}
    assert {job for job, state in states.items() if state == "failed"} == {
        *(f"{cycle}/fetch/01" for cycle in (1, 2, 3)),
        "2/solve_quickly/01",
    }
    assert [job for job in states if "carefully" in job] == ["2/solve_carefully/01"]
    share = weir.run_dir("failure-recovery").share
    assert [path.parent.name for path in share.glob("*/alert")] == ["2"]
    for cycle, rate in (("1", 2), ("2", 50), ("3", 3)):
        published = float((share / cycle / "published").read_text().split()[2])
        assert published == pytest.approx(math.exp(-rate), abs=0.03)


@pytest.mark.parametrize("with_site_file", [False, True])
def test_resources_counts_primes(weir, with_site_file):
    example = EXAMPLES / "resources"
    weir("run", example, env={"CYLC_CONF_PATH": str(example)} if with_site_file else {})
    total = weir.run_dir("resources").share / "total"
    assert total.read_text().splitlines()[-1] == "412849 primes in all"


@pytest.mark.parametrize("left_out", ["flow.py", "flow.cylc"])
def test_storm_tracking_follows_as_many_storms_as_each_day_has(weir, left_out):
    source = weir.home / "storm-tracking"
    shutil.copytree(EXAMPLES / source.name, source, ignore=shutil.ignore_patterns(left_out))
    weir("run", source)
    share = weir.run_dir("storm-tracking").share
    days = [path.read_text().splitlines() for path in sorted(share.glob("*/bulletin.txt"))]
    assert [[line[11:].split(",")[0] for line in day] for day in days] == [
        ["alma: day 1"],
        ["alma: day 2", "bert: day 1"],
        ["alma: day 3", "bert: day 2", "cleo: day 1"],
        ["no storms"],
        ["dirk: day 1"],
    ]
    assert days[0][0].endswith("at 8.3, 10.2")
    assert sum("/track_" in job["id"] for job in weir.json("jobs", "storm-tracking")) == 7


def test_the_two_forms_of_storm_tracking_say_the_same(weir):
    forms = [EXAMPLES / "storm-tracking" / name for name in ("flow.cylc", "flow.py")]
    assert weir("diff", *forms).stdout.endswith("are identical\n")


@pytest.mark.parametrize(("index", "fits"), [(0, 12), (1, 6), (2, 6)])
def test_the_sweeps_of_the_manual_run(weir, index, fits):
    page = (EXAMPLES.parent / "docs/sweeps.md").read_text()
    weir("run", weir.source(page.split("```ini\n")[index + 1].split("```")[0], "sweep"))
    jobs = weir.json("jobs", "sweep")
    assert sum("/fit_" in job["id"] for job in jobs) == fits
    assert {job["state"] for job in jobs} == {"succeeded"}


@pytest.mark.long
def test_operational_forecast_reports_a_backlog_catches_up_and_keeps_house(weir):
    cycles = [f"20200101T000{minute}Z" for minute in range(5)]
    with MailServer() as server:
        weir.site(f"[scheduler]\n[[mail]]\nsmtp = {server.address}")
        weir(
            *("run", EXAMPLES / "operational-forecast", "--icp", cycles[0], "--fcp", cycles[-1]),
            *("-s", "PAUSE=0", "-s", "MAIL_TO='ops@example.invalid'"),
        )
    run = weir.run_dir("operational-forecast")
    alerts = [line for line in lines(run.share / "alerts") if not line.startswith(" ")]
    assert sorted(line.partition(":")[0] for line in alerts) == [
        f"overdue {cycle}/products" for cycle in cycles
    ]
    [(recipients, mail)] = server.received
    assert recipients == ["ops@example.invalid"] and f"{cycles[-1]}/products" in mail.get_content()

    loads = [
        float(weir("cat-log", f"{run.id}//{c}/observe").stdout.split("\n")[-3]) for c in cycles
    ]
    forecast = reduce(lambda analysis, load: 0.7 * analysis + 0.3 * load, loads)
    cycle, *_, published = (run.share / "bulletin").read_text().split()
    assert (cycle, float(published)) == (f"{cycles[-1]}:", pytest.approx(forecast, abs=0.01))
    assert sorted(os.listdir(run.job_logs)) == [f"{cycles[0]}.tar", f"{cycles[1]}.tar", *cycles[2:]]
    assert sorted(os.listdir(run.work)) == cycles[3:]
    assert sorted(os.listdir(run.share / "cycle")) == cycles[2:]
