"""Starting and ending real servers."""

import os
import socket
import subprocess
from contextlib import ExitStack

from tests.support.cli import TAG


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


def spawn(command, log, env=os.environ, **options):
    """A server may outlive the test that starts it, so it does not carry that test's tag."""
    with open(log, "ab") as output:
        return subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            env={name: value for name, value in env.items() if name != TAG},
            **options,
        )


def end(process):
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
