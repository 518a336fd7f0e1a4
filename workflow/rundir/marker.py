"""`.weir`: it tells Weir's runs from Cylc's, and says where the run's other folders are."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.rundir.root_name import CYLC_RUN, WEIR_RUN, site_root_name

MARKER = ".weir"
_FORMAT = 2


class Marker(NamedTuple):
    # As the site had it when the run was made, so that a later change strands no folder.
    root_name: str
    # The base of each part.
    symlink_dirs: Mapping[str, str]

    @classmethod
    def read(cls, run_dir: Path) -> Marker:
        """For a run that has none yet, the one that it would get."""
        file = run_dir / MARKER
        try:
            # In format 1 the marker is empty.
            noted = json.loads(file.read_bytes() or b'{"format": 1, "symlink dirs": {}}')
            if noted["format"] > _FORMAT:
                raise WeirError(f"{run_dir} was installed by a newer release of Weir; use that one")
            root_name = CYLC_RUN if noted.get("run root name") == CYLC_RUN else WEIR_RUN
            bases = noted["symlink dirs"].items()
            return cls(root_name, {_path(part): _path(base) for part, base in bases})
        except (FileNotFoundError, NotADirectoryError):
            return cls(site_root_name(), {})
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise WeirError(f"{file} is damaged\n  empty it, to forget the symlink dirs") from None

    def write(self, run_dir: Path) -> None:
        noted = {"run root name": self.root_name, "symlink dirs": self.symlink_dirs}
        draft = run_dir / f"{MARKER}.{os.getpid()}"
        draft.write_text(json.dumps({"format": _FORMAT, **noted}))
        draft.replace(run_dir / MARKER)


def _path(text: str) -> str:
    if b"\0" in os.fsencode(text):
        raise ValueError(text)
    return text
