"""What to do about a failed login, in the same words for both SSH transports."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

CHECK_LINK = "check the network and that the host is up"


def try_by_hand(command: Sequence[str], host: str) -> str:
    return f"check that `{shlex.join([*command, host, 'bash', '--version'])}` works with no prompt"


def unknown_key(command: Sequence[str], host: str) -> str:
    # ssh keeps the first value of an option, so this undoes the usual `-oBatchMode=yes`.
    asking = [command[0], "-oBatchMode=no", "-oStrictHostKeyChecking=ask", *command[1:], host]
    return (
        f"log in once with `{shlex.join(asking)}`, check the fingerprint, "
        "and accept it into known_hosts"
    )


def changed_key(known_as: str, known_hosts: str | None) -> str:
    removal = ["ssh-keygen", "-R", known_as, *(["-f", known_hosts] if known_hosts else [])]
    return (
        "confirm the new key with the host's administrators, then remove the old one from "
        f"known_hosts with `{shlex.join(removal)}` and log in once by hand"
    )


def refused_login(command: Sequence[str], host: str) -> str:
    return (
        "load your key with `ssh-add`, or for a two-factor login keep a ControlMaster open; "
        + try_by_hand(command, host)
    )
