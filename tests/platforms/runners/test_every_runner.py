"""What holds for all runners, and how they are found."""

import os
import re
from pathlib import Path

import pytest

from platforms.model import JobId
from platforms.runners.base import Rejected, Reply, Submitted, Unknown, Unsure
from platforms.runners.naming import job_name
from platforms.runners.registry import BUILT_IN, RunnerError, runner_for
from tests.support.batch import Batch, platform

SITE_RUNNERS = """
from platforms.runners.slurm import Slurm

class Charged(Slurm):
    def directives(self, job):
        return [*super().directives(job), "#SBATCH --wckey=" + self.platform.name]

class Unfinished(Slurm.__base__):
    pass
"""
ENTRY_POINTS = """
[weir.job_runners]
charged = site_runners:Charged
moab = site_runners:Charged
unfinished = site_runners:Unfinished
missing = no_such_module:Runner
other = pathlib:Path
"""


@pytest.fixture(params=sorted(BUILT_IN))
def batch(request, tmp_path):
    return Batch(request.param, tmp_path)


@pytest.fixture
def site_package(tmp_path, monkeypatch):
    (tmp_path / "site_runners.py").write_text(SITE_RUNNERS)
    metadata = tmp_path / "site_runners-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: site-runners\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize("reply", [Reply(0), Reply(137), Reply(124), Reply(0, "\ufffd {x}\n")])
def test_a_reply_that_says_nothing_is_never_taken_for_an_answer(batch, reply):
    assert isinstance(batch.runner.read_submit(reply), Unsure)
    assert isinstance(batch.runner.read_poll(["7"], reply), Unknown)


def test_a_missing_client_refuses_jobs_and_says_nothing_about_others(batch):
    reply = Reply(127, "", "bash: client: command not found\n")
    assert batch.runner.read_submit(reply) == Rejected("bash: client: command not found")
    assert isinstance(batch.runner.read_poll(["7"], reply), Unknown)
    assert isinstance(batch.runner.read_find(batch.job(), reply), Unknown)
    assert list(batch.runner.read_kill(["7"], reply)) == ["7"]


def test_a_directive_cannot_become_a_command(batch):
    lines = batch.directives(directives={"--comment": "one\ntouch two\rthree"})
    assert all(re.fullmatch(r"#[^\r\n]*", line) for line in lines)


@pytest.mark.parametrize("name", ["pbs", "lsf", "flux"])
def test_bash_opens_logs_whose_paths_a_directive_cannot_hold(tmp_path, name):
    batch = Batch(name, tmp_path / "it's %J: {{id}} $(é)")
    job = batch.job("echo out; echo err >&2")
    batch.answers("flux", "7\n")
    # A colon in the folder's name would split the PATH.
    batch.environment |= {"JOB": job.script, "PATH": f"bin:{os.environ['PATH']}"}
    assert batch.run('cd; bash "$JOB"') == Reply(0)
    assert (Path(job.out).read_text(), Path(job.err).read_text()) == ("out\n", "err\n")


@pytest.mark.parametrize(("name", "variable"), [("pbs", "PBS_JOBID"), ("lsf", "LSB_JOBID")])
def test_a_second_start_of_one_id_is_a_restart_and_another_id_is_not(tmp_path, name, variable):
    batch = Batch(name, tmp_path)
    job = batch.job()
    batch.run(f"for id in 7 7 8 7; do {variable}=$id bash {job.script}; done")
    assert batch.starts(job) == ["7 0", "7 1", "8 0", "7 2"]


@pytest.mark.parametrize(
    ("name", "directive"),
    [
        ("slurm", {"--array": "1-3"}),
        ("slurm", {"-a1-3": ""}),
        ("pbs", {"-J": "1-3"}),
        ("sge", {"-t": "1-3"}),
        ("lsf", {"-J": '"model[1-3]"'}),
    ],
)
def test_a_tasks_own_array_is_refused(tmp_path, name, directive):
    batch = Batch(name, tmp_path)
    outcome = batch.submit(batch.job(directives=directive))
    assert isinstance(outcome, Rejected) and "use a task parameter" in outcome.reason


@pytest.mark.parametrize("name", ["pbs", "lsf"])
def test_logs_are_there_before_the_batch_system_copies_any_back(tmp_path, name):
    batch = Batch(name, tmp_path)
    job = batch.job("echo out; echo err >&2")
    assert batch.run(f"bash {job.script}") == Reply(0)
    assert (Path(job.out).read_text(), Path(job.err).read_text()) == ("out\n", "err\n")
    elsewhere = batch.job("echo out; echo err >&2", directives={"-o": "/mine"})
    assert batch.run(f"bash {elsewhere.script}") == Reply(0, "out\n")


def test_a_sites_own_directives_reach_an_array(site_package, tmp_path):
    batch = Batch("charged", tmp_path, job_arrays=True)
    batch.program("sbatch", 'grep wckey "${!#}" >&2; false')
    reply = batch.run(batch.runner.array_submit_command([batch.job(), batch.job()]))
    assert reply.stderr == "#SBATCH --wckey=cluster\n"


def test_a_command_template_is_words_and_not_shell(tmp_path):
    template = "site-submit --note '$HOME; 5%%' --file=%(job)s"
    batch = Batch("slurm", tmp_path / "a $(b)", job_runner_command_template=template)
    batch.program("site-submit", 'printf "%s\\n" "$@" > seen; echo Submitted batch job 7')
    job = batch.job()
    assert batch.submit(job) == Submitted("7")
    words = (batch.folder / "seen").read_text().splitlines()
    assert words == ["--note", "$HOME; 5%", f"--file={job.script}"]


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ("qsub 'unclosed %(job)s", "cannot read"),
        ("qsub -V", "needs `%(job)s`"),
        ("qsub -l %(timeout)s %(job)s", "has `%(timeout)s`"),
    ],
)
def test_a_bad_command_template_is_refused(tmp_path, template, reason):
    batch = Batch("pbs", tmp_path, job_runner_command_template=template)
    outcome = batch.submit(batch.job())
    assert isinstance(outcome, Rejected)
    assert reason in outcome.reason


def test_background_has_no_runner_and_takes_no_template():
    assert runner_for(platform("background")) is None
    with pytest.raises(RunnerError, match="remove it, or set `job runner`"):
        runner_for(platform("background", job_runner_command_template="sbatch %(job)s"))


@pytest.mark.parametrize("name", ["charged", "moab"])
def test_a_site_adds_a_runner_by_entry_point(site_package, tmp_path, name):
    assert Batch(name, tmp_path).directives()[-1] == "#SBATCH --wckey=cluster"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("at", 'use "background"'),
        ("loadleveler", "weir.job_runners"),
        ("slrum", "use one of background, charged, flux"),
        ("missing", "No module named 'no_such_module'"),
        ("unfinished", "abstract"),
        ("other", "not a subclass"),
    ],
)
def test_a_runner_that_cannot_be_had_is_explained(site_package, name, message):
    with pytest.raises(RunnerError, match=message):
        runner_for(platform(name))


def test_names_suit_every_batch_system_and_differ_by_job_and_run():
    jobs = [JobId("1", "2é" * 200, 1), JobId("1", "2é" * 200, 2), JobId("-1", "a+b%c@d", 1)]
    names = {job_name("my flow/run1", job, run) for job in jobs for run in "ab"}
    assert len(names) == 6
    assert all(re.fullmatch(r"[A-Za-z][\w.-]{,127}", name, re.ASCII) for name in names)
