"""Processes, which outlive every scheduler and are the truth about each job."""

from tests.simulation.disks import Mount
from tests.simulation.item_graphs import some_list
from tests.simulation.workflows import MESSAGE


class Child:
    """A process that a script has started and does not wait for."""

    def __init__(self, world):
        self.alive = True
        self._deaf = world.faults.strikes("script ignores TERM")
        world.loop.call_later(world.chance.choice((3, 30, 10_000)), self.signal, "KILL")

    def signal(self, name):
        self.alive &= self._deaf and name != "KILL"


class Wrapper:
    """One process that runs a job file, by the rules of platforms/shell/job.sh."""

    def __init__(self, world, folder, identity, restarts=None, on_end=None, mount=None):
        """A batch job has `restarts`. A background job has the `mount` of its machine."""
        self.world, self.folder = world, folder
        self.alive = True
        self.started = self.hangs = self.said_failed = self.end_is_erased = False
        self.child = None
        # The list that it has made, if that is a good one.
        self.items = None
        self.exit_code = None
        self.notes = []
        self._identity, self._restarts, self._on_end = identity, restarts, on_end
        self._mount = mount or Mount(world, None)
        self._deaf = world.faults.strikes("script ignores TERM")
        self._later(world.chance.random() * 0.3, self._enter)

    @property
    def busy(self):
        """Whether any process of the job is left."""
        return self.alive or bool(self.child and self.child.alive)

    @property
    def live(self):
        """What a job that succeeds leaves running is its own affair."""
        return self.alive or (self.busy and self.exit_code != 0)

    def signal(self, name):
        """To all that the job has started."""
        if self.child:
            self.child.signal(name)
        if name == "KILL":
            self._end()
        elif self.alive and not self._deaf:
            self._exit(143, name) if self in self.folder.owners else self._end()

    def _later(self, seconds, action, *args):
        self.world.loop.call_later(seconds, lambda: self.alive and action(*args))

    def _enter(self):
        folder = self.folder
        if not folder.directory:
            self._end()
            return
        if folder.owner is not None:
            if not self._is_requeue():
                self._end()
                return
            self._record(f"WEIR_JOB_RESTART={self._restarts}")
        suffix = "" if self._restarts is None else f" {self._restarts}"
        self._mount.write(folder, "owner", f"{self._identity}{suffix}\n")
        folder.owners.append(self)
        self._record("WEIR_STATUS_VERSION=1")
        self._start()

    def _is_requeue(self):
        owners = self.folder.owners
        if self.folder.owner == "void":
            return False
        if not (self._restarts and owners and owners[-1]._identity == self._identity):
            return False
        return owners[-1].exit_code is None or owners[-1].exit_code > 128

    def _start(self):
        world, grant = self.world, self.folder.spec.grant
        if grant and grant.prolog and not self.folder.prolog_done:
            if self.folder.directory:
                self._later(0.5, self._start)
            else:
                self._exit(1, "EXIT")
            return
        world.promises.script_starts(self, self._restarts)
        self.started = True
        self._record(f"WEIR_JOB_CLOCK={world.loop.now}", "CYLC_JOB_INIT_TIME=", ring=True)
        seconds, strikes = world.chance.choice((0.01, 0.5, 2, 6)), world.faults.strikes
        if strikes("script leaves a child"):
            self.child = Child(world)
        if not world.gentle_at_first and strikes("script says it has failed"):
            self._later(seconds / 3, self._say_failed)
        if not strikes("output left out"):
            self._later(seconds / 2, self._say)
        if strikes("script hangs"):
            self.hangs = True
        elif strikes("script vanishes"):
            self._later(seconds, self._end)
        elif strikes("script fails"):
            self._later(seconds, self._exit, 1, "ERR")
        else:
            self._later(seconds, self._exit, 0, "SUCCEEDED")

    def _say(self):
        self.notes.append(note := f"note {self._restarts}")
        self._record(*(f"WEIR_MESSAGE=|INFO|{text}" for text in (note, MESSAGE)), ring=True)

    def _say_failed(self):
        self.said_failed = True
        self._record("WEIR_MESSAGE=|CRITICAL|failed", ring=True)

    def _exit(self, code, outcome):
        self.exit_code = code
        folder, world = self.folder, self.world
        size = len(folder.status or b"")
        lines = [f"WEIR_JOB_EXIT_CODE={code}", f"WEIR_JOB_CLOCK={world.loop.now}"]
        # After a signal the record comes first, and the rest is left to the scheduler.
        if 0 < code < 128 and not world.faults.strikes("leftovers outlast the wrapper"):
            if self.child:
                self.child.signal("KILL")
            lines.insert(0, "WEIR_JOB_CLEARED=1")
        if code == 0 and folder.spec.makes_lists:
            self._write_list()
        self._record(*lines, f"CYLC_JOB_EXIT={outcome}", ring=True)
        if self._restarts is not None and code < 128 and world.faults.strikes("hidden status"):
            folder.hidden = len(folder.status) - size
            world.loop.call_later(world.chance.choice((5, 25)), setattr, folder, "hidden", 0)
        self._end()

    def _write_list(self):
        world, folder = self.world, self.folder
        text = some_list(world.chance)
        if world.faults.strikes("output left out"):
            if world.chance.random() < 0.5:
                return
            text += "no key\n"
        else:
            self.items = text
        self._mount.write(folder, "items", text.encode())
        if world.faults.strikes("hidden status"):
            folder.items_hidden_until = world.loop.now + world.chance.choice((5, 25))
        self._record(f"WEIR_LIST=p {len(text)}")

    def _end(self):
        if self.alive:
            self.alive = False
            self.world.trace("job", f"{self.folder.job} ({self._identity}) has ended")
            if self.child and self._restarts is not None:
                # A batch system ends all that is left in the job's control group.
                self.child.signal("KILL")
            if self._on_end:
                self._on_end(self)

    def _record(self, *lines, ring=False):
        world, folder = self.world, self.folder
        world.trace("job", f"{folder.job} ({self._identity}) writes {' '.join(lines)}")
        text = "".join(f"{line}\n" for line in lines).encode()
        self._mount.write(folder, "directory", True)
        self._mount.write(folder, "status", (folder.status or b"") + text)
        if ring and not world.faults.strikes("lost bell"):
            world.loop.call_later(world.latency(), world.ring, folder)
