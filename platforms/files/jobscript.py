"""Write a JobSpec as a job file. The file holds what differs by job; shell/job.sh is the rest."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Mapping
from functools import lru_cache
from shlex import quote

from platforms.files.lists import list_variables
from platforms.model import Grant, Platform
from platforms.runners.base import Runner, Submission
from platforms.wording import utc_text

CYLC_VERSION = "8.7.0"
SECTIONS = (
    "init-script",
    "env-script",
    "pre-script",
    "script",
    "post-script",
    "err-script",
    "exit-script",
)
# Cylc 7's names, which Cylc 8 still exports.
OLD_NAMES = {
    "CYLC_SUITE_NAME": "$CYLC_WORKFLOW_ID",
    "CYLC_SUITE_DEF_PATH": "$CYLC_WORKFLOW_RUN_DIR",
    "CYLC_SUITE_LOG_DIR": "$CYLC_WORKFLOW_RUN_DIR/log/scheduler",
    "CYLC_SUITE_SHARE_DIR": "$CYLC_WORKFLOW_RUN_DIR/share",
    "CYLC_SUITE_SHARE_PATH": "$CYLC_SUITE_SHARE_DIR",
    "CYLC_SUITE_WORK_DIR": "$CYLC_WORKFLOW_RUN_DIR/work",
    "CYLC_SUITE_INITIAL_CYCLE_TIME": "$CYLC_WORKFLOW_INITIAL_CYCLE_POINT",
    "CYLC_SUITE_FINAL_CYCLE_TIME": "$CYLC_WORKFLOW_FINAL_CYCLE_POINT",
    "CYLC_TASK_CYCLE_TIME": "$CYLC_TASK_CYCLE_POINT",
} | {
    f"CYLC_SUITE_{name}": f"$CYLC_WORKFLOW_{name}"
    for name in ("HOST", "OWNER", "UUID", "RUN_DIR", "INITIAL_CYCLE_POINT", "FINAL_CYCLE_POINT")
}
OLD_VARIABLES = "\n".join(f"{old}={value}" for old, value in OLD_NAMES.items())
# What it takes to reach shell/plain.sh, whatever the login profile has done.
PLAIN_SHELL = (
    r"\trap - ERR; \set +aeku; \unset -f export set source; "
    # `unalias` would complain of a name that is no alias.
    r"\alias export= source=; \unalias export source"
)
VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*\Z")
ROSE_CALL = re.compile(r"rose\s+task-(?:run|env)")
HOME_PREFIX = re.compile(r"~[\w.-]*(?:/|\Z)")


def job_script(
    job: Submission,
    platform: Platform,
    runner: Runner | None,
    *,
    workflow_id: str,
    run_dir: str,
    bell: str,
) -> str:
    """`run_dir` is the run directory on the job's host, and `bell` names who listens there."""
    spec = job.spec
    cycle, task, submit = spec.job
    own = {
        "CYLC_WORKFLOW_ID": workflow_id,
        "CYLC_WORKFLOW_RUN_DIR": run_dir,
        "CYLC_TASK_JOB": str(spec.job),
        "CYLC_TASK_ID": f"{cycle}/{task}",
        "CYLC_TASK_NAME": task,
        "CYLC_TASK_CYCLE_POINT": cycle,
        "CYLC_TASK_SUBMIT_NUMBER": str(submit),
        "CYLC_TASK_LOG_DIR": job.job_dir,
        "CYLC_TASK_WORK_DIR": f"{run_dir}/work/{cycle}/{task}",
        "CYLC_TASK_SHARE_CYCLE_DIR": f"{run_dir}/share/cycle/{cycle}",
        "WEIR_BELL": bell,
    }
    variables = {
        "CYLC_VERSION": CYLC_VERSION,
        "CYLC_DEBUG": "false",
        "CYLC_VERBOSE": "false",
        "CYLC_TASK_COMMS_METHOD": platform.config.communication_method,
        **_copied_variables(platform),
        **spec.variables,
        **(grant_variables(spec.grant) if spec.grant else {}),
        **own,
    }
    if spec.makes_lists or spec.given_lists:
        variables |= list_variables(spec, f"{run_dir}/log/job/{spec.job}")
    lines = ["#!/bin/bash -l", *(runner.directives(job) if runner else ())]
    lines += [
        PLAIN_SHELL,
        # This costs bash half as much as an `export` for each.
        r"\set -a",
        *_assignments(variables),
        OLD_VARIABLES,
        r"\set +a",
        f"weir_runner={quote(platform.job_runner) if runner else 'background'}",
        f'weir_runner_id="{runner.own_id(job) if runner else "$$"}"',
        f'weir_restarts="{runner.own_restart_count() if runner else 0}"',
        f"weir_submit_time={utc_text(time.time())}",
        'source "$CYLC_WORKFLOW_RUN_DIR/.service/lib/job.sh" || exit',
        *(runner.prologue(job) if runner else ()),
    ]
    if spec.makes_lists:
        lines.append(f"weir_rarely weir_expect_lists {' '.join(map(quote, spec.makes_lists))}")
    if text := platform.config.global_init_script:
        lines.append(_function("global-init-script", text))
    if spec.work_subdirectory:
        choice = f'CYLC_TASK_WORK_DIR_BASE="{spec.work_subdirectory}" &&\n'
        choice += "CYLC_TASK_WORK_DIR=$CYLC_WORKFLOW_WORK_DIR/$CYLC_TASK_WORK_DIR_BASE"
        lines.append(_function("choose-work-dir", choice))
    if spec.environment:
        lines.append(_function("environment", _user_environment(spec.environment)))
    lines += [_function(name, spec.scripts[name]) for name in SECTIONS if name in spec.scripts]
    if any(map(ROSE_CALL.search, (*spec.scripts.values(), *spec.environment.values()))):
        lines.append('source "$weir_service/lib/rose.sh" && weir_link_for_rose || exit')
    if spec.grant:
        lines.append('source "$weir_service/lib/grant.sh" || exit')
        if cores := spec.grant.shares[0].cores:
            lines.append(f"weir_pin {max(cores)}")
        if spec.grant.allocation is not None:
            lines += _inside_allocation(spec.grant)
        if spec.grant.prolog:
            lines.append("weir_await_prolog")
    lines.append("\nweir_main\n")
    # Bash cannot hold a NUL, and the agent would lose count of the bytes.
    return "\n".join(lines).replace("\0", "")


def exports(variables: Mapping[str, str]) -> str:
    """Bash that exports the values as literal text."""
    return "\n".join(f"export {assignment}" for assignment in _assignments(variables))


def _assignments(variables: Mapping[str, str]) -> Iterator[str]:
    return filter(None, map(_assignment, variables, variables.values()))


@lru_cache(maxsize=256)
def _assignment(name: str, value: str) -> str:
    """Empty for a name that bash cannot hold. Most are the same from job to job."""
    return f"{name}={quote(value)}" if VARIABLE_NAME.match(name) else ""


def grant_variables(grant: Grant, node: int = 0) -> dict[str, str]:
    share = grant.shares[node]
    nodes, cores = share.node, "".join(map(str, share.cores))
    # ClusterShell is slow to import and to call, and one name is its own range.
    if len(grant.shares) > 1 or len(share.cores) > 1:
        from ClusterShell.NodeSet import NodeSet
        from ClusterShell.RangeSet import RangeSet

        nodes = str(NodeSet.fromlist([each.node for each in grant.shares], resolver=-1))
        cores = str(RangeSet.fromlist([str(core) for core in share.cores]))
    return {
        "WEIR_NODES": nodes,
        "WEIR_NODE": share.node,
        "WEIR_CORES": cores,
        "CUDA_VISIBLE_DEVICES": ",".join(map(str, share.gpus)),
    }


def _inside_allocation(grant: Grant) -> list[str]:
    """For shell/allocated.sh, and the `srun` that it provides."""
    shares = (
        f"{share.node}:{','.join(map(str, share.cores))}:{','.join(map(str, share.gpus))}"
        for share in grant.shares
    )
    size = f"{len(grant.shares)} {len(grant.shares[0].cores)}"
    return [
        exports({"WEIR_SHARES": " ".join(shares)}),
        f'source "$WEIR_ALLOCATION_DIR/allocated.sh" {size} || exit',
    ]


def _copied_variables(platform: Platform) -> dict[str, str]:
    names = (
        *platform.config.copyable_environment_variables,
        *platform.config.ssh_forward_environment_variables,
    )
    return {name: os.environ[name] for name in names if name in os.environ}


def _function(name: str, body: str) -> str:
    # `:` keeps a body of comments legal, and the blank line ends a last line's backslash.
    return f"\nweir_{name.replace('-', '_')}() {{ :\n{body}\n\n}}"


def _user_environment(environment: Mapping[str, str]) -> str:
    """Exporting apart from assigning lets a failed `$(command)` fail the job."""
    lines = [f"export {' '.join(environment)}"]
    for name, value in environment.items():
        home = HOME_PREFIX.match(value)
        prefix = home.group() if home else ""
        rest = value[len(prefix) :]
        lines.append(f'{name}={prefix}"{rest}"' if rest else f"{name}={prefix}")
    return "\n".join(lines)
