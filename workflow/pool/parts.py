"""The pool's parts, and how they are wired together. Each is given only parts made before it."""

from workflow.definition.model import Definition
from workflow.pool.admission.expiry import Expiry
from workflow.pool.admission.grants import Grants
from workflow.pool.admission.holds import Holds
from workflow.pool.admission.queues import Queues
from workflow.pool.admission.readiness import Readiness
from workflow.pool.admission.retries import Retries
from workflow.pool.admission.xtrigger_failures import XtriggerFailures
from workflow.pool.admission.xtriggers import Xtriggers
from workflow.pool.deadlines.reach import Reach
from workflow.pool.deadlines.schedule import Schedule
from workflow.pool.deadlines.verdicts import Verdicts
from workflow.pool.deadlines.watch import Deadlines
from workflow.pool.ending import Supervisor
from workflow.pool.graph.additions import Additions
from workflow.pool.graph.borrowing import Borrowing
from workflow.pool.graph.drops import Drops
from workflow.pool.graph.fan_out import FanOut
from workflow.pool.graph.gates import Gates
from workflow.pool.graph.item_targets import ItemTargets
from workflow.pool.graph.lifecycle import TaskLifecycle
from workflow.pool.graph.matching import Matcher
from workflow.pool.graph.members import Members
from workflow.pool.graph.outputs import Outputs
from workflow.pool.graph.parents import Parents
from workflow.pool.graph.runahead import Runahead
from workflow.pool.graph.spawning import Spawner
from workflow.pool.graph.walks import Walks
from workflow.pool.graph.withdrawals import Withdrawals
from workflow.pool.housekeeping import Housekeeping
from workflow.pool.jobs.kill import Killer
from workflow.pool.jobs.launch import Launcher
from workflow.pool.jobs.ledger import LedgerAnswers
from workflow.pool.jobs.lifecycle import JobLifecycle
from workflow.pool.jobs.messages import JobMessages
from workflow.pool.jobs.reachability import Reachability
from workflow.pool.jobs.reports import Reports
from workflow.pool.jobs.withholding import Withholding
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.journal import Journal
from workflow.pool.model.messages import RunContext
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.model.rows import Archive
from workflow.pool.model.timers import Timers
from workflow.pool.run.broadcasts import Broadcasts
from workflow.pool.run.concerns import Concerns
from workflow.pool.run.flows import FlowNumbers
from workflow.pool.run.notices import Notices
from workflow.pool.run.status import RunStatus
from workflow.pool.settle import Settler


class Parts:
    """It has no state of its own. Only start-up, commands and queries are given all of it."""

    # An estimate has others in their place.
    launcher_type = Launcher
    notices_type = Notices
    task_lifecycle_type = TaskLifecycle

    def __init__(
        self, journal: Journal, definition: Definition, context: RunContext, archive: Archive
    ) -> None:
        # model/
        self.journal, self.context = journal, context
        self.timers = timers = Timers()
        self.history = history = History(journal, archive, definition.cycling)
        self.graph = graph = Graph(journal, history, definition)
        self.jobs = jobs = OpenJobs(journal, history)

        # run/
        self.status = status = RunStatus(journal, graph, timers)
        self.flows = FlowNumbers(journal, history)
        self.broadcasts = broadcasts = Broadcasts(journal)
        self.concerns = concerns = Concerns(journal)
        self.notices = notices = self.notices_type(journal, context, graph, broadcasts, concerns)

        # admission/
        self.holds = holds = Holds(journal, history)
        self.retries = retries = Retries(journal, graph, timers, broadcasts, notices)
        expiry = Expiry(graph, timers)
        failures = XtriggerFailures(journal, concerns, notices)
        xtriggers = Xtriggers(
            journal, context, graph, history, timers, status, broadcasts, failures
        )
        self.xtriggers = xtriggers
        self.queues = queues = Queues(definition.queues)
        self.grants = grants = Grants(journal, context, graph, broadcasts)
        self.readiness = readiness = Readiness(journal, jobs, broadcasts, queues, grants)

        # graph/
        self.matcher = Matcher(graph, history)
        self.additions = Additions(journal)
        self.gates = gates = Gates(graph, history)
        self.parents = parents = Parents(graph, gates)
        runahead = Runahead(journal, graph, history, status, broadcasts, xtriggers, gates)
        self.runahead = runahead
        self.walks = walks = Walks(journal, graph, history, ItemTargets(graph, history, gates))
        self.borrowing = borrowing = Borrowing(graph, history, gates)
        self.outputs = outputs = Outputs(journal, graph, history, gates, walks, borrowing)
        self.members = members = Members(
            journal, graph, history, jobs, holds, retries, expiry, xtriggers, gates, runahead
        )
        self.task_lifecycle = tasks = self.task_lifecycle_type(
            journal, context, graph, timers, jobs, status, notices, holds, retries, outputs, members
        )
        self.spawner = Spawner(graph, history, xtriggers, parents, walks, outputs, members, tasks)
        self.withdrawals = Withdrawals(journal, history, holds, gates, parents, members)
        drops = Drops(journal, graph, history, holds, gates, walks, members)
        self.fan_out = fan_out = FanOut(
            journal, graph, history, holds, gates, parents, walks, borrowing, members, drops
        )

        # jobs/
        lifecycle = JobLifecycle(journal, graph, timers, jobs, broadcasts, notices, tasks, fan_out)
        self.job_lifecycle = lifecycle
        self.messages = messages = JobMessages(journal, jobs, notices, outputs, lifecycle)
        self.reports = Reports(journal, context, graph, jobs, lifecycle, messages)
        self.reachability = Reachability(journal, jobs, concerns, notices)
        self.withholding = Withholding(journal, jobs, status)
        self.killer = Killer(journal, lifecycle, self.reachability)
        self.launcher = launcher = self.launcher_type(
            journal, context, graph, timers, jobs, status, broadcasts, concerns, notices,
            queues, grants, outputs, tasks, fan_out, lifecycle, messages,
        )  # fmt: skip
        self.ledger = LedgerAnswers(journal, jobs, status, queues, grants, self.killer, launcher)

        # deadlines/
        self.schedule = schedule = Schedule(graph, status, broadcasts)
        self.reach = reach = Reach(
            journal, graph, history, status, self.flows, gates, parents, walks
        )
        self.verdicts = verdicts = Verdicts(journal, graph, history, timers, status, notices)
        self.deadlines = Deadlines(
            journal, graph, history, timers, runahead, walks, schedule, reach, verdicts
        )

        self.settler = Settler(
            journal, timers, xtriggers, readiness, gates, runahead,
            tasks, self.spawner, fan_out, drops, self.withdrawals, launcher, self.ledger,
        )  # fmt: skip
        self.supervisor = Supervisor(
            journal, graph, history, timers, jobs, status, notices, grants, readiness, parents,
            self.withholding,
        )  # fmt: skip
        self.housekeeping = Housekeeping(
            journal, graph, history, jobs, notices, holds, runahead, walks
        )

    @property
    def is_spreading(self) -> bool:
        """Whether a change to the history has yet to reach all of its tasks."""
        taking_away = self.graph.lists.dropping or self.withdrawals.withdrawing
        return bool(self.walks or self.gates.unwoken or taking_away)
