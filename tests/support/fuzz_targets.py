"""What the fuzzer and the seeded tests feed: each target takes any bytes, and may only refuse them.

A target returns whether it accepted its input. `seeds` are sound inputs to start from, and `words`
are worth splicing into them.
"""

import contextlib
import json
from collections.abc import Callable
from typing import NamedTuple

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

# Sound input may be slow by being large. With these, only a fault is slow.
SMALL_LIMITS = dict.fromkeys(
    ("TASKS", "LIST_ITEMS", "DEPENDENCIES", "EXPANDED_NAMES", "ENDLESS_RUNAHEAD"), 300
)


class Target(NamedTuple):
    read: Callable[[bytes], object]
    seeds: list[str]
    words: list[str]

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
