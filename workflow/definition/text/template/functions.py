"""The filters and functions that Cylc adds to Jinja2, and those that a workflow adds."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from workflow.definition.errors import DefinitionError, Origin

_UNIT_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400, "weeks": 604800}


def pad(value: object, length: int | str, fillchar: object = " ") -> str:
    return str(value).rjust(int(length), str(fillchar))


def strftime(iso8601_datetime: object, strftime_str: str, strptime_str: str | None = None) -> str:
    parser, text = _parsers().TimePointParser(), str(iso8601_datetime)
    point = parser.strptime(text, strptime_str) if strptime_str else parser.parse(text)
    return str(point.strftime(strftime_str))


def duration_as(iso8601_duration: object, units: str) -> float:
    for name, seconds in _UNIT_SECONDS.items():
        if units.lower() in (name, name[0]):
            return float(
                _parsers().DurationParser().parse(str(iso8601_duration)).get_seconds() / seconds
            )
    raise DefinitionError(
        f'duration_as has no unit "{units}"', hint=f"use one of: {', '.join(_UNIT_SECONDS)}"
    )


def _parsers() -> Any:
    """Imported late, since it is slow to import and few templates use it."""
    from metomi.isodatetime import parsers

    return parsers


def _raise(message: object, error_type: str = "Error") -> NoReturn:
    raise DefinitionError(f"Jinja2 {error_type}: {message}")


def _assert(logical: object, message: object) -> str:
    if not logical:
        _raise(message, "Assertion Error")
    return ""


FILTERS: dict[str, Callable[..., object]] = {
    "pad": pad,
    "strftime": strftime,
    "duration_as": duration_as,
}
GLOBALS: dict[str, object] = {"environ": os.environ, "raise": _raise, "assert": _assert}


def own_functions(folder: Path, subfolder: str) -> dict[str, object]:
    """From each `name.py` in the user's or the workflow's `Jinja2Filters` (say), its `name`."""
    found = {}
    for base in (folder, Path(os.path.expanduser("~/.cylc"))):
        for file in sorted((base / subfolder).glob("[!.]*.py")):
            module = load_file(file)
            if not hasattr(module, file.stem):
                raise DefinitionError(
                    f'{subfolder}/{file.name} does not define "{file.stem}"',
                    Origin(f"{subfolder}/{file.name}", 1),
                    "name the function after its file; shared code goes in lib/python",
                )
            found[file.stem] = getattr(module, file.stem)
    return found


def load_file(file: Path) -> ModuleType:
    """Run a file as a module, even if an imported module has its name."""
    name = f"weir_user_{file.stem}" if file.stem in sys.modules else file.stem
    loader = SourceFileLoader(name, str(file))
    spec = spec_from_loader(name, loader)
    assert spec is not None
    # Data classes and pickle look for their module by name.
    module = sys.modules[name] = module_from_spec(spec)
    try:
        exec(loader.source_to_code(file.read_bytes(), str(file)), vars(module))
    finally:
        del sys.modules[name]
    return module
