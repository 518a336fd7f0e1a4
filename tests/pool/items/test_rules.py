"""The rules of docs/items.md, on the pure pool."""

import pytest

from platforms.model import Exited, ListFile
from tests.support.pool import Bench, cycling, graph, listed
from tests.support.why import chain, root, take_advice, why, why_stopped
from workflow.base import commands
from workflow.base.queries import ShowQuery
from workflow.pool import settle
from workflow.pool.model.messages import StartOptions

FAN = "a => x<p> => b"


def fan(lines=FAN, runtime="", settings="", **options):
    return Bench(listed(graph(lines, runtime), settings=settings), **options)


def given(run, task):
    return run.specs[run.job(task)].given_lists["p"]


def trigger(run, *tasks, flow=()):
    reply = run.ask(commands.Trigger(tasks, flow))
    assert not reply.error and not reply.unmatched


def give(run, text, task="1/a"):
    return run.ask(commands.Set((task,), items=(("", text),)))


def test_each_key_has_a_task_and_the_gather_waits_for_all():
    run = fan()
    assert run.specs[run.job("1/a")].makes_lists == ("p",)
    run.produce("1/a", p=b"bert\t$(one) 'two'\tthree\nalma\n")
    assert run.live == ["1/x_alma/01", "1/x_bert/01"]
    variables = run.specs[run.job("1/x_bert")].variables
    assert variables["CYLC_TASK_PARAM_p"] == "bert"
    assert variables["WEIR_ITEM_p"] == "$(one) 'two'\tthree"
    run.succeed("1/x_alma")
    assert run.live == ["1/x_bert/01"]
    run.succeed("1/x_bert")
    assert given(run, "1/b") == "bert\t$(one) 'two'\tthree\nalma\n"
    run.finish()
    assert run.pool.ending.kind == "completed"


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbfalma\t1\r\nbert\r\n",
        b"alma\t1\rbert\r",
        b"\n  alma \t1\n\n\t\nbert  ",
        "alma\t1\nbert\N{NO-BREAK SPACE}\n\n".encode(),
    ],
)
def test_a_list_as_people_save_it_reads_like_a_clean_one(data):
    run = fan()
    run.produce("1/a", p=data)
    run.succeed("1/x_alma", "1/x_bert")
    assert given(run, "1/b") == "alma\t1\nbert\n"


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (None, 'the job wrote no file "$WEIR_ITEMS_p"'),
        (b"alma\nbad key\n", 'line 2: "bad key" cannot be a key'),
        ("be\u0301rta".encode(), "cannot be a key, since it has U+0301 COMBINING ACUTE ACCENT;"),
        (b"../up\n", 'line 1: "../up" cannot be a key'),
        (b"\x1b[2J\n", r'line 1: "\x1b[2J" cannot be a key'),
        (b"\tvalue\n", 'line 1: "" cannot be a key'),
        (b"alma\n\nalma\t2\n", 'line 3: the key "alma" is also on line 1'),
        (b"alma\ntaken\n", 'line 2: the key "taken" gives the name "x_taken", which another'),
        (b"k1\nk2\nk3\nk4\n", "line 4: there are more than 3 keys"),
        (b"alma\tcaf\xe9\n", "line 1: it is not UTF-8 text"),
        ("alma\n".encode("utf-16"), "line 1: it is not UTF-8 text"),
        (b"k" * 300, "use at most 255 bytes"),
        (b"alma\t" + b"v" * 100_001, "line 1: its value is over the limit of 100,000 bytes"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_list_fails_the_producer_with_its_line(data, words):
    run = fan(f"{FAN}\nb => x_taken", settings="limit = 3")
    run.produce("1/a", **({} if data is None else {"p": data}))
    assert run.states == {"1/a": "failed"}
    (finish,) = run.contexts("finish", "1/a")
    assert finish["cause"] == "items"
    assert words in root(why(run))
    assert not run.store.lists


def test_a_file_that_could_not_be_had_whole_is_no_list():
    run = fan()
    run.step(Exited(run.job("1/a"), 1, run.now, 0, lists=(ListFile("p", problem="cut short"),)))
    assert run.states == {"1/a": "failed"}
    assert "cut short" in root(why(run))


def test_two_templates_may_not_give_one_name():
    run = fan("a => x<p> & x_y<p>")
    run.produce("1/a", p="y_k k")
    assert 'gives the name "x_y_k"' in root(why(run))


def test_only_the_successful_job_of_a_producer_that_retries_counts():
    run = fan(runtime="[[a]]\nexecution retry delays = PT0S")
    run.produce("1/a", p="old old")
    run.produce("1/a/02", p="new")
    assert run.live == ["1/x_new/01"]


def test_an_empty_list_runs_no_item_and_the_gather_still_comes_in_its_turn():
    run = fan("a & slow => x<p> => y<p> => b")
    assert run.live == ["1/a/01", "1/slow/01"]
    run.produce("1/a", p="")
    assert run.live == ["1/slow/01"]
    run.succeed("1/slow")
    assert given(run, "1/b") == ""
    run.finish()
    assert run.ran == ["1/a/01", "1/b/01", "1/slow/01"]
    assert run.pool.ending.kind == "completed"


def test_a_gather_with_another_way_needs_no_list():
    run = fan("a? => x<p>\nx<p> | a:fail? => b")
    run.fail("1/a")
    assert run.live == ["1/b/01"]


@pytest.mark.parametrize("budget", [1, 2000])
def test_a_crash_at_any_step_of_the_expansion_loses_no_item(monkeypatch, budget):
    monkeypatch.setattr(settle, "BUDGET", budget)
    for steps in range(8):
        run = fan()
        files = (ListFile("p", b"k1\nk2\nk3\n"),)
        stimuli = [Exited(run.job("1/a"), 1, run.now, 0, lists=files)]
        for _ in range(steps + 1):
            run.store.commit(run.pool.handle(stimuli, run.now).changes)
            stimuli = []
        run.restart()
        assert run.live == [f"1/x_k{number}/01" for number in (1, 2, 3)]


def test_a_reload_keeps_the_list_and_applies_to_each_items_next_job():
    runtime = "[[x<p>]]\nscript = {}\nexecution retry delays = PT0S"
    run = fan(runtime=runtime.format("old"))
    run.produce("1/a", p="alma bert")
    run.reload(listed(graph(f"{FAN}\nx<p> => y<p>", runtime.format("new"))))
    run.fail("1/x_alma")
    assert run.specs[run.job("1/x_alma/02")].scripts["script"] == "new"
    run.succeed("1/x_bert")
    assert run.live == ["1/x_alma/02", "1/y_bert/01"]


def test_a_reload_may_not_take_an_items_name():
    run = fan()
    run.produce("1/a", p="alma")
    assert '"x_alma"' in run.reload(listed(graph(f"{FAN}\nx_alma"))).error


def test_a_producer_that_runs_again_is_compared_by_key():
    run = fan()
    run.produce("1/a", p=b"kept\nchanged\t1\ndropped\nfailed\nslow\n")
    run.succeed("1/x_kept", "1/x_changed")
    run.fail("1/x_failed")
    trigger(run, "1/a")
    run.produce("1/a", p=b"new\nslow\nchanged\t2\nkept\n")
    assert run.live == ["1/x_changed/02", "1/x_dropped/01", "1/x_new/01", "1/x_slow/01"]
    assert run.states.keys() == {"1/x_changed", "1/x_new", "1/x_slow", "1/b"}
    run.succeed("1/x_changed", "1/x_new", "1/x_slow")
    assert given(run, "1/b") == "new\nslow\nchanged\t2\nkept\n"
    run.succeed("1/b")
    assert not run.pool.ending
    run.succeed("1/x_dropped")
    assert run.pool.ending.kind == "completed"


def test_a_changed_value_waits_for_the_job_that_has_the_old_one():
    run = fan()
    run.produce("1/a", p=b"alma\t1\n")
    give(run, "alma\t2\n")
    assert run.live == ["1/x_alma/01"]
    run.succeed("1/x_alma/01")
    assert run.live == ["1/x_alma/02"]
    assert run.specs[run.job("1/x_alma")].variables["WEIR_ITEM_p"] == "2"


def test_a_gather_that_has_not_started_waits_while_the_producer_runs_again():
    run = fan()
    run.produce("1/a", p="alma")
    trigger(run, "1/a")
    run.succeed("1/x_alma")
    assert run.live == ["1/a/02"]
    assert "has to make again" in why(run, "1/b")["reasons"][0]["message"]
    run.produce("1/a", p="alma")
    assert run.live == ["1/b/01"]


def test_an_items_retry_goes_ahead_though_a_new_list_puts_another_item_before_it():
    run = fan("a => x<p>\nx<p-1> => x<p>", "[[x<p>]]\nexecution retry delays = PT0S")
    run.produce("1/a", p=b"bert\n")
    give(run, "alma\nbert\n")
    run.fail("1/x_bert")
    assert run.live == ["1/x_alma/01", "1/x_bert/02"]


def test_a_gathers_retry_waits_for_the_items_of_a_new_list():
    run = fan(runtime="[[b]]\nexecution retry delays = PT1M")
    run.produce("1/a", p="alma")
    run.succeed("1/x_alma")
    run.fail("1/b")
    give(run, "alma\nbert\n")
    run.wait(61)
    assert run.live == ["1/x_bert/01"]
    run.succeed("1/x_bert")
    assert given(run, "1/b/02") == "alma\nbert\n"


def test_a_list_that_shrinks_to_what_has_succeeded_lets_the_gather_go():
    run = fan()
    run.produce("1/a", p="alma bert")
    run.succeed("1/x_alma")
    run.fail("1/x_bert")
    give(run, "alma")
    assert run.live == ["1/b/01"]


def test_a_new_flow_gets_a_list_of_its_own():
    run = fan(f"{FAN}\nstay")
    run.produce("1/a", p="alma bert")
    run.succeed("1/x_alma", "1/x_bert")
    run.succeed("1/b")
    trigger(run, "1/a", flow=("new",))
    run.produce("1/a", p="bert cleo")
    assert run.live == ["1/stay/01", "1/x_bert/02", "1/x_cleo/01"]
    run.succeed("1/x_bert", "1/x_cleo")
    assert given(run, "1/b/02") == "bert\ncleo\n"
    assert sorted(row.items for row in run.store.lists.values()) == ["alma\nbert\n", "bert\ncleo\n"]


def test_a_flow_that_starts_at_an_item_borrows_the_latest_list():
    run = fan("a => x<p> => y<p> => b\nstay")
    run.produce("1/a", p=b"alma\t1\n")
    for name in ("x_alma", "y_alma", "b"):
        run.succeed(f"1/{name}")
    trigger(run, "1/x_alma", flow=("new",))
    run.succeed("1/x_alma")
    assert run.specs[run.job("1/y_alma/02")].variables["WEIR_ITEM_p"] == "1"
    run.succeed("1/y_alma")
    assert given(run, "1/b/02") == "alma\t1\n"


def test_an_item_waits_for_the_last_cycles_list_and_then_for_its_own_key():
    run = Bench(listed(cycling("a => x<p>\nx<p>[-P1] => x<p>", final=2)))
    run.produce("2/a", p="old new")
    assert run.live == ["1/a/01"]
    run.produce("1/a", p="old gone")
    assert run.live == ["1/x_gone/01", "1/x_old/01", "2/x_new/01"]
    run.succeed("1/x_old")
    assert "2/x_old/01" in run.live


def test_neighbours_follow_the_order_of_the_list():
    run = fan("a => x<p>\nx<p-1> => x<p>")
    run.produce("1/a", p="cleo alma bert")
    for key in ("cleo", "alma", "bert"):
        assert run.live == [f"1/x_{key}/01"]
        run.succeed(f"1/x_{key}")


def test_one_list_serves_the_whole_run():
    run = Bench(listed(cycling("a[^] => x<p> => b").replace("P1 =", "R1 = a\nP1 ="), "a[^]"))
    run.produce("1/a", p="alma")
    run.finish()
    assert run.ran == ["1/a/01", *(f"{c}/{n}/01" for c in "123" for n in ("b", "x_alma"))]


def test_set_needs_a_list_or_keeps_the_one_there_is():
    run = fan()
    run.fail("1/a")
    assert "--items FILE" in run.ask(commands.Set(("1/a",))).error
    assert "line 2" in give(run, "alma\nalma\n").error
    assert run.states == {"1/a": "failed"}
    take_advice(run, why(run), 1)
    assert run.live == ["1/x_given/01"]
    trigger(run, "1/a")
    run.fail("1/a")
    run.ask(commands.Set(("1/a",)))
    run.succeed("1/x_given")
    assert given(run, "1/b") == "given\n"


def test_skip_mode_makes_an_empty_list_and_simulation_three_keys():
    assert fan(runtime="[[a]]\nrun mode = skip").live == ["1/b/01"]
    run = fan(mode="simulation")
    run.wait(1000)
    assert run.ran == ["1/a/01", "1/b/01", *(f"1/x_item{n}/01" for n in (1, 2, 3))]


def test_why_names_the_producer_and_then_the_keys_that_a_gather_lacks():
    run = fan()
    for task in ("1/b", "1/x_alma"):
        answer = why(run, task)
        assert (chain(answer)[0], chain(answer)[-1]) == (("items", task), ("active", "1/a"))
        assert "not known yet: 1/a makes it" in answer["reasons"][0]["message"]
    run.produce("1/a", p="alma bert cleo")
    run.succeed("1/x_bert")
    for answer in (why(run, "1/b"), why_stopped(run, "1/b")):
        messages = {each["kind"]: each["message"] for each in answer["reasons"]}
        assert "2 of 3 keys: alma and cleo" in messages["items"]


def test_families_queues_broadcasts_globs_and_fixed_parameters_apply_to_items():
    text = graph(
        "a => x<p,m>\nFAM:succeed-all => b",
        "[[FAM]]\n[[x<p,m>]]\ninherit = FAM",
        "[[queues]]\n[[[one]]]\nlimit = 1\nmembers = FAM",
    )
    run = Bench(listed(text) + "[task parameters]\nm = 1..2")
    run.ask(commands.SetBroadcast((("script", "all"),), namespaces=("FAM",)))
    run.ask(commands.SetBroadcast((("script", "one"),), namespaces=("x_bert_m2",)))
    run.ask(commands.Hold(("1/x_*",)))
    run.produce("1/a", p="alma bert")
    assert run.live == []
    run.ask(commands.Release(("1/x_bert*",)))
    assert len(run.live) == 1
    run.finish()
    scripts = {job.task: spec.scripts.get("script") for job, spec in run.specs.items()}
    assert scripts == {"a": None, "x_bert_m1": "all", "x_bert_m2": "one"}
    run.ask(commands.Release(("1/FAM",)))
    run.finish()
    assert run.ran[1] == "1/b/01"


def test_an_item_that_is_not_listed_cannot_be_triggered():
    run = fan()
    assert "not known yet" in run.ask(commands.Trigger(("1/x_alma",))).unmatched[0][1]
    run.produce("1/a", p="alma")
    assert 'has no key "alna"' in run.ask(commands.Trigger(("1/x_alna",))).unmatched[0][1]
    assert run.live == ["1/x_alma/01"]


def test_a_run_cannot_start_at_an_item():
    with pytest.raises(Exception, match="cannot start at 1/x_alma: the list"):
        fan(options=StartOptions(start_tasks=("1/x_alma",)))


def test_show_gives_a_gathers_inputs_by_their_own_names():
    run = fan()
    run.produce("1/a", p="alma bert")
    run.succeed("1/x_alma")
    assert "1/x_bert" in str(run.pool.query(ShowQuery(("1/b",)), run.now))


def test_rows_written_grow_in_step_with_the_list():
    def rows(count):
        run = Bench(listed(graph(FAN, scheduling="[[queues]]\n[[[default]]]\nlimit = 0")))
        run.produce("1/a", p=" ".join(f"k{number}" for number in range(count)))
        run.finish()
        return run.store.rows_written

    assert rows(500) < 10 * rows(50)


def test_an_item_triggered_ahead_of_its_list_leaves_if_the_list_that_its_point_takes_lacks_it():
    text = cycling("a[^] => x<p> => b", scheduling="runahead limit = P0")
    run = Bench(listed(text + "\n[scheduling]\n[[graph]]\nR1 = a", source="a[^]"))
    run.produce("1/a", p="old kept")
    run.ask(commands.Set(("1/a",), flows=("2",), items=(("p", "kept"),)))
    run.ask(commands.Set(("3/x_old",), flows=("1", "2"), prerequisites=("all",)))
    assert "3/x_old" in run.states
    run.ask(commands.Set(("3/x_kept",), flows=("1", "2")))
    assert "3/x_old" not in run.states
