"""Sections, values and includes. Where Cylc 8.7 reads the same text, the values are its own."""

import pytest

from workflow.definition.document import document_from_text
from workflow.definition.errors import DefinitionError


def task(lines):
    return document_from_text(f"[runtime]\n[[a]]\n{lines}").settings["runtime"]["a"]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("echo hi  # comment", "echo hi"),
        ("a#b", "a"),
        ("a = b", "a = b"),
        ('"a # b" # c', "a # b"),
        (r"'a \' b'", r"a \' b"),
        ('"""a""" # c', "a"),
        ('"""\n    a\n      b\n\n    # c\n"""', "a\n  b\n\n# c"),
        ('""" a\n  b\n   c """', "a\n b\n  c"),
        ("'''\n\"\"\"\n'''", '"""'),
        ("", ""),
    ],
)
def test_text_values(written, value):
    assert task(f"script = {written}")["script"] == value


@pytest.mark.parametrize(
    ("written", "items"),
    [
        ("a, b,", ("a", "b")),
        ("a,,b", ("a", "", "b")),
        ("'a, b', \"c\" # d", ("a, b", "c")),
        ("echo 'a, b'", ("echo 'a", "b'")),
        ('"echo" x, b', ("echo x", "b")),
        ("\"a\", echo 'x, y' z", ("a", "echo x, y z")),
        ("A<m,n>, B", ("A<m,n>", "B")),
        ("", ()),
    ],
)
def test_lists(written, items):
    assert task(f"inherit = {written}")["inherit"] == items


def test_repeated_settings_replace_but_graphs_add_up():
    text = "[meta]\ntitle=a\nURL=u\n[scheduling]\n[[graph]]\nR1=a\nR1=b\n[meta]\ntitle=b"
    assert document_from_text(text + "\n[scheduling]\n[[graph]]\nR1=c").settings == {
        "meta": {"title": "b", "URL": "u"},
        "scheduling": {"graph": {"R1": "a\nb\nc"}},
    }


def test_a_backslash_joins_lines_but_not_silently_after_a_comment(folder):
    document = folder.read("[meta]\ntitle = a \\\n  b\n# c \\\nURL = lost")
    assert document.settings == {"meta": {"title": "a   b"}}
    assert "line 5 is lost" in document.warnings[0]


def test_a_recurrence_may_hold_two_spaces():
    graph = document_from_text("[scheduling]\n[[graph]]\nP1 !  2 = a").settings["scheduling"]
    assert graph == {"graph": {"P1 !  2": "a"}}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("[meta]\nwords", 2, "neither a setting nor a section"),
        ("[meta]\n{% if x %}", 2, "make #!jinja2 the first line"),
        ("[meta]\n[[[deep]]]", 2, "no section of level 2"),
        ("[[meta]", 1, "opens 2 brackets and closes 1"),
        ('[meta]\ntitle = """\na', 2, "never closed"),
        ('[meta]\ntitle = "a" b', 2, "must end at the matching quote"),
        ("[meta]\nx  y = 1", 2, "two spaces"),
        ("[schedulng]", 1, 'did you mean "scheduling"'),
        ("[scheduler]\ninitial cycle point = 1", 2, "it belongs in [scheduling]"),
        ("[runtime]\n[[a]]\n[[[resources]]]\ncpus = 2", 4, 'did you mean "cores"'),
        ("[runtime]\n[[a]]\nscrpt = x", 3, 'did you mean "script"'),
        ("[runtime]\n[[a]]\nenvironment = x", 3, "write [[[environment]]]"),
        ("[scheduler]\nUTC\u00a0mode = True", 2, "U+00A0 no-break space, column 4"),
    ],
)
def test_faults_name_their_line_and_cause(text, line, words):
    with pytest.raises(DefinitionError) as caught:
        document_from_text(text)
    assert caught.value.origin.line == line
    assert words in str(caught.value)


def test_a_comment_that_cuts_a_script_short_is_reported():
    (warning,) = document_from_text("[runtime]\n[[a]]\nscript = echo ${#x}").warnings
    assert '"script" is only: echo ${' in warning


def test_includes_start_from_the_workflow_folder(folder):
    files = {"inc/a b": "%include inc/c # comment", "inc/c": "title = deep"}
    document = folder.read('[meta]\n  %include "inc/a b"\nURL = after', files)
    assert document.settings == {"meta": {"title": "deep", "URL": "after"}}
    assert str(document.origin(("meta", "title"))) == (
        "inc/c:1 (included from inc/a b:1, from flow.cylc:2)"
    )
    assert str(document.origin(("meta", "URL"))) == "flow.cylc:3"


def test_a_line_within_a_graph_string_is_found(folder):
    document = folder.read('[scheduling]\n[[graph]]\nR1 = a\nR1 = """\n\nb => \\\nc\nd\n"""')
    lines = [document.origin(("scheduling", "graph", "R1"), n).line for n in range(3)]
    assert lines == [3, 6, 8]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "cannot read a: no such file"),
        ({"a": "%include b", "b": "%include a"}, "includes itself"),
    ],
)
def test_bad_includes(folder, files, words):
    assert words in str(folder.refusal("%include a", files))
