"""What a workflow's own jobs, handlers and Python find around them."""

import os
import sys

import pytest

from tests.support.engine import events, flow, lines, ran, wait_for_event
from tests.support.needs import require
from tests.support.system import jobs
from workflow.client import Run

SHOW = "#!/usr/bin/env python3\nimport platforms, workflow\nprint(platforms.NAME, workflow.NAME)\n"


def test_own_modules_come_first_and_weir_still_works(weir):
    runtime = """
        [[a]]
            script = '''
                show > "$CYLC_WORKFLOW_SHARE_DIR/job"
                weir message "$x_name $(cylc cycle-point 2030 --offset=P1Y)"
            '''
            [[[events]]]
                succeeded handlers = show > share/handler && weir ping %(workflow)s >> share/handler
    """
    files = {
        "lib/python/platforms.py": "NAME = 'hpc'",
        "lib/python/workflow.py": """
            from platforms import NAME as MACHINE
            NAME = 'mine'
            def workflow(): return True, {'name': MACHINE}
        """,
        "bin/show": SHOW,
    }
    xtriggers = "[[xtriggers]]\nx = workflow()\ny = xrandom(100)"
    text = flow("@x & @y => a", runtime, scheduling=xtriggers)
    run = weir.install(text, files=files)
    (run.path / "bin/show").chmod(0o755)
    weir("play", "flow", "--no-detach")
    assert lines(run.share / "job") == ["hpc mine"]
    assert lines(run.share / "handler")[0] == "hpc mine"
    assert not events(run, name="exception")
    assert "hpc 2031" in (run.job_log_dir("1", "a") / "job.status").read_text()


def test_a_container_needs_only_cylcs_variables(weir):
    """Each job waits for the effect of its message, so it must be heard without a poll."""
    runtime = r"""
        [[root]]
            script = '''
                all=(); for name in ${!CYLC_@}; do all+=("$name=${!name}"); done
                few=("CYLC_WORKFLOW_ID=$CYLC_WORKFLOW_ID" "CYLC_TASK_JOB=$CYLC_TASK_JOB")
                command=$CYLC_WORKFLOW_RUN_DIR/.service/bin/cylc
                env -i "${all[@]}" "$command" message one
                env -i "${few[@]}" "$command" message -- "$CYLC_WORKFLOW_ID" "$CYLC_TASK_JOB" two
                env -i "${all[@]}" "$(type -P weir)" message three
                until [[ -e $CYLC_WORKFLOW_SHARE_DIR/heard ]]; do sleep 0.05; done
            '''
        [[a]]
            [[[outputs]]]
                one = one
                two = two
                three = three
        [[b]]
            script = touch "$CYLC_WORKFLOW_SHARE_DIR/heard"
    """
    run = weir.start(flow("a:one & a:two & a:three => b", runtime), "--no-detach")
    assert ran(run) == ["1/a/01", "1/b/01"]
    assert (run.job_log_dir("1", "a") / "job.status").read_text().count("CYLC_MESSAGE=") == 3


@pytest.mark.long
def test_a_container_with_no_python_sends_messages_and_commands(weir):
    """It has its own host name, processes and network, and cannot see Weir's interpreter."""
    require("unshare")
    inside = f"""#!/bin/bash -e
        hostname box
        mount -t tmpfs none "{os.path.dirname(sys.executable)}"
        "$1" message one
        "$1" broadcast "$CYLC_WORKFLOW_ID" -n b -s '[environment]FROM=box'
    """
    runtime = r"""
        [[a]]
            script = '''
                all=(); for name in ${!CYLC_@}; do all+=("$name=${!name}"); done
                env -i PATH=/usr/bin:/bin "${all[@]}" unshare --map-root-user --uts --net --mount \
                    --pid --fork --mount-proc "$(type -P inside)" "$(type -P cylc)"
            '''
            [[[outputs]]]
                one = one
        [[b]]
            script = echo "$FROM" > "$CYLC_WORKFLOW_SHARE_DIR/heard"
    """
    run = install_with_commands(weir, flow("a:one & a => b", runtime), {"bin/inside": inside})
    weir("play", "flow", "--no-detach")
    assert lines(run.share / "heard") == ["box"]


def test_every_log_file_names_the_run_and_has_what_templates_log(weir):
    weir.site("[scheduler]\n[[logging]]\nmaximum size in bytes = 300\nrolling archive length = 99")
    said = '#!Jinja2\n{% from "cylc.flow" import LOG %}{% do LOG.info("recipe=plum") %}'
    said += '{% do LOG.debug("hidden") %}'
    run = weir.start(said + flow("a"), "--pause")
    Run(run).reload()
    Run(run).resume()
    wait_for_event(run, "1/a", "clean")
    weir.wait_stopped()
    texts = [file.read_text() for file in run.scheduler_logs.glob("*.log")]
    assert len(texts) > 1
    assert all(text.splitlines()[0].endswith(" INFO - Workflow: flow") for text in texts)
    assert "".join(texts).count("INFO - recipe=plum") == 2
    assert "hidden" not in "".join(texts)


REPORT = """#!/usr/bin/env python3
import os, sqlite3, sys
database = sqlite3.connect(os.environ["CYLC_WORKFLOW_RUN_DIR"] + "/log/db", timeout=60)
print(*(" ".join(map(str, row)) for row in sorted(database.execute(sys.argv[1]))), sep="\\n")
"""


def install_with_commands(weir, text, commands, files=None):
    run = weir.install(text, files={**commands, **(files or {})})
    for name in commands:
        (run.path / name).chmod(0o755)
    return run


def test_log_db_is_ready_for_the_first_job_and_current_for_the_runs_handlers(weir):
    handler = "report 'SELECT name || char(32) || status FROM task_states' > share/%(event)s"
    first = 'report "SELECT * FROM workflow_template_vars" > "$CYLC_WORKFLOW_SHARE_DIR/first"'
    text = flow(
        "a => b => c",
        f"[[a]]\nscript = {first}\n[[c]]\nscript = false",
        f"[[events]]\nstall handlers = {handler}\nabort handlers = {handler}",
    )
    run = install_with_commands(weir, text, {"bin/report": REPORT})
    weir("play", "flow", "--no-detach", "--set=SIZE=2", status=1)
    assert lines(run.share / "first") == ["SIZE 2"]
    for event in ("stall", "abort"):
        assert lines(run.share / event) == ["a succeeded", "b succeeded", "c failed"]


def test_platform_commands_have_the_runs_commands_and_variables(weir):
    weir.site("[platforms]\n[[near]]\nhosts = localhost\ninstall target = localhost")
    runtime = """
        [[a]]
            platform = $(hostname)
        [[b]]
            platform = $(cat "$CYLC_WORKFLOW_RUN_DIR/etc/machine")
    """
    # Weir's own bash must keep the system's tools, whatever the workflow calls its commands.
    broken = {f"bin/{name}": "#!/bin/sh\nexit 1" for name in ("timeout", "sync")}
    commands = {"bin/hostname": "#!/bin/sh\necho near", **broken}
    text = flow("a & b", f"execution time limit = PT10M\n{runtime}")
    run = install_with_commands(weir, text, commands, {"etc/machine": "near"})
    weir("play", "flow", "--no-detach")
    assert {(job.platform, job.state) for job in jobs(run).values()} == {("near", "succeeded")}


def test_scripts_have_cylcs_shell_variables_and_templates_its_switches(weir):
    runtime = """
        [[a]]
            work sub-directory = apart/$CYLC_TASK_NAME
            script = '''
                wait "$CYLC_TASK_MESSAGE_STARTED_PID" 2>/dev/null || true
                echo "$CYLC_RUN_DIR/$CYLC_WORKFLOW_ID {{ environ['CYLC_DEBUG'] }}" > seen
                exit 3
            '''
            err-script = '''
                echo "$CYLC_TASK_WORK_DIR_BASE $CYLC_TASK_USER_SCRIPT_EXITCODE" >> seen
            '''
    """
    run = weir.start("#!Jinja2\n" + flow("a?", runtime), "--no-detach")
    assert lines(run.work / "apart/a/seen") == [f"{run.path} false", "apart/a 3"]
