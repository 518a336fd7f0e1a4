"""Job folders on shared file systems, and what each machine has cached of them."""

from platforms.hosts.interface import Evidence

# The file system that each machine mounts. The scheduler runs on one of the heads.
DISKS = {
    **dict.fromkeys(("head1", "head2"), "home"),
    **dict.fromkeys(("far1", "far2"), "far"),
    **dict.fromkeys(("login1", "login2"), "hpc"),
    "node1": "lab",
}
HEADS = ("head1", "head2")
CACHE_SECONDS = (3, 60, 120)


class Folder:
    """One job's files as the file server has them. None stands for a missing one."""

    def __init__(self, job):
        self.job = job
        # What the job file says: the spec, and the host whose listener the job rings.
        self.spec = self.bell = None
        # The processes that have owned it, in order.
        self.owners = []
        self.was_lost = False
        # It is kept outside the folder.
        self.seal = None
        self._empty()

    @property
    def visible(self):
        return self.status and self.status[: len(self.status) - self.hidden]

    def lose(self):
        self.was_lost = True
        for owner in self.owners:
            owner.end_is_erased = not owner.alive
        self._empty()

    def prune(self):
        """Unlike a loss, it excuses nothing."""
        self._empty()

    def _empty(self):
        self.directory = self.route = self.claim = self.receipt = self.owner = self.status = None
        # Bytes at the end of the status file that other nodes cannot see yet.
        self.hidden = 0
        # The list that the job has made, and the time until which others see only its first line.
        self.items, self.items_hidden_until = None, 0.0
        self.hooks = {}
        self.prolog_done = self.staged = False


class Disk(dict):
    def __missing__(self, job):
        self[job] = folder = Folder(job)
        return folder


class Mount:
    """A machine's view of a disk. It may go on answering "no such file" once it has said so.

    A read asks the client to look again, but one that sees no change in the folder's time does not.
    Only an attempt to create the file is sure to reach the server.
    """

    def __init__(self, world, disk):
        self.disk = disk
        self._world = world
        self._missing_until = {}

    def look(self, folder, name):
        world = self._world
        if self._missing_until.get((folder.job, name), 0) > world.loop.now:
            return None
        found = getattr(folder, name)
        if found is None and world.faults.strikes("cached lookup"):
            seconds = world.chance.choice(CACHE_SECONDS)
            self._missing_until[folder.job, name] = world.loop.now + seconds
        return found

    def create(self, folder, name, content):
        """Exclusively. Says whether this made it."""
        self._missing_until.pop((folder.job, name), None)
        if getattr(folder, name) is not None:
            return False
        setattr(folder, name, content)
        return True

    def write(self, folder, name, content):
        self._missing_until.pop((folder.job, name), None)
        setattr(folder, name, content)

    def evidence(self, folder):
        return Evidence(*(self.look(folder, name) for name in ("claim", "receipt", "owner")))

    def status(self, folder):
        return b"" if self.look(folder, "status") is None else folder.visible


class RouteFiles:
    """Stands in for `platforms.files.route_files.RouteFiles`."""

    def __init__(self, mount, faults, database):
        self._mount, self._faults, self._database = mount, faults, database

    def has_folder(self, job):
        return bool(self._mount.look(self._mount.disk[job], "directory"))

    def read(self, job):
        self._faults.perhaps_raise()
        return self._mount.look(self._mount.disk[job], "route")

    def write(self, job, record, first=False):
        self._database.require_the_claim("writes a route")
        self._faults.perhaps_raise()
        mount, folder = self._mount, self._mount.disk[job]
        mount.create(folder, "directory", True)
        if not mount.create(folder, "route", record) and first:
            raise FileExistsError(17, "File exists", f"{job}/route")
        folder.route = record
