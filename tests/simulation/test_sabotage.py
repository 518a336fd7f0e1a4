"""The simulation can fail: each test breaks the real code, and some seed must notice."""

import asyncio
import copy
import dataclasses
import re
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import pytest

from platforms.allocations.manager import Allocations
from platforms.follow import batch, grants, lists
from platforms.follow.background import BackgroundWatch
from platforms.follow.watcher import Watcher
from platforms.model import Cause, ListFile, Lost, Refused, Routed
from platforms.queues import BatchQueue
from platforms.routing import Router
from platforms.runners.base import Ended, Unknown
from platforms.submit.recovery import Recovery
from platforms.submit.submitter import Submitter
from platforms.tenure import Tenure
from tests.simulation.__main__ import main
from tests.simulation.disks import Mount
from tests.simulation.faults import RATES, Injected
from tests.simulation.hosts import Host
from tests.simulation.housekeeping import Housekeeper
from tests.simulation.promises import Violation
from tests.simulation.themes import THEMES
from tests.simulation.world import World
from workflow.pool.admission.queues import Queues
from workflow.pool.commands import catch_up
from workflow.pool.deadlines.reach import Reach
from workflow.pool.deadlines.verdicts import Verdicts
from workflow.pool.graph import walks
from workflow.pool.graph.fan_out import FanOut
from workflow.pool.graph.gates import Gates
from workflow.pool.graph.lookback import Lookback
from workflow.pool.graph.members import Members
from workflow.pool.graph.parents import Parents
from workflow.pool.graph.spawning import Spawner
from workflow.pool.invariants import Broken
from workflow.pool.jobs.lifecycle import JobLifecycle
from workflow.pool.model import codec as rows
from workflow.pool.model.item_list import ItemList
from workflow.pool.model.job import Job, JobEnd
from workflow.pool.model.record import Record
from workflow.pool.queries.why import waiting
from workflow.pool.queries.why.model import Subject
from workflow.scheduler import guard
from workflow.scheduler.guard import RunGuard
from workflow.scheduler.loop import MainLoop

pytestmark = pytest.mark.long

MOST_SEEDS = 200
NO_PROCESS = SimpleNamespace(alive=False, busy=False, signal=lambda _: None)


def is_caught(promise, words, theme="mixed"):
    """Whether some seed makes this complaint. The same damage may cause others too."""
    for seed in range(MOST_SEEDS):
        try:
            World(seed, theme=theme).run()
        except (Violation, Broken) as error:
            if getattr(error, "promise", "invariant") == promise and words in str(error):
                return True
    return False


def test_reporting_only_the_late_tasks_that_have_spawned(monkeypatch):
    monkeypatch.setattr(Reach, "can_run", lambda self, *key: bool(self._history.task(*key)))
    assert is_caught("deadlines", "and is reported at", "deadlines")


def test_forgetting_which_deadlines_have_been_reported(monkeypatch):
    monkeypatch.setattr(Verdicts, "is_decided", lambda *_: False)
    assert is_caught("deadlines", "twice", "deadlines")


def test_taking_an_uncertain_submission_as_refused(monkeypatch):
    async def guess(self, **_):
        return Refused(self._job.id, "in doubt")

    monkeypatch.setattr(Recovery, "settle", guess)
    assert is_caught("at most once", "started after it was recorded as submit-failed")


def test_sending_an_uncertain_submission_to_another_platform(monkeypatch):
    settle = Recovery.settle

    async def try_elsewhere(self, **options):
        if self._address.platform == "hpc":
            route = self._router.route("far", "far1")
            self._address = self._router.address(route, granted=False)
            self._job.emit(Routed(self._job.id, "far", "far1", self._address))
        return await settle(self, **options)

    monkeypatch.setattr(Recovery, "settle", try_elsewhere)
    assert is_caught("at most once", "started again")


def test_taking_a_failed_poll_as_the_end(monkeypatch):
    state = BatchQueue.state

    async def hasty(self, *arguments):
        found = await state(self, *arguments)
        return Ended("lost") if isinstance(found, Unknown) else found

    monkeypatch.setattr(BatchQueue, "state", hasty)
    assert is_caught("one live job", "runs on")


def test_copying_tasks_at_a_reload(monkeypatch):
    reload = Members.reload

    def copy_and_reload(self, definition):
        for task in [task for task in self._history.tasks() if not task.runahead]:
            if not (task.queued or task.has_slot or task.unsatisfied):
                self._history.put(self._history.cycle(task.point), copy.copy(task))
        reload(self, definition)

    monkeypatch.setattr(Members, "reload", copy_and_reload)
    assert is_caught("one object", "is a copy")


def test_acting_before_the_commit(monkeypatch):
    carry_out = MainLoop.carry_out

    async def act_first(self, step):
        effects, step.effects = step.effects, []
        self._effects.start(effects)
        await carry_out(self, step)

    monkeypatch.setattr(MainLoop, "carry_out", act_first)
    assert is_caught("commit, then act", "not stored")


def test_a_free_slot_that_wakes_nobody(monkeypatch):
    leave = Queues.leave

    def leave_quietly(self, task):
        changed = dict(self._changed)
        leave(self, task)
        self._changed = changed

    monkeypatch.setattr(Queues, "leave", leave_quietly)
    assert is_caught("invariant", "releases what it can")


def test_never_spawning_the_next_cycle(monkeypatch):
    monkeypatch.setattr(Spawner, "pass_on", lambda self, task: None)
    assert is_caught("nothing skipped", "could run, and never did")


@pytest.mark.parametrize("theme", ["months", "years", "truncated"])
def test_tracing_an_uneven_offset_to_one_child(monkeypatch, theme):
    downstream = walks.downstream
    monkeypatch.setattr(walks, "downstream", lambda *where: islice(downstream(*where), 1))
    assert is_caught("nothing skipped", "", theme)


def test_giving_up_on_a_long_gap(monkeypatch):
    search = Parents.first_parentless

    def bounded(*arguments):
        found, earliest = search(*arguments), arguments[-1]
        return found if found is not None and found < earliest + 32 else None

    monkeypatch.setattr(Parents, "first_parentless", bounded)
    assert is_caught("nothing skipped", "", "gaps")


def test_catching_up_with_an_edit_in_one_cycle_only(monkeypatch):
    points = catch_up._Judge.child_points
    monkeypatch.setattr(catch_up._Judge, "child_points", lambda *task: points(*task)[:1])
    assert is_caught("nothing skipped", "left out by an edit", "edits")


def test_taking_a_job_at_its_word_that_it_has_failed(monkeypatch):
    def close_at_once(self, job, message, time):
        self.fail(job, JobEnd(time))

    monkeypatch.setattr(JobLifecycle, "take_at_its_word", close_at_once)
    assert is_caught("one live job", "runs on", "processes")


def test_not_storing_the_retries_used(monkeypatch):
    monkeypatch.setattr(rows, "_TASK_FIELDS", [f for f in rows._TASK_FIELDS if f != "tries"])
    assert is_caught("restart", "restores as")


def test_taking_a_repeated_report_as_news(monkeypatch):
    read_line = Job.read_line
    monkeypatch.setattr(Job, "read_line", lambda *arguments: read_line(*arguments) or True)
    assert is_caught("nothing forgotten", "is logged 2 times")


def test_giving_a_reason_that_is_untrue(monkeypatch):
    def held(question, task):
        return [waiting.held(question, Subject(task.point, task.name, task.flows))]

    monkeypatch.setattr(waiting, "findings", held)
    assert is_caught("reason", "held is untrue")


def test_the_command_fails_and_says_how_to_replay(monkeypatch, capsys):
    monkeypatch.setattr(Submitter, "_send_new", None)
    assert main(["--seeds", "10"]) == 1
    assert re.search(r"seed (\d+): .*\n.*make simulate REPLAY=\1\b", capsys.readouterr().out)


def test_the_command_lists_every_seed_that_fails(monkeypatch, capsys):
    monkeypatch.setattr(World, "run", lambda world: 1 / 0)
    assert main(["--seeds", "5", "--first", "7"]) == 1
    assert capsys.readouterr().out.endswith("failed seeds: 7 8 9 10 11\n")


def test_committing_without_the_claim(monkeypatch):
    async def check_afterwards(self, *step):
        await self._store.commit(*step)
        await self.check()

    monkeypatch.setattr(RunGuard, "commit", check_afterwards)
    assert is_caught("one writer", "begins a commit", "backups")


def test_acting_on_a_commit_during_which_the_claim_was_lost(monkeypatch):
    async def check_beforehand(self, *step):
        await self.check()
        await self._store.commit(*step)

    monkeypatch.setattr(RunGuard, "commit", check_beforehand)
    assert is_caught("one writer", "acts", "backups")


@pytest.fixture
def only_takeovers(monkeypatch):
    """No run is lost in any other way."""
    for name in RATES:
        if name.startswith(("claim is lost", "database is lost")):
            monkeypatch.setitem(RATES, name, 0)


def test_acting_on_waking_in_a_commit(monkeypatch, only_takeovers):
    async def check_beforehand(self, *step):
        await self.check()
        await self._store.commit(*step)

    monkeypatch.setattr(RunGuard, "commit", check_beforehand)
    assert is_caught("one writer", "acts", "takeovers")


def test_carrying_on_with_work_that_began_before_a_takeover(monkeypatch, only_takeovers):
    monkeypatch.setattr(Tenure, "require", lambda _: None)
    assert is_caught("one writer", "sends to a host", "takeovers")


def test_idling_without_the_claim(monkeypatch):
    monkeypatch.setattr(guard, "IDLE_CHECK_SECONDS", 600)
    assert is_caught("one writer", "lives on", "backups")


def test_choosing_a_new_route_after_going_back_to_a_backup(monkeypatch):
    async def no_past(self, job):
        return None

    monkeypatch.setattr(Submitter, "_look_for_past", no_past)
    assert is_caught("at most once", "started again", "backups")


def test_taking_the_end_of_the_wrapper_for_the_end_of_the_job(monkeypatch):
    monkeypatch.setattr(BackgroundWatch, "final_end", property(lambda self: self.reader.exit))
    assert is_caught("one live job", "runs on", "processes")


def test_freeing_cores_that_a_child_still_uses(monkeypatch):
    monkeypatch.setattr(grants, "close", lambda *_: asyncio.sleep(0))
    assert is_caught("no double booking", "still uses", "processes")


def test_taking_an_internal_error_for_the_end(monkeypatch):
    follow = Watcher.follow

    async def give_up(self, job):
        try:
            return await follow(self, job)
        except Injected:
            return Lost(job.id, Cause.LOST, "internal error")

    monkeypatch.setattr(Watcher, "follow", give_up)
    assert is_caught("one live job", "runs on", "processes")


def test_following_a_job_with_the_runner_that_the_site_file_now_names(monkeypatch):
    with_runner = Router._with_runner

    def as_it_now_is(self, platform, runner):
        return with_runner(self, platform, platform.job_runner or runner)

    monkeypatch.setattr(Router, "_with_runner", as_it_now_is)
    assert is_caught("finishes", "is left with", "moves")


def test_looking_for_a_process_on_the_wrong_login_node(monkeypatch):
    async def not_here(self, process):
        return self._wrapper(process) if process.machine == self.machine else NO_PROCESS

    monkeypatch.setattr(Host, "_own", not_here)
    assert is_caught("one live job", "runs on", "moves")


def test_believing_a_cached_lookup(monkeypatch):
    create = Mount.create

    def all_but_the_status_file(self, folder, name, content):
        return name == "status" or create(self, folder, name, content)

    monkeypatch.setattr(Mount, "create", all_but_the_status_file)
    monkeypatch.setattr(batch, "HIDDEN_FILE_SECONDS", 0)
    assert is_caught("outcome", "is recorded as submit-failed", "caches")


def test_taking_a_lost_folder_for_the_end(monkeypatch):
    judge = BackgroundWatch._judge

    async def hasty(self, route, *how):
        if self.reader.size and not await route.host.read_status(self.job.id, 0):
            return Lost(self.job.id, Cause.LOST, "its files have gone")
        return await judge(self, route, *how)

    monkeypatch.setattr(BackgroundWatch, "_judge", hasty)
    assert is_caught("one live job", "runs on", "disks")


def test_trusting_a_batch_id_that_has_been_given_out_again(monkeypatch):
    monkeypatch.setattr(BatchQueue, "_check_listing", lambda *_: asyncio.sleep(0))
    assert is_caught("own jobs only", "is another's", "batch")


def test_freeing_a_forgotten_grant_at_once(monkeypatch):
    async def do_not_wait(*_):
        pass

    monkeypatch.setattr("platforms.follow.grants.Grants.see_out", do_not_wait)
    monkeypatch.setitem(THEMES, "backups", replace(THEMES["backups"], platforms=("lab", "bench")))
    assert is_caught("no double booking", "still uses the cores", "backups")


def test_dropping_the_rows_that_an_offset_still_reaches(monkeypatch):
    monkeypatch.setattr(Lookback, "outputs_read", lambda *_: {})
    assert is_caught("invariant", "agrees with history", "housekeeping")


def test_pruning_cycles_that_a_future_trigger_can_yet_spawn_in(monkeypatch):
    monkeypatch.setattr(Lookback, "earliest_spawn", lambda _, base: base)
    assert is_caught("nothing skipped", "has been pruned", "housekeeping")


def test_pruning_job_folders_that_the_backup_still_needs(monkeypatch):
    # Among all the other faults, only one seed in 200 goes back to its backup at the right time.
    theme = dataclasses.replace(
        THEMES["housekeeping"], skipped=0, gentle=1, platforms=("localhost",)
    )
    monkeypatch.setitem(THEMES, "housekeeping", theme)
    for fault in RATES.keys() - theme.faults:
        monkeypatch.setitem(RATES, fault, 0)
    monkeypatch.setattr(Housekeeper, "take_backup", lambda self: self._world.archive)
    assert is_caught("at most once", "started again", "housekeeping")


def test_taking_a_broken_link_for_the_end_of_an_allocation(monkeypatch):
    async def hasty(self, call, once_over):
        return await call(self._node()) if self.linked else once_over

    monkeypatch.setattr("platforms.allocations.node.NodeHost._on_node", hasty)
    assert is_caught("one live job", "runs on", "allocations")


def test_forgetting_who_holds_an_allocations_cores_at_a_restart(monkeypatch):
    adopt = Allocations.adopt
    monkeypatch.setattr(Allocations, "adopt", lambda self, _: adopt(self, ()))
    assert is_caught("no double booking", "share", "allocations")


def is_caught_in_items(monkeypatch, words):
    """In seeds where it is judged which items run."""
    theme = dataclasses.replace(THEMES["items"], gentle=1, faults=("crash after a commit",))
    monkeypatch.setitem(THEMES, "items", theme)
    return is_caught("items", words, "items")


def test_knowing_items_by_their_position(monkeypatch):
    def inherit(self, parameter, point, flows, items):
        old = self._graph.lists.own(parameter, point, flows)
        for template in self._graph.items.tasks[parameter.name] if old else ():
            cycle = self._history.cycle(point)
            for was, key in zip(old.values, items.values, strict=False):
                record, name = cycle.records.get(template.name_of(was)), template.name_of(key)
                if record and record.departure and name not in cycle.records:
                    heir = Record(point, cycle.label, name, record.flows)
                    heir.copy_run(record)
                    self._history.put(cycle, heir)
        replace(self, parameter, point, flows, items)

    replace = FanOut._replace
    monkeypatch.setattr(FanOut, "_replace", inherit)
    assert is_caught_in_items(monkeypatch, "starts without")


def test_a_gather_that_waits_for_keys_which_have_left_the_list(monkeypatch):
    follow_list = Gates.follow_list

    def only_if_longer(self, parameter, point):
        lengths = [len(each.values) for each in self._graph.lists.of_any_flow(parameter, point)]
        readers = self.list_inputs.readers(parameter, point)
        if all(len(gate.shape.keys or ()) <= max(lengths) for gate in readers):
            follow_list(self, parameter, point)

    monkeypatch.setattr(Gates, "follow_list", only_if_longer)
    monkeypatch.setattr("workflow.pool.invariants._check_gates", lambda _: None)
    monkeypatch.setattr("tests.simulation.twin.check", lambda *_: None)
    monkeypatch.setattr("tests.simulation.reasons.check", lambda *_: None)
    assert is_caught_in_items(monkeypatch, "gather could run")


def test_dropping_the_gather_of_an_empty_list(monkeypatch):
    monkeypatch.setattr(ItemList, "keys", property(lambda self: self.values))
    assert is_caught_in_items(monkeypatch, "gather could run")


def test_running_on_a_part_of_a_list(monkeypatch):
    async def take_what_shows(job, host, parameter, size):
        return ListFile(parameter, await lists._read(job, host, parameter, size) or b"")

    monkeypatch.setattr(lists, "_fetch", take_what_shows)
    assert is_caught_in_items(monkeypatch, "no job wrote it")


def test_forgetting_in_a_crash_the_items_that_have_yet_to_spawn(monkeypatch):
    monkeypatch.setitem(RATES, "crash after a commit", 0.06)
    monkeypatch.setattr(walks.Walks, "resume", lambda self: None)
    assert is_caught_in_items(monkeypatch, "could run")


def test_expanding_a_whole_list_in_one_step(monkeypatch):
    walk = Spawner.walk
    monkeypatch.setattr(Spawner, "walk", lambda self, most: walk(self, 10**6))
    assert is_caught_in_items(monkeypatch, "items spawn in one step")
