"""A real Slurm cluster on loopback, with its own munge.

    with SlurmCluster() as slurm:
        environment = {**os.environ, **slurm.environment}
        with slurm.frozen():  # sbatch times out, yet the job is created
            ...
        slurm.stop_controller()
        slurm.start_controller()

It has nodes n1 to n3, of 4 cores and 4,000 MB each; n3 has the feature `bigmem`. Jobs in the
partition `urgent` preempt those in `main`, which are requeued.
"""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.daemons import end, free_ports, spawn
from tests.support.needs import require, require_root
from tests.support.netns import Namespace
from tests.support.waiting import wait_until

CONFIG = """\
ClusterName={name}
SlurmctldHost=localhost
SlurmctldPort={controller_port}
SlurmUser=root
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthType=auth/munge
AuthInfo=socket={munge}
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin={task_plugin}
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=10
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
{settings}
{nodes}
PartitionName=main Nodes=ALL Default=YES State=UP PriorityTier=1
PartitionName=urgent Nodes=ALL State=UP PriorityTier=2
"""
ACCOUNTING = """\
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
DbdHost=localhost
PidFile={folder}/slurmdbd.pid
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
"""


def start_munge(folder):
    subprocess.run([require("mungekey"), "-c", "-k", folder / "munge.key"], check=True)
    files = {"key-file": "key", "pid-file": "pid", "seed-file": "seed", "socket": "sock"}
    options = [f"--{option}={folder}/munge.{suffix}" for option, suffix in files.items()]
    munged = spawn([require("munged"), "--foreground", "--force", *options], folder / "munged.log")
    wait_until((folder / "munge.sock").exists, "munge")
    return munged


class SlurmSite:
    """The database by which clusters find each other, in a network namespace that they share."""

    def __enter__(self):
        with ExitStack() as cleanup:
            folder = self.folder = Path(tempfile.mkdtemp(prefix="slurm-"))
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            self._namespace = cleanup.enter_context(Namespace())
            self._namespace.add_address()
            self.enter = self._namespace.enter
            cleanup.callback(end, start_munge(folder))
            cleanup.callback(end, self._start_database())
            config = folder / "slurmdbd.conf"
            config.write_text(ACCOUNTING.format(folder=folder))
            config.chmod(0o600)
            environment = {**os.environ, "SLURM_CONF": str(folder / "slurm.conf")}
            command = [*self.enter, require("slurmdbd"), "-D"]
            cleanup.callback(end, spawn(command, folder / "slurmdbd.log", env=environment))
            wait_until(lambda: self._namespace.listens_on(6819), "slurmdbd")
            self.settings = {
                "AccountingStorageType": "accounting_storage/slurmdbd",
                "AccountingStorageHost": "localhost",
                "AccountingStoragePass": folder / "munge.sock",
            }
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _start_database(self):
        data = self.folder / "database"
        data.mkdir()
        server = spawn(
            [
                *self.enter,
                *(require("mariadbd"), "--no-defaults", "--user=root", "--skip-grant-tables"),
                *(f"--datadir={data}", f"--socket={data}/socket", "--bind-address=127.0.0.1"),
                *("--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"),
            ],
            self.folder / "mariadbd.log",
        )
        wait_until(lambda: self._namespace.listens_on(3306), "MariaDB")
        return server


class SlurmCluster:
    def __init__(self, *, nodes=3, cores=4, gpus=0, bind=False, name="test", site=None, **settings):
        """`settings` go into slurm.conf, e.g. `MaxArraySize=11`. `site` is a SlurmSite.

        Devices that any machine has stand for up to three `gpus`. With `bind`, Slurm pins tasks.
        """
        require_root()
        self._programs = {
            program: require(program) for program in ("slurmctld", "slurmd", "sbatch")
        }
        self.nodes = [f"n{number}" for number in range(1, nodes + 1)]
        self.enter = site.enter if site else []
        self._name = name
        self._site = site
        self._cores, self._gpus = cores, gpus
        self._task_plugin = "task/affinity" if bind else "task/none"
        self._settings = {"MinJobAge": 300, "MessageTimeout": 5, **settings}
        self._settings |= site.settings if site else {}
        self._controller = None

    def __enter__(self):
        with ExitStack() as cleanup:
            # Not under pytest's folder, whose names are too long for a socket.
            self.folder = Path(tempfile.mkdtemp(prefix="slurm-"))
            cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
            self.environment = {"SLURM_CONF": str(self.folder / "slurm.conf")}
            self._write_config()
            if not self._site:
                cleanup.callback(end, start_munge(self.folder))
            cleanup.callback(self.stop_controller)
            self.start_controller()
            for node in self.nodes:
                cleanup.callback(end, self._spawn("slurmd", "-D", "-N", node))
            wait_until(self._all_idle, "Slurm's nodes")
            cleanup.callback(self.clear)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def run(self, *command, check=True):
        """Run one of Slurm's commands, and return its output."""
        environment = {**os.environ, **self.environment}
        command = [*self.enter, *command]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert not check or done.returncode == 0, f"{command}: {done.stderr}"
        return done.stdout

    def show(self, job_id):
        """The fields of `scontrol show job`."""
        words = self.run("scontrol", "show", "job", job_id).split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def requeue(self, job_id):
        self.run("scontrol", "requeue", job_id)

    def hurry(self, job_id):
        """Skip the two minutes for which a requeued job waits."""
        wait_until(lambda: self.show(job_id)["JobState"] == "PENDING", "the requeue")
        # A node turns away a job that comes back in the second in which it was sent off.
        second = int(time.time())
        wait_until(lambda: time.time() > second + 1, "the next second")
        self.run("scontrol", "update", f"jobid={job_id}", "StartTime=now")

    def clear(self):
        """Cancel every job, and wait until their processes have ended."""
        self.start_controller()
        self.run("scancel", "--user=root")
        wait_until(lambda: not self.run("squeue", "-h"), "an empty queue")

    def freeze(self):
        self._controller.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._controller.send_signal(signal.SIGCONT)

    @contextmanager
    def frozen(self):
        self.freeze()
        try:
            yield
        finally:
            self.thaw()

    def stop_controller(self):
        if self._controller:
            self.thaw()
            end(self._controller)
            self._controller = None

    def start_controller(self):
        if self._controller is None:
            self._controller = self._spawn("slurmctld", "-D")
        self.thaw()
        wait_until(self._controller_is_up, "Slurm's controller")

    def forget_jobs(self, next_id):
        """Start the controller again as if its state had been lost."""
        self.stop_controller()
        for path in (self.folder / "state").glob("job_state*"):
            path.unlink()
        with (self.folder / "slurm.conf").open("a") as config:
            config.write(f"\nFirstJobId={next_id}\n")
        self.start_controller()

    def _controller_is_up(self):
        assert self._controller.poll() is None, (self.folder / "slurmctld.log").read_text()
        return "is UP" in self.run("scontrol", "ping", check=False)

    def _all_idle(self):
        return set(self.run("sinfo", "-h", "-N", "-o", "%t").split()) == {"idle"}

    def _spawn(self, program, *arguments):
        environment = {**os.environ, **self.environment}
        log = self.folder / f"{program}.log"
        command = [*self.enter, self._programs[program], *arguments]
        return spawn(command, log, env=environment, cwd=self.folder)

    def _write_config(self):
        controller_port, *ports = free_ports(1 + len(self.nodes))
        nodes = [
            f"NodeName={node} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} "
            f"CPUs={self._cores} RealMemory=4000" + (" Features=bigmem" if node == "n3" else "")
            for node, port in zip(self.nodes, ports, strict=True)
        ]
        if self._gpus:
            nodes = ["GresTypes=gpu", *(f"{node} Gres=gpu:{self._gpus}" for node in nodes)]
            devices = ("full", "random", "urandom")[: self._gpus]
            gres = "".join(f"Name=gpu File=/dev/{name}\n" for name in devices)
            (self.folder / "gres.conf").write_text(gres)
        for name in ("state", *(f"spool/{node}" for node in self.nodes)):
            (self.folder / name).mkdir(parents=True)
        (self.folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (self.folder / "slurm.conf").write_text(
            CONFIG.format(
                name=self._name,
                task_plugin=self._task_plugin,
                folder=self.folder,
                munge=(self._site or self).folder / "munge.sock",
                controller_port=controller_port,
                nodes="\n".join(nodes),
                settings="\n".join(f"{name}={value}" for name, value in self._settings.items()),
            )
        )
