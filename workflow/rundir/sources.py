"""Source directories: finding one by name, listing them, and naming what they install as."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from workflow.base.errors import WeirError
from workflow.rundir.locate import is_path, walk
from workflow.rundir.paths import (
    CYLC_DEFINITION_NAMES,
    DEFINITION_NAMES,
    INSTALL_RECORDS,
    definition_in,
)
from workflow.rundir.root_name import SETTING, site_root_name

if TYPE_CHECKING:
    from workflow.definition.site import Site


def _site() -> Site:
    # Imported late: most commands never read the site file.
    from workflow.definition.site import load_site

    site = load_site()
    if site.install.run_root_name != site_root_name():
        raise WeirError(
            f"[install]{SETTING} is set in an included file, where most commands do not look"
            "\n  move it to a global.cylc"
        )
    return site


def max_depth() -> int:
    """How many folders deep a workflow ID may be."""
    return _site().install.max_depth


def site_symlink_dirs() -> dict[str, str]:
    """Those of this machine."""
    return _site().symlink_dirs("localhost")


def source_dirs() -> list[Path]:
    folders = _site().install.source_dirs
    return [Path(os.path.abspath(os.path.expanduser(os.path.expandvars(f)))) for f in folders]


def all_sources() -> dict[str, Path]:
    """The sources in `[install]source dirs` by name. The first of a name wins."""
    sources: dict[str, Path] = {}
    for top in source_dirs():
        for folder in sorted(walk(top, max_depth())):
            sources.setdefault(str(folder.relative_to(top)), folder)
    return sources


def find_source(argument: str | None) -> Path:
    """The absolute source folder for a path, a name in the source dirs, or None: this folder.

    A name that is in no source dir is tried as a relative path.
    """
    argument = argument or "."
    if not is_path(argument):
        for top in source_dirs():
            if definition_in(top / argument):
                return Path(os.path.abspath(top / argument))
        if not os.path.exists(argument):
            raise _unknown_source(argument)
    path = Path(os.path.abspath(os.path.expanduser(argument)))
    folder = path.parent if path.name in DEFINITION_NAMES and path.is_file() else path
    if not (used := definition_in(folder)):
        raise WeirError(f"{folder} is not a folder with a flow.cylc or a flow.py")
    if path.name == "flow.py" and path not in (folder, used):
        raise WeirError(f"{folder} also has a {used.name}, which a run would use; move one away")
    return folder


def _unknown_source(name: str) -> WeirError:
    from difflib import get_close_matches

    nearest = get_close_matches(name, all_sources(), n=1)
    hint = f'did you mean "{nearest[0]}"?' if nearest else "give the path of its folder"
    return WeirError(f'no source "{name}" in {", ".join(map(str, source_dirs()))}\n  {hint}')


def default_name(argument: str | None, source: Path) -> str:
    """A source found by name installs under that name; a path, under its last part.

    A folder may be called anything, so what a workflow's name may not have is replaced.
    """
    if argument and not is_path(argument):
        for top in source_dirs():
            if source == top / argument:
                return str(source.relative_to(top))
    name = re.sub(r"[^\w+.@-]+", "-", source.name).strip(".-")
    return name if re.match(r"[^\d]", name) else f"flow-{name}".rstrip("-")


def check_source(source: Path) -> None:
    if not definition_in(source):
        raise WeirError(f"the source {source} is gone, or has no flow.cylc or flow.py")
    if all((source / name).is_file() for name in CYLC_DEFINITION_NAMES):
        raise WeirError(f"{source} has both flow.cylc and suite.rc; remove one")
    for name in ("log", "share", "work", INSTALL_RECORDS):
        if (source / name).is_dir():
            raise WeirError(f'{source} has a folder "{name}", a name that runs need; rename it')
