"""Install the `[file:…]` sections of `rose-suite.conf`, from sources on this machine."""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from workflow.base.errors import WeirError
from workflow.rundir import symlinks, sync
from workflow.rundir.paths import INSTALL_RECORDS, MARKER

if TYPE_CHECKING:
    from workflow.definition.rose.install import FileSection

_MODES = ("auto", "mkdir", "symlink", "symlink+")
# `git:…`, `fcm:…`, `https://…` or `host:path`.
_NOT_A_PATH = re.compile(r"[^/:]+:")


def install_files(run_path: Path, sections: Sequence[FileSection]) -> None:
    """Relative sources and all targets are relative to the run directory."""
    for section in sections:
        check_section(section)
    for section in sorted(sections, key=lambda section: section.target):
        target = run_path / os.path.normpath(section.target)
        target.parent.mkdir(parents=True, exist_ok=True)
        if section.mode == "mkdir":
            target.mkdir(exist_ok=True)
        elif section.mode in ("symlink", "symlink+"):
            _link(section, target)
        else:
            _copy(section, target, _matches(section, run_path))


def _refusal(section: FileSection, problem: str) -> WeirError:
    return WeirError(f"rose-suite.conf [file:{section.target}]: {problem}")


def check_section(section: FileSection) -> None:
    target = os.path.normpath(section.target)
    if target.partition("/")[0] in ("", ".", "..", ".service", MARKER, INSTALL_RECORDS):
        raise _refusal(section, "the target must be a relative path inside the run directory")
    if (section.mode or "auto") not in _MODES:
        raise _refusal(section, f'unknown mode "{section.mode}"; use one of {", ".join(_MODES)}')
    for source in section.sources:
        if _NOT_A_PATH.match(source) and source not in section.namelists:
            raise _refusal(
                section,
                f'"{source}" is not a local file, and Weir installs no other kind of source\n'
                "  fetch it first and give its path, or fetch it in a task",
            )


def _matches(section: FileSection, run_path: Path) -> list[Path | bytes]:
    """The files and folders that the sources name, and the text of those that are namelists."""
    paths: list[Path | bytes] = []
    for source in section.sources:
        if source in section.namelists:
            paths.append(os.fsencode(section.namelists[source]))
            continue
        optional = source.startswith("(") and source.endswith(")")
        pattern = os.path.expanduser(source[1:-1] if optional else source)
        found = sorted(glob.glob(pattern, root_dir=run_path))
        if not found and not optional:
            raise _refusal(section, f'the source "{source}" does not exist')
        paths += [run_path / path for path in found]
    return paths


def _link(section: FileSection, target: Path) -> None:
    if len(section.sources) != 1:
        raise _refusal(section, "a link needs exactly one source")
    source = os.path.expanduser(section.sources[0])
    if section.mode == "symlink+" and not (target.parent / source).exists():
        raise _refusal(section, f'the source "{source}" does not exist')
    _make_way(section, target)
    target.symlink_to(source)


def _is_of_the_run(section: FileSection) -> bool:
    """Whether the target is `log`, `share`, `work` or the like, where jobs write too."""
    return os.path.normpath(section.target) in symlinks.PARTS[1:]


def _make_way(section: FileSection, target: Path) -> None:
    is_folder = target.is_dir() and not target.is_symlink()
    if _is_of_the_run(section) and is_folder and any(files for _, _, files in os.walk(target)):
        raise _refusal(section, "the target holds the run's files, so it cannot be replaced")
    sync.remove(target)


def _copy(section: FileSection, target: Path, sources: list[Path | bytes]) -> None:
    """Join files end to end, or merge folders. The target is replaced only once that has worked."""
    folders = [source for source in sources if isinstance(source, Path) and source.is_dir()]
    if folders and folders != sources:
        raise _refusal(section, "its sources mix files and folders")
    if any(target.parent.resolve().is_relative_to(folder.resolve()) for folder in folders):
        raise _refusal(section, "the target lies inside its own source")
    if folders and _is_of_the_run(section):
        target.mkdir(exist_ok=True)
        for folder in folders:
            changes = sync.plan(folder, target, lambda *_: False)
            sync.apply([each for each in changes if each.action == "send"], folder, target)
        return
    draft = target.with_name(f".weir-copy-{os.getpid()}")
    try:
        if folders:
            for folder in folders:
                shutil.copytree(folder, draft, symlinks=True, dirs_exist_ok=True)
        else:
            with draft.open("wb") as joined:
                for source in sources:
                    with source.open("rb") if isinstance(source, Path) else BytesIO(source) as part:
                        shutil.copyfileobj(part, joined)
            if sources and isinstance(sources[0], Path):
                shutil.copymode(sources[0], draft)
        if folders or target.is_dir():
            _make_way(section, target)
        draft.replace(target)
    finally:
        sync.remove(draft)
