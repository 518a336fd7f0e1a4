import socket

import pytest

from workflow.definition.options import LoadOptions
from workflow.definition.rose.install import (
    file_sections,
    save_install_options,
    with_install_options,
)

VARIABLES = "[template variables]\n"


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("[1,\n  =2,\n# a comment\n\n   3]", [1, 2, 3]),
        ('"a",\n  "b"', ("a", "b")),
        ('"a\n  = b"', "a\n b"),
        ('"""a\n  =b"""', "a\nb"),
        ('{"a": [none, true]}', {"a": [None, True]}),
        ('"$A/${A}x \\$A"', "one/onex $A"),
    ],
)
def test_values(folder, written, value):
    files = {"rose-suite.conf": f"[env]\nA=one\n{VARIABLES}X={written}"}
    assert folder.read("#!jinja2", files).template_variables["X"] == value


def test_env_reaches_the_template_and_the_document(folder):
    files = {"rose-suite.conf": "[env]\nA=1\nB=${A}2\n!C=3"}
    assert folder.evaluate("environ.B, 'C' in environ", files) == "('12', False)"
    assert folder.read("").environment["B"] == "12"


def test_rose_supplies_variables(folder):
    files = {"rose-suite.conf": f"[env]\nROSE_ORIG_HOST=mine\n{VARIABLES}A=1"}
    expression = "ROSE_ORIG_HOST, ROSE_SUITE_VARIABLES.A, ROSE_VERSION[:2]"
    assert folder.evaluate(expression, files) == str((socket.getfqdn(), 1, "2."))
    assert "ROSE_ORIG_HOST is set by Weir" in folder.read("").warnings[0]


def test_the_host_of_the_installation_is_kept(folder):
    files = {"rose-suite.conf": "", "opt/rose-suite-cylc-install.conf": "[env]\nROSE_ORIG_HOST=far"}
    folder.write(files)
    save_install_options(folder.path, LoadOptions())
    assert folder.evaluate("ROSE_ORIG_HOST, environ.ROSE_ORIG_HOST") == "('far', 'far')"


def test_each_layer_overrides_those_before_it(folder, monkeypatch):
    def sets(names, value):
        return VARIABLES + "".join(f"{name}='{value}'\n" for name in names)

    monkeypatch.setenv("ROSE_SUITE_OPT_CONF_KEYS", "env")
    files = {
        "../base/rose-suite.conf": sets("ABCDEFGH", "base"),
        "rose-suite.conf": "import=base\nopts=opts (absent)\n" + sets("BCDEFGH", "main"),
        "opt/rose-suite-opts.conf": sets("CDEFGH", "opts"),
        "opt/rose-suite-env.conf": sets("DEFGH", "env"),
        "opt/rose-suite-O.conf": sets("EFGH", "O"),
    }
    result = folder.evaluate(
        "[A, B, C, D, E, F, G, H] | join(' ')",
        files,
        rose_opt_keys=("O",),
        rose_defines=tuple(f"[template variables]{name}='D'" for name in "FGH"),
        rose_variables=("G='S'", "H='S'"),
        template_variables={"H": "s"},
    )
    assert result == "base main opts env O D S s"


@pytest.mark.parametrize(
    "define", ["[template variables]!A", "[template variables]!A=", "[!template variables]"]
)
def test_define_turns_things_off(folder, define):
    files = {"rose-suite.conf": VARIABLES + "A=1"}
    assert folder.evaluate("A is defined", files, rose_defines=(define,)) == "False"


def test_the_older_section_turns_jinja2_on(folder):
    files = {"rose-suite.conf": "[jinja2:suite.rc]\nA=1"}
    document = folder.read("[meta]\ntitle = {{ A }}{{ B }}", files, rose_variables=("B=2",))
    assert document.settings["meta"]["title"] == "12"
    assert "is now [template variables]" in document.warnings[0]


def test_options_without_the_file_are_reported(folder):
    assert "no rose-suite.conf" in folder.read("", rose_opt_keys=("a",)).warnings[0]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (VARIABLES + "A=word", 2, 'as in A="word"'),
        (VARIABLES + "A=", 2, "not a Python literal"),
        ("[env]\nA=$B\nB=1", 2, "B is not set"),
        ("[env]\nwords", 2, "neither a setting"),
        ("opts=tset", 1, 'did you mean "test"'),
    ],
)
def test_faults_name_their_line(folder, text, line, words):
    error = folder.refusal("", {"rose-suite.conf": text, "opt/rose-suite-test.conf": ""})
    assert str(error.origin) == f"rose-suite.conf:{line}"
    assert words in str(error)


def test_install_options_add_up_until_cleared(folder):
    files = {
        "rose-suite.conf": VARIABLES + "A=0\nB=0\nC=0",
        "opt/rose-suite-x.conf": VARIABLES + "A=1\nB=1",
    }
    folder.write(files)
    save_install_options(folder.path, LoadOptions(rose_opt_keys=("x",), rose_variables=("B=2",)))
    save_install_options(folder.path, LoadOptions(rose_variables=("C=[3,\n4]",)))
    assert folder.evaluate("A, B, C") == "(1, 2, [3, 4])"

    kept = with_install_options(folder.path, LoadOptions(rose_variables=("A=5",)))
    save_install_options(folder.path, LoadOptions(), clear=True)
    assert folder.evaluate("A, B, C") == "(0, 0, 0)"
    names = ("rose_opt_keys", "rose_defines", "rose_variables")
    options = {name: getattr(kept, name) for name in names}
    assert folder.evaluate("A, B, C", **options) == "(5, 2, [3, 4])"


def test_file_sections_are_expanded(folder):
    conf = """
        [env]
        D=data
        [file:$D/in]
        source="a b" (${D}/c)
        [!file:off]
        [file:list]
        source=namelist:run(:)
        [namelist:run(10)]
        x=2
        [namelist:run(2)]
        y='$D'
        !z=1
    """
    folder.write({"rose-suite.conf": conf})
    copied, listed = file_sections(folder.path)
    assert (copied.target, copied.sources) == ("data/in", ("a b", "(data/c)"))
    assert listed.namelists == {"namelist:run(:)": "&run\ny='data',\n/\n&run\nx=2,\n/\n"}
