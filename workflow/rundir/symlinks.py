"""Symlink dirs: parts of a run on other disks, at `<base>/<run root name>/<ID>/<part>`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.rundir.marker import Marker
from workflow.rundir.paths import RunDir
from workflow.rundir.root_name import CYLC_RUN, WEIR_RUN

# Parents come before their children.
PARTS = ("run", "log", "log/job", "share", "share/cycle", "work")
_DATA_PARTS = PARTS[3:]


def parse_symlink_dirs(text: str) -> dict[str, str]:
    """Read `log=/a, share=$SCRATCH`."""
    bases = {}
    for item in filter(str.strip, text.split(",")):
        part, equals, base = (piece.strip() for piece in item.partition("="))
        if not equals or part not in PARTS:
            raise WeirError(
                f'invalid --symlink-dirs item "{item.strip()}"\n'
                f"  write PART=FOLDER, where PART is one of: {', '.join(PARTS)}"
            )
        bases[part] = base
    return bases


def _tail(run: RunDir, part: str) -> Path:
    return Path(run.root_name, run.id, "" if part == "run" else part)


def _link(run: RunDir, part: str) -> Path:
    return run.path if part == "run" else run.path / part


def planned_links(run: RunDir, bases: Mapping[str, str]) -> dict[Path, Path]:
    """Each link to make and its target, having checked that none would adopt existing files."""
    links = {}
    for part in PARTS:
        if not bases.get(part):
            continue
        base = os.path.expanduser(os.path.expandvars(bases[part]))
        if "$" in base:
            raise WeirError(f'symlink dir "{part} = {bases[part]}" uses a variable that is not set')
        target = Path(os.path.abspath(base), _tail(run, part))
        if target.is_dir() and any(target.iterdir()):
            raise WeirError(
                f'the symlink dir for "{part}" already holds files: {target}\n'
                "  move them away, or install under another name"
            )
        links[_link(run, part)] = target
    return links


def make_links(links: Mapping[Path, Path]) -> None:
    for link, target in links.items():
        if link.resolve() == target.resolve():
            continue
        target.mkdir(parents=True, exist_ok=True)
        link.parent.mkdir(parents=True, exist_ok=True)
        if link.is_dir():
            link.rmdir()
        link.symlink_to(target)


def own_links(run: RunDir) -> dict[Path, Path]:
    """The run's symlink dirs and their targets. A link that leads anywhere else is not its own."""
    links = {}
    for part in PARTS:
        if (link := _link(run, part)).is_symlink():
            target, tail = link.readlink(), _tail(run, part).parts
            if target.parts[-len(tail) :] == tail:
                links[link] = link.parent / target
    return links


def base_of(target: Path, run: RunDir) -> Path:
    """The run root that a link's target lies below."""
    tops = (top for top in target.parents if top.name in (WEIR_RUN, CYLC_RUN))
    return next(top for top in tops if target.is_relative_to(top / run.id))


def refuse_links_into_other_runs(run: RunDir) -> None:
    """Jobs would write there, and cleaning that run would delete what they wrote."""
    own = [run.path.resolve(), *(t.parent.resolve() / t.name for t in own_links(run).values())]
    for part in _DATA_PARTS:
        target = Path(os.path.realpath(run.path / part))
        if not any(map(target.is_relative_to, own)) and _is_in_a_run(target):
            raise WeirError(
                f"{run.path / part} leads into another run, at {target}"
                "\n  replace the link with a copy of the data, or use `weir import` to carry on"
                " from a Cylc run"
            )


def _is_in_a_run(path: Path) -> bool:
    """A symlink dir has no run's files above it, only the name of a run root."""
    if re.search(rf"/({WEIR_RUN}|{CYLC_RUN})/.+/(share|work)(/|$)", str(path)):
        return True
    return any(os.path.isdir(folder / ".service") for folder in (path, *path.parents))


def remember(run: RunDir) -> None:
    """Note the run's symlink dirs in its marker, which `clean --rm` never removes."""
    marker = Marker.read(run.path)
    bases, links = dict(marker.symlink_dirs), own_links(run)
    for part in PARTS[1:]:
        if target := links.get(_link(run, part)):
            bases[part] = str(target.parents[len(_tail(run, part).parts) - 1])
    if bases != marker.symlink_dirs:
        marker._replace(symlink_dirs=bases).write(run.path)


def restore(run: RunDir) -> None:
    """Put back the symlink dirs that were removed, or whose targets were purged."""
    run.refuse_if_made_by_cylc()
    bases, links = Marker.read(run.path).symlink_dirs, own_links(run)
    for part in PARTS[1:]:
        link = _link(run, part)
        if link in links:
            links[link].mkdir(parents=True, exist_ok=True)
        elif part in bases and not os.path.lexists(link):
            make_links({link: Path(bases[part], _tail(run, part))})
