"""Lets the claims of plain local jobs go unsynced, by noticing a power cut afterwards.

One synced file names the boot in which claims went unsynced. If a scheduler finds another boot
there, a missing claim proves nothing, so the job is not sent again under its number.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from platforms.files.jobfiles import read, sync, write
from platforms.model import JobId, JobSpec, KnownJob
from platforms.proc import UNKNOWN_BOOT


class PowerCuts:
    def __init__(self, run_dir: str, boot: str, *, is_local_disk: bool) -> None:
        self._path = f"{run_dir}/.service/boot"
        self._text = f"1 {boot}\n"
        # A file server's power can fail with no boot here.
        self._can_tell = is_local_disk and boot != UNKNOWN_BOOT
        try:
            self._is_marked = read(self._path) == self._text.encode()
            self._has_rebooted = not self._is_marked
        except OSError as error:
            self._is_marked = False
            self._has_rebooted = not isinstance(error, FileNotFoundError)
        self._suspects: set[JobId] = set()

    def suspect(self, jobs: Iterable[KnownJob]) -> None:
        """Call it with the last scheduler's jobs, before any job is launched."""
        if self._has_rebooted:
            unsettled = (job.spec for job in jobs if not job.accepted)
            self._suspects.update(spec.job for spec in unsettled if _is_plain(spec))

    def may_have_started(self, job: JobId) -> bool:
        return job in self._suspects

    def excuses(self, spec: JobSpec) -> bool:
        """Whether the job may start before its claim is on disk."""
        # With suspects, the file keeps the old boot, in case this scheduler dies too.
        if not (self._can_tell and _is_plain(spec)) or self._suspects:
            return False
        # The site's purge may have taken the file.
        if not (self._is_marked and os.access(self._path, os.F_OK)):
            self._is_marked = False
            with suppress(OSError):
                write(self._path, self._text, os.O_TRUNC, 0o666)
                sync([self._path, os.path.dirname(self._path)])
                self._is_marked = True
        return self._is_marked


def _is_plain(spec: JobSpec) -> bool:
    return spec.platform == "localhost"
