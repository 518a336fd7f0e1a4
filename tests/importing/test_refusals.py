"""What `weir import` refuses, and what `play` refuses for its sake."""

import os
import subprocess
import sys

import pytest

from tests.support.cylc_runs import CylcRun
from workflow.client import Run, WeirError

CYCLE = "20300103T0000+05"


def refusal(weir, typed="suite", **options):
    with pytest.raises(WeirError) as raised:
        Run.import_cylc(typed, **options)
    assert not (weir.root / "suite").exists()
    return str(raised.value)


def test_a_live_run_is_refused_and_one_whose_scheduler_died_is_not(weir, suite):
    contact = suite.path / ".service/contact"
    contact.write_text("CYLC_WORKFLOW_HOST=login2\nCYLC_WORKFLOW_PID=7\n")
    assert "process 7 on login2" in refusal(weir)
    namesake = f"{os.uname().nodename.partition('.')[0]}.another-cluster.example"
    contact.write_text(f"CYLC_WORKFLOW_HOST={namesake}\nCYLC_WORKFLOW_PID=0\n")
    assert f"on {namesake}" in refusal(weir)
    waits = [sys.executable, "-c", "print(flush=True); input()", "cylc", "play"]
    with subprocess.Popen(waits, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as scheduler:
        scheduler.stdout.readline()
        host = os.uname().nodename
        contact.write_text(f"CYLC_WORKFLOW_HOST={host}\nCYLC_WORKFLOW_PID={scheduler.pid}\n")
        assert "`cylc stop suite/run1`" in refusal(weir)
        scheduler.kill()
    (warning,) = Run.import_cylc("suite").warnings
    assert "died without stopping" in warning


def test_a_live_job_is_named_and_its_end_is_taken_in_once_it_has_one(weir, suite):
    task = f"cycle = '{CYCLE}' AND name = 'a'"
    suite.edit(f"""
        UPDATE task_pool SET status = 'submitted' WHERE {task};
        UPDATE task_states SET status = 'submitted', submit_num = 1 WHERE {task};
        INSERT INTO task_jobs (cycle, name, submit_num, submit_status, job_runner_name, job_id)
            VALUES ('{CYCLE}', 'a', 1, 0, 'slurm', '4242');
        UPDATE task_jobs SET flow_nums = '[1]', platform_name = 'localhost';
    """)
    assert f"{CYCLE}/a/01 (slurm 4242 on localhost)" in refusal(weir)
    status = weir.write(suite.path / f"log/job/{CYCLE}/a/01/job.status", "")
    status.write_text("CYLC_JOB_INIT_TIME=2033-05-18T03:33:00Z\n")
    assert "may still be live" in refusal(weir, dry_run=True)
    with status.open("a") as file:
        file.write("CYLC_JOB_EXIT=SUCCEEDED\nCYLC_JOB_EXIT_TIME=2033-05-18T03:33:20Z\n")
    run = Run(Run.import_cylc("suite").workflow)
    (job,) = run.jobs(f"{CYCLE}/a")
    assert (job.state, job.finished_at) == ("succeeded", 2e9)
    assert f"{CYCLE}/b" in [task.id for task in run.status().tasks]


def test_a_host_that_cannot_be_asked_about_its_jobs_refuses_the_import(weir):
    CylcRun(weir, "forecast")
    said = refusal(weir, "forecast", data=False)
    assert "cannot tell whether 2/weak/01 may still be live" in said


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ("UPDATE workflow_params SET value = '8.9.1' WHERE key = 'cylc_version'", "Cylc 8.9.1"),
        ("UPDATE workflow_params SET value = '8.70.0' WHERE key = 'cylc_version'", "Cylc 8.70.0"),
        (
            "ALTER TABLE workflow_params RENAME TO suite_params;"
            "UPDATE suite_params SET value = '7.9.9' WHERE key = 'cylc_version'",
            "Cylc 7.9.9",
        ),
        ("DROP TABLE task_pool", "no table task_pool"),
        ("UPDATE task_pool SET status = 'dozing'", "in task_pool"),
        ("UPDATE task_states SET flow_nums = '[1'", "is damaged"),
        ("UPDATE task_jobs SET name = '../' || name", "is not the ID of a task"),
        ("UPDATE workflow_params SET value = 'soon' WHERE key = 'holdcp'", "soon"),
        ("UPDATE workflow_template_vars SET value = '[1,'", "LATER"),
    ],
)
def test_an_unknown_version_or_a_damaged_database_is_refused_by_name(weir, suite, edit, said):
    suite.edit(edit)
    assert said in refusal(weir)


def test_files_that_make_no_run_are_refused_and_leave_nothing(weir, suite):
    assert 'Cylc has no run "other"' in refusal(weir, "other")
    assert "is a path" in refusal(weir, str(suite.path))
    assert "names tasks" in refusal(weir, "suite//1/a")
    assert "invalid name" in refusal(weir, name="../up")
    definition = suite.path / "flow.cylc"
    text = definition.read_text()
    definition.write_text(text.replace("zone = +05", "zone = +05\ncycle point format = %Y%m%d"))
    assert "does not suit the installed definition" in refusal(weir)
    definition.write_text(f"{text}[[a]]\nscirpt = true\n")
    assert "scirpt" in refusal(weir)
    assert not (weir.home / "scratch/weir-run/suite").exists()
    suite.database.write_text("no database " * 100)
    assert "is not a database of Cylc's" in refusal(weir)
    suite.database.unlink()
    assert "never played" in refusal(weir)


def test_a_run_is_imported_once_and_its_old_names_lead_to_advice(weir, suite):
    assert "`weir import suite` carries on" in weir("play", "suite", status=1).stderr
    Run.import_cylc("suite")
    with pytest.raises(WeirError, match="imported already, as suite/run2"):
        Run.import_cylc("suite/run1")
    with pytest.raises(WeirError, match="was imported as suite/run2"):
        Run("suite/run1")


def test_the_record_of_an_import_in_a_newer_format_is_refused_untouched(weir, suite):
    run = Run(Run.import_cylc("suite").workflow)
    record = run.path / ".service/import"
    record.write_text('{"format": 2}')
    with pytest.raises(WeirError, match="imported by a newer release"):
        run.play()
    assert record.read_text() == '{"format": 2}'


def test_play_warns_if_cylc_has_gone_on_with_the_run(weir, suite):
    Run.import_cylc("suite")
    later = (weir.root / "suite/run2/.service/import").stat().st_mtime + 5
    os.utime(suite.path / "log/db", (later, later))
    assert "Cylc has played suite/run1 since its import" in weir("play", "suite").stderr


@pytest.mark.parametrize(
    ("part", "target"),
    [
        ("share", "scratch/cylc-run/suite/run1/share"),
        ("work", "scratch/cylc-run/suite/run1/share/cycle"),
        ("share/cycle", "cylc-run/suite/run1/opt"),
    ],
)
def test_play_refuses_data_folders_that_lead_into_another_run(weir, suite, part, target):
    weir.site("")
    run = Run.install(weir.source("[scheduling]\n[[graph]]\nR1 = a\n[runtime]\n[[a]]"))
    link = run.path / part
    if link.exists():
        link.rmdir()
    link.symlink_to(weir.home / target)
    with pytest.raises(WeirError, match=f"{part} leads into another run"):
        run.play()
