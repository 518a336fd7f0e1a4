"""Logs and cleaning on a host with files of its own."""

import os
from dataclasses import replace

import pytest

from platforms.follow.retrieval import size_in_bytes
from platforms.hosts.interface import HostError
from platforms.hosts.reading import NoSuchFile
from platforms.hosts.remote import visit
from platforms.model import Refused
from tests.support.dispatch import FarRig


def there(rig, action):
    async def visiting():
        async with visit(rig.run, rig.platforms["far"]) as remote:
            return await action(remote)

    return rig.await_(visiting())


async def joined(chunks):
    return b"".join([chunk async for chunk in chunks])


def test_reading_a_log(far_rig):
    job = far_rig.submit()
    far_rig.end(job)
    data = os.urandom(600_000) + b"\nlast\ntwo\n"
    (far_rig.folder(job) / "a b").write_bytes(data)
    folder = f"log/job/1/{job.task}/NN"

    async def read(remote):
        assert {"a b", "job.out", "job.status"} < set(await remote.names(folder))
        assert await joined(remote.read(f"{folder}/a b")) == data
        assert await joined(remote.read(f"{folder}/a b", last_lines=2)) == b"last\ntwo\n"
        assert await remote.end(f"{folder}/a b", 2, 99) == b"last\ntwo\n"
        assert await remote.end(f"{folder}/a b", 2, 6) == b"t\ntwo\n"
        # Far too large to be read in the time that a test has.
        with (far_rig.folder(job) / "vast").open("wb") as file:
            file.truncate(1 << 40)
        assert await remote.end(f"{folder}/vast", 8, 100) == bytes(100)
        (far_rig.folder(job) / "vast").unlink()
        assert await joined(remote.read(f"{folder}/job.err")) == b""
        with pytest.raises(NoSuchFile, match="missing"):
            await joined(remote.read(f"{folder}/missing"))

    there(far_rig, read)


def test_following_waits_for_a_file_and_survives_its_truncation(far_rig):
    far_rig.there.mkdir(parents=True)
    file = far_rig.there / "growing"

    async def follow(remote):
        chunks = remote.follow("growing")
        assert await anext(chunks) == b""
        for text, new in [(b"one\n", b"one\n"), (b"one\ntwo\n", b"two\n"), (b"3\n", b"3\n")]:
            file.write_bytes(text)
            assert (await anext(chunks) or await anext(chunks)) == new

    there(far_rig, follow)


def test_logs_are_retrieved_up_to_a_size_before_the_dispatcher_closes(tmp_path, far):
    settings = {"retrieve_job_logs_max_size": "2K", "retrieve_job_logs_retry_delays": (3600.0,)}
    with FarRig(tmp_path, far, retrieve_job_logs=True, **settings) as rig:
        job = rig.submit('echo oops >&2; seq 5000 >"$CYLC_TASK_LOG_DIR/big"; false')
        rig.end(job)
    here = rig.run_dir / "log/job" / str(job)
    assert sorted(os.listdir(here)) == ["job", "job.err", "job.out", "job.status", "route"]
    assert (here / "job.err").read_bytes() == (rig.folder(job) / "job.err").read_bytes()


def test_output_that_a_batch_system_delivers_after_the_end_is_retrieved(tmp_path, far, monkeypatch):
    monkeypatch.setattr("platforms.follow.retrieval.LATE_OUTPUT_SECONDS", (0.1,) * 600)
    sbatch = tmp_path / "sbatch"
    sbatch.write_text(
        '#!/bin/bash\njob=${!#}; : >"$job.out"\n'
        'SLURM_JOB_ID=7 bash "$job" &>"$job.spool" </dev/null & echo 7\n'
    )
    sbatch.chmod(0o755)
    settings = {"job_runner": "slurm", "job_submission_executable_paths": (str(tmp_path),)}
    with FarRig(tmp_path, far, retrieve_job_logs=True, **settings) as rig:
        job = rig.submit("echo late")
        out = rig.run_dir / "log/job" / str(job) / "job.out"
        rig.wait(out.exists)
        (rig.folder(job) / "job.spool").replace(rig.folder(job) / "job.out")
        assert "late\n" in rig.wait(out.read_text)


def test_sizes_are_read_as_rsync_reads_them():
    assert [size_in_bytes(text) for text in ("10", "1.5k", "1MB", "1MiB")] == [10, 1536, 1e6, 2**20]
    with pytest.raises(ValueError, match="like 10M"):
        size_in_bytes("large")


def test_symlink_dirs_are_made_and_cleaned_and_other_links_are_not_followed(far_rig, tmp_path):
    rig, scratch, precious = far_rig, tmp_path / "scratch", tmp_path / "precious"
    links = {"work": str(scratch), "share/cycle": "$HOME/fast"}
    rig.platforms["far"] = replace(rig.platforms["far"], symlink_dirs=links)
    precious.mkdir()
    (precious / "a.nc").touch()
    job = rig.submit('touch a.nc b.txt; ln -s "$P" out', variables={"P": str(precious)})
    assert rig.end(job).exit_code == 0
    work = scratch / "weir-run" / rig.run.workflow_id / "work/1" / job.task
    assert "/fast/weir-run/" in os.readlink(rig.there / "share/cycle")

    there(rig, lambda remote: remote.clean(["work/**/*.nc", "work/1/*/out/*"]))
    assert sorted(os.listdir(work)) == ["b.txt", "out"]
    with pytest.raises(HostError, match="not a path inside"):
        there(rig, lambda remote: remote.clean(["../*"]))

    assert there(rig, lambda remote: remote.clean()) == [str(rig.there)]
    assert not rig.there.exists()
    assert os.listdir(scratch / "weir-run") == []
    assert os.listdir(precious) == ["a.nc"]


@pytest.mark.parametrize(
    ("part", "target", "refused"),
    [
        ("share", "scratch/cylc-run/old/run1/share", True),
        ("share/cycle", "elsewhere/old/data", True),
        ("work", "project/data", False),
    ],
)
def test_no_job_writes_through_a_link_into_another_run(far_rig, tmp_path, part, target, refused):
    (tmp_path / "elsewhere/old/.service").mkdir(parents=True)
    (tmp_path / target).mkdir(parents=True)
    (far_rig.there / part).parent.mkdir(parents=True)
    (far_rig.there / part).symlink_to(tmp_path / target)
    job = far_rig.submit()
    if refused:
        assert "leads into another run" in str(far_rig.first(job, Refused))
        assert os.listdir(tmp_path / target) == []
    else:
        assert far_rig.end(job).exit_code == 0


def test_cleaning_removes_the_link_that_rose_needed(far_rig, far):
    far_rig.end(far_rig.submit("true || rose task-run"))
    assert (far.home / "cylc-run" / far_rig.run.workflow_id).samefile(far_rig.there)
    there(far_rig, lambda remote: remote.clean())
    assert os.listdir(far.home / "cylc-run") == []


def test_cleaning_leaves_another_run_of_the_same_name(far_rig):
    far_rig.end(far_rig.submit())
    (far_rig.there / ".service/run-key").write_text("another\n")
    with pytest.raises(HostError, match="another run"):
        there(far_rig, lambda remote: remote.clean())
    assert far_rig.there.exists()
