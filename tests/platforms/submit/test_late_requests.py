"""A request that got no answer may reach its host after the job's folder has been removed."""

import shutil

import pytest

from platforms.hosts.interface import Claimed, Unreachable
from platforms.model import Exited, Refused
from tests.support.dispatch import COUNT_RUN


@pytest.mark.parametrize("is_killed", [False, True], ids=["sent again", "voided"])
def test_a_late_request_starts_nothing(far_rig, is_killed):
    rig, held_back = far_rig, []
    host = rig.host(rig.platform)

    async def hold_back(platform, jobs):
        held_back.extend((platform, list(jobs)))
        del host.launch
        if is_killed:
            rig.dispatcher.kill([job], "k")
        raise Unreachable("the link was cut")

    host.launch = hold_back
    job = rig.submit(COUNT_RUN)
    assert isinstance(rig.end(job), Refused if is_killed else Exited)
    shutil.rmtree(rig.folder(job))
    assert rig.await_(host.launch(*held_back)) == [Claimed()]
    other = rig.submit(COUNT_RUN)
    assert rig.end(other).exit_code == 0
    assert rig.runs() == ([str(other)] if is_killed else [str(job), str(other)])
