"""`python freezing.py JOURNAL FLAG ARGUMENTS...` is `weir`, with a scheduler that can be frozen.

Once the file FLAG exists, it stops itself with SIGSTOP in the middle of its next commit that has a
new job, holding SQLite's locks. With the JOURNAL `rollback` it acts as on a network file system,
and has by then written uncommitted pages to the database.
"""

import os
import signal
import sys

from workflow.cli.main import main
from workflow.store import writer


def freeze_in_commit(flag):
    transact = writer.Writer._transact

    class Stop:
        """A value that SQLite asks for once it has run all the statements before it."""

        def __conform__(self, protocol):
            os.unlink(flag)
            os.kill(os.getpid(), signal.SIGSTOP)
            return 0

    async def freezing(self, writes):
        prepares = any(row[2:3] == ("prepare",) for _, rows in writes for row in rows)
        if prepares and os.path.exists(flag):
            # More than the cache holds, so SQLite writes pages early.
            spill = ("INSERT INTO run VALUES ('uncommitted', zeroblob(?))", [(20_000_000,)])
            writes = [*writes, spill, ("DELETE FROM run WHERE ?", [(Stop(),)])]
        await transact(self, writes)

    writer.Writer._transact = freezing


if __name__ == "__main__":
    journal, flag = sys.argv.pop(1), sys.argv.pop(1)
    writer.is_network_filesystem = lambda _: journal == "rollback"
    freeze_in_commit(flag)
    main()
