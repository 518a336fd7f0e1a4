import pytest

FLOW = """
    #!jinja2
    [scheduling]
        [[graph]]
            R1 = a => \\
    b
    [runtime]
    %include family
        [[a, b]]
            inherit = FAMILY
    %include note
"""
FILES = {
    "family": '''
        [[FAMILY]]
            execution retry delays = 2*PT90S
            script = """
                echo {{ WORD | default("hi") }}
                  done
            """
        %include note
    ''',
    "note": "# note",
}


@pytest.fixture
def source(weir):
    return weir.source(FLOW, files=FILES)


def test_config_prints_a_task_after_inheritance(weir, source):
    assert weir("config", source, "-i", "[runtime][b]").stdout.splitlines() == [
        "execution retry delays = PT1M30S, PT1M30S",
        'script = """',
        "    echo hi",
        "      done",
        '"""',
        "inherit = FAMILY",
        "completion = succeeded",
    ]


def test_config_shows_the_points_of_a_workflow_without_any(weir, source):
    assert weir("config", source).stdout.startswith(
        "[scheduling]\n    initial cycle point = 1\n    final cycle point = 1\n"
        "    cycling mode = integer\n    [[graph]]\n        R1 = a => b\n[runtime]\n    [[root]]\n"
    )


def test_config_prints_defaults_on_one_line(weir, source):
    items = ["-i", "[scheduling]runahead limit", "-i", "[runtime][a]platform"]
    assert weir("config", source, "-do", *items).stdout == "P4 None\n"
    assert weir("config", source, "-d", "-n", "?", *items).stdout == "P4\n?\n"


def test_options_override_one_another(weir):
    source = weir.source("#!jinja2\n# {{ A }} {{ B }} {{ C }}")
    file = weir.write("variables", "A=1\nB=1\nC=1")
    options = ["-z", "C=x,y", "-s", "B=2", "-s", "C=2", "--set-file", file]
    assert weir("view", "-j", source, *options).stdout == "# 1 2 ['x', 'y']\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-i", "[runtime][a]platform"], "--defaults shows its default"),
        (["-i", "[runtime][FAMLY]script"], 'did you mean "FAMILY"'),
        (["-i", "[runtime][a]scrpt"], 'did you mean "script"'),
        (["-i", "[runtime"], "cannot read the item"),
        (["-o", "-i", "[runtime]"], "is a section"),
    ],
)
def test_config_refuses_what_it_cannot_print(weir, source, arguments, words):
    assert words in weir("config", source, *arguments, status=1).stderr


def test_config_without_a_workflow_prints_the_site(weir):
    file = weir.site("[platforms]\n[[hpc[12]]]\nhosts = a\n[install]\nmax depth = 2")
    assert weir("config", "-i", "[platforms][hpc[12]]hosts").stdout == "a\n"
    assert (
        weir("config", "--platforms").stdout == "[platforms]\n    [[hpc[12]]]\n        hosts = a\n"
    )
    assert weir("config", "--platform-names").stdout == "localhost\nhpc[12]\n"
    assert weir("config", "--print-hierarchy").stdout.splitlines()[-1] == str(file)


def test_view_goes_as_far_as_asked(weir, source):
    assert weir("view", source).stdout == (source / "flow.cylc").read_text()
    assert "echo {{ WORD" in weir("view", "-i", source).stdout
    rendered = weir("view", "-j", source, "-s", "WORD='é'").stdout
    assert "echo é" in rendered
    assert "a => \\\n" in rendered
    assert "a => b\n" in weir("view", "-p", source).stdout


def test_view_marks_includes(weir, source):
    assert weir("view", "-im", "--single", source).stdout.splitlines()[-7:] == [
        "#++++ START INLINED INCLUDE FILE note",
        "!!# note",
        "#++++ END INLINED INCLUDE FILE note",
        "#++++ END INLINED INCLUDE FILE family",
        "    [[a, b]]",
        "        inherit = FAMILY",
        "%include note",
    ]


def test_an_installed_workflow_keeps_its_rose_options(weir):
    files = {"rose-suite.conf": "[template variables]\nA=1"}
    source = weir.source("#!jinja2\n# old {{ A }}", files=files)
    weir("install", source, "-S", "A=2")
    weir.source("#!jinja2\n# new {{ A }}")
    assert weir("view", "-j", "flow").stdout == "# old 2\n"
    assert weir("view", "-j", "flow", "--against-source").stdout == "# new 2\n"
