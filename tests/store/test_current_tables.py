"""The tables of `log/db` that tell how the run stands, as it changes."""

import sqlite3
from contextlib import closing

from tests.support.engine import WAITS, flow, let_go
from workflow.client import Run


def test_they_follow_commands_a_reload_and_a_restart(weir):
    text = flow("a => b => c", f"[[a]]\n{WAITS}\n[[F]]\n[[b]]")
    folder = weir.start(text, "--set=SIZE=2")
    run = Run(folder)

    def shows(query, rows):
        def matches():
            with closing(sqlite3.connect(folder.public_database, timeout=60)) as connection:
                last = "SELECT 1 FROM sqlite_master WHERE name = 'weir_current'"
                has_tables = connection.execute(last).fetchone()
                return has_tables and sorted(connection.execute(query)) == rows

        weir.wait_until(matches, f"{query} to give {rows}")

    pool = "SELECT name, flow_nums, status, is_held FROM task_pool"
    shows(pool, [("a", "[1]", "running", 0)])
    run.hold("1/b")
    weir("broadcast", "flow", "-p1", "-nc", "-s[environment]A=1", "-s[environment]B=é")
    shows("SELECT * FROM tasks_to_hold", [("b", "1")])
    weir("broadcast", "flow", "--cancel=[environment]A", "-p1", "-nc")
    shows("SELECT * FROM broadcast_states", [("1", "c", "[environment]B", "é")])
    changes = [("+", "[environment]A"), ("+", "[environment]B"), ("-", "[environment]A")]
    shows("SELECT change, key FROM broadcast_events", changes)
    let_go(folder)
    shows(pool, [("b", "[1]", "waiting", 1)])

    folder.definition.write_text(text.replace("[[b]]", "[[b]]\ninherit = F"))
    run.reload()
    shows("SELECT inheritance FROM inheritance WHERE namespace = 'b'", [('["b", "F", "root"]',)])
    weir("set", "flow//1/c", "--flow=new", "--meta=again")
    run.pause()
    run.stop()
    weir.wait_stopped()

    # As release 0.1.0 left it.
    with closing(sqlite3.connect(folder.public_database)) as connection:
        for table in ("task_pool", "workflow_flows", "broadcast_events", "weir_current"):
            connection.execute(f"DROP TABLE {table}")
    weir("play", "flow", "--pause")
    shows(pool, [("b", "[1]", "waiting", 1)])
    flows = [(1, "original flow from 1"), (2, "again")]
    shows("SELECT flow_num, description FROM workflow_flows", flows)
    shows("SELECT * FROM workflow_template_vars", [("SIZE", "2")])
    parameters = "SELECT * FROM workflow_params WHERE key IN ('is_paused', 'n_restart')"
    shows(parameters, [("is_paused", "1"), ("n_restart", "1")])
