"""Housekeeping and `weir prune` in real runs, here and on a job host."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.support.engine import flow, ran
from tests.support.sshd import SshHost
from tests.support.system import Gate, far_run, ssh_platform, until_completed
from tests.support.tui import open_ui
from tests.support.waiting import wait_until
from workflow.client import Run, WeirError
from workflow.store import mirror, pruning
from workflow.store.reader import Reader

SCRIPT = """script = '''
    echo "said in $CYLC_TASK_CYCLE_POINT"; echo kept >data; {}
    if [[ $CYLC_TASK_JOB == 2/a/01 ]]; then echo "out of luck" >&2; false; fi
'''"""


def chain(cycles, settings="", runtime="", graph="P1 = a[-P1]:finish => a?"):
    scheduling = f"cycling mode = integer\nfinal cycle point = {cycles}"
    return flow(graph, runtime, f"[[housekeeping]]\n{settings}", scheduling)


def stopping_at(point, gate):
    return SCRIPT.format(f"if ((CYLC_TASK_CYCLE_POINT == {point})); then {gate.wait}; fi")


def listing(top):
    return [sorted(os.listdir(top / folder)) for folder in ("log/job", "work")]


def started(top):
    return sorted(name.partition("@")[0] for name in os.listdir(top / ".service/started"))


def select(database, query):
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True, timeout=60)) as connection:
        return [value for value, *_ in connection.execute(query)]


def test_a_live_run_prunes_as_it_goes_and_says_what_is_gone(weir, tmp_path):
    gate = Gate(tmp_path / "gate")
    graph = "R1 = setup\nP1 = a[-P1]:finish & setup[^] => a?"
    run = weir.start(
        chain(6, "job logs = P1\nwork = P0\nhistory = P3", stopping_at(5, gate), graph)
    )
    wait_until(lambda: listing(run.path) == [["2.tar", "3.tar", "4", "5"], ["5"]], "files to go")
    cycles = "SELECT DISTINCT cycle FROM task_jobs ORDER BY 1"
    wait_until(lambda: select(run.public_database, cycles) == list("2345"), "rows to go")

    (run.share / "cycle/2/product").touch()
    assert "said in 3" in weir("cat-log", "flow//3/a").stdout
    assert "out of luck" in Run(run).why("2/a").reasons[0].stderr
    assert "out of luck" in weir.json("report", "flow")["failures"][0]["stderr"]
    for words in (("trigger",), ("workflow-state", "--max-polls=1"), ("cat-log",)):
        assert "has been pruned" in weir(*words, "flow//1/a", status=1).stderr
    with pytest.raises(WeirError, match="cycle 1 of flow has been pruned: its history begins at 2"):
        Run(run).wait("1/a", "finish")
    told = weir("events", "flow", "--since", 1, "--json")
    assert "events of the cycles before 2 have been pruned" in told.stderr
    assert '"task": "1/a"' not in told.stdout and '"task": "2/a"' in told.stdout
    whole_after = told.stderr.split()[-1]
    assert weir("events", "flow", "--since", whole_after).stderr == ""

    # An archived cycle runs again, and both of its jobs end in the one archive.
    Run(run).trigger("3/a", flow="none")
    Run(run).wait("3/a/02", "clean", timeout=120)
    wait_until(lambda: listing(run.path) == [["2.tar", "3.tar", "4", "5"], ["5"]], "files to go")
    assert "said in 3" in weir("cat-log", "flow//3/a/02").stdout

    weir.crash()
    gate.open()
    weir("play", "flow", "--from-backup")
    until_completed(weir, run)
    assert sorted(ran(run)) == sorted(["1/setup/01", "3/a/02", *(f"{n}/a/01" for n in range(1, 7))])
    assert listing(run.path) == [["3.tar", "4.tar", "5", "6"], ["6"]]
    assert started(run.path) == list("3456")
    assert sorted(os.listdir(run.share / "cycle")) == list("23456")
    tasks = "SELECT cycle || '/' || name FROM {} ORDER BY 1"
    left = ["1/setup", "2/a", "3/a", "4/a", "5/a", "6/a"]
    assert select(run.database, tasks.format("tasks")) == left
    assert set(select(run.public_database, tasks.format("task_outputs"))) <= set(left)


def test_prune_takes_finished_cycles_of_a_live_run_and_of_a_stopped_one(weir, tmp_path):
    gate = Gate(tmp_path / "gate")
    run = weir.start(chain(4, runtime=stopping_at(3, gate)))
    gate.until_reached()
    planned = weir.json("prune", "flow", "--before", 2, "--dry-run")
    assert listing(run.path) == [list("123"), list("123")]
    done = weir.json("prune", "flow", "--before", 2)
    assert done == planned | {"request": done["request"]}
    assert (done["cycles"], done["points"]) == (1, ["1"]) and done["bytes"] > done["files"] > 3
    assert [event.name for event in Run(run).events(request=done["request"])] == ["request"]

    weir.crash()
    assert Run(run).prune(99).points == ("2",)
    assert listing(run.path) == [["1.tar", "2.tar", "3"], ["3"]]
    assert "soon" in weir("prune", "flow", "--before", "soon", status=1).stderr
    gate.open()
    weir("play", "flow", "--from-backup", "--no-detach")
    assert ran(run) == [f"{n}/a/01" for n in range(1, 5)]
    assert weir("prune", "flow", "--before", 99).stdout.endswith("of 2 cycles: 3, 4\n")


async def test_the_terminal_ui_shows_an_archived_log(weir):
    run = weir.install(chain(3, runtime=SCRIPT.format(":")))
    weir("play", "flow", "--no-detach", "--stop-cycle-point=2")
    weir("prune", "flow", "--before", 3)
    assert listing(run.path)[0] == ["1.tar", "2.tar"]
    async with open_ui() as ui:
        await ui.see("stopped")
        await ui.select("2/a")
        await ui.see("│ out of luck")
        await ui.type("l")
        await ui.see("2/a/01 +job.out +job.err", "\n out of luck")


def test_nothing_is_pruned_without_a_checked_backup(weir):
    run = weir.install(chain(2, runtime=SCRIPT.format(":")))
    assert "has not been started" in weir("prune", "flow", "--before", 9, status=1).stderr
    weir("play", "flow", "--no-detach")
    backup = run.service / "db.backup"
    backup.unlink()
    (backup / "in the way").mkdir(parents=True)
    with pytest.raises((WeirError, OSError)):
        Run(run).prune(9)
    assert listing(run.path) == [list("12"), list("12")]


def sizes(run):
    paths = [path for path in run.path.rglob("*") if path.is_file()]
    tables = ("tasks", "jobs", "events", "cycles", "facts", "definitions", "lists")
    counts = {
        (database.name, table): select(database, f"SELECT count(*) FROM {table}")[0]
        for database in (run.database, run.service / "db.backup")
        for table in tables
    }
    for table in ("task_states", "task_jobs", "task_events", "task_outputs"):
        counts[table] = select(run.public_database, f"SELECT count(*) FROM {table}")[0]
    counts["files"] = len(paths)
    # A log's size is that of the last step, which it is never cut within.
    counts["bytes"] = sum(p.stat().st_size for p in paths if p.parent != run.scheduler_logs)
    return counts


def test_files_and_rows_are_as_many_after_ten_times_the_cycles(weir):
    """Each part of the run restarts with an edit, and fills several scheduler logs."""
    weir.site(
        "[scheduler]\n[[logging]]\nmaximum size in bytes = 2000\nrolling archive length = 999"
    )
    settings = "job logs = P2\nwork = P1\nhistory = P5"
    graph = "R1 = setup\nP1 = a[-P1] & setup[^] => a => b<p>"
    items = "[task parameters]\n[[p]]\nfrom = a"
    run = weir.install(chain(1, settings, items, graph))
    found = []
    for cycles in (50, 100, 1000):
        run.definition.write_text(chain(1001, settings, f"script = echo {cycles}\n{items}", graph))
        flags = ("--mode=simulation", "--no-detach", f"--stop-cycle-point={cycles}")
        weir("play", "flow", *flags)
        found.append(sizes(run))
    _, short, long = found
    assert long.pop("bytes") < 1.2 * short.pop("bytes")
    assert long.pop("files") <= short.pop("files") + 2
    assert {key: n for key, n in long.items() if not 0 < n <= 1.1 * short[key]} == {}
    assert not [log for log in run.scheduler_logs.iterdir() if "[500/a" in log.read_text()]
    assert sorted(os.listdir(run.config_logs)) == ["03-restart-01.cylc", "flow-processed.cylc"]


def test_history_goes_in_bounded_drops_and_log_db_is_made_anew_across_the_gaps(weir, monkeypatch):
    run = weir.install(chain(30, graph="R1/$ = last\nP1 = a[-P1] => a"))
    weir("play", "flow", "--mode=simulation", "--no-detach", "--stop-cycle-point=20")
    with closing(sqlite3.connect(run.database)) as database, database:
        database.execute("INSERT INTO facts VALUES ('run', 'pruned_to', '15')")
    monkeypatch.setattr(pruning, "EVENTS_PER_DROP", 25)
    with Reader(run.database) as reader:
        drops = pruning.old_history(reader).drops
        events = {event.seq: event.task for event in reader.events()}
    parts = [[seq for a, b in drop.events for seq in range(a, b + 1)] for drop in drops]
    assert max(map(len, parts)) == 25
    assert [drop.before for drop in drops][-2:] == [14, 15]
    old = {seq for seq, task in events.items() if task and int(task.split("/")[0]) < 15}
    assert {seq for part in parts for seq in part if events[seq]} == old

    weir("play", "flow", "--no-detach", "--stop-cycle-point=22")
    waiting = select(run.database, "SELECT name FROM events WHERE task = '30/last'")
    assert waiting == ["spawn", "depend"]
    query = "SELECT cycle || name || event FROM task_events ORDER BY 1"
    followed = select(run.public_database, query)
    assert followed[0].startswith("15a")
    run.public_database.unlink()
    monkeypatch.setattr(mirror, "EVENTS_PER_PAGE", 7)
    mirror.catch_up(run.database, run.public_database)
    assert select(run.public_database, query) == followed

    # Another user reads only log/db.
    (run.path / ".weir").unlink()
    assert "begins at 15" in weir("workflow-state", "flow//3/a", status=1).stderr


@pytest.mark.long
def test_a_job_host_is_pruned_and_one_that_is_down_is_pruned_later(weir, tmp_path):
    gates = [Gate(tmp_path / f"gate{number}") for number in (1, 2)]
    down = tmp_path / "down"
    with SshHost(tmp_path / "far", noisy=True, home=tmp_path / "Zoë's home") as host:
        ssh = weir.write("ssh", f'#!/bin/bash\n[[ ! -e {down} ]] && exec {host.ssh_command} "$@"\n')
        ssh.chmod(0o755)
        disks = f"[install]\n[[symlink dirs]]\n[[[far]]]\nwork = {tmp_path}/scratch\n"
        weir.site(disks + ssh_platform(host, f"ssh command = {ssh}"))
        waits = f"case $CYLC_TASK_JOB in 4/*) {gates[0].wait};; 5/*) {gates[1].wait};; esac"
        runtime = f"{SCRIPT.format(waits)}\n[[a]]\nplatform = far"
        graph = "R4/1/P1 = a[-P1]:finish => a?\nR1/5 = a[-P1]:finish => b"
        run = weir.start(chain(5, "job logs = P0\nwork = P0\nhistory = P2", runtime, graph))
        far = far_run(host)
        gates[0].until_reached()
        wait_until(lambda: listing(far) == [["2.tar", "3.tar", "4"], ["4"]], "the host's files")
        assert (far / "work").is_symlink()
        assert "said in 3" in weir("cat-log", "flow//3/a").stdout
        assert "job.err" in weir("cat-log", "flow//3/a", "--mode=list-dir", "-o").stdout
        assert "out of luck" in Run(run).why("2/a").reasons[0].stderr

        down.touch()
        gates[0].open()
        gates[1].until_reached()
        wait_until(lambda: listing(run.path)[0] == ["3.tar", "4.tar", "5"], "the files here")
        wait_until(lambda: "housekeeping is behind" in run.scheduler_log.read_text(), "a warning")
        assert "far" in weir.json("prune", "flow", "--before", 5, status=1)["problems"][0]
        assert listing(far) == [["2.tar", "3.tar", "4"], ["4"]]
        down.unlink()
        wait_until(lambda: listing(far) == [["3.tar", "4.tar"], []], "the host to be pruned")
        assert started(far) == ["3", "4"]
        gates[1].open()
        until_completed(weir, run)


def test_a_host_without_tar_keeps_its_logs_and_loses_its_work(weir, tmp_path):
    run = weir.install(chain(2, runtime=SCRIPT.format(":")))
    weir("play", "flow", "--no-detach")
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in set(os.listdir("/usr/bin")) - {"tar"}:
        (tools / name).symlink_to(f"/usr/bin/{name}")
    said = weir("prune", "flow", "--before", 9, env={"PATH": str(tools)})
    assert "has no GNU tar" in said.stderr
    assert listing(run.path) == [["1", "2"], []]


def test_a_work_folder_that_is_the_users_own_link_does_not_keep_the_logs(weir, tmp_path):
    run = weir.install(chain(2, runtime=SCRIPT.format(":")))
    weir("play", "flow", "--no-detach")
    run.work.symlink_to(run.work.rename(tmp_path / "elsewhere"))
    [problem] = Run(run).prune(9).problems
    assert "work is a link that Weir did not make" in problem
    assert listing(run.path) == [["1.tar", "2.tar"], ["1", "2"]]


def test_work_folders_that_the_definition_or_a_broadcast_names_are_left(weir, tmp_path):
    gate = Gate(tmp_path / "gate")
    runtime = f"{stopping_at(4, gate)}\n[[last]]\nwork sub-directory = 1/state"
    graph = "P1 = a[-P1]:finish => a?\nR1/$ = a? => last"
    run = weir.start(chain(5, "work = P0\nhistory = P1", runtime, graph), "--pause")
    Run(run).broadcast({"work sub-directory": "3/state"}, points="5", namespaces="a")
    Run(run).resume()
    gate.until_reached()
    wait_until(lambda: "2" not in listing(run.path)[1], "a folder to go")
    Run(run).prune(4)
    assert listing(run.path)[1] == ["1", "3", "4"]
    weir.crash()
    Run(run).prune(4)
    assert listing(run.path)[1] == ["1", "3", "4"]
    gate.open()
