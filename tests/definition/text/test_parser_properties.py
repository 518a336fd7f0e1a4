"""Seeded properties: what is written reads back, and no text ends in anything but a clear error."""

import contextlib

from hypothesis import given, settings
from hypothesis import strategies as st

from workflow.definition.document import document_from_text
from workflow.definition.errors import DefinitionError
from workflow.definition.literals import parse_list_assignment, parse_literal
from workflow.definition.options import LoadOptions
from workflow.definition.rose import format as rose
from workflow.definition.settings import kinds
from workflow.definition.settings.dump import section_lines
from workflow.definition.settings.flow import FLOW
from workflow.definition.settings.schema import Section
from workflow.definition.settings.site import SITE
from workflow.definition.settings.upgrades import RUNTIME_RULES, WORKFLOW_RULES
from workflow.definition.site import site_from_text

thorough = settings(max_examples=200)

TOKENS = [*"[]=\"'#,\\<>*!$(){}.-\n \t", '"""', "..", "\n  =", "\u201c", "\u00b2", "\u0663", "a"]
TOKENS += ["0", "7", "9" * 30, "1e999", "PT1M", "P1Y", "P", "T", "True", "G", "graph", "%include"]
soup = st.lists(st.sampled_from(TOKENS), max_size=8).map("".join)
words = st.text("abcXYZ_/.", min_size=1, max_size=6)


def paths(section, path=()):
    for child in (*section.children.values(), *filter(None, [section.others])):
        yield (*path, child.name)
        if isinstance(child, Section):
            yield from paths(child, (*path, child.name))


def files_of(known_paths):
    """Real names, each as a setting or a section, with noise for values."""

    def write(path, value):
        names = path if value is None else path[:-1]
        lines = [f"{'[' * depth}{name}{']' * depth}" for depth, name in enumerate(names, 1)]
        return "\n".join(lines if value is None else [*lines, f"{path[-1]} = {value}"])

    entry = st.builds(write, st.sampled_from(known_paths), st.none() | soup)
    return st.lists(entry | entry | soup, max_size=3).map("\n".join)


OLD_PATHS = [old for old, _ in WORKFLOW_RULES] + [
    ("runtime", "a", *old) for old, _ in RUNTIME_RULES
]


def reads_or_names_a_line(read, text):
    try:
        read(text)
    except DefinitionError as error:
        assert error.origin.text in text


@thorough
@given(files_of([*paths(FLOW), *OLD_PATHS]))
def test_any_definition_reads_or_names_a_line(text):
    reads_or_names_a_line(document_from_text, text)


@thorough
@given(files_of([*paths(SITE)]))
def test_any_site_file_reads_or_names_a_line(text):
    reads_or_names_a_line(site_from_text, text)


@thorough
@given(st.lists(soup, max_size=4).map("\n".join))
def test_any_rose_file_reads_or_names_a_line(text):
    reads_or_names_a_line(lambda text: rose.parse(text.split("\n"), "file"), text)


@thorough
@given(soup)
def test_every_type_reads_back_what_it_accepts(text):
    typed = (kinds.BOOLEAN, kinds.INTEGER, kinds.NUMBER, kinds.DURATIONS, kinds.MEMORY, kinds.PORTS)
    for kind in typed:
        try:
            value = kind.parse(text)
        except DefinitionError:
            continue
        assert value is None or kind.parse(kind.format(value)) == value
    for read in (lambda: parse_literal("X", text, rose=True), lambda: parse_list_assignment(text)):
        with contextlib.suppress(DefinitionError):
            read()


@thorough
@given(st.lists(st.text("ab ,#'\"", min_size=1).map(str.strip).filter(bool), max_size=4).map(tuple))
def test_lists_read_back(items):
    assert kinds.TEXTS.parse(kinds.TEXTS.format(items)) == items


@thorough
@given(st.lists(st.integers(-5, 12), max_size=8).map(tuple))
def test_folded_ranges_read_back(numbers):
    assert kinds.PARAMETER.parse(kinds.PARAMETER.format(numbers)) == numbers


tasks = st.fixed_dictionaries(
    {"script": st.lists(words, max_size=3).map("\n".join)},
    optional={
        "execution retry delays": st.lists(st.integers(0, 10**6).map(lambda n: n / 2)).map(tuple),
        "environment": st.dictionaries(words, words, max_size=3),
    },
)


@thorough
@given(st.dictionaries(words, tasks, max_size=3))
def test_printed_settings_read_back(runtime):
    text = "\n".join(section_lines({"runtime": runtime}, FLOW))
    assert document_from_text(text).settings == {"runtime": runtime}


rose_values = st.builds(
    rose.RoseValue,
    st.lists(st.text("a=#[!$", max_size=4), min_size=1, max_size=3).map("\n".join),
    st.none(),
    st.booleans(),
)


@thorough
@given(st.dictionaries(words, st.dictionaries(words, rose_values, max_size=3), max_size=3))
def test_rose_files_read_back(sections):
    config = rose.RoseConfig()
    config.sections.update(sections)
    read = rose.parse(rose.dump(config).split("\n"), "file").sections
    for name, values in sections.items():
        assert {key: value._replace(origin=None) for key, value in read[name].items()} == values


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
literals = st.recursive(
    scalars | st.sets(st.integers()),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.integers(), inner),
    max_leaves=5,
)


@thorough
@given(literals)
def test_stored_variables_keep_their_types(value):
    options = LoadOptions({"X": value}, rose_opt_keys=("a",))
    assert LoadOptions.from_json(options.to_json()) == options
