"""A user's text survives the trip through flow.cylc, or is refused by name."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workflow.builder import WeirError, Workflow
from workflow.definition.document import document_from_text, read_document

PIECES = ["a", " ", "\n", "#", '"', "'", '"""', "'''", "\\", ",", "=", "[", "]", "<", ">", "\t"]
PIECES += ["%include x", "{{", "\u201c", "\r", "\x0c", "\u2028", "\xa0", "\udcff"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)


@pytest.fixture(scope="module")
def trips(tmp_path_factory):
    """A task's settings as a restart reads them, and as read from the text in a file."""
    file = tmp_path_factory.mktemp("text") / "flow.cylc"

    def read(**given):
        flow = Workflow()
        flow.graph("R1", flow.task("a", **given))
        file.write_text(flow.text(), encoding="utf-8")
        documents = document_from_text(flow.text()), read_document(file)
        return [document.settings["runtime"]["a"] for document in documents]

    return read


@settings(max_examples=400)
@given(TEXTS, st.sampled_from(["value", "name", "item"]))
def test_any_text_is_kept_or_refused(trips, text, role):
    name, value = {
        "value": ("environment", {"X": text}),
        "name": ("directives", {text: "a > b = c"}),
        "item": ("inherit", (text, "b", text)),
    }[role]
    try:
        read = trips(**{name: value})
    except WeirError as error:
        assert name in error.message or f'the name "{text}"' in error.message
    else:
        assert read == [{name: value}] * 2


@pytest.mark.parametrize(
    "text",
    ["", "a # b", '"a" "b"', "'a'", "${#x} {{ y }}", "C:\\", '"""a"""', "%include x", "a\n\n  b"],
)
def test_awkward_values_are_kept(trips, text):
    assert trips(environment={"X": text}) == [{"environment": {"X": text}}] * 2


def test_a_handler_keeps_its_commas(trips):
    events = {"handlers": "echo 'a', b # c", "handler_events": "failed, retry"}
    expected = {"handlers": ("echo 'a', b # c",), "handler events": ("failed", "retry")}
    assert trips(events=events) == [{"events": expected}] * 2


def bash(script):
    return subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    "script",
    [
        "echo one\\\ntwo \\\n    three",
        '# don\'t\necho "a\\\n  b"  \necho c',
        'cat <<\'EOF\'\n  a # b\n\n[c]\n"""\nEOF\necho ${#HOME}',
        "cat <<EOF\na\\\nb\nEOF",
    ],
)
def test_a_script_does_the_same(trips, script):
    assert [bash(each["script"]) for each in trips(script=script)] == [bash(script)] * 2


def test_a_script_may_be_indented(trips):
    stored, _ = trips(script="\n    if a; then\n        b\n    fi\n    ")
    assert stored["script"] == "if a; then\n    b\nfi"


@pytest.mark.parametrize(
    "script",
    [
        "echo 'a\\\nb'",
        "cat <<'EOF'\na\\\nb\nEOF",
        "cat <<EOF\na \nEOF",
        'echo "a \nb"',
        "# a \\\necho b",
        "echo a\\ \necho b",
        "echo a\\\\\necho b",
        "echo a\n%include b",
        "echo \"\"\"\"\necho ''''",
        "echo a\r\necho b",
    ],
)
def test_a_script_that_would_change_is_refused(trips, script):
    with pytest.raises(WeirError, match=r"\[runtime\]\[a\]script: flow.cylc text cannot"):
        trips(script=script)
