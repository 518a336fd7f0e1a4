"""A run from the text of a definition, and a folder of files to go with it."""

from pathlib import Path
from tempfile import TemporaryDirectory

from workflow.base.errors import WeirError
from workflow.client.run import Run
from workflow.rundir import sync
from workflow.rundir.ignore import Ignored
from workflow.rundir.install import install


def install_text(text: str, folder: Path | None, name: str, run_name: str | None) -> Run:
    if folder and (folder / "rose-suite.conf").exists():
        raise WeirError(
            f"{folder} has a rose-suite.conf, whose variables only a flow.py is given"
            "\n  save the workflow as flow.py there, and use Run.install"
        )
    with TemporaryDirectory(prefix="weir-") as temporary:
        source = Path(temporary)
        if folder:
            sync.apply(sync.plan(folder, source, Ignored(folder), []), folder, source)
        file = source / "flow.cylc"
        # It may be a link to a file of the user's.
        file.unlink(missing_ok=True)
        file.write_text(text, encoding="utf-8")
        return Run(install(source, name, run_name=run_name, keep_source=False))
