"""The differences from Cylc 8.7 that stay, and why. docs/beside-cylc.md tells users of them."""

from typing import NamedTuple

ABSENT = "(absent)"


class Rule(NamedTuple):
    """The last three are regular expressions, for the item and what each engine showed."""

    reason: str
    item: str
    cylc: str = ".*"
    weir: str = ".*"


_NONE = r"\(absent\)"
_RUN = "~/<root>/probe/run1"
_OWN = f"{_RUN}/share/bin:{_RUN}/bin"
_CYLC = rf"{_RUN}/\.service/bin"
_USUAL = "<engine>:/usr/bin:/bin:/usr/sbin"
_PARENTS = r"(.* handler|xtrigger|template)"

INTENDED = (
    # Shell
    Rule("Weir's own names", r"[^:]*: ((variable|function) )?(WEIR|weir)_\w+", cylc=_NONE),
    Rule("an environment's own Cylc must not hide Weir's", "job .*: function cylc", cylc=_NONE),
    Rule(
        "Weir defines all of a job's variables and functions before its first script",
        r"job (global )?init-script: (variable (CYLC_|ISODATETIME)|function cylc__job)\w+",
        cylc=_NONE,
    ),
    Rule(
        "Weir defines all of a job's variables and functions before its first script",
        r"job .*: variable CYLC_TASK_(MESSAGE_FINISHED_PID|USER_SCRIPT_EXITCODE)",
        cylc=_NONE,
    ),
    Rule(
        "the workings of Cylc's job script, which its manual does not offer",
        r"job .*: (function cylc__(job__(inst__\w+|main|run_\w+|dummy_result)"
        r"|job_(err|finish_err|vacation)|kill_profiler|set_return)"
        r"|variable (contact|func_name|host|ret_code|run_err_script|signal|signal_name))",
        weir=_NONE,
    ),
    Rule("jobs are not profiled", r"job .*: variable CYLC_PROFILER_\w+", weir=_NONE),
    Rule(
        "Weir records more signals",
        "job .*: variable CYLC_FAIL_SIGNALS",
        "shell EXIT ERR TERM XCPU",
        "shell EXIT ERR HUP INT TERM XCPU USR2 ALRM",
    ),
    # Paths and folders
    Rule(
        "PATH also has the folder of Weir's `cylc`",
        "job (global )?init-script: variable PATH",
        f"exported {_USUAL}",
        f"exported {_CYLC}:{_USUAL}",
    ),
    Rule(
        "PATH also has the folder of Weir's `cylc`",
        ".*: variable PATH",
        f"exported {_OWN}:{_USUAL}",
        f"exported ({_CYLC}:{_OWN}|{_OWN}:{_CYLC}):{_USUAL}",
    ),
    Rule(
        "a custom runner's PATH starts as in Cylc, and ends as the scheduler's",
        "(runner .*|submit command): variable PATH",
        f"exported {_OWN}:{_USUAL}.*",
        f"exported {_OWN}:{_USUAL}:{_CYLC}:{_OWN}",
    ),
    Rule(
        "Cylc's empty last entry would import from the work directory",
        "job .*: variable PYTHONPATH",
        f"exported {_RUN}/share/lib/python:{_RUN}/lib/python:",
        f"exported {_RUN}/share/lib/python:{_RUN}/lib/python",
    ),
    Rule(
        "a handler in Python can import the workflow's modules",
        ".* handler: variable PYTHONPATH",
        _NONE,
        f"exported {_RUN}/share/lib/python:{_RUN}/lib/python",
    ),
    Rule(
        "they start in the run directory, wherever `play` was typed",
        f"{_PARENTS}: (folder|variable PWD)",
        "(exported )?~",
        f"(exported )?{_RUN}|{_NONE}",
    ),
    Rule(
        "lib/python comes first, and only templates import from the Jinja2 folders",
        "(template|runner directives): import path",
        weir=f"{_RUN}/lib/python(:{_RUN}/Jinja2Globals)?",
    ),
    # Templates, and the fields of handlers
    Rule("it is a template variable in both", "template: variable CYLC_WORKFLOW_SRC_DIR", _NONE),
    Rule("a template's output is not a job's", "template: variable PYTHONUNBUFFERED", weir=_NONE),
    Rule(
        "CYLC_TEMPLATE_VARS does not contain itself",
        "template: template names",
        r"\['CYLC_TEMPLATE_VARS', 'CYLC_VERSION', 'CYLC_WORKFLOW_SRC_DIR', 'FRUIT', 'GIVEN', .*",
        r"\['CYLC_VERSION', 'CYLC_WORKFLOW_SRC_DIR', 'FRUIT', 'GIVEN', 'ROSE_ORIG_HOST', "
        r"'ROSE_SUITE_VARIABLES', 'ROSE_VERSION'\]",
    ),
    Rule("the scheduler has no port", ".* handler: template port", weir=""),
    Rule("a message stays one word", "startup handler: template (message|starting)"),
    Rule("a retry is told in Weir's words", "retry handler: template message"),
    Rule(
        "a custom runner also gets Weir's settings, and plain values",
        "runner directives: job_conf platform (ssh transport|minimum query interval|job arrays"
        "|policy|prolog|epilog|nodes|partitions|meta|profiler|selection|directives)",
    ),
    Rule("an unset list is an empty one", "runner directives: .*", "|None", r"\[\]"),
    # Files
    Rule(
        "the scheduler has no port, and jobs never log in to it",
        r"contact: (CYLC_API|CYLC_WORKFLOW_(\w*PORT|COMMAND|UUID|RUN_DIR_ON_\w+)|SCHEDULER_\w+)",
        weir=_NONE,
    ),
    Rule("each engine's own files", r"\w+ run: \.service/(?!(contact|db)$).*"),
    Rule("each engine's own files", r"\w+ run: (\.weir|log/job/.*/(claim|owner|receipt))", _NONE),
    # log/db
    Rule("how far Weir's copy has got", r"log/db: (table|row) weir_.*", cylc=_NONE),
    Rule(
        "these are filled for the run's own handlers and as it stops, not while jobs run",
        "log/db: row (task_action_timers|task_prerequisites) .*",
        weir=_NONE,
    ),
    Rule(
        "an xtrigger's result is in broadcast_states and xtriggers, and is no event",
        r"log/db: row broadcast_events .*\[environment\]ready_answer.*",
        weir=_NONE,
    ),
    Rule(
        "a message has one row, a job's signal is in task_jobs, and a retry has no text",
        r"log/db: row task_events .* \| (critical|signaled|warning|retry) \| .*",
    ),
    Rule(
        "more parameters",
        "log/db: row workflow_params (cycling_mode|expanded_year_digits|holdcp) .*",
        cylc=_NONE,
    ),
)
