"""Which jobs are given room. The tests play the sender, and hosts that only count."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from platforms.concurrency import Tasks
from platforms.doubt import Doubt
from platforms.hosts.interface import HostError
from platforms.job import LiveJob
from platforms.model import JobAddress, JobId, JobSpec, KnownJob, Resources, RunInfo
from platforms.queues import BatchQueues
from platforms.routing import Router
from platforms.runners.base import OverLimit, Reply
from platforms.runners.registry import runner_for
from platforms.submit.limits import tally_file
from platforms.submit.limits.kinds import kind_of
from platforms.submit.limits.line import LEFT_WAITING
from platforms.submit.limits.lines import Lines
from platforms.submit.sender import Senders
from tests.support.batch import platform
from tests.support.waiting import PATIENCE_SECONDS


class Host:
    failed_lately = False
    run_dir = "/runs/flow"

    def __init__(self, name):
        self.name, self.jobs, self.is_down, self.queries = name, 0, False, 0

    async def prepare(self):
        if self.is_down:
            raise HostError(f"{self.name} is down")

    async def execute(self, platform, command):
        self.queries += 1
        await self.prepare()
        return Reply(0, "7\n" * self.jobs)


class Site:
    def __init__(self, folder, names, settings):
        self.hosts = {name: Host(name) for name in names}
        self.host = self.hosts[names[0]]
        cluster = replace(platform("slurm", **settings), hosts=names)
        router = Router({"cluster": cluster}.get, lambda _, name: self.hosts[name], "here")
        self.route = router.route("cluster", names[0])
        self.tasks = Tasks()
        run = RunInfo("flow", str(folder / "flow"), ())
        self.lines = Lines(run, router, BatchQueues(self.tasks, str), self.tasks, str)
        self.line = self.lines.of("cluster")

    def ask(self, job):
        return self.tasks.share(self.lines.wait_for_room(job, self.route))


@asynccontextmanager
async def site(folder, names=("one",), **settings):
    made = Site(folder, names, settings)
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            yield made
    finally:
        await made.tasks.close()


def spec(name="a", **fields):
    return JobSpec(JobId("1", name, 1), "cluster", {}, {}, **fields)


def job(name="a", **fields):
    return LiveJob(spec(name, **fields), lambda _: None, None)


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    ("runner", "fields", "is_same"),
    [
        ("slurm", {"directives": {"--job-name": "a", "--mem": "3G", "-n": "4"}}, True),
        ("slurm", {"resources": Resources(cores=8)}, True),
        ("slurm", {"resources": Resources(partition="debug")}, False),
        ("slurm", {"directives": {"--qos": "debug"}}, False),
        ("slurm", {"directives": {"hetjob_0_--partition": "debug"}}, False),
        ("pbs", {"directives": {"-N": "a", "-l walltime": "5"}}, True),
        ("pbs", {"directives": {"-q": "debug"}}, False),
        ("pbs", {"directives": {"-l select": "90"}}, False),
        ("pbs", {"resources": Resources(cores=8)}, False),
    ],
)
def test_only_what_may_lead_to_another_limit_sets_a_job_apart(runner, fields, is_same):
    runner = runner_for(platform(runner))
    assert (kind_of(spec(**fields), runner) == kind_of(spec(), runner)) is is_same


async def test_one_refusal_serves_for_jobs_that_each_have_a_name_of_their_own(tmp_path):
    async with site(tmp_path) as it:
        jobs = [job(name, directives={"--job-name": name}) for name in "abc"]
        await asyncio.gather(*map(it.ask, jobs))
        it.line.refused(jobs[:1], it.route, OverLimit("full"))
        assert not any(map(it.line.has_room, jobs))


@pytest.mark.parametrize("settings", [{}, {"max_submitted_jobs": 5}], ids=["learnt", "set"])
async def test_a_batch_system_that_goes_down_does_not_fail_all_that_wait(tmp_path, settings):
    async with site(tmp_path, **settings) as it:
        first, *others = jobs = [job(name) for name in "abc"]
        it.host.jobs = 5
        if not settings:
            await it.ask(first)
            it.line.refused([first], it.route, OverLimit("full"))
        waits = [it.ask(each) for each in jobs]
        await until(lambda: it.host.queries > 1)
        it.host.jobs = 4
        await waits[0]
        it.host.is_down = True
        it.lines.leave(first)
        await until(lambda: all("one is down" in each.note or waits[1].done() for each in others))
        assert not any(map(it.line.has_room, others))
        it.host.is_down = False
        await waits[1]


async def test_a_host_that_is_down_does_not_keep_the_count_from_the_others(tmp_path):
    async with site(tmp_path, ("one", "two"), max_submitted_jobs=5) as it:
        it.host.is_down = True
        await it.ask(waiting := job())
        assert it.line.has_room(waiting) and it.hosts["two"].queries


async def test_a_job_whose_host_is_down_keeps_no_room(tmp_path):
    async with site(tmp_path, max_submitted_jobs=1) as it:
        await it.ask(unsent := job())
        it.host.is_down = True
        senders = Senders(it.tasks, "flow", str, it.lines)
        with pytest.raises(Doubt, match="one is down"):
            await senders.send(unsent, it.route, JobAddress("cluster", "one"))
        assert not it.line.has_room(unsent)


async def test_a_run_that_froze_with_the_tally_locked_holds_up_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr("platforms.submit.limits.share.SILENT_SECONDS", 0.1)
    with tally_file.editing(tally_file.tally_path(tmp_path, "cluster")):
        async with site(tmp_path, max_submitted_jobs=1) as it:
            await it.ask(waiting := job())
            assert it.line.has_room(waiting)


@pytest.mark.parametrize("is_in_line", [False, True])
async def test_a_job_that_is_withheld_at_a_restart_says_why_it_waits(tmp_path, is_in_line):
    async with site(tmp_path, max_submitted_jobs=5 if is_in_line else None) as it:
        known = KnownJob(spec(), None, None, None, False, None, 0)
        adopted = LiveJob(known.spec, lambda _: None, known)
        wait = it.ask(adopted)
        if is_in_line:
            await asyncio.sleep(0)
        it.lines.withhold([adopted.id], True)
        await until(lambda: adopted.note)
        assert (adopted.note, wait.done()) == (LEFT_WAITING, False)
        it.lines.withhold([adopted.id], False)
        await wait
        assert not adopted.note
