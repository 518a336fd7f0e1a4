"""Pieces of bash that runners share, and the reading of their replies."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence

from platforms.model import Platform
from platforms.runners.base import OverLimit, Rejected, Reply, Submission, Unsure
from platforms.runners.environment import LEAVE_ENCLOSING_JOB

END_OF_PART = "@weir-part"
TIMED_OUT = 124
# Only the usual signals: PBS's error numbers, such as 170 for an unknown queue, lie among the rest.
STOPPED = {TIMED_OUT, *(128 + number for number in (1, 2, 3, 6, 7, 9, 11, 13, 15))}
REFUSED = "cannot submit: "
# These repeat the user's own words, which may look like LOST_TOUCH, as in `--timeout=5`.
SAID_NO = re.compile(
    rf"^{REFUSED}|(unrecognized|illegal|unknown) option|(invalid|unknown) (option|directive"
    r"|partition|queue|resource|account|qos|feature)|no such queue|: command not found",
    re.IGNORECASE | re.MULTILINE,
)
# Words by which a client says that it lost touch, rather than that the server said no.
LOST_TOUCH = re.compile(
    r"timed? ?out|deadline exceeded|connection reset|broken pipe|end of file|\bEOF\b"
    r"|zero bytes|send failure|receive failure|unexpected (missing socket|message)"
    r"|communication|protocol|failed receiving|not responding|library call|response code: 50[234]",
    re.IGNORECASE,
)


def command_template(platform: Platform) -> str:
    return (platform.config.job_runner_command_template or "").strip()


def submits_as_self(platform: Platform, program: str, user_option: str = "") -> bool:
    """A command template that runs another program may submit as another user, as `sudo` does."""
    first, *options = command_template(platform).split() or [program]
    names_user = bool(user_option) and any(each.startswith(user_option) for each in options)
    return first.rpartition("/")[2] == program and not names_user


def submit_line(platform: Platform, default: Sequence[str], script: str) -> str:
    """The platform's `job runner command template`, or else `default`, with `%(job)s` filled in.

    The template is split into words and run with no expansion. Relative paths in directives
    start at the home folder.
    """
    template = command_template(platform)
    try:
        words = shlex.split(template) or default
    except ValueError as error:
        return refusal(f"cannot read `job runner command template`: {error}")
    if "%(job)s" in default and "%(job)s" not in template and template:
        return refusal("`job runner command template` needs `%(job)s`, which stands for the job")
    if unknown := re.search(r"%\((?!job\)s)\w*\)\w?", template.replace("%%", "")):
        return refusal(f"`job runner command template` has `{unknown[0]}`; only `%(job)s` is known")
    filled = [re.sub(r"%\(job\)s|%%", lambda m: "%" if m[0] == "%%" else script, w) for w in words]
    return f"{LEAVE_ENCLOSING_JOB}\ncd; {shlex.join(filled)}"


def refusal(reason: str) -> str:
    return f"printf '%s\\n' {shlex.quote(REFUSED + reason)} >&2; false"


def array_refusal(option: str) -> str:
    """All the elements would share one job's files, so only the first would run its script."""
    return refusal(
        f"`{option}` makes an array, of which only one element would run; "
        "remove it, and use a task parameter"
    )


def through_header(
    platform: Platform, default: Sequence[str], job: Submission, lines: Sequence[str]
) -> str:
    """For a batch system that looks for directives in every line: keep the user's scripts from it.

    It is given `job.header`, which holds `lines` and then becomes the job file.
    """
    header = f"{job.job_dir}/job.header"
    text = "\n".join(["#!/bin/bash", *lines, run_script(shlex.quote(job.script)), ""])
    write = f"{write_file(header, text)} && chmod +x {shlex.quote(header)} || exit 1"
    return f"{write}\n{submit_line(platform, default, header)}"


def counted_restarts(identity: str) -> str:
    """`own_restart_count` for a batch system that tells the job none: count its ID's starts."""
    return (
        f'$(n=; tally="$CYLC_TASK_LOG_DIR/.starts.{identity}"; read -r n 2>/dev/null <"$tally"; '
        'echo $((n + 1)) >|"$tally"; echo $((n)))'
    )


def write_file(path: str, text: str) -> str:
    return f"printf %s {shlex.quote(text)} >| {shlex.quote(path)}"


def run_script(script_word: str, through: str = "") -> str:
    """Become a job script by its `#!` line, which works where files cannot be executed."""
    read = f"IFS='!' read -r _ interpreter < {script_word}"
    return f"{read} && exec {through} $interpreter {script_word}"


def failed_submission(
    reply: Reply, own_limit: str = "", shared_limit: str = ""
) -> Rejected | Unsure:
    """Judge a submission that gave no ID. The patterns name limits on submitted jobs."""
    if reply.status == 0:
        return Unsure(f"the reply holds no job ID: {reply.complaint}")
    lost_touch = LOST_TOUCH.search(reply.stderr) and not SAID_NO.search(reply.stderr)
    if reply.status in STOPPED or lost_touch:
        return Unsure(reply.complaint)
    for pattern, shared in ((own_limit, False), (shared_limit, True)):
        if pattern and re.search(pattern, reply.stderr + reply.stdout):
            return OverLimit(reply.complaint, shared)
    return Rejected(reply.complaint)


def in_parts(commands: Iterable[str]) -> str:
    """Run several commands, so that `parts` can tell their replies apart."""
    mark = f"printf '\\n{END_OF_PART} %s\\n'"
    return "\n".join(f'{command}\n{mark} "$?"; {mark} 0 >&2' for command in commands)


def parts(reply: Reply, count: int) -> list[Reply]:
    """One reply for each command. Those that did not finish count as failed."""
    mark = f"\n{END_OF_PART} (\\d+)(?:\n|$)"
    outputs = re.split(mark, reply.stdout)
    complaints = re.split(mark, reply.stderr)[::2]
    complaints += [""] * count
    found = [
        Reply(int(status), output, complaint)
        for output, status, complaint in zip(outputs[::2], outputs[1::2], complaints, strict=False)
    ]
    unfinished = Reply(reply.status or 1, "", "".join(complaints) or "the reply was cut short")
    return [*found, *[unfinished] * count][:count]


def kill_errors(runner_ids: Sequence[str], reply: Reply, harmless: str) -> dict[str, str]:
    """Read a kill command that complains a line a job. `harmless` matches "it has ended already".

    A complaint that names no job concerns them all.
    """
    lines = reply.stderr.splitlines()
    if reply.status == 0 and not any("error" in line.lower() for line in lines):
        return {}
    by_number = defaultdict(list)
    for runner_id in runner_ids:
        by_number[runner_id.partition(".")[0]].append(runner_id)
    errors = {}
    for line in filter(str.strip, lines or [reply.complaint]):
        if not re.search(harmless, line, re.IGNORECASE):
            named = [each for word in re.findall(r"\w+", line) for each in by_number.get(word, ())]
            errors.update(dict.fromkeys(named or runner_ids, line.strip()))
    return errors
