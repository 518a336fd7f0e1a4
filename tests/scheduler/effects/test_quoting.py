import os
import subprocess

import pytest

from workflow.base.errors import WeirError
from workflow.scheduler.effects.quoting import fill_in_command, templates_in

VALUES = [
    "job failed",
    "",
    "$(touch harm) `touch harm` $HOME",
    "'; touch harm; '",
    '"; touch harm; "',
    "a\ntouch harm\n\\",
    "* ü %(id)s !!",
]


def output_of(handler, folder, **fields):
    line = fill_in_command(handler, fields)
    done = subprocess.run(
        ["bash", "-c", line.script],
        env={"PATH": os.defpath, **line.variables},
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert not (folder / "harm").exists()
    return done.stdout


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize(
    "handler",
    [
        "printf '<%%s>' %(message)s",
        "printf '<%s>' '%(message)s'",
        'printf "<%s>" "%(message)s"',
        "true \"it's\" \\'; printf '<%s>' %(message)s",
        "printf %s \"$(printf '<%s>' %(message)s)\"",
    ],
)
def test_a_value_is_one_argument_however_it_is_quoted(tmp_path, handler, value):
    assert output_of(handler, tmp_path, message=value) == f"<{value}>"


@pytest.mark.parametrize("value", VALUES[2:])
@pytest.mark.parametrize("quote", "'\"")
def test_a_value_stays_text_in_a_second_shell(tmp_path, quote, value):
    handler = f"bash -c {quote}printf %s %(message)s{quote}"
    assert output_of(handler, tmp_path, message=value) == value


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize(
    "handler",
    [
        """bash -c "printf %s '<%(message)s>'" """,
        """bash -c 'printf %s "<%(message)s>"'""",
        r"""bash -c "printf %s \"<%(message)s>\"" """,
        r"""bash -c 'printf %s '\''<%(message)s>'\'""",
        """bash -c "printf '<%s>' '%(message)s'" """,
        """printf %s "$(bash -c "printf %s '<%(message)s>'")" """,
    ],
)
def test_a_value_stays_text_inside_the_quotes_of_a_second_shell(tmp_path, handler, value):
    assert output_of(handler, tmp_path, message=value) == f"<{value}>"


def test_plain_words_join_a_longer_string(tmp_path):
    handler = "echo 'Job %(id)s/%(submit_num)02d: %(message)s'"
    fields = {"id": "1/a", "submit_num": 3, "message": "job failed"}
    assert output_of(handler, tmp_path, **fields) == "Job 1/a/03: job failed\n"


def test_an_unknown_template_is_named():
    with pytest.raises(WeirError, match=r"%\(mesage\)s is not a template"):
        fill_in_command("echo %(mesage)s", {"message": ""})


def test_a_percent_sign_is_no_template():
    assert not templates_in("date +%Y 100%%")
