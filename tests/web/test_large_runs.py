"""What is read of a large run is bounded, and says what it leaves out."""

from tests.support.live import start
from tests.support.system import members
from workflow.client import Subject
from workflow.client.browse import glimpse
from workflow.client.browse.grid import read_grid
from workflow.client.browse.surroundings import MOST_NODES, surroundings


def test_the_first_rows_the_grid_and_the_graph_are_windows(weir, monkeypatch):
    runtime = f"[[ALL]]\n[[t<m>]]\ninherit = ALL\n{members(200)}"
    start(weir, "t<m> => middle => last", runtime, paused=True)
    run = weir.run_dir()
    assert glimpse.first_rows(run, 4) == []
    monkeypatch.setattr(glimpse, "LARGE_POOL", 100)
    assert [row.subject.id for row in glimpse.first_rows(run, 4)] == ["*", "1", "1/t0", "1/t1"]

    grid = read_grid(run, None, 5, "t1?", 8, 5)
    assert (grid.cycles, grid.total, [row.name for row in grid.rows]) == (["1"], 10, ["t18", "t19"])

    folded = surroundings(run, Subject("1", "middle"), 2, frozenset())
    sizes = [(node.subject.id, node.size) for node in folded.nodes]
    assert (sizes, folded.limit) == ([("1/middle", 1), ("1/ALL", 200), ("1/last", 1)], None)
    unfolded = surroundings(run, Subject("1", "middle"), 2, frozenset(["ALL"]))
    assert len(unfolded.nodes) <= MOST_NODES and "at most 150" in unfolded.limit
    assert Subject("1", "last") in [node.subject for node in unfolded.nodes]
