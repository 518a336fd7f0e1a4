"""The detached scheduler. It tells its launcher how the start went, and then falls silent.

If another host is chosen for the run, this process only passes on what happened there.
"""

import json
import os
import pickle
import sys
from contextlib import suppress
from dataclasses import replace

from workflow.base.errors import WeirError
from workflow.base.states import Interruption
from workflow.protocol.launch import Playing, PlayOptions
from workflow.revival.starting import NotRevived, start, start_on
from workflow.rundir.paths import RunDir


def main() -> None:
    run, options = pickle.load(sys.stdin.buffer)
    # The launcher reaps this process at once, and the scheduler is nobody's child.
    if os.fork():
        os._exit(0)
    from workflow.scheduler.lifetime.main import serve

    verdict = os.dup(1)
    # What a template prints must not pass for the verdict.
    os.dup2(2, 1)

    def tell(fields: dict[str, object]) -> None:
        # The launcher may have been interrupted, which is no reason to stop.
        with suppress(OSError), open(verdict, "w") as stream:
            sys.stdout.flush()
            json.dump(fields, stream)
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)
        os.close(nothing)

    def announce(playing: Playing) -> None:
        os.chdir("/")
        tell(playing._asdict())

    try:
        if playing := _start_elsewhere(run, options):
            return announce(playing)
        ending = serve(run, replace(options, detached_here=True), on_start=announce)
    except (WeirError, OSError) as error:
        return tell({"error": str(error), "kind": type(error).__name__})
    if ending.reason == Interruption.CONDEMNED:
        _move(run)


def _start_elsewhere(run: RunDir, options: PlayOptions) -> Playing | None:
    """None if the run is to be here."""
    from workflow.revival.run_hosts import HERE, choose_host, usable_site

    if options.detached_here:
        return None
    site = usable_site()
    host = choose_host(site, options.host or (HERE if options.take_over else None))
    return None if host == HERE else start_on(site, host, run, options)


def _move(run: RunDir) -> None:
    """A run that no other host takes is better here than stopped, and tries again later."""
    options = PlayOptions(revival=True)
    with suppress(WeirError, OSError):
        try:
            start(run, options)
        except NotRevived:
            return
        except WeirError as error:
            warning = f"this host is condemned, and the run could not move: {error}"
            start(run, replace(options, detached_here=True, warnings=(warning,)))


if __name__ == "__main__":
    main()
