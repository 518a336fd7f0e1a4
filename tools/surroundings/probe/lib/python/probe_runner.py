"""A job runner in Cylc's interface, which starts jobs as plain processes."""

import re

from probe_python import look


class Handler:
    SUBMIT_CMD_TMPL = "probe-submit '%(job)s'"
    POLL_CMD = "probe-poll"
    KILL_CMD_TMPL = "kill '%(job_id)s'"
    REC_ID_FROM_SUBMIT_OUT = re.compile(r"accepted (?P<id>\d+)")

    def format_directives(self, job_conf: dict[str, object]) -> list[str]:
        seen: dict[str, object] = {}
        for name, value in job_conf.items():
            entries = value.items() if isinstance(value, dict) else [("", value)]
            seen |= {f"job_conf {name} {key}".strip(): each for key, each in entries}
        look("runner directives", seen)
        return ["#PROBE directive"]

    def get_submit_stdin(self, job_file_path: str, submit_opts: dict[str, object]) -> object:
        options = {f"submit_opts {name}": type(v).__name__ for name, v in submit_opts.items()}
        look("runner submission", {"job file": job_file_path, **options})
        return open(job_file_path), None


JOB_RUNNER_HANDLER = Handler()
