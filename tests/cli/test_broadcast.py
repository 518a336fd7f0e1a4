"""`weir broadcast`. The expected text is what Cylc 8.7.0 prints."""

from tests.support.live import start

YEARLY = "initial cycle point = 2030\nfinal cycle point = 2031\n[[graph]]\nP1Y = a"
RUNTIME = """
    [[FAMILY]]
    [[a]]
        inherit = FAMILY
        script = echo "$WORD" > "$HOME/${CYLC_TASK_CYCLE_POINT:0:4}"
"""


def test_set_display_and_cancel(weir):
    start(weir, "", RUNTIME, YEARLY, paused=True)

    def broadcast(*arguments, **options):
        return weir("broadcast", "flow", *arguments, **options).stdout.splitlines()

    assert broadcast("-s", "[environment] A = 1", "-s", "execution retry delays=PT1M") == [
        "Broadcast set:",
        "+ [*/root] [environment]A=1",
        "+ [*/root] execution retry delays=PT1M",
    ]
    # `--name` is short for `--namespace`.
    assert broadcast("-p", "2031", "--name", "a", "-n", "FAMILY", "-s", "[environment]A=2") == [
        "Broadcast set:",
        "+ [20310101T0000Z/FAMILY] [environment]A=2",
        "+ [20310101T0000Z/a] [environment]A=2",
    ]
    assert broadcast("-d")[:6] == [
        "*                            ",
        " `-root                      ",
        "   |-environment             ",
        "   | `-A                     1",
        "   `-execution retry delays  [60.0]",
        "20310101T0000Z               ",
    ]
    assert weir.json("broadcast", "flow", "-k", "2031/a") == {
        "environment": {"A": "2"},
        "execution retry delays": [60.0],
    }
    assert broadcast("-c", "[environment]A") == [
        "Broadcast cancelled:",
        "- [*/root] [environment]A=1",
    ]
    assert broadcast("-c", "[environment]A", status=1) == []
    assert len(broadcast("--expire=2032")) == 3
    assert len(broadcast("--clear")) == 2
    assert broadcast("--clear", env={"WEIR_CALLED_AS": "cylc"}) == broadcast("-d") == []


def test_a_hash_on_the_command_line_is_no_comment(weir):
    run = start(weir, "", RUNTIME, YEARLY, paused=True)
    settings = ["[environment]A=a # b", '[environment]B="a # b"', "execution time limit=PT60M"]
    printed = weir("broadcast", "flow", *(f"--set={setting}" for setting in settings)).stdout
    assert printed.splitlines()[1:] == [f"+ [*/root] {setting}" for setting in settings]
    assert run.broadcasts()["*"]["root"]["environment"] == {"A": "a # b", "B": "a # b"}
    assert weir("broadcast", "flow", "--clear").stdout.splitlines()[1:] == [
        "- [*/root] [environment]A=a # b",
        "- [*/root] [environment]B=a # b",
        "- [*/root] execution time limit=PT1H",
    ]


def test_what_does_not_fit_the_workflow_is_refused(weir):
    run = start(weir, "", RUNTIME, YEARLY, paused=True)
    for arguments, said in (
        (["-s", "scirpt=true"], "script"),
        (["-s", "script"], "has no value"),
        (["-s", "[environment=1"], "does not name a setting"),
        (["-s", "execution time limit=soon"], "soon"),
        (["-s", "script=true", "-n", "FAMLY"], "FAMILY"),
        (["-s", "script=true", "-p", "teatime"], "teatime"),
        (["-F", "missing.cylc"], "missing.cylc"),
    ):
        assert said in weir("broadcast", "flow", *arguments, status=1).stderr, arguments
    weir("broadcast", "flow", "-s", "script=true", "--clear", status=2)
    assert run.broadcasts() == {}


def test_broadcasts_from_a_file_reach_jobs_after_a_restart(weir):
    run = start(weir, "", RUNTIME, YEARLY, paused=True)
    weir("broadcast", "flow", "-F", "-", input='[environment]\n  WORD = "all # of them"\n')
    file = weir.write("one.cylc", '[environment]\n  WORD = """\n    two\n    lines\n  """\n')
    weir("broadcast", "flow", "-F", file, "-p", "2031")
    weir("broadcast", "flow", "-F", file, "-p", "2030")
    weir("broadcast", "flow", "-G", file, "-p", "2030")
    weir.crash()
    run.play()
    run.resume()
    run.until_stopped()
    assert (weir.home / "2030").read_text() == "all # of them\n"
    assert (weir.home / "2031").read_text() == "two\nlines\n"
