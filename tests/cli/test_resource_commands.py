"""`resources`, `drain`, `undrain` and `partition`, with no scheduler running."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from platforms.resources.layout import LedgerPaths
from tests.support.cli import Weir
from tests.support.ledger import Scheduler, ask, lab

SITE = """
    [platforms]
        [[lab]]
            install target = localhost
            [[[nodes]]]
                [[[[rack]]]]
                    hosts = n[1-4]
                    cores = 4
                    gpus = 1
                    memory = 2G
                    properties = one
            [[[partitions]]]
                [[[[one]]]]
                    requires = one
"""


@pytest.fixture
def weir(tmp_path):
    weir = Weir(tmp_path)
    weir.site(SITE)
    return weir


def test_drain_and_undrain_show_in_resources(weir):
    said = weir("drain", "n[1-2]", "--reason", "fan\x1b[2J", "--deadline", "PT1H").stdout
    assert said == "n[1-2]: drained\n"
    table = weir("resources").stdout
    assert "n[1-2] drained: fan\\x1b[2J (deadline" in table
    assert "lab/one drained 2 8/8 2/2 4G/4G n[1-2]" in " ".join(table.split())
    assert "localhost" in table
    assert weir.json("undrain", "n[2-3]") == {
        "changed": ["n2"],
        "unchanged": [{"name": "n3", "reason": "not drained"}],
    }
    rows = weir.json("resources", "lab", "--check")
    assert [row["state"] for row in rows] == ["drained", "free", "free", "free"]
    expected = {"platform": "lab", "node": "n2", "partitions": ["one"], "jobs": [], "reason": None}
    assert rows[1].items() >= (expected | {"cores": 4, "free_cores": 4, "free_gpus": 1}).items()


@pytest.mark.parametrize("duration", ["PT30M", "30m", "0.5h", "1800"])
def test_a_deadline_is_iso_8601_or_a_number_with_a_unit(weir, duration):
    before = time.time()
    weir("drain", "n1", "--deadline", duration)
    assert before <= weir.json("resources", "lab")[0]["deadline"] - 1800 <= time.time()


def test_starting_a_platform_starts_its_partitions(weir):
    assert weir("partition", "stop", "lab/one").stdout == "lab/one: stopped\n"
    assert "lab/one (stopped)" in weir("resources").stdout
    assert weir("partition", "start", "lab").stdout == "lab: started\n"
    assert "stopped" not in weir("resources").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["drain", "n[4-5]"], 1, "no such node: n5"),
        (["undrain", "n[1-"], 1, "not a list of hosts"),
        (["drain", "n1", "--deadline", "soon"], 2, "not a duration"),
        (["drain", "n1", "--deadline", "P999999999999D"], 2, "more than ten years"),
        (["partition", "stop", "lab/two"], 1, "no partition 'two'; there is: one"),
        (["resources", "lob"], 1, "there is: lab, localhost"),
    ],
)
def test_bad_input_is_refused(weir, arguments, status, words):
    assert words in weir(*arguments, status=status).stderr


def test_check_finds_a_double_booking(weir):
    scheduler = Scheduler(weir.root, "a", [lab()])
    scheduler.run(ask("x")), scheduler.run(ask("y"))
    scheduler.crash()
    assert "a//1/x/01 on n1 (its scheduler is not running" in weir("resources", "--check").stdout
    with closing(sqlite3.connect(LedgerPaths(weir.root).database)) as connection, connection:
        connection.execute("UPDATE requests SET granted = (SELECT min(granted) FROM requests)")
    said = weir("resources", "--check", status=1).stderr
    assert "n1: a//1/x/01 and a//1/y/01 share core 0" in said


def test_the_example_fits_this_machine_and_its_own_site_file(weir):
    example = Path(__file__).parents[2] / "flow-examples/resources"
    for env in ({}, {"CYLC_CONF_PATH": str(example)}):
        assert weir("validate", example, env=env).stderr == ""
    weir.site("[platforms]\n[[localhost]]\n[[[nodes]]]\n[[[[tiny]]]]\nmemory = 1M")
    assert "1 unsuitable (only 1M of memory)" in weir("validate", example).stderr
