"""A platform's settings, typed, with their defaults.

A field has its setting's name, with underscores for spaces and hyphens. The table that parses
`global.cylc` takes its defaults from here. Durations are in seconds.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple


class NodeGroupSettings(NamedTuple):
    hosts: str | None = None
    address: str | None = None
    cores: int = 1
    gpus: int = 0
    memory: int | None = None
    properties: tuple[str, ...] = ()


class AllocationSettings(NamedTuple):
    nodes: int = 1
    # These three are for each node.
    cores: int = 1
    gpus: int = 0
    memory: int | None = None
    time_limit: float = 3600.0
    limit: int = 1
    idle_timeout: float = 300.0
    task_time_limit: float | None = None


class PlatformSettings(NamedTuple):
    job_runner: str = "background"
    job_runner_command_template: str | None = None
    communication_method: str = "zmq"
    submission_polling_intervals: tuple[float, ...] = (900.0,)
    submission_retry_delays: tuple[float, ...] = ()
    execution_polling_intervals: tuple[float, ...] = (900.0,)
    execution_time_limit_polling_intervals: tuple[float, ...] = (60.0, 120.0, 420.0)
    ssh_command: str = "ssh -oBatchMode=yes -oConnectTimeout=10"
    use_login_shell: bool = True
    global_init_script: str | None = None
    copyable_environment_variables: tuple[str, ...] = ()
    retrieve_job_logs: bool | None = None
    retrieve_job_logs_max_size: str | None = None
    retrieve_job_logs_retry_delays: tuple[float, ...] = ()
    retrieve_job_log_expected_files: tuple[str, ...] = ()
    err_tailer: str | None = None
    out_tailer: str | None = None
    err_viewer: str | None = None
    out_viewer: str | None = None
    job_name_length_maximum: int | None = None
    clean_job_submission_environment: bool = False
    job_submission_environment_pass_through: tuple[str, ...] = ()
    job_submission_executable_paths: tuple[str, ...] = ()
    max_batch_submit_size: int = 100
    ssh_forward_environment_variables: tuple[str, ...] = ()
    ssh_transport: str = "auto"
    minimum_query_interval: float = 5.0
    job_arrays: bool = False
    max_submitted_jobs: int | None = None
    policy: str = "backfill"
    prolog: str = ""
    epilog: str = ""
    # `[selection]method`.
    selection_method: str = "random"
    directives: Mapping[str, str] = {}
    nodes: Mapping[str, NodeGroupSettings] = {}
    # The properties that each partition requires.
    partitions: Mapping[str, tuple[str, ...]] = {}
    # None unless the platform runs its tasks inside allocations.
    allocations: AllocationSettings | None = None

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> PlatformSettings:
        """From values by their names in `global.cylc`. What is missing or empty has its default."""
        nodes, partitions = values.get("nodes", {}), values.get("partitions", {})
        allocations = _given(AllocationSettings, values.get("allocations") or {})
        flattened = {
            **values,
            "allocations": AllocationSettings(**allocations) if allocations else None,
            "selection method": values.get("selection", {}).get("method"),
            "nodes": {
                name: NodeGroupSettings(**_given(NodeGroupSettings, group))
                for name, group in nodes.items()
            },
            "partitions": {name: tuple(p.get("requires", ())) for name, p in partitions.items()},
        }
        return cls(**_given(cls, flattened))


def field_name(setting: str) -> str:
    return setting.replace(" ", "_").replace("-", "_")


def _given(
    group: type[PlatformSettings | NodeGroupSettings | AllocationSettings],
    values: Mapping[str, object],
) -> dict[str, Any]:
    # A list that has been through JSON is no longer a tuple.
    return {
        field_name(name): tuple(value) if isinstance(value, list) else value
        for name, value in values.items()
        if field_name(name) in group._fields and value not in (None, "", (), [])
    }
