"""The PBS runner on replies as OpenPBS 23.06 printed them, cut down to the fields that count.

The caching qstat's replies follow NCAR's qstat-cache. A lost connection, a refused kill, a moved
job and an end for want of memory follow OpenPBS's manual pages and messages.
"""

from pathlib import Path

import pytest

from platforms.model import Resources
from platforms.runners.base import (
    Ended,
    Gone,
    Pending,
    Rejected,
    Requeuing,
    Running,
    Submitted,
    Unknown,
    Unsure,
)
from tests.support.batch import Batch, saying

FINISHED = "qstat: {} Job has finished, use -x or -H to obtain historical job information\n"
NO_HISTORY = saying(stderr="qstat: PBS is not configured to maintain job history 2.head\n")
TERMINATED = "Job run at Sat Dec 26 at 07:20 on (head:ncpus=1) and terminated b\n\ty root@head"
NO_SERVER = "Connection refused\nqstat: cannot connect to server head (errno=15010)\n"


@pytest.fixture
def batch(tmp_path):
    batch = Batch("pbs", tmp_path)
    batch.answers("qselect")
    return batch


def record(job_id, state, **fields):
    lines = [f"    {name} = {value}" for name, value in {"job_state": state, **fields}.items()]
    return "\n".join([f"Job Id: {job_id}", "    Job_Name = a", *lines, "", ""])


def qstat(batch, present, history=NO_HISTORY):
    batch.program("qstat", f"if [[ $2 == -x ]]; then {history}; else {present}; fi")


def test_a_request_becomes_directives(batch):
    request = Resources(2, 8, 1, 2**30, exclusive=True, requires=("bigmem",), partition="long")
    job = batch.job(resources=request, time_limit_seconds=90, directives={"-V": ""})
    assert batch.runner.directives(job) == [
        f"#PBS -N {job.name}",
        f"#PBS -o {job.job_dir}/job.pbs.out",
        f"#PBS -e {job.job_dir}/job.pbs.err",
        "#PBS -l walltime=90",
        "#PBS -l select=2:ncpus=8:ngpus=1:mem=1024mb:bigmem=true",
        "#PBS -l place=scatter:excl",
        "#PBS -q long",
        "#PBS -V",
    ]


@pytest.mark.parametrize(
    ("own", "lines"),
    [
        ({"-l select": "4:ncpus=2"}, ["#PBS -l walltime=90", "#PBS -l select=4:ncpus=2"]),
        ({"-l": "select=4:ncpus=2"}, ["#PBS -l walltime=90", "#PBS -l select=4:ncpus=2"]),
        ({"-l": "walltime=1:00,nodes=2"}, ["#PBS -l walltime=1:00,nodes=2"]),
    ],
)
def test_the_tasks_own_directives_win(batch, own, lines):
    spec = {"resources": Resources(cores=8), "time_limit_seconds": 90, "directives": own}
    assert batch.directives(**spec)[3:] == lines


def test_short_names_stay_unique_and_are_the_ones_looked_for(tmp_path):
    batch = Batch("pbs", tmp_path, job_name_length_maximum=15)
    first, second = batch.job(), batch.job()
    name = batch.runner.directives(first)[0].split()[-1]
    assert len(name) == 15
    assert name[-10:] not in batch.runner.directives(second)[0]
    batch.answers("qselect", "31.head\n")
    assert batch.find(first) == Submitted("31.head")
    assert batch.calls[0].endswith(f"-N {name}")
    batch.answers("qselect")
    assert batch.find(first) == Gone()
    batch.answers("qselect", stderr=NO_SERVER, status=1)
    assert isinstance(batch.find(first), Unknown)


def test_the_id_is_found_among_warnings(batch):
    batch.answers("qsub", "Warning: 97 hours are left in project 12\n31.head.example.org\n")
    assert batch.submit(batch.job()) == Submitted("31.head.example.org")


@pytest.mark.parametrize(
    ("stderr", "status", "outcome"),
    [
        # qsub exits with the low byte of PBS's error number.
        ("qsub: Unknown queue", 15018 % 256, Rejected),
        ("qsub: Unknown resource Resource_List.foo", 187, Rejected),
        ("qsub: Job violates queue and/or server resource limits", 15036 % 256, Rejected),
        ("qsub: End of File", 1, Unsure),
        ("qsub: Protocol error", 15031 % 256, Unsure),
    ],
)
def test_a_refusal_is_told_from_a_lost_reply(batch, stderr, status, outcome):
    batch.answers("qsub", stderr=stderr, status=status)
    assert batch.submit(batch.job()) == outcome(stderr)


def test_one_qstat_gives_every_live_state(batch):
    wrapped = "Can Never Run: Insufficient amount of resource: ncpus (R: 64 A: 8\n\t T: 8)"
    records = [
        record("1.head.example.org", "Q", comment=wrapped),
        record("2.head", "H"),
        record("3.head", "R", run_count=1),
        record("4.head", "E"),
        record("5.head", "Q", run_count=1),
    ]
    qstat(batch, saying("".join(records)))
    assert list(batch.poll(*(f"{n}.head" for n in range(1, 6))).values()) == [
        Pending("Can Never Run: Insufficient amount of resource: ncpus (R: 64 A: 8 T: 8)"),
        Pending("held"),
        Running(),
        Running("exiting"),
        Requeuing(),
    ]
    assert batch.calls == ["qstat -f -E 1.head 2.head 3.head 4.head 5.head"]


def test_history_gives_the_cause_of_an_end(batch):
    ids = [f"{n}.head" for n in range(1, 6)]
    complaints = "".join(map(FINISHED.format, ids[:4])) + "qstat: Unknown Job Id 5.head\n"
    history = [
        record("1.head", "F", Exit_status=-29),
        record("2.head", "F", Exit_status=-27),
        record("3.head", "F", Exit_status=0, comment=TERMINATED),
        record("4.head", "M"),
    ]
    qstat(batch, saying(stderr=complaints, status=153), saying("".join(history), status=153))
    *ended, purged = batch.poll(*ids).values()
    assert [each.cause for each in ended] == ["timelimit", "out-of-memory", "cancel", ""]
    assert purged == Gone()


def test_without_history_an_ended_job_is_gone_though_qstat_leaves_it_out_in_silence(batch):
    unknown = saying(stderr="qstat: Unknown Job Id 2.head\n", status=153)
    qstat(batch, f"if [[ $2 == -E ]]; then {saying(record('1.head', 'R'))}; else {unknown}; fi")
    assert batch.poll("1.head", "2.head") == {"1.head": Running(), "2.head": Gone()}
    assert batch.calls[1] == "qstat -f 2.head"


def test_a_caching_qstat_neither_loses_a_new_job_nor_hides_the_others(batch):
    forgotten = "qstat: Unknown Job Id 2.head\nqstat: Unknown Job Id 3.head\n"
    qstat(batch, saying(record("1.head", "R") + forgotten, status=153))
    batch.answers("qselect", "1.head\n3.head\n")
    assert batch.poll("1.head", "2.head", "3.head") == {"1.head": Running(), "2.head": Gone()}
    batch.answers("qselect", stderr=NO_SERVER, status=1)
    assert batch.poll("1.head", "2.head", "3.head") == {"1.head": Running()}


def test_the_remark_that_names_a_limit_is_added_to_the_jobs_own_errors_once(batch):
    job = batch.job("echo mine >&2")
    batch.run(f"bash {job.script}")
    remark = "=>> PBS: job killed: walltime 26 exceeded limit 20\n"
    Path(job.job_dir, "job.pbs.err").write_text(remark)
    for _ in range(2):
        batch.run(batch.runner.collect_command(job))
    assert Path(job.err).read_text() == f"mine\n{remark}"
    assert batch.runner.cause_in_log(Path(job.err).read_text()) == "timelimit"


def test_joined_streams_go_to_one_file(batch):
    job = batch.job("echo out; echo err >&2", directives={"-j": "oe"})
    batch.run(f"bash {job.script}")
    assert Path(job.out).read_text() == "out\nerr\n"


@pytest.mark.parametrize("name", ["pbs", "pbs_multi_cluster"])
def test_the_question_of_a_platform_check_has_an_answer(tmp_path, name):
    batch = Batch(name, tmp_path)
    batch.answers("qselect")
    qstat(batch, saying(stderr="qstat: Unknown Job Id 1.head\n", status=153))
    assert batch.poll("1") == {"1": Gone()}


def test_a_server_that_is_down_says_nothing_about_jobs(batch):
    for name in ("qstat", "qdel"):
        batch.answers(name, stderr=NO_SERVER, status=1)
    assert "cannot connect" in batch.poll("1.head").reason
    assert list(batch.kill("1.head", "2.head")) == ["1.head", "2.head"]


def test_a_kill_fails_only_for_the_job_that_is_refused(batch):
    refused = "qdel: Unauthorized Request 3.head"
    complaints = f"qdel: Unknown Job Id 1.head\nqdel: Job has finished 2.head\n{refused}\n"
    batch.answers("qdel", stderr=complaints, status=159)
    assert batch.kill("1.head", "2.head", "3.head", "4.head") == {"3.head": refused}


def test_each_of_several_servers_is_asked_about_its_own_jobs(tmp_path):
    batch = Batch("pbs_multi_cluster", tmp_path)
    batch.answers("qselect")
    east, west = saying(record("7.east.example", "R")), saying("", FINISHED.format("7.west"), 35)
    qstat(batch, f"if [[ $* == *@east ]]; then {east}; else {west}; fi")
    assert batch.poll("7.east", "7.west") == {"7.east": Running(), "7.west": Ended()}
    batch.answers("qdel")
    assert batch.kill("7.west") == {}
    assert (batch.calls[0], batch.calls[-1]) == (
        "qstat -f -E 7.east@east",
        "qdel 7.west@west",
    )
