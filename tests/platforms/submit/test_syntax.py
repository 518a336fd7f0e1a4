"""Code that bash cannot read is refused before it is sent."""

import pytest

from platforms.model import Refused


@pytest.mark.parametrize("script", ["if", "echo one\necho 'open", "true |", "echo $(date"])
def test_a_syntax_error_is_a_refusal_that_names_its_section(rig, script):
    refusal = rig.end(rig.submit(script))
    assert isinstance(refusal, Refused)
    assert "cannot read its script: line " in refusal.reason


def test_a_variable_with_an_open_quote_is_named(rig):
    job = rig.submit("true", environment={"GOOD": "$(date)", "BAD": "`date"})
    assert "variable BAD" in rig.end(job).reason


@pytest.mark.parametrize(
    "script", ["# a comment", "cat <<END\n}\nEND", "for a in 1; do :; done \\"]
)
def test_unusual_but_sound_code_runs(rig, script):
    assert rig.end(rig.submit(script)).exit_code == 0
