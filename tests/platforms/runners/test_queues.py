"""A queue checks whose job an ID is, and keeps a least interval between a platform's queries."""

import asyncio
import selectors
from itertools import pairwise
from pathlib import Path

import pytest

from platforms import queues
from platforms.concurrency import Tasks
from platforms.hosts.interface import Evidence
from platforms.queues import BatchQueues, QueuedJob
from platforms.routing import Route
from platforms.runners import base
from platforms.runners.base import Gone, Running, Submitted, Unknown
from platforms.runners.naming import job_name
from tests.support.batch import Batch, saying

SGE_LIST = (
    "<job_info><job_list><JB_job_number>7</JB_job_number><JB_name>{name}</JB_name>"
    "<state>r</state></job_list></job_info>"
)
# The poll command, its reply for a running job 7, and the start of the kill command.
SYSTEMS = {
    "slurm": ("squeue", "7|RUNNING|0|None|{name}|{path}\n", "scancel"),
    "pbs": (
        "qstat",
        "Job Id: 7.head\n    Job_Name = {name}\n    job_state = R\n    Output_Path = head:{path}\n",
        "qdel",
    ),
    "lsf": ("bjobs", "7^RUN^-^-^{name}^{path}\n", "bkill"),
    "sge": ("qstat", SGE_LIST, "qdel"),
    "flux": ("flux", "7|RUN||||\t{name}\n", "flux cancel"),
}


class SkippingLoop(asyncio.SelectorEventLoop):
    """Its clock jumps over each wait."""

    def __init__(self):
        self.now = 0.0
        selector = selectors.DefaultSelector()
        selector.select = self._skip
        super().__init__(selector)

    def time(self):
        return self.now

    def _skip(self, seconds):
        self.now += seconds
        return []


class Host:
    """Runs commands in bash here, and notes when."""

    def __init__(self, batch):
        self.batch, self.run_dir = batch, str(batch.folder)
        self.claim = self.owners_id = None
        self.asked_at = []

    async def execute(self, platform, command):
        self.asked_at.append(asyncio.get_running_loop().time())
        return self.batch.run(command)

    async def evidence(self, job):
        return Evidence(self.claim, None, self.owners_id and f"{self.owners_id} 0\n")


class Site:
    def __init__(self, runner, folder, **settings):
        self.batch = Batch(runner, folder, **settings)
        self.host = Host(self.batch)
        self.queues = BatchQueues(Tasks(), lambda job: job_name("flow/run1", job, str(folder)))
        self.run = SkippingLoop().run_until_complete

    def queue(self, host=None):
        runner = self.batch.runner
        return self.queues.at(Route(runner.platform, runner, host or self.host))

    def lists(self, name, path="/elsewhere/job"):
        poll, reply, kill = SYSTEMS[self.batch.runner.platform.job_runner]
        self.batch.answers(kill.split()[0])
        self.batch.answers(poll, reply.format(name=name, path=path))

    def state_and_kill(self, job, **stored):
        """The job's state, the error from killing it, and whether a kill command was run."""

        async def ask():
            queue = self.queue()
            queue.follow(QueuedJob("7", job.spec, **stored))
            return await queue.state(job.spec.job), await queue.kill(job.spec.job)

        (self.batch.folder / "calls").write_text("")
        state, error = self.run(ask())
        kills = tuple(kill for *_, kill in SYSTEMS.values())
        return state, error, any(call.startswith(kills) for call in self.batch.calls)


@pytest.fixture(params=SYSTEMS)
def site(request, tmp_path):
    return Site(request.param, tmp_path)


def test_a_job_that_bears_its_name_is_followed_and_killed(site):
    job = site.batch.job()
    site.lists(job.name)
    assert site.state_and_kill(job) == (Running(), "", True)


def test_an_id_that_has_gone_to_another_job_is_neither_followed_nor_killed(site):
    job, other = site.batch.job(), site.batch.job()
    site.lists(other.name, other.script)
    assert site.state_and_kill(job) == (Gone(), "", False)


def test_no_id_is_killed_unchecked(site):
    site.lists("any")
    site.batch.answers(SYSTEMS[site.batch.runner.platform.job_runner][0], "", "down", 1)
    _, error, killed = site.state_and_kill(site.batch.job())
    assert error.startswith("cannot check that 7 is this job") and not killed


def test_a_name_of_the_users_choice_is_the_one_looked_for(site):
    option = {"slurm": "-J", "lsf": "-J", "flux": "--job-name"}.get(
        site.batch.runner.platform.job_runner, "-N"
    )
    job = site.batch.job(directives={option: "mine"})
    site.lists("mine")
    assert site.state_and_kill(job) == (Running(), "", True)


def test_the_stored_name_holds_when_the_site_file_has_changed(site):
    site.lists("earlier")
    assert site.state_and_kill(site.batch.job(), name="earlier") == (Running(), "", True)


@pytest.mark.parametrize("runner", ["slurm", "pbs", "lsf"])
def test_a_path_tells_a_renamed_job_from_a_namesake(tmp_path, runner):
    site = Site(runner, tmp_path)
    renamed, namesake = site.batch.job(), site.batch.job()
    site.lists("mine", renamed.script)
    assert site.state_and_kill(renamed) == (Running(), "", True)
    assert site.state_and_kill(namesake, name="mine") == (Gone(), "", False)


@pytest.mark.parametrize("runner", ["sge", "flux"])
def test_with_no_path_a_started_job_under_another_name_is_in_doubt(tmp_path, runner):
    site = Site(runner, tmp_path)
    site.host.owners_id = "7"
    site.lists("other")
    state, error, killed = site.state_and_kill(site.batch.job())
    assert isinstance(state, Unknown) and "may be another job" in error and not killed


def test_an_element_may_still_bear_its_arrays_name(tmp_path):
    site = Site("slurm", tmp_path)
    first, second = site.batch.job(), site.batch.job()
    site.host.claim = f"{first.spec.job} 1"
    site.lists(first.name)
    assert site.state_and_kill(second) == (Running(), "", True)


class FirstRelease(base.Runner):
    """Has only the methods of release 0.1.0. Job 7 always runs, under the name in a file."""

    def directives(self, job):
        return []

    def own_id(self, job):
        return "7"

    def submit_command(self, job):
        return f"true --name {job.name}"

    def read_submit(self, reply):
        return Submitted("7")

    def poll_command(self, runner_ids):
        return "true"

    def read_poll(self, runner_ids, reply):
        return dict.fromkeys(runner_ids, Running())

    def kill_command(self, runner_ids):
        return "qdel"

    def read_kill(self, runner_ids, reply):
        return {}

    def find_command(self, job):
        return f"grep -x {job.name} ~/name"

    def read_find(self, job, reply):
        return Gone() if reply.status else Submitted("7")


@pytest.fixture
def old_site(tmp_path):
    site = Site("pbs", tmp_path)
    site.batch.runner = FirstRelease(site.batch.runner.platform)
    site.batch.answers("qdel")
    return site


def test_a_runner_of_the_first_release_is_checked_by_its_search(old_site, tmp_path, monkeypatch):
    job = old_site.batch.job()
    Path(tmp_path, "name").write_text(job.name)
    assert old_site.state_and_kill(job, adopted=True) == (Running(), "", True)
    Path(tmp_path, "name").write_text("other")
    monkeypatch.setattr(queues, "CHECK_SECONDS", -1)
    assert old_site.state_and_kill(job)[1:] == ("", False)


def test_a_search_that_has_never_found_a_job_does_not_end_it(old_site):
    assert old_site.state_and_kill(old_site.batch.job()) == (Running(), "", True)
    state, _, killed = old_site.state_and_kill(old_site.batch.job(), adopted=True)
    assert isinstance(state, Unknown) and not killed


@pytest.mark.parametrize("method", ["find_command", "submit_command"])
def test_a_runner_that_cannot_find_jobs_still_follows_and_kills_after_a_restart(old_site, method):
    setattr(old_site.batch.runner, method, lambda job: "false")
    assert old_site.state_and_kill(old_site.batch.job(), adopted=True) == (Running(), "", True)


def test_a_search_that_has_found_one_job_is_believed_about_another(old_site, tmp_path):
    old_site.batch.runner.submit_command = lambda job: "site-submit"
    found, missing = old_site.batch.job(), old_site.batch.job()
    Path(tmp_path, "name").write_text(found.name)
    assert old_site.state_and_kill(found, adopted=True) == (Running(), "", True)
    state, _, killed = old_site.state_and_kill(missing, adopted=True)
    assert isinstance(state, Unknown) and not killed


@pytest.mark.parametrize("has_claim", [True, False])
def test_a_listed_element_is_not_gone_because_its_arrays_name_is(old_site, monkeypatch, has_claim):
    first, second = old_site.batch.job(), old_site.batch.job()
    old_site.host.claim = f"{first.spec.job} 1" if has_claim else None
    name = old_site.batch.folder / "name"
    name.write_text(first.name)
    assert old_site.state_and_kill(second, name=first.name) == (Running(), "", True)
    name.write_text("")
    monkeypatch.setattr(queues, "CHECK_SECONDS", -1)
    _, error, killed = old_site.state_and_kill(second, name=first.name)
    assert "may be another job" in error and not killed


@pytest.mark.parametrize(
    ("runner", "template", "only_own"),
    [
        ("slurm", "/opt/bin/sbatch --qos=ops %(job)s", True),
        ("slurm", "sudo -u ops sbatch %(job)s", False),
        ("slurm", "sbatch --uid=ops %(job)s", False),
        ("sge", "qsub -V %(job)s", True),
        ("sge", "sudo -u ops qsub %(job)s", False),
    ],
)
def test_a_job_that_a_template_submits_as_another_user_is_seen(
    tmp_path, runner, template, only_own
):
    site = Site(runner, tmp_path, job_runner_command_template=template)
    job = site.batch.job()
    poll, reply, _ = SYSTEMS[runner]
    listing = saying(reply.format(name=job.name, path=job.script))
    nothing = saying("<job_info/>" if runner == "sge" else "")
    own = '[[ " $* " == *" --me "* || " $* " == *" -u $(id -un) "* ]]'
    site.batch.program(poll, f"if {own}; then {nothing}; fi; {listing}")
    assert site.batch.poll("7") == {"7": Gone() if only_own else Running()}
    assert site.batch.find(job) == (Gone() if only_own else Submitted("7"))


def test_an_element_whose_claim_is_lost_is_searched_for_by_its_stored_name(old_site, tmp_path):
    Path(tmp_path, "name").write_text("first")
    job = old_site.batch.job()
    assert old_site.state_and_kill(job, name="first", adopted=True) == (Running(), "", True)


def test_a_platforms_queries_keep_the_interval_and_serve_all_who_wait(tmp_path):
    site = Site("slurm", tmp_path, minimum_query_interval=60.0)
    site.batch.answers("squeue")
    second_host = Host(site.batch)
    second_host.asked_at = site.host.asked_at
    jobs = [site.batch.job() for _ in range(20)]

    async def ask_later(number, job):
        await asyncio.sleep(number)
        site.queue().follow(QueuedJob(str(number), job.spec))
        return await site.queue().state(job.spec.job)

    async def ask():
        assert await asyncio.gather(*map(ask_later, range(20), jobs)) == [Gone()] * 20
        search = site.queue(second_host).find
        assert await asyncio.gather(search(jobs[0]), search(jobs[0])) == [Gone()] * 2

    site.run(ask())
    assert [round(b - a) for a, b in pairwise(site.host.asked_at)] == [60, 60]
    assert all("--me" in call.split() for call in site.batch.calls)
