import resource
import subprocess

import pytest

from workflow.definition import limits
from workflow.definition.document import document_from_text

LOOPS = "{% for i in range(999) %}{% for j in range(999) %}"
DOUBLING = "{% set n = namespace(x='a') %}{% for i in range(99) %}{% set n.x = n.x ~ n.x %}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (LOOPS + "{% endfor %}{% endfor %}", "steps in Jinja2"),
        ("{% from 'itertools' import count %}{% for i in count() if i < 0 %}{% endfor %}", "steps"),
        ("{% macro m(n) %}{{ n and m(n - 1) ~ m(n - 1) }}{% endmacro %}{{ m(30) }}", "too many"),
        ("{{ range(10 ** 30) | list }}", "numbers in a range"),
        ("{{ 'a' * 10 ** 12 }}", "in one value"),
        (DOUBLING + "{% endfor %}", "in one value"),
        ("{{ 10 ** (10 ** 10) }}", "bits in a number"),
        ("{% for i in range(99) %}{{ 'a' * 99999 }}{% endfor %}", "characters from Jinja2"),
        ("{% include 'flow.cylc' %}", "levels of {% include %}: the limit is 50"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "nesting is too deep"),
        ("{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}", "nesting is too deep"),
        ("{% for i in [1] %}" * 30 + "{% endfor %}" * 30, "loops nest up to 20 deep"),
        ("[runtime]\n[[a]]\nexecution retry delays = 9999999999*PT1S", "items in a list"),
        ("[task parameters]\nm = 1..9999999999", "items in a list"),
        (
            "[runtime]\n{% for i in range(11) %}[[t{{ i }}]]\n"
            "execution retry delays = 999999*PT1S\n{% endfor %}",
            "items in all lists together",
        ),
        ("[" * 11 + "a" + "]" * 11, "levels of sections"),
    ],
    ids=lambda value: value[:30],
)
def test_each_refusal_names_its_limit(folder, monkeypatch, text, words):
    monkeypatch.setattr(limits, "TEMPLATE_STEPS", 20_000)
    monkeypatch.setattr(limits, "CHARACTERS", 1_000_000)
    assert words in str(folder.refusal("#!jinja2\n" + text))


def test_include_depth(folder):
    files = {str(n): f"%include {n + 1}" for n in range(60)}
    error = str(folder.refusal("%include 0", files))
    assert "levels of %include: the limit is 50" in error
    assert "from ..., from flow.cylc:1)" in error


def test_includes_that_multiply_are_refused(folder):
    files = {str(n): f"%include {n + 1}\n%include {n + 1}" for n in range(40)} | {"40": "#\n" * 999}
    assert "too many lines" in str(folder.refusal("%include 0", files))


def test_rose_values_that_multiply_are_refused(folder):
    conf = "[env]\nA0=xx\n" + "".join(f"A{n + 1}=$A{n}$A{n}\n" for n in range(60))
    assert "characters in a value" in str(folder.refusal("", {"rose-suite.conf": conf}))


def test_rose_imports_that_multiply_are_read_once(folder):
    files = {f"../{n}/rose-suite.conf": f"import={n + 1} {n + 1}" for n in range(40)}
    files |= {"../40/rose-suite.conf": "[env]\nA=deep", "rose-suite.conf": "import=0"}
    assert folder.read("", files).environment["A"] == "deep"


def test_a_graph_may_be_written_a_line_at_a_time():
    text = "[scheduling]\n[[graph]]\n" + "R1 = a\n" * 100_000
    assert document_from_text(text).settings["scheduling"]["graph"]["R1"].count("a") == 100_000


def test_endless_output_is_refused_within_two_gigabytes(weir):
    source = weir.source(f"#!jinja2\n{LOOPS}" + "{{ j }}" * 9 + "{% endfor %}{% endfor %}")
    child = weir.spawn(
        "validate",
        source,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31)),
    )
    assert "too many steps in Jinja2: the limit is 5,000,000" in child.communicate()[0]
    assert child.returncode == 1
