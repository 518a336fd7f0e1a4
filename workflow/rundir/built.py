"""Whether a run's stored text is what its installed flow.py gave, so a restart need not run it.

`.service/built` has a line for each reading: a digest of what was installed and of the text. A
reading may never be applied, so its line is added to those before it.
"""

from hashlib import sha256

from workflow.definition.build import load_definition
from workflow.definition.model import Definition
from workflow.definition.options import LoadOptions
from workflow.definition.preprocess import is_python
from workflow.definition.site import Site
from workflow.rundir.install import installed_state
from workflow.rundir.paths import RunDir

_FILE = "built"


def load_and_note(
    run: RunDir, options: LoadOptions, site: Site | None = None, *, accepted_text: str | None = None
) -> Definition:
    """Read the installed definition in order to apply it."""
    file = run.definition
    # First, so that a reinstall meanwhile counts as not yet read.
    installed = installed_state(run) if is_python(file) else None
    definition = load_definition(file, options, site, accepted_text=accepted_text)
    if installed is not None:
        with (run.service / _FILE).open("ab") as note:
            note.write(_digest(installed, definition.text) + b"\n")
    return definition


def is_built(run: RunDir, stored_text: str) -> bool:
    note = run.service / _FILE
    if not (is_python(run.definition) and note.is_file()):
        return False
    return _digest(installed_state(run), stored_text) in note.read_bytes()


def _digest(installed: bytes, text: str) -> bytes:
    return sha256(installed + text.encode()).hexdigest().encode()
