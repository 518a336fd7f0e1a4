"""Playing the run, and what is done to it meanwhile."""

import os
import random
import signal
import time
from collections import Counter
from collections.abc import Callable

from tests.support.dispatch import is_running
from tests.support.login_nodes import FIRST, SECOND, LoginNodes
from tests.support.slurm import SlurmCluster
from tests.support.sshd import SshHost
from tests.support.waiting import wait_until
from tools.soak import definition
from tools.soak.definition import NAME
from workflow.base.errors import WeirError
from workflow.client import Run
from workflow.rundir.contact import Contact, read_contact

FINISHING_SECONDS = 300


class Soak:
    def __init__(self, nodes: LoginNodes, far: SshHost, cluster: SlurmCluster, seed: int) -> None:
        self.record = nodes.first.home / "record"
        self.harms: Counter[str] = Counter()
        # Slurm's IDs of allocations.
        self.cancelled: set[str] = set()
        self._weirs = {FIRST: nodes.first, SECOND: nodes.second}
        self._nodes = nodes
        self._link = far.link
        self._cluster = cluster
        self._chance = random.Random(seed)
        self._locks = nodes.first.home / "locks"
        self._locks.mkdir()
        nodes.site(
            more=definition.platforms(
                self.record, far.name, far.ssh_command, FIRST, nodes.ssh_command
            )
        )
        self.run_dir = nodes.first.start(self._edition(), name=NAME)
        self._run = Run(self.run_dir)

    def disturb(self, seconds: float) -> None:
        harms: list[Callable[[], None]] = [
            *(self.kill, self.move, self.freeze),
            *(self.cut, self.outage, self.reload, self.cancel),
        ]
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(self._chance.uniform(0, 8))
            self._scheduler()
            harm = self._chance.choice(harms)
            self.harms[harm.__name__] += 1
            harm()

    def kill(self) -> None:
        old = self._kill()
        self._weirs[old.host]("play", NAME)

    def move(self) -> None:
        """The other login node revives the run, or takes it over if the first does not answer."""
        old = self._kill()
        other, link = self._weirs[_other(old.host)], self._nodes.hosts[old.host].link
        if self._chance.random() < 0.5:
            other("revive", NAME)
            # A run that dies often is given up.
            other("play", NAME)
        else:
            link.refuse()
            other("play", NAME, "--take-over")
            link.heal()

    def freeze(self) -> None:
        """The old scheduler wakes beside the one that has taken its run over, and must exit."""
        old = self._scheduler()
        os.kill(old.pid, signal.SIGSTOP)
        self._weirs[_other(old.host)]("play", NAME, "--take-over", "--comms-timeout=1")
        time.sleep(self._chance.uniform(0, 5))
        os.kill(old.pid, signal.SIGCONT)
        wait_until(lambda: not is_running(old.pid), "the scheduler that lost its run to exit")

    def cut(self) -> None:
        """By a count of bytes, so that it falls inside a batch or a reply."""
        self._link.cut_after(self._chance.randrange(4_000), self._chance.choice(["up", "down"]))

    def outage(self) -> None:
        self._link.refuse()
        time.sleep(self._chance.uniform(0, 3))
        self._link.heal()

    def reload(self) -> None:
        weir = self._weirs[self._chance.choice([FIRST, SECOND])]
        weir.source(self._edition(), NAME)
        weir("vr", "--yes", NAME)

    def cancel(self) -> None:
        """The oldest allocation that Slurm has, whatever its state."""
        known = [each.runner_id for each in self._run.allocations() if each.runner_id]
        for slurm_id in [each for each in known if each not in self.cancelled][:1]:
            self.cancelled.add(slurm_id)
            self._cluster.run("scancel", slurm_id)

    def finish(self) -> int:
        """Let the run end at a cycle that has yet to start, and return that cycle."""
        for direction in ("up", "down"):
            self._link.cut_after(None, direction)
        # It ends the five minutes' rest that follows three failed allocations.
        self.reload()
        self._run.pause()
        last = 1 + max(int(job.id.partition("/")[0]) for job in self._run.jobs())
        self._run.stop_after(point=last)
        pid = self._scheduler().pid
        self._run.resume()
        wait_until(lambda: not is_running(pid), "the run to finish", FINISHING_SECONDS)
        return last

    def _scheduler(self) -> Contact:
        contact = read_contact(self.run_dir)
        # The login nodes share process IDs.
        if not (contact and is_running(contact.pid)):
            raise WeirError("the scheduler stopped by itself")
        return contact

    def _kill(self) -> Contact:
        old = self._scheduler()
        os.kill(old.pid, signal.SIGKILL)
        wait_until(lambda: not is_running(old.pid), "the scheduler's end")
        time.sleep(self._chance.uniform(0, 2))
        return old

    def _edition(self) -> str:
        return definition.flow(self.record, self._locks, self._chance.uniform(0, 1.5))


def _other(host: str) -> str:
    return str(SECOND if host == FIRST else FIRST)
