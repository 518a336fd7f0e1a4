"""A machine restarts under a scheduler and its jobs.

A boot is a namespace with process IDs that start again from 1, and a boot ID of its own.
"""

import shlex
import subprocess
import uuid

from tests.support.engine import WAITS, flow, let_go, ran, wait_for_event
from tests.support.needs import require, require_root
from workflow.client import Run

RUNTIME = f"""
    [[plain, unflushed, granted]]
        {WAITS}
        execution retry delays = PT0S
    [[granted]]
        [[[resources]]]
            exclusive = True
"""
BUSY = ("plain", "unflushed", "granted")


def boot(weir, script):
    """Killing the returned process cuts the power."""
    require_root()
    identity = weir.write(f"boots/{uuid.uuid4()}", f"{uuid.uuid4()}\n")
    start = f'mount --bind "$0" /proc/sys/kernel/random/boot_id || exit\n{script}'
    command = [require("unshare"), "--pid", "--kill-child", "--mount-proc", "bash", "-c", start]
    return subprocess.Popen([*command, identity], env=weir.env, stderr=subprocess.PIPE, text=True)


def test_after_a_reboot_jobs_are_lost_and_retried_and_strangers_are_left_alone(weir):
    run = weir.install(flow(f"first => {' & '.join(BUSY)} => last", RUNTIME))
    play = f"{shlex.join(weir.command)} play flow -N -q"
    with boot(weir, f"{play} & wait") as machine:
        try:
            weir.wait_until(lambda: len(ran(run)) == 4)
            for name in BUSY:
                wait_for_event(run, f"1/{name}", "start")
        finally:
            machine.kill()
    # What a power cut makes of files that had not reached the disk.
    folder = run.job_logs / "1/unflushed/01"
    (folder / "job.status").write_bytes(bytes((folder / "job.status").stat().st_size))
    for name in ("owner", "receipt"):
        (folder / name).write_bytes(b"")
    pids = [job.runner_id for job in Run(run).jobs()]
    pids.append(run.contact.read_text().split("PID=")[1].split()[0])
    let_go(run)
    # Each process ID on record now belongs to a stranger, who leads a group as a job does.
    strangers = f"""
        set -m
        for pid in {" ".join(pids)}; do
            echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid
            sleep 600 2>&- &
            [[ $! == "$pid" ]] || exit 8
        done
        {play} || exit
        (($(jobs -r | wc -l) == {len(pids)})) || exit 9
    """
    with boot(weir, strangers) as machine:
        try:
            said = machine.communicate(timeout=150)[1]
        finally:
            machine.kill()
    assert machine.returncode == 0, said
    tries = [f"1/{name}/0{submit}" for name in BUSY for submit in (1, 2)]
    assert sorted(ran(run)) == sorted(["1/first/01", *tries, "1/last/01"])
    lost = {job.id for job in Run(run).jobs() if (job.state, job.cause) == ("failed", "lost")}
    assert lost == {f"1/{name}/01" for name in BUSY}
    assert [each.name for each in Run(run).events("1/granted")].count("free") == 2
