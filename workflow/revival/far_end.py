"""The program that `remote.call_on` starts: it makes one call, and prints the outcome."""

import os
import pickle
import sys

from workflow.base.errors import WeirError

READY = b"\nweir-call-ready\n"
ANSWER = b"\nweir-call-answer:"


def main() -> None:
    with open(os.dup(1), "wb") as sink:
        # What a template prints must not pass for the answer.
        os.dup2(2, 1)
        sink.write(READY)
        sink.flush()
        variables, call = pickle.load(sys.stdin.buffer)
        os.environ.update(variables)
        try:
            answer = call()
        except (WeirError, OSError) as error:
            # Most subclasses cannot be unpickled.
            answer = WeirError(str(error))
        sink.write(ANSWER + pickle.dumps(answer).hex().encode() + b"\n")


if __name__ == "__main__":
    main()
