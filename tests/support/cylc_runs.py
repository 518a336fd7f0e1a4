"""The stopped runs that Cylc left in tests/importing/samples, put into a test's home folders."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "importing/samples"
SITE = """
[platforms]
    [[far]]
        ssh command = {ssh}
[install]
    [[symlink dirs]]
        [[[localhost]]]
            share = $HOME/scratch
        [[[far]]]
            share = $HOME/scratch
"""


class CylcRun:
    """`far` is the SshHost of the sample's remote platform."""

    def __init__(self, weir, name="suite", version="8.7.0", far=None):
        self._sample = SAMPLES / name / version
        self._homes = {"home": weir.home, "far": far.home if far else weir.home.parent / "far"}
        self.path = weir.home / "cylc-run" / name / "run1"
        self.database = self.path / ".service/db"
        weir.site(SITE.format(ssh=far.ssh_command if far else "false"))
        shutil.copytree(SAMPLES / name / "source", weir.home / "cylc-src" / name)
        for place, content in json.loads((self._sample / "files.json").read_text()).items():
            path = Path(self._moved(f"/mnt/{place}"))
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.write_text(content)
            else:
                path.symlink_to(self._moved(content["link"]))
        self.database.parent.mkdir()
        (self.path / "log/install").mkdir()
        shutil.copyfile(self._sample / "run.sqlite", self.database)
        here = f"'/mnt/home', '{weir.home}'"
        self.edit(f"""
            UPDATE broadcast_states SET value = replace(value, {here});
            UPDATE xtriggers
                SET signature = replace(signature, {here}), results = replace(results, {here});
        """)

    def edit(self, script):
        """Change both of its databases, as Cylc would."""
        with closing(sqlite3.connect(self.database)) as connection:
            connection.executescript(script)
        shutil.copyfile(self.database, self.path / "log/db")

    @property
    def finished_jobs(self):
        """Of the run as Cylc finished it: each job's try, its flows and whether it failed."""
        rows = json.loads((self._sample / "finished.json").read_text())
        return {job: (tries, json.loads(flows), bool(code)) for job, tries, flows, code in rows}

    def contents(self):
        """All of Cylc's files, on both hosts, with their times."""
        tops = [
            home / top for home in self._homes.values() for top in ("cylc-run", "scratch/cylc-run")
        ]
        return {
            path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
            for top in tops
            for path in top.rglob("*")
        }

    def _moved(self, path):
        for name, home in self._homes.items():
            if path.startswith(f"/mnt/{name}/"):
                return f"{home}{path.removeprefix(f'/mnt/{name}')}"
        return path


def finished_jobs(run):
    """Of one of Weir's runs, as `CylcRun.finished_jobs` has them."""
    return {
        job.id: (job.try_number, list(job.flows), job.state != "succeeded") for job in run.jobs()
    }
