"""A real file system that a test can fill."""

import subprocess
from contextlib import suppress

from tests.support.needs import require, require_root


class SmallDisk:
    """Mounted on a folder for the length of a `with` block."""

    def __init__(self, folder, megabytes=4):
        self._folder = folder
        self._size = f"size={megabytes}m"
        self._ballast = folder / "ballast"

    def __enter__(self):
        require_root()
        self._folder.mkdir(parents=True, exist_ok=True)
        mount = [require("mount"), "-t", "tmpfs", "-o", self._size, "small", self._folder]
        subprocess.run(mount, check=True)
        return self

    def __exit__(self, *_):
        subprocess.run([require("umount"), "--lazy", self._folder], check=True)

    def fill(self):
        with suppress(OSError), open(self._ballast, "ab", buffering=0) as stream:
            while True:
                stream.write(bytes(4096))

    def make_room(self):
        self._ballast.unlink()
