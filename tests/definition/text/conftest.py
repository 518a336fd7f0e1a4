import textwrap

import pytest

from workflow.definition.document import read_document
from workflow.definition.errors import DefinitionError
from workflow.definition.options import LoadOptions


class Folder:
    """A workflow's folder, read in this process."""

    def __init__(self, path):
        self.path = path

    def write(self, files):
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = textwrap.dedent(content).lstrip("\n").encode()
            file.write_bytes(content)

    def read(self, text, files=None, **options):
        self.write({"flow.cylc": text, **(files or {})})
        return read_document(self.path, LoadOptions(**options))

    def refusal(self, text, files=None, **options):
        with pytest.raises(DefinitionError) as caught:
            self.read(text, files, **options)
        return caught.value

    def evaluate(self, expression, files=None, before="", **options):
        """What Jinja2 writes for an expression."""
        text = f"#!jinja2\n{before}\n# {{{{ {expression} }}}}"
        return self.read(text, files, **options).text.strip().removeprefix("# ")


@pytest.fixture
def folder(weir):
    return Folder(weir.home / "my flöw")
