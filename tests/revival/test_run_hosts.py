"""Choosing a host, with no other to log in to."""

import pytest

from workflow.base.errors import WeirError
from workflow.definition.site import site_from_text
from workflow.revival.ranking import score
from workflow.revival.run_hosts import HERE, Report, _best_of, choose_host, sentence
from workflow.rundir.contact import this_host


def site_text(settings):
    return f"[scheduler]\nauto restart delay = PT1M\n[[run hosts]]\n{settings}\n"


def test_conditions_filter_and_numbers_rank():
    cores, memory = score("# why\ngetloadavg()[2] >= 0\ncpu_count()\n-1 * virtual_memory().total")
    assert cores >= 1
    assert memory < 0
    with pytest.raises(WeirError, match=r"does not meet `cpu_count\(\) < 0`"):
        score("cpu_count() < 0")


@pytest.mark.parametrize("line", ["load()", "1 +", "'text'", "1 / 0", "virtual_memory().nothing"])
def test_a_bad_ranking_is_named(line):
    with pytest.raises(WeirError, match="cannot work out"):
        score(line)


def test_the_lowest_score_wins_unless_a_host_has_a_platform(weir):
    reports = {"a": Report("a.site", (2.0,)), "b": Report("b.site", (1.0, 9.0))}
    assert _best_of(reports) == "b"
    (weir.root / ".ledger/owners").mkdir(parents=True)
    (weir.root / ".ledger/owners/lab.owner").symlink_to("a.site")
    assert _best_of(reports) == "a"


def test_each_host_that_will_not_do_says_why(weir):
    text = site_text("available = localhost, other\ncondemned = other!\nranking = cpu_count() < 0")
    with pytest.raises(
        WeirError, match=r"localhost: it does not meet .*\n  other: it is condemned"
    ):
        choose_host(site_from_text(text + "process check timeout = PT2M"))


def test_localhost_condemns_no_host():
    assert choose_host(site_from_text(site_text("condemned = localhost"))) == HERE


def test_a_scheduler_stays_while_no_host_can_take_it(weir):
    weir.site(site_text("condemned = other"))
    assert sentence() is None
    weir.site(site_text(f"condemned = {this_host()}"))
    assert "lists no host" in sentence().obstacle
    weir.site(site_text(f"condemned = {this_host().upper()}!"))
    assert sentence().is_forced
