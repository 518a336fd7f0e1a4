"""No value that is accepted, from a file or a broadcast, may stop the pool."""

from tests.support.pool import Bench, graph
from workflow.base.commands import SetBroadcast


def test_an_empty_broadcast_means_the_default():
    run = Bench(graph("a => b & c", "[[b]]\npriority = 1", "[[queues]]\n[[[default]]]\nlimit = 1"))
    assert not run.ask(SetBroadcast((("priority", ""),), namespaces=("b",))).error
    run.restart()
    run.succeed("1/a")
    assert run.live == ["1/b/01"]
