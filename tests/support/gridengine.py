"""A real Grid Engine cell, with a network and a host name of its own.

It has the queue `main` of 4 slots, and the parallel environment `smp`.
"""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.daemons import end, spawn
from tests.support.needs import require
from tests.support.netns import Namespace
from tests.support.waiting import wait_until

PROGRAMS = Path("/usr/lib/gridengine")
SHARED = Path("/usr/share/gridengine")
HOST = "grid"
MASTER_PORT = 6444


class GridEngineCell:
    """Run its commands through `enter`, with `environment`."""

    def __enter__(self):
        master, executor = require("sge_qmaster"), require("sge_execd")
        require("qsub")
        with ExitStack() as cleanup:
            self.root = Path(tempfile.mkdtemp(prefix="sge-"))
            cleanup.callback(shutil.rmtree, self.root, ignore_errors=True)
            self.environment = {
                "PATH": os.environ["PATH"],
                "SGE_ROOT": str(self.root),
                "SGE_CELL": "default",
                "SGE_QMASTER_PORT": str(MASTER_PORT),
                "SGE_EXECD_PORT": str(MASTER_PORT + 1),
            }
            namespace = cleanup.enter_context(Namespace())
            namespace.add_address()
            cleanup.callback(end, self._name_the_host(namespace))
            self._make_spool()
            # The namespace ends both at once; asked politely, the master takes many seconds.
            self._spawn(master)
            wait_until(
                lambda: HOST in self.run("qconf", "-sh", check=False), "Grid Engine's master"
            )
            self._configure()
            self._spawn(executor)
            wait_until(self._queue_is_up, "Grid Engine's queue")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def run(self, *command, check=True, **variables):
        done = subprocess.run(
            [*self.enter, *command],
            env=self.environment | variables,
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
        return done.stdout

    @contextmanager
    def configured(self, **changes):
        """With changes to the global configuration, which qconf knows by its file's name."""
        path, before = self.root / "global", self.run("qconf", "-sconf")
        path.write_text(_changed(before, **changes))
        self.run("qconf", "-Mconf", path)
        try:
            yield
        finally:
            path.write_text(before)
            self.run("qconf", "-Mconf", path)

    def _spawn(self, program):
        environment = {**self.environment, "SGE_ND": "1"}
        spawn([*self.enter, program], self.root / "daemons.log", env=environment)

    def _queue_is_up(self):
        return re.search(rf"main@{HOST} .* lx-\S+ *$", self.run("qstat", "-f"), re.MULTILINE)

    def _name_the_host(self, namespace):
        """Grid Engine refuses a host whose name resolves to 127.0.0.1."""
        (self.root / "hosts").write_text(f"127.0.0.1 localhost\n{namespace.address} {HOST}\n")
        script = f"hostname {HOST} && mount --bind hosts /etc/hosts && >named && exec sleep inf"
        command = [*namespace.enter, require("unshare"), "--mount", "--uts", "sh", "-c", script]
        holder = spawn(command, self.root / "daemons.log", cwd=self.root)
        wait_until((self.root / "named").exists, "the host's name")
        self.enter = [require("nsenter"), f"--target={holder.pid}", "--net", "--mount", "--uts"]
        return holder

    def _make_spool(self):
        root = self.root
        for name in ("default/common", "spool", "master/job_scripts", "execd"):
            (root / name).mkdir(parents=True)
        for name in ("bin", "lib", "util", "utilbin"):
            (root / name).symlink_to(f"/var/lib/gridengine/{name}")
        (root / "default/common/act_qmaster").write_text(f"{HOST}\n")
        bootstrap = _changed(
            (SHARED / "default-bootstrap").read_text(),
            admin_user="none",
            spooling_params=root / "spool",
            qmaster_spool_dir=root / "master",
        )
        (root / "default/common/bootstrap").write_text(bootstrap)
        configuration = _changed(
            (SHARED / "default-configuration").read_text(),
            execd_spool_dir=root / "execd",
            mailer="/bin/true",
            # A job's home folder is the account's, whose profile is none of the tests' business.
            login_shells="none",
            load_report_time="00:00:01",
            min_uid=0,
            min_gid=0,
        )
        (root / "configuration").write_text(configuration)
        self.run(PROGRAMS / "spoolinit", "berkeleydb", "libspoolb", root / "spool", "init")
        for table, source in {
            "configuration": root / "configuration",
            "complexes": SHARED / "util/resources/centry",
            "usersets": SHARED / "util/resources/usersets",
            "managers": "root",
        }.items():
            self.run(PROGRAMS / "spooldefaults", table, source)

    def _configure(self):
        self.run("qconf", "-as", HOST)
        self._load("-Msconf", self.run("qconf", "-ssconf"), schedule_interval="0:0:1")
        self._load(
            "-Ap",
            "pe_name smp\nslots 4\nuser_lists NONE\nxuser_lists NONE\nstart_proc_args NONE\n"
            "stop_proc_args NONE\nallocation_rule $pe_slots\ncontrol_slaves FALSE\n"
            "job_is_first_task TRUE\nurgency_slots min\naccounting_summary FALSE\n"
            "qsort_args NONE\n",
        )
        self._load(
            "-Aq",
            self.run("qconf", "-sq"),
            qname="main",
            hostlist=HOST,
            slots=4,
            pe_list="smp",
            load_thresholds="NONE",
            rerun="TRUE",
        )

    def _load(self, option, text, **changes):
        (self.root / "object").write_text(_changed(text, **changes))
        self.run("qconf", option, self.root / "object")


def _changed(text, **settings):
    for name, value in settings.items():
        text = re.sub(rf"(?m)^{name}\s.*$", f"{name} {value}", text)
    return text
