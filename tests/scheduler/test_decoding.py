import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflow.base.commands import SendMessage, Stop
from workflow.protocol.decoding import decode_command
from workflow.protocol.wire import ProtocolError, decode_call

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5), st.lists
)


def test_lists_become_tuples_and_defaults_apply():
    args = {"job": "1/a", "messages": [["INFO", "hi"]]}
    assert decode_command("send-message", args) == SendMessage("1/a", (("INFO", "hi"),))
    assert decode_command("stop", {"wall_time": 5, "flow": None}) == Stop(wall_time=5.0)


@pytest.mark.parametrize(
    ("name", "args", "said"),
    [
        ("explode", {}, "no command"),
        ("kill", {}, 'needs "tasks"'),
        ("kill", {"tasks": "1/a"}, "valid tuple"),
        ("pause", {"long": True}, "takes no"),
        ("stop", {"flow": True}, '"flow"'),
        ("stop", {"flow": 2**70}, '"flow"'),
        ("stop", {"wall_time": float("nan")}, '"wall_time"'),
        ("send-message", {"job": "1/a", "messages": [["INFO"]]}, '"messages"'),
    ],
)
def test_a_malformed_command_is_refused(name, args, said):
    with pytest.raises(ProtocolError, match=said):
        decode_command(name, args)


@given(
    st.sampled_from(["stop", "trigger", "set-broadcast", "reload"]),
    st.dictionaries(st.sampled_from(["tasks", "flow", "wall_time", "settings", "options"]), JSON),
    st.integers(0, 200),
    st.binary(max_size=3),
)
def test_any_request_is_decoded_or_refused(name, args, place, noise):
    line = json.dumps({"protocol": 1, "method": "command", "name": name, "args": args}).encode()
    try:
        call = decode_call(line[:place] + noise + line[place:])
        command = decode_command(call.name, call.args)
    except ProtocolError as error:
        assert str(error)
    else:
        # Hashable only if every list has become a tuple.
        assert isinstance(hash(command), int)
