"""Which of a platform's jobs are taken to be under the same limit."""

from __future__ import annotations

import re
from collections.abc import Hashable

from platforms.model import JobSpec
from platforms.runners.base import Runner

# Options that choose a queue, or whom a job is charged to. Were the others to count too, such as
# a job's name, each job would have to be refused for itself, again and again.
_QUEUE = (
    r"(\w+_)?(-[pqAGMP]|-W group_list"
    r"|--(partition|queue|qos|account|bank|clusters?|reservation))"
)
_SIZE = r"-n\b|-l\b(?! walltime)"


def kind_of(spec: JobSpec, runner: Runner | None) -> Hashable:
    by_size = runner is not None and runner.limits_size
    options = f"{_QUEUE}|{_SIZE}" if by_size else _QUEUE
    chosen = frozenset(each for each in spec.directives.items() if re.match(options, each[0]))
    request = spec.resources
    return chosen, request if by_size else request and request.partition
