"""Rose's part in an installation: the options that are kept, and the files that it asks for."""

from __future__ import annotations

import os
import re
import shlex
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from workflow.definition.errors import DefinitionError
from workflow.definition.options import LoadOptions
from workflow.definition.rose import layers
from workflow.definition.rose.format import ROOT, RoseConfig, RoseValue, dump, substitute
from workflow.definition.rose.suite import read_environment, this_host


class FileSection(NamedTuple):
    """One `[file:target]`, with its variables expanded."""

    target: str
    # Empty if unset.
    mode: str
    # Each may be in round brackets, which make it optional.
    sources: tuple[str, ...]
    # The text of each source that is a `namelist:` section, by its spelling in `sources`.
    namelists: Mapping[str, str] = {}


def save_install_options(run_dir: Path, options: LoadOptions, *, clear: bool = False) -> None:
    """Add `-O`, `-D` and `-S` to those of earlier installs, or replace them if `clear`."""
    file = run_dir / layers.INSTALL_FILE
    if clear:
        file.unlink(missing_ok=True)
    config = layers.load(run_dir, options)
    saved = layers.in_template_section_of(config, layers.read_installed(run_dir))
    layers.apply_options(saved, options, layers.template_section(config))
    keys = [*saved.words(ROOT, "opts"), *layers.environment_keys(), *options.rose_opt_keys]
    # A key that is repeated counts at its last place.
    last_first = dict.fromkeys(reversed(" ".join(keys).split()))
    saved.sections[ROOT]["opts"] = RoseValue(" ".join(reversed(last_first)))
    if "env" not in saved.ignored_sections:
        saved.open("env").setdefault("ROSE_ORIG_HOST", RoseValue(this_host()))
    file.parent.mkdir(exist_ok=True)
    draft = file.with_suffix(".new")
    draft.write_bytes(os.fsencode(f"# The Rose options of this installation.\n{dump(saved)}"))
    draft.replace(file)


def installed_record(run_dir: Path) -> str:
    """`rose-suite.conf` with the optional files and options that the installation gave it."""
    config = layers.load(run_dir, LoadOptions())
    keys = layers.read_installed(run_dir).words(ROOT, "opts")
    config.sections[ROOT]["opts"] = RoseValue(" ".join(keys), None, True)
    if host := config.values("env").get("ROSE_ORIG_HOST"):
        config.open(layers.template_section(config))["ROSE_ORIG_HOST"] = host
    return dump(config)


def with_install_options(
    run_dir: Path, options: LoadOptions, source: Path | None = None
) -> LoadOptions:
    """`options` on top of the run's, for reading its source as a reinstall would leave it."""
    saved = layers.read_installed(run_dir)
    keys = saved.words(ROOT, "opts")
    if source and (source / layers.MAIN_FILE).is_file():
        suite = layers.load(source, LoadOptions(rose_opt_keys=(*keys, *options.rose_opt_keys)))
        saved = layers.in_template_section_of(suite, saved)
    saved.sections[ROOT].pop("opts", None)
    defines = [f"[!{name}]" for name in saved.ignored_sections] + [
        f"[{name}]{'!' * value.ignored}{key}={value.text}"
        for name in saved.names()
        for key, value in saved.sections[name].items()
    ]
    return replace(
        options,
        rose_opt_keys=(*keys, *options.rose_opt_keys),
        rose_defines=(*defines, *options.rose_defines),
    )


def file_sections(folder: Path, options: LoadOptions | None = None) -> list[FileSection]:
    config = layers.load(folder, options or LoadOptions())
    known = ChainMap(read_environment(config), os.environ)
    sections = []
    for name in config.names():
        if not name.startswith("file:"):
            continue
        values = config.values(name)
        source = values.get("source", RoseValue(""))
        try:
            sources = tuple(shlex.split(substitute(source, known)))
        except ValueError as error:
            raise DefinitionError(f"[{name}]source: {str(error).lower()}", source.origin) from None
        namelists = {
            each: _namelists(config, RoseValue(each, source.origin), known)
            for each in sources
            if each.lstrip("(").startswith("namelist:")
        }
        target = substitute(RoseValue(name.removeprefix("file:"), source.origin), known)
        sections.append(
            FileSection(target, values.get("mode", RoseValue("")).text, sources, namelists)
        )
    return sections


def _namelists(config: RoseConfig, source: RoseValue, known: Mapping[str, str]) -> str:
    """Fortran namelists. `namelist:a(:)` stands for `a(1)`, `a(2)` and so on."""
    optional = source.text.startswith("(")
    wanted = source.text[1:-1] if optional else source.text
    if wanted.endswith("(:)"):
        names = [name for name in config.names() if name.startswith(wanted[:-2])]
    else:
        names = [name for name in config.names() if name == wanted]
    if not names and not optional:
        raise DefinitionError(f"there is no section [{wanted}]", source.origin)
    lines = []
    for name in sorted(names, key=_natural_order):
        lines.append("&" + re.split(r"[({]", name.removeprefix("namelist:"))[0])
        values = config.values(name)
        for key in sorted(values, key=_natural_order):
            lines.append(f"{key}={substitute(values[key], known)},")
        lines.append("/")
    return "".join(f"{line}\n" for line in lines)


def _natural_order(name: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name)
