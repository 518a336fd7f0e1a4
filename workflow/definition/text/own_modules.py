"""Give a workflow's Python its own `platforms` or `workflow`, while Weir keeps its packages.

`sys.modules` has one place for each name, and other threads may be importing Weir's meanwhile. So
the workflow's module is imported below an alias, and only its own files' imports are led there.
"""

from __future__ import annotations

import builtins
import importlib
import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from itertools import count
from types import ModuleType
from typing import NamedTuple

_WEIRS_PACKAGES = ("platforms", "workflow")
_plain_import, _plain_import_module = builtins.__import__, importlib.import_module
_numbers = count(1)


class _Redirection(NamedTuple):
    # Each ends in a slash.
    folders: tuple[str, ...]
    names: frozenset[str]
    alias: str
    kept: Collection[str]


_active: list[_Redirection] = []


@contextmanager
def own_modules_first(places: Sequence[str], kept: Collection[str] = ()) -> Iterator[None]:
    """For the modules in `places` whose names are taken. The standard library keeps its own.

    `kept` has full names that mean Weir's module all the same.
    """
    names = frozenset(name for place in places for name in _modules_in(place) if _is_taken(name))
    if not names:
        yield
        return
    alias = f"weir_own_{next(_numbers)}"
    spec = ModuleSpec(alias, None, is_package=True)
    spec.submodule_search_locations = list(places)
    sys.modules[alias] = module_from_spec(spec)
    redirection = _Redirection(tuple(place + os.sep for place in places), names, alias, kept)
    _active.append(redirection)
    builtins.__import__, importlib.import_module = _import, _import_module
    try:
        yield
    finally:
        _active.remove(redirection)
        if not _active:
            builtins.__import__, importlib.import_module = _plain_import, _plain_import_module
        for name in [name for name in list(sys.modules) if name.partition(".")[0] == alias]:
            del sys.modules[name]


def import_own(name: str) -> ModuleType:
    """Import a module as the workflow's own code would."""
    top = name.partition(".")[0]
    alias = next((each.alias for each in reversed(_active) if top in each.names), None)
    return _plain_import_module(f"{alias}.{name}" if alias else name)


def _modules_in(place: str) -> Iterator[str]:
    for entry in os.scandir(place):
        if entry.name.endswith(".py"):
            yield entry.name.removesuffix(".py")
        elif entry.is_dir() and (
            entry.name in _WEIRS_PACKAGES or os.path.exists(f"{entry.path}/__init__.py")
        ):
            yield entry.name


def _is_taken(name: str) -> bool:
    if name in sys.stdlib_module_names or name.startswith("__"):
        return False
    return name in _WEIRS_PACKAGES or name in sys.modules


def _alias_for(
    name: str, importer: Mapping[str, object] | None, fromlist: Sequence[str] = ()
) -> str | None:
    importer = importer or {}
    # Weir itself may be installed below the folder of a flow.py.
    if str(importer.get("__name__")).partition(".")[0] in _WEIRS_PACKAGES:
        return None
    top, file = name.partition(".")[0], str(importer.get("__file__"))
    wanted = {name, *(f"{name}.{each}" for each in fromlist)}
    matching = (each for each in reversed(_active) if top in each.names)
    found = next((each for each in matching if file.startswith(each.folders)), None)
    return found.alias if found and wanted.isdisjoint(found.kept) else None


def _import(
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType:
    alias = None if level else _alias_for(name, globals, fromlist or ())
    if alias is None:
        return _plain_import(name, globals, locals, fromlist, level)
    module = _plain_import(f"{alias}.{name}", globals, locals, fromlist)
    return module if fromlist else sys.modules[f"{alias}.{name.partition('.')[0]}"]


def _import_module(name: str, package: str | None = None) -> ModuleType:
    alias = _alias_for(name, sys._getframe(1).f_globals)
    return _plain_import_module(f"{alias}.{name}" if alias else name, package)
