"""Drive the pure pool by hand. Its invariants are checked after every step."""

import json
import textwrap

from platforms.model import Accepted, Exited, JobId, ListFile, Message, Started
from workflow.definition.build import definition_from_text
from workflow.definition.options import LoadOptions
from workflow.definition.site import site_from_text
from workflow.pool import invariants
from workflow.pool.model.messages import Reload, Reply, Request, RunContext, StartOptions, Submit
from workflow.pool.model.rows import FactRow, Stored
from workflow.pool.pool import Pool


def define(text, site=""):
    """Tasks need no `[runtime]` section."""
    text = "[scheduler]\nallow implicit tasks = True\n" + textwrap.dedent(text)
    return definition_from_text(text, LoadOptions(), site_from_text(textwrap.dedent(site)))


def graph(lines, runtime="", scheduling=""):
    """The text of a workflow that runs once."""
    return f'[scheduling]\n{scheduling}\n[[graph]]\nR1 = """\n{lines}\n"""\n[runtime]\n{runtime}'


def cycling(lines, runtime="", scheduling="", final=3):
    """The text of a workflow that runs at 1, 2 and so on."""
    settings = f"cycling mode = integer\nfinal cycle point = {final}\n{scheduling}"
    return graph(lines, runtime, settings).replace("R1 =", "P1 =", 1)


def listed(text, source="a", settings=""):
    """The workflow, with a parameter `p` whose values that task lists."""
    return f"{text}\n[task parameters]\n[[p]]\nfrom = {source}\n{settings}\n"


class Memory:
    """The store, as dictionaries."""

    def __init__(self):
        self.tasks, self.jobs, self.facts, self.events = {}, {}, {}, []
        self.lists = {}
        self.rows_written = 0
        # Dropped rows stay for tests to judge by, and are hidden from the pool.
        self.dropped_tasks = self.dropped_jobs = frozenset()

    def commit(self, changes):
        for row in changes.tasks:
            before = self.tasks.setdefault(row.point, {}).get(row.name)
            assert before is None or row.submit >= before.submit, "submit numbers only go up"
            self.tasks[row.point][row.name] = row
        self.jobs.update({(row.point, row.name, row.submit): row for row in changes.jobs})
        self.facts.update({(row.kind, row.key): row.value for row in changes.facts})
        self.lists.update({row[:3]: row for row in changes.lists})
        for event in changes.events:
            self.events.append(event)
            assert event.seq == len(self.events)
        self.rows_written += sum(map(len, (changes.tasks, changes.jobs, changes.events)))
        if drop := changes.drop:
            self.lists = {
                key: row
                for key, row in self.lists.items()
                if row.point >= drop.before or row.point in drop.kept
            }
            self.dropped_jobs |= {key for key in self.jobs if key[0] < drop.before}
            self.dropped_tasks |= {
                (point, name)
                for point, rows in self.tasks.items()
                for name in rows
                if point < drop.before and name not in drop.kept.get(point, ())
            }

    def stored(self):
        tasks = [row for rows in self.tasks.values() for row in rows.values() if row.in_pool]
        jobs = [row for row in self.jobs.values() if row.open]
        facts = [FactRow(*key, value) for key, value in self.facts.items() if value is not None]
        return Stored(tasks, jobs, facts, len(self.events))

    def tasks_at(self, point):
        rows = self.tasks.get(point, {}).values()
        return [row for row in rows if row[:2] not in self.dropped_tasks]

    def lists_at(self, point):
        return [row for row in self.lists.values() if row.point == point]

    def points_from(self, first):
        return [point for point in self.tasks if point >= first]

    def job(self, point, name, submit):
        key = (point, name, submit)
        return None if key in self.dropped_jobs else self.jobs.get(key)


class Bench:
    """A started pool. Jobs are named by task, as in `1/a`, which means its latest, or in full."""

    def __init__(self, text, site="", options=None, now=1000.0, **context):
        self.site, self.now = site, now
        self.context = RunContext("flow", "flow", "/runs/flow", "uuid", "me", "here", **context)
        self.store = Memory()
        # Everything so far, and the specs of jobs by ID.
        self.effects, self.specs = [], {}
        self._lines, self._requests = {}, 0
        self.pool = Pool(define(text, site), self.context, self.store)
        self._take(self.pool.start(options or StartOptions(), self.now))

    def step(self, *stimuli):
        """Returns the effects of this step, and of those that finish the work that it leaves."""
        return self._take(self.pool.handle(stimuli, self.now))

    def wait(self, seconds):
        end = self.now + seconds
        effects = []
        while (deadline := self.pool.next_deadline) is not None and deadline <= end:
            self.now = max(self.now, deadline)
            effects += self.step()
        self.now = end
        return effects

    def restart(self, edited=None, options=None):
        """As after SIGKILL. Returns the effects of the first step."""
        self.pool = Pool(self.pool.definition, self.context, self.store, self.store.stored())
        new = edited and define(edited, self.site)
        return self._take(self.pool.start(options or StartOptions(), self.now, new))

    def request(self, command):
        self._requests += 1
        return Request(f"r{self._requests}", command, "me")

    def ask(self, command):
        """The reply, or None if it has to wait for a host."""
        request = self.request(command)
        self.step(request)
        return self.reply_to(request.id)

    def reply_to(self, request_id):
        return next((e for e in self.of_kind(Reply) if e.request == request_id), None)

    def reload(self, text, **options):
        return self.ask(Reload(define(text, self.site), **options))

    def job(self, name):
        if name.count("/") == 2:
            return JobId.parse(name)
        return max(job for job in self.specs if f"{job.cycle}/{job.task}" == name)

    def accept(self, name):
        return self.step(Accepted(self.job(name), "localhost", "localhost", "background", "42"))

    def start(self, name):
        return self.step(Started(self.job(name), self._next_line(name), self.now))

    def say(self, name, text, severity="INFO"):
        return self.step(Message(self.job(name), self._next_line(name), self.now, severity, text))

    def succeed(self, *names):
        return self.step(*(Exited(self.job(n), self._next_line(n), self.now, 0) for n in names))

    def produce(self, name, **lists):
        """The job succeeds, having written these lists: bytes, or the keys with spaces between."""
        files = tuple(
            ListFile(each, data if isinstance(data, bytes) else data.replace(" ", "\n").encode())
            for each, data in lists.items()
        )
        return self.step(Exited(self.job(name), self._next_line(name), self.now, 0, lists=files))

    def fail(self, name, code=1, cause="ERR"):
        return self.step(Exited(self.job(name), self._next_line(name), self.now, code, cause))

    def finish(self):
        """Let every job succeed until none is live."""
        while self.live and not self.pool.ending:
            self.succeed(*self.live)

    def task(self, name):
        """The Task in the pool, or None."""
        return next((task for task in self.pool.tasks() if str(task.id) == name), None)

    @property
    def states(self):
        return {str(task.id): task.state for task in self.pool.tasks()}

    @property
    def live(self):
        return sorted(str(job.id) for job in self.pool.jobs() if job.live)

    @property
    def ran(self):
        """Every job so far, in any mode."""
        return sorted(str(JobId(r.cycle, r.name, r.submit)) for r in self.store.jobs.values())

    def events(self, task=None):
        return [event.name for event in self.store.events if event.task == task]

    def contexts(self, name, task=None):
        events = [e for e in self.store.events if e.name == name and task in (None, e.task)]
        return [json.loads(event.context or "{}") for event in events]

    def of_kind(self, kind):
        return [effect for effect in self.effects if isinstance(effect, kind)]

    def _next_line(self, name):
        job = self.job(name)
        self._lines[job] = self._lines.get(job, 0) + 1
        return self._lines[job]

    def _take(self, step):
        effects = []
        while True:
            self.store.commit(step.changes)
            invariants.check(self.pool)
            effects += step.effects
            if self.pool.next_deadline != 0.0:
                break
            step = self.pool.handle((), self.now)
        for effect in effects:
            if isinstance(effect, Submit):
                assert effect.spec.job not in self.specs, "a job is submitted once"
                self.specs[effect.spec.job] = effect.spec
        self.effects += effects
        return effects
