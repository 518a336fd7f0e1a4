"""What the fuzzer and the seeded tests feed: each target takes any bytes, and may only refuse them.

A target returns whether it accepted its input. `seeds` are sound inputs to start from, and `words`
are worth splicing into them.
"""

import contextlib
import json
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from platforms.hosts.replies import SEPARATOR
from platforms.runners.commands import END_OF_PART
from platforms.runners.nomad import ID_PREFIX
from tests.support import fuzz_files, fuzz_replies, fuzz_requests
from tests.support.fuzz_readers import (
    TIMELINES,
    read_control,
    read_cycling,
    read_definition,
    read_graph,
    read_ids,
    read_rose,
    read_site,
    read_status,
    read_variables,
)
from workflow.base.errors import WeirError
from workflow.definition import limits
from workflow.definition.options import LoadOptions
from workflow.definition.settings.flow import FLOW
from workflow.definition.settings.schema import Section
from workflow.definition.settings.site import SITE
from workflow.rundir.contact import this_host

# Sound input may be slow by being large. With these, only a fault is slow.
SMALL_LIMITS = dict.fromkeys(
    ("TASKS", "LIST_ITEMS", "DEPENDENCIES", "EXPANDED_NAMES", "ENDLESS_RUNAHEAD"), 300
)


class Target(NamedTuple):
    read: Callable[[bytes], object]
    seeds: list[str]
    words: list[str]
    # Each input takes some 10 ms, so the seeded test gives it fewer.
    is_slow: bool = False

    @property
    def is_json(self):
        return JSON_VALUES[-1] in self.words

    def __call__(self, data):
        with _small_limits():
            try:
                self.read(data)
            except WeirError as error:
                assert str(error), "a refusal says why"
                return False
        return True


@contextlib.contextmanager
def _small_limits():
    real = {name: getattr(limits, name) for name in SMALL_LIMITS}
    vars(limits).update(SMALL_LIMITS)
    try:
        yield
    finally:
        vars(limits).update(real)


def _names(section):
    for child in section.children.values():
        yield child.name
        if isinstance(child, Section):
            yield from _names(child)
    if isinstance(section.others, Section):
        yield from _names(section.others)


def _calls(*calls):
    return "\n".join(f"{name} {json.dumps(args)}" for name, args in calls)


_NUMBERS = ["0", "-1", "9" * 19, "9" * 400, "1e999", "1e308", "nan", "inf", "\u00b2", "\u0663"]
_TIMES = ["P1D", "PT6H", "P1M", "P1Y", "P1", "P0", "-P1", "T00", "9999", "0000", "P9999Y", "R1"]
_TIMES += [*"^$!/(),;+", "min(", "next(", "previous(", "now", "W-1", "+0530", "R/", "P1W", "--0229"]
_GRAPH = ["=>", *"&|()!?<>[]@,\n#", "<i>", "<i-1>", "<j=p>", "<w::t:fail>", "[-P1]", "[^]", "[$]"]
_GRAPH += [":fail", ":x", ":finish", ":succeed-all", ":fail-any", ":expire", ":submit-fail", "FAM"]
_SYNTAX = [*"[]=\"'#,\\*\n", '"""', "..", "%(i)s", "%(i)03d", "$(", "True", "%", "<i>", "None"]
_JSON = ["null", "[]", "true", "\\udcff", "\\u0000", "none", "all"]
_PATTERNS = ["//", "/", "*", ":failed", ":waiting", "[a-", "[!", "~", "NN", "FAM", "root", "^", "$"]
_PATTERNS += ["..", "^..$", "1..9" + "9" * 18, "0001..9999"]

_DEFINITIONS = [
    *TIMELINES,
    """[task parameters]
i = 1..3
j = p, q
[[templates]]
i = _%(i)02d
[scheduling]
initial cycle point = 2000
stop after cycle point = +P2D
hold after cycle point = 20000102
initial cycle point constraints = T00
runahead limit = PT12H
[[queues]]
[[[q]]]
limit = 1
members = a<i>
[[special tasks]]
clock-expire = b(PT1H)
clock-trigger = c(-PT1H)
sequential = b
[[graph]]
T00, T12 ! W-1 = a<i-1> => a<i> => b & c<j>
R1 = b:expire? => c
[runtime]
[[a<i>]]
execution time limit = PT1M
execution retry delays = 2*PT1M, PT1H
work sub-directory = x
[[[environment]]]
I = %(i)d
[[[events]]]
late offset = PT1H
execution timeout = PT1M
""",
    """[scheduler]
cycle point format = %Y%m%dT%H
cycle point time zone = +01
[[events]]
stall handlers = echo %(workflow)s
inactivity timeout = PT1H
[scheduling]
cycling mode = 360day
initial cycle point = 2000
[[xtriggers]]
w = workflow_state(other//%(point)s/a, offset=-P1D):PT10S
r = xrandom(50, 1, _=%(name)s)
[[graph]]
P1M = @w & @r => a? & b
[runtime]
[[a]]
completion = succeeded or (failed and x)
[[[outputs]]]
x = done
[[[resources]]]
cores = 2
memory = 1G
[[b]]
run mode = skip
[[[skip]]]
outputs = succeeded
[[[simulation]]]
speedup factor = 2
fail cycle points = 2000
[[[environment filter]]]
include = A
""",
]

_SITE = """[scheduler]
process pool size = 2
[[logging]]
maximum size in bytes = 1000
[install]
[[symlink dirs]]
[[[localhost]]]
log = /scratch
[platforms]
[[hpc\\d{1,2}, other]]
hosts = login1, login2
job runner = slurm
execution polling intervals = 2*PT1M, PT5M
retrieve job logs max size = 2M
[[lab]]
[[[nodes]]]
[[[[rack]]]]
hosts = n[01-04]
cores = 4
memory = 8G
[platform groups]
[[any]]
platforms = hpc1, lab
"""

TARGETS = {
    "settings": Target(
        read_definition, _DEFINITIONS, [*_names(FLOW), *_SYNTAX, *_NUMBERS, *_TIMES]
    ),
    "site": Target(read_site, [_SITE], [*_names(SITE), *_SYNTAX, *_NUMBERS, "{", "(?", "-"]),
    "graph": Target(
        read_graph,
        [
            "a:x & b[-P1]? | FAM:fail-any => c<i> => !d\nb?",
            "@x => a<i-1> => a<i>;(a[^] | b[+P1]) & c<j=p> => FAM;a & b",
            "p<other::t:fail> => a:start => m1?;m1:fail? => b",
        ],
        _GRAPH + _NUMBERS,
    ),
    "cycling": Target(
        read_cycling,
        [
            "gregorian R3/T06/P1D ! (20000102T06, W-1T06), PT6H",
            "gregorian|+0530|%Y-%m-%dT%H%M R/P1M/$-P1D",
            "gregorian||CCYYWwwD previous(T06; T18) -P1D",
            "360day R1/min(T00, T12)+P1M",
            "365day -P1M+PT6H",
            "366day 2000-02-29T01:02:03Z",
            "integer R5/+P1/P2 ! P3",
            "integer ^+P1",
        ],
        _TIMES + _NUMBERS,
    ),
    "ids": Target(
        read_ids,
        [
            "~me/flow/run1//1/a/01 //2*/FAM:failed",
            "flow a.1 1/b:waiting",
            "f//2000-01-01T00:00Z/m?",
            "f//1..3/a //^..$/FAM //2000..2002",
        ],
        _PATTERNS + _NUMBERS + _TIMES,
    ),
    "rose": Target(
        read_rose,
        [
            "opts=a (b)\n[env]\nA=x\n  =y\nB=${A}$HOME\n!C=1\n[template variables]\nN=1,'a'\n"
            "[file:bin/$A]\nsource=lib (x) namelist:n\nmode=mkdir\n[namelist:n]\nk=1\n"
            "\f[!other]\n[template variables]\n!!N=\nM={'a': [1.5, None]}\n"
        ],
        ["import=", "opts=", "[jinja2:suite.rc]", "[empy:", "\\$", "${", *_SYNTAX, *_NUMBERS],
    ),
    "variables": Target(
        read_variables,
        ["{'a': [1, 2.5, None], 2: (True, {3})}", "X=a,'b,c',d", "1,'a'"],
        [*"{}()-+j", "b'", "...", "set()", "0x", *_SYNTAX, *_NUMBERS],
    ),
    "status": Target(
        read_status,
        [
            "WEIR_JOB_CLOCK=1.5\nCYLC_JOB_INIT_TIME=2030-01-01T00:00:00Z\n"
            "CYLC_MESSAGE=2030-01-01T00:00:01Z|INFO|x is ready\nWEIR_MESSAGE=|WARNING|a%0Ab\n"
            "WEIR_JOB_EXIT_CODE=3\nCYLC_JOB_EXIT_TIME=2030-01-01T00:00:02+0100\nCYLC_JOB_EXIT=ERR\n"
        ],
        ["WEIR_JOB_RESTART=1\n", "SUCCEEDED", "failed/", "started", "\x18", "|", "\n", *_NUMBERS],
    ),
    "control": Target(
        read_control,
        [
            _calls(
                ("trigger", {"tasks": ["1/a", "2000/FAM"], "flows": ["new"], "wait": False}),
                ("set", {"tasks": ["*/c"], "prerequisites": ["1/b:succeeded", "xtrigger/x"]}),
                ("set", {"tasks": ["2/a", "2001/a"], "outputs": ["x", "skip"], "flows": ["2"]}),
                ("remove", {"tasks": ["*/a"], "flows": ["1"], "spawn_next": False}),
            ),
            _calls(
                ("hold", {"tasks": ["3/*"], "after": "2001"}),
                ("release", {"tasks": ["*"], "everything": False}),
                ("kill", {"tasks": ["*/a/01"]}),
                ("poll", {"tasks": ["*:running"]}),
                ("stop", {"mode": "kill", "point": "2002"}),
                ("stop", {"task": "2/a", "wall_time": 1.5, "flow": 1}),
            ),
            _calls(
                ("set-broadcast", {"settings": [["environment", "A", "1"]], "points": ["2001"]}),
                ("set-broadcast", {"settings": [["execution time limit", "PT1M"]]}),
                ("set-broadcast", {"settings": [["resources", "cores", "1"]], "namespaces": ["c"]}),
                ("broadcasts", {"task": "2001/a"}),
                ("clear-broadcast", {"paths": [["environment", "A"]], "before": "2002"}),
            ),
            _calls(
                ("send-message", {"job": "1/b/01", "messages": [["INFO", "x is ready"]]}),
                ("external-trigger", {"message": "go", "trigger_id": "1"}),
                ("show", {"tasks": ["*/a"], "definitions": ["FAM"]}),
                ("why", {"task": "2001/c"}),
                ("reload", {"options": LoadOptions({"A": 1}).to_json()}),
            ),
        ],
        [*_names(FLOW.children["runtime"]), *_JSON, *_PATTERNS, *_NUMBERS],
    ),
}

# Each can stand in the place of another, and leave the JSON sound.
JSON_VALUES = ["null", "true", "[]", "[[]]", "{}", '""', '"x"', '"\\udcff"', '"\\u0000"', "0", "-1"]
JSON_VALUES += ["1.5", "1e18", "1e308", "9" * 19, "9" * 400, "NaN", "[" * 2000 + "]" * 2000]
_VALUES = [*JSON_VALUES, *_JSON, *_NUMBERS]
_SHARE = {"node": "n1", "address": "n1", "cores": [0, 1], "gpus": [0], "memory_bytes": 8}
_ADDRESS = {"platform": "hpc", "host": "a", "runner_id": "7", "hosts": ["b"], "settings": {"x": 1}}
_ALLOCATION = {
    **{"format": 1, "number": 1, "platform": "hpc", "settings": {"nodes": 1, "time_limit": 60.0}},
    **{"asked_at": 1.0, "started_at": 2.0, "ends_at": 4e9, "ended_at": None, "state": "running"},
    **{"address": _ADDRESS, "nodes": [_SHARE], "holders": {"1/a/01": [_SHARE]}, "reason": ""},
    **{"running_since": {"1/a/01": 3.0}, "closed_nodes": {"n1": "why"}, "core_seconds": 1.0},
}
_TOKEN = {"name": "ann", "role": "viewer", "sha256": "00", "created_at": 1.5}
_LAST_SCHEDULER = {
    **{"format": 1, "contact": [this_host(), 7, "8", "boot", "@s"], "ending": ["stopped", "why"]},
    **{"closed": False, "revivals": [1.5], "earlier_hosts": ["a"], "verbosity": 1},
}
_IMPORT = {"format": 1, "source": "flow/run1", "source_name": "flow", "digest": "0"}
_CYLC_CHANGES = [
    "task_states submit_num 9 2\ntask_states flow_nums 3 [1]\ntask_states flow_wait 5 1",
    "task_pool status 1 waiting\ntask_pool flow_nums 2 [1, 2]\ntask_pool is_held 3 1",
    "task_jobs time_run 3 2030-01-01T00:00:00Z\ntask_jobs run_status 4 1\ntask_jobs try_num 5 2",
    'task_outputs outputs 4 {"x": "y"}\ntask_prerequisites prereq_cycle 1 2',
    "task_action_timers timeout 1 1.5\ntask_action_timers num 2 1\ntasks_to_hold cycle 0 8",
    "broadcast_states key 0 [environment]A\nbroadcast_states point 1 *",
    "workflow_flows flow_num 1 7",
    'xtriggers results 0 {"a": 1}\ntask_events time 3 2030-01-01T00:00:00+01:00',
    *(f"workflow_params value {row} NULL" for row in (2, 5, 9)),
]
_CYLC_WORDS = [
    "NULL",
    "running",
    "preparing",
    "failed",
    "expired",
    "submit-failed",
    "name",
    "cycle",
]
_CYLC_WORDS += [
    "value",
    "status",
    "namespace",
    "0001",
    "9999",
    "[]",
    "get",
    "post",
    "skip",
    *"123489",
]


def _file(read, *values):
    return Target(read, list(map(json.dumps, values)), _VALUES)


def _batch(name, runner_id, *seeds):
    words = [*_NUMBERS, *"\n\f|^;_+[]<>. ", "9" * 5000, runner_id, "CLUSTER: ", "error", _part("")]
    return Target(partial(fuzz_replies.read_batch_reply, name, runner_id), list(seeds), words)


def _part(output):
    return f"{output}\n{END_OF_PART} 0\n"


def _nomad_row(**fields):
    return json.dumps([{"JobID": f"{ID_PREFIX}a.1", "CreateIndex": 1, **fields}])


TARGETS |= {
    "items": Target(
        fuzz_files.read_items,
        ["one\ntwo\ta value\r\n\n 3-x+%@ \t\n"],
        [*"\n\r\t\0 /*<>\ufeff\x85\u2028", "one", "k" * 300, *_NUMBERS],
        is_slow=True,
    ),
    "allocation": _file(fuzz_files.read_allocation, _ALLOCATION, _ALLOCATION | {"ends_at": 5.0}),
    "tally": _file(
        fuzz_files.read_tally,
        [1, [2, 2e9, 2e9], [[2e9, 1]], {"other": [2e9, [[5, 2]], 1, 1], "old": [1.0, [], 1, 0]}],
    ),
    "route": Target(
        fuzz_files.read_route,
        [f"\n1 sent {json.dumps(_ADDRESS)}\t.\n", '1 voided\t.\n1 refused ["no", "hpc"]\t.\n'],
        [*_VALUES, "\t.", "\n"],
    ),
    "tokens": _file(fuzz_files.read_tokens, {"format": 1, "tokens": [_TOKEN]}),
    "marker": _file(
        fuzz_files.read_marker,
        {"format": 2, "run root name": "cylc-run", "symlink dirs": {"log": "/scratch"}},
    ),
    "last-scheduler": _file(fuzz_files.read_last_scheduler_file, _LAST_SCHEDULER),
    "import-record": _file(fuzz_files.read_import_record, _IMPORT | {"finished": True}),
    "cylc-database": Target(
        fuzz_files.read_cylc_database, _CYLC_CHANGES, [*_CYLC_WORDS, *_NUMBERS], is_slow=True
    ),
    "slurm": _batch(
        "slurm",
        "7_1",
        "0\fSubmitted batch job 7 on cluster x\n7;x\nMaxArraySize = 1001\nmax_array_tasks=9",
        "0\f" + _part("CLUSTER: x\n7_[1-3%2,5]|PENDING|0|Priority|a.1|/job\n8+1|FAILED|1|None|"),
        "1\f\fsbatch: error: QOSMaxSubmitJobPerUserLimit\nscancel: error: Invalid job id 7",
    ),
    "pbs": _batch(
        "pbs",
        "7.server",
        "0\f7.server\n",
        "0\f" + 2 * _part("Job Id: 7.server\n    job_state = F\n    Exit_status = 271\n\tmore"),
        "1\f\fqstat: Unknown Job Id 7.server\n=>> PBS: job killed: walltime 9 exceeded limit",
    ),
    "lsf": _batch(
        "lsf",
        "7",
        "0\fJob <7> is submitted to queue <a>.\n7^EXIT^TERM_RUNLIMIT: late^-^a.1^/job.out",
        "255\f\fJob <7> is not found\nNo unfinished job found",
    ),
    "flux": _batch(
        "flux",
        "7",
        "0\f\u0192Ab3\n7|INACTIVE|FAILED|timeout|a|b\ta.1",
        "1\f\fflux-jobs: JobID 7 unknown",
    ),
    "sge": _batch(
        "sge",
        "7",
        "0\fYour job 7 has been submitted",
        "0\f<?xml version='1.0' encoding='UTF-8'?><job_info><job_list>"
        "<JB_job_number>7</JB_job_number><JB_name>a.1</JB_name><state>Eqw</state>"
        "</job_list></job_info>",
    ),
    "nomad": _batch(
        "nomad",
        f"{ID_PREFIX}a.1",
        f"0\f{ID_PREFIX}a.1\n",
        "0\f"
        + _part(json.dumps([{"ID": f"{ID_PREFIX}a.1", "Status": "dead", "Stop": False}]))
        + _part(_nomad_row(ClientStatus="failed", DesiredStatus="run", TaskStates={"job": {}}))
        + _part(_nomad_row(FailedTGAllocs={"job": {"DimensionExhausted": {"cpu": 1}}})),
    ),
    "agent": Target(
        fuzz_replies.read_agent_reply,
        [
            "identity\f/home\fboot\fhost\f5\f2\f1000",
            "launched\fstarted 70 8 boot host\ffailed No space left",
            "staged\f\fclaimed",
            f"submitted\f\fwarning{SEPARATOR}0{SEPARATOR}7{SEPARATOR}",
            "evidence\f+a\f\f+",
            "survey\f12 1/a/01/job.status\f1/b/01",
            "file_sizes\fjob.out\f12",
            "piece\f3\fYWJj",
            "command\fnew\fYQ==\f\fYg==",
            "hook\f0",
        ],
        [*_NUMBERS, *"\f\n +=", SEPARATOR, "life", "captured", "number", "pair", "9" * 5000],
    ),
    "web-command": Target(
        fuzz_requests.read_web_command,
        [
            _calls((name, {"id": "flow", **arguments}))
            for name, arguments in (
                ("trigger", {"tasks": ["1..2/a"], "flow": ["new"], "wait": False}),
                ("set", {"tasks": ["2/c"], "outputs": ["skip"], "flow": 2}),
                ("remove", {"tasks": ["*/a"], "flow": "1"}),
                ("hold", {"after": "2"}),
                ("stop", {"mode": "clean", "task": "2/a", "flow": None}),
                ("broadcast", {"settings": {"[environment]A": 1.5}, "points": ["1..2"]}),
                ("broadcast", {"settings": {"execution retry delays": ["PT1M"]}}),
                ("broadcast", {"cancel": ["[events]late offset"], "namespaces": ["a"]}),
                ("message", {"job": "1/a/01", "messages": ["x is ready"], "severity": "INFO"}),
                ("ext-trigger", {"message": "go", "trigger_id": "1"}),
            )
        ],
        [*_VALUES, *_PATTERNS, *_SYNTAX],
    ),
    "web-query": Target(
        fuzz_requests.read_web_query,
        [
            "status?id=flow&offset=1&limit=2",
            "why?id=flow//2001/c",
            "eta?id=flow&task=2001/a",
            "jobs?id=flow&task=2000..2002/FAM&after=20000101T0000Z/a/01&limit=1",
            "events?id=flow&task=2000/a/01&since=3&request=r1",
            "log?id=flow&task=20000101T0000Z/a/01&file=job.out&end=4",
            "log/search?id=flow&task=20000101T0000Z/a/01&text=tw&start=1",
        ],
        [*"&=%", "%00", "%ff", "%0a", *_PATTERNS, *_NUMBERS, *_TIMES],
        is_slow=True,
    ),
    "web-topic": Target(
        fuzz_requests.read_web_topic,
        [
            _calls((name, {"id": "flow", **arguments}))
            for name, arguments in (
                ("grid", {"last": "20010101T0000Z", "columns": 2, "search": "m", "count": 5}),
                ("durations", {"name": "a", "last": "20010101T0000Z"}),
                ("graph", {"task": "20000101T0000Z/c", "depth": 2, "unfolded": ["FAM"]}),
                ("timeline", {"cycles": "2000..2001"}),
                ("events", {"subject": "2000/a/01", "kind": "problems", "count": 1}),
                ("tree", {"count": 1, "folds": [["2000/FAM/", True]]}),
            )
        ],
        [*_VALUES, *_PATTERNS, *_TIMES],
        is_slow=True,
    ),
    "command-line": Target(
        fuzz_requests.read_command_line,
        [
            "drain n[1-2] --deadline PT30M --reason why",
            "drain n1 --deadline=1.5h",
            "clean flow --timeout P1DT5M",
            "wait flow//1..3/a --timeout 5",
            "events flow --since 3",
            "prune flow --before 2 --comms-timeout 1.5",
            "web --port 0 --base-path /weir --allow-host a.example",
        ],
        [*" =-.", "--", *_NUMBERS, *_TIMES, "9" * 5000],
    ),
}
