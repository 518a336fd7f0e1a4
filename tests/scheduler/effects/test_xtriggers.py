import json

from tests.support.engine import command, events, flow, lines, ran, wait_for_event

KEEP = "[[a]]\nscript = env | grep '^[a-z]_' | sort > \"$CYLC_WORKFLOW_SHARE_DIR/results\""


def declared(*declarations):
    return "\n".join(["[[xtriggers]]", *declarations])


def test_results_of_built_in_and_own_functions_reach_the_job(weir):
    third_time = """
        from cylc.flow import LOG
        from pathlib import Path

        async def third_time(folder):
            LOG.info("called"), print("noise")
            with Path(folder, "calls").open("a") as calls:
                calls.write("x")
                return calls.tell() == 3, {"text": "two words"}
    """
    scheduling = declared(
        "e = echo(1, point=%(point)s, succeed=True)",
        "r = xrandom(100)",
        "t = third_time(%(workflow_share_dir)s):PT0S",
    )
    definition = flow("@e & @r & @t => a", KEEP, scheduling=scheduling)
    run = weir.start(definition, "-N", files={"lib/python/third_time.py": third_time})
    results = dict(line.split("=") for line in lines(run.share / "results"))
    assert results.pop("r_COLOR") and results.pop("r_SIZE")
    assert results == {"e_point": "1", "e_succeed": "True", "t_text": "two words"}
    assert (run.share / "calls").read_text() == "xxx"


def test_functions_that_raise_crash_hang_or_return_nonsense_harm_nothing(weir):
    weir.site("[scheduler]\nprocess pool timeout = PT5S")
    faulty = """
        import os, time

        def faulty(how):
            if how == "crash":
                os.kill(os.getpid(), 9)
            if how == "hang":
                time.sleep(1000)
            return 1 / 0 if how == "raise" else 42
    """
    ways = ("raise", "crash", "hang", "nonsense")
    scheduling = declared(*(f"{how} = faulty({how}):PT1H" for how in ways))
    graph = " & ".join(f"@{how}" for how in ways) + " => a"
    run = weir.start(flow(graph, scheduling=scheduling), files={"lib/python/faulty.py": faulty})
    weir.wait_until(lambda: len(events(run, name="exception")) == len(ways))
    said = " ".join(json.loads(each.context)["note"] for each in events(run, name="exception"))
    for cause in ("ZeroDivisionError", "faulty.py:8", "signal 9", "time limit", "returned 42"):
        assert cause in said
    command(run, "trigger", tasks=["1/a"])
    weir.wait_stopped()
    assert ran(run) == ["1/a/01"]


def test_one_run_waits_for_an_output_of_another_that_has_not_started(weir):
    cycling = "initial cycle point = 2030\n"
    scheduling = cycling + declared(
        'u = workflow_state("up//%(point)s/b:x", is_trigger=True):PT1S',
        "o = workflow_state(up, b, %(point)s):PT1S",
    )
    run = weir.start(flow("@u & @o => a", KEEP, scheduling=scheduling))
    upstream = "[[b]]\nscript = cylc message ready\n[[[outputs]]]\nx = ready"
    weir.start(flow("b:x", upstream, "cycle point format = %Y", cycling), "-N", name="up")
    wait_for_event(run, "20300101T0000Z/a", "finish")
    results = lines(run.share / "results")
    assert {"u_point=2030", "u_trigger=x", "u_workflow=up", "o_status=succeeded"} <= set(results)
