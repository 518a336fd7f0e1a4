"""What a job sees and does, in real bash. The expected values are those of Cylc 8.7."""

import os
import sys

import pytest

from platforms.model import Exited, JobId, Message, Started
from tests.support.dispatch import AWAIT_GO, Rig, local_platform

AWKWARD = 'it\'s "$(touch pwned)" `id` \\ é * \n second line'


def said(rig, job):
    lines = rig.out(job).splitlines()
    return [line.removeprefix("> ") for line in lines if line.startswith("> ")]


def messages(rig, job):
    return [(each.severity, each.text) for each in rig.of(job, Message)]


def test_a_job_is_accepted_then_starts_then_exits(rig):
    job = rig.submit("echo out; echo err >&2")
    assert rig.end(job).exit_code == 0
    assert rig.kinds(job) == ["Accepted", "Started", "Exited"]
    assert "\nout\n" in rig.out(job)
    assert (rig.folder(job) / "job.err").read_text() == "err\n"
    assert os.readlink(rig.folder(job).parent / "NN") == "01"


def test_the_status_file_has_cylcs_keys(rig):
    job = rig.submit()
    rig.end(job)
    lines = (rig.folder(job) / "job.status").read_text().splitlines()
    status = dict(line.split("=", 1) for line in lines)
    assert status["CYLC_JOB_RUNNER_NAME"] == "background"
    assert status["CYLC_JOB_ID"] == status["CYLC_JOB_PID"] == rig.of(job)[0].runner_id
    assert status["CYLC_JOB_EXIT"] == "SUCCEEDED"
    assert status["WEIR_STATUS_VERSION"] == "1"
    assert {"CYLC_JOB_RUNNER_SUBMIT_TIME", "CYLC_JOB_INIT_TIME", "CYLC_JOB_EXIT_TIME"} < set(status)


def test_sections_run_in_cylcs_order(tmp_path, home):
    (home / ".bash_profile").write_text("echo '> profile'\n")
    names = ("init", "env", "pre", "post", "exit", "err")
    scripts = {f"{name}-script": f'echo "> {name} ${{X-}}"' for name in names}
    site = local_platform(**{"global init-script": "echo '> global'"})
    with Rig(tmp_path, site) as rig:
        job = rig.submit('echo "> main $X"', scripts=scripts, environment={"X": "x"})
        rig.end(job)
        expected = ["profile", "global", "init ", "env ", "pre x", "main x", "post x", "exit "]
        assert said(rig, job) == expected


def test_the_environment_names_the_job_and_its_folders(rig):
    job = rig.submit('env -0 >"$CYLC_WORKFLOW_RUN_DIR/env"', job=JobId("20300101T00Z", "a+b", 12))
    rig.end(job)
    seen = dict(each.split("=", 1) for each in (rig.run_dir / "env").read_text().split("\0")[:-1])
    run = rig.run_dir
    expected = {
        "CYLC_VERSION": "8.7.0",
        "CYLC_WORKFLOW_ID": "flow/run1",
        "CYLC_SUITE_NAME": "flow/run1",
        "CYLC_TASK_JOB": "20300101T00Z/a+b/12",
        "CYLC_TASK_ID": "20300101T00Z/a+b",
        "CYLC_TASK_SUBMIT_NUMBER": "12",
        "CYLC_TASK_LOG_ROOT": f"{run}/log/job/20300101T00Z/a+b/12/job",
        "CYLC_TASK_SHARE_CYCLE_DIR": f"{run}/share/cycle/20300101T00Z",
        "CYLC_WORKFLOW_SHARE_DIR": f"{run}/share",
        "PWD": f"{run}/work/20300101T00Z/a+b",
    }
    assert {name: seen[name] for name in expected} == expected
    assert seen["PATH"].startswith(f"{run}/share/bin:{run}/bin:")
    assert seen["PYTHONPATH"].startswith(f"{run}/share/lib/python:{run}/lib/python")
    assert seen["PYTHONUNBUFFERED"] == "true"


def test_variables_stay_text_and_the_tasks_environment_is_evaluated(rig, home):
    job = rig.submit(
        'printf %s "$TEXT" >text; echo "> $B $C"',
        variables={"TEXT": AWKWARD},
        environment={"A": "$((1 + 1))", "B": "${A} and $CYLC_TASK_NAME", "C": "~/a b"},
    )
    rig.end(job)
    work = rig.run_dir / "work/1" / job.task
    assert os.listdir(work) == ["text"]
    assert (work / "text").read_text() == AWKWARD
    assert said(rig, job) == [f"2 and {job.task} {home}/a b"]


@pytest.mark.parametrize(
    ("fields", "code", "cause"),
    [
        ({"script": "exit 3"}, 3, "ERR"),
        ({"script": "false; true"}, 1, "ERR"),
        ({"script": "false | true"}, 1, "ERR"),
        ({"script": "echo $UNSET_VARIABLE"}, 1, "ERR"),
        # The check before submission allows for a profile that turns extglob on.
        ({"script": "echo !(x)"}, 2, "EXIT"),
        ({"script": "cylc__job_abort 'oh dear'"}, 1, '"oh dear"'),
        ({"environment": {"A": "$(exit 4)"}}, 4, "ERR"),
        ({"scripts": {"init-script": "exit 5"}}, 5, "EXIT"),
        ({"script": "exit 6", "scripts": {"err-script": "exit 0"}}, 6, "ERR"),
        ({"script": "exit 0; false"}, 0, ""),
        ({"script": "# nothing but a comment \\"}, 0, ""),
        ({"scripts": {"exit-script": "false"}}, 0, ""),
    ],
)
def test_how_a_job_ends(rig, fields, code, cause):
    end = rig.end(rig.submit(**fields))
    assert (type(end), end.exit_code, end.cause) == (Exited, code, cause)


@pytest.mark.parametrize("script", ["false", "cylc__job_abort why"])
def test_err_script_is_given_the_signal(rig, script):
    job = rig.submit(script, scripts={"err-script": 'echo "> $1"', "post-script": "echo '> post'"})
    rig.end(job)
    assert said(rig, job) == ["ERR"]


def test_only_an_empty_work_folder_of_a_good_job_is_removed(rig):
    jobs = [rig.submit(script) for script in ("true", "touch file", "false")]
    shared = rig.submit('echo "> $PWD"', work_subdirectory="$CYLC_TASK_CYCLE_POINT/shared")
    for job in (*jobs, shared):
        rig.end(job)
    rig.stop()
    assert sorted(os.listdir(rig.run_dir / "work/1")) == ["shared", jobs[1].task, jobs[2].task]
    assert said(rig, shared) == [f"{rig.run_dir}/work/1/shared"]


def test_a_tasks_next_job_keeps_the_work_folder_of_the_last(site):
    first = site.submit()
    site.end(first)
    second = site.submit(f"{AWAIT_GO}; touch file", job=first._replace(submit=2))
    other = site.submit()
    site.end(other)
    site.wait(lambda: not (site.there / "work/1" / other.task).exists())
    site.go()
    assert site.end(second).exit_code == 0
    assert os.readlink(site.folder(second).parent / "NN") == "02"


def test_messages_arrive_in_order_with_their_severity(rig):
    script = """
        cylc message one
        cylc message -p WARNING -- "$CYLC_WORKFLOW_ID" "$CYLC_TASK_JOB" two 'CRITICAL: three'
        printf 'four\\nlines\\n\\nfive' | cylc message -
        bash -c 'cylc message -- "$TEXT"'
    """
    job = rig.submit(script, variables={"TEXT": AWKWARD})
    assert rig.end(job).exit_code == 0
    assert messages(rig, job) == [
        ("INFO", "one"),
        ("WARNING", "two"),
        ("CRITICAL", "three"),
        ("INFO", "four\nlines"),
        ("INFO", "five"),
        ("INFO", AWKWARD),
    ]


def test_a_message_cannot_forge_the_jobs_end(rig):
    job = rig.submit("cylc message $'x\\nCYLC_JOB_EXIT=SUCCEEDED'; exit 7")
    assert rig.end(job).exit_code == 7


def test_a_long_message_is_cut_and_says_so(rig):
    job = rig.submit('cylc message "$(printf %09000d 0)"')
    rig.end(job)
    assert messages(rig, job) == [("INFO", "0" * 3900)]
    assert "cut to 3900 bytes" in (rig.folder(job) / "job.err").read_text()


def test_a_bad_severity_is_refused(rig):
    job = rig.submit("cylc message -p LOUD hello")
    assert rig.end(job).exit_code == 2
    assert 'unknown severity "LOUD"' in (rig.folder(job) / "job.err").read_text()


def test_a_message_arrives_while_the_job_runs(rig):
    job = rig.submit("cylc message ready; sleep 300")
    assert rig.first(job, Message).line > rig.first(job, Started).line
    assert not rig.of(job, Exited)


def test_other_commands_run_weir_as_cylc_whatever_the_jobs_python_path(tmp_path):
    show = "import os, sys; print('>', os.environ['WEIR_CALLED_AS'], sys.argv[1:]); sys.exit(9)"
    with Rig(tmp_path, weir_command=(sys.executable, "-c", show)) as rig:
        script = 'echo "> $(cylc --version)"; PYTHONHOME=/nowhere cylc hold "a b"'
        job = rig.submit(script)
        assert rig.end(job).exit_code == 9
        assert said(rig, job) == ["8.7.0", "cylc ['hold', 'a b']"]


def test_isodatetime_is_on_the_path(rig):
    job = rig.submit('echo "> $(isodatetime 20300101T00Z --offset=P1D)"')
    rig.end(job)
    assert said(rig, job) == ["20300102T00Z"]


def test_a_clean_submission_environment_keeps_only_what_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("KEPT", "yes")
    monkeypatch.setenv("DROPPED", "yes")
    site = local_platform(
        **{
            "clean job submission environment": True,
            "job submission environment pass-through": ("KEPT",),
        }
    )
    with Rig(tmp_path, site) as rig:
        job = rig.submit('echo "> ${KEPT-no} ${DROPPED-no}"')
        rig.end(job)
        assert said(rig, job) == ["yes no"]


def test_a_job_inherits_no_open_file(tmp_path):
    with open(tmp_path / "held", "w") as held:
        os.set_inheritable(held.fileno(), True)
        with Rig(tmp_path) as rig:
            assert rig.end(rig.submit(f"[[ ! -e /dev/fd/{held.fileno()} ]]")).exit_code == 0


@pytest.mark.parametrize("script", ["true || rose task-run", "true"])
def test_rose_finds_the_run_where_it_looks(rig, home, script):
    if script == "true":
        (rig.run_dir / "app").mkdir()
    assert {rig.end(job).exit_code for job in rig.submit_many(5, script)} == {0}
    assert (home / "cylc-run/flow/run1").readlink() == rig.run_dir


def test_other_workflows_leave_cylcs_folder_alone(rig, home):
    rig.end(rig.submit())
    assert not (home / "cylc-run").exists()


@pytest.mark.parametrize("theirs", ["flow/run1", "flow"])
def test_rose_is_kept_out_of_a_run_of_cylcs(rig, home, theirs):
    folder = home / "cylc-run" / theirs
    folder.mkdir(parents=True)
    (folder / "flow.cylc").touch()
    job = rig.submit("true || rose task-env")
    assert rig.end(job).exit_code == 1
    assert "under another name" in (rig.folder(job) / "job.err").read_text()
    assert os.listdir(folder) == ["flow.cylc"]


@pytest.mark.parametrize(
    "call",
    [
        'PATH=$HOME/bin:$PATH bash -c "rose $1"',
        'env rose "$1"',
    ],
)
def test_a_script_that_calls_rose_unseen_is_kept_out_too(rig, home, call):
    (home / "cylc-run/flow/run1").mkdir(parents=True)
    (home / "bin").mkdir()
    (home / "bin/rose").write_text('#!/bin/bash\necho "> $1"\n')
    (home / "bin/rose").chmod(0o755)
    (home / ".bash_profile").write_text("PATH=$HOME/bin:$PATH\n")
    job = rig.submit(f"call() {{ {call}; }}; call date; call task-env")
    assert (rig.end(job).exit_code, said(rig, job)) == (1, ["date"])
    assert "under another name" in (rig.folder(job) / "job.err").read_text()


def test_no_job_of_a_run_with_rose_apps_starts_beside_a_run_of_cylcs(rig, home):
    (home / "cylc-run/flow/run1").mkdir(parents=True)
    (rig.run_dir / "app/model").mkdir(parents=True)
    (rig.run_dir / "app/model/rose-app.conf").touch()
    job = rig.submit('echo "> ran"')
    assert (rig.end(job).exit_code, said(rig, job)) == (1, [])
    assert "under another name" in (rig.folder(job) / "job.err").read_text()


def test_the_wrapper_starts_one_process(rig, home):
    """Each one costs about as much as a small job."""
    (home / ".bash_profile").write_text("set -m; trap 'echo \"> child\"' CHLD\n")
    job = rig.submit()
    assert rig.end(job).exit_code == 0
    assert said(rig, job) == ["child"]


def test_a_job_that_succeeds_parses_no_code_for_failures(rig):
    """Parsing is most of what a small job costs."""
    count = 'echo "> $(declare -F | grep -c " weir_")"'
    job = rig.submit(count)
    assert rig.end(job).exit_code == 0
    assert int(said(rig, job)[0]) <= 9


def test_no_alias_reaches_the_code_for_failures(rig, home):
    aliases = "shopt -s expand_aliases; alias trap='echo \"> alias\"; :' printf=false\n"
    (home / ".bash_profile").write_text(aliases)
    job = rig.submit("exit 3")
    assert (rig.end(job).exit_code, said(rig, job)) == (3, [])
    assert "CRITICAL - failed/ERR" in (rig.folder(job) / "job.err").read_text()
