"""Copying `share`, `work` and the job logs into an imported run."""

import os
import pty
import shutil
from contextlib import suppress

import pytest

from platforms.hosts import copying
from tests.support.disks import SmallDisk
from workflow.client import Run, WeirError
from workflow.importing import targets


class Interrupted(Exception):
    pass


def files_in(folder):
    return {
        str(path.relative_to(folder)): (path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


def interrupt_once(condition):
    def progress(done, total):
        if condition():
            raise Interrupted

    with pytest.raises(Interrupted):
        Run.import_cylc("suite", progress=progress)


def test_data_goes_where_the_site_puts_it_and_links_follow(weir, suite):
    share, work = suite.path / "share", suite.path / "work/1/a"
    for name in ("it's $(odd)\n*", "-rf", ".hidden", "locked/inner"):
        weir.write(share / name, name)
    (share / "locked").chmod(0o555)
    outside = weir.write("ancillary", "")
    work.mkdir(parents=True)
    links = {
        "absolute": share / "-rf",
        "resolved": share.resolve() / "-rf",
        "latest": suite.path.with_name("runN") / "share/-rf",
        "relative": "../../../share/-rf",
        "outside": outside,
    }
    for name, target in links.items():
        (work / name).symlink_to(target)
    seen = []
    done = Run.import_cylc("suite", progress=lambda *counts: seen.append(counts))
    new = weir.root / "suite/run2"
    assert (new / "share").resolve() == weir.home / "scratch/weir-run/suite/run2/share"
    assert files_in(new / "share") == files_in(share)
    inside = dict.fromkeys(links, (new / "share/-rf").resolve())
    assert {name: (new / "work/1/a" / name).resolve() for name in links} == {
        **inside,
        "outside": outside,
    }
    assert (seen[0], seen[-1]) == ((0, done.bytes), (done.bytes, done.bytes))


def test_no_data_copies_only_the_logs(weir, suite):
    done = Run.import_cylc("suite", name="trial", data=False)
    assert (done.workflow, [each.folder for each in done.copies]) == ("trial/run1", ["log/job"])
    assert os.listdir(weir.root / "trial/run1/share") == []
    assert len(list((weir.root / "trial/run1/log/job").glob("*/*/01/job.out"))) == 3


def test_an_interrupted_import_cannot_be_played_and_carries_on(weir, suite, monkeypatch):
    monkeypatch.setattr(copying, "BATCH_BYTES", 15_000)
    for number in range(4):
        weir.write(suite.path / f"share/fields/{number}", str(number) * 10_000)
    new = weir.root / "suite/run2"
    interrupt_once(lambda: len(list(new.glob("share/*/[0-9]"))) == 2)
    kept = {path.name: path.stat().st_ctime_ns for path in new.glob("share/*/[0-9]")}
    with pytest.raises(WeirError, match="`weir import suite/run1` carries on"):
        Run("suite/run2").play()
    # What a copy that was killed leaves.
    weir.write(new / "share/fields.weir-part/.weir-draft-0/3", "33")
    assert Run.import_cylc("suite").workflow == "suite/run2"
    assert files_in(new / "share") == files_in(suite.path / "share")
    assert {name: (new / "share/fields" / name).stat().st_ctime_ns for name in kept} == kept
    assert len(Run("suite").jobs()) == 3


def test_an_interrupted_import_is_not_finished_from_a_run_that_has_moved_on(weir, suite):
    interrupt_once(lambda: True)
    suite.edit("DELETE FROM tasks_to_hold")
    with pytest.raises(WeirError, match="`weir clean suite/run2`, then import it again"):
        Run.import_cylc("suite")
    weir("clean", "suite/run2")
    assert Run.import_cylc("suite").workflow == "suite/run2"


def replace_program(weir, monkeypatch, name, script):
    program = weir.write(f"tools/{name}", f"#!/bin/bash\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    return program


def test_what_cannot_be_measured_is_copied_all_the_same(weir, suite, monkeypatch):
    weir.write(suite.path / "share/state", "precious")
    replace_program(weir, monkeypatch, "du", "exit 1")
    assert Run.import_cylc("suite").bytes == 0
    assert files_in(weir.root / "suite/run2/share") == files_in(suite.path / "share")


def test_a_file_called_cycle_is_copied(weir, suite):
    shutil.rmtree(suite.path / "share/cycle", ignore_errors=True)
    weir.write(suite.path / "share/cycle", "20300102")
    Run.import_cylc("suite")
    assert (weir.root / "suite/run2/share/cycle").read_text() == "20300102"


def test_a_copy_that_fills_the_disk_gives_the_room_back(weir, suite, monkeypatch):
    script = f'{shutil.which("cp")} "$@"; echo No space left on device >&2; exit 1'
    program = replace_program(weir, monkeypatch, "cp", script)
    with pytest.raises(WeirError, match="No space left"):
        Run.import_cylc("suite")
    assert os.listdir(weir.root / "suite/run2/log/job") == []
    program.unlink()
    Run.import_cylc("suite")
    assert files_in(weir.root / "suite/run2/log/job") == files_in(suite.path / "log/job")


def test_nothing_is_copied_to_a_disk_with_too_little_room_and_holes_take_none(weir, suite):
    (suite.path / "share/data").write_bytes(os.urandom(2_000_000))
    with open(suite.path / "share/holes", "wb") as file:
        file.truncate(8_000_000)
    disk = weir.home / "scratch/weir-run"
    with SmallDisk(disk):
        (disk / "other").write_bytes(bytes(3_000_000))
        with pytest.raises(WeirError, match=r"too little room for share.* 2,0\d\d,\d+ bytes are"):
            Run.import_cylc("suite")
        assert not any((weir.root / "suite/run2/log/job").iterdir())
        (disk / "other").unlink()
        Run.import_cylc("suite")
        assert files_in(weir.root / "suite/run2/share") == files_in(suite.path / "share")


def test_an_import_that_another_command_has_finished_is_not_done_again(weir, suite, monkeypatch):
    interrupt_once(lambda: True)
    survey = targets.survey

    async def be_overtaken(*arguments):
        weir("import", "suite")
        return await survey(*arguments)

    monkeypatch.setattr(targets, "survey", be_overtaken)
    with pytest.raises(WeirError, match="imported already"):
        Run.import_cylc("suite")


def test_a_terminal_shows_a_progress_bar(weir, suite):
    ours, theirs = pty.openpty()
    command = weir.spawn("import", "suite", stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while chunk := terminal.read(4096):
            shown += chunk
    assert (command.wait(), b"copying" in shown, b"kB" in shown) == (0, True, True)
