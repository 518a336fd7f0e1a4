"""The lesser commands that people and scripts bring with them from Cylc."""

FIRST = """
    [scheduling]
        [[graph]]
            R1 = a => b
    [runtime]
        [[FAMILY]]
            script = one
        [[a, b]]
            inherit = FAMILY
"""


def test_diff_shows_inherited_changes_and_not_defaults_written_out(weir):
    first = weir.source(FIRST, "first")
    same = weir.source(FIRST.replace("[scheduling]", "[scheduling]\nrunahead limit = P4"), "same")
    assert weir("diff", first, same).stdout.endswith(" are identical\n")
    other = weir.source(FIRST + "        [[b]]\n            script = two\n", "other")
    lines = weir("diff", first, other).stdout.splitlines()
    assert lines[0].endswith(" differ")
    assert lines[1:] == ["[runtime][b]script", " < one", " > two"]


def test_contact_names_the_scheduler_only_while_there_is_one(weir):
    weir.start(FIRST, "--pause")
    lines = weir("get-workflow-contact", "flow").stdout.splitlines()
    assert f"CYLC_WORKFLOW_PID={weir.scheduler_pid()}" in lines
    weir.crash()
    assert "not running" in weir("get-workflow-contact", "flow", status=1).stderr


def test_a_command_that_only_cylc_has_says_what_to_use(weir):
    assert "weir report" in weir("report-timings", "flow", status=2).stderr
