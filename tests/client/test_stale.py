"""The command that runs stale tasks again."""

from tests.support.pool import Bench, cycling, define, listed
from workflow.client.stale import by_template, rerun_command


def test_no_range_is_longer_than_a_command_accepts():
    edited = define(cycling("a", final=20_000))
    command = rerun_command("flow", edited, [(point, "a") for point in range(1, 10_004)])
    assert command == "weir trigger --downstream flow //1..10000/a //10001..10003/a"


def test_a_template_stands_for_its_items_only_where_all_are_stale():
    run = Bench(listed(cycling("a => x<p>")))
    for task in ("1/a", "2/a"):
        run.produce(task, p="k l")
    stale, edited = [(1, "x_k"), (1, "x_l"), (2, "x_k")], run.pool.definition
    command = rerun_command("flow", edited, by_template(run.store, edited, stale))
    assert command == "weir trigger --downstream flow '//1/x<p>' //2/x_k"
