from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.engine import WAITS, command, events, flow, let_go, query, ran, wait_for_event
from workflow.definition.options import LoadOptions
from workflow.store.reader import Reader


def edit(run, old, new):
    run.definition.write_text(run.definition.read_text().replace(old, new))


@pytest.mark.parametrize("restart", [False, True])
def test_an_edit_applies_alike_by_reload_and_by_restart(weir, restart):
    run = weir.start(flow("a => b", f"[[a]]\n{WAITS}"))
    wait_for_event(run, "1/a", "start")
    edit(run, "a => b", "a => c")
    if restart:
        weir.crash()
        weir("play", "flow")
    else:
        assert command(run, "reload")["error"] == ""
    let_go(run)
    weir.wait_stopped()
    assert ran(run) == ["1/a/01", "1/c/01"]
    with Reader(run.database) as reader:
        assert "a => b" in reader.definition(1).text
        assert (reader.definition().version, "a => c" in reader.definition().text) == (2, True)


def test_a_refused_reload_says_why_and_changes_nothing(weir):
    run = weir.start("#!jinja2" + flow("a", "%include part"), "--pause", files={"part": ""})
    before = events(run)
    (run.path / "part").write_text("[[a]]\n  scrpt = true\n")
    error = command(run, "reload")["error"]
    assert "part:2" in error and 'did you mean "script"' in error
    (run.path / "part").write_text("{% from 'signal' import raise_signal %}{{ raise_signal(9) }}")
    assert "signal" in command(run, "reload")["error"]
    assert "cannot be read" in command(run, "reload", options='{"rose_defines": 3}')["error"]
    assert events(run) == before
    (run.path / "part").write_text("")
    assert command(run, "reload", check_version=7)["error"]
    assert query(run, "ping")["version"] == 1


def test_commands_are_answered_while_a_template_is_still_being_read(weir):
    files = {
        "lib/python/gate.py": """
            import os, time
            def wait():
                open("share/reading", "w").close()
                while not os.path.exists("share/go"):
                    time.sleep(0.02)
                return ""
        """
    }
    run = weir.start("#!jinja2" + flow("a", "#HERE"), "--pause", files=files)
    edit(run, "#HERE", "{% from 'gate' import wait %}{{ wait() }}")
    with ThreadPoolExecutor() as threads:
        reload = threads.submit(command, run, "reload")
        weir.wait_until((run.share / "reading").exists)
        assert command(run, "hold", tasks=["1/a"])["changed"] == ["1/a"]
        let_go(run)
        assert reload.result()["data"]["version"] == 2


def test_variables_given_to_a_reload_outlast_a_restart(weir):
    run = weir.start(
        "#!jinja2" + flow("{{ A }} & {{ B }}"), "--pause", "-s", "A='a'", "-s", "B='b'"
    )
    command(run, "reload", options=LoadOptions({"B": "other"}).to_json())
    weir.crash()
    weir("play", "flow")
    assert query(run, "ping")["version"] == 2
    with Reader(run.database) as reader:
        assert "a & other" in reader.definition().text


def test_the_site_file_is_read_again_only_when_asked(weir):
    text = flow("a", "[[a]]\nplatform = new").replace("stall timeout = PT0S", "")
    run = weir.start(text, "--pause")
    weir.site("[platforms]\n[[new]]\nhosts = localhost\ninstall target = localhost")
    command(run, "reload")
    command(run, "resume")
    weir.wait_until(lambda: query(run, "ping")["condition"] == "stalled")
    assert "1/a (submit-failed)" in query(run, "ping")["cause"]
    assert "global.cylc has no platform" in run.scheduler_log.read_text()
    command(run, "reload", reload_global=True)
    command(run, "trigger", tasks=["1/a"])
    weir.wait_stopped()
    assert ran(run) == ["1/a/02"]
