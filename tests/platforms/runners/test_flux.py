"""The Flux runner on replies as flux-core 0.88 printed them.

A scheduler's reason, exceptions other than `timeout` and `cancel`, and the complaints about an
inactive job or a missing service follow its manual pages and messages.
"""

from pathlib import Path

import pytest

from platforms.model import Resources
from platforms.runners.base import Ended, Gone, Pending, Rejected, Running, Submitted, Unknown
from tests.support.batch import Batch

IGNORED = "flux-jobs: WARNING: Filtering options ignored with jobid list\n"
DOWN = "flux-jobs: ERROR: Unable to connect to Flux: broker socket /run/none was not found\n"


@pytest.fixture
def batch(tmp_path):
    return Batch("flux", tmp_path)


def test_a_request_becomes_directives(batch):
    request = Resources(2, 8, 1, exclusive=True, requires=("a", "b"), partition="long")
    job = batch.job(resources=request, time_limit_seconds=90)
    assert batch.runner.directives(job) == [
        f"#flux: --job-name={job.name}",
        f"#flux: --output={job.out}",
        f"#flux: --error={job.err}",
        "#flux: --time-limit=90s",
        "#flux: --nodes=2",
        "#flux: --nslots=2",
        "#flux: --cores-per-slot=8",
        "#flux: --gpus-per-slot=1",
        "#flux: --exclusive",
        "#flux: --requires='a b'",
        "#flux: --queue=long",
    ]


def test_a_job_always_has_a_size_and_the_tasks_own_wins(batch):
    assert batch.directives()[3:] == ["#flux: --nslots=1"]
    lines = batch.directives(resources=Resources(nodes=2), directives={"-N": "4"})
    assert lines[3:] == ["#flux: --cores-per-slot=1", "#flux: -N 4"]


def test_memory_is_refused_since_flux_would_ignore_it(batch):
    outcome = batch.submit(batch.job(resources=Resources(memory_bytes=2**30)))
    assert outcome == Rejected("cannot submit: Flux does not schedule memory: remove `memory`")


@pytest.mark.parametrize("spelling", ["ƒuZZybuNNy", "fuZZybuNNy", "6731191091817518"])
def test_an_id_is_the_same_in_any_locale(batch, spelling):
    batch.answers("flux", f"flux-batch: WARNING: 3 days are left\n{spelling}\n")
    assert batch.submit(batch.job()) == Submitted("6731191091817518")


def test_a_refusal_gives_its_reason(batch):
    batch.answers("flux", stderr="flux-batch: ERROR: 'nope' is not a valid queue\n", status=1)
    assert batch.submit(batch.job()) == Rejected("flux-batch: ERROR: 'nope' is not a valid queue")


def test_one_query_gives_every_state(batch):
    rows = [
        "1|SCHED|||insufficient resources|",
        "2|DEPEND||||",
        "3|RUN||||",
        "4|CLEANUP||cancel||",
        "5|INACTIVE|COMPLETED|node-failure||lost a spare node",
        "6|INACTIVE|TIMEOUT|timeout||resource allocation expired",
        "7|INACTIVE|CANCELED|cancel||",
        "8|INACTIVE|FAILED|alloc||unsatisfiable request",
    ]
    batch.answers("flux", "".join(f"{row}\tname\n" for row in rows), IGNORED + "JobID 9 unknown\n")
    assert list(batch.poll(*"123456789").values()) == [
        Pending("insufficient resources"),
        Pending("dependency"),
        Running(),
        Running("cleaning up"),
        Ended("", "COMPLETED"),
        Ended("timelimit", "resource allocation expired"),
        Ended("cancel", "CANCELED"),
        Ended("alloc", "unsatisfiable request"),
        Gone(),
    ]
    (call,) = batch.calls
    assert "--count=0" in call.split()


def test_flux_sees_no_line_of_a_script_and_the_job_knows_its_id_without_flux(batch):
    job = batch.job("cat <<END\nflux: 3\nEND")
    login = "#!/usr/bin/env -S PATH=/usr/bin:/bin bash"
    Path(job.script).write_text(Path(job.script).read_text().replace("#!/bin/bash", login))
    batch.program("flux", 'if [[ $1 == batch ]]; then cp "$2" ~/seen; "$2"; fi; echo 7')
    assert batch.submit(job) == Submitted("7")
    assert "flux: 3" not in (batch.folder / "seen").read_text()
    assert (Path(job.out).read_text(), batch.starts(job)) == ("flux: 3\n", ["7 0"])


@pytest.mark.parametrize(("stderr", "status"), [(DOWN, 1), ("rpc: Function not implemented\n", 0)])
def test_a_failed_query_says_nothing_about_jobs(batch, stderr, status):
    batch.answers("flux", stderr=stderr, status=status)
    assert batch.poll("1") == Unknown(stderr.strip())


def test_killing_an_ended_job_is_no_error(batch):
    said = "flux-cancel: ERROR: ƒ2: job is inactive\nflux-cancel: ERROR: ƒ3: unknown job id\n"
    batch.answers("flux", stderr=said, status=1)
    assert batch.kill("1", "2") == {}
    batch.answers("flux", stderr=DOWN, status=1)
    assert list(batch.kill("1", "2")) == ["1", "2"]


def test_a_job_is_found_by_name(batch):
    job = batch.job()
    batch.answers("flux", "12|SCHED||||\n")
    assert batch.find(job) == Submitted("12")
    assert batch.calls[0].endswith(f"--name={job.name}")
    batch.answers("flux")
    assert batch.find(job) == Gone()
