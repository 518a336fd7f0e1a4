"""Grants that a run has forgotten by going back to its backup."""

from dataclasses import replace

import pytest

from platforms.model import Forgotten, FreeGrant, JobId
from platforms.resources.calls import BindJob, LeaveLedger
from tests.support.ledger import ask, granted, lab

JOB = JobId("1", "a", 1)


def forgotten(answers):
    (found,) = (each for each in answers if isinstance(each, Forgotten))
    return found


@pytest.fixture
def run(start):
    """Its job holds all the cores, under the ticket `a`."""
    earlier = start("run", lab())
    earlier.run(ask("a", cores=4))
    earlier.crash()
    return start("run", lab())


def test_the_cores_stay_booked_though_the_ticket_is_used_again(run):
    kept = forgotten(run.greeting)
    assert kept.job == JOB and not granted(run.greeting)
    assert not granted(run(replace(ask("a", cores=4), job=JOB._replace(submit=2))))
    assert list(granted(run(FreeGrant(kept.grant.ticket)))) == ["a"]


def test_the_job_gets_its_own_grant_back(run):
    grant = granted(run(replace(ask("7", cores=4), job=JOB)))["7"]
    assert grant.shares == forgotten(run.greeting).grant.shares
    run(BindJob("7", JOB), FreeGrant(forgotten(run.greeting).grant.ticket))
    assert not granted(run(ask("b")))
    assert list(granted(run(FreeGrant("7")))) == ["b"]


def test_a_grant_that_is_taken_over_and_not_used_is_still_the_jobs(run):
    run(replace(ask("7", cores=4), job=JOB))
    answers = run(FreeGrant("7"), ask("b"))
    assert forgotten(answers).job == JOB and not granted(answers)


def test_it_outlasts_a_stop(run, start):
    run(LeaveLedger())
    run.crash()
    assert not granted(start("other", lab())(ask("b")))
    greeting = start("run", lab()).greeting
    assert forgotten(greeting).job == JOB and not granted(greeting)


def test_no_job_is_sent_on_a_grant_that_has_been_freed_since_the_backup(start):
    run = start("run", lab(), granted=["a"])
    run(BindJob("a", JOB))
    assert run.account.revoked == {"a"}
