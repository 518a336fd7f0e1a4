"""Logs through the API: in pieces, searched and whole; here, on a job host, and archived."""

import pytest

from tests.support.live import start
from tests.support.sshd import SshHost
from tests.support.system import ssh_platform
from tests.support.web import Watcher
from workflow.client import Subject
from workflow.client.browse import logs

WRITES = "pre-script = seq -f 'line %g' 30000; printf 'Caf\\xe9 ERROR\\n'"


def check_log(server, task):
    where = {"id": "flow", "task": task}
    with server.socket() as link:
        tail = Watcher(link, server.token).watch(
            "log", until=lambda answer: "ERROR" in str(answer["rows"]), **where
        )
    reply = server.request(server.get("log/ticket", **where)["url"], token="")
    assert reply.body.count(b"line ") == 30_000 and b"Caf\xe9 ERROR" in reply.body
    assert "attachment" in reply.headers["Content-Disposition"]
    first = tail["rows"][0]
    assert reply.body[first["start"] : first["end"]] == first["text"].encode()
    earlier = server.get("log", end=first["start"], **where)
    assert reply.body[earlier["start"] - 1 : first["start"]] == f"\n{earlier['text']}".encode()
    [found] = server.get("log/search", text="error", **where)["lines"]
    assert found["text"] == "Caf\\xe9 ERROR\n" and reply.body[found["start"] :].startswith(b"Caf")


@pytest.mark.long
def test_a_log_reads_the_same_on_a_job_host_and_in_an_archive(weir, server, tmp_path):
    cycling = "cycling mode = integer\nfinal cycle point = 2\n[[graph]]\nR1 = near\nR1/2 = far"
    runtime = f"[[root]]\n{WRITES}\n[[far]]\nscript = sleep 600\nplatform = far"
    with SshHost(tmp_path / "far") as host:
        weir.site(ssh_platform(host))
        run = start(weir, "", runtime, cycling)
        run.until("2/far", "start")
        run.until("1/near", "clean")
        check_log(server, "2/far")
        (run.path / "log/job/2/far/01/job-activity.log").write_text("written here")
        assert run.log("2/far", "a") == "written here"
        weir("prune", "flow", "--before", "2")
        assert not (run.path / "log/job/1").exists()
        check_log(server, "1/near/01")
        err = host.home / "weir-run" / run.id / "log/job/2/far/01/job.err"
        err.unlink()
        err.symlink_to(weir.write("private", "mine"))
        refusal = server.get("log", id="flow", task="2/far", file="job.err", status=400)
        assert "leads out of" in refusal["error"]
        run.kill("2/far")


def test_the_last_words_of_a_sites_tailer_are_shown(weir, server):
    # The second line comes too soon after the first to be sent on a timer.
    tailer = "sleep 1; echo first; sleep 0.05; echo last; sleep 600"
    weir.site(f"[platforms]\n[[localhost]]\nout tailer = {tailer}\n")
    run = start(weir, "a", "[[a]]\ninherit = GATED")
    run.until("1/a", "start")
    with server.socket() as link:
        tail = Watcher(link, server.token).watch(
            "log", until=lambda answer: "last" in str(answer["rows"]), id="flow", task="1/a"
        )
    assert [row["text"] for row in tail["rows"]] == ["first\nlast\n"]


def test_no_route_reads_outside_a_runs_logs(weir, server):
    run = start(weir, "a", f"[[a]]\n{WRITES}")
    run.until_stopped()
    check_log(server, "1/a")
    assert server.get("log", id="flow//1/a") == server.get("log", id="flow", task="1/a")
    server.get("log", id="flow//1/a", file="job", token=server.add_token("bo"), status=403)
    assert server.get("log", id="flow//1/a", start=2**53 - 1)["text"] == ""
    assert server.get("log/search", id="flow//1/a", text="line", start=2**53 - 1)["lines"] == []
    ticket = server.get("log/ticket", id="flow", task="1/a")["url"]
    assert [server.request(ticket, token="").status for _ in range(2)] == [200, 401]
    for file in ("../../../../../flow.cylc", "/etc/passwd", "."):
        assert (
            "not a log" in server.get("log", id="flow", task="1/a", file=file, status=400)["error"]
        )
    server.get("log", id="flow", task="../..", status=400)
    err = run.path / "log/job/1/a/01/job.err"
    err.unlink()
    err.symlink_to(weir.write("private", "mine"))
    refusal = server.get("log/whole", id="flow", task="1/a", file="job.err", status=400)
    assert "leads out of" in refusal["error"]
    with server.socket() as link:
        answer = Watcher(link, server.token).watch("stderr", id="flow", subject="1/a/01")
    assert "leads out of" in answer["error"]


def test_why_quotes_no_stderr_from_outside_the_runs_logs(weir, server):
    run = start(weir, "a => b", "[[a]]\nscript = false")
    run.until("1/a", "clean")
    err = run.path / "log/job/1/a/01/job.err"
    err.unlink()
    err.symlink_to(weir.write("private", "my own words"))
    answer = str(server.get("why", id="flow//1/b", token=server.add_token("bo")))
    assert "leads out of" in answer and "my own words" not in answer


@pytest.mark.parametrize("gap", [b"\n", b" "])
def test_a_search_finds_each_match_once_across_chunks_and_pages(weir, monkeypatch, gap):
    monkeypatch.setattr(logs, "MOST_MATCHES", 2)
    monkeypatch.setattr(logs, "SEARCH_BYTES", 200_000)
    monkeypatch.setattr(logs, "_LONGEST_LINE", 100)
    run = logs.RunDir("flow", weir.home / "flow")
    run.scheduler_logs.mkdir(parents=True)
    # Each lies across the boundary of two reads.
    places = [65_536 * number - 3 for number in range(1, 20, 2)]
    data = bytearray((b"." * 63 + gap) * 21_000)
    for place in places:
        data[place : place + 6] = b"Needle"
    run.scheduler_log.write_bytes(data)
    log, found, at = logs.Log(run, Subject(), ""), [], 0
    while at is not None:
        matches = log.search("NEEDLE", at)
        found += [line.start + line.text.index("Needle") for line in matches.lines]
        at = matches.next
    assert found == places
