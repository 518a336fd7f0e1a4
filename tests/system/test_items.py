"""Items with real jobs: lists travel to and from any host, and every view knows their tasks."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.engine import lines
from tests.support.system import far_run, ssh_platform, states, until_completed
from tests.support.waiting import PATIENCE_SECONDS, wait_until
from workflow.client import AsyncRun, LiveView, Run, Subject

FLOW = """
[task parameters]
    [[p]]
        from = find
[scheduling]
    [[graph]]
        R1 = find => work<p>:half => gather
[runtime]
    [[root]]
        {root}
    [[find]]
        script = cp "$CYLC_WORKFLOW_RUN_DIR/etc/list" "$WEIR_ITEMS_p"
    [[FAM]]
    [[work<p>]]
        inherit = FAM
        script = '''
            printf %s "$WEIR_ITEM_p" > "$CYLC_WORKFLOW_SHARE_DIR/$CYLC_TASK_PARAM_p"
            cylc message "half way"
        '''
        [[[outputs]]]
            half = half way
    [[gather]]
        script = cp "$WEIR_ITEMS_p" "$CYLC_WORKFLOW_SHARE_DIR/gathered"
"""
ODD = "$(touch x) `y` 'a' \"b\" \\ %(p)s ~ é\ttab"


def install(weir, data, root=""):
    run = weir.install(FLOW.format(root=root), files={"etc/list": ""})
    (run.path / "etc/list").write_bytes(data)
    return run


@pytest.mark.parametrize("where", ["here", "far", pytest.param("slurm", marks=pytest.mark.long)])
def test_keys_and_values_reach_each_job_as_text(weir, request, where):
    # Longer than one piece of a transfer, with characters that straddle the pieces.
    text = f"alma\t{ODD}\nbert\t{'é' * 45_000}\ncleo\n"
    run = install(weir, text.replace("\n", "\r\n").encode("utf-8-sig"), f"platform = {where}")
    share = run.share
    if where == "far":
        weir.site(ssh_platform(host := request.getfixturevalue("far")))
        share = far_run(host) / "share"
    else:
        settings = request.getfixturevalue("slurm").settings if where == "slurm" else ""
        weir.site(
            f"[platforms]\n[[{where}]]\nhosts = localhost\ninstall target = localhost\n{settings}"
        )
    weir("play", "flow")
    until_completed(weir, run)
    assert (share / "gathered").read_bytes() == text.encode()
    values = [(share / key).read_text() for key in ("alma", "bert", "cleo")]
    assert values == [ODD, "é" * 45_000, ""]


def test_a_bad_list_is_explained_and_one_can_be_given_by_hand(weir):
    run = install(weir, b"alma\nnot a key\n")
    weir("play", "flow")
    wait_until(lambda: Run(run).status().state == "stalled", "the stall")
    assert [job["cause"] for job in weir.json("jobs", "flow")] == ["items"]
    said = weir("why", "flow//1/gather").stdout
    assert 'line 2: "not a key" cannot be a key' in " ".join(said.split())
    assert "--items=FILE" in said
    assert "--items FILE" in weir("set", "flow//1/find", status=1).stderr
    assert "cannot read the list" in weir("set", "flow//1/find", "--items=no", status=1).stderr
    weir.crash()
    weir("play", "flow")
    (weir.home / "saved.txt").write_bytes(b"\xef\xbb\xbfbert\r\n")
    weir("set", "flow//1/find", "--items", "saved.txt")
    until_completed(weir, run)
    assert lines(run.share / "gathered") == ["bert"]
    assert states(run)["1/work_bert/01"] == "succeeded"


def test_every_view_of_a_run_knows_its_items(weir):
    run = install(weir, b"alma\nbert\n")
    assert weir("list", "flow").stdout.split() == ["find", "gather", "work<p>"]
    assert '"1/work<p>" "1/gather"' in weir("graph", "flow", "--reference").stdout
    weir("play", "flow", "--no-detach")
    jobs = [job["id"] for job in weir.json("jobs", "flow//1/FAM")]
    assert sorted(jobs) == ["1/work_alma/01", "1/work_bert/01"]
    assert "succeeded" in weir("cat-log", "flow//1/work_alma").stdout
    path = [step["job"] for step in weir.json("report", "flow")["critical_path"]]
    assert path[0] == "1/find/01"
    assert path[1] in jobs
    with closing(sqlite3.connect(run.path / "log/db")) as copy:
        [(outputs,)] = copy.execute("SELECT outputs FROM task_outputs WHERE name = 'work_bert'")
    assert json.loads(outputs)["half"] == "half way"
    weir("workflow-state", "flow//1/work_bert:half way", "--messages", "--max-polls=1")
    asyncio.run(look_at_the_live_view())


async def look_at_the_live_view():
    async with LiveView(AsyncRun("flow")) as view, asyncio.timeout(PATIENCE_SECONDS):
        async for _ in view.changes():
            if row := view.row(Subject("1", family="FAM")):
                break
        assert row.counts == {"succeeded": 2}
        around = await view.neighbours(Subject("1", "work_alma"))
        assert [[each.subject.id for each in side] for side in around] == [["1/find"], ["1/gather"]]
        upstream, _ = await view.neighbours(Subject("1", "gather"))
        assert [each.subject.id for each in upstream] == ["1/work_alma", "1/work_bert"]
