"""Whether a run's stored text is what its installed flow.py gave, so a restart need not run it.

`.service/built` holds a digest of what was installed and of the text. It may be written before
the text is committed: until then it matches no stored text.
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
        (run.service / _FILE).write_bytes(_digest(installed, definition.text))
    return definition


def is_built(run: RunDir, stored_text: str) -> bool:
    note = run.service / _FILE
    if not (is_python(run.definition) and note.is_file()):
        return False
    return note.read_bytes() == _digest(installed_state(run), stored_text)


def _digest(installed: bytes, text: str) -> bytes:
    return sha256(installed + text.encode()).hexdigest().encode()
