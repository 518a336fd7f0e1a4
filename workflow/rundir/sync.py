"""Make one folder's files match another's: first a plan, which can be shown, then the copying."""

from __future__ import annotations

import filecmp
import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Literal, NamedTuple

Listing = dict[str, os.stat_result]


class Change(NamedTuple):
    action: Literal["send", "del."]
    path: str
    is_folder: bool = False

    def __str__(self) -> str:
        return f"{self.action} {self.path}{'/' if self.is_folder else ''}"


def list_tree(top: Path, ignored: Callable[[str, bool], bool], prefix: str = "") -> Listing:
    """Files, links and folders by relative path, parents first. Links are not followed."""
    listing: Listing = {}
    for name in sorted(os.listdir(top / prefix)):
        path = prefix + name
        status = (top / path).lstat()
        kind = stat.S_IFMT(status.st_mode)
        if kind not in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR):
            continue
        if not ignored(path, kind == stat.S_IFDIR):
            listing[path] = status
            if kind == stat.S_IFDIR:
                listing |= list_tree(top, ignored, f"{path}/")
    return listing


def plan(
    source: Path, target: Path, ignored: Callable[[str, bool], bool], spared: Collection[str] = ()
) -> list[Change]:
    """Deletions, deepest first, then copies. Ignored and `spared` paths are never deleted."""
    kept = set(spared)

    def ignored_in_target(path: str, is_folder: bool) -> bool:
        if hidden := ignored(path, is_folder):
            kept.add(path)
        return hidden

    wanted, present = list_tree(source, ignored), list_tree(target, ignored_in_target)
    holders = {str(parent) for path in kept for parent in Path(path).parents}
    deletions = [
        Change("del.", path, stat.S_ISDIR(present[path].st_mode))
        for path in reversed(present)
        if path not in wanted
        and path not in holders
        and not any(f"{path}/".startswith(f"{top}/") for top in spared)
    ]
    return deletions + [
        Change("send", path, stat.S_ISDIR(status.st_mode))
        for path, status in wanted.items()
        if path not in present or _differs(source / path, status, target / path, present[path])
    ]


def _differs(new: Path, new_status: os.stat_result, old: Path, old_status: os.stat_result) -> bool:
    if stat.S_IFMT(new_status.st_mode) != stat.S_IFMT(old_status.st_mode):
        return True
    if stat.S_ISDIR(new_status.st_mode):
        return False
    if stat.S_ISLNK(new_status.st_mode):
        return os.readlink(new) != os.readlink(old)
    # By content: an edit can keep both the size and, on a coarse clock, the time.
    filecmp.clear_cache()
    return new_status.st_mode != old_status.st_mode or not filecmp.cmp(new, old, shallow=False)


def apply(changes: Iterable[Change], source: Path, target: Path) -> None:
    for change in changes:
        destination = target / change.path
        if change.action == "del.":
            remove(destination)
        elif change.is_folder:
            remove(destination)
            destination.mkdir((source / change.path).stat().st_mode & 0o777 | stat.S_IRWXU)
        else:
            _replace(source / change.path, destination)


def _replace(original: Path, destination: Path) -> None:
    """Swap the file in whole: a running job keeps the old one, and a full disk loses nothing."""
    draft = destination.with_name(f".weir-copy-{os.getpid()}")
    try:
        shutil.copy2(original, draft, follow_symlinks=False)
        if destination.is_dir() and not destination.is_symlink():
            remove(destination)
        draft.replace(destination)
    finally:
        draft.unlink(missing_ok=True)


def remove(path: Path) -> None:
    """Delete a file, a link (never its target) or a folder, even one with read-only folders."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(stat.S_IRWXU)
        for parent, names, _ in os.walk(path):
            for folder in (Path(parent, name) for name in names):
                if not folder.is_symlink():
                    folder.chmod(stat.S_IRWXU)
        shutil.rmtree(path)


def prune(folder: Path, stop: Path) -> None:
    """Remove a folder and its parents while they are empty, up to but not including `stop`."""
    while stop in folder.parents:
        try:
            folder.rmdir()
        except FileNotFoundError:
            pass
        except OSError:
            return
        folder = folder.parent
