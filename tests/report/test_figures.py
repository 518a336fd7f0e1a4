"""The report's figures, from runs of the pure pool whose every time is known."""

import pytest

from tests.support.pool import Bench, cycling, graph
from workflow.base.commands import Set
from workflow.pool.model.messages import CallXtrigger, XtriggerReturned
from workflow.pool.model.timetables import Timetables
from workflow.report.critical import critical_path
from workflow.report.markup import data_block, tag
from workflow.report.timings import timings_from
from workflow.report.totals import load, totals
from workflow.store.item_links import ItemLinks


class Stored:
    """A Bench, read as a database is."""

    links = ItemLinks(None)
    timetables = Timetables

    def __init__(self, run, now=None):
        self._run = run
        horizon = now or run.store.events[-1].timestamp
        self.timings = timings_from(run.store.events, run.store.jobs.values(), horizon)

    def up_to(self, point, count=1):
        return [self.timings]

    def in_force(self, when):
        return self._run.pool.definition


def work(run, task, seconds, queued=0):
    run.wait(queued)
    run.start(task)
    run.wait(seconds)
    run.succeed(task)


def path_of(run):
    """Each job, with its other waits and its time held back, submitted and running."""
    stored, start = Stored(run), run.store.events[0].timestamp
    last = max(stored.timings.jobs.values(), key=lambda job: (job.ended, job.prepared_seq))
    steps = [*critical_path(stored, stored, start, last)][::-1]
    assert sum(sum(step[3:]) for step in steps) == last.ended - start
    return [(step.job, *step[3:]) for step in steps]


def test_the_path_goes_through_the_input_that_came_last():
    run = Bench(graph("a & b => c"))
    run.start("1/b")
    work(run, "1/a", 10)
    run.wait(20)
    run.succeed("1/b")
    work(run, "1/c", 5, queued=2)
    assert path_of(run) == [("1/b/01", 0, 0, 0, 30), ("1/c/01", 0, 0, 2, 5)]


def test_of_alternatives_it_goes_through_the_one_that_came_first():
    run = Bench(graph("a | b => c"))
    work(run, "1/a", 10)
    work(run, "1/b", 1)
    work(run, "1/c", 5)
    assert [step[0] for step in path_of(run)] == ["1/a/01", "1/c/01"]


def test_a_job_counts_only_until_the_output_that_was_waited_for():
    run = Bench(graph("a:x => b", "[[a]]\n[[[outputs]]]\nx = half"))
    run.start("1/a")
    run.wait(4)
    run.say("1/a", "half")
    run.start("1/b")
    work(run, "1/a", 4)
    work(run, "1/b", 10)
    assert path_of(run) == [("1/a/01", 0, 0, 0, 4), ("1/b/01", 0, 0, 0, 14)]


def test_retries_and_the_wait_for_an_operator_are_on_the_path():
    run = Bench(graph("a => b", "[[a]]\nexecution retry delays = PT1M"))
    for _ in range(2):
        run.start("1/a")
        run.wait(3)
        run.fail("1/a")
        run.wait(60)
    run.ask(Set(("1/a",)))
    work(run, "1/b", 1)
    assert path_of(run) == [
        ("1/a/01", 0, 0, 0, 3),
        ("1/a/02", 60, 60, 0, 3),
        ("1/b/01", 0, 0, 0, 1),
    ]


def test_the_runahead_limit_links_cycles_that_the_graph_does_not():
    run = Bench(cycling("a", scheduling="runahead limit = P0"))
    for point in (1, 2, 3):
        work(run, f"{point}/a", 10)
    assert path_of(run) == [(f"{point}/a/01", 0, 0, 0, 10) for point in (1, 2, 3)]


def test_waiting_is_split_between_weirs_queue_and_the_batch_systems():
    run = Bench(graph("a & b", scheduling="[[queues]]\n[[[default]]]\nlimit = 1"))
    work(run, "1/a", 10, queued=5)
    work(run, "1/b", 20, queued=1)
    [total] = totals(("all", job) for job in Stored(run).timings.jobs.values())
    assert (total.held, total.submitted, total.running, total.longest) == (15, 6, 30, 20)


def test_a_live_job_lasts_until_now_and_a_wrong_clock_makes_no_negative_time():
    run = Bench(graph("a"))
    run.now -= 500
    run.start("1/a")
    run.now += 500
    run.accept("1/a")
    [job] = Stored(run, run.now + 7).timings.jobs.values()
    assert (job.started - job.prepared, job.ended - job.started) == (0, 7)


def test_load_is_the_mean_over_each_part():
    assert load([(0, 10), (1, 3), (7.5, 7.5)], 0, 10, 5) == pytest.approx([1.5, 1.5, 1, 1, 1])
    assert load([(3, 3)], 3, 3, 2) == [0, 0]


def test_text_stays_text():
    assert tag("p", "<b>\x1b\udcff", title='"x') == '<p title="&quot;x">&lt;b&gt;\\x1b\\udcff</p>'
    assert data_block("d", ["</script><!--"]).count("<") == 2


def waiting_for(xtrigger, now):
    text = cycling("@x => a", scheduling=f"runahead limit = P0\n[[xtriggers]]\nx = {xtrigger}")
    text = text.replace("cycling mode = integer\nfinal cycle point = 3", HOURS)
    return Bench("[scheduler]\nUTC mode = True\n" + text.replace("P1 =", "PT1H ="), now=now)


HOURS = "initial cycle point = 19700101T00Z\nfinal cycle point = 19700101T02Z"
TASKS = [f"19700101T0{hour}00Z/a" for hour in range(3)]


def test_the_path_goes_on_through_a_clock_that_delayed_nothing_and_ends_at_one_that_did():
    for now, length in ((86_400.0, 3), (0.0, 1)):
        run = waiting_for("wall_clock()", now)
        for task in TASKS:
            run.wait(0 if run.live else 3_600 - run.now % 3_600)
            work(run, task, 10)
        assert [step[0] for step in path_of(run)] == [f"{task}/01" for task in TASKS[-length:]]


@pytest.mark.parametrize(("seconds", "length"), [(1, 3), (600, 1)])
def test_the_same_holds_for_a_function(seconds, length):
    run = waiting_for("echo(point=%(point)s, succeed=True):PT1M", 0.0)
    for task in TASKS:
        run.wait(seconds)
        run.step(XtriggerReturned(run.of_kind(CallXtrigger)[-1].signature, True))
        work(run, task, 10)
    assert len(path_of(run)) == length
