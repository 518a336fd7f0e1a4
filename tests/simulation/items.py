"""The rules of items, judged from what jobs wrote and what was committed, with no code of Weir's.

Which items run is judged only while commands do no more to them than give them another list.
"""

import json

from tests.simulation.item_graphs import FIRST, GATHER, PRODUCER, SECOND
from tests.simulation.promises import require
from workflow.base.commands import Set

MADE_UP = "item1\nitem2\nitem3\n"


class Items:
    def __init__(self, world, budget):
        self._world, self._budget = world, budget
        self._given = set()
        # By point, name and submit number: the value that each item's job was given.
        self._values = {}
        self._due_to_retry = set()

    def request_is_sent(self, command):
        if isinstance(command, Set):
            self._given.update(text for _, text in command.items)

    def step_is_committed(self, changes):
        """The archive has the step by now."""
        if not self._world.workflow.items:
            return
        is_asked = any(event.name in ("request", "startup") for event in changes.events)
        self._check_lists(changes, is_asked)
        if not is_asked:
            spawned = sum(e.name == "spawn" and "_" in e.task for e in changes.events)
            require(spawned <= self._budget, "items", f"{spawned} items spawn in one step")
        retries = self._retries_in(changes.events)
        for job in changes.jobs:
            spec = json.loads(job.detail or "{}").get("spec")
            if spec and job.state == "preparing" and job.mode == "live":
                self._values[job.point, job.name, job.submit] = spec["variables"].get("WEIR_ITEM_p")
                is_new = any(e.name == "prepare" and e.task == _id(job) for e in changes.events)
                if is_new and self._world.gentle and not is_asked:
                    self._check_start(job, spec, is_retry=_id(job) in retries)

    def _retries_in(self, events):
        """The tasks whose jobs, prepared in this step, are retries."""
        found = set()
        for event in events:
            if event.name == "retry":
                self._due_to_retry.add(event.task)
            elif event.name in ("prepare", "spawn") and event.task in self._due_to_retry:
                self._due_to_retry.remove(event.task)
                found.update([event.task] * (event.name == "prepare"))
        return found

    def check_all_ran(self, last_label):
        """When nothing moves any more: up to that cycle, no task is left that could run."""
        points = self._points()
        labels = self._world.workflow.labels
        for point in points[: labels.index(last_label) + 1] if last_label in labels else points:
            for stem in self._world.workflow.items.stems:
                for key in self._settled_list(point) or ():
                    self._require_run(point, f"{stem}_{key}", self._needs(point, stem, key))
            self._require_run(point, GATHER, self._needs(point, GATHER, None))

    def inputs(self, row):
        """The producers and other tasks that a waiting task of this part could be waiting for."""
        stem, graph = row.name.partition("<")[0].partition("_")[0], self._world.workflow.items
        points = [row.point, *self._before(row.point) * (stem == FIRST)]
        found = {(self._origin(point), PRODUCER) for point in points}
        parent = {GATHER: graph.stems[-1], SECOND: FIRST, FIRST: FIRST}[stem]
        for point in points:
            keys = {key for each in self._rows_at(point) for key in _parsed(each.items)}
            found.update((point, f"{parent}_{key}") for key in keys)
            if any(not each.items for each in self._rows_at(point)):
                found.add((point, f"{parent}<p>"))
        return [(*each, "succeeded") for each in found - {(row.point, row.name)}]

    def _check_lists(self, changes, is_asked):
        world = self._world
        ended = [job for job in changes.jobs if job.name == PRODUCER and job.state == "succeeded"]
        made = {MADE_UP if job.mode == "simulation" else "" for job in ended if job.mode != "live"}
        made.update(world.promises.list_written(job) for job in ended)
        for row in changes.lists:
            if is_asked or row.borrowed:
                made |= self._given
            require(row.items in made, "items", f"{row.items!r} is stored, and no job wrote it")
            self._given.add(row.items)
        for row in changes.tasks:
            if row.name == PRODUCER and row.state == "succeeded" and world.gentle:
                require(self._rows_at(row.point), "items", f"{_id(row)} succeeds with no list")

    def _check_start(self, job, spec, is_retry):
        stem, _, key = job.name.partition("_")
        if stem not in (FIRST, SECOND, GATHER):
            return
        listed = self._list(job.point)
        if stem == GATHER:
            given = spec.get("given_lists", {}).get("p")
            require(list(_parsed(given).items()) == list(listed.items()), "items", f"{given=}")
        else:
            value = spec["variables"]["WEIR_ITEM_p"]
            require(listed.get(key) == value, "items", f"{_id(job)} has {value}, in {listed}")
            if is_retry:
                return
        # Only a gather, and an item that follows the last cycle, wait for a list to be made again.
        needs = self._needs(job.point, stem, key, settled=stem == GATHER)
        require(needs is not None, "items", f"{_id(job)} starts while its list is being made")
        for each in needs:
            require(self._is_done(*each), "items", f"{_id(job)} starts without {each[1]}")

    def _require_run(self, point, name, needs):
        if needs is None or not all(self._is_done(*each) for each in needs):
            return
        row = self._row(point, name)
        too_big = row and row.in_pool and "cores = 4" in str(self._world.workflow.items.runtime)
        has_run = row and row.flows and row.state != "waiting" and self._is_current(point, name)
        require(has_run or too_big, "items", f"{name} could run at {point}, and never did")

    def _needs(self, point, stem, key, settled=True):
        """The items that the task waits for, each as its point and name. None without a list."""
        graph, read = self._world.workflow.items, self._settled_list if settled else self._list
        if (listed := read(point)) is None:
            return None
        if stem == GATHER:
            if not listed and self._needs(point, FIRST, None) is None:
                return None
            if not listed and graph.follows_last_cycle:
                # With no items in either cycle, their stand-ins follow each other.
                empty = [each for each in self._before(point) if not read(each)]
                return [(each, f"{FIRST}<p>") for each in empty]
            return [(point, f"{graph.stems[-1]}_{each}") for each in listed]
        if stem == SECOND:
            return [(point, f"{FIRST}_{key}")]
        needs = []
        if graph.follows_neighbour and key and (index := list(listed).index(key)):
            needs.append((point, f"{FIRST}_{list(listed)[index - 1]}"))
        for before in self._before(point) if graph.follows_last_cycle else ():
            if (earlier := read(before)) is None:
                return None
            needs += [(before, f"{FIRST}_{key}")] * (key in earlier)
        return needs

    def _is_done(self, point, name):
        row = self._row(point, name)
        return row and row.flows and row.state == "succeeded" and self._is_current(point, name)

    def _is_current(self, point, name):
        """Whether its last job was its own, and had the value that the list now gives its key."""
        row, key = self._row(point, name), name.partition("_")[2]
        job = self._world.archive.job(point, name, row.submit)
        if not key or (job and job.mode != "live"):
            return True
        return self._values.get((point, name, row.submit)) == self._list(point)[key]

    def _settled_list(self, point):
        producer = self._row(self._origin(point), PRODUCER)
        return self._list(point) if producer and producer.state == "succeeded" else None

    def _list(self, point):
        rows = self._rows_at(point)
        return _parsed(rows[0].items) if rows else None

    def _rows_at(self, point):
        archive = self._world.archive
        return archive.lists_at(point) or archive.lists_at(self._origin(point))

    def _row(self, point, name):
        return self._world.archive.tasks.get(point, {}).get(name)

    def _points(self):
        return list(map(int, self._world.workflow.labels))

    def _origin(self, point):
        return self._points()[0] if self._world.workflow.items.once else point

    def _before(self, point):
        return [point - 1] * (point > self._points()[0])


def _parsed(text):
    return dict(line.partition("\t")[::2] for line in text.splitlines())


def _id(row):
    return f"{row.cycle}/{row.name}"
