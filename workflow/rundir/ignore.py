"""Which files of a source are installed. `.cylcignore` holds patterns in rsync's dialect."""

from __future__ import annotations

import re
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.rundir.paths import INSTALL_RECORDS, MARKER

# At the top of a run, these are neither copied from the source nor deleted by a reinstall.
NEVER_INSTALLED = (
    *(".git", ".svn", ".cylcignore", ".service", MARKER, INSTALL_RECORDS),
    *("log", "share", "work", "opt/rose-suite-cylc-install.conf"),
)
_TOKEN = re.compile(r"/\*\*\*$|\*\*+|\[!?\]?[^\]]*\]|\\.|.", re.DOTALL)
_WILDCARDS = {"/***": "(?:/.*)?", "*": "[^/]*", "?": "[^/]"}


class Ignored:
    """Call it with a relative path and whether that is a folder. The first matching line wins."""

    def __init__(self, source: Path) -> None:
        self._rules: list[tuple[re.Pattern[str], bool, bool]] = []
        file = source / ".cylcignore"
        text = file.read_text("utf-8-sig", "surrogateescape") if file.is_file() else ""
        for number, line in enumerate(text.splitlines(), 1):
            line = line.rstrip()
            if not line or line.startswith(("#", ";")):
                continue
            pattern = line[2:] if line.startswith(("+ ", "- ")) else line
            try:
                regex = _compile(pattern.rstrip("/"))
            except re.error as error:
                raise WeirError(f'{file}:{number}: invalid pattern "{line}": {error.msg}') from None
            self._rules.append((regex, pattern.endswith("/"), not line.startswith("+ ")))

    def __call__(self, path: str, is_folder: bool) -> bool:
        if path in NEVER_INSTALLED:
            return True
        for regex, folders_only, excludes in self._rules:
            if (is_folder or not folders_only) and regex.fullmatch(path):
                return excludes
        return False


def _compile(pattern: str) -> re.Pattern[str]:
    anywhere = "" if pattern.startswith("/") else "(?:.*/)?"
    tokens = _TOKEN.findall(pattern.removeprefix("/"))
    return re.compile(anywhere + "".join(map(_translate, tokens)), re.DOTALL)


def _translate(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if token.startswith("**"):
        return ".*"
    if len(token) > 2:
        return re.sub(r"^\[!", "[^", token)
    return re.escape(token.removeprefix("\\") or token)
