"""Definitions that have misled other engines, seen through the commands and a run."""

import re

from tests.support.engine import flow, ran


def test_list_graph_and_the_run_agree_on_an_exclusion_before_the_initial_point(weir):
    scheduling = "initial cycle point = 20300110\nfinal cycle point = 20300112"
    run = weir.install(flow("R/20300105T00Z/P1D ! R1 = a", "", "UTC mode = True", scheduling))
    weir("play", "flow", "-N")
    outputs = (
        "\n".join(ran(run)),
        weir("list", "flow", "--points=20300110,20300112").stdout,
        weir("graph", "flow", "20300110", "20300112", "--reference").stdout,
    )
    days = [sorted(set(re.findall(r"203001(\d\d)T0000Z/a", text))) for text in outputs]
    assert days == [["10", "11", "12"]] * 3


def test_a_graph_line_lost_to_a_comments_backslash_is_named(weir):
    text = flow("R1 = '''\na\n# a => old \\\na => b\n'''")
    number = text.lstrip("\n").splitlines().index("a => b") + 1
    assert f"line {number} is lost" in weir("validate", weir.source(text)).stderr


def test_no_carriage_return_reaches_a_job(weir):
    text = "#!jinja2\n" + flow("a", "%include task")
    task = '[[a]]\n\tscript = """\n\t\ttest "$A" = \\\n{{ 1 }}\n\t"""\n[[[environment]]]\nA = 1'
    run = weir.install(flow("a"))
    for name, content in (("flow.cylc", text), ("task", task)):
        (run.path / name).write_bytes(content.replace("\n", "\r\n").encode("utf-8-sig"))
    weir("play", "flow", "-N")
    job = (run.job_logs / "1/a/01/job").read_bytes()
    assert (b'test "$A"' in job, b"\r" in job) == (True, False)
