"""The design's promises, judged from what hosts did and what was committed, never from the pool."""

import json
import re
from collections import Counter, defaultdict
from copy import copy

from platforms.model import JobId
from workflow.base.commands import Kill, SendMessage
from workflow.base.states import ACTIVE_STATES
from workflow.pool.model import messages

JOB_EVENTS = ("alloc", "prepare", "submit", "prolog-start", "prolog-finish", "start", "output")
JOB_EVENTS += ("finish", "epilog-start", "epilog-finish", "free", "clean")
RANKS = {name: rank for rank, name in enumerate(JOB_EVENTS)}
NEEDS = {"submit": "prepare", "start": "submit", "finish": "prepare", "clean": "finish"}
NEEDS |= {"output": "start", "free": "alloc"}
CLAIM = re.compile(
    r"(?P<cycle>\w+)/(?P<task>\w+): (?P<triggered>triggered as )?job (?P<submit>\d+)($| was killed)"
)


class Violation(AssertionError):
    def __init__(self, promise, problem):
        super().__init__(f"{promise}: {problem}")
        self.promise = promise


def require(condition, promise, problem):
    if not condition:
        raise Violation(promise, problem)


def _allocated_cores(wrapper):
    grant = wrapper.folder.spec.grant
    shares = grant.shares if grant and grant.allocation else ()
    return {(share.address, core) for share in shares for core in share.cores}


class Log:
    """What has been committed, and so goes back with a backup."""

    def __init__(self):
        # By job: its latest row, and its events.
        self.rows = {}
        self.events = defaultdict(tuple)
        self.exceptions = defaultdict(frozenset)
        self.notes = Counter()
        self.latest_submit = Counter()
        self.seq, self.time = 0, 0.0

    def copy(self):
        other = Log()
        vars(other).update({name: copy(value) for name, value in vars(self).items()})
        return other


class Promises:
    def __init__(self):
        self.log = Log()
        # The jobs that were under way at some time after a backup that the run has gone back to.
        self.forgotten = set()
        # By job, each start of its script.
        self._scripts = defaultdict(list)
        self._submitted, self._abandoned = set(), set()
        self._commands, self._unanswered, self._logged_requests = {}, set(), set()
        self._tasks = {}

    @property
    def rows(self):
        return self.log.rows

    def run_goes_back(self, log):
        self.forgotten.update(job for job, row in self.rows.items() if row != log.rows.get(job))
        self._submitted.intersection_update(log.rows)
        self.log = log

    def scheduler_starts(self, pool):
        self._unanswered.clear()
        self._tasks = {task.id: task for task in pool.tasks()}

    def scheduler_stops(self, ending):
        lost = sorted(self._unanswered & self._logged_requests)
        require(not lost, "one reply", f"the run ended without answering {lost}")
        require(ending.kind != "aborted", "finishes", ending.reason)

    def request_is_sent(self, request):
        self._commands[request.id] = request.command
        self._unanswered.add(request.id)

    def host_is_sent(self, job, platform, host):
        row = self.rows.get(job)
        require(row, "commit, then act", f"{job} was sent before it was stored")
        known = (row.platform or "localhost") == platform.name
        require(known, "commit, then act", f"{job} went to {host}, and its row says {row.platform}")

    def script_starts(self, wrapper, restarts):
        job, earlier = wrapper.folder.job, self._scripts[wrapper.folder.job]
        requeued = restarts and all(each.folder is wrapper.folder for each in earlier)
        require(not earlier or requeued, "at most once", f"the script of {job} started again")
        state = self.rows[job].state if job in self.rows else None
        expected = state in ACTIVE_STATES or self._was_abandoned(job) or self._is_unknown(job)
        require(expected, "at most once", f"{job} started after it was recorded as {state}")
        earlier.append(wrapper)
        for other, scripts in self._scripts.items():
            if other[:2] == job[:2] and other != job and self._abandoned.isdisjoint((job, other)):
                require(not scripts[-1].live, "one live job", f"{job} starts beside {other}")
            if scripts[-1].busy and other != job and self._abandoned.isdisjoint((job, other)):
                shared = _allocated_cores(wrapper) & _allocated_cores(scripts[-1])
                require(not shared, "no double booking", f"{job} and {other} share {shared}")

    def grant_ends(self, grant):
        """By its cores, since a run that has gone back to a backup uses its tickets again."""
        cores = set(grant.shares[0].cores)
        for job, scripts in self._scripts.items():
            folder = scripts[-1].folder
            held = folder.spec.grant
            if held and not held.allocation and not cores.isdisjoint(held.shares[0].cores):
                if self._was_abandoned(job):
                    continue
                busy = scripts[-1].busy or "running" in folder.hooks.values()
                require(not busy, "no double booking", f"{job} still uses the cores that are freed")

    def effect_starts(self, effect):
        if isinstance(effect, messages.Submit):
            job = effect.spec.job
            require(job in self.rows, "commit, then act", f"{job} is submitted and not stored")
            require(job not in self._submitted, "submit numbers", f"{job} is submitted twice")
            self._submitted.add(job)
        elif isinstance(effect, messages.Reply):
            request = effect.request
            require(request in self._unanswered, "one reply", f"{request} is answered twice")
            logged = request in self._logged_requests
            require(logged, "commit, then act", f"{request} is answered and not stored")
            self._unanswered.remove(request)
            self._judge_reply(effect)

    def step_is_committed(self, pool, changes):
        self._abandoned.update(filter(None, map(self._abandoned_by, changes.events)))
        for row in changes.jobs:
            self._take_job(JobId(row.cycle, row.name, row.submit), row)
        for row in changes.tasks:
            latest = self.log.latest_submit[row.cycle, row.name]
            problem = f"{row.cycle}/{row.name} is at {row.submit}, and its last job is {latest}"
            require(row.submit == latest, "submit numbers", problem)
        for event in changes.events:
            self._take_event(event)
        spawned = {event.task for event in changes.events if event.name == "spawn"}
        before, self._tasks = self._tasks, {task.id: task for task in pool.tasks()}
        for name, task in self._tasks.items():
            if before.get(name) is not task:
                require(str(name) in spawned, "one object", f"{name} is a copy")

    def list_written(self, row):
        scripts = self._scripts.get(JobId(row.cycle, row.name, row.submit))
        return scripts[-1].items if scripts else None

    def hung_and_never_killed(self):
        """A kill that is on record must be carried out without being asked for again."""
        return [
            job
            for job, scripts in self._scripts.items()
            if scripts[-1].alive and scripts[-1].hangs and not self._was_killed(job)
        ]

    def hung_and_unknown(self):
        """No command can name a job that a backup has forgotten."""
        hung = (each[-1] for job, each in self._scripts.items() if self._is_unknown(job))
        return [wrapper for wrapper in hung if wrapper.alive and wrapper.hangs]

    def run_is_over(self):
        for job, row in self.rows.items():
            require(not row.open, "nothing forgotten", f"{job} is left {row.state}")
            require(self.log.events[job][-1] == "clean", "event order", f"{job} has no clean")
            scripts = (
                ()
                if self._was_abandoned(job) or self._is_unknown(job)
                else self._scripts.get(job, ())
            )
            lost = any(script.folder.was_lost for script in scripts)
            logged = lost or len(scripts) < 2 or "requeue" in self.log.exceptions[job]
            require(logged, "at most once", f"the requeue of {job} is not logged")
            for note in (note for script in scripts for note in script.notes):
                count = self.log.notes[job, note]
                problem = f"{job}: {note} is logged {count} times"
                require(count == 1 or (lost and not count), "nothing forgotten", problem)

    def _abandoned_by(self, event):
        command = self._commands.get(event.request)
        told = event.name == "exception" and "may still have been running" in event.context
        if told and isinstance(command, Kill) and command.abandon:
            return JobId(*event.task.split("/"), event.submit)
        return None

    def _judge_reply(self, reply):
        for note in reply.notes:
            if found := CLAIM.match(note):
                job = JobId(found["cycle"], found["task"], int(found["submit"]))
                row = self.rows.get(job)
                if found["triggered"]:
                    true = row and row.request == reply.request
                else:
                    true = row and row.state in ("failed", "submit-failed")
                require(true, "truthful reply", f'"{note}", and its row is {row}')

    def _was_killed(self, job):
        return not self.log.exceptions[job].isdisjoint(("cancel", "evicted"))

    def _lacked_its_list(self, script, row):
        """An eviction is given as the cause, in place of a list that is bad or has yet to show."""
        evicted = row.cause == "evicted" and row.exit_code == 0 and script.folder.spec.makes_lists
        return row.cause == "items" or evicted

    def _was_abandoned(self, job):
        """Only a person may close a job that could still be running."""
        return job in self._abandoned

    def _is_unknown(self, job):
        """After going back, the run may never ask for a job again, or ask for it in skip mode."""
        return job in self.forgotten and not (job in self.rows and self.rows[job].mode == "live")

    def _take_job(self, job, row):
        before, self.rows[job] = self.rows.get(job), row
        if before is None:
            self.log.latest_submit[job[:2]] += 1
            expected = self.log.latest_submit[job[:2]]
            require(job.submit == expected, "submit numbers", f"{job} comes in place of {expected}")
        elif before.state not in ACTIVE_STATES:
            require(row.state == before.state, "outcome", f"{job} was {before.state}: {row.state}")
            require(row.open <= before.open, "outcome", f"{job} is open again")
        if row.state not in ACTIVE_STATES and row.mode == "live" and not self._was_abandoned(job):
            self._judge_outcome(job, row)

    def _judge_outcome(self, job, row):
        script = (self._scripts.get(job) or [None])[-1]
        closed = f"{job} is {row.state}, and runs on"
        require(not (script and script.live), "one live job", closed)
        if script is None:
            truth = "submit-failed"
        elif script.folder.was_lost and (script.end_is_erased or script.exit_code is None):
            succeeded = script.exit_code == 0
            require(succeeded or row.state != "succeeded", "outcome", f"{job} did not succeed")
            return
        elif script.exit_code == 0 and script.folder.hidden and self._was_killed(job):
            # It ended well just before the kill, where nobody can see that yet.
            return
        elif script.exit_code == 0 and self._lacked_its_list(script, row):
            # A kill, or the loss of the folder, ends the wait for a list that has yet to show.
            excused = script.items is None or self._was_killed(job) or script.folder.was_lost
            truth = "failed" if excused else "succeeded"
        elif any(each.said_failed for each in self._scripts[job]) and row.cause == "message":
            truth = "failed"
        else:
            truth = "succeeded" if script.exit_code == 0 else "failed"
        if row.state != truth and not (row.cause == "cancel" and truth == "succeeded"):
            # A job records its end if it is killed, or loses its folder, before its script starts.
            early = script is None and row.state == "failed" and row.exit_code in (1, 143)
            require(early, "outcome", f"{job} is recorded as {row.state}, and it {truth}")

    def _take_event(self, event):
        self.log.seq += 1
        require(event.seq == self.log.seq, "event order", f"{event.seq} follows {self.log.seq - 1}")
        if event.timestamp < self.log.time:
            raise Violation("event order", f"{event} goes back in time")
        name, self.log.time = event.name, event.timestamp
        if name == "request" and not event.task:
            fresh = event.request not in self._logged_requests
            require(fresh, "one reply", f"{event.request} is carried out twice")
            self._logged_requests.add(event.request)
        if not event.submit:
            return
        job = JobId(*event.task.split("/"), event.submit)
        if name == "exception":
            self.log.exceptions[job] |= {json.loads(event.context)["type"]}
        elif name == "message":
            self.log.notes[job, json.loads(event.context)["message"]] += 1
        elif name == "output" and isinstance(self._commands.get(event.request), SendMessage):
            return
        elif name.startswith("prolog") and "finish" in self.log.events[job]:
            problem = f"{job} has {name} after its script has run"
            require(job not in self._scripts, "event order", problem)
        elif name in RANKS:
            self._check_order(job, name)

    def _check_order(self, job, name):
        past = self.log.events[job]
        last = past[-1] if past else None
        again = name == "output" or (name == "start" and "requeue" in self.log.exceptions[job])
        ordered = not last or RANKS[last] < RANKS[name] or (again and last in ("start", "output"))
        prepared = name not in NEEDS or NEEDS[name] in past
        require(ordered and prepared, "event order", f"{job} has {name} after {past}")
        self.log.events[job] += (name,)
