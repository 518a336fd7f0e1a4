"""The soak's site file and workflow, whose jobs keep a record of what they do."""

from pathlib import Path

NAME = "soak"
WIDTH = 3
# The settings of each family of tasks that `lead` fans out to.
FAN = {
    "localhost": "",
    "granted": "[[[resources]]]\ncores = 1",
    "lab": "platform = lab",
    "paramiko": "platform = paramiko",
    "openssh": "platform = openssh",
    "slurm": "platform = slurm",
    "packed": "inherit = PACKED",
}
FANNED = tuple(f"{family}_m{n}" for family in FAN for n in range(1, WIDTH + 1))
TASKS = ("lead", *FANNED, "find", "gather")
# Housekeeping's keeps, in cycles.
KEEP_WORK, KEEP_LOGS, KEEP_HISTORY = 1, 2, 6

# Each login node has a `localhost` of its own, so the host's name is part of a core's.
_CORE = "$(uname -n):$WEIR_NODE:$WEIR_CORES"
_PLATFORMS = """
    [[paramiko, openssh, slurm, packed]]
        hosts = {host}
        ssh command = {ssh}
        install target = far
    [[paramiko]]
        ssh transport = paramiko
    [[openssh]]
        ssh transport = openssh
    [[slurm, packed]]
        job runner = slurm
    [[packed]]
        minimum query interval = PT2S
        [[[allocations]]]
            nodes = 2
            cores = 1
            limit = 2
            time limit = PT3M
            task time limit = PT2M
            idle timeout = PT10S
    [[lab]]
        install target = localhost
        ssh command = {lab_ssh}
        epilog = echo "epilog $CYLC_TASK_JOB {core}" >>"{record}"
        [[[nodes]]]
            [[[[node]]]]
                address = {lab_host}
                cores = 2
"""
# All hosts are really this machine, so their jobs can append to one file, which keeps their order.
# A lock is held while any process of its job lives, even if the job is cut short.
_FLOW = """
    [scheduler]
        [[housekeeping]]
            work = P{keep_work}
            job logs = P{keep_logs}
            history = P{keep_history}
    [task parameters]
        m = 1..{width}
        [[key]]
            from = find
    [scheduling]
        cycling mode = integer
        runahead limit = P2
        [[graph]]
            P1 = '''
                lead[-P1] => lead => {fan}
                lead => find => each<key> => gather
            '''
    [runtime]
        [[root]]
            pre-script = '''
                note() {{ echo "$1 $CYLC_TASK_JOB ${{2:--}}" >>"{record}"; }}
                note start "${{SLURM_JOB_ID:-}}"
                exec 8>"{locks}/${{CYLC_TASK_ID/\\//.}}"
                flock -n 8 || note twin
                if [[ ${{WEIR_CORES:-}} ]]; then
                    core={core}
                    note core "$core"
                    exec 9>"{locks}/$core"
                    flock -n 9 || note shared "$core"
                fi
                echo "output of $CYLC_TASK_JOB"
                touch scratch
                sleep "$SECONDS_OF_WORK"
            '''
            post-script = '''
                [[ -e scratch && -e $CYLC_TASK_LOG_ROOT.out ]] || note robbed
                note end
            '''
            submission retry delays = 100*PT2S
            [[[environment]]]
                SECONDS_OF_WORK = {work:.2f}
        [[PACKED]]
            platform = packed
            execution retry delays = 100*PT2S
        [[lead]]
            script = touch "$CYLC_TASK_SHARE_CYCLE_DIR/product"
            [[[environment]]]
                SECONDS_OF_WORK = 4
        [[find]]
            inherit = PACKED
            script = '''
                seq -f "s${{CYLC_TASK_SUBMIT_NUMBER}}n%g" $((RANDOM % 5)) >"$WEIR_ITEMS_key"
                note list "$(paste -sd, "$WEIR_ITEMS_key")"
            '''
        [[each<key>]]
            inherit = PACKED
        [[gather]]
            platform = paramiko
            script = note list "$(paste -sd, "$WEIR_ITEMS_key")"
"""


def platforms(record: Path, host: str, ssh: str, lab_host: str, lab_ssh: str) -> str:
    return _PLATFORMS.format(
        record=record, core=_CORE, host=host, ssh=ssh, lab_host=lab_host, lab_ssh=lab_ssh
    )


def flow(record: Path, locks: Path, work_seconds: float) -> str:
    text = _FLOW.format(
        record=record,
        locks=locks,
        core=_CORE,
        work=work_seconds,
        width=WIDTH,
        fan=" & ".join(f"{family}<m>" for family in FAN),
        keep_work=KEEP_WORK,
        keep_logs=KEEP_LOGS,
        keep_history=KEEP_HISTORY,
    )
    return text + "".join(f"[[{family}<m>]]\n{settings}\n" for family, settings in FAN.items())
