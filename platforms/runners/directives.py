"""Merge the four sources of a job's directives.

From the strongest: the task's own directives; those that follow from its time limit and
resources; the platform's defaults; Weir's own, which name the job and its log files.
"""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from platforms.runners.base import Submission

MEBIBYTE = 1024 * 1024
PLAIN_PATH = re.compile(r"[\w@+./-]+", re.ASCII)


class Directive(NamedTuple):
    key: str
    value: str = ""
    # Other options that decide the same thing, and so must not appear beside this one.
    rivals: tuple[str, ...] = ()


# What a directive sets, by one name for all of its spellings.
Subjects = Callable[[Directive], set[str]]


def merge(
    subjects: Subjects,
    *,
    own: Iterable[Directive],
    platform: Iterable[Directive],
    derived: Iterable[Directive],
    task: Iterable[Directive],
) -> list[Directive]:
    """Weakest first, so that where two still overlap the batch system takes the stronger."""
    task = list(task)
    taken = {subject for each in task for subject in subjects(each)}
    derived = [each for each in derived if taken.isdisjoint([*subjects(each), *each.rivals])]
    taken.update(subject for each in derived for subject in (*subjects(each), *each.rivals))
    task_keys = {each.key for each in task}
    platform = [
        each for each in platform if each.key not in task_keys and not subjects(each) <= taken
    ]
    taken.update(subject for each in platform for subject in subjects(each))
    own = [each for each in own if taken.isdisjoint([*subjects(each), *each.rivals])]
    return [*own, *platform, *derived, *task]


def written(section: Mapping[str, object] | None) -> list[Directive]:
    """The directives of a `[[[directives]]]` section."""
    return [
        Directive(key.strip(), "" if value is None else str(value).strip())
        for key, value in (section or {}).items()
    ]


def line(prefix: str, directive: Directive, separator: str) -> str:
    text = f"{directive.key}{separator}{directive.value}" if directive.value else directive.key
    # A second line would be a command of the job script.
    return prefix + " " + re.sub(r"\s*[\r\n]\s*", " ", text)


def long_option_line(prefix: str, directive: Directive) -> str:
    """`--time=5`, but `-t 5`: after a short option the `=` would be part of the value."""
    is_short = re.fullmatch(r"-\w", directive.key)
    return line(prefix, directive, " " if is_short else "=")


def option_value(texts: Iterable[str], *spellings: str) -> str | None:
    """What directive lines and command lines, the strongest last, set an option to."""
    value = None
    for text in texts:
        try:
            words = shlex.split(text)
        except ValueError:
            words = text.split()
        for word, following in zip(words, [*words[1:], ""], strict=False):
            for option in spellings:
                joined = f"{option}=" if option.startswith("--") else option
                if word == option:
                    value = following
                elif word.startswith(joined) and (len(option) == 2 or joined != option):
                    value = word.removeprefix(joined)
    return value


def is_range(value: str | None) -> bool:
    """Whether an option's value can be an array's indexes, which those of `-terse` cannot."""
    return re.match(r"\[?\d", value or "") is not None


def long_option_subjects(directive: Directive, long_names: Mapping[str, str]) -> set[str]:
    option = re.split(r"[\s=]", directive.key)[0]
    return {option if option.startswith("--") else long_names.get(option[:2], option)}


def resource_list_subjects(directive: Directive) -> set[str]:
    """For qsub, whose `-l a=1,b=2` sets two things and may be given again for others."""
    option, _, rest = directive.key.partition(" ")
    if option not in ("-l", "-W"):
        return {option}
    items = f"{rest}={directive.value}" if rest else directive.value
    return {f"{option} {item.partition('=')[0].strip()}" for item in items.split(",")}


def log_file(option: str, path: str, *rivals: str) -> Directive:
    """Batch systems give quotes, colons, `$` and `%` meanings of their own, with no escape.

    Bash opens such a path instead: see `redirections`.
    """
    return Directive(option, path if PLAIN_PATH.fullmatch(path) else "/dev/null", rivals)


def redirections(job: Submission) -> list[str]:
    """The lines that follow directives made with `log_file`."""
    paths = {">>": job.out, "2>>": job.err}
    return [
        f"exec {operator}{shlex.quote(path)}"
        for operator, path in paths.items()
        if not PLAIN_PATH.fullmatch(path)
    ]


def mebibytes(byte_count: float) -> int:
    return math.ceil(byte_count / MEBIBYTE)
