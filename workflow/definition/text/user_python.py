"""The imports with which a workflow's own Python runs: filters, xtriggers, `lib/python`."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from workflow.definition.text.own_modules import own_modules_first


@contextmanager
def in_workflow_folder(folder: Path, exported: Mapping[str, str]) -> Iterator[None]:
    """The working directory and environment in which a template or a flow.py runs."""
    with ExitStack() as stack:
        # What it prints must not mix with a command's data.
        stack.enter_context(redirect_stdout(sys.stderr))
        stack.enter_context(chdir(folder))
        for name, value in exported.items():
            if name in os.environ:
                stack.callback(os.environ.__setitem__, name, os.environ[name])
            else:
                stack.callback(os.environ.pop, name, None)
            os.environ[name] = value
        yield


@contextmanager
def user_python(
    folder: Path | None, *subfolders: str, kept: Collection[str] = ()
) -> Iterator[None]:
    """Let imports find the workflow's `lib/python`, `CYLC_PYTHONPATH` and `cylc.flow`.

    The workflow's modules are forgotten afterwards, so that a reload reads their edits.
    """
    own = [str(folder / name) for name in ("lib/python", *subfolders)] if folder else []
    shared = os.environ.get("CYLC_PYTHONPATH", "").split(os.pathsep)
    places = [os.path.abspath(place) for place in (*own, *shared) if os.path.isdir(place)]
    known, quiet = set(sys.modules), sys.dont_write_bytecode
    stand_in = _CylcStandIn()
    # Last, so that a real Cylc is found first.
    sys.meta_path.append(stand_in)
    if places:
        sys.path[:0] = places
        sys.dont_write_bytecode = True
        importlib.invalidate_caches()
    try:
        with own_modules_first(places, kept):
            yield
    finally:
        for name in set(sys.modules) - known:
            spec = getattr(sys.modules[name], "__spec__", None)
            if spec and (spec.loader is stand_in or _is_under(spec, places)):
                del sys.modules[name]
        sys.meta_path.remove(stand_in)
        sys.dont_write_bytecode = quiet
        for place in places:
            if place in sys.path:
                sys.path.remove(place)


def _is_under(spec: ModuleSpec, places: list[str]) -> bool:
    # A package without `__init__.py` has no origin.
    if spec.origin is None:
        top = spec.name.replace(".", os.sep)
        return any(os.path.isdir(os.path.join(place, top)) for place in places)
    return any(is_own_file(spec.origin, place) for place in places)


def is_own_file(file: str, folder: Path | str) -> bool:
    """Whether it is in the folder, and not a library in a virtual environment there."""
    inside = file.removeprefix(f"{folder}{os.sep}")
    return inside != file and "site-packages" not in inside.split(os.sep)


class _CylcStandIn:
    """Imports the few parts of Cylc that its manual tells workflows to use."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None, /
    ) -> ModuleSpec | None:
        if fullname not in ("cylc", "cylc.flow", "cylc.flow.exceptions"):
            return None
        return ModuleSpec(fullname, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # Imported late: it loads `logging`, which reading a definition has no other use for.
        from workflow.definition.text import cylc_names

        vars(module).update(cylc_names.names_of(module.__name__))
