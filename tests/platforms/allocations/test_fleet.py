"""Who is placed where, and when allocations are asked for and let go. Time is an argument."""

import json
from itertools import count

import pytest

from platforms.allocations.allocation import Allocation
from platforms.allocations.fleet import PAUSE_SECONDS, Fleet
from platforms.allocations.record import AllocationRecord, Records
from platforms.allocations.record import AllocationState as State
from platforms.allocations.script import Roll
from platforms.doubt import Doubt
from platforms.model import Alloc, JobAddress, NodeShare, Resources, node_address
from platforms.resources.allocation_size import why_never
from platforms.resources.placement.requests import ResourceRequest
from workflow.definition.site import site_from_text

NUMBERS = count(1)


def packed(settings, more="job runner = slurm"):
    text = f"[platforms]\n[[packed]]\n{more}\n[[[allocations]]]\n{settings}"
    return site_from_text(text).platform("packed")


def fleet_of(settings="cores = 2\nlimit = 2"):
    return Fleet("packed", packed(settings))


def add_allocation(fleet, state=State.RUNNING, ends_at=3600, nodes=("n1",)):
    size, number = fleet.platform.config.allocations, next(NUMBERS)
    record = AllocationRecord(number, "packed", size, 0, ends_at=ends_at)
    record.nodes = [NodeShare(n, node_address(n, number), tuple(range(size.cores))) for n in nodes]
    allocation = Allocation(record, None, lambda: 0, lambda _: None)
    record.state = state
    fleet.allocations.append(allocation)
    return allocation


def ask(fleet, name, seconds=None, **resources):
    alloc = Alloc(name, name, "packed", Resources(**resources), 16, 0, seconds)
    fleet.add(ResourceRequest(next(NUMBERS), "flow", alloc))


def placed(fleet, now=0):
    return {each.alloc.ticket: each.grant.allocation for each in fleet.place(now)}


def reasons(fleet, now=0):
    return {each.ticket: each for each in fleet.new_reasons(now)}


def test_a_task_starts_only_where_it_can_finish_and_holds_back_no_shorter_one():
    fleet = fleet_of()
    ending = add_allocation(fleet, ends_at=100)
    for name, seconds in {"long": 200, "short": 50, "unknown": None}.items():
        ask(fleet, name, seconds)
    assert placed(fleet) == dict.fromkeys(["short", "unknown"], ending.record.number)
    (reason,) = reasons(fleet).values()
    assert reason.kind == "allocation" and "too soon" in reason.text
    fresh = add_allocation(fleet)
    assert placed(fleet) == {"long": fresh.record.number}


def test_a_task_of_several_nodes_stays_within_one_allocation():
    fleet = fleet_of("nodes = 2\nlimit = 2")
    first, second = (add_allocation(fleet, nodes=("n1", "n2")) for _ in range(2))
    first.drain("n1", "its epilog failed")
    second.drain("n2", "its epilog failed")
    ask(fleet, "wide", nodes=2)
    assert placed(fleet) == {}
    assert "its epilog failed" in reasons(fleet)["wide"].text
    assert fleet.unwanted(0) == [first, second]


def test_one_is_queued_at_a_time_up_to_the_limit():
    fleet = fleet_of()
    assert not fleet.wants_another(0)
    for number in range(9):
        ask(fleet, f"t{number}")
    assert not placed(fleet) and fleet.wants_another(0)
    first = add_allocation(fleet, State.QUEUED)
    assert not fleet.wants_another(100)
    first.record.state = State.RUNNING
    assert len(placed(fleet, 100)) == 2 and fleet.wants_another(100)
    add_allocation(fleet)
    assert len(placed(fleet, 100)) == 2 and not fleet.wants_another(200)
    assert {each.kind for each in reasons(fleet, 100).values()} == {"resources"}
    assert reasons(fleet, 101) == {}


def test_a_moments_wait_for_a_core_asks_for_nothing():
    fleet = fleet_of("limit = 2")
    add_allocation(fleet)
    ask(fleet, "a")
    ask(fleet, "b")
    assert list(placed(fleet, 50)) == ["a"]
    assert not fleet.wants_another(50.5) and fleet.wants_another(51)


def test_none_is_asked_for_a_task_that_none_could_hold():
    fleet = fleet_of()
    ask(fleet, "wide", cores=3)
    ask(fleet, "long", 3595)
    assert not placed(fleet) and not fleet.wants_another(10)
    assert [each.kind for each in reasons(fleet).values()] == ["unsatisfiable"] * 2
    fleet.reconfigure(packed("cores = 3"))
    assert fleet.wants_another(10)


def test_three_failures_in_a_row_bring_a_pause_and_say_why():
    fleet = fleet_of()
    ask(fleet, "a")
    for now in (0, 10, 20):
        assert not placed(fleet, now) and fleet.wants_another(now)
        refused = add_allocation(fleet, State.ENDED)
        refused.record.cause, refused.record.reason = "submit", "was refused: Invalid account"
        fleet.remove(refused, now)
    assert not fleet.wants_another(19 + PAUSE_SECONDS) and fleet.wants_another(20 + PAUSE_SECONDS)
    text = reasons(fleet, 30)["a"].text
    assert "Invalid account" in text and "3 failures in a row" in text


@pytest.mark.parametrize("state", [State.RUNNING, State.QUEUED])
def test_an_idle_one_goes_after_the_timeout(state):
    fleet = fleet_of("idle timeout = PT1M")
    idle = add_allocation(fleet, state)
    assert (fleet.unwanted(59), fleet.unwanted(60)) == ([], [idle])


def test_an_idle_one_that_is_too_short_for_all_makes_way_at_once():
    fleet = fleet_of("limit = 1")
    ending = add_allocation(fleet, ends_at=100)
    ask(fleet, "long", 200)
    assert not placed(fleet) and fleet.unwanted(0) == [ending]


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("job runner = pbs", "need `job runner = slurm`"),
        ("job runner = slurm\n[[[directives]]]\n--clusters = east", "the directive --clusters"),
        ("job runner = slurm\n[[[nodes]]]\n[[[[n1]]]]\ncores = 2", "remove one of them"),
    ],
)
def test_a_platform_that_cannot_have_allocations_says_so(more, words):
    assert words in why_never(packed("cores = 1", more), Resources())


@pytest.mark.parametrize("setting", ["time limit", "idle timeout", "task time limit"])
def test_a_negative_duration_is_refused_by_name(setting):
    assert setting in why_never(packed(f"{setting} = -PT5M"), Resources())


def test_a_reload_of_the_directives_replaces_only_one_that_is_queued():
    fleet = fleet_of()
    add_allocation(fleet)
    queued = add_allocation(fleet, State.QUEUED)
    fleet.reconfigure(packed("cores = 2\nlimit = 2"))
    assert fleet.unwanted(0) == []
    mended = "job runner = slurm\n[[[directives]]]\n--partition = long"
    fleet.reconfigure(packed("cores = 2\nlimit = 2", mended))
    add_allocation(fleet, State.QUEUED)
    assert fleet.unwanted(0) == [queued]


def test_cores_are_those_that_slurm_bound_or_else_those_that_it_numbered():
    size = packed("nodes = 3\ncores = 2\ngpus = 1").config.allocations
    roll = Roll(AllocationRecord(7, "packed", size, 0))
    roll.note_cores("n[1-2]", "4-5")
    roll.add("n10", "-", "-", "/pipes")
    roll.add("n2", "-", "3", "/pipes")
    roll.add("n1", "8,40", "GPU-0a1b", "/pipes")
    assert roll.nodes == [
        NodeShare("n1", "n1#7", (8, 40), (0,)),
        NodeShare("n2", "n2#7", (4, 5), (3,)),
        NodeShare("n10", "n10#7", (0, 1), (0,)),
    ]


def test_a_record_reads_back_and_a_newer_one_is_refused_untouched(tmp_path):
    for folder in (".service", "log"):
        (tmp_path / folder).mkdir()
    records, record = Records(tmp_path), add_allocation(fleet_of()).record
    record.address = JobAddress("packed", "login1", "slurm", "8841", hosts=("login2",))
    record.holders = {"1/a/01": record.nodes}
    records.write(record)
    assert records.read(record.number) == record
    record.state = State.ENDED
    records.write(record)
    assert (records.open_numbers(), records.read(record.number)) == ([], record)
    path = tmp_path / f"log/allocations/{record.number}.json"
    path.write_text(newer := json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(Doubt, match="its format is 2"):
        records.read(record.number)
    assert path.read_text() == newer
