"""A log that others are shown must lie in the run's logs once links are followed."""

import os

from workflow.base.errors import WeirError

# Below the run. The site's symlink dirs may have put either on another disk.
LOG_FOLDERS = ("log", "log/job")


def leads_out(path: str | os.PathLike[str], run_id: str) -> WeirError:
    return WeirError(f"{os.path.basename(path)} is a link that leads out of the logs of {run_id}")
