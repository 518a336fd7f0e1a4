"""`rose-suite.conf` with all that lies over it: optional files, install options, options."""

from __future__ import annotations

import os
import re
from pathlib import Path

from workflow.definition import limits
from workflow.definition.errors import DefinitionError, Origin, suggestion
from workflow.definition.files import read_lines
from workflow.definition.options import LoadOptions
from workflow.definition.rose.format import ROOT, RoseConfig, RoseValue, parse

MAIN_FILE = "rose-suite.conf"
# Cylc's name for it, so that Rose's own tools and either engine can read an installed copy.
INSTALL_KEY = "cylc-install"
INSTALL_FILE = f"opt/rose-suite-{INSTALL_KEY}.conf"
TEMPLATE_SECTIONS = ("template variables", "jinja2:suite.rc", "jinja2:flow.cylc", "empy:suite.rc")

_DEFINE = re.compile(r"(?:\[(!{0,2})([^\]]*)\])?(?:(!{0,2})([^\s=\[]+)\s*(?:=(.*))?)?", re.DOTALL)


def load(folder: Path, options: LoadOptions) -> RoseConfig:
    config = _with_imports(folder, ".", 0, {})
    installed = read_installed(folder)
    for layer in (config, installed):
        opts = layer.values(ROOT).get("opts", RoseValue(""))
        _add_optional(config, folder, opts.text.split(), opts.origin)
    config.update(in_template_section_of(config, installed))
    # The environment's keys were saved at install, and must not now cover what -S set then.
    saved = installed.words(ROOT, "opts")
    keys = [key for key in environment_keys() if key not in saved]
    _add_optional(config, folder, [*keys, *options.rose_opt_keys], None)
    apply_options(config, options, template_section(config))
    return config


def environment_keys() -> list[str]:
    return os.environ.get("ROSE_SUITE_OPT_CONF_KEYS", "").split()


def read_installed(folder: Path) -> RoseConfig:
    if not os.path.exists(folder / INSTALL_FILE):
        return RoseConfig()
    installed = _read(folder, INSTALL_FILE)
    # Cylc keeps the keys of `-O` here as `!opts`, and a reinstall of its import must apply them.
    if opts := installed.sections[ROOT].get("opts"):
        installed.sections[ROOT]["opts"] = RoseValue(opts.text, opts.origin)
    return installed


def in_template_section_of(config: RoseConfig, installed: RoseConfig) -> RoseConfig:
    """Saved variables follow the suite's section, which may have been renamed since."""
    used = [name for name in TEMPLATE_SECTIONS if name in config.names()]
    for name in TEMPLATE_SECTIONS if used else ():
        if name != used[0] and name in installed.names():
            installed.open(used[0]).update(installed.sections.pop(name))
    return installed


def template_section(config: RoseConfig) -> str:
    used = [name for name in TEMPLATE_SECTIONS if name in config.names()]
    if len(used) > 1:
        raise DefinitionError(
            f"{MAIN_FILE} has both [{used[0]}] and [{used[1]}]",
            hint="move all the variables to [template variables]",
        )
    if used and used[0].startswith("empy"):
        raise DefinitionError(f"{MAIN_FILE}: EmPy templates are not supported", hint="use Jinja2")
    return used[0] if used else TEMPLATE_SECTIONS[0]


def apply_options(config: RoseConfig, options: LoadOptions, section: str) -> None:
    """Apply `-D`, then `-S`, whose variables go in `section`."""
    for text in (*options.rose_defines, *(f"[{section}]{each}" for each in options.rose_variables)):
        match = _DEFINE.fullmatch(text.strip())
        if not match or not (match[5] is not None or match[3] or (match[1] and not match[4])):
            raise DefinitionError(
                f'"{text}" does not set anything in {MAIN_FILE}',
                hint="write -S NAME=VALUE or -D [SECTION]KEY=VALUE; a ! turns a key or section off",
            )
        values = config.open((match[2] or ROOT).strip(), ignored=bool(match[1]))
        if match[4]:
            values[match[4]] = RoseValue((match[5] or "").strip(), None, bool(match[3]))


def _read(folder: Path, name: str, wanted_at: Origin | None = None) -> RoseConfig:
    return parse(read_lines(folder / name, name, wanted_at), name)


def _with_imports(
    folder: Path, place: str, depth: int, done: dict[str, RoseConfig], at: Origin | None = None
) -> RoseConfig:
    """`import=` names neighbouring folders whose files lie beneath this one, the first on top."""
    if depth > limits.INCLUDE_DEPTH:
        raise limits.exceeded("levels of import", limits.INCLUDE_DEPTH, at)
    own = _read(folder, os.path.normpath(os.path.join(place, MAIN_FILE)), at)
    config = RoseConfig()
    imports = own.values(ROOT).get("import", RoseValue(""))
    for name in reversed(imports.text.split()):
        # Each is read once: the paths to one folder can double at every level.
        if name not in done:
            beside = os.path.join("..", name)
            done[name] = _with_imports(folder, beside, depth + 1, done, imports.origin)
        config.update(done[name])
    config.update(own)
    return config


def _add_optional(config: RoseConfig, folder: Path, keys: list[str], origin: Origin | None) -> None:
    """A key in round brackets need not have a file."""
    for word in (word for key in keys for word in key.split()):
        optional = word.startswith("(") and word.endswith(")")
        key = word[1:-1] if optional else word
        name = f"opt/rose-suite-{key}.conf"
        if os.path.exists(folder / name):
            config.update(_read(folder, name, origin))
        elif not optional:
            files = (folder / "opt").glob("rose-suite-*.conf")
            known = sorted(file.stem.removeprefix("rose-suite-") for file in files)
            raise DefinitionError(
                f'there is no optional configuration "{key}": {name} does not exist',
                origin,
                suggestion(key, known) or (f"there are: {', '.join(known)}" if known else ""),
            )
