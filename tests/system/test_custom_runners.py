"""Job runners in `lib/python` that are written for Cylc's handler interface."""

import pytest

from tests.support.engine import WAITS, flow, wait_for_event
from tests.support.sshd import SshHost
from tests.support.system import far_run, jobs, ssh_platform, states, until_completed
from workflow.client import Run

HERE = "hosts = localhost\ninstall target = localhost\nminimum query interval = PT0S"
# It has an import that only the workflow can satisfy, and uses no class of Cylc's.
PLAIN = """
    import re, subprocess
    from platforms import PREFIX

    class Handler:
        SUBMIT_CMD_TMPL = "bash -c 'eval $(cat); echo $QUEUE; echo job $! >&2' submit '%(job)s'"
        SUBMIT_CMD_ENV = {"QUEUE": "fast"}
        REC_ID_FROM_SUBMIT_ERR = re.compile(r"job (?P<id>\\d+)")
        KILL_CMD_TMPL = "bash -c 'kill -- -${0%%.q}' '%(job_id)s'"

        def format_directives(self, job_conf):
            given, task = job_conf["directives"], job_conf["task_id"]
            return [f"{PREFIX} {key} {value} {task}" for key, value in given.items()]

        def get_submit_stdin(self, path, options):
            return subprocess.PIPE, 'setsid bash -l "$1" >"$1.out" 2>"$1.err" &'

        def manip_job_id(self, job_id):
            return job_id + ".q"

        def get_poll_many_cmd(self, ids):
            ended = '! grep -qs "^State:.[^Z]" /proc/${id%.q}/status'
            return ["bash", "-c", f'for id; do {ended} || echo "> $id"; done', "poll", *ids]

        def filter_poll_many_output(self, out):
            return out.split()[1::2]

    JOB_RUNNER_HANDLER = Handler()
"""
SUBCLASS = """
    from cylc.flow.job_runner_handlers.{module} import {base}
    class Handler({base}):
        {body}
    JOB_RUNNER_HANDLER = Handler()
"""


def subclass(module, base, body):
    return SUBCLASS.format(module=module, base=base, body=body)


@pytest.mark.long
def test_a_handler_submits_polls_and_kills_on_a_job_host_across_a_crash(weir, tmp_path):
    with SshHost(tmp_path / "far", home=tmp_path / "Zoë's home") as far:
        tools = tmp_path / "tools"
        tools.mkdir()
        for name in ("python3", "setsid", "grep"):
            (tools / name).symlink_to(f"/usr/bin/{name}")
        settings = f"job runner = mine\njob submission executable paths = {tools}"
        weir.site(ssh_platform(far, f"{settings}\nminimum query interval = PT0S"))
        runtime = f"platform = far\n[[[directives]]]\n--size = 2\n[[killed]]\n{WAITS}"
        files = {"lib/python/mine.py": PLAIN, "lib/python/platforms.py": "PREFIX = '#MINE'"}
        run = weir.start(flow("quick => killed?", runtime), files=files)
        wait_for_event(run, "1/killed", "start")
        weir.crash()
        weir("play", "flow")
        Run(run).poll()
        assert states(run) == {"1/quick/01": "succeeded", "1/killed/01": "running"}
        Run(run).kill("1/killed")
        until_completed(weir, run)
        assert states(run)["1/killed/01"] == "failed"
        assert jobs(run)["1/quick/01"].runner_id.endswith(".q")
        job = (far_run(far) / "log/job/1/quick/01/job").read_text()
        assert job.splitlines()[1] == "#MINE --size 2 1/quick"


def test_a_handlers_faults_fail_the_submission_by_name_and_lose_no_job(weir):
    handlers = {
        "broken": "import no_such_module",
        "refusing": subclass("slurm", "SLURMHandler", "SUBMIT_CMD_TMPL = 'ls /no/queue'"),
        "local": subclass("background", "BgCommandHandler", "SHOULD_POLL_PROC_GROUP = True"),
        # It starts the job, waits for the start, and then loses its ID.
        "mute": subclass(
            "background",
            "BgCommandHandler",
            """def submit(self, path, options):
            import os, time
            super().submit(path, options)
            while not os.path.getsize(path + ".status"): time.sleep(0.02)
            raise RuntimeError("lost")""",
        ),
    }
    weir.site("[platforms]\n" + "".join(f"[[{n}]]\njob runner = {n}\n{HERE}\n" for n in handlers))
    runtime = "".join(f"[[{name}]]\nplatform = {name}\n" for name in handlers)
    text = flow("broken:submit-fail? & refusing:submit-fail? & mute & local?", runtime)
    files = {f"lib/python/{name}.py": text for name, text in handlers.items()}
    run = weir.start(f"{text}\n[[local]]\n{WAITS}", files=files)
    wait_for_event(run, "1/local", "start")
    Run(run).kill("1/local")
    until_completed(weir, run)
    assert states(run) == {
        "1/broken/01": "submit-failed",
        "1/refusing/01": "submit-failed",
        "1/local/01": "failed",
        "1/mute/01": "succeeded",
    }
    assert "no_such_module" in jobs(run)["1/broken/01"].note
    assert "broken.py:1" in jobs(run)["1/broken/01"].note
    assert "/no/queue" in jobs(run)["1/refusing/01"].note


@pytest.mark.long
def test_a_subclass_of_cylcs_slurm_handler_works_with_slurm(weir, slurm):
    body = """SUBMIT_CMD_TMPL = None
        @classmethod
        def submit(cls, path, options):
            from cylc.flow.cylc_subproc import procopen
            command = ["sbatch", "--comment=own", path]
            process = procopen(command, stdoutpipe=True, stderrpipe=True, env=options["env"])
            out, err = process.communicate()
            return process.returncode, out.decode(), err.decode()"""
    settings = f"job runner = ours\njob submission executable paths = {slurm.folder}\n{HERE}"
    weir.site(f"[platforms]\n[[hpc]]\n{settings}")
    runtime = f"""
        platform = hpc
        execution time limit = PT10M
        [[[directives]]]
            --cpus-per-task = 2
        [[a]]
            script = echo "$SLURM_JOB_NAME $SLURM_CPUS_PER_TASK"
        [[b]]
            {WAITS}
    """
    files = {"lib/python/ours.py": subclass("slurm", "SLURMHandler", body)}
    run = weir.start(flow("a => b?", runtime), files=files)
    wait_for_event(run, "1/b", "start")
    Run(run).kill("1/b")
    until_completed(weir, run)
    assert states(run) == {"1/a/01": "succeeded", "1/b/01": "failed"}
    assert "a.1.flow 2\n" in (run.job_log_dir("1", "a") / "job.out").read_text()
    assert slurm.count("scancel") == 1
