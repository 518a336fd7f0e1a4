"""Where site files may be. Every command asks, so this imports no parser."""

import os
from pathlib import Path

from workflow import CYLC_VERSION


def site_files() -> list[Path]:
    """Each overrides those before it."""
    home = Path(os.path.expanduser("~"))
    if (only := os.environ.get("CYLC_CONF_PATH")) is not None:
        folders = [Path(only)] if only else []
    else:
        parts = CYLC_VERSION.split(".")
        versions = [".".join(parts[:count]) for count in range(len(parts) + 1)]
        bases = (Path(os.environ.get("CYLC_SITE_CONF_PATH") or "/etc/cylc"), home / ".cylc")
        folders = [base / "flow" / version for base in bases for version in versions]
    return [folder / "global.cylc" for folder in (*folders, home / ".weir")]
