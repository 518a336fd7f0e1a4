"""Cost follows what changed. These tests count; none of them times."""

import sys

from platforms.model import Exited
from tests.support.pool import Bench, cycling, graph
from workflow.base.commands import ExternalTrigger, Pause, Resume, SetBroadcast
from workflow.definition import overrides
from workflow.definition.build import definition_from_text
from workflow.pool import settle
from workflow.pool.model.history import IDLE_CYCLES_KEPT
from workflow.pool.model.messages import Reload, StartOptions, XtriggerReturned
from workflow.pool.model.names import MOST_SHARED
from workflow.pool.model.record import Record
from workflow.pool.pool import Pool

NO_LIMIT = "[[queues]]\n[[[default]]]\nlimit = 0"
# A little above what they are, so that added work is a decision.
CALLS_A_TASK = 265
CALLS_A_RELOADED_TASK = 56


def mesh(members, mode="skip"):
    runtime = f"""
        [[root]]
            run mode = {mode}
        [[A, B]]
        [[a<i>]]
            inherit = A
        [[b<i>]]
            inherit = B
    """
    return f"[task parameters]\ni = 1..{members}\n" + graph("A:succeed-all => B", runtime, NO_LIMIT)


def calls_made(action):
    count = 0

    def profile(frame, event, argument):
        nonlocal count
        count += event == "call"

    sys.setprofile(profile)
    try:
        action()
    finally:
        sys.setprofile(None)
    return count


def test_a_family_trigger_costs_n_plus_m():
    def cost(members):
        run = Bench(mesh(members), options=StartOptions(paused=True))
        pool = Pool(run.pool.definition, run.context, type(run.store)())
        return calls_made(lambda: pool.start(StartOptions(), 0.0)), Bench(mesh(members)).store

    (small, small_store), (large, large_store) = cost(50), cost(500)
    assert large < 11 * small
    assert large_store.rows_written < 11 * small_store.rows_written


def test_a_report_costs_the_same_in_a_pool_of_any_size():
    def cost(members):
        run = Bench(mesh(members, "live"))
        first, second = run.live[:2]
        run.succeed(first)
        report = Exited(run.job(second), 1, run.now, 0)
        return calls_made(lambda: run.pool.handle([report], run.now))

    cost(5)
    assert cost(1000) == cost(10)


def test_a_large_release_takes_several_steps_and_survives_a_crash_between_them(monkeypatch):
    monkeypatch.setattr(settle, "BUDGET", 10)
    text = "[task parameters]\ni = 1..100\n" + graph("go => b<i>", scheduling=NO_LIMIT)
    run = Bench(text)
    done = Exited(run.job("1/go"), 1, run.now, 0)
    step = run.pool.handle([done, run.request(Pause())], run.now)
    run.store.commit(step.changes)
    assert [effect.request for effect in step.effects] == ["r1"]
    assert len(run.states) < 100
    run.restart()
    assert len(run.states) == 100


def test_a_long_run_keeps_few_cycles_in_memory_and_restores_few_rows():
    run = Bench(cycling("a[-P1] => a => b", "[[root]]\nrun mode = skip", final=300))
    run.step()
    assert len(run.ran) == 600
    assert len(run.pool.parts.history.loaded()) <= IDLE_CYCLES_KEPT
    assert len(run.store.stored().facts) < 5


def test_a_skipped_task_takes_few_calls():
    def cost(members):
        run = Bench(mesh(members), options=StartOptions(paused=True))
        pool = Pool(run.pool.definition, run.context, type(run.store)())
        return calls_made(lambda: pool.start(StartOptions(), 0.0))

    cost(5)
    assert (cost(200) - cost(100)) / 200 < CALLS_A_TASK


def test_a_reload_takes_few_calls_for_each_changed_task():
    def cost(members):
        run = Bench(mesh(members), options=StartOptions(paused=True))
        edited = definition_from_text(mesh(members, "live"), site=run.pool.definition.site)
        request = run.request(Reload(edited))
        return calls_made(lambda: run.pool.handle([request], run.now))

    assert (cost(200) - cost(100)) / 100 < CALLS_A_RELOADED_TASK


def test_the_settings_of_a_broadcast_are_applied_together_and_once_for_tasks_alike(monkeypatch):
    """Each application copies the environment, which counting all calls would not show."""
    run, made = Bench(mesh(20, "live"), options=StartOptions(paused=True)), []
    run.ask(SetBroadcast(tuple(("environment", f"X{n}", "1") for n in range(100))))
    apply = overrides.overridden
    monkeypatch.setattr(overrides, "overridden", lambda *given: made.append(1) or apply(*given))
    run.ask(Resume())
    assert [len(spec.environment) for spec in run.specs.values()] == [100] * 20
    assert len(made) == 1


def test_many_outputs_and_xtriggers_of_a_task_grow_in_place_and_are_stored_in_order():
    count = 2 * MOST_SHARED
    outputs = "".join(f"x{n} = file {n}\n" for n in range(count))
    declared = "".join(f"x{n} = echo({n}, succeed=True)\n" for n in range(count + 1))
    lines = "".join(f"@x{n} => b\n" for n in range(count + 1))
    run = Bench(
        graph(f"{lines}a", f"[[a]]\n[[[outputs]]]\n{outputs}", f"[[xtriggers]]\n{declared}")
    )
    run.start("1/a")
    sets = []
    for n in range(count):
        run.say("1/a", f"file {n}")
        run.step(XtriggerReturned(f"echo({n}, succeed=True)", True, {}))
        sets += run.task("1/a").outputs, run.task("1/b").satisfied
    assert len(set(map(id, sets[2 * MOST_SHARED :]))) == 2
    expected = ["started", "submitted", *sorted(f"x{n}" for n in range(count))]
    assert run.store.tasks[1]["a"].outputs.split() == expected
    run.restart()
    assert (run.task("1/a").outputs, run.task("1/b").satisfied) == tuple(sets[-2:])


def test_an_earlier_run_keeps_its_many_outputs_as_they_were():
    record = Record(1, "1", "a", frozenset({1}))
    for n in range(2 * MOST_SHARED):
        record.add_output(f"x{n}", 1, 0)
    past, copy = record.as_past_run(), Record(1, "1", "a", record.flows)
    copy.copy_run(record)
    record.add_output("more", 2, 0)
    assert past.outputs == copy.outputs == record.outputs - {"more"}


AWAITS_EVENTS = cycling("a => b", "", '[[special tasks]]\nexternal-trigger = b("come")')


def event_ids(run):
    jobs = sorted(job for job in run.specs if job.task == "b")
    return [dict(run.specs[job].environment)["CYLC_EXT_TRIGGER_ID"] for job in jobs]


def test_a_kept_external_event_is_written_once_and_taken_in_its_turn():
    run, written = Bench(AWAITS_EVENTS), []
    commit = run.store.commit
    run.store.commit = lambda changes: written.extend(changes.facts) or commit(changes)
    for n in range(9, 30):
        run.ask(ExternalTrigger("come", str(n)))
    assert sum(fact.value.count("come") for fact in written) == 21
    for cycle in "123":
        run.restart()
        run.succeed(f"{cycle}/a")
    assert event_ids(run) == ["9", "10", "11"]


def test_the_one_list_of_external_events_that_release_0_1_0_kept_is_still_taken():
    run = Bench(AWAITS_EVENTS)
    run.store.facts["run", "external_events"] = '[["come","old"],["go","no"],["come","older"]]'
    run.restart()
    run.ask(ExternalTrigger("come", "new"))
    run.restart()
    run.succeed("1/a", "2/a", "3/a")
    assert event_ids(run) == ["old", "older", "new"]
