"""Chromium and a real `weir web`, for the benchmark, the tests and the manual's picture."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, sync_playwright

from workflow.client import Run

FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)


class Server(NamedTuple):
    url: str
    token: str
    pid: int


@contextmanager
def chromium() -> Iterator[Browser]:
    """The one on `PATH`: nothing is downloaded."""
    if (path := shutil.which("chromium")) is None:
        sys.exit("this needs `chromium` on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=FLAGS) as browser,
    ):
        yield browser


@contextmanager
def throwaway_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as home:
        for name in [name for name in os.environ if name.startswith(("WEIR_", "CYLC_"))]:
            del os.environ[name]
        os.environ["HOME"] = home
        yield Path(home)


def install(home: Path, name: str, definition: str) -> Run:
    source = home / "cylc-src" / name
    source.mkdir(parents=True)
    (source / "flow.cylc").write_text(definition)
    return Run.install(source, name=name)


@contextmanager
def web_server() -> Iterator[Server]:
    command = [sys.executable, "-m", "workflow", "web", "--port=0", "--json", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        try:
            yield Server(**json.loads(process.stdout.readline()), pid=process.pid)
        finally:
            process.terminate()
