"""The board's counts and bounds, and the outline's folds, filters and selection."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.tui import row
from workflow.client import Subject
from workflow.client.live.board import FINISHED_CYCLES, Board
from workflow.client.live.filtering import Filter
from workflow.client.live.outline import Outline

FAMILIES = {"m2": ("ALL", "ENS"), "m10": ("ALL", "ENS"), "post": ("ALL",)}


def outline_of(*rows):
    board = Board(FAMILIES)
    board.apply(rows)
    return board, Outline(lambda: board)


def ids(outline):
    return " ".join(node.subject.id for node in outline.lines)


def task(task_id):
    cycle, name = task_id.split("/")
    return Subject(cycle, name)


def test_cycles_families_and_tasks_are_in_natural_order():
    _, outline = outline_of(*map(row, ["10/a", "2/post", "2/m10", "2/a", "2/m2"]))
    assert ids(outline) == "* 2 2/ALL 2/ENS 2/m2 2/m10 2/post 2/a 10 10/a"


changes = st.builds(
    row,
    st.sampled_from([f"{cycle}/{name}" for cycle in range(6) for name in ("a", *FAMILIES)]),
    st.sampled_from(["waiting", "running", "failed", "succeeded"]),
    held=st.integers(0, 1),
)


@given(st.lists(st.lists(changes, max_size=6)), st.sampled_from(["", "m", ":failed", "ens :held"]))
def test_changes_give_the_same_counts_and_lines_as_starting_afresh(batches, text):
    board, outline = outline_of()
    outline.set_filter(Filter(text))
    for batch in batches:
        board.apply(batch)
        board.drop_old_cycles()
        tasks = list(board.root.all_tasks())
        expected = Counter(each.status for each in tasks)
        expected["held"] = sum(each.row.held for each in tasks)
        assert Counter(board.root.counts) == expected
        _, fresh = outline_of(*(each.row for each in tasks))
        fresh.set_filter(Filter(text))
        assert ids(outline) == ids(fresh)


@given(st.lists(changes, max_size=20))
def test_a_board_is_the_same_made_at_once_regrouped_or_row_by_row(rows):
    def contents(board):
        outline = Outline(lambda: board)
        outline.set_all_open(True)
        return [node.as_row() for node in outline.lines], {each.subject for each in board.failed}

    stepwise, _ = outline_of(*rows)
    assert contents(Board.of(FAMILIES, rows)) == contents(stepwise)
    assert contents(Board.of({}, rows).regrouped(FAMILIES)) == contents(stepwise)


def test_regrouping_keeps_the_order_in_which_tasks_failed():
    board, _ = outline_of(row("2/post", "failed"), row("1/a", "failed"))
    assert [each.subject.id for each in board.regrouped({}).failed] == ["2/post", "1/a"]


def test_viewers_share_a_row_until_its_task_changes():
    board, _ = outline_of(row("1/a"))
    node = board.find(task("1/a"))
    assert node.as_row() is node.as_row() and node.as_row(is_open=True).is_open
    board.apply([row("1/a", "running")])
    assert node.as_row(is_open=True).state == "running"


def test_a_long_run_keeps_only_its_last_cycles_and_the_one_that_the_user_is_in():
    board = Board()
    for cycle in range(1, 500):
        board.apply([row(f"{cycle}/a", "succeeded"), row(f"{cycle + 1}/a")])
        board.drop_old_cycles(keep={7})
    assert sorted(board.root.groups) == [7, *range(500 - FINISHED_CYCLES, 501)]
    assert board.root.size == FINISHED_CYCLES + 2


def test_a_change_of_state_does_not_make_the_lines_again():
    board, outline = outline_of(*(row(f"1/t{n}") for n in range(1000)))
    before = outline.lines
    board.apply([row("1/t5", "running")])
    assert outline.lines is before
    assert before[7].status == "running"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("M1", "1/m10 10/m10"),
        ("m?", "1/m2"),
        ("ens", "1/m2 1/m10 10/m10"),
        ("1/m", "1/m2 1/m10"),
        ("10/", "10/m10"),
        ("post m2", "1/m2 1/post"),
        (":fail", "1/m10"),
        ("m :failed,running", "1/m2 1/m10"),
        ("m:held", "10/m10"),
        ("[(\\", ""),
    ],
)
def test_filters(text, expected):
    rows = row("1/m2", "running"), row("1/m10", "failed"), row("1/post"), row("10/m10", held=1)
    board, outline = outline_of(*rows)
    outline.set_filter(Filter(text))
    assert " ".join(each.subject.id for each in outline.shown_in(board.root)) == expected


def test_a_misspelt_state_matches_nothing_and_says_so():
    board, outline = outline_of(row("1/a"))
    outline.set_filter(Filter(":broken"))
    assert outline.shown_in(board.root) == []
    assert '"broken" is not a state' in outline.filter.problem


def test_a_whole_name_is_the_first_match():
    _, outline = outline_of(row("1/big_model"), row("1/model"))
    outline.set_filter(Filter("model"))
    outline.select_first_match()
    assert outline.node.subject == task("1/model")


def test_the_selected_task_stays_when_it_stops_matching():
    board, outline = outline_of(row("1/a", "running"), row("1/b", "running"), row("1/c", "running"))
    outline.set_filter(Filter(":running"))
    outline.select_first_match()
    board.apply([row("1/a", "failed"), row("1/b", "failed")])
    assert ids(outline) == "* 1 1/a 1/c"
    assert outline.node.subject == task("1/a")


def test_a_finished_cycle_folds_unless_the_user_is_inside():
    board, outline = outline_of(row("1/a"), row("2/a"), row("3/a"))
    outline.move_to(4)
    board.apply([row("1/a", "succeeded"), row("2/a", "succeeded")])
    board.drop_old_cycles()
    assert ids(outline) == "* 1 2 2/a 3 3/a"
    assert outline.node.subject == task("2/a")


def test_a_task_that_was_taken_out_shows_as_removed():
    board, _ = outline_of(row("1/a", "running", in_pool=0, detail='{"ending": "removed"}'))
    assert board.task(1, "a").status == "removed"
