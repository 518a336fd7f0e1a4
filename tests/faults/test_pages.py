"""The manual's tables of limits and of faults agree with the code."""

import re
from pathlib import Path

from platforms import programs
from platforms.allocations import fleet, manager
from platforms.files import lists as list_files
from platforms.follow import lists
from platforms.hosts import relay
from platforms.resources import hostlist
from platforms.shell import script
from platforms.submit import sender, submitter
from workflow.base import forecasts
from workflow.client import views
from workflow.client.job_hosts import log_text
from workflow.cycling import gaps, integers, series
from workflow.definition import limits
from workflow.definition.graph import instances
from workflow.definition.runtime import inheritance
from workflow.definition.settings import platform
from workflow.definition.text import graph_syntax as syntax
from workflow.definition.text import names
from workflow.pool.deadlines import reach, verdicts, watch
from workflow.pool.graph.matching import MOST_TASKS_IN_RANGE
from workflow.pool.model.graph import MOST_CYCLES_IN_RANGE
from workflow.pool.queries import show as showing
from workflow.protocol import wire as protocol
from workflow.report.facts import MOST_DRAWN
from workflow.rundir import names as run_names
from workflow.scheduler.control import reloading, server
from workflow.scheduler.effects import details, mail, quoting, xtriggers
from workflow.scheduler.lifetime import succession
from workflow.store import reading
from workflow.web import limits as web_limits
from workflow.web import tokens
from workflow.web.topics import site

ROOT = Path(__file__).parents[2]


def in_bash(name):
    return int(re.search(rf"^{name}=(\d+)$", script("cylc.sh"), re.MULTILINE)[1])


def test_the_page_gives_the_limits_in_force():
    in_force = {
        "bytes in a file": limits.CHARACTERS,
        "lines": limits.LINES,
        "depth of `%include`": limits.INCLUDE_DEPTH,
        "depth of sections": limits.SECTION_DEPTH,
        "Jinja2 steps": limits.TEMPLATE_STEPS,
        "items in a list": limits.LIST_ITEMS,
        "items in all": limits.ALL_LIST_ITEMS,
        "characters that `$NAME`": limits.ROSE_VALUE_CHARACTERS,
        "tasks": limits.TASKS,
        "distinct conditions": limits.DEPENDENCIES,
        "names in the graph": limits.EXPANDED_NAMES,
        "cycles of": limits.ENDLESS_RUNAHEAD,
        "families above": inheritance.MOST_ANCESTORS,
        "nested brackets": syntax.MOST_NESTED_BRACKETS,
        "characters in a task's": names.LONGEST_TASK_NAME,
        "characters in a workflow's": run_names._MAX_LENGTH,
        "steps of a recurrence": series.LONGEST_WALK,
        "points in a row": gaps.LONGEST_SEARCH,
        "digits in an integer": len(str(integers.IntegerCycling.horizon)),
        "hosts": hostlist.MAX_HOSTS,
        "keys in a": limits.ITEMS,
        "bytes in a list": list_files.MOST_BYTES,
        "bytes in a value": limits.ITEM_VALUE_BYTES,
        "bytes in an item's name": names.LONGEST_TASK_NAME,
        "tasks that one list": limits.TASKS,
        "seconds for the whole file": lists.PATIENCE_SECONDS,
        "bytes in a message": in_bash("MESSAGE_BYTES"),
        "bytes in a job's status": in_bash("FLOOD_BYTES"),
        "bytes of input": relay.INPUT_BYTES,
        "bytes of output": relay.OUTPUT_BYTES,
        "submissions": submitter.MOST_VOIDS_IN_A_ROW,
        "jobs in one array": sender.LARGEST_ARRAY,
        "nodes in an": platform.MOST_ALLOCATED_NODES,
        "allocations at once": platform.MOST_ALLOCATIONS,
        "free retries": manager.MOST_FREE_RETRIES,
        "allocations in a row": fleet.MOST_FAILURES,
        "bytes in a request": protocol.MAX_REQUEST_BYTES,
        "clients": server.MOST_CLIENTS,
        "seconds for a client": server.SLOW_READER_SECONDS,
        "seconds to read the definition": reloading.READING_SECONDS,
        "bytes in an xtrigger's": xtriggers.MOST_RESULT_BYTES,
        "bytes of each output": programs.MOST_OUTPUT_BYTES,
        "characters in one": quoting._MOST_CHARACTERS,
        "events listed": mail.MOST_EVENTS_LISTED,
        "task events explained": mail.MOST_EXPLAINED,
        "seconds to read a job's stderr": details.READ_SECONDS,
        "seconds for which a mail": mail.GIVE_UP_SECONDS,
        "seconds of that": mail.GIVE_UP_AT_EXIT_SECONDS,
        "seconds that `status`": views.SILENCE_SECONDS,
        "revivals": succession.MOST_REVIVALS,
        "seconds for a takeover": reading.PATIENCE_SECONDS,
        "seconds for a reader": reading.PATIENCE_SECONDS,
        "cycles in a request's range": MOST_CYCLES_IN_RANGE,
        "tasks in a range": MOST_TASKS_IN_RANGE,
        "tasks that `trigger --downstream`": MOST_TASKS_IN_RANGE,
        "bytes that `Run.log`": log_text.MOST_BYTES,
        "jobs in a report's": MOST_DRAWN,
        "prerequisites": showing.MOST_PREREQUISITES,
        "prerequisites of the pool": showing.MOST_PREREQUISITES,
        "nodes and edges": instances.MOST_ITEMS,
        "tasks that one estimate": forecasts.MOST_TASKS,
        "tasks that are late": watch.MOST_STANDING,
        "alerts of a backlog": verdicts.MOST_MAILED,
        "cycles searched": reach.MOST_CYCLES_SEARCHED,
        "the owner's tokens": tokens.OWNER_TOKENS_KEPT,
        "items in a page": web_limits.PAGE_ITEMS,
        "connections": web_limits.CONNECTIONS,
        "runs open at once": web_limits.OPEN_RUNS,
        "open pages": web_limits.SOCKETS,
        "runs, and nodes": site._MOST_RUNS,
    }
    page = (ROOT / "docs/limits.md").read_text()
    rows = re.findall(r"^\| ([^|]+) \| ([\d,]+) \|", page, re.MULTILINE)
    for (words, limit), (what, figure) in zip(in_force.items(), rows, strict=True):
        assert (what[: len(words)], figure) == (words, f"{limit:,.0f}")
    assert in_bash("RELAY_INPUT_BYTES") == relay.INPUT_BYTES


def test_each_fault_names_a_test_that_exists():
    named = re.findall(r"`(\S+\.py)::(\w+)`", (ROOT / "docs/testing.md").read_text())
    assert len(named) > 50
    for file, words in named:
        assert re.search(rf"def test_\w*{words}", (ROOT / "tests" / file).read_text()), (
            file,
            words,
        )
