"""What all commands share: finding them, help, errors, start-up and completion."""

import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import click
import pytest

import workflow
from workflow.cli import output
from workflow.cli.catalogue import ALIASES, GROUPS
from workflow.cli.main import weir as root
from workflow.cli.output import safe, safe_line

NAMES = [name for group in GROUPS.values() for name in group]
FLOW = "[scheduling]\n[[graph]]\nR1 = fetch => model\n[runtime]\n[[fetch, model]]\n"


@pytest.mark.parametrize("name", NAMES)
def test_every_command_has_examples_and_no_flag_twice(name):
    command = root.get_command(click.Context(root), name)
    assert f"weir {name}" in command.help
    flags = [flag for param in command.params for flag in param.opts]
    assert len(flags) == len(set(flags))


def test_the_catalogue_lists_every_command():
    modules = Path(workflow.__file__).parent.glob("cli/*.py")
    written = {
        path.stem.replace("_", "-") for path in modules if "def command(" in path.read_text()
    }
    assert written | set(ALIASES.values()) <= set(NAMES)


def test_commands_may_be_shortened_and_slips_get_the_nearest(weir):
    assert weir("vers").stdout == f"{workflow.__version__}\n"
    assert "reinstall, release, reload" in weir("re", status=2).stderr
    assert 'did you mean "install"' in weir("instal1", status=2).stderr
    assert 'did you mean "play"' in weir("restart", status=2).stderr
    assert "weir scan --help" in weir("scan", "--nonsense", status=2).stderr
    assert weir("help", "log").stdout.startswith("Usage: weir cat-log")


def test_called_as_cylc_the_version_is_cylcs(weir):
    assert weir("--version", env={"WEIR_CALLED_AS": "cylc"}).stdout == "8.7.0\n"


def test_a_full_disk_under_the_output_is_an_error_without_a_traceback(weir):
    with open("/dev/full", "w") as full:
        child = weir.spawn("help", stdout=full, stderr=subprocess.PIPE)
    assert (child.communicate()[1], child.wait()) == ("error: No space left on device\n", 1)


def test_a_message_follows_the_data_before_it_in_one_file(tmp_path):
    mail = tmp_path / "mail"
    with (
        mail.open("a") as out,
        mail.open("a") as err,
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        print("flow stalled")
        output.error("flow: stalled")
    assert mail.read_text() == "flow stalled\nerror: flow: stalled\n"


def test_text_cannot_steer_a_terminal():
    assert safe("a\x1b[2J\x9b\u202e\tb\r\n") == "a\\x1b[2J\\x9b\\u202e\tb\n"
    assert safe_line("a\nb\udcff") == "a\\nb\\xff"


@pytest.mark.parametrize("name", ["pause", "trigger", "ping"])
def test_a_command_to_a_live_run_imports_nothing_heavy(name):
    code = f"import sys, workflow.cli.main, workflow.cli.commands.{name}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"asyncio", "jinja2", "rich", "sqlite3", "subprocess", "workflow.cycling"}
    assert heavy.isdisjoint(loaded)
    # The one reader of /proc, which tells whether the scheduler is alive.
    assert [name for name in loaded if name.startswith("platforms.")] == ["platforms.proc"]


def test_a_command_is_imported_with_no_collection_of_garbage():
    count = "sum(each['collections'] for each in gc.get_stats())"
    code = f"import gc; gc.collect(); n = {count}; import workflow.cli.main; print({count} - n)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0\n"


def test_validating_a_plain_file_imports_nothing_heavy(weir):
    said = weir("validate", weir.source(FLOW), env={"PYTHONVERBOSE": "1"}).stderr
    loaded = {line.split("'")[1] for line in said.splitlines() if line.startswith("import '")}
    assert "workflow.definition.build" in loaded
    heavy = {"asyncio", "jinja2", "metomi", "platforms.model", "rich", "sqlite3", "workflow.pool"}
    assert heavy.isdisjoint(loaded)


def press_tab(weir, line):
    """What bash itself offers, with the script that users are told to load."""
    script = """
        eval "$(weir completion bash)"
        COMP_WORDS=(weir "$@") COMP_CWORD=$#
        _weir_completion weir
        printf '%s\\n' "${COMPREPLY[@]}"
    """
    command = ["bash", "-c", script, "bash", *line.split(" ")]
    return subprocess.check_output(command, env=weir.env, text=True).split()


def test_tab_completes_commands_flags_sources_and_runs(weir):
    weir.source(FLOW, "forecast")
    weir("install", "forecast")
    assert press_tab(weir, "cat") == ["cat-log"]
    assert press_tab(weir, "clean --remote-") == ["--remote-only"]
    assert press_tab(weir, "install fo") == ["forecast"]
    assert press_tab(weir, "clean fo") == ["forecast/run1"]
    assert press_tab(weir, "cat-log nowhere//") == []


def test_tab_completes_tasks(weir):
    weir.start(FLOW, "--pause")
    assert press_tab(weir, "trigger flow//1/f") == ["flow//1/fetch"]
    assert press_tab(weir, "hold flow //") == ["//1/fetch"]
