"""What every stream promises, on each transport."""

import asyncio
import os
import threading

import pytest

from platforms.model import Platform
from platforms.transport.base import STDERR_TAIL_BYTES, Broken, NeverConnected
from tests.support.sshd import SshHost
from tests.support.streams import echoes, opened, read_all, served_by
from tests.support.waiting import wait_until

FLOOD_BYTES = 4 * 2**20
LOCAL = Platform("localhost", ("localhost",), "localhost", "background", {})
WORDS = ["two words", "it's", '"$HOME" `id` $(id)', "new\nline", "!!", "é\\", "", "*"]


@pytest.fixture(scope="module")
def shared_host(tmp_path_factory):
    with SshHost(tmp_path_factory.mktemp("far"), noisy=True) as host:
        yield host


@pytest.fixture(params=["local", "paramiko", "openssh"])
def platform(request):
    if request.param == "local":
        return LOCAL
    return request.getfixturevalue("shared_host").platform(request.param)


async def finish(platform, *command):
    async with opened(platform, *command) as stream:
        return await read_all(stream), await stream.wait(), stream.stderr_tail


def test_output_status_and_stderr_come_back(platform):
    script = "echo out; echo err >&2; exit 7"
    assert asyncio.run(finish(platform, "bash", "-c", script)) == (b"out\n", 7, "err")


@pytest.mark.parametrize("shell", ["bash", "tcsh"])
def test_words_arrive_unchanged_past_a_noisy_login_shell(tmp_path, transport, shell):
    with SshHost(tmp_path / "a b", shell=shell, noisy=True) as host:
        output, status, _ = asyncio.run(finish(host.platform(transport), "printf", r"%s\0", *WORDS))
    assert (output.decode().split("\0")[:-1], status) == (WORDS, 0)


def test_a_flood_on_both_outputs_does_not_hang(platform):
    flood = f"head -c {FLOOD_BYTES} /dev/zero"
    script = f"{flood} >&2; {flood} & {flood} >&2; wait; echo last >&2"
    output, status, stderr = asyncio.run(finish(platform, "bash", "-c", script))
    assert (len(output), status) == (FLOOD_BYTES, 0)
    assert stderr.endswith("last")
    assert len(stderr) <= STDERR_TAIL_BYTES


def test_a_flood_of_input_comes_back_whole(platform):
    data = os.urandom(2 * FLOOD_BYTES)

    async def scenario():
        async with opened(platform, "cat") as stream:
            reading = asyncio.create_task(read_all(stream))
            await stream.write(data)
            await stream.write_eof()
            return await reading == data, await stream.wait()

    assert asyncio.run(scenario()) == (True, 0)


def test_a_command_that_neither_reads_nor_ends_holds_up_nothing(platform, tmp_path):
    hold = tmp_path / "hold"
    hold.touch()
    script = "echo stuck; while [[ -e $0 ]]; do sleep 0.1; done"

    async def scenario():
        async with opened(platform, "bash", "-c", script, str(hold)) as stuck:
            await stuck.read()
            writing = asyncio.create_task(stuck.write(bytes(4 * FLOOD_BYTES)))
            reading = asyncio.create_task(stuck.read())
            async with opened(platform, "cat") as other:
                assert await echoes(other)
            assert not writing.done()
        with pytest.raises(Broken):
            await writing
        assert await reading == b""

    try:
        asyncio.run(scenario())
    finally:
        hold.unlink()


def test_a_cancelled_read_loses_nothing(platform):
    async def scenario():
        async with opened(platform, "cat") as stream:
            reading = asyncio.create_task(stream.read())
            await asyncio.sleep(0)
            reading.cancel()
            await asyncio.wait([reading])
            return await echoes(stream)

    assert asyncio.run(scenario())


def test_closing_ends_the_commands_input_and_leaves_no_thread(platform, tmp_path):
    before = set(threading.enumerate())

    async def scenario():
        script = 'echo up; cat; touch "$0"'
        async with opened(platform, "bash", "-c", script, str(tmp_path / "ended")) as stream:
            await stream.read()

    asyncio.run(scenario())
    wait_until((tmp_path / "ended").exists, "the command's end")
    wait_until(lambda: set(threading.enumerate()) <= before, "the threads' end")


def test_a_missing_local_program_is_named():
    with pytest.raises(NeverConnected, match="cannot start no-such-program"):
        asyncio.run(finish(LOCAL, "no-such-program"))


def test_a_profile_that_exits_is_a_failure_to_connect(host, transport):
    (host.home / ".bashrc").write_text("echo account locked >&2; exit 1\n")
    with pytest.raises(NeverConnected, match=r"before bash started \(account locked\)"):
        served_by(host.platform(transport))


def test_a_profile_that_never_ends_is_given_up_on(host, transport, monkeypatch):
    monkeypatch.setattr("platforms.transport.ssh.START_SECONDS", 1)
    (host.home / ".bashrc").write_text("read -r answer\n")
    with pytest.raises(NeverConnected, match="no shell had started"):
        served_by(host.platform(transport))
