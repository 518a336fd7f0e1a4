"""The detached scheduler. It tells its launcher how the start went, and then falls silent."""

import json
import os
import pickle
import sys
from contextlib import suppress

from workflow.base.errors import WeirError
from workflow.protocol.launch import Playing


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
        serve(run, options, on_start=announce)
    except (WeirError, OSError) as error:
        tell({"error": str(error)})


if __name__ == "__main__":
    main()
