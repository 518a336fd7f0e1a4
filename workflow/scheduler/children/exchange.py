"""A child reads one JSON order from its input, and prints one JSON answer."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn


def answer_with(work: Callable[[dict[str, Any]], dict[str, Any]]) -> NoReturn:
    order = json.load(sys.stdin)
    with open(os.dup(1), "w") as answer:
        # Whatever the user's code prints goes to the error stream.
        os.dup2(2, 1)
        answer.write(json.dumps(work(order), default=str))
    sys.stdout.flush()
    sys.stderr.flush()
    # Without waiting for threads that the user's code left behind.
    os._exit(0)
