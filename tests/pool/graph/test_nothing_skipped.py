"""A run that completes has run every task that its graph calls for."""

import random

import pytest

from platforms.model import Exited
from tests.support.pool import Bench, cycling
from workflow.base.commands import Remove, Trigger
from workflow.cycling.model import points_of
from workflow.pool import settle


def dated(lines, initial, final, scheduling="", scheduler=""):
    return f"""{scheduler}
        [scheduling]
        initial cycle point = {initial}
        final cycle point = {final}
        {scheduling}
        [[graph]]
        {lines}
        [runtime]
        [[root]]
        run mode = skip
    """


def cycles_of(run, name):
    return [job.split("/")[0] for job in run.ran if job.split("/")[1] == name]


def test_the_end_of_a_short_month_spawns_every_day_that_looks_back_to_it():
    lines = "P1D = obs\nR/20300327/P1D = obs[-P1M] => compare"
    run = Bench(dated(lines, 20300226, 20300402, scheduler="cycle point format = %Y%m%d"))
    days = ["0327", "0328", "0329", "0330", "0331", "0401", "0402"]
    assert cycles_of(run, "compare") == [f"2030{day}" for day in days]


def test_a_truncated_offset_spawns_every_point_that_it_rounds_up():
    run = Bench(dated("P1D = daily\nPT12H = daily[T00] => half", "20300101T00", "20300103T00"))
    assert len(cycles_of(run, "half")) == 5
    assert run.pool.ending.kind == "completed"


def test_a_month_offset_can_lead_to_before_the_start_again():
    run = Bench(dated("PT12H = a[-P1M] => b\nPT12H = a", "20300228T12", "20300402T00"))
    assert cycles_of(run, "b") == cycles_of(run, "a")


@pytest.mark.parametrize("seed", range(40))
def test_uneven_offsets_spawn_what_trying_every_point_finds(seed):
    chance = random.Random(seed)
    offsets = ("-P1M", "+P1M", "-P1M-P1D", "+P1D-P1M", "-P1Y", "T00", "T00-P1D", "W-1T00", "01T00")
    first, second = chance.choices(offsets, k=2)
    steps = chance.choices(("P1D", "PT12H", "P2D"), k=3)
    lines = f"{steps[0]} = a\n{steps[1]} = a[{first}] => b\n{steps[2]} = b[{second}] => c"
    mode = f"cycling mode = {chance.choice(('gregorian', '360day', '365day', '366day'))}"
    zone = f"cycle point time zone = {chance.choice(('Z', '+13', '-0530'))}"
    initial = chance.choice(("20240127T00", "20230228T12", "20240227T00"))
    run = Bench(dated(lines, initial, "+P40D", mode, zone))
    definition = run.pool.definition
    start = definition.initial_point
    ran = set(points_of(definition.tasks["a"].sequences[0], start))
    for name in "bc":
        (dependency,) = definition.tasks[name].dependencies
        upstream = dependency.condition.offset.upstream
        points = points_of(dependency.sequence, start)
        ran = {point for point in points if upstream(point) < start or upstream(point) in ran}
        assert cycles_of(run, name) == sorted(map(definition.cycling.format_point, ran)), lines
    assert run.pool.ending.kind == "completed"


def test_the_many_children_of_one_output_are_spawned_in_steps_that_outlast_a_crash(monkeypatch):
    monkeypatch.setattr(settle, "BUDGET", 10)
    text = dated("R1/$ = a\nPT1H = a[T00] => b", "20300101T01", "20300102T00")
    run = Bench(text + "[[a]]\nrun mode = live")
    success = Exited(run.job("20300102T0000Z/a"), 1, run.now, 0)
    run.store.commit(run.pool.handle([success], run.now).changes)
    assert len(run.states) == 10
    run.restart()
    assert len(cycles_of(run, "b")) == 24


@pytest.mark.parametrize("step", ["PT1H", "PT30M", "PT10M"])
def test_a_task_with_no_parents_once_a_day_runs_every_day(step):
    lines = f"{step} = check & model\n{step} ! T0000 = check:new? => model"
    text = dated(lines, "20000101T00", "20000103T00") + "[[check]]\n[[[outputs]]]\nnew = new data"
    assert len(cycles_of(Bench(text), "model")) == 3


def test_a_task_with_no_parents_is_found_after_a_billion_points_with_one():
    text = cycling("b", final=10**9 + 1).replace("[runtime]", f"R{10**9}/1/P1 = a => b\n[runtime]")
    assert f"{10**9 + 1}/b" in Bench(text).states


def many_cycles(lines, final):
    runtime = "[[root]]\nrun mode = skip\n[[gate]]\nrun mode = live"
    text = cycling(lines, runtime, f"runahead limit = P{final}", final)
    return text.replace("[runtime]", "R1 = gate\n[runtime]")


def test_a_reload_spawns_a_new_task_in_every_active_cycle():
    run = Bench(many_cycles("gate[^] & a => z", 1100))
    run.reload(many_cycles("gate[^] & a => z\na => b", 1100))
    assert len(cycles_of(run, "b")) == 1100


def test_a_reload_spawns_a_new_task_in_cycles_that_ran_ahead_and_finished():
    run = Bench(many_cycles("a", 40))
    run.restart()
    run.reload(many_cycles("a => b", 40))
    assert len(cycles_of(run, "b")) == 40


def test_a_reload_fills_in_the_new_points_between_those_that_have_run():
    run = Bench(many_cycles("a", 9).replace("P1 =", "P2 ="))
    run.reload(many_cycles("a", 9))
    assert cycles_of(run, "a") == list("123456789")


@pytest.mark.parametrize("how", ["running", "failed", "queued"])
def test_a_task_triggered_by_mistake_and_removed_runs_when_its_last_parent_comes(how):
    queue = "[[queues]]\n[[[q]]]\nlimit = 1\nmembers = c, other" if how == "queued" else ""
    run = Bench(cycling("a & b => c\nother", scheduling=queue, final=1))
    run.succeed("1/a")
    run.ask(Trigger(("1/c",)))
    if how == "failed":
        run.fail("1/c")
    run.ask(Remove(("1/c",)))
    if how == "running":
        run.fail("1/c", 143, "TERM")
    run.restart()
    run.succeed("1/b", "1/other")
    assert run.states == {"1/c": "preparing"}
