"""What `rose-suite.conf` gives a definition: template variables and environment variables."""

from __future__ import annotations

import os
from collections import ChainMap
from functools import cache
from pathlib import Path
from typing import NamedTuple

from workflow.definition.errors import DefinitionError, describe
from workflow.definition.files import CURLY_QUOTES, curly_quote_hint
from workflow.definition.literals import parse_literal
from workflow.definition.options import LoadOptions
from workflow.definition.rose import layers
from workflow.definition.rose.format import ROOT, RoseConfig, RoseValue, substitute

# The release of Rose whose behaviour is followed.
ROSE_VERSION = "2.8.1"
_RESERVED = ("ROSE_VERSION", "ROSE_ORIG_HOST", "CYLC_VERSION")


class Suite(NamedTuple):
    template_variables: dict[str, object]
    environment: dict[str, str]
    # The older section names turn Jinja2 on without a `#!jinja2` line.
    uses_jinja2: bool
    warnings: list[str]


def read_suite(folder: Path, options: LoadOptions) -> Suite:
    config = layers.load(folder, options)
    section = layers.template_section(config)
    environment = read_environment(config)
    known = ChainMap(environment, os.environ)
    variables: dict[str, object] = {
        name: environment[name] for name in ("ROSE_VERSION", "ROSE_ORIG_HOST")
    }
    for name, value in config.values(section).items():
        if name not in _RESERVED:
            text = substitute(value, known)
            variables[name] = parse_literal(name, text, value.origin, rose=True)
    variables["ROSE_SUITE_VARIABLES"] = dict(variables)
    return Suite(variables, environment, section.startswith("jinja2"), _warnings(config, section))


def read_environment(config: RoseConfig) -> dict[str, str]:
    """`[env]` and Rose's own variables. Each value may use those before it."""
    saved = config.values("env").get("ROSE_ORIG_HOST")
    # Finding the name may ask DNS, so only do it if the installation has not.
    host = saved.text if saved and not _is_overruled("ROSE_ORIG_HOST", saved) else this_host()
    environment = {"ROSE_ORIG_HOST": host, "ROSE_VERSION": ROSE_VERSION}
    known = ChainMap(environment, os.environ)
    for name, value in config.values("env").items():
        if value.text.startswith(tuple(CURLY_QUOTES)):
            hint = curly_quote_hint(value.text)
            raise DefinitionError(f"the value of {name} is in curly quotes", value.origin, hint)
        if not _is_overruled(name, value):
            environment[name] = substitute(value, known)
    return environment


@cache
def this_host() -> str:
    """The full name, as Cylc gives it: definitions use it as a platform or to copy files from."""
    from socket import getfqdn

    return getfqdn()


def _is_overruled(name: str, value: RoseValue) -> bool:
    """The host of the installation comes from its file, or from the options made of that."""
    installed = value.origin is None or value.origin.file == layers.INSTALL_FILE
    return name in _RESERVED and not (name == "ROSE_ORIG_HOST" and installed)


def _warnings(config: RoseConfig, section: str) -> list[str]:
    warnings = [
        describe(f"{name} is set by Weir, so this value is not used", value.origin)
        for name, value in (*config.values("env").items(), *config.values(section).items())
        if _is_overruled(name, value)
    ]
    if section != layers.TEMPLATE_SECTIONS[0]:
        warnings.append(f"{layers.MAIN_FILE}: [{section}] is now [template variables]")
    for key, value in config.values(ROOT).items():
        if key.startswith("root-dir"):
            hint = "use [install][symlink dirs] in global.cylc"
            warnings.append(describe(f"{key} has no effect", value.origin, hint))
    return warnings
