"""Housekeeping: the real pool says what is due, and the real plan what becomes of each cycle.

As in the scheduler, a backup comes first, and the hosts act on it some time later.
"""

import json
from collections import Counter

from platforms.hosts.pruning import Entry
from tests.simulation.promises import require
from workflow.housekeeping.plan import Plan
from workflow.pool.model.messages import DropHistory
from workflow.pool.model.rows import Due


class Housekeeper:
    def __init__(self, world):
        self._world = world
        self.done = Counter()
        # Whether a flow that a command began has led to before the pruned-to point.
        self.has_cut_a_flow_short = False

    def keep_house(self):
        world = self._world
        world.loop.call_later(world.chance.uniform(0.2, 3), self.keep_house)
        if backup := self.take_backup():
            due = _due(backup)
            if due.history is not None and due.history != _fact(backup, "dropped_before"):
                world.scheduler.inbox.put(DropHistory(due.history))
            self._sweep_soon(Plan(world.definition, due), backup)

    def prune_by_request(self, before, also):
        if backup := self.take_backup():
            self._sweep_soon(Plan.by_request(self._world.definition, before, also), backup)

    def take_backup(self):
        return self._world.checked_backup()

    def check(self, changes):
        self.done["history is dropped"] += changes.drop is not None
        for event in changes.events:
            if event.name == "exception" and json.loads(event.context)["type"] == "pruned":
                require(not self._world.gentle_at_first, "nothing skipped", event.context)
                self.has_cut_a_flow_short = True

    def _sweep_soon(self, plan, backup):
        """A host may go on after its scheduler has died."""
        world = self._world
        for name in world.disks:
            world.loop.call_later(world.chance.choice((0, 0.5, 8)), self._sweep, plan, backup, name)

    def _sweep(self, plan, backup, name):
        folders = [folder for folder in self._world.disks[name].values() if folder.directory]
        cycles = sorted({folder.job.cycle for folder in folders})
        chores = plan.chores([Entry(cycle, cycle, False) for cycle in cycles], [])
        whole = {entry.cycle for entry in chores.old_logs}
        closed = {job for chore in chores.by_cycle for job in closed_jobs(backup, chore.point)}
        for folder in folders:
            if folder.job.cycle in whole or folder.job in closed:
                self._prune(folder, name)

    def _prune(self, folder, name):
        world, job = self._world, folder.job
        world.trace("prune", f"{job} on {name}")
        row = world.promises.rows.get(job)
        require(not (row and row.open), "housekeeping", f"{job} is open, and its folder is pruned")
        self.done["folder is pruned"] += 1
        folder.prune()


def closed_jobs(backup, point):
    """Stands in for the query of that name."""
    jobs = [row for row in backup.jobs.values() if row.point == point]
    busy = any(row.in_pool for row in backup.tasks_at(point)) or any(row.open for row in jobs)
    return [] if busy else [(row.cycle, row.name, row.submit) for row in jobs]


def _fact(backup, key):
    return json.loads(backup.facts.get(("run", key)) or "null")


def _due(backup):
    return Due(*(_fact(backup, key) for key in ("job_logs_before", "work_before", "pruned_to")))
