"""Archiving and removing files with the real agent, and reading archived logs."""

import asyncio
import os
import shutil
from itertools import islice
from pathlib import Path

import pytest

from platforms.hosts.interface import HostError
from platforms.hosts.pruning import Entry
from platforms.hosts.remote import visit
from platforms.model import Platform, RunInfo
from tests.support.pool import cycling, define
from workflow.base.errors import WeirError
from workflow.housekeeping.plan import Chore, Plan
from workflow.pool.model.rows import Due
from workflow.rundir.archives import JobLog
from workflow.rundir.paths import RunDir

HERE = Platform("localhost", ("localhost",), "localhost", "background", {})
LONG = "t" * 150


@pytest.fixture
def run(tmp_path):
    run = RunDir("my flow", tmp_path / "Zoë's $runs/my flow")
    for job in ("1/a/01", "2/a/01"):
        add_job(run, job)
    return run


def write(path, text="x"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def add_job(run, job):
    folder = run.job_logs / job
    write(folder / "job.out", f"out of {job}\n")
    write(run.work / job.rpartition("/")[0] / "data", "12345")
    (folder.parent / "NN").unlink(missing_ok=True)
    (folder.parent / "NN").symlink_to(folder.name)


def on_host(run, work):
    async def log_in():
        async with visit(RunInfo(run.id, str(run.path), ()), HERE) as there:
            return await work(there)

    return asyncio.run(log_in())


def prune(run, closed=("a/01",), dry_run=False):
    steps = {"logs": True, "work": True, "dry_run": dry_run}
    return on_host(run, lambda there: there.files(is_own=True).prune("1", closed, **steps))


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def log(run, path="1/a/01/job.out"):
    return JobLog(run, run.job_logs / path)


def text(file):
    return b"".join(file.read()).decode()


def wrap(tmp_path, monkeypatch, name, code):
    """`code` stands in for a command, and finds the real one in `$real`."""
    script = write(tmp_path / "bin" / name, f"#!/bin/bash\nreal={shutil.which(name)}\n{code}\n")
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}:{os.environ['PATH']}")
    return script


def test_a_dry_run_changes_nothing_and_counts_what_then_goes(run):
    before = tree(run.path)
    assert prune(run, dry_run=True) == (2, 19)
    assert tree(run.path) == before
    assert prune(run) == (2, 19)
    assert (sorted(os.listdir(run.job_logs)), os.listdir(run.work)) == (["1.tar", "2"], ["2"])
    assert prune(run) == (0, 0)


def test_a_job_that_is_not_known_to_be_closed_keeps_its_folder_and_the_work(run):
    add_job(run, "1/a/02")
    prune(run)
    assert tree(run.job_logs / "1") == ["a", "a/02", "a/02/job.out", "a/NN"]
    assert (run.work / "1/a/data").exists()
    prune(run, ["a/01", "a/02"])
    assert not (run.job_logs / "1").exists() and not (run.work / "1").exists()
    for job in ("1/a/01", "1/a/02"):
        assert text(log(run, f"{job}/job.out")) == f"out of {job}\n"


def test_a_job_that_comes_as_the_work_folder_is_moved_gets_it_back(run, tmp_path, monkeypatch):
    wrap(tmp_path, monkeypatch, "mv", 'mkdir -p ../log/job/1/a/02; exec "$real" "$@"')
    steps = {"logs": False, "work": True, "dry_run": False}
    on_host(run, lambda there: there.files(is_own=True).prune("1", ["a/01"], **steps))
    assert (run.work / "1/a/data").exists()


def test_output_that_a_batch_system_delivers_meanwhile_is_kept(run, tmp_path, monkeypatch):
    late = wrap(tmp_path, monkeypatch, "tar", '"$real" "$@" && echo late >1/a/01/job.err')
    prune(run)
    late.unlink()
    assert log(run).neighbours() == ["job.err", "job.out"]
    prune(run)
    assert (text(log(run, "1/a/01/job.err")), (run.job_logs / "1").exists()) == ("late\n", False)


@pytest.mark.parametrize("is_second", [False, True])
def test_a_crash_after_any_command_loses_nothing(run, tmp_path, monkeypatch, is_second):
    if is_second:
        prune(run)
    add_job(run, "1/a/02")
    saved, count = tmp_path / "saved", tmp_path / "count"
    shutil.copytree(run.path, saved, symlinks=True)
    # Once the count is used up, no command has any effect, as if the host had stopped.
    code = f'read -r left <{count}; ((left)) || exit 9; echo $((left - 1)) >{count}; "$real" "$@"'
    for name in ("tar", "mv", "rm", "rmdir", "cp", "mkdir"):
        wrap(tmp_path, monkeypatch, name, code)
    for commands in range(99):
        shutil.rmtree(run.path)
        shutil.copytree(saved, run.path, symlinks=True)
        for allowed in (commands, 999):
            count.write_text(f"{allowed}\n")
            try:
                prune(run, ["a/01", "a/02"])
            except HostError:
                assert allowed == commands
            for job in ("1/a/01", "1/a/02"):
                assert text(log(run, f"{job}/job.out")) == f"out of {job}\n"
            if allowed == commands:
                had_enough = count.read_text() != "0\n"
        assert not (run.job_logs / "1").exists()
        assert os.listdir(run.work) == ["2"]
        if had_enough:
            break
    assert 8 < commands < 98


def test_a_full_disk_keeps_the_logs_and_leaves_no_draft(run, tmp_path, monkeypatch):
    wrap(tmp_path, monkeypatch, "tar", 'ulimit -f 1; exec "$real" "$@"')
    before = tree(run.job_logs)
    with pytest.raises(HostError):
        prune(run)
    assert tree(run.job_logs) == before


@pytest.mark.parametrize(
    "link", ["work/1", "work/1/a/link", "log/job/1", "log/job/1/a", "log/job/1/a/01/link"]
)
def test_no_link_that_a_job_has_made_is_followed(run, tmp_path, link):
    outside = tmp_path / "outside"
    for name in ("a/01/job.out", "01/job.out"):
        write(outside / name)
    before = tree(outside)
    shutil.rmtree(run.path / link, ignore_errors=True)
    (run.path / link).symlink_to(outside)
    prune(run)
    for folder in ("work", "log/job"):
        old = [Entry("1", "1", False)]
        on_host(run, lambda there, f=folder, e=old: there.files(is_own=True).discard(f, e))
    assert tree(outside) == before
    assert not os.path.lexists(run.path / link)


@pytest.mark.parametrize("part", ["work", "log", "log/job"])
def test_only_the_run_s_own_symlink_dirs_are_entered(run, tmp_path, part):
    other, own = tmp_path / "other", tmp_path / "disk/weir-run" / run.id / part
    (run.path / part).rename(other)
    (run.path / part).symlink_to(other)
    before = tree(other)
    with pytest.raises(HostError, match="a link that Weir did not make"):
        prune(run)
    assert tree(other) == before
    own.parent.mkdir(parents=True)
    other.rename(own)
    (run.path / part).unlink()
    (run.path / part).symlink_to(own)
    prune(run)
    assert (sorted(os.listdir(run.job_logs)), os.listdir(run.work)) == (["1.tar", "2"], ["2"])


def test_odd_names_and_read_only_folders_go_too(run):
    names = ("-rf", "new\nline", "back\\tslash", "$(touch x)", ".hidden", os.fsdecode(b"\xff"))
    for name in names:
        write(run.job_logs / "1/a/01" / name, ascii(name))
        write(run.work / "1/a/locked" / name)
    (run.work / "1/a/locked").chmod(0o500)
    assert prune(run).files == 14
    assert os.listdir(run.work) == ["2"]
    assert [text(log(run, f"1/a/01/{name}")) for name in names] == list(map(ascii, names))


def test_a_host_folder_of_another_run_is_left(run):
    write(run.service / "run-key", "ours")

    async def as_another(there):
        files = there.files(is_own=True)
        write(run.service / "run-key", "theirs")
        await files.prune("1", None, logs=True, work=True, dry_run=False)

    with pytest.raises(HostError, match="belongs to another run"):
        on_host(run, as_another)
    assert (run.work / "1").exists()


def test_any_part_of_a_large_archived_log_is_read_here_and_through_the_agent(run):
    content = "".join(f"line {number}\n" for number in range(40_000)).encode()
    add_job(run, f"1/{LONG}/01")
    path = f"1/{LONG}/01/job.out"
    write(run.job_logs / path, content.decode())
    prune(run, ["a/01", f"{LONG}/01"])
    last = b"line 39998\nline 39999\n"
    file = log(run, path)
    assert (file.size(), text(file).encode()) == (len(content), content)
    assert b"".join(file.read(len(content) - 22)) == file.end(2, 999) == last
    assert list(islice(file.follow(2), 2)) == [last, b""]
    assert file.location() == f"{run.job_logs}/1.tar/{path}"

    async def ask(there):
        inside = f"log/job/{path}"

        async def read(**how):
            return b"".join([chunk async for chunk in there.read(inside, **how)])

        assert (await there.size(inside), await read()) == (len(content), content)
        assert await read(last_lines=2) == await read(start=len(content) - 22) == last
        assert await anext(there.follow(inside, 2)) == last
        assert await there.names(os.path.dirname(inside)) == ["job.out"]
        with pytest.raises(HostError, match="no readable file"):
            await there.size("log/job/1/a/01/job.err")

    on_host(run, ask)


def test_a_missing_file_and_a_damaged_archive_are_named(run):
    prune(run)
    with pytest.raises(WeirError, match="no such file"):
        text(log(run, "1/a/01/job.err"))
    run.job_archive("1").write_bytes(b"nonsense" * 100)
    with pytest.raises(WeirError, match=r"1\.tar is damaged"):
        text(log(run))


def test_the_committed_archive_is_read(tmp_path):
    run = RunDir("flow", tmp_path)
    run.job_logs.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("sample.tar"), run.job_archive("1"))
    assert text(log(run)) == "out of 1/a/01\n"


def test_the_plan_takes_only_the_run_s_own_cycles_and_only_what_is_set():
    def entries(*names):
        return [Entry(name, name.removesuffix(".tar"), name.endswith(".tar")) for name in names]

    definition = define(cycling("a & b", final=9))
    logs = entries("0", "1", "1.tar", "03", "3", "3.tar", "5", "notes")
    work = entries("1", "3", "5", "6", "shared", "1.tar")
    chores = Plan(definition, Due(job_logs=5, work=6, history=2)).chores(logs, work)
    assert chores.by_cycle == [Chore(3, "3", True, True), Chore(5, "5", False, True)]
    assert (chores.old_logs, chores.old_work) == (entries("1", "1.tar"), entries("1"))
    assert Plan(definition, Due(history=2)).chores(logs, work) == ([], entries("1.tar"), [])
