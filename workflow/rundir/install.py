"""Install a source as a run, and bring a run up to date with its source.

A failed install leaves nothing behind. Each install notes what the source held, which later tells
edits to the source from files that were changed or made in the run directory.
"""

from __future__ import annotations

import json
import os
import stat
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from platforms.wording import utc_text
from workflow.base.errors import WeirError
from workflow.rundir import names, symlinks, sync
from workflow.rundir.ignore import Ignored
from workflow.rundir.paths import INSTALL_RECORDS, RunDir, run_numbers, run_root
from workflow.rundir.sources import check_source, max_depth, site_symlink_dirs
from workflow.rundir.sync import Change

if TYPE_CHECKING:
    from workflow.definition.options import LoadOptions


class _Manifest(NamedTuple):
    """What the last install saw in the source, and the targets of its `[file:…]` sections."""

    stamps: dict[str, list[int]]
    rose_targets: list[str]

    @classmethod
    def read(cls, run: RunDir) -> _Manifest:
        try:
            return cls(*json.loads((run.service / "installed").read_text()))
        except (FileNotFoundError, ValueError, TypeError):
            return cls({}, [])

    def write(self, run: RunDir) -> None:
        (run.service / "installed").write_text(json.dumps(self))


def install(
    source: Path,
    name: str,
    *,
    run_name: str | None = None,
    no_run_name: bool = False,
    symlink_dirs: Mapping[str, str] | None = None,
    load_options: LoadOptions | None = None,
    keep_source: bool = True,
) -> RunDir:
    """Make the run `name/run<n>`, `name/run_name` or `name`.

    `symlink_dirs` replaces the site's. Of `load_options`, Rose's are kept with the run.
    Without `keep_source` the run has no source, as befits a temporary folder.
    """
    check_source(source)
    numbered = not run_name and not no_run_name
    check_names(name, run_name, no_run_name)
    base = run_root() / name
    if base.resolve().is_relative_to(source.resolve()):
        raise WeirError(f"cannot install {source} into itself, at {base}; move the source")
    names.check_place(name, run_name, numbered)
    link = base / INSTALL_RECORDS / "source"
    if link.is_symlink() and link.resolve() != source.resolve():
        raise WeirError(
            f"{name} was installed from {os.readlink(link)}, not from {source}\n"
            "  choose another name with --workflow-name, or `weir clean` its runs"
        )
    if symlink_dirs is None:
        symlink_dirs = site_symlink_dirs()
    run = _next_run(name) if numbered else _named_run(f"{name}/{run_name}" if run_name else name)
    try:
        symlinks.make_links(symlinks.planned_links(run, symlink_dirs))
        run.create()
        symlinks.remember(run)
        link.parent.mkdir(exist_ok=True)
        if keep_source:
            _link_source(link, source)
        _check_rose(run, source, load_options, clear=True)
        _copy_source(run, source, "install", load_options, clear_rose=False)
        if numbered:
            names.point_latest(base)
    except BaseException:
        from workflow.rundir.clean import remove_run

        remove_run(run)
        raise
    return run


def check_names(name: str, run_name: str | None, no_run_name: bool) -> None:
    if run_name and no_run_name:
        raise WeirError("give --run-name or --no-run-name, not both")
    names.check_name(name, "--workflow-name")
    if run_name:
        if "/" in run_name:
            raise WeirError(f'invalid --run-name "{run_name}": it may not have a slash')
        names.check_name(f"{name}/{run_name}", "--run-name")
    if len(name.split("/")) + (not no_run_name) > max_depth():
        raise WeirError(
            f'a run of "{name}" would lie more than {max_depth()} folders deep\n'
            "  choose a shorter name, or raise [install]max depth in global.cylc"
        )


def _next_run(name: str) -> RunDir:
    """Creating the folder claims the number, so simultaneous installs each get their own."""
    number = max(run_numbers(run_root() / name), default=0)
    (run_root() / name / INSTALL_RECORDS).mkdir(parents=True, exist_ok=True)
    while True:
        number += 1
        run = RunDir.of(f"{name}/run{number}")
        try:
            run.path.mkdir()
        except FileExistsError:
            continue
        return run


def _named_run(workflow_id: str) -> RunDir:
    run = RunDir.of(workflow_id)
    try:
        run.path.mkdir(parents=True)
    except FileExistsError:
        raise WeirError(f"{run.path} already exists; remove it, or choose another name") from None
    return run


def _link_source(link: Path, source: Path) -> None:
    try:
        link.symlink_to(source)
    except FileExistsError:
        if not link.is_symlink():
            raise


def source_of(run: RunDir) -> Path:
    """The run's source folder, sure to be fit to install."""
    if run.source is None:
        raise WeirError(f"{run.id} was not made by `weir install`, so it has no source")
    check_source(run.source)
    return run.source


def installed_state(run: RunDir) -> bytes:
    """Changes whenever a reinstall brings edits or new Rose options."""
    files = (run.service / "installed", run.path / "opt" / "rose-suite-cylc-install.conf")
    return b"".join(file.read_bytes() for file in files if file.is_file())


def pending_changes(run: RunDir) -> list[Change]:
    """What `reinstall` would do to the run directory."""
    source = source_of(run)
    return sync.plan(source, run.path, Ignored(source), _Manifest.read(run).rose_targets)


def uninstalled_edits(run: RunDir) -> list[Change]:
    """The source's changes since it was last installed. Empty if the run has no source now."""
    try:
        changes = pending_changes(run)
        source = source_of(run)
        now, then = _stamps(source), _Manifest.read(run).stamps
    except (WeirError, OSError):
        return []
    return [
        change
        for change in changes
        if now.get(change.path) != then.get(change.path) and "__pycache__" not in change.path
    ]


def reinstall(
    run: RunDir, load_options: LoadOptions | None = None, *, clear_rose: bool = False
) -> list[Change]:
    """Copy the source over the run, and return what changed. A live run needs a reload next."""
    source = source_of(run)
    _check_rose(run, source, load_options, clear_rose)
    symlinks.restore(run)
    run.create()
    return _copy_source(run, source, "reinstall", load_options, clear_rose=clear_rose)


def note_import(run: RunDir, cylc_run: Path) -> None:
    """Cylc has installed the files of Rose's `[file:…]` sections, which a reinstall must spare."""
    targets = []
    if (run.path / "rose-suite.conf").is_file():
        from workflow.definition.rose.install import file_sections

        targets = [os.path.normpath(section.target) for section in file_sections(run.path)]
    _Manifest({}, targets).write(run)
    _write_log(run, "import", cylc_run, [])


def _copy_source(
    run: RunDir, source: Path, verb: str, load_options: LoadOptions | None, *, clear_rose: bool
) -> list[Change]:
    from workflow.rundir.provenance import record_version

    stamps, ignored = _stamps(source), Ignored(source)
    old_targets = _Manifest.read(run).rose_targets
    changes = sync.plan(source, run.path, ignored, old_targets)
    sync.apply(changes, source, run.path)
    targets = _install_rose(run, load_options, clear_rose)
    if set(old_targets) - set(targets):
        leftovers = [c for c in sync.plan(source, run.path, ignored, targets) if c.action == "del."]
        sync.apply(leftovers, source, run.path)
        changes += leftovers
    _Manifest(stamps, targets).write(run)
    record_version(run, source)
    _write_log(run, verb, source, [*map(str, changes), *(f"rose {path}" for path in targets)])
    return changes


def _check_rose(run: RunDir, source: Path, options: LoadOptions | None, clear: bool) -> None:
    """Refuse what can be seen to be wrong before any file is copied."""
    if not (source / "rose-suite.conf").is_file():
        if options and (options.rose_opt_keys or options.rose_defines or options.rose_variables):
            raise WeirError("-O, -D and -S need a rose-suite.conf in the source")
        return
    from workflow.definition.options import LoadOptions
    from workflow.definition.rose.install import file_sections, with_install_options
    from workflow.rundir.rose_files import check_section

    options = options or LoadOptions()
    for section in file_sections(
        source, options if clear else with_install_options(run.path, options, source)
    ):
        check_section(section)


def _install_rose(run: RunDir, options: LoadOptions | None, clear: bool) -> list[str]:
    """Keep the Rose options with the run, install its `[file:…]` sections, and return those."""
    if not (run.path / "rose-suite.conf").is_file():
        return []
    from workflow.definition.options import LoadOptions
    from workflow.definition.rose.install import (
        file_sections,
        installed_record,
        save_install_options,
    )
    from workflow.rundir.rose_files import install_files

    save_install_options(run.path, options or LoadOptions(), clear=clear)
    record = run.config_logs / time.strftime("%Y%m%dT%H%M%S%z-rose-suite.conf")
    record.write_bytes(os.fsencode(installed_record(run.path)))
    sections = file_sections(run.path)
    install_files(run.path, sections)
    return [os.path.normpath(section.target) for section in sections]


def _stamps(source: Path) -> dict[str, list[int]]:
    return {
        path: [] if stat.S_ISDIR(status.st_mode) else [status.st_size, status.st_ctime_ns]
        for path, status in sync.list_tree(source, Ignored(source)).items()
    }


def _write_log(run: RunDir, verb: str, source: Path, details: list[str]) -> None:
    run.install_logs.mkdir(exist_ok=True)
    numbers = [name.partition("-")[0] for name in os.listdir(run.install_logs)]
    number = max((int(text) for text in numbers if text.isdecimal()), default=0) + 1
    now = utc_text(time.time())
    lines = [f"{now} INFO - {verb.upper()}ED {run.id} from {source}", *details]
    log = run.install_logs / f"{number:02d}-{verb}.log"
    log.write_bytes(os.fsencode("\n    ".join(lines) + "\n"))
