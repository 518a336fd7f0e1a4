"""What the folder of runs is called: in each home folder, and below each symlink dir."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from workflow.base.site_files import site_files

WEIR_RUN = "weir-run"
CYLC_RUN = "cylc-run"
SETTING = "run root name"


def site_root_name() -> str:
    """The name for new runs.

    Site files are parsed only if one mentions the setting. Parsing is slow, and a fault in some
    other setting must not keep anyone from stopping a run.
    """
    texts = []
    for file in site_files():
        with suppress(OSError):
            texts.append((file, file.read_bytes()))
    if any(SETTING.encode() in text for _, text in texts):
        return _parsed(tuple(texts))
    return WEIR_RUN


@lru_cache(maxsize=1)
def _parsed(texts: tuple[tuple[Path, bytes], ...]) -> str:
    """`texts` is the key of the cache."""
    from workflow.definition.site import load_site

    return load_site().install.run_root_name
