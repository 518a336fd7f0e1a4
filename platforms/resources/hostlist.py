"""Host ranges like `test[1-4,9]`. ClusterShell is slow to import, so plain names do without it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from platforms.resources.errors import LedgerError

MAX_HOSTS = 100_000
_NAME = re.compile(r"\w[\w.:-]*")
_RANGE = re.compile(r"(\d+)-(\d+)(?=[^\[]*\])")


def expand(text: str) -> list[str]:
    if _NAME.fullmatch(text):
        return [text]
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

    try:
        # ClusterShell builds a range before its size can be asked.
        if any(int(last) - int(first) >= MAX_HOSTS for first, last in _RANGE.findall(text)):
            raise ValueError(f"more than {MAX_HOSTS} hosts")
        hosts = NodeSet(text, resolver=RESOLVER_NOGROUP)
        if len(hosts) > MAX_HOSTS:
            raise ValueError(f"more than {MAX_HOSTS} hosts")
    except (NodeSetException, ValueError) as error:
        raise LedgerError(f"{text!r} is not a list of hosts like test[1-4,9]: {error}") from None
    names = list(hosts)
    if not names or not all(map(_NAME.fullmatch, names)):
        raise LedgerError(f"{text!r} is not a list of hosts like test[1-4,9]")
    return names


def fold(names: Iterable[str]) -> str:
    names = list(names)
    if len(names) < 2:
        return "".join(names)
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet

    return str(NodeSet.fromlist(names, resolver=RESOLVER_NOGROUP))
