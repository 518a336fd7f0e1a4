"""The LSF runner on replies in the form that its command reference describes."""

from pathlib import Path

import pytest

from platforms.model import Resources
from platforms.runners.base import Gone, Pending, Rejected, Running, Submitted, Unknown, Unsure
from tests.support.batch import Batch, saying

DOWN = "LSF is down. Please wait ...\n"


@pytest.fixture
def batch(tmp_path):
    return Batch("lsf", tmp_path)


def test_a_request_becomes_directives(batch):
    request = Resources(2, 8, 1, 2**30, exclusive=True, requires=("a", "b"), partition="long")
    job = batch.job(resources=request, time_limit_seconds=90)
    assert batch.runner.directives(job) == [
        f"#BSUB -J {job.name}",
        f"#BSUB -o {job.out}",
        f"#BSUB -e {job.err}",
        "#BSUB -W 2",
        "#BSUB -n 16",
        '#BSUB -R "span[ptile=8]"',
        '#BSUB -gpu "num=1"',
        '#BSUB -R "rusage[mem=1024MB/host]"',
        "#BSUB -x",
        '#BSUB -R "select[a && b]"',
        "#BSUB -q long",
    ]


def test_the_tasks_own_directives_win_section_by_section(batch):
    lines = batch.directives(
        resources=Resources(cores=8, memory_bytes=2**30),
        time_limit_seconds=90,
        directives={"-R": '"span[hosts=1]"', "-W": "1:00", "-oo": "mine"},
    )
    assert lines[2:] == [
        "#BSUB -n 8",
        '#BSUB -R "rusage[mem=1024MB/host]"',
        '#BSUB -R "span[hosts=1]"',
        "#BSUB -W 1:00",
        "#BSUB -oo mine",
    ]


@pytest.mark.parametrize("template", [None, "bsub -env all"])
def test_bsub_gets_the_script_on_its_input(tmp_path, template):
    batch = Batch("lsf", tmp_path, job_runner_command_template=template)
    batch.program("bsub", "cat > seen; echo 'Job <8841> is submitted to default queue <normal>.'")
    job = batch.job()
    assert batch.submit(job) == Submitted("8841")
    assert (tmp_path / "seen").read_text() == Path(job.script).read_text()
    assert batch.calls == [template or "bsub"]


@pytest.mark.parametrize(
    ("stderr", "outcome"),
    [
        ("timeout: No such queue. Job not submitted.", Rejected),
        ("Request aborted by esub. Job not submitted.", Rejected),
        ("batch system daemon not responding ... still trying", Unsure),
        # bsub adds these words even when it has only lost the reply.
        ("Failed in an LSF library call: Communication time out. Job not submitted.", Unsure),
    ],
)
def test_a_refusal_is_told_from_a_lost_reply(batch, stderr, outcome):
    batch.answers("bsub", stderr=stderr, status=255)
    assert batch.submit(batch.job()) == outcome(stderr)


def test_one_bjobs_gives_every_state(batch):
    rows = [
        "1^PEND^-^Job dependency condition not satisfied;",
        "2^RUN^-^-",
        "3^SSUSP^-^-",
        "4^UNKWN^-^-",
        "6^DONE^-^-",
        "7^EXIT^TERM_RUNLIMIT: job killed after reaching LSF run time limit^-",
        "8^EXIT^job killed after reaching LSF memory usage limit^-",
        "9^EXIT^TERM_OWNER: job killed by owner^-",
    ]
    batch.answers("bjobs", "\n".join(rows) + "\n", "Job <5> is not found\n", 255)
    states = list(batch.poll(*"123456789").values())
    assert states[:5] == [
        Pending("Job dependency condition not satisfied"),
        Running(),
        Running("suspended"),
        Running("its node does not answer"),
        Gone(),
    ]
    assert [each.cause for each in states[5:]] == ["", "timelimit", "out-of-memory", "cancel"]
    assert len(batch.calls) == 1


def test_a_cluster_that_is_down_says_nothing_about_jobs(batch):
    for name in ("bjobs", "bkill"):
        batch.program(name, f"[[ $LSB_NTRIES ]] || exit 0; {saying(stderr=DOWN, status=255)}")
    assert batch.poll("1") == batch.find(batch.job()) == Unknown(DOWN.strip())
    assert list(batch.kill("1", "2")) == ["1", "2"]


def test_a_kill_fails_only_for_the_job_that_is_refused(batch):
    refused = "Job <4>: User permission denied"
    complaints = f"Job <2>: Job has already finished\nJob <3>: No matching job found\n{refused}\n"
    batch.answers("bkill", "Job <1> is being terminated\n", complaints, 255)
    assert batch.kill(*"1234") == {"4": refused}


def test_a_job_is_found_by_name(batch):
    job = batch.job()
    batch.answers("bjobs", "12^PEND^-^-\n")
    assert batch.find(job) == Submitted("12")
    assert batch.calls[0].endswith(f"-J {job.name}")
    batch.answers("bjobs", stderr=f"Job <{job.name}> is not found\n", status=255)
    assert batch.find(job) == Gone()
