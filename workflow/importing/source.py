"""The Cylc run to import: finding it, and making sure that it stands still."""

from __future__ import annotations

import hashlib
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.definition.literals import parse_literal
from workflow.definition.options import LoadOptions
from workflow.pool.imported.state import CylcState
from workflow.rundir.cylc.runs import cylc_contact, cylc_root, cylc_run
from workflow.rundir.ids import parse_id
from workflow.rundir.locate import RunNotFound, checked_id, is_path, is_run, walk
from workflow.rundir.paths import NUMBERED_RUN, RunDir, definition_in
from workflow.store.cylc.reading import read_cylc_state

# Cylc or its Rose plugin provides these at each start, and so does Weir.
_PROVIDED_VARIABLES = (
    *("CYLC_VERSION", "CYLC_TEMPLATE_VARS"),
    *("ROSE_ORIG_HOST", "ROSE_VERSION", "ROSE_SUITE_VARIABLES"),
)


class Source(NamedTuple):
    run: RunDir
    state: CylcState
    digest: str

    @classmethod
    def open(cls, typed: str) -> Source:
        run = _find(typed)
        _refuse_if_live(run)
        if not run.database.is_file():
            raise WeirError(
                f"Cylc's {run.id} has no database at {run.database}"
                "\n  if it was never played, `weir vip` its source"
            )
        if not definition_in(run.path):
            raise WeirError(
                f"{run.path} has no flow.cylc\n  `cylc reinstall {run.id}` puts it back"
            )
        digest = _digest(run)
        return cls(run, read_cylc_state(run.database), digest)

    @property
    def name(self) -> str:
        """Its ID without the run name."""
        parent, _, last = self.run.id.rpartition("/")
        return parent if parent and NUMBERED_RUN.fullmatch(last) else self.run.name

    def load_options(self, run: RunDir, now: float) -> LoadOptions:
        """Rose's options are in a file of the run, which is copied with the rest."""
        given = self.state.parameters
        return LoadOptions(
            template_variables={
                name: parse_literal(name, text)
                for name, text in self.state.template_variables.items()
                if name not in _PROVIDED_VARIABLES
            },
            initial_point=given.initial_point,
            final_point=None if given.final_point == "reload" else given.final_point,
            time_zone=given.time_zone,
            workflow_id=run.id,
            run_dir=str(run.path),
            now=self.state.began_at or now,
        )

    def require_unchanged(self, run: RunDir, digest: str) -> None:
        """`digest` is from when the import into `run` began."""
        _refuse_if_live(self.run)
        if _digest(self.run) != digest:
            raise WeirError(
                f"Cylc has played {self.run.id} since its import into {run.id} began"
                f"\n  `weir clean {run.id}`, then import it again"
            )


def _find(typed: str) -> RunDir:
    if is_path(typed):
        raise WeirError(f'"{typed}" is a path; give the ID of a run in {cylc_root()}')
    target = parse_id(typed)
    if target.tasks or target.selector:
        raise WeirError(f'"{typed}" names tasks; give the ID of a Cylc run alone')
    workflow_id = checked_id(target)
    if run := cylc_run(workflow_id):
        return run
    folder = cylc_root() / workflow_id
    found = [] if is_run(folder) else walk(folder, 4)
    below = [RunDir(str(each.relative_to(cylc_root())), each) for each in found]
    if ids := sorted(run.id for run in below if run.made_by_cylc):
        raise RunNotFound(f'"{workflow_id}" holds runs; name one: {", ".join(ids)}')
    raise RunNotFound(
        f'Cylc has no run "{workflow_id}" in {cylc_root()}\n  `cylc scan --states=all` lists them'
    )


def _refuse_if_live(run: RunDir) -> None:
    if (contact := cylc_contact(run)) and not contact.is_stale:
        raise WeirError(
            f"Cylc is running {run.id}, as process {contact.pid} on {contact.host}"
            f"\n  `cylc stop {run.id}`, and import it once it has stopped;"
            f" if that scheduler has died, `cylc ping {run.id}` clears its contact file"
        )


def _digest(run: RunDir) -> str:
    with run.database.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
