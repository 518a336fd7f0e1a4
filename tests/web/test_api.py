"""The JSON API against real schedulers: each route gives what its command prints."""

import json
import os
import re
import shlex
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.live import definition, start
from tests.support.waiting import wait_until
from workflow.web.commands import COMMANDS

FAILS = "[[a]]\nscript = echo broken >&2; exit 3"


def timeless(answer):
    return re.sub(r"\([^()]* ago\)", "", json.dumps(answer))


def pages(server, path):
    route = path.partition("?")[0]
    while True:
        reply = server.request(f"api/v1/{path}")
        yield reply.json
        if not reply.headers["Link"]:
            return
        path = route + reply.headers["Link"][1:].partition(">")[0]


def test_queries_give_what_the_commands_print_and_long_lists_come_in_pages(weir, server):
    run = start(weir, "a & b & c => d", FAILS)
    run.until_state("stalled")
    assert server.get("runs") == weir.json("scan", "--states=all")
    assert server.get("status", id="flow") == run.status().to_json()
    assert timeless(server.get("why", id="flow//1/d")) == timeless(weir.json("why", "flow//1/d"))
    assert server.get("plan", id="flow") == run.plan().to_json()
    assert server.get("eta", id="flow", task="1/d")["blocked_by"] == "1/a"
    jobs, events = ([each.to_json() for each in found] for found in (run.jobs(), run.events()))
    assert list(pages(server, "jobs?id=flow&limit=2")) == [jobs[:2], jobs[2:]]
    assert server.get("jobs", id="flow//1/b") == jobs[1:2]
    assert [e for page in pages(server, "events?id=flow&limit=7") for e in page] == events
    ids = [
        [task["id"] for task in page["tasks"]] for page in pages(server, "status?id=flow&limit=1")
    ]
    assert ids == [["1/a"], ["1/d"]]
    assert b'weir_tasks{run="flow",state="failed"} 1.0' in server.request("metrics").body

    assert "did you mean" in server.get("status", id="flwo", status=404)["error"]
    assert "limit" in server.get("jobs", id="flow", limit=10_001, status=400)["error"]
    assert "taks" in server.get("why", id="flow", taks="1/a", status=400)["error"]
    assert "status" in server.get("state", status=404)["error"]
    for bad in ("../flow", "/etc", "a\0b", ""):
        server.get("status", id=bad, status=400)


def test_a_command_gives_its_result_and_is_logged_in_the_tokens_name(weir, server):
    run = start(weir, "a => b", "[[a]]\ninherit = GATED", paused=True)
    ana = server.add_token("ana", "--operator")
    result = server.post("hold", id="flow", tasks=["1/a"], token=ana)
    assert (result["changed"], result["command"]) == (["1/a"], "weir hold flow//1/a")
    assert run.task("1/a").held
    rehearsed = server.post("remove", id="flow", tasks=["1/a"], dry_run=True)
    assert rehearsed["command"].endswith(" --dry-run") and run.task("1/a")
    missed = server.post("release", id="flow", tasks=["1/a", "1/zz"], status=422)
    assert (missed["changed"], missed["unmatched"][0]["pattern"]) == (["1/a"], "1/zz")
    server.post("reload", id="flow", token=ana)
    server.post("play", id="flow", token=ana)
    users = [
        (event.context["command"], event.context["user"] == "ana")
        for event in run.events()
        if event.name == "request" and not event.task
    ]
    assert users == [("hold", True), ("release", False), ("reload", True), ("resume", True)]

    # Neither a misspelt argument nor an empty list may come to mean every task.
    assert "task" in server.post("kill", id="flow", task=["1/a"], status=400)["error"]
    assert "at least one" in server.post("kill", id="flow", tasks=[], status=400)["error"]
    refusal = server.post("broadcast", id="flow", expire="2", namespaces=["a"], status=400)
    assert "give no points or namespaces" in refusal["error"]
    assert server.request("api/v1/kill", b"{").status == 400
    server.post("stop", id="flow", mode="kill")
    run.until_stopped()
    assert "not running" in server.post("pause", id="flow", status=409)["error"]


# Each with its arguments, but for `id`.
REQUESTS = [
    ("hold", {"after": "1"}),
    ("release", {"all": True}),
    ("set", {"tasks": ["1/b"], "prerequisites": ["1/a:succeeded"], "flow": [1], "wait": True}),
    ("remove", {"tasks": ["1/b"], "spawn_next": False}),
    ("broadcast", {"settings": {"[environment]X": "it's #1; $(a)"}, "points": ["1"]}),
    ("broadcast", {"settings": {"script": "a"}, "namespaces": ["b"]}),
    ("broadcast", {"cancel": ["script"], "namespaces": ["b"]}),
    ("broadcast", {"clear": True}),
    ("ext-trigger", {"message": "-new data", "trigger_id": "7"}),
    ("kill", {"tasks": ["1/a"], "abandon": True}),
    ("poll", {}),
    ("stop", {"task": "1/b"}),
    ("trigger", {"tasks": ["1/a"], "flow": "new", "flow_description": "a b"}),
]


@pytest.mark.long
def test_the_line_that_is_shown_makes_the_same_request(weir, server):
    def asked(run):
        requests = (event for event in run.events() if event.name == "request" and not event.task)
        return [event.context for event in requests]

    by_api, by_line = (start(weir, "a => b", name=name, paused=True) for name in ("one", "two"))
    for name, arguments in REQUESTS:
        server.post(name, id="one", **arguments)
        weir(*shlex.split(server.post(f"{name}/line", id="two", **arguments)["command"])[1:])
    assert asked(by_api) == asked(by_line) and len(asked(by_api)) == len(REQUESTS)


@pytest.mark.long
def test_only_the_plan_that_was_shown_is_applied(weir, server):
    run = start(weir, "a", paused=True)
    weir.source(definition("a & b"))
    shown = server.get("vr-plan", id="flow")
    assert (shown["plan"]["added"], len(shown["plan"]["files"])) == (["b"], 1)
    weir.source(definition("a & c"))
    assert (
        "out of date" in server.post("vr", id="flow", digest=shown["digest"], status=400)["error"]
    )
    assert run.status().version == 1
    assert server.post("vr", id="flow")["data"]["added"] == ["c"]


@pytest.mark.long
def test_a_frozen_scheduler_holds_up_no_other_run(weir, server):
    for name in ("frozen", "well"):
        start(weir, "a", name=name, paused=True)
    os.kill(pid := weir.scheduler_pid("frozen"), signal.SIGSTOP)
    with ThreadPoolExecutor(40) as threads:
        stuck = [threads.submit(server.post, "poll", id="frozen") for _ in range(20)]
        stuck += [threads.submit(server.get, "why", id="frozen") for _ in range(20)]
        wait_until(lambda: server.log.read_text().count("poll") == 20)
        assert server.post("hold", id="well", tasks=["1/a"])["changed"] == ["1/a"]
        assert server.get("status", id="well")["tasks"][0]["held"]
        assert not any(each.done() for each in stuck[:20]) and not all(e.done() for e in stuck[20:])
        os.kill(pid, signal.SIGCONT)
        assert {each.result()["workflow"] for each in stuck} == {"frozen"}


def test_a_viewer_can_give_no_command(weir, server):
    viewer = server.add_token("bo")
    for name in COMMANDS:
        assert "viewer" in server.post(name, id="flow", token=viewer, status=403)["error"]
