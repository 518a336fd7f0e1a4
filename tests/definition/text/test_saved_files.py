"""However an editor saved a file, it reads like the clean one or says which line is wrong."""

import codecs

import pytest

from workflow.definition.errors import DefinitionError
from workflow.definition.literals import read_set_file
from workflow.definition.site import load_site

FILES = {
    "flow.cylc": '#!jinja2\n[meta]\ntitle = {{ A }} \\\n{{ B }}\n%include a\n{% include "b" %}\n',
    "a": '    description = """\n        café\n        {{ C }}\n    """\n',
    "b": "    URL = é\n",
    "rose-suite.conf": '[template variables]\nA="é"\n    "à"\n',
    "variables": '# é\nB="ü"\n',
    "../.weir/global.cylc": '[template variables]\n    C = "ç"\n',
}

SAVES = {
    "clean": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 unmarked": lambda text: text.encode("utf-16-be"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "trailing spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


def read_all(folder, files):
    folder.write(files)
    variables = read_set_file(folder.path / "variables")
    return folder.read(files["flow.cylc"], template_variables=variables)


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_reads_like_the_clean_file(folder, save):
    document = read_all(folder, {name: save(text) for name, text in FILES.items()})
    assert document.settings == {"meta": {"title": "éà ü", "description": "café\nç", "URL": "é"}}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("byte", "words"), [(b"\xe9", "0xe9 is not valid"), (b"\0", "zero byte")])
def test_a_bad_byte_is_found(folder, name, byte, words):
    with pytest.raises(DefinitionError, match=words) as caught:
        read_all(folder, {**FILES, name: FILES[name].encode() + b"# caf" + byte + b"\n"})
    assert caught.value.origin.file.endswith(name.removeprefix("../"))
    assert caught.value.origin.line == FILES[name].count("\n") + 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("flow.cylc", "[scheduling]\ninitial cycle point = <2020>"),
        ("flow.cylc", "#\n%include <a>"),
        ("rose-suite.conf", "[template variables]\nA=<a>"),
        ("rose-suite.conf", "[env]\nA=<a>"),
        ("variables", "#\nB=<b>"),
    ],
)
def test_curly_quotes_are_refused(folder, name, text):
    with pytest.raises(DefinitionError, match="replace the curly quote") as caught:
        read_all(folder, {**FILES, name: text.replace("<", "\u201c").replace(">", "\u201d")})
    assert caught.value.origin.line == 2


def test_curly_quotes_in_the_site_file_are_refused(weir):
    weir.site("[install]\nsource dirs = \u2018a\u2019")
    with pytest.raises(DefinitionError, match=r"global.cylc:2"):
        load_site()


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ('[runtime]\n[[a]]\nscript = """\n  true\n  cat \u201ca b\u201d\n"""', [5]),
        ('[runtime]\n[[a]]\nscript = echo "\u201ca\u201d" it\u2019s', []),
        ("[meta]\ntitle = \u201cAll of it\u201d", [2]),
        ("[meta]\ntitle = \u201cHamlet\u201d, a play", []),
    ],
)
def test_curly_quotes_that_may_be_meant_get_a_warning_at_most(folder, text, lines):
    places = [warning.splitlines()[1].strip() for warning in folder.read(text).warnings]
    assert places == [f"flow.cylc:{line}" for line in lines]
