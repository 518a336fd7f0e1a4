"""Tells network file systems from local ones: SQLite's WAL and file locks are unsafe on them."""

from __future__ import annotations

import os
import re
from pathlib import Path

from platforms.proc import MOUNTS

_NETWORK_TYPES = frozenset(
    {"9p", "afs", "beegfs", "ceph", "cifs", "coda", "dvs", "gfs2", "glusterfs", "gpfs", "lustre"}
    | {"nfs", "nfs4", "ocfs2", "panfs", "pvfs2", "smb3", "smbfs", "vboxsf", "virtiofs", "wekafs"}
)


def is_network_filesystem(path: str | Path, mounts: Path = MOUNTS) -> bool:
    """Whether `path`, which need not exist, may be shared with other machines. In doubt, yes."""
    try:
        table = os.fsdecode(mounts.read_bytes())
    except OSError:
        return True
    target = os.path.realpath(path) + "/"
    longest, kind = -1, ""
    for line in table.split("\n"):
        fields = line.split(" ")
        if len(fields) < 3:
            continue
        point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), fields[1]).rstrip("/")
        # Of two mounts on one point, the later hides the earlier.
        if target.startswith(point + "/") and len(point) >= longest:
            longest, kind = len(point), fields[2]
    return not kind or kind in _NETWORK_TYPES or kind.partition(".")[0] == "fuse"
