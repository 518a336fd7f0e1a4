import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.engine import flow
from tests.support.rows import commit, event, many, task
from workflow.definition.build import load_definition
from workflow.definition.options import LoadOptions
from workflow.pool.model.rows import Changes, FactRow
from workflow.store import files, mirror
from workflow.store.errors import StoreError


def select(path, query):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(query).fetchall()


def count(copy):
    return select(copy, "SELECT count(*) FROM task_states")[0][0]


@pytest.fixture
def paths(tmp_path):
    return tmp_path / "db", tmp_path / "copy"


def test_a_real_run_has_the_rows_that_cylc_writes(weir):
    runtime = """
        [[a]]
            script = cylc message 'the x'
            [[[outputs]]]
                x = the x
        [[b]]
            script = false
            execution retry delays = PT0S
    """
    copy = weir.start(flow("a:x => b?", runtime), "-N").public_database
    assert select(copy, "SELECT name, cycle, flow_nums, submit_num, status FROM task_states") == [
        ("a", "1", "[1]", 1, "succeeded"),
        ("b", "1", "[1]", 2, "failed"),
    ]
    columns = "name, submit_num, try_num, submit_status, run_signal, run_status, job_runner_name"
    assert sorted(select(copy, f"SELECT {columns} FROM task_jobs WHERE time_run LIKE '2%Z'")) == [
        ("a", 1, 1, 0, None, 0, "background"),
        ("b", 1, 1, 0, "ERR", 1, "background"),
        ("b", 2, 2, 0, "ERR", 1, "background"),
    ]
    outputs = "SELECT key, value FROM task_outputs, json_each(outputs) WHERE name = 'a'"
    standard = {name: name for name in ("submitted", "started", "succeeded")}
    assert dict(select(copy, outputs)) == {**standard, "x": "the x"}
    events = select(copy, "SELECT event, message FROM task_events WHERE name = 'a'")
    assert events == [("submitted", ""), ("started", ""), ("x", "the x"), ("succeeded", "")]
    events = select(copy, "SELECT submit_num, event FROM task_events WHERE name = 'b'")
    assert events[2:] == [(1, "retry"), (2, "submitted"), (2, "started"), (2, "failed")]


def test_it_catches_up_in_pages_and_repeats_nothing(paths, monkeypatch):
    database, copy = paths
    monkeypatch.setattr(mirror, "EVENTS_PER_PAGE", 7)
    commit(database, many(30), Changes(events=[event(31, "start", "1/t1", submit=1)]))
    mirror.catch_up(database, copy)
    commit(database, many(5, first_seq=32))
    mirror.catch_up(database, copy)
    assert count(copy) == 35
    assert select(copy, "SELECT name, event FROM task_events") == [("t1", "started")]


@pytest.mark.parametrize("wal", [True, False])
def test_a_reader_of_the_copy_holds_up_only_the_copy(paths, monkeypatch, wal):
    database, copy = paths
    monkeypatch.setattr(mirror, "READER_PATIENCE_SECONDS", 0)
    commit(database, many(1), wal=wal)
    mirror.catch_up(database, copy)
    with closing(sqlite3.connect(copy)) as reader:
        reader.executescript("BEGIN; SELECT * FROM task_states;")
        commit(database, many(1, first_seq=2), wal=wal)
        with pytest.raises(StoreError, match="locked"):
            mirror.catch_up(database, copy)
    mirror.catch_up(database, copy)
    assert count(copy) == 2


def test_a_damaged_copy_is_made_anew(paths):
    database, copy = paths
    commit(database, many(3))
    copy.write_text("junk" * 1000)
    mirror.catch_up(database, copy)
    assert count(copy) == 3


def test_a_copy_that_is_ahead_of_the_run_is_made_anew(paths):
    database, copy = paths
    commit(database, many(9))
    mirror.catch_up(database, copy)
    files.remove(database)
    commit(database, many(4))
    mirror.catch_up(database, copy)
    assert count(copy) == 4


def test_a_mirror_that_stays_open_follows_whatever_becomes_of_either_file(paths):
    database, copy = paths
    harms = (copy.touch, copy.unlink, lambda: copy.write_text("junk" * 1000))
    with closing(mirror.Mirror(database, copy)) as kept:
        for seq, harm in enumerate((*harms, lambda: copy.write_text("")), 1):
            commit(database, many(1, first_seq=seq), wal=False)
            harm()
            kept.catch_up()
            assert count(copy) == seq
        files.remove(database)
        commit(database, many(2), wal=False)
        kept.catch_up()
        assert count(copy) == 2


def test_results_of_xtriggers_are_pruned_with_the_last_cycle_that_used_them(paths):
    database, copy = paths
    database.with_name("flow.cylc").write_text(flow("a"))
    definition = load_definition(database.with_name("flow.cylc"), LoadOptions())
    used = [("own(1)", 1), ("shared()", 1), ("own(2)", 2), ("shared()", 2)]
    events = [
        event(seq, "xtrigger", f"{point}/a", context=json.dumps({"label": "x", "call": call}))
        for seq, (call, point) in enumerate(used, 1)
    ]
    commit(database, Changes([task(point=1), task(point=2)], events=events))
    mirror.catch_up(database, copy, definition)
    assert len(select(copy, "SELECT * FROM xtriggers")) == 3
    commit(database, Changes(facts=[FactRow("run", "dropped_before", "2")]))
    mirror.catch_up(database, copy, definition)
    assert sorted(select(copy, "SELECT signature FROM xtriggers")) == [("own(2)",), ("shared()",)]
