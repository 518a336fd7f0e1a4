"""Which cycles are due, which rows stay, and what is refused once they have gone."""

import pytest

from platforms.model import Exited, JobId
from tests.support.pool import Bench, cycling, define
from workflow.base.commands import Hold, Prune, Remove, Set, SetBroadcast, Trigger
from workflow.base.errors import WeirError
from workflow.pool.model.messages import DropHistory, Notice, NoticeHandled, Reload
from workflow.pool.model.rows import Due

ALL = "job logs = P1\nwork = P0\nhistory = P2"


def kept(settings, lines="a[-P1] => a", runtime="", more="", final=12):
    text = cycling(lines, runtime, "runahead limit = P1", final)
    text = text.replace("[runtime]", f"{more}\n[runtime]")
    return f"[[housekeeping]]\n{settings}\n{text}"


def run_to(bench, point):
    """Let the oldest jobs succeed, and drop what is due, until only later cycles are active."""
    while early := [job for job in bench.live if int(job.split("/")[0]) < point]:
        bench.succeed(min(early, key=lambda job: int(job.split("/")[0])))
        if bench.pool.due.history:
            bench.step(DropHistory(bench.pool.due.history))
    return bench


def rows_before(bench, point):
    return [f"{row.cycle}/{row.name}" for p in range(point) for row in bench.store.tasks_at(p)]


def test_nothing_is_due_or_stored_unless_it_is_set():
    bench = run_to(Bench(kept("")), 9)
    assert bench.pool.due == Due()
    assert not [key for _, key in bench.store.facts if "before" in key or "pruned" in key]


def test_each_setting_counts_back_from_the_oldest_active_cycle_and_outlasts_a_restart():
    bench = run_to(Bench(kept(ALL)), 7)
    assert bench.pool.due == Due(job_logs=6, work=7, history=5)
    bench.restart()
    assert bench.pool.due == Due(job_logs=6, work=7, history=5)


def test_a_reload_turns_it_off_and_the_pruned_to_point_stays():
    bench = run_to(Bench(kept(ALL)), 7)
    bench.reload(kept(""))
    assert run_to(bench, 10).pool.due == Due(history=5)


def test_a_failed_task_holds_back_its_cycle_and_all_after_it():
    bench = run_to(Bench(kept("work = P0", "a")), 3)
    bench.fail("3/a")
    bench.succeed("4/a")
    assert bench.pool.due.work == 3


def test_a_job_that_outlives_its_task_holds_back_its_cycle():
    bench = run_to(Bench(kept("history = P0")), 3)
    bench.ask(Set(("3/a",)))
    bench.succeed("4/a")
    assert bench.pool.due.history == 3
    bench.succeed("3/a/01")
    assert bench.pool.due.history == 5


def test_a_handler_holds_back_its_cycle_until_it_has_ended():
    runtime = "[[a]]\n[[[events]]]\nsucceeded handlers = tell"
    bench = run_to(Bench(kept("job logs = P0", runtime=runtime)), 4)
    assert bench.pool.due.job_logs is None
    bench.step(*(NoticeHandled(notice.id) for notice in bench.of_kind(Notice)[:2]))
    assert bench.pool.due.job_logs == 3


@pytest.mark.parametrize(
    ("lines", "more", "rows"),
    [
        ("a[-P1] => a => b", "", ["7/a"]),
        ("a[-P1] => a\na[-P3] => b", "", ["5/a", "6/a", "7/a"]),
        ("a[-P1] & setup[^] => a => b", "R1 = setup & other", ["1/setup", "7/a"]),
        ("a[-P1] => a => b", "P5 = c\n[[special tasks]]\nsequential = c", ["6/c", "7/a"]),
    ],
)
def test_only_the_rows_that_the_graph_reaches_stay_and_the_run_completes(lines, more, rows):
    bench = run_to(Bench(kept("history = P0", lines, more=more)), 8)
    assert bench.pool.due.history == 8
    assert rows_before(bench, 8) == rows
    bench.restart()
    run_to(bench, 99)
    whole = Bench(kept("", lines, more=more))
    whole.finish()
    assert (bench.pool.ending.kind, bench.ran) == ("completed", whole.ran)


@pytest.mark.parametrize(
    ("lines", "more", "source", "rows", "lists"),
    [
        ("a => x<p> => b", "", "a", [], []),
        ("a => x<p>\nx<p>[-P1] => x<p>", "", "a", ["4/a", "4/x<p>", "4/x_k", "4/x_m"], [4]),
        ("a => x<p>\nx<p>[-P1] => b", "", "a", ["4/a", "4/x_k", "4/x_m"], [4]),
        ("a[^] => x<p> => b", "R1 = a", "a[^]", ["1/a"], [1]),
    ],
)
def test_only_the_lists_and_items_that_the_graph_reaches_stay(lines, more, source, rows, lists):
    def play(bench, point):
        while early := sorted(job for job in bench.live if int(job[0]) < point):
            if "/a/" in early[0]:
                bench.produce(early[0], p=b"k\nm\n")
            else:
                bench.succeed(early[0])
            bench.step(DropHistory(bench.pool.due.history or 0))
        return bench

    def start(settings):
        return Bench(
            kept(settings, lines, more=more, final=8) + f"[task parameters]\n[[p]]\nfrom = {source}"
        )

    bench = play(start("history = P0"), 5)
    assert bench.pool.due.history == 5
    assert sorted(rows_before(bench, 5)) == rows
    assert [point for point in range(5) if bench.store.lists_at(point)] == lists
    bench.restart()
    assert (play(bench, 9).pool.ending.kind, bench.ran) == ("completed", play(start(""), 9).ran)


def test_a_monthly_offset_keeps_every_day_that_it_leads_to():
    bench = Bench(
        "[[housekeeping]]\nhistory = P0D\n[scheduling]\ninitial cycle point = 20300101\n"
        "final cycle point = 20300501\nrunahead limit = P0\n[[graph]]\n"
        "P1D = a[-P1D] => a\nP1D = a[-P1M] => b\n"
    )
    while not bench.pool.ending:
        bench.succeed(*bench.live)
        bench.step(DropHistory(bench.pool.due.history or 0))
    assert bench.pool.ending.kind == "completed"
    assert len(bench.ran) == 2 * 121
    left = [row for point in bench.store.tasks for row in bench.store.tasks_at(point)]
    assert min(row.cycle for row in left) == "20300401T0000Z"


def test_cycles_that_future_triggers_can_yet_spawn_in_are_not_due():
    lines = "a[-P1] => a\na[+P1] => b\nb[+P1] => c"
    bench = run_to(Bench(kept("history = P0", lines)), 7)
    assert (min(bench.states), bench.pool.due.history) == ("7/a", 5)
    run_to(bench, 99)
    assert {f"{point}/c/01" for point in range(1, 11)} <= set(bench.ran)


@pytest.mark.parametrize("command", [Trigger, Set, Remove, Hold])
def test_commands_are_refused_by_name_before_the_pruned_to_point(command):
    bench = run_to(Bench(kept(ALL)), 7)
    ran = bench.ran
    reply = bench.ask(command(("4/a",)))
    hint = "cycle 4 has been pruned: the run's history begins at 5"
    assert (reply.unmatched, reply.changed, bench.ran) == ((("4/a", hint),), (), ran)


def test_a_range_that_begins_before_the_pruned_to_point_is_refused_whole():
    bench = run_to(Bench(kept(ALL)), 7)
    reply = bench.ask(Trigger(("3..6/a",)))
    assert reply.changed == () and "the run's history begins at 5" in reply.unmatched[0][1]


def test_a_cycle_whose_files_are_due_runs_again_with_a_new_number_and_is_no_longer_due():
    bench = run_to(Bench(kept(ALL)), 7)
    assert bench.ask(Trigger(("5/a",))).data["jobs"] == ["5/a/02"]
    assert bench.pool.due == Due(job_logs=4, work=5, history=5)


def test_a_flow_that_leads_back_past_the_point_says_so_and_uses_no_number_again():
    bench = run_to(Bench(kept("history = P0", "a[-P1] => a\na[+P1] => b")), 7)
    bench.ask(Trigger(("6/a",), ("new",)))
    bench.succeed("6/a")
    [exception] = bench.contexts("exception")
    assert exception["type"] == "pruned"
    assert exception["note"].startswith("5/b: it is not spawned, since cycle 5 has been pruned")
    assert "5/b" not in bench.states


def test_a_late_report_of_a_dropped_job_brings_no_row_back():
    bench = run_to(Bench(kept(ALL)), 7)
    written = bench.store.rows_written
    bench.step(Exited(JobId("1", "a", 1), 99, bench.now, 3))
    assert bench.store.rows_written == written


def test_a_reload_that_needs_dropped_history_is_refused_and_one_that_does_not_is_applied():
    bench = run_to(Bench(kept(ALL)), 7)
    refused = bench.reload(kept(ALL, "a[-P1] => a\na[-P4] => b"))
    assert "waits for 3/a, and the run's history is pruned to 5" in refused.error
    assert not bench.reload(kept(ALL, "a[-P1] => a\na[-P3] => b")).error
    assert "7/b/01" in run_to(bench, 8).ran


def test_a_drop_in_the_step_of_a_reload_keeps_what_the_new_graph_needs():
    bench = Bench(kept(ALL))
    bench.succeed("1/a")
    for point in range(2, 7):
        bench.succeed(f"{point}/a")
    reload = Reload(define(kept(ALL, "a[-P1] => a\na[-P4] => b")))
    bench.step(DropHistory(5), bench.request(reload))
    assert {"3/a", "4/a"} <= set(rows_before(bench, 5))


def test_prune_names_the_finished_cycles_and_no_others():
    bench = run_to(Bench(kept("", "a").replace("limit = P1", "limit = P3")), 3)
    bench.fail("3/a")
    bench.succeed("4/a", "6/a")
    assert bench.ask(Prune("9")).data == {"finished_before": 3, "also_finished": [4, 6]}
    assert bench.ask(Prune("2")).data == {"finished_before": 2, "also_finished": []}
    assert "soon" in bench.ask(Prune("soon")).error


def test_prune_names_a_finished_cycle_that_has_items():
    text = kept("", "a => x<p>").replace("limit = P1", "limit = P3")
    bench = Bench(f"{text}[task parameters]\n[[p]]\nfrom = a")
    for point, keys in ((2, b"k\nm\n"), (3, b"k\nm\n"), (4, b"")):
        bench.produce(f"{point}/a", p=keys)
    bench.succeed("2/x_k", "2/x_m", "3/x_k")
    assert bench.ask(Prune("9")).data == {"finished_before": 1, "also_finished": [2, 4]}


@pytest.mark.parametrize(
    ("setting", "words"),
    [("work = P2D", "P2D"), ("history = -P2", "is negative"), ("job log = P1", "job logs")],
)
def test_a_bad_setting_is_refused_at_its_line(setting, words):
    with pytest.raises(WeirError, match=words) as refusal:
        define(kept(setting))
    assert f"4 | {setting}" in str(refusal.value)


def test_an_interval_longer_than_the_calendar_keeps_all():
    bench = Bench(
        "[[housekeeping]]\nhistory = P9000Y\n[scheduling]\ninitial cycle point = 2030\n"
        "final cycle point = 2033\n[[graph]]\nP1Y = a[-P1Y] => a\n"
    )
    bench.finish()
    assert (bench.pool.ending.kind, bench.pool.due) == ("completed", Due())


@pytest.mark.parametrize("by_broadcast", [False, True])
@pytest.mark.parametrize(
    ("path", "kept"),
    [
        ("$CYLC_WORKFLOW_INITIAL_CYCLE_POINT/state", ["1"]),
        ("${CYLC_WORKFLOW_INITIAL_CYCLE_POINT}", ["1"]),
        ("./2/state", ["2"]),
        ("%(m)s/state", ["2", "3"]),
        ("$CYLC_TASK_PARAM_m/state", ["2", "3"]),
        ("$CYLC_TASK_CYCLE_POINT/%(m)s", []),
    ],
)
def test_a_work_folder_that_all_cycles_use_stays_however_it_is_written(path, kept, by_broadcast):
    runtime = "[[a<m>]]" + ("" if by_broadcast else f"\nwork sub-directory = {path}")
    bench = Bench(f"{cycling('x => a<m>', runtime)}\n[task parameters]\nm = 2..3")
    if by_broadcast:
        assert not bench.ask(SetBroadcast(settings=(("work sub-directory", path),))).error
    assert sorted(bench.pool.shared_work_folders() & set("1234")) == kept


def test_a_shared_work_folder_stays_until_the_job_that_was_sent_there_has_ended():
    bench = Bench(cycling("a[-P1] => a", "[[a]]\nwork sub-directory = 1/state"))
    bench.succeed("1/a")
    bench.reload(cycling("a[-P1] => a"))
    bench.restart()
    assert bench.pool.shared_work_folders() == {"1"}
    bench.succeed("2/a")
    assert bench.pool.shared_work_folders() == set()
