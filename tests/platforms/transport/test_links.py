"""Lasting connections, and networks that fail."""

import asyncio
import itertools
from contextlib import AsyncExitStack

import pytest

from platforms.transport.base import Broken, NeverConnected
from tests.support.netns import Namespace
from tests.support.sshd import SshHost
from tests.support.streams import echoes, opened, read_all, served_by

IMPATIENT = ("ServerAliveInterval 1", "ServerAliveCountMax 2")


async def open_many(platform, count):
    async with AsyncExitStack() as held:
        streams = await asyncio.gather(
            *(held.enter_async_context(opened(platform, "cat")) for _ in range(count))
        )
        return [await echoes(stream) for stream in streams]


def test_paramikos_streams_share_one_login_up_to_the_servers_limit(host):
    assert asyncio.run(open_many(host.platform("paramiko"), 10)) == [True] * 10
    assert host.logins == 1
    assert asyncio.run(open_many(host.platform("paramiko"), 11)) == [True] * 11
    assert host.logins == 3


def test_many_logins_at_once_are_paced_so_that_sshd_drops_none(tmp_path):
    # By default it drops only some of those past the tenth.
    with SshHost(tmp_path, server_options=["MaxStartups 10:100:10"]) as host:
        assert asyncio.run(open_many(host.platform("openssh"), 14)) == [True] * 14


def test_a_cut_link_is_broken_and_not_an_end_of_output(host, transport):
    async def scenario():
        async with opened(host.platform(transport), "cat") as stream:
            assert await echoes(stream)
            host.link.cut()
            with pytest.raises(Broken, match="far: the SSH connection was lost"):
                await read_all(stream)
            with pytest.raises(Broken):
                await stream.write(b"more")
            async with opened(host.platform(transport), "cat") as again:
                assert await echoes(again)

    asyncio.run(scenario())


@pytest.mark.parametrize("byte_count", [0, 100, 2000])
def test_a_link_cut_during_the_login_never_connected(host, transport, byte_count):
    host.link.cut_after(byte_count, "down")
    with pytest.raises(NeverConnected):
        asyncio.run(open_many(host.platform(transport), 1))


def test_no_cut_is_taken_for_a_refused_login(host):
    async def scenario():
        # Up to the first cut that comes too late to stop the login.
        for byte_count in itertools.count(1000, 200):
            host.link.cut_after(byte_count, "up")
            try:
                await open_many(host.platform("paramiko"), 1)
            except NeverConnected as error:
                assert "refused" not in error.problem
            except Broken:
                break
            else:
                break

    asyncio.run(scenario())
    assert host.link.cuts > 1


def test_a_host_that_was_down_is_really_tried_again(host, transport):
    async def scenario():
        host.link.refuse()
        for _ in range(3):
            with pytest.raises(NeverConnected, match="works with no prompt"):
                await open_many(host.platform(transport), 1)
        host.link.heal()
        return await open_many(host.platform(transport), 1)

    assert asyncio.run(scenario()) == [True]


def test_a_silent_host_delays_no_other(host, transport, tmp_path):
    async def scenario(silent):
        stuck = [asyncio.create_task(open_many(silent.platform(transport), 1)) for _ in range(8)]
        assert await open_many(host.platform(transport), 1) == [True]
        assert not any(each.done() for each in stuck)
        for each in stuck:
            each.cancel()
        await asyncio.wait(stuck)

    with SshHost(tmp_path / "silent", name="silent") as silent:
        silent.link.partition()
        asyncio.run(scenario(silent))


def test_a_host_that_never_answers_is_given_up_on(host, transport):
    host.configure("ConnectTimeout 1")
    host.link.partition()
    with pytest.raises(NeverConnected, match="banner"):
        served_by(host.platform(transport))


def test_a_partition_is_noticed_and_heals(tmp_path, transport):
    async def scenario(host):
        async with opened(host.platform(transport), "cat") as stream:
            assert await echoes(stream)
            host.link.partition()
            with pytest.raises(Broken, match="check the network"):
                await stream.read()
        host.link.heal()
        return await open_many(host.platform(transport), 1)

    with Namespace(cable=True) as far, SshHost(tmp_path, namespace=far) as host:
        host.configure(*IMPATIENT)
        assert asyncio.run(scenario(host)) == [True]


def test_paramiko_notices_silence_behind_a_relay_that_still_acknowledges(host):
    async def scenario():
        async with opened(host.platform("paramiko"), "cat") as stream:
            host.link.partition()
            with pytest.raises(Broken, match="has not answered for 3 s"):
                await stream.read()

    host.configure(*IMPATIENT)
    asyncio.run(scenario())
