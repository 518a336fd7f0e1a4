"""Delete a stopped run, or parts of one.

Nothing outside the run directory is touched: the only links followed are its own symlink dirs.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from fnmatch import fnmatchcase
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.rundir import symlinks, sync
from workflow.rundir.claim import AlreadyRunning, Claim
from workflow.rundir.cylc.imports import drop_from_index
from workflow.rundir.names import point_latest
from workflow.rundir.paths import INSTALL_RECORDS, MARKER, RunDir, run_root
from workflow.rundir.root_name import CYLC_RUN


def parse_patterns(options: Iterable[str]) -> list[str]:
    """The globs of `--rm`, sure to stay inside a run directory."""
    patterns = []
    for text in (piece.strip() for option in options for piece in option.split(":")):
        pattern = os.path.normpath(text)
        if pattern.partition("/")[0] in ("", ".", ".."):
            raise WeirError(f'--rm takes paths inside the run directory, and "{text}" is not one')
        patterns.append(pattern + ("/" if text.endswith("/") else ""))
    return patterns


def is_foreign_link(run: RunDir) -> bool:
    """Whether the run directory is a link to a folder that no install made, such as a source."""
    return run.path.is_symlink() and run.path not in symlinks.own_links(run)


def hold_stopped(run: RunDir) -> AbstractContextManager[object]:
    """Refuse a live run, and keep a scheduler from starting while it is cleaned."""
    run.refuse_if_private()
    run.refuse_if_made_by_cylc()
    if run.path.is_symlink() and not run.path.exists() and CYLC_RUN in run.path.readlink().parts:
        raise WeirError(
            f"{run.path} leads to a missing folder, so it may be a run of Cylc's"
            "\n  if that disk is mounted and the run is gone, remove the link yourself"
        )
    if not run.service.is_dir():
        return nullcontext()
    try:
        return Claim(run)
    except AlreadyRunning as error:
        raise WeirError(f"{error}\n  stop it before cleaning: weir stop {run.id}") from None


def remove_run(run: RunDir) -> None:
    """Delete the run, its symlink dirs, and what was there only for its sake."""
    links = {} if is_foreign_link(run) else symlinks.own_links(run)
    if run.path.is_dir() and not is_foreign_link(run):
        # The private folder goes last: it keeps schedulers out, and lets a clean be repeated.
        for child in run.path.iterdir():
            if child.name not in (run.service.name, MARKER):
                _remove_part(run, child, links)
    _remove_part(run, run.path, links)
    _remove_rose_link(run)
    drop_from_index(run)
    base = run.path.parent
    if base != run_root():
        point_latest(base)
        if os.listdir(base) == [INSTALL_RECORDS]:
            sync.remove(base / INSTALL_RECORDS)
        sync.prune(base, run_root())


def remove_matches(run: RunDir, patterns: Iterable[str]) -> list[Path]:
    """Delete what the globs match in the run, and return those paths."""
    if is_foreign_link(run):
        raise WeirError(f"{run.path} is a link to {run.path.resolve()}, which is not Weir's")
    symlinks.remember(run)
    links = symlinks.own_links(run)
    matches = {
        path
        for pattern in patterns
        for path in _glob(run.path, Path(pattern).parts, links)
        if path not in (run.path, run.path / MARKER) and (path.is_dir() or pattern[-1] != "/")
    }
    outermost = sorted(path for path in matches if matches.isdisjoint(path.parents))
    for path in outermost:
        _remove_part(run, path, links)
    return outermost


def _glob(folder: Path, parts: tuple[str, ...], links: dict[Path, Path]) -> Iterator[Path]:
    if not parts:
        yield folder
        return
    if not folder.is_dir() or (folder.is_symlink() and folder not in links):
        return
    first, rest = parts[0], parts[1:]
    if first == "**":
        yield from _glob(folder, rest or ("*",), links)
    for child in folder.iterdir():
        if child.name.startswith(".") and not first.startswith("."):
            continue
        if first == "**":
            yield from _glob(child, parts, links)
        elif fnmatchcase(child.name, first):
            yield from _glob(child, rest, links)


def _remove_rose_link(run: RunDir) -> None:
    """Jobs make it, since Rose looks for a run only in Cylc's folder."""
    root = Path.home() / CYLC_RUN
    link = root / run.id
    if link.is_symlink() and link.readlink() == run.path:
        link.unlink()
        sync.prune(link.parent, root)


def _remove_part(run: RunDir, path: Path, links: dict[Path, Path]) -> None:
    for link, target in reversed(links.items()):
        if link.is_relative_to(path):
            sync.remove(target)
            sync.prune(target.parent, symlinks.base_of(target, run))
    sync.remove(path)
