"""Fitting, wrapping and scrolling, of any text at all."""

from operator import attrgetter

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from workflow.tui import look
from workflow.tui.scrolling import ListWindow, TextWindow
from workflow.tui.text import fit, labelled, line, safe, wrap

texts = st.text(st.sampled_from("ab é日本[/]\x1b\x07\x9b\r\t\n\u202e\udcff"), max_size=60)
parts = st.lists(st.tuples(texts, st.just("")), min_size=1, max_size=4)
plain = attrgetter("plain")


def test_what_would_steer_a_terminal_is_spelt_out():
    assert safe("\x1b]0;x\x07\x9b2J\u202e\r") == r"\x1b]0;x\x07\x9b2J\u202e\r"
    assert safe("Zoë [bold]日本") == "Zoë [bold]日本"


@given(parts, st.integers(0, 50))
def test_a_fitted_line_is_printable_and_exactly_as_wide_as_asked(parts, width):
    text = plain(fit(line(*parts), width))
    assert text.isprintable()
    assert cell_len(text) == width


@given(parts, st.integers(8, 50))
def test_wrapping_loses_nothing_and_overflows_nowhere(parts, width):
    rows = wrap(labelled(*parts), width)
    assert all(row.cell_len <= width for row in rows)
    whole = "".join(safe(text) for text, _ in parts)
    assert "".join(map(plain, rows)).replace(" ", "") == whole.replace(" ", "")


def test_states_differ_by_more_than_colour():
    for table in (look.STATES, look.CONDITIONS):
        assert len({sign for sign, _ in table.values()}) == len(table)


def test_a_list_draws_only_the_lines_in_view():
    drawn = []
    ListWindow().draw(lambda at: drawn.append(at) or line(), 50_000, 30_000, (80, 10), None)
    assert len(drawn) == 10
    assert 30_000 in drawn


def test_the_selection_keeps_its_row_when_lines_come_above_it():
    window = ListWindow()
    window.draw(lambda at: line(), 1000, 500, (80, 20), "a")
    row = 497 - window.draw(lambda at: line(), 1000, 497, (80, 20), "b").first
    assert 597 - window.draw(lambda at: line(), 1100, 597, (80, 20), "b").first == row


def test_following_stops_on_scrolling_up_and_starts_again_at_the_end():
    window, text = TextWindow(follows=True), [line(str(n)) for n in range(10)]

    def shown():
        return "".join(map(plain, window.draw(text, (20, 3)).rows))

    assert shown() == "789"
    window.move(-1)
    text.append(line("x"))
    assert shown() == "678"
    del text[:2]
    window.forget(2)
    assert shown() == "678"
    window.jump(1)
    text.append(line("y"))
    assert shown() == "9xy"


def test_a_line_taller_than_the_view_can_be_scrolled_through():
    window, text = TextWindow(), [line("a" * 10 + "b" * 10 + "c" * 10)]
    window.draw(text, (10, 1))
    window.move(1)
    assert plain(window.draw(text, (10, 1)).rows[0]) == "b" * 10
