"""A real file system that caches lookups for minutes, and has no sockets or shared locks."""

import subprocess
from contextlib import contextmanager

from tests.support.needs import require, require_root

_CACHES = "dcache_timeout=600,entry_timeout=600,attr_timeout=600,negative_timeout=600"


@contextmanager
def cached_mount(served, mount, *options):
    """Show the folder `served` at `mount`. A change made in `served` is as by another machine."""
    require_root()
    for folder in (served, mount):
        folder.mkdir(parents=True, exist_ok=True)
    # In place of a login, sshfs talks to a file server of its own.
    server = served.with_name("file-server")
    server.write_text(f"#!/bin/sh\nexec {require('/usr/lib/openssh/sftp-server')}\n")
    server.chmod(0o700)
    settings = ",".join((f"ssh_command={server}", _CACHES, *options))
    subprocess.run([require("sshfs"), "-o", settings, f"here:{served}", mount], check=True)
    try:
        yield
    finally:
        subprocess.run([require("umount"), "--lazy", mount], check=True)
