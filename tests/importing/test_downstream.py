"""Workflows that wait on a run of Cylc's, before and after it is imported."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.waiting import PATIENCE_SECONDS
from workflow.client import Run
from workflow.pool.model.messages import CallXtrigger
from workflow.pool.queries.why.upstream import upstream_of
from workflow.rundir.upstream import find_upstream

DOWNSTREAM = """
[scheduler]
    allow implicit tasks = True
[scheduling]
    [[xtriggers]]
        up = workflow_state(suite/run1//20300103T0000+05/b):PT1S
        none = workflow_state(absent//1/a):PT1H
    [[graph]]
        R1 = '''
            @up => a
            @none => b
        '''
"""


def found(workflow_id, folder=None):
    return find_upstream(workflow_id, folder and str(folder)).path


@pytest.mark.long
def test_an_xtrigger_moves_to_the_import_and_why_says_which_run_it_reads(weir, suite):
    down = Run.install(weir.source(DOWNSTREAM))
    down.play()

    def reads(task="1/a"):
        return down.why(task).reasons[-1].message

    assert f"it reads Cylc's run suite/run1 in {weir.home}/cylc-run, which has stopped" in reads()
    assert f'no run "absent" in {weir.root} or {weir.home}/cylc-run' in reads("1/b")
    run = Run(Run.import_cylc("suite", name="moved").workflow)
    answer = weir.json("why", "flow//1/a")
    assert answer["reasons"][-1]["upstream"] == {
        "workflow": "suite/run1",
        "run_root": None,
        "run": "moved/run1",
        "engine": "weir",
        "state": "stopped",
    }
    assert down.why("1/a").reasons[-1].upstream == answer["reasons"][-1]["upstream"]
    assert answer["advice"][-1]["command"] == "weir play moved/run1"
    run.play()
    assert f"it reads Weir's run moved/run1 in {weir.root}, which is running" in reads()
    run.release_all()
    down.wait("1/a", "finish", timeout=PATIENCE_SECONDS)


def test_old_names_find_the_import_until_cylc_plays_the_run_again(weir, suite):
    names = ("suite", "suite/run1", "suite/runN")
    assert {found(name) for name in names} == {suite.path}
    new = Run(Run.import_cylc("suite", name="trial").workflow).path
    assert {found(name, root) for name in names for root in (None, "~/cylc-run")} == {new}
    later = (weir.root / ".imports/suite").lstat().st_mtime + 5
    os.utime(suite.path / "log/db", (later, later))
    assert {found(name) for name in names} == {suite.path}
    shutil.rmtree(weir.home / "cylc-run")
    assert {found(name) for name in names} == {new}
    weir("clean", "trial", "--yes")
    assert (find_upstream("suite", None), os.listdir(weir.root)) == (None, [])


def test_a_later_trial_does_not_take_the_old_names_from_the_real_import(weir, suite):
    Run.import_cylc("suite", name="before", data=False)
    new = Run(Run.import_cylc("suite").workflow).path
    Run.import_cylc("suite", name="after", data=False)
    assert {found(name, "~/cylc-run") for name in ("suite", "suite/run1")} == {new}


def test_a_downstream_workflow_that_cylc_still_runs_is_named(weir, suite):
    calls = {
        "products": "up = workflow_state(suite//%(point)s/b)",
        "polling": "R1 = poll<suite::b>",
        "unrelated": "up = workflow_state(suite-2//%(point)s/b)",
    }
    for name, line in calls.items():
        weir.write(f"cylc-run/{name}/run1/.service/contact", "CYLC_WORKFLOW_HOST=login2\n")
        weir.write(f"cylc-run/{name}/run1/log/config/flow-processed.cylc", line)
    (warning,) = Run.import_cylc("suite", dry_run=True).warnings
    assert [name for name in calls if f"{name}/run1" in warning] == ["products", "polling"]


def test_an_import_is_found_from_another_home(weir, suite, monkeypatch, tmp_path):
    new = Run(Run.import_cylc("suite").workflow).path
    monkeypatch.setenv("HOME", str(tmp_path / "colleague"))
    assert {found(name, weir.home / "cylc-run") for name in ("suite", "suite/run1")} == {new}


@pytest.mark.parametrize(
    ("function", "args", "kwargs", "root"),
    [
        ("workflow_state", ["up//1/a"], {}, None),
        ("workflow_state", [], {"workflow_task_id": "up//1/a", "alt_cylc_run_dir": "/r"}, "/r"),
        ("workflow_state", ["up//1/a", None, 1, False, False, "/r"], {}, "/r"),
        ("workflow_state", ["up", "a", 1, None, "failed", "text", "/r"], {}, "/r"),
        ("workflow_state", [], {"workflow": "up", "task": "a", "point": 1}, None),
        ("suite_state", [], {"suite": "up", "cylc_run_dir": "/r"}, "/r"),
    ],
)
def test_every_form_of_call_names_its_run(function, args, kwargs, root):
    call = CallXtrigger("", "label", function, tuple(args), kwargs)
    assert upstream_of(call) == {"workflow": "up", "run_root": root}


def test_log_db_shows_the_pool_before_the_import_is_played(suite):
    new = Run(Run.import_cylc("suite").workflow).path

    def pool(run):
        with closing(sqlite3.connect(run / "log/db")) as connection:
            return sorted(connection.execute("SELECT * FROM task_pool"))

    assert pool(new) == pool(suite.path) != []
