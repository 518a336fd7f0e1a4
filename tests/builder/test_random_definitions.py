"""The random definitions of the comparison with Cylc, said again with the builder's operators."""

import operator
from functools import reduce

import pytest

from tests.support.graphs import load_text
from tools.differential.generate import generate
from workflow.builder import Workflow
from workflow.builder.keywords import keyword_of
from workflow.definition.changes import compare
from workflow.definition.document import document_from_text
from workflow.definition.graph.instances import lay_out
from workflow.definition.text.graph_syntax import TermGroup, parse_graph
from workflow.definition.text.qualifiers import FAMILY, SHORT


def keywords(settings):
    """Durations have been read as seconds, and nothing else here is a float."""
    if isinstance(settings, dict):
        return {keyword_of(name): keywords(value) for name, value in settings.items()}
    if isinstance(settings, tuple):
        return list(map(keywords, settings))
    return f"PT{settings:g}S" if isinstance(settings, float) else settings


def through_the_builder(text):
    settings = document_from_text(text).settings
    scheduling = dict(settings["scheduling"])
    graph, queues, special = (scheduling.pop(n, {}) for n in ("graph", "queues", "special tasks"))
    flow = Workflow(**keywords(scheduling), **keywords(settings["scheduler"]))
    handles = {
        name: (flow.family if name.isupper() else flow.task)(name, **keywords(section))
        for name, section in settings["runtime"].items()
    }
    for name, queue in queues.items():
        flow.queue(name, **queue)
    for name in special.get("sequential", ()):
        flow.sequential(handles[name])

    def condition(term):
        if isinstance(term, TermGroup):
            join = {"&": operator.and_, "|": operator.or_}[term.symbol]
            return reduce(join, map(condition, term.terms))
        node = handles[term.name] if term.name in handles else flow.named(term.name)
        node = node[term.offset] if term.offset else node
        if term.qualifier in FAMILY:
            output, extent = FAMILY[term.qualifier]
            node = getattr(node, extent)(output)
        elif term.qualifier in SHORT:
            node = getattr(node, keyword_of(SHORT[term.qualifier]))
        elif term.qualifier:
            node = node.output(term.qualifier)
        node = node.optional if term.optional else node
        return ~node if term.suicide else node

    for recurrence, lines in graph.items():
        for chain in parse_graph(lines, lambda _: None):
            flow.graph(recurrence, reduce(operator.rshift, map(condition, chain.links)))
    return flow


def layout(definition):
    points = definition.initial_point, definition.final_point
    return lay_out(definition, *points, {}, suicide=True, flatten=False)


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_random_definitions_give_the_same_graphs(first):
    for seed in range(first, first + 50):
        text = generate(seed).text
        written, built = load_text(text), load_text(through_the_builder(text).text())
        assert layout(written).nodes, seed
        assert layout(built) == layout(written), seed
        assert not compare(written, built), seed
