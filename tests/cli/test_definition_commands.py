"""`validate`, `list` and `graph`. Lists and the reference text are laid out as in Cylc 8.7.0."""

import asyncio
from dataclasses import replace

import pytest

from tests.support.graphs import load_text
from tests.support.needs import require
from workflow.definition.options import LoadOptions
from workflow.pool.model.rows import Changes
from workflow.store.restore import definition_row
from workflow.store.writer import Applied, Writer

FLOW = '''
    [scheduler]
        allow implicit tasks = True
    [scheduling]
        cycling mode = integer
        [[graph]]
            R1 = prep
            P1 = """
                prep[^] => FAM
                FAM:fail-any? => !b
                b[-P1] => b
            """
    [runtime]
        [[FAM]]
            [[[meta]]]
                title = a member
        [[OTHER]]
        [[m1, m2]]
            inherit = FAM, OTHER
        [[unused]]
'''
ONE_TASK = "[scheduling]\n[[graph]]\nR1 = a\n[runtime]\n[[a]]\n"
TEMPLATE = """
    #!jinja2
    [scheduler]
        allow implicit tasks = True
    [scheduling]
        [[graph]]
            R1 = {{ NAME }}
"""


@pytest.fixture
def flow(weir):
    return weir.source(FLOW)


def lines(result):
    return [line.rstrip() for line in result.stdout.splitlines()]


def test_validate_says_so(weir, flow):
    result = weir("validate", flow)
    assert result.stdout.startswith("Valid for weir-")
    assert not result.stderr
    assert lines(weir("validate", flow, env={"WEIR_CALLED_AS": "cylc"})) == ["Valid for cylc-8.7.0"]


def test_an_error_names_the_users_line_through_includes_and_jinja2(weir):
    graph = '[[graph]]\nR1 = """\n{% for n in range(3) %}\na\n{% endfor %}\na:sucess => b\n"""\n'
    text = "#!jinja2\n[scheduling]\n%include graph.cylc\n[runtime]\n[[a, b]]"
    source = weir.source(text, files={"graph.cylc": graph})
    said = weir("validate", source, "-o", "processed", status=1).stderr
    assert "graph.cylc:6 (included from flow.cylc:3)" in said
    assert 'did you mean "succeed"?' in said
    assert "a:sucess => b" in (weir.home / "processed").read_text()


def test_a_large_loop_is_refused_only_on_request(weir):
    def ring(size):
        names = " => ".join(f"t{index % size}" for index in range(size + 1))
        return weir.source(TEMPLATE.replace("{{ NAME }}", names))

    assert "circular" in weir("validate", ring(100), status=1).stderr
    assert "1/t99 => 1/t0" in lines(weir("graph", ring(100)))
    assert "warning: the graph is circular" in weir("validate", ring(101)).stderr
    weir("validate", ring(101), "--check-circular", status=1)


def test_a_request_that_no_node_could_meet_gets_a_warning(weir):
    source = weir.source(ONE_TASK + "platform = lab\n[[[resources]]]\ncores = 9")
    assert not weir("validate", source).stderr
    site = "[platforms]\n[[lab]]\n[[[nodes]]]\n[[[[rack]]]]\nhosts = n[1-2]\ncores = {}"
    weir.site(site.format(9))
    assert not weir("validate", source).stderr
    weir.site(site.format(8))
    assert '"a" needs 1 node with 9 cores, which can never fit' in weir("validate", source).stderr


def test_the_mode_decides_what_is_checked(weir):
    source = weir.source(ONE_TASK + "run mode = skip\n[[[simulation]]]\nfail cycle points = x")
    assert "skip mode: a" in weir("validate", source).stderr
    assert "fail cycle points" in weir("validate", source, "-m", "simulation", status=1).stderr
    weir("install", source, "--workflow-name=w")
    assert "fail cycle points" in weir("play", "w", "-N", "-m", "simulation", status=1).stderr


def test_the_profile_goes_to_stderr(weir, flow):
    result = weir("validate", flow, "--profile")
    assert "load_definition" in result.stderr
    assert len(lines(result)) == 1


def test_against_source_reads_the_source_with_the_installed_options(weir):
    source = weir.source(TEMPLATE, files={"rose-suite.conf": "[template variables]\nNAME='x'"})
    weir("install", source, "-S", "NAME='installed'")
    weir.source(TEMPLATE.replace("}}", "}} => edited"))
    assert lines(weir("list", "flow")) == ["installed"]
    assert lines(weir("list", "flow", "--against-source")) == ["edited", "installed"]
    assert "installed workflow" in weir("list", source, "--against-source", status=1).stderr


def test_a_run_is_read_with_its_stored_options_beneath_the_given_ones(weir):
    run = weir.install(TEMPLATE)
    run.create()
    options = LoadOptions({"NAME": "played"}, initial_point="2030")
    row = definition_row(replace(load_text(ONE_TASK), options=options), version=1)

    async def store():
        writer = await Writer.open(run.database)
        await writer.commit(Changes(), Applied(row, {}, []))
        await writer.close()

    asyncio.run(store())
    assert lines(weir("graph", "flow")) == ["20300101T0000Z/played"]
    given = weir("graph", "flow", "-s", "NAME='given'", "--icp", "2031")
    assert lines(given) == ["20310101T0000Z/given"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "b;m1;m2;prep"),
        ("-a", "b;m1;m2;prep;unused"),
        ("-n", "FAM;OTHER;b;m1;m2;prep;root;unused"),
        ("-m", "b     b root;m1    m1 FAM OTHER root;m2    m2 FAM OTHER root;prep  prep root"),
        ("-w", "b;m1    a member;m2    a member;prep"),
        ("-t", "root; |-FAM; | |-m1; | `-m2; |-b; `-prep"),
        ("-tbw", "root; ├─FAM; │ ├─m1 a member; │ └─m2 a member; ├─b; └─prep"),
        ("-p ,P1", "1/b;1/m1;1/m2;1/prep;2/b;2/m1;2/m2"),
    ],
)
def test_list(weir, flow, flags, expected):
    assert lines(weir("list", flow, *flags.split())) == expected.split(";")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("list -a -n", 2),
        ("list -p 1", 2),
        ("list -p x,", 1),
        ("graph soon", 1),
        ("graph -n -g FAM", 2),
        ("graph -o picture", 2),
        ("graph -o nowhere/graph.dot", 1),
        ("validate --icp soon", 1),
    ],
)
def test_bad_arguments(weir, flow, arguments, status):
    name, *rest = arguments.split()
    assert weir(name, flow, *rest, status=status).stderr.startswith("error: ")


def test_graph_as_text(weir, flow):
    assert lines(weir("graph", flow, 1, 2, "-g", "FAM", "--show-suicide")) == [
        "1/FAM:failed | ... => !1/b",
        "1/prep => 1/FAM",
        "1/b => 2/b",
        "1/prep => 2/FAM",
        "2/FAM:failed | ... => !2/b",
    ]


def test_the_reference_graph(weir, flow):
    assert 'node "0/' not in weir("graph", "--reference", flow, 0, 1).stdout
    assert lines(weir("graph", "--reference", flow, 1, 1, "--group=<all>")) == [
        'edge "1/prep" "1/FAM"',
        "graph",
        r'node "1/FAM" "FAM\n1"',
        r'node "1/b" "b\n1"',
        r'node "1/prep" "prep\n1"',
        "stop",
    ]


def test_flatten_icp(weir, flow):
    shown = lines(weir("graph", flow, 1, 2, "--flatten-icp", "-g", "FAM"))
    assert shown == ["1/prep => 1/FAM", "1/b => 2/b", "R1.2/prep => 2/FAM"]


def test_namespaces(weir, flow):
    assert {"OTHER => m1", "FAM => m1", "root => unused"} < set(lines(weir("graph", flow, "-n")))


def test_diff(weir, flow):
    assert not weir("graph", flow, "--diff", flow).stdout
    other = weir.source(FLOW.replace("b[-P1] => b", "b"), "other")
    assert '-edge "1/b" "2/b"' in lines(weir("graph", flow, "--diff", other, status=1))


def test_drawings(weir, flow):
    require("dot")
    weir("graph", flow, "-ct", "--show-suicide", "-o", "graph.svg")
    weir("graph", flow, "-o", "graph.png")
    weir("graph", flow, "-o", "graph.dot")
    assert "cluster_3" in (weir.home / "graph.svg").read_text()
    assert (weir.home / "graph.png").read_bytes().startswith(b"\x89PNG")
    assert (weir.home / "graph.dot").read_text() == weir("graph", flow, "-o", "-").stdout
    assert "could not draw" in weir("graph", flow, "-o", "graph.xyz", status=1).stderr


def test_a_drawing_without_graphviz_says_what_to_install(weir, flow):
    result = weir("graph", flow, "-o", "graph.svg", env={"PATH": str(weir.home)}, status=1)
    assert "install the package graphviz" in result.stderr


def test_a_cylc_7_definition_is_refused_with_the_remedy(weir):
    file = weir.write("old/suite.rc", "[scheduling]\n[[dependencies]]\ngraph = a\n")
    for path in (file, file.parent):
        assert "rename it to flow.cylc" in weir("validate", path, status=1).stderr
