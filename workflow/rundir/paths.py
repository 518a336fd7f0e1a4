"""Where runs live, and the layout of a run directory, which is Cylc's."""

from __future__ import annotations

import os
import pwd
import re
from pathlib import Path
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.rundir.marker import MARKER as MARKER
from workflow.rundir.marker import Marker
from workflow.rundir.root_name import site_root_name

CYLC_DEFINITION_NAMES = ("flow.cylc", "suite.rc")
DEFINITION_NAMES = (*CYLC_DEFINITION_NAMES, "flow.py")
LATEST_RUN = "runN"
NUMBERED_RUN = re.compile(r"run([0-9]+)")
INSTALL_RECORDS = "_cylc-install"


def run_root() -> Path:
    """The folder that holds all of the user's runs."""
    root = os.environ.get("WEIR_RUN_ROOT") or f"~/{site_root_name()}"
    return Path(os.path.abspath(os.path.expanduser(root)))


def run_numbers(base: Path) -> list[int]:
    names = os.listdir(base) if os.path.isdir(base) else []
    return sorted(int(match[1]) for match in map(NUMBERED_RUN.fullmatch, names) if match)


def definition_in(folder: Path) -> Path | None:
    """The definition file in a source or run directory, if it has one."""
    for name in DEFINITION_NAMES:
        if os.path.isfile(folder / name):
            return folder / name
    return None


def _user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"user {uid}"


class RunDir(NamedTuple):
    """One run: its workflow ID (`flow/run2`) and its absolute folder, which may not exist yet."""

    id: str
    path: Path

    @classmethod
    def of(cls, workflow_id: str) -> RunDir:
        """The run with exactly this ID. For an ID that a user typed, use `find_run`."""
        return cls(workflow_id, run_root() / workflow_id)

    @property
    def name(self) -> str:
        """The ID without its run name: `CYLC_WORKFLOW_NAME`."""
        parent = self.id.rpartition("/")[0]
        return parent if parent and self.install_base != self.path else self.id

    @property
    def root(self) -> Path:
        """The run root that holds it, whatever the site's settings have become."""
        return self.path.parents[self.id.count("/")]

    @property
    def root_name(self) -> str:
        """What the run root is called on its job hosts and below its symlink dirs."""
        return Marker.read(self.path).root_name

    @property
    def install_base(self) -> Path:
        """The folder that holds `_cylc-install`: the run's own, or the one above it."""
        if "/" in self.id and (self.path.parent / INSTALL_RECORDS).is_dir():
            return self.path.parent
        return self.path

    @property
    def source(self) -> Path | None:
        """The folder that the run was installed from, which may since have gone."""
        link = self.install_base / INSTALL_RECORDS / "source"
        return link.parent / os.readlink(link) if link.is_symlink() else None

    @property
    def definition(self) -> Path:
        return definition_in(self.path) or self.path / DEFINITION_NAMES[0]

    @property
    def service(self) -> Path:
        """Files for the owner alone."""
        return self.path / ".service"

    @property
    def database(self) -> Path:
        return self.service / "db"

    @property
    def contact(self) -> Path:
        return self.service / "contact"

    @property
    def last_scheduler(self) -> Path:
        return self.service / "last-scheduler"

    @property
    def lock(self) -> Path:
        return self.service / "lock"

    @property
    def socket(self) -> Path:
        return self.service / "socket"

    @property
    def share(self) -> Path:
        return self.path / "share"

    @property
    def work(self) -> Path:
        return self.path / "work"

    @property
    def log(self) -> Path:
        return self.path / "log"

    @property
    def public_database(self) -> Path:
        return self.log / "db"

    @property
    def scheduler_logs(self) -> Path:
        return self.log / "scheduler"

    @property
    def scheduler_log(self) -> Path:
        return self.scheduler_logs / "log"

    @property
    def config_logs(self) -> Path:
        return self.log / "config"

    @property
    def install_logs(self) -> Path:
        return self.log / "install"

    @property
    def job_logs(self) -> Path:
        return self.log / "job"

    def job_log_dir(self, cycle: str, task: str, submit: int | None = None) -> Path:
        """A job's log folder. With no submit number, `NN`: the link to the latest."""
        return self.job_logs / cycle / task / ("NN" if submit is None else f"{submit:02d}")

    def job_archive(self, cycle: str) -> Path:
        """Where housekeeping puts a cycle's job logs."""
        return self.job_logs / f"{cycle}.tar"

    @property
    def made_by_cylc(self) -> bool:
        # Where this machine was only a job host, `.service/etc` is the one trace.
        traces = [self.install_logs, self.config_logs, self.database, self.contact]
        traces.append(self.service / "etc")
        return not (self.path / MARKER).exists() and any(trace.exists() for trace in traces)

    def refuse_if_made_by_cylc(self) -> None:
        if self.made_by_cylc:
            raise WeirError(
                f"{self.path} was made by Cylc, and Weir never changes such a run\n"
                f"  use `cylc` on it; or, once it has stopped, `weir import {self.id}` carries on"
                " from it"
            )

    @property
    def private_to(self) -> str | None:
        """The run's owner, if that is another user whose private files are out of reach."""
        for folder in (self.path, self.service):
            try:
                owner = folder.stat().st_uid
            except OSError:
                return None
            if owner != os.geteuid() and not os.access(folder, os.X_OK):
                return _user_name(owner)
        return None

    def refuse_if_private(self) -> None:
        if owner := self.private_to:
            raise WeirError(
                f"{self.id} belongs to {owner}, and only its owner can see its state or steer it\n"
                "  others can use `weir cat-log` and `weir workflow-state`, where its files allow;"
                f" for the rest, log in as {owner}"
            )

    def create(self) -> None:
        """Make the standard folders, and mark the run as Weir's. Safe to repeat."""
        self.refuse_if_private()
        self.refuse_if_made_by_cylc()
        self.path.mkdir(parents=True, exist_ok=True)
        if not (self.path / MARKER).exists():
            Marker.read(self.path).write(self.path)
        self.service.mkdir(mode=0o700, exist_ok=True)
        self.service.chmod(0o700)
        for folder in (self.share, self.work, self.job_logs, self.scheduler_logs, self.config_logs):
            folder.mkdir(parents=True, exist_ok=True)
