"""A Slurm job's directives, split into the components of a heterogeneous job."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from platforms.model import JobSpec, Platform
from platforms.runners import directives
from platforms.runners.directives import Directive

PREFIX = "#SBATCH"
LONG_NAMES = {
    "-A": "--account",
    "-a": "--array",
    "-C": "--constraint",
    "-c": "--cpus-per-task",
    "-d": "--dependency",
    "-e": "--error",
    "-G": "--gpus",
    "-i": "--input",
    "-J": "--job-name",
    "-k": "--no-kill",
    "-M": "--clusters",
    "-m": "--distribution",
    "-N": "--nodes",
    "-n": "--ntasks",
    "-O": "--overcommit",
    "-o": "--output",
    "-p": "--partition",
    "-q": "--qos",
    "-S": "--core-spec",
    "-s": "--oversubscribe",
    "-t": "--time",
    "-w": "--nodelist",
}
CORE_OPTIONS = ("--ntasks", "--ntasks-per-node", "--cpus-per-task", "--cpus-per-gpu")
GPU_OPTIONS = ("--gpus", "--gpus-per-node", "--gpus-per-socket", "--gpus-per-task")
COMMON = -1
COMPONENT_KEY = re.compile(r"(?:hetjob|packjob)_(\d+)_(.+)")


def subjects(directive: Directive) -> set[str]:
    return directives.long_option_subjects(directive, LONG_NAMES)


def options_in(text: Iterable[str]) -> set[str]:
    """The long names of the options that lines of directives set."""
    words = (word for each in text if each.startswith(PREFIX) for word in each.split())
    return {name for word in words if word.startswith("-") for name in subjects(Directive(word))}


def own(name: str, output: str, error: str) -> list[Directive]:
    """`output` and `error` are file name patterns."""
    return [
        Directive("--job-name", name),
        Directive("--output", _quoted(output)),
        Directive("--error", _quoted(error)),
        # Or a requeued job would overwrite the log of its first start.
        Directive("--open-mode", "append"),
    ]


def literal_pattern(path: str) -> str:
    return path.replace("%", "%%")


def components(
    platform: Platform, spec: JobSpec, own: Sequence[Directive] = ()
) -> list[list[Directive]]:
    """Directives with no `hetjob_N_` go to the first component; Slurm hands most of them on."""
    defaults = _by_component(directives.written(platform.config.directives))
    chosen = _by_component(directives.written(spec.directives))
    first, *others = sorted({*defaults, *chosen} - {COMMON}) or [0]
    head = directives.merge(
        subjects,
        own=own,
        platform=defaults[COMMON] + defaults[first],
        derived=_derived(spec),
        task=chosen[COMMON] + chosen[first],
    )
    rest = [
        directives.merge(subjects, own=(), platform=defaults[n], derived=(), task=chosen[n])
        for n in others
    ]
    return [head, *rest]


def line(directive: Directive) -> str:
    return directives.long_option_line(PREFIX, directive)


def lines(parts: Sequence[Sequence[Directive]], separator: str) -> list[str]:
    text: list[str] = []
    for part in parts:
        text += map(line, part)
        text.append(f"{PREFIX} {separator}")
    return text[:-1]


def _quoted(text: str) -> str:
    """A path as one word of a directive."""
    if re.fullmatch(r"[\w@%+=:,./-]+", text):
        return text
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _by_component(written: list[Directive]) -> dict[int, list[Directive]]:
    found: dict[int, list[Directive]] = defaultdict(list)
    for each in written:
        if match := COMPONENT_KEY.fullmatch(each.key):
            found[int(match[1])].append(each._replace(key=match[2]))
        else:
            found[COMMON].append(each)
    return found


def _derived(spec: JobSpec) -> Iterator[Directive]:
    if spec.time_limit_seconds:
        minutes, seconds = divmod(math.ceil(spec.time_limit_seconds), 60)
        yield Directive("--time", f"{minutes}:{seconds:02d}")
    if (request := spec.resources) is None:
        return
    yield Directive("--nodes", str(request.nodes))
    yield Directive("--ntasks-per-node", "1", CORE_OPTIONS)
    yield Directive("--cpus-per-task", str(request.cores), CORE_OPTIONS)
    if request.gpus:
        yield Directive("--gres", f"gpu:{request.gpus}", GPU_OPTIONS)
    if request.memory_bytes:
        size = f"{directives.mebibytes(request.memory_bytes)}M"
        yield Directive("--mem", size, ("--mem-per-cpu", "--mem-per-gpu"))
    if request.exclusive:
        yield Directive("--exclusive", "", ("--oversubscribe",))
    if request.requires:
        yield Directive("--constraint", "&".join(request.requires))
    if request.partition:
        yield Directive("--partition", request.partition)
