"""Asking the ledger for resources. A task does so in `waiting`, holding a slot in its queue.

Any answer of the ledger may cross a cancel, or come twice.
"""

from collections.abc import Iterable
from dataclasses import replace

from platforms.model import Alloc, Blocked, CancelRequest, JobId, Platform, PlatformGroup, Resources
from workflow.base.contexts import Severity
from workflow.base.events import ExceptionType
from workflow.base.states import RunMode
from workflow.definition.runtime.resources import resources_of, time_limit_on
from workflow.definition.settings.runtime import TaskSettings
from workflow.definition.site import Site
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.graph import Graph
from workflow.pool.model.journal import Journal
from workflow.pool.model.messages import Allocate, RunContext
from workflow.pool.model.task import LedgerReason, Task
from workflow.pool.run.broadcasts import Broadcasts


class Grants(StoredFields):
    last_ticket: int = stored(0)

    def __init__(
        self, journal: Journal, context: RunContext, graph: Graph, broadcasts: Broadcasts
    ) -> None:
        super().__init__(journal)
        self._context = context
        self._graph = graph
        self._broadcasts = broadcasts
        # By ticket. Requests are not stored: after a restart each task asks again.
        self.requesting: dict[str, Task] = {}
        # Those that went to the run's allocations, and not to the ledger.
        self._for_allocations: set[str] = set()

    def ask(self, task: Task) -> bool:
        """False if the task needs no grant."""
        alloc = self._wanted(task)
        if alloc is None:
            return False
        self.last_ticket += 1
        job = JobId(task.cycle, task.name, task.submit + 1)
        task.alloc = alloc = replace(alloc, ticket=str(self.last_ticket), job=job)
        self.requesting[alloc.ticket] = task
        if self._goes_to_allocations(alloc):
            self._for_allocations.add(alloc.ticket)
        self._journal.emit(Allocate(alloc))
        return True

    def cancel(self, task: Task) -> None:
        """If the task is still ready, it goes back to its queue and asks anew."""
        if task.alloc:
            del self.requesting[task.alloc.ticket]
            self._for_allocations.discard(task.alloc.ticket)
            self._journal.emit(CancelRequest(task.alloc.ticket))
            task.alloc = task.blocked = None

    def cancel_all(self, keep_triggered: bool = False) -> None:
        for task in list(self.requesting.values()):
            if not (keep_triggered and task.manual):
                self.cancel(task)

    def cancel_outdated(self, tasks: Iterable[Task]) -> None:
        """After a reload or a broadcast, some tasks may want something else."""
        for task in list(tasks):
            if (alloc := task.alloc) and (
                self._wanted(task) != replace(alloc, ticket="")
                or self._goes_to_allocations(alloc) != (alloc.ticket in self._for_allocations)
            ):
                self.cancel(task)

    def granted(self, ticket: str) -> Task | None:
        """The task whose request this ends, if one still waits for it."""
        self._for_allocations.discard(ticket)
        if task := self.requesting.pop(ticket, None):
            task.alloc = task.blocked = task.last_blocked = None
        return task

    def blocked(self, answer: Blocked) -> None:
        task, reason = self.requesting.get(answer.ticket), LedgerReason(answer.kind, answer.text)
        if task is None or task.blocked == reason:
            return
        task.blocked = task.last_blocked = reason
        if task.can_never_fit:
            kind = ExceptionType.UNSATISFIABLE
            self._journal.exception(task.id, kind, Severity.ERROR, answer.text)

    def _goes_to_allocations(self, alloc: Alloc) -> bool:
        platform = self._graph.definition.site.platform(alloc.platform)
        return isinstance(platform, Platform) and bool(platform.config.allocations)

    def _wanted(self, task: Task) -> Alloc | None:
        settings, mode = self._broadcasts.settings_of(task), self._context.mode
        if mode == RunMode.DUMMY or (mode == RunMode.LIVE and settings.run_mode == RunMode.SKIP):
            return None
        resources = resources_of(settings)
        platform = self._placed_platform(settings, resources)
        if platform is None:
            return None
        asked = resources or Resources()
        limit = time_limit_on(self._graph.definition.site.platform(platform), settings)
        return Alloc("", str(task.id), platform, asked, settings.priority, task.point, limit)

    def _placed_platform(self, settings: TaskSettings, resources: Resources | None) -> str | None:
        """Of a group, the first platform that Weir places and that is large enough."""
        site = self._graph.definition.site
        found = site.platform(platform_of(settings, site))
        if isinstance(found, Platform) and not (resources or _places_every_task(found)):
            return None
        members = (
            map(site.platform, found.platforms) if isinstance(found, PlatformGroup) else [found]
        )
        platforms = (each for each in members if isinstance(each, Platform))
        asking = [each for each in platforms if resources or _places_every_task(each)]
        if not asking:
            return None
        # Most runs ask for no resources, and need not load this.
        from platforms.resources.inventory import is_placed, why_never

        placed = list(filter(is_placed, asking))
        if len(placed) > 1:
            asked, capacity = resources or Resources(), self._context.capacity
            placed.sort(
                key=lambda m: why_never(m, asked, capacity, time_limit_on(m, settings)) is not None
            )
        return placed[0].name if placed else None


def _places_every_task(platform: Platform) -> bool:
    return bool(platform.config.nodes or platform.config.allocations)


def platform_of(settings: TaskSettings, site: Site) -> str:
    if settings.platform:
        return settings.platform
    host, job = settings.remote.host, settings.job
    found = site.platform_for_cylc7(host, job.batch_system, job.batch_submit_command_template)
    # A host that no platform has is refused by name when the job is submitted.
    return found or host or f"(one with the job runner {job.batch_system})"
