"""The token file."""

import json

import pytest

from workflow.base.errors import WeirError
from workflow.web import tokens
from workflow.web.tokens import Role

# As the first release with tokens wrote it. The token was `weir_sample`.
FORMAT_1 = """{"format": 1, "tokens": [{"name": "ana", "role": "operator",
"created_at": 1798582000.5,
"sha256": "d0dbb9ecfce22631d21cba8655df9df0d034924172b8bd0d8b2375c63bb5224c"}]}"""


def write(weir, text):
    path = weir.write(".weir/tokens.json", text)
    path.chmod(0o600)
    return path


def test_the_commands_add_list_and_revoke_and_store_only_hashes(weir):
    added = weir.json("token", "add", "ana", "--operator")
    assert (added["name"], added["role"]) == ("ana", "operator")
    plain = weir("token", "add", "bo").stdout.strip()
    listed = weir.json("token", "list")
    assert [(t["name"], t["role"]) for t in listed] == [("ana", "operator"), ("bo", "viewer")]
    stored = tokens.token_file().read_text()
    assert added["token"] not in stored and plain not in stored and tokens.digest(plain) in stored
    assert tokens.token_file().stat().st_mode & 0o777 == 0o600
    weir("token", "revoke", "ana")
    assert [token.name for token in tokens.read_tokens()] == ["bo"]


def test_names_are_checked_and_counted(weir, monkeypatch):
    for name in ("", "a b", "a\n", "<b>", "-x", "x" * 65):
        with pytest.raises(WeirError, match="cannot name a token"):
            tokens.add(name, Role.VIEWER)
    tokens.add("zoë@met", Role.VIEWER)
    with pytest.raises(WeirError, match="has a token"):
        tokens.add("zoë@met", Role.OPERATOR)
    with pytest.raises(WeirError, match="has no token"):
        tokens.revoke("zoe")
    monkeypatch.setattr(tokens, "MOST_TOKENS", 1)
    with pytest.raises(WeirError, match="at most 1 tokens"):
        tokens.add("bo", Role.VIEWER)


def test_the_owners_latest_tokens_are_kept(weir):
    tokens.add("ana", Role.VIEWER)
    made = [tokens.digest(tokens.add_owner()) for _ in range(tokens.OWNER_TOKENS_KEPT + 2)]
    assert [token.sha256 for token in tokens.read_tokens()[1:]] == made[2:]
    assert tokens.revoke("") == tokens.OWNER_TOKENS_KEPT
    assert [token.name for token in tokens.read_tokens()] == ["ana"]


def test_format_1_opens(weir):
    write(weir, FORMAT_1)
    [token] = tokens.read_tokens()
    assert (token.name, token.may_steer, token.sha256) == (
        "ana",
        True,
        tokens.digest("weir_sample"),
    )


@pytest.mark.parametrize(
    ("text", "problem"),
    [(json.dumps({"format": 2, "tokens": {}}), "has format 2"), (FORMAT_1[:40], "is damaged")],
)
def test_a_newer_or_damaged_file_is_refused_untouched(weir, text, problem):
    path = write(weir, text)
    for change in (
        tokens.add_owner,
        lambda: tokens.add("bo", Role.VIEWER),
        lambda: tokens.revoke(""),
    ):
        with pytest.raises(WeirError, match=problem):
            change()
    assert path.read_text() == text


def test_a_file_that_others_can_write_lets_nobody_in(weir):
    write(weir, FORMAT_1).chmod(0o664)
    with pytest.raises(WeirError, match="others can write"):
        tokens.read_tokens()
