"""Gets a job submitted at most once, and settles submissions that are in doubt.

Once a job may have reached a host, it is bound to that host's files: it goes to no other platform,
and it is refused only after it has been made void there. docs/jobs.md has the table of cases.
"""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from platforms.concurrency import Tasks
from platforms.hosts.background import Process
from platforms.hosts.interface import Claimed, Evidence, HostError, JobHost
from platforms.hosts.link import read_reply
from platforms.job import Doomed, Job
from platforms.model import Accepted, JobId, KnownJob, Lost, Refused, Routed, Uncertain, Voided
from platforms.routing import COMMAND, Route, Router, RoutingError
from platforms.runners.base import ArrayRunner, Rejected, Submission, Submitted, Unknown, Unsure
from platforms.runners.naming import job_name
from platforms.runners.reading import or_unknown
from platforms.submit.sender import NotSent, Outcome, Sender
from platforms.submit.syntax import SyntaxCheck

KILLED = "killed before it was submitted"
FILES_GONE = "its files have gone from its host"
# A void job is sent again and uses no retry, so a lasting fault must not go round for ever.
MOST_VOIDS_IN_A_ROW = 5
# The agent of a broken link finishes its batch, so a bare claim may be about to get its receipt.
CLAIM_SECONDS = 1.0
# For a job that has created `owner` to write its name there.
OWNER_SECONDS = 60.0


@dataclass(frozen=True, slots=True)
class Placed:
    """Where an accepted job is."""

    route: Route
    runner_id: str
    process: Process | None = None


class Undecided(Exception):
    """The host answers, but cannot tell yet."""


class Submitter:
    def __init__(
        self,
        router: Router,
        tasks: Tasks,
        committed: Callable[[], Awaitable[object]],
        workflow_id: str,
        run_key: str,
    ) -> None:
        self._router = router
        self._tasks = tasks
        self._committed = committed
        self._workflow_id = workflow_id
        self._run_key = run_key
        self._senders: dict[tuple[JobHost, str], tuple[Route, Sender]] = {}
        self._voids = Counter[tuple[str, str]]()
        self._syntax = SyntaxCheck(tasks)

    async def submit(self, job: Job) -> Placed | None:
        """None means that the job will never run. Either way, it has been reported."""
        return self._report(job, await self._place(job))

    async def resume(self, job: Job, known: KnownJob) -> Placed | None:
        """The same, for a job that an earlier scheduler may have sent."""
        job.rung = job.suspect = True
        route = await self._recall(job, known)
        if route is None:
            return await self.submit(job)
        if known.accepted and route.runner and known.runner_id:
            job.host = route.host
            return Placed(route, known.runner_id)
        job.started = known.started_at is not None
        outcome = await self._settle(job, route, "the scheduler stopped during the submission")
        if isinstance(outcome, Refused) and job.started:
            job.withdraw_remarks()
            job.emit(Lost(job.id, "lost", FILES_GONE))
            return None
        if isinstance(outcome, Placed) and known.accepted:
            job.withdraw_remarks()
            return outcome
        return self._report(job, outcome)

    def _report(self, job: Job, outcome: Placed | Refused | Voided) -> Placed | None:
        job.withdraw_remarks()
        if not isinstance(outcome, Voided):
            self._voids.pop(job.id[:2], None)
        if not isinstance(outcome, Placed):
            job.emit(outcome)
            return None
        job.accepted = True
        platform, host = outcome.route.platform, outcome.route.host
        job.emit(Accepted(job.id, platform.name, host.name, platform.job_runner, outcome.runner_id))
        return outcome

    async def _place(self, job: Job) -> Placed | Refused | Voided:
        name, problems = job.spec.platform, []
        routed = False
        if fault := await self._syntax.fault(job.spec):
            return Refused(job.id, fault)
        try:
            if COMMAND.search(name) and not job.spec.grant:
                name = await job.unless_doomed(self._router.evaluate(name))
            for route in self._router.routes(job.spec, name):
                name = route.platform.name
                if problem := await self._prepare(job, route.host):
                    problems.append(problem)
                    continue
                if routed or not _goes_without_saying(job, route):
                    routed = True
                    await self._commit_route(job, route)
                outcome = await self._send(job, route)
                if isinstance(outcome, NotSent):
                    if job.doomed:
                        raise Doomed
                    problems.append(outcome.reason)
                elif isinstance(outcome, Unsure | Claimed):
                    reason = outcome.reason if isinstance(outcome, Unsure) else "already claimed"
                    job.emit(Uncertain(job.id, reason))
                    return await self._settle(job, route, reason)
                else:
                    return _decided(job, route, outcome)
        except RoutingError as error:
            return Refused(job.id, str(error))
        except Doomed:
            return Refused(job.id, KILLED)
        return Refused(job.id, "; ".join(problems), name)

    async def _prepare(self, job: Job, host: JobHost) -> str | None:
        if host.ready:
            return None
        try:
            await job.unless_doomed(host.prepare())
        except HostError as error:
            return str(error)
        return None

    async def _commit_route(self, job: Job, route: Route) -> None:
        job.emit(Routed(job.id, route.platform.name, route.host.name))
        await self._committed()

    async def _send(self, job: Job, route: Route) -> Outcome:
        job.host = route.host
        key = (route.host, route.platform.name)
        if key not in self._senders or self._senders[key][0].platform is not route.platform:
            self._senders[key] = route, Sender(route, self._tasks, self._workflow_id, self._name)
        return await self._senders[key][1].send(job)

    async def _recall(self, job: Job, known: KnownJob) -> Route | None:
        """Where the job may have been sent. With no route on record, that can only be here."""
        while True:
            try:
                if known.platform:
                    return self._router.route(known.platform, known.host)
                route = self._router.route("localhost", "localhost")
                evidence = await route.host.evidence(job.id)
                untouched = evidence.claim is None and evidence.owner is None
                return None if untouched else Route(route.platform, None, route.host)
            except (RoutingError, HostError) as error:
                job.report_unreachable(str(error))
                self._router.retry(None).then(job.wake)
                await job.sleep()

    async def _settle(self, job: Job, home: Route, doubt: str) -> Placed | Refused | Voided:
        job.rung = True
        blank_since: list[float] = []
        while True:
            problems = []
            for route in self._router.with_siblings(job.spec, home):
                try:
                    outcome = await self._examine(job, route, doubt, blank_since)
                except HostError as error:
                    problems.append(str(error))
                except Undecided as error:
                    job.remark("unreachable", "")
                    job.remark("runner", str(error))
                    job.answer_polls("unknown", str(error))
                    break
                else:
                    self._router.retry(route.host).reset()
                    job.host = route.host
                    return outcome
            else:
                job.report_unreachable(problems[0])
            self._router.retry(home.host).then(job.wake)
            await job.sleep()

    async def _examine(
        self, job: Job, route: Route, doubt: str, blank_since: list[float]
    ) -> Placed | Refused | Voided:
        host = route.host
        evidence = await host.evidence(job.id)
        if verdict := await self._read(job, route, evidence, doubt):
            return verdict
        refusal = None
        if job.accepted:
            refusal = Refused(job.id, FILES_GONE, route.platform.name)
        elif job.doomed:
            refusal = Refused(job.id, KILLED, route.platform.name)
        elif evidence.claim is None and evidence.owner is None:
            # The first request may yet arrive, but only one of the two can make the claim.
            await host.prepare()
            outcome = await self._send(job, route)
            if isinstance(outcome, NotSent | Unsure):
                raise Undecided(outcome.reason)
            if isinstance(outcome, Claimed):
                raise Undecided("an earlier attempt to submit it is under way")
            if not isinstance(outcome, Rejected):
                return _decided(job, route, outcome)
            refusal = Refused(job.id, outcome.reason, route.platform.name)
        elif found := await self._find(job, route, evidence):
            return found
        elif evidence.owner is None:
            await asyncio.sleep(CLAIM_SECONDS)
            if verdict := await self._read(job, route, await host.evidence(job.id), doubt):
                return verdict
        evidence = await host.void(job.id)
        if refusal and evidence.owner in (None, "void") and (evidence.void or not evidence.claim):
            return refusal
        if verdict := await self._read(job, route, evidence, doubt):
            return verdict
        if evidence.owner is None:
            raise Undecided(f"cannot write in its folder on {host.name}")
        blank_since.append(asyncio.get_running_loop().time())
        # One that has started had signed, so a power cut has emptied the file.
        if blank_since[-1] - blank_since[0] < OWNER_SECONDS and not job.started:
            raise Undecided("it has begun to start, and has not yet said where")
        return Refused(job.id, "it died as it started", route.platform.name)

    async def _read(
        self, job: Job, route: Route, evidence: Evidence, doubt: str
    ) -> Placed | Refused | Voided | None:
        """What the job's files prove by themselves."""
        runner = route.runner
        if evidence.void:
            return self._voided(job, route, doubt)
        if runner is None:
            return _decided(job, route, evidence.process) if evidence.process else None
        if evidence.owners_id:
            return Placed(route, evidence.owners_id)
        _, index = _place_in_array(job, evidence)
        reply = read_reply(evidence.receipt or "")
        match or_unknown(lambda: runner.read_submit(reply)) if reply else None:
            case Submitted(runner_id):
                return _element(route, runner_id, index)
            case Rejected(reason) if index is None:
                return Refused(job.id, reason, route.platform.name)
        return None

    async def _find(self, job: Job, route: Route, evidence: Evidence) -> Placed | None:
        runner = route.runner
        if runner is None:
            return None
        first, index = _place_in_array(job, evidence)
        named = Submission(job.spec, self._name(first), f"{route.host.run_dir}/log/job/{first}")
        reply = await route.host.execute(route.platform, runner.find_command(named))
        match or_unknown(lambda: runner.read_find(named, reply)):
            case Submitted(runner_id):
                return _element(route, runner_id, index)
            case Unknown(reason):
                raise Undecided(f"cannot tell whether it was submitted: {reason}")
        return None

    def _voided(self, job: Job, route: Route, doubt: str) -> Refused | Voided:
        if job.doomed:
            return Refused(job.id, KILLED, route.platform.name)
        self._voids[job.id[:2]] += 1
        if self._voids[job.id[:2]] >= MOST_VOIDS_IN_A_ROW:
            reason = f"{MOST_VOIDS_IN_A_ROW} submissions in a row came to nothing: {doubt}"
            return Refused(job.id, reason, route.platform.name)
        return Voided(job.id)

    def _name(self, job: JobId) -> str:
        return job_name(self._workflow_id, job, self._run_key)


def _goes_without_saying(job: Job, route: Route) -> bool:
    """A restart looks on its own machine anyway, which spares most jobs a commit."""
    here = route.platform.name == route.host.name == "localhost"
    return here and route.runner is None and job.spec.platform == "localhost"


def _decided(job: Job, route: Route, outcome: Process | Submitted | Rejected) -> Placed | Refused:
    if isinstance(outcome, Process):
        return Placed(route, str(outcome.pid), outcome)
    if isinstance(outcome, Submitted):
        return Placed(route, outcome.runner_id)
    return Refused(job.id, outcome.reason, route.platform.name)


def _place_in_array(job: Job, evidence: Evidence) -> tuple[JobId, int | None]:
    """An element's claim names the array's first job, and gives its own index."""
    try:
        first, index = (evidence.claim or "").split()
        return JobId.parse(first), int(index)
    except ValueError:
        return job.id, None


def _element(route: Route, runner_id: str, index: int | None) -> Placed:
    if index is not None and isinstance(route.runner, ArrayRunner):
        runner_id = route.runner.element_id(runner_id, index)
    return Placed(route, runner_id)
