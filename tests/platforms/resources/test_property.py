"""Seeded histories of three schedulers and an operator, judged only by the answers they got."""

import random
import sqlite3

import pytest

from platforms.model import CancelRequest, FreeGrant, Granted, JobId
from platforms.resources import admin
from platforms.resources.calls import BindJob, DeclarePlatforms, LeaveLedger
from platforms.resources.errors import LedgerError
from tests.support.ledger import ask, platform

NODES = ["n1", "n2", "n3", "n4"]


def fail_to_commit(scheduler, calls):
    """As on a full disk: all is decided, and nothing is stored."""
    connection = scheduler.account.ledger._sql
    connection.set_authorizer(
        lambda _, what, *__: sqlite3.SQLITE_DENY if what == "COMMIT" else sqlite3.SQLITE_OK
    )
    with pytest.raises(LedgerError):
        scheduler(*calls)
    connection.set_authorizer(None)


class Run:
    """What a run's own database holds, and its scheduler if that is alive."""

    def __init__(self, name):
        self.name, self.scheduler, self.alive = name, None, False
        self.waiting, self.grants, self.bound, self.ended = {}, {}, set(), set()


class World:
    def __init__(self, seed, root, start):
        self.random, self.root, self.start = random.Random(seed), root, start
        self.policy = ("backfill", "fifo")[seed % 2]
        self.runs = [Run(name) for name in "abc"]
        self.allocs, self.drained, self.stopped = {}, set(), False
        self.now = self.started = 0
        self.shuffle_inventory()
        for run in self.runs:
            self.restart(run)

    def shuffle_inventory(self):
        choice = self.random.choice
        self.nodes = {
            name: {
                "cores": choice([2, 4]),
                "gpus": choice([0, 2]),
                "memory": 8,
                "properties": (choice("pq"),),
            }
            for name in self.random.sample(NODES, choice([3, 4]))
        }

    @property
    def site(self):
        partitions = {name: {"requires": (name,)} for name in "pq"}
        return platform(nodes=self.nodes, partitions=partitions, policy=self.policy)

    def live(self):
        return [run for run in self.runs if run.alive]

    def tell(self, run, *calls):
        run.scheduler.now = self.now
        if self.random.random() < 0.05:
            fail_to_commit(run.scheduler, calls)
        self.take(run, run.scheduler(*calls))

    def take(self, run, answers):
        for answer in answers:
            if isinstance(answer, Granted):
                ticket = answer.grant.ticket
                assert ticket not in run.grants
                run.waiting.pop(ticket, None)
                run.grants[ticket] = answer.grant
                self.started += 1

    def restart(self, run):
        waiting = list(run.waiting.values())
        run.scheduler = self.start(
            run.name, self.site, granted=list(run.grants), waiting=waiting, now=self.now
        )
        run.alive = True
        self.take(run, run.scheduler.greeting)

    def free(self, run, ticket):
        del run.grants[ticket]
        self.tell(run, FreeGrant(ticket))

    def act(self):
        self.now += 2
        choice, run = self.random.choice, self.random.choice(self.runs)
        action = choice(["alloc"] * 5 + ["end", "submit"] * 4 + ["cancel", "crash", "operate"])
        running = sorted(run.bound.intersection(run.grants))
        if action == "operate":
            self.operate()
        elif action == "end" and running:
            ticket = choice(running)
            run.scheduler.write(ticket, "job.status", "CYLC_JOB_EXIT=SUCCEEDED\n")
            run.ended.add(ticket)
            if run.alive:
                self.free(run, ticket)
        elif not run.alive:
            if self.random.random() < 0.3:
                self.restart(run)
        elif action == "alloc":
            self.alloc(run)
        elif action == "submit":
            for ticket in sorted(run.grants.keys() - run.bound):
                self.tell(run, BindJob(ticket, JobId("1", ticket, 1)))
                if ticket in run.scheduler.account.revoked:
                    self.free(run, ticket)
                else:
                    run.bound.add(ticket)
        elif action == "cancel" and run.waiting:
            self.tell(run, CancelRequest(run.waiting.pop(choice(sorted(run.waiting))).ticket))
        elif action == "crash":
            if choice([True, False]):
                self.tell(run, LeaveLedger())
            run.scheduler.crash()
            run.alive = False

    def alloc(self, run):
        choice, ticket = self.random.choice, f"t{len(self.allocs)}"
        self.allocs[ticket] = run.waiting[ticket] = ask(
            ticket,
            priority=choice([8, 16]),
            cycle=len(self.allocs),
            limit=choice([None, 20, 200]),
            nodes=choice([1, 1, 2, 3]),
            cores=choice([1, 1, 2, 4]),
            gpus=choice([0, 0, 1]),
            memory_bytes=choice([0, 3, 6]),
            exclusive=self.random.random() < 0.1,
            partition=choice([None, None, "p", "q"]),
        )
        self.tell(run, run.waiting[ticket])

    def operate(self):
        node, dice = self.random.choice(sorted(self.nodes)), self.random.random()
        if dice < 0.3 and self.live():
            self.shuffle_inventory()
            self.tell(self.live()[0], DeclarePlatforms((self.site,), self.now))
        elif not self.live():
            return
        elif dice < 0.4 or self.stopped:
            self.stopped = not self.stopped
            admin.set_partition(self.root, [], "lab", self.stopped)
        else:
            (admin.undrain if node in self.drained else admin.drain)(self.root, [], node)
            self.drained ^= {node}

    def settle(self):
        """Only the bell, or a timer that the scheduler asked for, makes it look."""
        self.now += 2
        for run in self.live():
            timer = run.scheduler.account.seconds_to_next_step(self.now)
            if timer is not None and len(self.live()) < len(self.runs):
                self.tell(run)
        while rung := [run for run in self.live() if run.scheduler.account.bell.silence()]:
            for run in rung:
                self.tell(run)

    def shares(self, node, counts):
        return [
            (share, self.allocs[ticket].resources.exclusive)
            for run in self.runs
            for ticket, grant in run.grants.items()
            for share in grant.shares
            if share.node == node and counts(run, ticket)
        ]

    def check_no_double_booking(self):
        for node in NODES:
            held = self.shares(node, lambda run, ticket: ticket in run.bound - run.ended)
            for kind in ("cores", "gpus"):
                ids = [number for share, _ in held for number in getattr(share, kind)]
                assert len(ids) == len(set(ids))
            assert sum(share.memory_bytes for share, _ in held) <= 8
            assert len(held) == 1 or not any(exclusive for _, exclusive in held)

    def nodes_for(self, wanted, counts):
        found = set()
        for name, node in self.nodes.items():
            held = self.shares(name, counts)
            cores = set(range(node["cores"])).difference(*(share.cores for share, _ in held))
            gpus = set(range(node["gpus"])).difference(*(share.gpus for share, _ in held))
            if (
                not (self.stopped or name in self.drained)
                and wanted.partition in (None, *node["properties"])
                and len(cores) >= wanted.cores
                and len(gpus) >= wanted.gpus
                and sum(share.memory_bytes for share, _ in held) + wanted.memory_bytes <= 8
                and not any(exclusive or wanted.exclusive for _, exclusive in held)
            ):
                found.add(name)
        return found

    def check_nothing_could_start(self):
        """No request has room on nodes that nobody with the right to keep them could use."""

        def holds(run, ticket):
            return run.alive or ticket in run.bound - run.ended

        waiting = [alloc for run in self.live() for alloc in run.waiting.values()]
        kept = set()
        for alloc in sorted(waiting, key=lambda alloc: (-alloc.priority, alloc.cycle_order)):
            wanted = alloc.resources
            assert len(self.nodes_for(wanted, holds) - kept) < wanted.nodes, alloc
            usable = self.nodes_for(wanted, lambda *_: False)
            if len(usable) >= wanted.nodes and (self.policy == "fifo" or not kept):
                kept |= usable


@pytest.mark.parametrize("seed", [*range(10), 44, 73])
def test_no_double_booking_no_leak_and_no_lost_wake_up(seed, tmp_path, start):
    world = World(seed, tmp_path, start)
    for step in range(300):
        world.act()
        world.check_no_double_booking()
        if step % 3 == 0:
            world.settle()
            world.check_nothing_could_start()

    for run in world.runs:
        if not run.alive:
            world.restart(run)
    roomy = {"cores": 4, "gpus": 2, "memory": 8, "properties": ("p", "q")}
    world.nodes = dict.fromkeys(NODES, roomy)
    world.tell(world.runs[0], DeclarePlatforms((world.site,), world.now))
    admin.undrain(tmp_path, [], "n[1-4]")
    admin.set_partition(tmp_path, [], "lab", stopped=False)
    world.settle()
    while holding := [run for run in world.runs if run.grants]:
        world.free(holding[0], next(iter(holding[0].grants)))
        world.settle()
    assert world.started > 30
    assert not any(run.waiting for run in world.runs)
    view = admin.view(tmp_path, [])
    assert [row["state"] for row in view.nodes] == ["free"] * 4
    assert view.waiting == {"lab": 0}
